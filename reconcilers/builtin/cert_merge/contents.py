"""Works out the keys of one target from its chosen sources. Values stay in base64 throughout."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Self

from reconcilers.builtin.cert_merge.previous import PARTS, Previous, stem_of
from reconcilers.builtin.cert_merge.sources import Source
from reconcilers.builtin.cert_merge.spec import MAX_SOURCES
from reconcilers.toolkit import Problem, error, warning
from reconcilers.toolkit.certificates import EXPIRES_SOON
from reconcilers.toolkit.objects import MAX_DATA, MAX_NAME, SECRET, Obj, Ref, new
from reconcilers.toolkit.text import some

MAX_STORED = 1280 * 1024  # values and key names. With the annotations, that is as much as etcd takes by default.
PER_SOURCE = 2048  # bytes of memory, for its part of the diff and the status

Pair = Sequence[str]


class Load(NamedTuple):
    """What some pairs take of each thing that is limited."""

    sources: int = 0
    values: int = 0  # bytes, decoded
    stored: int = 0
    memory: int = 0

    @classmethod
    def of(cls, stem: str, pair: Pair) -> Self:
        values, names = sum(len(value) * 3 // 4 - value[-2:].count("=") for value in pair), 2 * (len(stem) + 12)
        return cls(1, values, values + names, sum(map(len, pair)) + names + PER_SOURCE)


def memory_of(previous: Previous) -> int:
    return sum(Load.of(stem, previous.pair_of(ref)).memory for ref, stem in previous.stems.items())


class Contents:
    """Takes sources in rank, so that neither a newcomer nor one that grows displaces one that is being served."""

    def __init__(self, merge: Obj, previous: Previous, now: datetime, *, qualified: bool, room: int) -> None:
        self.pairs: dict[Ref, Pair] = {}
        self.sources: dict[Ref, Source] = {}
        self.problems: list[Problem] = []
        self.load = Load()
        self._merge, self._previous, self._now, self._qualified = merge, previous, now, qualified
        self._taken: dict[str, Ref] = {}  # by the stem of their keys
        self._limits = Load(MAX_SOURCES, MAX_DATA, MAX_STORED, room)
        self._passed = ""  # the limit that last left a pair out

    @property
    def data(self) -> dict[str, str]:
        return {
            f"{stem_of(ref, self._qualified)}.{part}": value
            for ref, pair in self.pairs.items()
            for part, value in zip(PARTS, pair, strict=True)
        }

    def fill(self, tiers: Iterable[Iterable[Ref]], sources: Mapping[Ref, Source]) -> None:
        needed, unfit = 0, []
        for tier in tiers:
            offered = dict(self._offers(tier, sources))
            for ref, pair in offered.items():
                if last := self._previous.pair_of(ref):
                    self._put(ref, min(pair, last, key=lambda values: Load.of("", values)))
            unfit += [ref for ref, pair in offered.items() if not self._put(ref, pair)]
            needed += sum(Load.of("", pair).values for pair in offered.values())
        if unfit:
            self._no_room(needed, unfit)

    def _put(self, ref: Ref, pair: Pair) -> bool:
        stem = stem_of(ref, self._qualified)
        replaced = Load.of(stem, self.pairs[ref]) if ref in self.pairs else Load()
        load = Load(
            *(had - less + more for had, less, more in zip(self.load, replaced, Load.of(stem, pair), strict=True))
        )
        for name, amount, limit in zip(Load._fields, load, self._limits, strict=True):
            if amount > limit:
                self._passed = name
                return False
        self.pairs[ref], self.load = pair, load
        return True

    def _no_room(self, needed: int, unfit: Sequence[Ref]) -> None:
        causes = {
            "sources": f"a target holds at most {MAX_SOURCES:,} sources",
            "values": f"the sources have {needed} bytes, and a Secret holds {MAX_DATA} (1 MiB)",
            "stored": f"the values and their key names may have {MAX_STORED // 1024:,} KiB together",
            "memory": "its namespace's targets have used up their share of namespaceBudget",
        }
        parts = [causes[self._passed]]
        for fate, served in (("left out", False), ("with their last pair", True)):
            if paths := [ref.path for ref in unfit if (ref in self.pairs) == served]:
                parts.append(f"{fate}: {some(paths, 10)}")
        self._error("TooLarge", "; ".join(parts))

    def _offers(self, refs: Iterable[Ref], sources: Mapping[Ref, Source]) -> Iterator[tuple[Ref, Pair]]:
        for ref in refs:
            stem = stem_of(ref, self._qualified)
            if first := self._taken.get(stem):
                message = f"{first.path} and {ref.path} both give {stem}.crt, and only the first is merged"
                self._error("KeyCollision", f"{message}: set qualifyKeys to merge both")
            elif (length := len(f"{stem}.crt")) > MAX_NAME:
                self._error("TooLarge", f"{ref.path} is left out: its key name has {length} characters of {MAX_NAME}")
            elif pair := self._pair(ref, sources.get(ref)):
                self._taken[stem] = ref
                yield ref, pair

    def _pair(self, ref: Ref, source: Source | None) -> Pair:
        if source is None:
            self._warning("SourceSkipped", f"{ref.path}: its namespace is past its budget; its last pair stays")
            data = {f"tls.{part}": value for part, value in zip(PARTS, self._previous.pair_of(ref), strict=True)}
            source = Source(new(SECRET, ref.name, ref.namespace, data=data))
        self.sources[ref] = source
        pair, path = source.pair, ref.path
        if pair.verdict in ("empty", "mismatched"):  # most likely a renewal that is half done
            kept = self._previous.pair_of(ref)
            self._warning("BadPair", f"{path}: {pair.cause}; {'its last pair stays' if kept else 'it is left out'}")
            return kept
        if pair.verdict == "unreadable":
            self._warning("NotPEM", f"{path}: {pair.cause}; it is copied as it is")
        if pair.leaf and pair.leaf.expires < self._now:
            self._warning("Expired", f"{path}: the certificate expired on {pair.leaf.expires.date()}")
        elif pair.leaf and pair.leaf.expires < self._now + EXPIRES_SOON:
            self._warning("ExpiresSoon", f"{path}: the certificate expires on {pair.leaf.expires.date()}")
        return [source.secret["data"][f"tls.{part}"] for part in PARTS]

    def _error(self, reason: str, message: str) -> None:
        self.problems.append(error(reason, message, self._merge))

    def _warning(self, reason: str, message: str) -> None:
        self.problems.append(warning(reason, message, self._merge))
