"""A reconciler of the short form, as the engine sees it."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from pathlib import Path

from reconcilers import toolkit
from reconcilers.api import Reconciler, Want
from reconcilers.api.view import Preview
from reconcilers.model.objects import Kind, Obj, Ref, Resource
from reconcilers.model.problems import MissingKind, Misuse
from reconcilers.model.tasks import SharedTasks
from reconcilers.supervision.declarations import Declarations
from reconcilers.supervision.reads import CheckedView, Reads
from reconcilers.supervision.running import Run, place_of
from reconcilers.supervision.translating import BadName, Translator
from reconcilers.supervision.wishes import Wishes
from reconcilers.toolkit.settings import ClusterSelector, chosen_clusters, require_home


def in_full(reconciler: Reconciler | toolkit.BaseReconciler) -> toolkit.BaseReconciler:
    """Raises ValueError."""
    if isinstance(reconciler, toolkit.BaseReconciler):
        return reconciler
    try:
        if not isinstance(reconciler.interval, float | int | None):
            raise Misuse("the default of interval is a number of seconds")
        return Supervised(short=reconciler, declared=Declarations.of(reconciler), interval=reconciler.interval)
    except Exception as fault:
        place = place_of(fault) or Path(inspect.getfile(type(reconciler))).name
        raise ValueError(f"{place}: {fault if isinstance(fault, Misuse) else type(fault).__name__}") from fault


class Supervised(toolkit.BaseReconciler):
    short: Reconciler
    declared: Declarations

    @property
    def named_clusters(self) -> list[str]:
        """Its code may name some that the configuration does not."""
        chosen = () if isinstance(self.short.clusters, ClusterSelector) else self.short.clusters or ()
        return [*chosen, *(right.cluster for right in self.declared.rights if right.cluster)]

    def targets(self, topology: toolkit.Topology) -> Sequence[str]:
        if self.short.clusters is not None:
            return chosen_clusters(self.short.clusters, topology)
        at_home = isinstance(self.short, toolkit.Shipped) and self.short.at_home
        return [require_home(topology)] if at_home else topology.names

    def rights(self, cluster: str, topology: toolkit.Topology) -> Iterable[toolkit.Right]:
        return self.declared.rights

    async def reconcile(self, view: toolkit.View) -> AsyncIterator[toolkit.Intent]:
        """Yields nothing until the reconciler has come to its end. Ours are listed meanwhile."""
        declared, reads = self.declared, Reads(view.cluster)
        served = await _served(declared.managed, view)
        async with aclosing(SharedTasks()) as tasks:
            belongings = _Belongings(view, declared, served, tasks)
            translator = Translator(view, declared, reads, served)
            wishes = Wishes(view, translator)
            checked = CheckedView(view, declared, reads, partial(belongings.preview, translator))
            run = Run(self.short, checked, reads, wishes)
            ours, _ = await asyncio.gather(belongings.ours(), tasks.start(run.to_the_end))
            unserved = {ref for ref in wishes.wanted if ref.of_kind not in served}
            await belongings.look_for(wishes.wanted.keys() - unserved)
        wishes.problems += (MissingKind(view.cluster, kind).problem for kind in {ref.of_kind for ref in unserved})
        try:
            for intent in wishes.intents(ours, unserved):
                yield intent
        except Misuse as misuse:
            raise run.blame(misuse) from misuse
        for cluster in list(view.observed):
            yield toolkit.Uses(self._sources(view.on(cluster)), cluster)

    def _sources(self, view: toolkit.View) -> Iterator[Ref]:
        """Whatever it has read may have a say in what it wants."""
        for ref, obj in view.observed[view.cluster].objects.items():
            if not view.claim.owns(obj) and self.declared.may_be_source(ref):
                yield ref


async def _served(kinds: Sequence[Kind], view: toolkit.View) -> dict[Kind, Resource]:
    """A fleet need not serve a kind everywhere."""

    async def discover(kind: Kind) -> Resource | None:
        try:
            return await view.discover(kind)
        except MissingKind:
            return None

    return {each.kind: each for each in await asyncio.gather(*map(discover, kinds)) if each}


class _Belongings:
    """The reads that the diff and the pruning need."""

    def __init__(
        self, view: toolkit.View, declared: Declarations, served: Mapping[Kind, Resource], tasks: SharedTasks
    ) -> None:
        self._view, self._declared, self._served, self._tasks = view, declared, served, tasks

    async def ours(self) -> Mapping[Ref, Obj]:
        return await self._tasks.result(self._list)

    async def _list(self) -> dict[Ref, Obj]:
        scopes = [scope for scope in self._declared.scopes if scope.kind in self._served]
        lists = await asyncio.gather(*(self._view.list_ours(s.kind, self._namespace(s), s.name) for s in scopes))
        return {Ref.of(obj): obj for objects in lists for obj in objects}

    async def look_for(self, wanted: Iterable[Ref]) -> None:
        ours, new = await self.ours(), defaultdict[toolkit.Right, set[Ref]](set)
        for ref in (ref for ref in wanted if ref not in ours):
            new[self._declared.scope_of(ref)].add(ref)
        await asyncio.gather(*(self._view.look_for(s.kind, refs, self._namespace(s)) for s, refs in new.items()))

    async def preview(self, translator: Translator, written: Want) -> Preview:
        try:
            want = translator.want(written)
        except BadName:
            return "blocked"
        if (ref := Ref.of(want.obj)).of_kind not in self._served or ref in self._view.claim.released:
            return "blocked"
        await self.look_for([ref])
        change, problem = self._view.preview(want)
        if problem or (change and change.held):
            return "blocked"
        return "unchanged" if not change else "create" if change.action == "create" else "update"

    def _namespace(self, scope: toolkit.Right) -> str:
        return scope.namespace if self._served[scope.kind].namespaced else ""
