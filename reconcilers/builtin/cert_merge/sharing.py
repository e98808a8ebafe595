"""Reads `reconcile/share-with`, by which a Secret's owner lets other namespaces copy it.

`choosing.py` asks here which Secrets are open to a namespace. Any tenant can write the annotation, so the work that it
may cause is limited.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import translate

from reconcilers.toolkit import Problem, error
from reconcilers.toolkit.objects import MAX_NAME, SHARE_WITH, Obj, Ref, annotations_of, namespace_of

MAX_LENGTH = 32 * 1024  # characters in one annotation
MAX_ENTRIES = 100_000  # for all of a namespace's Secrets together
MAX_WILDCARDS = 500  # likewise, and a pattern that several Secrets have counts once
_WILDCARD = re.compile(r"[*?\[]")


class Shares:
    """This says which Secrets are shared with whom. Each pattern is matched once, however many Secrets have it."""

    def __init__(self, secrets: Iterable[Obj], readers: Iterable[str]) -> None:
        """`secrets` come oldest first, so that a new one cannot use up what an older one needs."""
        self.problems: list[Problem] = []
        self._by_reader: dict[str, list[set[Ref]]] = defaultdict(list)
        sorted_readers = sorted(readers)
        for pattern, refs in self._read_annotations(secrets).items():
            for reader in _matching(pattern, sorted_readers):
                self._by_reader[reader].append(refs)

    def open_to(self, namespace: str) -> set[Ref]:
        return set().union(*self._by_reader[namespace])

    def _read_annotations(self, secrets: Iterable[Obj]) -> dict[str, set[Ref]]:
        """Gives the Secrets that have each pattern, and notes a problem for each annotation that is past a limit."""
        by_pattern: dict[str, set[Ref]] = defaultdict(set)
        allowances: dict[str, _Allowance] = defaultdict(_Allowance)
        for secret in secrets:
            annotation = annotations_of(secret).get(SHARE_WITH)
            if not annotation:
                continue
            try:
                patterns = allowances[namespace_of(secret)].take(annotation)
            except ValueError as cause:
                message = f"its annotation {SHARE_WITH} shares nothing: {cause}"
                self.problems.append(error("BadAnnotation", message, secret))
                continue
            ref = Ref.of(secret)
            for pattern in patterns:
                by_pattern[pattern].add(ref)
        return by_pattern


class _Allowance:
    """An allowance counts how much of the limits one namespace's annotations have used."""

    def __init__(self) -> None:
        self._entries = 0
        self._wildcards: set[str] = set()

    def take(self, annotation: str) -> set[str]:
        """Gives an annotation's patterns, and counts them. Past a limit, it raises ValueError and counts nothing."""
        if len(annotation) > MAX_LENGTH:
            raise ValueError(f"it has {len(annotation):,} characters, and the limit is {MAX_LENGTH:,}")
        patterns = set(map(str.strip, annotation.split(",")))
        if max(map(len, patterns)) > MAX_NAME:
            raise ValueError(f"one of its patterns has more than {MAX_NAME} characters: put commas between them")
        if self._entries + len(patterns) > MAX_ENTRIES:
            raise ValueError(f"this namespace's Secrets would have more than {MAX_ENTRIES:,} entries in all")
        new_wildcards = set(filter(_WILDCARD.search, patterns)) - self._wildcards
        if len(self._wildcards) + len(new_wildcards) > MAX_WILDCARDS:
            raise ValueError(f"this namespace's Secrets would have more than {MAX_WILDCARDS} different wildcards")
        self._entries += len(patterns)
        self._wildcards |= new_wildcards
        return patterns


def _matching(pattern: str, names: Sequence[str]) -> Iterable[str]:
    """Gives the names that match a pattern. They are sorted, so only those that start as the pattern does are tried."""
    prefix = _WILDCARD.split(pattern, maxsplit=1)[0]
    first = bisect_left(names, prefix)
    if prefix == pattern:
        return names[first : bisect_right(names, prefix)]
    if not pattern.isascii():  # no namespace has other characters, and compiling a range of them takes a step for each
        return ()
    candidates = names[first : bisect_left(names, f"{prefix}~")]  # ~ sorts after every character of a name
    if not candidates:
        return ()
    return filter(re.compile(translate(pattern)).match, candidates)
