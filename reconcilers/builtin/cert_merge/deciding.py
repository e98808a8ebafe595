"""Works out a result for each CertMerge that `reading.py` found.

A CertMerge is admitted if its spec is valid and it may write its target. Those that want the same target are rivals,
and at most one of them wins. `merging.py` then fills the target of each winner. All the others are refused.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from reconcilers.builtin.cert_merge.budget import MIB, past_budget
from reconcilers.builtin.cert_merge.merging import Admitted, MergeResult, merge_namespace
from reconcilers.builtin.cert_merge.reading import Reading
from reconcilers.builtin.cert_merge.spec import Search, Spec, read_spec
from reconcilers.toolkit import Problem, View, error
from reconcilers.toolkit.objects import Obj, Ref, is_deleting, namespace_of, origin_of, source_mark, source_of

Rivals = Mapping[Ref, Sequence[Admitted]]  # by the target that they want


class Decider:
    """A decider serves one pass. It adds to the reading's targets as it learns which names are wanted."""

    def __init__(self, reading: Reading, view: View) -> None:
        self._reading = reading
        self._targets = reading.targets
        self._view = view
        self._results: dict[Ref, MergeResult] = {}

    async def decide_all(self) -> dict[Ref, MergeResult]:
        """Gives the result of each CertMerge, except for those that are being deleted."""
        rivals = self._admit()
        self._reading.sources.index(_searches_of(rivals))
        not_ours = rivals.keys() - self._targets.live.keys()
        await self._targets.read_others({target.namespace for target in not_ours})

        winners = self._choose_winners(rivals)
        await self._merge(winners.values())
        await self._allow_for_occupants(winners)
        return self._results

    def _admit(self) -> Rivals:
        claim = self._view.claim
        ours_by_mark = {source_of(target): target for target in self._targets.live.values() if claim.owns(target)}
        rivals = defaultdict(list)
        for merge in self._reading.merges:
            if is_deleting(merge):
                continue
            spec = self._check_spec(merge)
            if spec is None:
                continue
            ref = Ref.of(merge)
            if spec.target in claim.released:
                self._results[ref] = MergeResult([], released_target=spec.target)
            else:
                rivals[spec.target].append(Admitted(merge, spec, ours_by_mark.get(source_mark(ref))))
        return rivals

    def _check_spec(self, merge: Obj) -> Spec | None:
        """Gives a CertMerge's spec if it is valid and allowed, and otherwise refuses the CertMerge."""
        if Ref.of(merge) in self._reading.oversized_merges:
            self._refuse(
                merge, "TooLarge", f"it takes more than {self._reading.budget.one_merge / MIB:g} MiB of memory"
            )
            return None
        try:
            spec = read_spec(merge)
        except ValueError as fault:
            self._refuse(merge, "InvalidSpec", str(fault))
            return None
        namespace = namespace_of(merge)
        if spec.target.namespace != namespace and not self._reading.is_trusted(namespace):
            elsewhere = f"the target {spec.target.path} is in another namespace"
            self._refuse(merge, "NotAllowed", f"{elsewhere}, and {namespace} is not in trustedNamespaces")
            return None
        return spec

    def _choose_winners(self, rivals: Rivals) -> dict[Ref, Admitted]:
        """Gives the CertMerge that may write each target, if any may, and refuses its rivals."""
        winners = {}
        for target, wanting in rivals.items():
            live = self._targets.live.get(target)
            entitled = self._reading.makers.entitled([rival.merge for rival in wanting], live)
            for rival in wanting:
                if target.namespace in self._targets.unread:
                    cause = past_budget("targets", self._reading.budget.targets)
                    self._refuse(rival.merge, "TooLarge", f"the namespace {target.namespace} is not read: {cause}")
                elif live and source_of(live) and self._reading.may_have_unread_maker(live):
                    self._refuse(rival.merge, "Conflict", f"the target {target.path} belongs to {origin_of(live)}")
                elif rival.merge is not entitled:
                    message = f"the target {target.path} belongs to {Ref.of(entitled)}: choose another name"
                    self._refuse(rival.merge, "Conflict", message)
                else:
                    winners[target] = rival
        return winners

    async def _merge(self, winners: Iterable[Admitted]) -> None:
        by_namespace = defaultdict(list)
        for winner in winners:
            by_namespace[namespace_of(winner.merge)].append(winner)
        room = self._reading.budget.wanted
        for namespace, admitted in by_namespace.items():
            chooser = self._reading.chooser_for(namespace)
            self._results.update(merge_namespace(admitted, chooser, self._targets.live, room, self._view))
            await asyncio.sleep(0)  # the other jobs share this thread

    async def _allow_for_occupants(self, winners: dict[Ref, Admitted]) -> None:
        """Looks for Secrets that have the names of the targets to be created, and merges again where there is one.

        The CertMerges of a namespace share their room, so all of them are merged again.
        """
        wanted = (target for target, winner in winners.items() if self._results[Ref.of(winner.merge)].want)
        occupants = await self._targets.find_occupants([ref for ref in wanted if ref not in self._targets.live])
        outdated_namespaces = set()
        for target, occupant in occupants.items():
            if isinstance(occupant, Problem):
                refused = winners.pop(target)
                self._results[Ref.of(refused.merge)] = MergeResult.refusal(occupant)
            else:
                self._targets.live[target] = occupant
                outdated_namespaces.add(namespace_of(winners[target].merge))
        await self._merge(winner for winner in winners.values() if namespace_of(winner.merge) in outdated_namespaces)

    def _refuse(self, merge: Obj, reason: str, message: str) -> None:
        self._results[Ref.of(merge)] = MergeResult.refusal(error(reason, message, merge))


def _searches_of(rivals: Rivals) -> Iterator[Search]:
    for wanting in rivals.values():
        for rival in wanting:
            yield from rival.spec.searches
