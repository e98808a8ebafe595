"""Reads one cluster's CertMerges, sources and targets, each namespace within its budget, and decides each CertMerge."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from reconcilers.builtin.cert_merge.merging import Admitted, Merged, merge_namespace
from reconcilers.builtin.cert_merge.sources import Reach, Sources
from reconcilers.builtin.cert_merge.spec import CERT_MERGE, read_spec
from reconcilers.builtin.cert_merge.targets import Holders, Targets
from reconcilers.toolkit import Problem, View, error, warning
from reconcilers.toolkit.objects import (
    NAMESPACE,
    SECRET,
    Obj,
    Ref,
    is_deleting,
    matches_any,
    namespace_of,
    new,
    origin_of,
    source_mark,
    source_of,
)


class ClusterState:
    """The budget is for a namespace's TLS Secrets, and again for its targets. Its CertMerges get a quarter of it."""

    def __init__(self, view: View, trusted: Sequence[str], budget: int) -> None:
        self.results: dict[Ref, Merged] = {}
        self.targets = Targets(view, budget)
        self._view, self._trusted, self._budget = view, trusted, budget

    async def read(self) -> "ClusterState":
        # Targets first: one whose CertMerge is newer than the list of CertMerges would look abandoned.
        _, secrets = await asyncio.gather(
            self.targets.read_ours(), self._view.list_within(self._budget, SECRET, fields="type=kubernetes.io/tls")
        )
        self.merges = await self._view.list_within(self._budget // 4, CERT_MERGE)
        self.holders = Holders(self.merges.objects)
        self.sources = Sources(secrets.objects, secrets.unread, set(map(namespace_of, self.merges.objects)))

        rivals = self._admit()
        self.sources.index(search for wanting in rivals.values() for one in wanting for search in one.spec.searches)
        await self.targets.read_others({ref.namespace for ref in rivals.keys() - self.targets.live.keys()})
        winners = {winner.spec.target: winner for wanting in rivals.values() if (winner := self._settle(wanting))}
        await self._merge(winners.values())

        wanted = (target for target, winner in winners.items() if self.results[Ref.of(winner.merge)].want)
        occupants = await self.targets.find_occupants([ref for ref in wanted if ref not in self.targets.live])
        for target, occupant in occupants.items():
            if isinstance(occupant, Problem):
                self.results[Ref.of(winners.pop(target).merge)] = Merged([occupant])
            else:
                self.targets.live[target] = occupant
        again = {namespace_of(winners[target].merge) for target in occupants.keys() & winners.keys()}
        await self._merge([winner for winner in winners.values() if namespace_of(winner.merge) in again])
        return self

    def reach_of(self, namespace: str) -> Reach:
        return Reach(self.sources, namespace, trusted=matches_any(namespace, self._trusted))

    def named_sources(self) -> Iterator[Ref]:
        """A CertMerge that is refused may mean any Secret that it can read."""
        for name in {ref.namespace for ref, result in self.results.items() if result.chosen is None}:
            yield from self.reach_of(name).readable
        yield from (ref for result in self.results.values() for ref in result.chosen or ())

    def has_unread_holder(self, target: Obj) -> bool:
        origin = origin_of(target)
        return origin.path.partition("/")[0] in self.merges.unread if origin else bool(self.merges.unread)

    def problems(self) -> Iterator[Problem]:
        yield from self.sources.shares.problems
        for name in sorted(self.merges.unread):
            message = f"{self._past('CertMerges', 1 / 4)}, so none is read, and their targets stay as they are"
            yield error("TooLarge", message, new(NAMESPACE, name))
        for what, unread in (("TLS Secrets", self.sources.unread), ("targets", self.targets.unread)):
            for name in sorted(unread):
                yield warning("TooLarge", f"{self._past(what)}, so none is read", new(NAMESPACE, name))

    def _past(self, what: str, share: float = 1) -> str:
        return f"its {what} take more than {self._budget * share / 2**20:g} MiB of memory (namespaceBudget)"

    def _admit(self) -> dict[Ref, list[Admitted]]:
        """The CertMerges that want each target, less those that may not."""
        rivals = defaultdict(list)
        made_for = {source_of(target): target for target in self.targets.live.values() if self._view.claim.owns(target)}
        for merge in self.merges.objects:
            own = namespace_of(merge)
            if is_deleting(merge):
                continue
            if Ref.of(merge) in self.merges.oversized:
                self._refuse(merge, "TooLarge", f"it takes more than {self._budget / 2**23:g} MiB of memory")
                continue
            try:
                spec = read_spec(merge)
            except ValueError as fault:
                self._refuse(merge, "InvalidSpec", str(fault))
                continue
            if spec.target.namespace != own and not matches_any(own, self._trusted):
                elsewhere = f"the target {spec.target.path} is in another namespace"
                self._refuse(merge, "NotAllowed", f"{elsewhere}, and {own} is not in trustedNamespaces")
            elif spec.target in self._view.claim.released:
                self.results[Ref.of(merge)] = Merged([], chosen=(), released=spec.target)
            else:
                rivals[spec.target].append(Admitted(merge, spec, made_for.get(source_mark(Ref.of(merge)))))
        return rivals

    def _settle(self, rivals: Sequence[Admitted]) -> Admitted | None:
        """The one that may write the target that they all want."""
        target, winner = rivals[0].spec.target, None
        live = self.targets.live.get(target)
        entitled = self.holders.entitled([rival.merge for rival in rivals], live)
        for rival in rivals:
            if target.namespace in self.targets.unread:
                cause = self._past("targets")
                self._refuse(rival.merge, "TooLarge", f"the namespace {target.namespace} is not read: {cause}")
            elif live and source_of(live) and self.has_unread_holder(live):
                self._refuse(rival.merge, "Conflict", f"the target {target.path} belongs to {origin_of(live)}")
            elif rival.merge is not entitled:
                message = f"the target {target.path} belongs to {Ref.of(entitled)}: choose another name"
                self._refuse(rival.merge, "Conflict", message)
            else:
                winner = rival
        return winner

    async def _merge(self, winners: Collection[Admitted]) -> None:
        by_namespace = defaultdict(list)
        for winner in winners:
            by_namespace[namespace_of(winner.merge)].append(winner)
        for name, admitted in by_namespace.items():
            reach = self.reach_of(name)
            # What is written must fit the budget when it is read again, and a renewal holds it several times over.
            self.results.update(merge_namespace(admitted, reach, self.targets.live, self._budget // 2, self._view))
            await asyncio.sleep(0)  # the other jobs share this thread

    def _refuse(self, merge: Obj, reason: str, message: str) -> None:
        self.results[Ref.of(merge)] = Merged([error(reason, message, merge)])
