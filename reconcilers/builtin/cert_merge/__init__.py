"""cert-merge: merges the TLS Secrets that a CertMerge names, its sources, into one Secret, its target.

Being able to create a CertMerge must not give access to other namespaces' private keys.

A pass reads the cluster (`reading.py`) and works out a result for each CertMerge (`deciding.py`). This module turns
those results into intents.
"""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated

from reconcilers.builtin.cert_merge.budget import Budget
from reconcilers.builtin.cert_merge.deciding import Decider
from reconcilers.builtin.cert_merge.explain import answers
from reconcilers.builtin.cert_merge.merging import MergeResult
from reconcilers.builtin.cert_merge.reading import Reading, read_cluster
from reconcilers.builtin.cert_merge.sources import Source
from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.builtin.cert_merge.status import status_patch
from reconcilers.builtin.cert_merge.withdrawing import withdrawal
from reconcilers.toolkit import (
    MANAGING,
    READING,
    Decision,
    Intent,
    Keep,
    Patch,
    Prune,
    Reconciler,
    Right,
    Topology,
    Uses,
    View,
)
from reconcilers.toolkit.objects import SECRET, Obj, Ref, Resource, is_deleting, source_mark, source_of
from reconcilers.toolkit.settings import NamespacePattern, between


class CertMerges(Reconciler):
    """Many TLS Secrets in one."""

    key = "cert-merge"
    crds = {CERT_MERGE: Path(__file__).with_name("crd.yaml")}

    trusted_namespaces: Annotated[
        tuple[NamespacePattern, ...], "CertMerges in these may read and write in any namespace."
    ] = ()
    namespace_budget: Annotated[int, between(1, 4096), "MiB of memory for one namespace's TLS Secrets."] = 32

    def rights(self, cluster: str, topology: Topology) -> Iterable[Right]:
        yield Right(CERT_MERGE, READING)
        yield Right(CERT_MERGE, ("patch",), status=True)
        yield Right(SECRET, READING)  # for the sources
        yield Right(SECRET, MANAGING)  # for the targets

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        resource = await view.discover(CERT_MERGE)
        reading = await read_cluster(view, self.trusted_namespaces, Budget.of(self.namespace_budget))
        results = await Decider(reading, view).decide_all()

        for problem in reading.problems():
            yield problem
        yield Uses(_used_sources(reading, results))
        if view.asked and view.asked.of_kind == SECRET:
            async for answer in answers(view.asked, reading, results, view):
                yield answer
        for expiry in _expiries(results):
            yield expiry
        for intent in _targets_and_statuses(reading, results, resource, view):
            yield intent


def _used_sources(reading: Reading, results: Mapping[Ref, MergeResult]) -> Iterator[Ref]:
    """Gives the Secrets that any CertMerge has chosen. One that is refused may mean any Secret that it can read."""
    for namespace in {ref.namespace for ref, result in results.items() if result.is_refused}:
        yield from reading.chooser_for(namespace).readable
    for result in results.values():
        yield from result.chosen


def _expiries(results: Mapping[Ref, MergeResult]) -> Iterator[Intent]:
    """Gives the expiry of each merged certificate once, however many targets have it."""
    merged: dict[Ref, Source] = {}
    for result in results.values():
        merged |= result.merged
    for ref, source in merged.items():
        if source.pair.leaf:
            yield source.pair.leaf.expiry(ref.path)


def _targets_and_statuses(
    reading: Reading, results: Mapping[Ref, MergeResult], resource: Resource, view: View
) -> Iterator[Intent]:
    """Gives each CertMerge's problems, target and status, and then what becomes of the targets that exist."""
    sound_targets: dict[str, Ref] = {}  # the target of each CertMerge that has no error, by the CertMerge's mark
    withdrawals = _withdrawals(reading, results, view)
    for merge in reading.merges:
        result = results.get(Ref.of(merge))
        if result is None:  # it is being deleted
            continue
        decision = view.preview(result.want) if result.want else Decision()
        yield from result.problems
        if result.want and Ref.of(result.want.obj) not in withdrawals:
            yield result.want
        if not result.is_cut_short:  # after a failed read, there is nothing to report
            yield status_patch(merge, result, decision, resource, view)
        if result.want and not _has_error(result, decision):
            sound_targets[source_mark(Ref.of(merge))] = Ref.of(result.want.obj)

    for ref, target in reading.targets.live.items():
        yield withdrawals.get(ref) or _prune_or_keep(target, sound_targets, reading)


def _withdrawals(reading: Reading, results: Mapping[Ref, MergeResult], view: View) -> dict[Ref, Patch]:
    """Gives a patch for each target that has a withdrawn key, unless the pass rewrites it or deletes it outright."""
    wanted = {Ref.of(result.want.obj) for result in results.values() if result.want}
    patches = {}
    for ref, target in reading.targets.live.items():
        if not view.claim.owns(target):
            continue
        maker = reading.makers.of(target)
        is_abandoned = not maker and not reading.may_have_unread_maker(target)
        if (ref in wanted or is_abandoned) and not is_deleting(target):
            continue
        result = results.get(Ref.of(maker)) if maker else None
        if patch := withdrawal(target, reading, result.searches if result else ()):
            patches[ref] = patch
    return patches


def _has_error(result: MergeResult, decision: Decision) -> bool:
    if decision.problem and decision.problem.severity == "error":
        return True
    return any(problem.severity == "error" for problem in result.problems)


def _prune_or_keep(target: Obj, sound_targets: Mapping[str, Ref], reading: Reading) -> Prune | Keep:
    """Says what becomes of a live target if it is not wanted. A Prune has no effect on one that is."""
    if successor := sound_targets.get(source_of(target)):
        return Prune([target], f"its CertMerge now names {successor.path}", after=(successor,))
    if reading.makers.of(target) or reading.may_have_unread_maker(target):
        return Keep(target)
    return Prune([target], "its CertMerge is gone")
