"""Reads `reconcile/share-with`, by which a Secret's owner lets other namespaces copy it. Any tenant can write it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate

from reconcilers.toolkit import Problem, error
from reconcilers.toolkit.objects import MAX_NAME, SHARE_WITH, Obj, Ref, annotations_of, namespace_of

MAX_LENGTH = 32 * 1024
MAX_ENTRIES, MAX_WILDCARDS = 100_000, 500  # for all of a namespace's Secrets together; a wildcard counts once
_WILDCARD = re.compile(r"[*?\[]")


class Shares:
    """Each pattern is matched once, however many Secrets have it."""

    def __init__(self, secrets: Iterable[Obj], readers: Iterable[str]) -> None:
        """`secrets` come oldest first, so that a new one cannot use up what an older one needs."""
        self.problems: list[Problem] = []
        by_pattern: dict[str, set[Ref]] = defaultdict(set)
        allowances: dict[str, _Allowance] = defaultdict(_Allowance)
        for secret in secrets:
            if text := annotations_of(secret).get(SHARE_WITH):
                ref = Ref.of(secret)
                try:
                    for pattern in allowances[namespace_of(secret)].patterns(text):
                        by_pattern[pattern].add(ref)
                except ValueError as cause:
                    message = f"its annotation {SHARE_WITH} shares nothing: {cause}"
                    self.problems.append(error("BadAnnotation", message, secret))
        self._by_reader: dict[str, list[set[Ref]]] = defaultdict(list)
        names = sorted(readers)
        for pattern, refs in by_pattern.items():
            for name in _matching(pattern, names):
                self._by_reader[name].append(refs)

    def open_to(self, namespace: str) -> set[Ref]:
        return set().union(*self._by_reader[namespace])


class _Allowance:
    """What one namespace has used."""

    def __init__(self) -> None:
        self._entries = 0
        self._wildcards: set[str] = set()

    def patterns(self, text: str) -> set[str]:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it has {len(text):,} characters, and the limit is {MAX_LENGTH:,}")
        patterns = set(map(str.strip, text.split(",")))
        if max(map(len, patterns)) > MAX_NAME:
            raise ValueError(f"one of its patterns has more than {MAX_NAME} characters: put commas between them")
        if self._entries + len(patterns) > MAX_ENTRIES:
            raise ValueError(f"this namespace's Secrets would have more than {MAX_ENTRIES:,} entries in all")
        wildcards = set(filter(_WILDCARD.search, patterns)) - self._wildcards
        if len(self._wildcards) + len(wildcards) > MAX_WILDCARDS:
            raise ValueError(f"this namespace's Secrets would have more than {MAX_WILDCARDS} different wildcards")
        self._entries += len(patterns)
        self._wildcards |= wildcards
        return patterns


def _matching(pattern: str, names: Sequence[str]) -> Iterator[str]:
    """The names are sorted, so only those that start as the pattern does are tried."""
    start = _WILDCARD.split(pattern, maxsplit=1)[0]
    if start == pattern:
        yield from names[bisect_left(names, start) : bisect_right(names, start)]
    # No namespace has other characters, and compiling a range of them takes a step for each.
    elif pattern.isascii() and (candidates := names[bisect_left(names, start) : bisect_left(names, f"{start}~")]):
        yield from filter(re.compile(translate(pattern)).match, candidates)
