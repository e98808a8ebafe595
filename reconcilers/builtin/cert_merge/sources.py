"""Finds the Secrets that a CertMerge asks for, among those that it may read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from reconcilers.builtin.cert_merge.previous import Previous
from reconcilers.builtin.cert_merge.sharing import Shares
from reconcilers.builtin.cert_merge.spec import Search, Spec, seniority
from reconcilers.toolkit import Problem, error, warning
from reconcilers.toolkit.certificates import KeyPair, inspect_pair
from reconcilers.toolkit.objects import SHARE_WITH, Obj, Ref, Requirement, data_value, is_deleting, labels_of

MAX_MATCHES = 250_000  # of a Secret with a selector entry, for one namespace's CertMerges in one pass
NEAR_MISSES = 50  # Secrets that are ruled out as a set take so little time that this many count as one match

Label = tuple[str, str | None]  # None: with any value


class OverBudget(Exception):
    """A CertMerge would take its namespace past MAX_MATCHES."""


class Source:
    """A TLS Secret. Its pair is inspected once a pass, and only if some CertMerge takes it."""

    def __init__(self, secret: Obj) -> None:
        self.secret = secret

    @cached_property
    def pair(self) -> KeyPair:
        return inspect_pair(data_value(self.secret, "tls.crt") or b"", data_value(self.secret, "tls.key") or b"")


class Sources:
    """All TLS Secrets of a cluster, indexed so that a CertMerge need not look at each."""

    def __init__(self, secrets: Iterable[Obj], unread: Collection[str], readers: Iterable[str]) -> None:
        ordered = sorted(secrets, key=seniority)
        self.by_ref = {Ref.of(secret): Source(secret) for secret in ordered}
        self.age = {ref: index for index, ref in enumerate(self.by_ref)}
        self.unread, self.shares = unread, Shares(ordered, readers)
        self.deleting = {Ref.of(secret) for secret in ordered if is_deleting(secret)}
        self.by_namespace: dict[str, set[Ref]] = defaultdict(set)  # "" has all
        self._by_label: dict[Label, set[Ref]] = defaultdict(set)
        for ref in self.by_ref:
            for scope in ("", ref.namespace):
                self.by_namespace[scope].add(ref)

    def index(self, searches: Iterable[Search]) -> None:
        """Only the labels that these name, as a Secret may have thousands."""
        named = {label for search in searches for each in search.selector.requirements for label in _labels(each)}
        for ref, source in self.by_ref.items():
            for key, value in labels_of(source.secret).items():
                for label in named.intersection(((key, value), (key, None))):
                    self._by_label[label].add(ref)

    def matching(self, refs: set[Ref], search: Search) -> tuple[set[Ref], int]:
        """Those of them that match, and what it cost. An intersection takes as long as its smaller side."""
        if search.namespace:
            refs = refs & self.by_namespace[search.namespace]
        cost = 0
        for requirement in sorted(search.selector.requirements, key=_excludes):
            labelled: set[Ref] = set()
            for label in filter(self._by_label.__contains__, _labels(requirement)):
                labelled |= refs & self._by_label[label]
            cost += len(refs if _excludes(requirement) else labelled) // NEAR_MISSES
            refs = refs - labelled if _excludes(requirement) else labelled
            if requirement.operator in ("gt", "lt"):
                cost += len(refs)
                refs = {ref for ref in refs if requirement.matches(labels_of(self.by_ref[ref].secret))}
        return refs - self.deleting, cost + len(refs)


def _labels(requirement: Requirement) -> set[Label]:
    return {(requirement.key, v) for v in (requirement.values if requirement.operator in ("in", "notin") else [None])}


def _excludes(requirement: Requirement) -> bool:
    return requirement.operator in ("notin", "!")


class Choice(Struct):
    tiers: list[list[Ref]] = []  # in rank: listed before selected, and in each the CertMerge's own namespace first
    refused: bool = False  # a listed one may not be read
    problems: list[Problem] = []


class Reach:
    """What the CertMerges of one namespace may read, and how much searching is left to them in this pass."""

    def __init__(self, sources: Sources, namespace: str, *, trusted: bool) -> None:
        self.sources, self.trusted, self._own = sources, trusted, namespace
        everything, own = sources.by_namespace[""], sources.by_namespace[namespace]
        self.readable = everything if trusted else sources.shares.open_to(namespace) | own
        self._spent: Counter[str] = Counter()

    def choose(self, merge: Obj, spec: Spec, previous: Previous) -> Choice:
        choice, listed = Choice(), set()
        if self._own in self.sources.unread:
            message = "its namespace's TLS Secrets are past namespaceBudget, so none is read, and their pairs stay"
            choice.problems.append(error("TooLarge", message, merge))
        unseen = {ref for ref in previous.stems if ref.namespace in self.sources.unread}  # they keep their last pair
        for ref in spec.listed:
            if ref in unseen or (ref in self.readable and ref not in self.sources.deleting):
                listed.add(ref)
            elif self.trusted or ref.namespace == self._own or ref in self.readable:
                cause = "is missing, being deleted, or not of type kubernetes.io/tls"
                cause = "is in a namespace that is past its budget" if ref.namespace in self.sources.unread else cause
                choice.problems.append(warning("SourceSkipped", f"the source {ref.path} {cause}", merge))
            else:
                # The same words whether it exists or not, or this would tell tenants what others have.
                advice = f"it must be a TLS Secret whose annotation {SHARE_WITH} covers {self._own}"
                choice.problems.append(error("NotAllowed", f"the source {ref.path} may not be read: {advice}", merge))
                choice.refused = True
        selected = self._select(merge, spec.searches, previous, choice.problems)
        scopes = {search.namespace for search in spec.searches}
        selected |= {ref for ref in unseen if scopes & {"", ref.namespace}}

        def rank(ref: Ref) -> tuple[bool, int, Ref]:
            return not previous.pair_of(ref), self.sources.age.get(ref, 0), ref

        for refs in (listed, selected - listed):
            own = {ref for ref in refs if ref.namespace == self._own}
            choice.tiers += (sorted(tier, key=rank) for tier in (own, refs - own))
        return choice

    def closed(self, spec: Spec, previous: Previous) -> set[Ref]:
        """The target's sources that still match a selector, but may no longer be read. No message may name them."""
        present = {ref for ref in previous.stems if ref in self.sources.by_ref and ref not in self.readable}
        return set().union(*self._search(spec.searches, present, "served")) if present else set()

    def _select(self, merge: Obj, searches: Sequence[Search], previous: Previous, problems: list[Problem]) -> set[Ref]:
        try:
            found = list(self._search(searches, self.readable, "all"))
        except OverBudget as cause:  # what is being served is still renewed, and still withdrawn
            problems.append(error("TooLarge", f"{cause}, so it selects no new source", merge))
            return set().union(*self._search(searches, self.readable.intersection(previous.stems), "served"))
        for number in (number for number, refs in enumerate(found, 1) if not refs):
            message = f"entry {number} of the selector matches no TLS Secret that this CertMerge may read"
            problems.append(warning("NoMatch", message, merge))
        return set().union(*found)

    def _search(self, searches: Iterable[Search], among: set[Ref], account: str) -> Iterator[set[Ref]]:
        for search in searches:
            if self._spent[account] > MAX_MATCHES:
                raise OverBudget(f"its namespace's selectors have made more than {MAX_MATCHES:,} matches")
            refs, cost = self.sources.matching(among, search)
            self._spent[account] += cost
            yield refs
