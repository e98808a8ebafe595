"""cert-merge: merges the TLS Secrets that a CertMerge names into one Secret.

Being able to create a CertMerge must not give access to other namespaces' private keys.
"""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated

from reconcilers.builtin.cert_merge.explain import answers
from reconcilers.builtin.cert_merge.reading import ClusterState
from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.builtin.cert_merge.status import status
from reconcilers.toolkit import (
    MANAGING,
    READING,
    Decision,
    Intent,
    Keep,
    Prune,
    Reconciler,
    Right,
    Topology,
    Uses,
    View,
)
from reconcilers.toolkit.objects import SECRET, Ref, source_mark, source_of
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
        yield from (Right(CERT_MERGE, READING), Right(CERT_MERGE, ("patch",), status=True))
        yield from (Right(SECRET, READING), Right(SECRET, MANAGING))  # sources, and targets

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        resource = await view.discover(CERT_MERGE)
        state = await ClusterState(view, self.trusted_namespaces, self.namespace_budget << 20).read()
        for problem in state.problems():
            yield problem
        yield Uses(state.named_sources())
        if view.asked and view.asked.of_kind == SECRET:
            async for answer in answers(view.asked, state, view):
                yield answer
        for ref, source in {ref: s for result in state.results.values() for ref, s in result.merged.items()}.items():
            if source.pair.leaf:
                yield source.pair.leaf.expiry(ref.path)
        sound: dict[str, Ref] = {}  # the target of each CertMerge that has no error
        for merge in state.merges.objects:
            if result := state.results.get(Ref.of(merge)):
                decision = view.preview(result.want) if result.want else Decision()
                for intent in filter(None, (*result.problems, result.want)):
                    yield intent
                if not any(problem.cuts_short for problem in result.problems):  # else there is nothing to report
                    yield status(merge, result, decision, resource, view)
                if result.want and not any(p and p.severity == "error" for p in (*result.problems, decision.problem)):
                    sound[source_mark(Ref.of(merge))] = Ref.of(result.want.obj)
        for pruning in _prune(state, sound):
            yield pruning


def _prune(state: ClusterState, sound: Mapping[str, Ref]) -> Iterator[Intent]:
    for target in state.targets.live.values():
        source = source_of(target)
        if source in sound:
            yield Prune([target], f"its CertMerge now names {sound[source].path}", after=(sound[source],))
        elif state.holders.first_of(target) or state.has_unread_holder(target):
            yield Keep(target)
        else:
            yield Prune([target], "its CertMerge is gone")
