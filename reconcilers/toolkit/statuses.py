"""Lists in a status whose entries have a `type`, such as conditions. Other writers' entries stay."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from reconcilers.model.objects import Obj, timestamp


def _entries(live: Any) -> list[Obj]:
    """With no schema, a status can hold anything."""
    return [entry for entry in live if isinstance(entry, dict)] if isinstance(live, list) else []


def entry_of(live: Any, of_type: str) -> Obj:
    return next((entry for entry in _entries(live) if entry.get("type") == of_type), {})


def with_entry(live: Any, entry: Obj, time_key: str, now: datetime, *, since: Iterable[str]) -> list[Obj]:
    """The list with our entry in it. Its time moves only when one of the `since` fields changes."""
    previous = entry_of(live, entry["type"])
    steady = isinstance(previous.get(time_key), str) and all(previous.get(key) == entry[key] for key in since)
    others = [other for other in _entries(live) if other.get("type") != entry["type"]]
    return [*others, entry | {time_key: previous[time_key] if steady else timestamp(now)}]
