"""A reconciler of the short form, as the engine sees it."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from pathlib import Path

from reconcilers import toolkit
from reconcilers.api import Reconciler, Want
from reconcilers.api.view import Preview
from reconcilers.model.objects import Ref
from reconcilers.model.problems import Misuse
from reconcilers.plugins.declarations import Declarations
from reconcilers.plugins.reads import CheckedView, Reads
from reconcilers.plugins.running import Run, place_of
from reconcilers.plugins.translating import BadName, Translator
from reconcilers.plugins.verdicts import Verdicts
from reconcilers.plugins.wishes import Wishes
from reconcilers.toolkit.keeper.keeper import Keeper
from reconcilers.toolkit.keeper.wishes import UNNAMED
from reconcilers.toolkit.settings import Clusters, ClusterSelector, chosen_clusters, require_home
from reconcilers.toolkit.tasks import SharedTasks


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

    @property
    def may_waver(self) -> bool:
        return not isinstance(self.short, toolkit.Shipped)

    def targets(self, topology: toolkit.Topology) -> Sequence[str]:
        if self.short.clusters is not None:
            return chosen_clusters(self.short.clusters, topology)
        at_home = isinstance(self.short, toolkit.Shipped) and self.short.at_home
        return [require_home(topology)] if at_home else topology.names

    def cluster_choices(self) -> Mapping[str, Clusters | None]:
        return {"clusters": self.short.clusters}

    def rights(self, cluster: str, topology: toolkit.Topology) -> Iterable[toolkit.Right]:
        return self.declared.rights

    async def reconcile(self, view: toolkit.View) -> AsyncIterator[toolkit.Intent]:
        """Yields nothing until the reconciler has come to its end. Ours are listed meanwhile."""
        keeper = Keeper(view, self.declared.scopes, [UNNAMED])
        await _wholly(keeper, keeper.discover())
        reads = Reads(view.cluster)
        translator = Translator(view, self.declared, reads, keeper.served)
        wishes = Wishes(view, translator, keeper)
        async with aclosing(SharedTasks()) as tasks:

            async def list_ours() -> None:
                await _wholly(keeper, tasks.result(keeper.list_ours))

            async def preview(want: Want) -> Preview:
                await list_ours()
                return await _preview(want, translator, keeper, view)

            run = Run(self.short, CheckedView(view, self.declared, reads, preview), reads, wishes)
            await asyncio.gather(list_ours(), tasks.start(run.to_the_end))
        await _wholly(keeper, keeper.look_for(keeper.wishes))
        if keeper.wants_unserved_kind():  # which is an error about no one object
            keeper.doubts.add_everything(UNNAMED)
        try:
            wishes.check_order()
        except Misuse as misuse:
            raise run.blame(misuse) from misuse

        for intent in wishes.intents():
            yield intent
        async for intent in keeper.intents(Verdicts(self.short, reads.selected, keeper, view), self.declared.rights):
            yield intent
        for cluster in list(view.observed):
            yield toolkit.Uses(self._sources(view.on(cluster)), cluster)

    def _sources(self, view: toolkit.View) -> Iterator[Ref]:
        """Whatever it has read may have a say in what it wants."""
        for ref, obj in view.observed[view.cluster].objects.items():
            if not view.claim.owns(obj) and self.declared.may_be_source(ref):
                yield ref


async def _wholly(keeper: Keeper, read: Awaitable[None]) -> None:
    """A plugin cannot say what depends on which kind, so any failed read of its objects ends its pass."""
    await read
    if keeper.failures:
        raise next(iter(keeper.failures.values()))


async def _preview(written: Want, translator: Translator, keeper: Keeper, view: toolkit.View) -> Preview:
    try:
        wish = translator.wish(written)
    except BadName:
        return "blocked"
    ref = Ref.of(wish.obj)
    if ref.of_kind not in keeper.served or ref in view.claim.released:
        return "blocked"
    await _wholly(keeper, keeper.look_for([ref]))
    change, problem = view.preview(wish.as_want())
    if problem or (change and change.held):
        return "blocked"
    if not change:
        return "unchanged"
    return "create" if change.action == "create" else "update"
