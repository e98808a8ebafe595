"""Wraps a reconciler of the short form, so that the engine sees one of the full form.

`Supervised.reconcile` tells one pass. The plugin reads through `checked_view.py`, and `running.py` takes it to its end.
What it yields goes to `collecting.py`, and the keeper then gives the intents for its objects.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing

from reconcilers import toolkit
from reconcilers.api import Reconciler
from reconcilers.model.objects import Ref
from reconcilers.model.problems import Misuse
from reconcilers.plugins.checked_view import CheckedView
from reconcilers.plugins.collecting import IntentCollector
from reconcilers.plugins.declarations import Declarations
from reconcilers.plugins.own_objects import OwnObjects, read_or_raise
from reconcilers.plugins.reads import Reads
from reconcilers.plugins.running import ReconcileCall
from reconcilers.plugins.translating import Translator
from reconcilers.plugins.verdicts import Verdicts
from reconcilers.toolkit.keeper.keeper import Keeper
from reconcilers.toolkit.keeper.wishes import UNNAMED
from reconcilers.toolkit.settings import Clusters, ClusterSelector, chosen_clusters, require_home
from reconcilers.toolkit.tasks import SharedTasks


class Supervised(toolkit.BaseReconciler):
    short: Reconciler
    declared: Declarations

    def named_clusters(self) -> Sequence[str]:
        """Gives the clusters that its settings or its rights name. Its code may name some that are not configured."""
        choice = self.short.clusters
        chosen = () if choice is None or isinstance(choice, ClusterSelector) else choice
        in_rights = (right.cluster for right in self.declared.rights if right.cluster)
        return [*chosen, *in_rights]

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
        """Yields nothing until the plugin has come to its end. Its own objects are listed while it runs."""
        keeper = Keeper(view, self.declared.scopes, [UNNAMED])
        await read_or_raise(keeper, keeper.discover())
        reads = Reads(view.cluster)
        translator = Translator(view, self.declared, reads, keeper.served)
        collector = IntentCollector(view, translator, keeper)

        async with aclosing(SharedTasks()) as tasks:
            own_objects = OwnObjects(view, keeper, translator, tasks)
            checked_view = CheckedView(view, self.declared, reads, own_objects.preview)
            call = ReconcileCall(self.short, checked_view, reads, collector)
            await asyncio.gather(own_objects.list_once(), tasks.start(call.run_to_the_end))

        await read_or_raise(keeper, keeper.look_for(keeper.wishes))
        if keeper.wants_unserved_kind():  # that is an error about no one object, so nothing is deleted
            keeper.doubts.add_everything(UNNAMED)
        try:
            collector.check_order()
        except Misuse as misuse:
            raise call.blame(misuse) from misuse

        for intent in collector.intents():
            yield intent
        verdicts = Verdicts(self.short, reads.selected, keeper, view)
        if view.asked:
            for answer in verdicts.exclusions(view.asked):
                yield answer
        async for intent in keeper.intents(verdicts, self.declared.rights):
            yield intent
        for cluster in list(view.observed):
            yield toolkit.Uses(self._sources(view.on(cluster)), cluster)

    def _sources(self, view: toolkit.View) -> Iterator[Ref]:
        """Gives the other people's objects that the plugin has read, as any of them may have a say in what it wants."""
        for ref, obj in view.observed[view.cluster].objects.items():
            if not view.claim.owns(obj) and self.declared.may_be_source(ref):
                yield ref
