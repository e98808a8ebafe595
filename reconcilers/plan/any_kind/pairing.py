"""Tells which item of a live list stands for which wanted one. It needs no managedFields, so a dump pairs the same."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from reconcilers.model.objects import dig

MAX_COMPARISONS = 10_000  # of each with each. Longer runs of changed items are paired in their order.


class Pair(NamedTuple):
    live: int
    guessed: bool


def pair_items(wanted: Sequence[Any], live: Sequence[Any]) -> dict[int, Pair]:
    """By the wanted item's position: first the equal ones, then namesakes, and the rest by likeness."""
    pairs: dict[int, Pair] = {}

    def unpaired() -> tuple[list[int], list[int]]:
        taken = {pair.live for pair in pairs.values()}
        return [i for i in range(len(wanted)) if i not in pairs], [i for i in range(len(live)) if i not in taken]

    def join(of_wanted: Callable[[Any], Hashable], of_live: Callable[[Any], Hashable]) -> None:
        ours, theirs = unpaired()
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index in theirs:
            waiting[of_live(live[index])].append(index)
        for index in ours:
            if (key := of_wanted(wanted[index])) and waiting[key]:
                pairs[index] = Pair(waiting[key].popleft(), guessed=False)

    join(_encoded, _encoded)
    if len(pairs) < len(wanted):
        join(_unique_name(wanted), _unique_name(live))
        pairs |= {index: Pair(other, guessed=True) for index, other in _by_likeness(wanted, live, *unpaired())}
    return pairs


def _encoded(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def _unique_name(items: Sequence[Any]) -> Callable[[Any], str]:
    def name(item: Any) -> str:
        return str(dig(item, ["name"]) or "")

    counts = Counter(map(name, items))
    return lambda item: name(item) if counts[name(item)] == 1 else ""


def _by_likeness(
    wanted: Sequence[Any], live: Sequence[Any], ours: list[int], theirs: list[int]
) -> Iterator[tuple[int, int]]:
    if not 1 < len(ours) * len(theirs) <= MAX_COMPARISONS:
        yield from zip(ours, theirs, strict=False)
        return
    wanted_leaves = {index: set(_leaves(wanted[index])) for index in ours}
    live_leaves = {index: set(_leaves(live[index])) for index in theirs}
    ranked = sorted(
        (-len(one & other), abs(i - j), i, j) for i, one in wanted_leaves.items() for j, other in live_leaves.items()
    )
    for *_, i, j in ranked:
        if i in wanted_leaves and j in live_leaves:
            del wanted_leaves[i], live_leaves[j]
            yield i, j


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[Hashable]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif value and isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    else:
        yield path, _encoded(value)
