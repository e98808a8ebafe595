"""A deletion can take more along: what lies in a Namespace, the objects of a CRD, and whatever it owns.

`reconcile prune` holds such a deletion if any of that must stay, or cannot be seen.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence, Set
from functools import cached_property

from reconcilers.engine.passes import Pass
from reconcilers.inventory.leftovers import LeftoverFinder, source_rights
from reconcilers.inventory.marks import Marked
from reconcilers.model.objects import CRD, NAMESPACE, Obj, Ref, Resource, annotations_of, holds_data, owners_of
from reconcilers.model.ownership import is_paused, origin_of, source_cluster_of
from reconcilers.model.problems import ClusterError
from reconcilers.model.queries import Query
from reconcilers.model.text import some
from reconcilers.plan.any_kind.record import RECORD
from reconcilers.plan.changes import Change
from reconcilers.toolkit import Right


def what_goes_too(ref: Ref) -> str:
    if ref.of_kind == NAMESPACE:
        return "all in it goes too, whoever made it"
    if ref.of_kind.is_like(CRD):
        return "all objects of its kind go too, whoever made them"
    return "the data in it may go too" if holds_data(ref.api_version, ref.kind) else ""


class Cascades:
    def __init__(self, finder: LeftoverFinder, shared: Pass, staying: Set[str]) -> None:
        """`staying` has the uids of the leftovers that may hold state, and that this run does not delete."""
        self._survey = finder
        sources = list(source_rights(shared.scope.config))
        self._clusters = {name: _OnCluster(name, finder, sources, shared, staying) for name in finder.marks}

    async def obstacle(self, deletion: Change) -> str:
        """Says why a deletion must be held, if it must. That may show only under another entry for its cluster."""
        for cluster in self._survey.clusters_with(deletion.uid):
            if obstacle := await self._clusters[cluster].obstacle(deletion):
                return obstacle
        return ""


class _OnCluster:
    def __init__(
        self, cluster: str, finder: LeftoverFinder, sources: Sequence[Right], shared: Pass, spared: Set[str]
    ) -> None:
        self._spared = spared
        self._marks = finder.marks[cluster]
        self._sources = [right for right in sources if right.cluster == cluster]
        self._pinned = {namespace for where, namespace in finder.pinned if where == cluster}
        self._blind = [job.reconciler for job in finder.blind if job.cluster == cluster]
        self._released = shared.scope.config.topology.released_on(cluster)
        self._reader = shared.reader(cluster)

    async def obstacle(self, deletion: Change) -> str:
        if owned := self._staying_by_owner.get(deletion.uid):
            return f"it still owns what is paused or released: {some(owned)}"
        if deletion.ref.of_kind == NAMESPACE:
            return await self._in_namespace(deletion.ref.name)
        if deletion.ref.of_kind.is_like(CRD):
            return await self._of_definition(deletion.ref.name)
        return ""

    async def _in_namespace(self, name: str) -> str:
        if read := [right for right in self._sources if right.namespace == name]:
            return f"the configuration reads {read[0].kind.name}s in it"
        if name in self._pinned:
            return "the configuration names it, and it has a source"
        wanted = [marked for marked in self._wanted.get(name, ()) if not _derives_from_namespace(marked)]
        return _taking_along(wanted) or await self._inside([k for k in self._marks.kinds if k.namespaced], name)

    async def _of_definition(self, name: str) -> str:
        resources = [each for each in self._marks.kinds if f"{each.plural}.{each.kind.group}" == name]
        if any(each.kind.is_like(right.kind) for each in resources for right in self._sources):
            return "the configuration reads objects of its kind"
        kinds = {each.kind for each in resources}
        wanted = [marked for group in self._wanted.values() for marked in group if marked.ref.of_kind in kinds]
        return _taking_along(wanted) or await self._inside(resources, "")

    @cached_property
    def _wanted(self) -> dict[str, list[Marked]]:
        """Gives what a template or a plugin wants, by namespace. A copy has no record, and can be made again."""
        wanted = defaultdict(list)
        for marked in self._marks.objects.values():
            if (marked.needed or marked.uid in self._spared) and RECORD in annotations_of(marked.live):
                wanted[marked.ref.namespace].append(marked)
        return wanted

    @cached_property
    def _staying(self) -> list[Obj]:
        """Of those that have our marks."""
        lives = (marked.live for marked in self._marks.objects.values())
        return [live for live in lives if is_paused(live) or Ref.of(live) in self._released]

    @cached_property
    def _staying_by_owner(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for live in self._staying:
            for owner in owners_of(live):
                found.setdefault(owner["uid"], []).append(str(Ref.of(live)))
        return found

    async def _inside(self, kinds: Sequence[Resource], namespace: str) -> str:
        if self._marks.problems:
            return "not every kind could be listed, so it may hold something that is paused or released"
        if self._blind:
            return f"{self._blind[0]} cannot say all that it wants, so it may hold something that is wanted"
        within, released = {each.kind for each in kinds}, self._released
        refs = map(Ref.of, filter(is_paused, self._staying))
        if paused := sorted(str(ref) for ref in refs if ref.of_kind in within and namespace in ("", ref.namespace)):
            return f"it would take along what is paused: {some(paused)}"
        reader, query = self._reader, Query(namespace, metadata_only=True, sweeping=True)
        try:
            lists = await asyncio.gather(*(reader.list(k, query) for k in kinds if k.kind.name in released.kinds))
        except ClusterError as failure:
            return f"it may hold something that is released: {failure}"
        found = sorted(str(ref) for each in lists for ref in map(Ref.of, each.objects) if ref in released)
        return f"it would take along what is released: {some(found)}" if found else ""


def _derives_from_namespace(marked: Marked) -> bool:
    """Such an object is wanted only because its Namespace exists, which is no reason to keep that."""
    live = marked.live
    origin = origin_of(live)
    if origin is None:
        return marked.is_local
    home = origin.path if origin.kind == NAMESPACE.name else origin.path.rpartition("/")[0]
    return home == marked.ref.namespace and not source_cluster_of(live)


def _taking_along(wanted: Sequence[Marked]) -> str:
    names = sorted(str(marked.ref) for marked in wanted)
    return f"it would take along what is wanted or held: {some(names)}" if names else ""
