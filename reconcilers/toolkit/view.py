"""A reconciler reads the clusters through a view, which cannot write and lives for one pass.

The view notes each object that it reads in `observed`. The plan compares the reconciler's intents with those objects.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.model.intents import Want
from reconcilers.model.listing import Listing
from reconcilers.model.objects import BUILT_IN, CRD, Kind, Obj, Ref, Resource, name_of, namespace_of
from reconcilers.model.ownership import OWNER, Claim
from reconcilers.model.problems import MissingKind
from reconcilers.model.queries import Query, Reader
from reconcilers.model.selectors import named
from reconcilers.model.topology import Topology
from reconcilers.plan.any_kind.managers import inherited_our_marks
from reconcilers.plan.confining import not_allowed
from reconcilers.plan.decisions import Decision, decide_want
from reconcilers.plan.observed import Observed
from reconcilers.plan.rbac import is_rbac

FEW_NAMES = 5  # for more, one list of the whole kind is cheaper than a list for each name


class View(Struct, frozen=True):
    """The objects that a read gives are shared with the diff and with other jobs, so they must not be changed."""

    cluster: str
    topology: Topology
    claim: Claim
    now: datetime
    read_file: Callable[[Path], bytes]  # raises ValueError, with the cause
    reader: Callable[[str], Reader]  # gives the reader of a cluster, by its name
    observed: Mapping[str, Observed]  # by cluster, the very objects that have been read, and no copies
    asked: Ref | None = None  # the object that `reconcile explain` asks about. Yield an Answer if you know of it.
    for_prune: bool = False  # the plan is for `reconcile prune`, which deletes what a pass leaves over
    given_up: Set[Ref] = frozenset()  # this run has stopped trying to make the rationed Patch of each of these
    without_secrets: Set[str] = frozenset()  # the clusters that are read from files which have no Secret at all

    @property
    def needs_stand_ins(self) -> bool:
        """Tells whether this cluster is read from files that have no Secret, so that a source has to be made up."""
        return self.cluster in self.without_secrets

    def on(self, cluster: str | None) -> Self:
        """Gives a view of another cluster. For no name, or a name of this view's cluster, it gives this very view."""
        cluster = self.topology.resolve(cluster or self.cluster)
        if cluster == self.cluster:
            return self
        claim = self.claim._replace(released=self.topology.released_on(cluster))
        return replace(self, cluster=cluster, claim=claim, asked=None)

    async def discover(self, kind: Kind) -> Resource:
        """Tells how the cluster serves a kind. Raises MissingKind if it does not."""
        if resource := BUILT_IN.get(kind):
            return resource
        resources = await self.reader(self.cluster).resources(kind.api_version)
        for resource in resources:
            if resource.kind == kind:
                return resource
        self.observed[self.cluster].kinds.add(CRD.name)  # so the job takes another pass if another job writes one
        meant = kind.spelled_as_in(resource.kind for resource in resources)
        raise MissingKind(self.cluster, kind, f"did you mean {meant.name}?" if meant else "")

    async def lacks(self, group: str, plural: str) -> bool:
        """Tells whether the cluster says that it serves no such resource. A cluster that does not say may serve it."""
        is_core = not group
        plurals_by_group = await self.reader(self.cluster).plurals(is_core)
        if plurals_by_group is None:
            return False
        plurals = plurals_by_group.get(group, set())
        return plurals is not None and plural not in plurals

    async def drops(self, kind: Kind, *path: str) -> bool:
        """Tells whether the kind's schema is known to drop a field."""
        return await self.reader(self.cluster).drops(kind, path)

    async def get(self, kind: Kind, name: str, namespace: str = "", *, metadata_only: bool = False) -> Obj | None:
        """Gives one object, or None if it does not exist."""
        resource = await self.discover(kind)
        found = await self.reader(self.cluster).get(resource, name, namespace, metadata_only)
        self.observed[self.cluster].add(kind, [found] if found else [], metadata_only=metadata_only)
        return found

    async def glance_at(self, kind: Kind, name: str, namespace: str) -> Obj | None:
        """Gives one object, which nothing keeps in memory, so it can be neither wanted nor patched. It needs `list`."""
        query = Query(namespace, fields=named(name), anew=True)
        listing = await self.reader(self.cluster).list(await self.discover(kind), query)
        return next(iter(listing.objects), None)

    async def list(self, kind: Kind, **query: Any) -> Sequence[Obj]:
        """Lists objects with no limit on their size. The keywords are the fields of Query, except `budget`."""
        listing = await self.list_within(0, kind, **query)
        return listing.objects

    async def list_within(self, budget: int, kind: Kind, **keywords: Any) -> Listing:
        """Lists objects that tenants can write without limit, with a budget of memory for each namespace.

        A namespace that passes the budget is named as unread, so that it is not taken to be empty.
        """
        query = Query(budget=budget, **keywords)
        observed = self.observed[self.cluster]
        resource = await self.discover(kind)
        listing = await self.reader(self.cluster).list(resource, query)
        observed.add(kind, listing.objects, metadata_only=query.metadata_only)
        observed.refused |= listing.refused
        is_partial = query.namespace or query.labels or query.fields or listing.unread or listing.refused
        if not is_partial:
            observed.listed.add(kind)
        return listing

    async def list_ours(self, kind: Kind, namespace: str = "", name: str = "") -> Sequence[Obj]:
        """Lists the objects of a kind that are ours. They come with their managedFields, which the diff needs."""
        by_name = named(name) if name else ""
        query = Query(namespace, labels=f"{OWNER}={self.claim.owner}", fields=by_name, managers=True)
        resource = await self.discover(kind)
        listing = await self.reader(self.cluster).list(resource, query)
        self.observed[self.cluster].add(kind, listing.objects, metadata_only=False)
        self.observed[self.cluster].refused |= listing.refused
        return [obj for obj in listing.objects if self.claim.owns(obj) and not inherited_our_marks(obj)]

    async def look_for(self, kind: Kind, wanted: Set[Ref], namespace: str = "") -> Sequence[Obj]:
        """Reads whatever has the names of wanted objects that are not ours, and gives those that it has read whole.

        Of an object that we may not take over, it reads only the metadata.
        """
        needed_whole = []
        for obj in await self._metadata_of(kind, wanted, namespace):
            if self._is_needed_whole(obj):
                needed_whole.append(obj)
            else:
                self.observed[self.cluster].add(kind, [obj], metadata_only=True)
        whole = await asyncio.gather(*(self.get(kind, name_of(obj), namespace_of(obj)) for obj in needed_whole))
        return [obj for obj in whole if obj]

    async def _metadata_of(self, kind: Kind, refs: Set[Ref], namespace: str) -> Sequence[Obj]:
        """Gives the metadata of those of these objects that exist. It notes nothing in `observed`."""
        resource = await self.discover(kind)
        names = {ref.name for ref in refs}
        selectors = map(named, names) if len(names) <= FEW_NAMES else [""]
        queries = [Query(namespace, fields=selector, metadata_only=True) for selector in selectors]
        listings = await asyncio.gather(*(self.reader(self.cluster).list(resource, query) for query in queries))
        found: list[Obj] = []
        for listing in listings:
            found += (obj for obj in listing.objects if Ref.of(obj) in refs)
        return found

    def _is_needed_whole(self, obj: Obj) -> bool:
        """Tells whether we may take an object over, or it is a released role or binding.

        What a released role grants decides who may be bound to it.
        """
        if self.claim.may_take(obj):
            return True
        ref = Ref.of(obj)
        return is_rbac(ref) and ref in self.claim.released

    def preview(self, want: Want) -> Decision:
        """Gives what the engine would decide for an intent, by the objects that have been read so far."""
        ref = Ref.of(want.obj)
        if self.claim.confinement.excludes(ref.namespace):
            return Decision(problem=not_allowed(ref))
        live = self.observed[self.cluster].objects.get(ref)
        return decide_want(want, live, self.claim)
