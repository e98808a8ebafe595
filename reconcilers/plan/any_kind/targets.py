"""Puts the target of a mapping or a list together from the targets of its parts, and turns targets into a patch.

A target is the value that a field should have. It is None if the field should go. If the field can stay as it is, its
target is the live value itself and never a copy, so `is` tells at once whether anything inside it changes.
"""

from collections import defaultdict
from typing import Any

from reconcilers.model.objects import Obj

_FRONT = -1  # stands for the start of a list, where there is no item to follow


def is_plain_list(value: Any) -> bool:
    """A list of plain values, such as `args`, has no parts that could be told apart. It counts as one value."""
    if not value or not isinstance(value, list):
        return False
    return not any(isinstance(item, dict | list) for item in value)


def has_parts(value: Any) -> bool:
    """Tells whether a value has fields or items that each get a target of their own."""
    return bool(value) and isinstance(value, dict | list) and not is_plain_list(value)


def mapping_target(live: Obj, targets: Obj) -> Obj:
    """Gives the target of a mapping. A field that has no entry in `targets` stays."""
    if all(target is live.get(key) for key, target in targets.items()):
        return live
    return {key: value for key, value in (live | targets).items() if value is not None}


def list_target(live: list[Any], items: list[Any]) -> list[Any]:
    """Gives the target of a list that should have just these items."""
    is_unchanged = len(live) == len(items) and all(old is new for old, new in zip(live, items, strict=True))
    return live if is_unchanged else items


def interleaved(named: dict[int, Any], unnamed: dict[int, Any], indexes: dict[int, int]) -> list[Any]:
    """Gives the named items in the wanted order, with each unnamed item still behind the one that it followed.

    `named` has targets by index in the wanted list, and `unnamed` by position in the live list. `indexes` leads from
    the position of a named item to its index.
    """
    followers: dict[int, list[Any]] = defaultdict(list)
    leader = _FRONT
    for position in sorted({*unnamed, *indexes}):
        if position in indexes:
            leader = indexes[position]
        elif unnamed[position] is not None:
            followers[leader].append(unnamed[position])

    items = followers[_FRONT]
    for index in sorted(named):
        items.append(named[index])
        items += followers.get(index, ())
    return items


def patch_towards(live: Obj, target: Obj) -> Obj:
    """Gives the merge patch that turns a live mapping into its target."""
    removed = (key for key, value in live.items() if value is not None and key not in target)
    patch: Obj = dict.fromkeys(removed)
    for key, after in target.items():
        before = live.get(key)
        if after is before:
            continue
        if isinstance(before, dict) and isinstance(after, dict):
            patch[key] = patch_towards(before, after)
        else:
            patch[key] = after
    return patch
