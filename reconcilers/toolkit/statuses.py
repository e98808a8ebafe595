"""Reads and updates the lists in a status whose entries have a `type`, such as conditions.

Other writers' entries stay as they are.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from reconcilers.model.objects import Obj, timestamp


def entry_of(live: Any, of_type: str) -> Obj:
    """Gives a live list's entry of this type, or an empty one if the list has none."""
    for entry in _entries(live):
        if entry.get("type") == of_type:
            return entry
    return {}


def with_entry(live: Any, entry: Obj, time_key: str, now: datetime, *, since: Iterable[str]) -> list[Obj]:
    """Gives a live list with our entry in it. The entry's time moves only when one of the `since` fields changes."""
    previous = entry_of(live, entry["type"])
    has_time = isinstance(previous.get(time_key), str)
    keeps_time = has_time and all(previous.get(key) == entry[key] for key in since)
    time = previous[time_key] if keeps_time else timestamp(now)
    others = [other for other in _entries(live) if other.get("type") != entry["type"]]
    return [*others, entry | {time_key: time}]


def _entries(live: Any) -> list[Obj]:
    """Gives the mappings in what should be a list. A status that has no schema can contain anything."""
    if not isinstance(live, list):
        return []
    return [entry for entry in live if isinstance(entry, dict)]
