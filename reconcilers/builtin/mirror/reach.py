"""Which namespaces the annotations on a source choose. Tenants may write them, so their cost is bounded.

A choice may take a little time for each name that it has got through. More comes out of a reserve that the sources of
one namespace share. When costly ones have used that up, cheap ones still work, and each costly one fails at once.
Only if a namespace has hundreds of cheap ones does it reach the limit on its total.
"""

import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

import regex

from reconcilers.builtin.mirror.annotations import PREFIX, text_of
from reconcilers.toolkit.objects import Obj, Selector, labels_of
from reconcilers.toolkit.text import quoted

MAX_LENGTH = 32 * 1024
MAX_SIZE = 100_000  # of a list's patterns, once their repeats are written out, as compiling does
RESERVE, MAX_DRAW = 2.0, 0.5  # seconds of processor time: for one namespace, and of that for one choice
MAX_TOTAL = 5.0  # the same, for all the choices of one namespace
TO_START, PER_NAME = 0.002, 0.00002  # the same, free
PER_CHARACTER = 0.000004  # about what compiling takes, which nothing can interrupt

_PLAIN_NAME = re.compile(r"[-a-z0-9]+")
_GROUP_REPEAT = re.compile(r"\)(?:\+|\{(\d+))")
_COUNT = re.compile(r"\{(\d+)")
# Recursion, which reflector lacks too, has no bound on its memory. Verbose mode could hide a repeat from us.
_UNSUPPORTED = re.compile(r"\(\?(?![:=!<>#]|[-ims]+[:)])")
_TOO_COSTLY = "it is too costly to match: use fewer and simpler patterns"


class Reach:
    """For the sources of one namespace, in one pass."""

    def __init__(self, namespaces: Mapping[str, Obj]) -> None:
        self._namespaces = namespaces
        self._reserve, self._total = RESERVE, 0.0
        self._known: dict[tuple[str, str], frozenset[str]] = {}

    def chosen(self, source: Obj, key: str) -> frozenset[str]:
        """By the list under that key, or by its selector. Raises ValueError."""
        texts = {name: text for name in (key, f"{key}-selector") if (text := text_of(source, name))}
        if not texts:
            return frozenset(self._namespaces)
        return frozenset().union(*(self._chosen_by(name, text) for name, text in texts.items()))

    def _chosen_by(self, key: str, text: str) -> frozenset[str]:
        if (key, text) not in self._known:
            clock = _Clock(min(self._reserve, MAX_DRAW))
            try:
                if len(text) > MAX_LENGTH:
                    raise ValueError(f"it has {len(text):,} characters, and the limit is {MAX_LENGTH:,}")
                if self._total > MAX_TOTAL:
                    raise ValueError("the lists and selectors in its namespace are too many to match: use equal ones")
                choose = self._by_selector if key.endswith("-selector") else self._by_list
                self._known[key, text] = frozenset(choose(text, clock))
            except (ValueError, TimeoutError, MemoryError, RecursionError) as cause:
                why = cause if isinstance(cause, ValueError) else _TOO_COSTLY
                raise ValueError(f"its annotation {key.removeprefix(PREFIX)} cannot be used: {why}") from None
            finally:
                self._reserve = max(0, self._reserve - clock.overdraft)
                self._total += clock.elapsed
                regex.purge()  # or it would remember each pattern for ever
        return self._known[key, text]

    def _by_selector(self, text: str, clock: "_Clock") -> Iterator[str]:
        clock.afford(len(text) * PER_CHARACTER)
        selector = Selector.parse(text)
        for name in clock.pacing(self._namespaces):
            clock.afford()
            if selector.matches(labels_of(self._namespaces[name])):
                yield name

    def _by_list(self, text: str, clock: "_Clock") -> Iterator[str]:
        entries = dict.fromkeys(filter(None, map(str.strip, text.split(","))))
        yield from self._namespaces.keys() & entries
        if patterns := _compiled([entry for entry in entries if not _PLAIN_NAME.fullmatch(entry)], clock):
            for name in clock.pacing(self._namespaces):
                matches = (pattern.match(name, timeout=clock.afford()) for pattern in patterns)
                if any(match and match.end() == len(name) for match in matches):
                    yield name


class _Clock:
    def __init__(self, draw: float) -> None:
        self._started = time.thread_time()
        self._free_until, self._draw = self._started + TO_START, draw

    @property
    def elapsed(self) -> float:
        return time.thread_time() - self._started

    @property
    def overdraft(self) -> float:
        return max(0, time.thread_time() - self._free_until)

    def afford(self, seconds: float = 0) -> float:
        """The time that is left, if that is more than this."""
        if (left := self._free_until + self._draw - time.thread_time()) <= seconds:
            raise TimeoutError
        return left

    def pacing(self, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            yield name
            self._free_until += PER_NAME


def _compiled(patterns: Sequence[str], clock: _Clock) -> list[regex.Pattern[str]]:
    if (size := sum(map(_size, patterns))) > MAX_SIZE:
        raise MemoryError
    clock.afford(size * PER_CHARACTER / 4)
    compiled = {}
    for pattern in patterns:
        clock.afford(len(pattern) * PER_CHARACTER)
        if _UNSUPPORTED.search(pattern):
            raise ValueError(f"{quoted(pattern)} has a kind of group that is not supported")
        try:
            compiled[pattern] = regex.compile(pattern)
        except regex.error as cause:
            advice = "; for any text, write .*" if "nothing to repeat" in str(cause) else ""
            raise ValueError(f"{quoted(pattern)} is no regular expression: {cause}{advice}") from None
    # One call for all is far quicker. Only those with no group mean the same beside others.
    if len(simple := [pattern for pattern in patterns if "(" not in pattern]) < 2:
        return list(compiled.values())
    joined = regex.compile("|".join(rf"(?>{pattern})\Z" for pattern in simple))
    return [joined, *(each for pattern, each in compiled.items() if "(" in pattern)]


def _size(pattern: str) -> float:
    """At most. It takes each repeated group to lie within all the others."""
    groups = (float(count or 1) + 1 for count in _GROUP_REPEAT.findall(pattern))
    return len(pattern) * math.prod(groups) * max(map(float, ("1", *_COUNT.findall(pattern))))
