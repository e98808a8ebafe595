"""Compares values as the API server stores them, and writes the difference as a JSON merge patch."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from reconcilers.model.objects import Obj, Redacted

FieldPath = tuple[Any, ...]  # keys, and positions in lists


class Edit(Redacted, frozen=True):
    """An edit is one field that changes. None stands for a field that is absent."""

    path: FieldPath
    before: Any
    after: Any

    @property
    def keys(self) -> tuple[str, ...]:
        """Gives the path up to the first list."""
        return tuple(takewhile(lambda step: isinstance(step, str), self.path))


def same(one: Any, other: Any) -> bool:
    """Absent, null and empty collections are equal, and the order of a list means nothing."""
    if one is None or other is None:
        return _is_empty(one) and _is_empty(other)
    return bool(one == other or canonical(one) == canonical(other))


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_empty, value.values()))
    return value is None or value == []


def canonical(value: Any, ordered: bool = False) -> Any:
    """Gives a hashable form that is equal for values that are the same. An empty collection becomes None."""
    if isinstance(value, dict):
        entries = ((key, canonical(item, ordered)) for key, item in value.items())
        return tuple(sorted(entry for entry in entries if entry[1] is not None)) or None
    if isinstance(value, list):
        if not value:
            return None
        items = [canonical(item, ordered) for item in value]
        if not ordered:
            items.sort(key=repr)
        return (list, *items)
    return value


def compare(path: FieldPath, live: Any, wanted: Any, *, ordered: bool = False) -> Iterator[Edit]:
    """Gives the edits that make one field exactly what is wanted."""
    if live == wanted:
        return
    if isinstance(live, dict) and isinstance(wanted, dict):
        # A merge patch removes only the keys that it names.
        for key in sorted(live.keys() | wanted.keys()):
            yield from compare((*path, key), live.get(key), wanted.get(key), ordered=ordered)
    elif not same(live, wanted) or (ordered and _differs_in_order(live, wanted)):
        yield Edit(path, live, wanted)


def _differs_in_order(one: Any, other: Any) -> bool:
    return bool(canonical(one, ordered=True) != canonical(other, ordered=True))


def leaves(edits: Iterable[Edit]) -> Iterator[Edit]:
    """Splits the edits that add or remove a whole mapping into one for each key."""
    for edit in edits:
        if edit.before is None and isinstance(edit.after, dict):
            yield from leaves(compare(edit.path, {}, edit.after))
        elif edit.after is None and isinstance(edit.before, dict):
            yield from leaves(compare(edit.path, edit.before, {}))
        else:
            yield edit


def merge_patch(edits: Iterable[Edit]) -> Obj:
    patch: Obj = {}
    for edit in edits:
        parent = patch
        for key in edit.path[:-1]:
            parent = parent.setdefault(key, {})
        parent[edit.path[-1]] = edit.after
    return patch


def patched(target: Any, patch: Any) -> Any:
    """Gives what a merge patch makes of a value (RFC 7386). Neither argument is changed."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = patched(result.get(key), value)
    return result


def combined(one: Obj, other: Obj) -> Obj | None:
    """Gives one merge patch that does what both do, or None if they disagree about a field."""
    both = one | other
    for key in one.keys() & other.keys():
        if isinstance(one[key], dict) and isinstance(other[key], dict):
            both[key] = combined(one[key], other[key])
            if both[key] is None:
                return None
        elif one[key] != other[key]:
            return None
    return both
