"""The read-only view of the clusters that a reconciler is given. It lives for one pass."""

import asyncio
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.model.intents import Want
from reconcilers.model.listing import Listing
from reconcilers.model.objects import BUILT_IN, Kind, Obj, Ref, Resource, name_of, namespace_of
from reconcilers.model.ownership import OWNER, Claim
from reconcilers.model.problems import MissingKind
from reconcilers.model.queries import Query, Reader
from reconcilers.model.selectors import named
from reconcilers.model.topology import Topology
from reconcilers.plan.any_kind.managers import inherited_our_marks
from reconcilers.plan.decisions import Decision, decide_want
from reconcilers.plan.observed import Observed
from reconcilers.plan.rbac import is_rbac

FEW_NAMES = 5  # for more, one list of the whole kind is cheaper than a list for each name


class View(Struct, frozen=True):
    """What a read gives is shared with the diff and with other jobs, so it must not be changed."""

    cluster: str
    topology: Topology
    claim: Claim
    now: datetime
    read_file: Callable[[Path], bytes]  # raises ValueError, with the cause
    reader: Callable[[str], Reader]
    observed: Mapping[str, Observed]  # the originals, by cluster
    asked: Ref | None = None  # the object that `reconcile explain` asks about. Yield an Answer if you know of it.
    for_prune: bool = False  # the plan is for `reconcile prune`, which deletes what a pass leaves over

    def on(self, cluster: str | None) -> Self:
        if (cluster := self.topology.resolve(cluster or self.cluster)) == self.cluster:
            return self
        claim = self.claim._replace(released=self.topology.released_on(cluster))
        return replace(self, cluster=cluster, claim=claim, asked=None)

    async def discover(self, kind: Kind) -> Resource:
        if resource := BUILT_IN.get(kind):
            return resource
        for resource in await self.reader(self.cluster).resources(kind.api_version):
            if resource.kind == kind:
                return resource
        raise MissingKind(self.cluster, kind)

    async def lacks(self, group: str, plural: str) -> bool:
        """Whether the cluster says that it serves no such resource."""
        if (groups := await self.reader(self.cluster).plurals(not group)) is None:
            return False
        return (plurals := groups.get(group, set())) is not None and plural not in plurals

    async def drops(self, kind: Kind, *path: str) -> bool:
        """Whether the kind's schema is known to drop a field."""
        return await self.reader(self.cluster).drops(kind, path)

    async def get(self, kind: Kind, name: str, namespace: str = "", *, metadata_only: bool = False) -> Obj | None:
        found = await self.reader(self.cluster).get(await self.discover(kind), name, namespace, metadata_only)
        self.observed[self.cluster].add(kind, [found] if found else [], metadata_only=metadata_only)
        return found

    async def list(self, kind: Kind, **query: Any) -> Sequence[Obj]:
        """The keywords are the fields of Query, less `budget`."""
        return (await self.list_within(0, kind, **query)).objects

    async def list_within(self, budget: int, kind: Kind, **keywords: Any) -> Listing:
        """For what tenants can write without limit. A namespace that passes the budget is unread, not empty."""
        query, observed = Query(budget=budget, **keywords), self.observed[self.cluster]
        found = await self.reader(self.cluster).list(await self.discover(kind), query)
        observed.add(kind, found.objects, metadata_only=query.metadata_only)
        if not (query.namespace or query.labels or query.fields or found.unread):
            observed.listed.add(kind)
        return found

    async def list_ours(self, kind: Kind, namespace: str = "", name: str = "") -> Sequence[Obj]:
        """Reads them as the diff needs them."""
        query = Query(namespace, f"{OWNER}={self.claim.owner}", name and named(name), managers=True)
        found = (await self.reader(self.cluster).list(await self.discover(kind), query)).objects
        self.observed[self.cluster].add(kind, found, metadata_only=False)
        return [obj for obj in found if self.claim.owns(obj) and not inherited_our_marks(obj)]

    async def look_for(self, kind: Kind, wanted: Set[Ref], namespace: str = "") -> Sequence[Obj]:
        """Reads whatever has the names of wanted objects that are not ours. Gives, whole, those that may be taken.

        A released role is read whole too, as what it grants decides who may be bound to it.
        """
        resource, names = await self.discover(kind), {ref.name for ref in wanted}
        selectors = map(named, names) if len(names) <= FEW_NAMES else [""]
        lists = (
            self.reader(self.cluster).list(resource, Query(namespace, fields=s, metadata_only=True)) for s in selectors
        )
        taken = []
        for obj in (obj for found in await asyncio.gather(*lists) for obj in found.objects if Ref.of(obj) in wanted):
            if self.claim.may_take(obj) or (is_rbac(ref := Ref.of(obj)) and ref in self.claim.released):
                taken.append(obj)
            else:
                self.observed[self.cluster].add(kind, [obj], metadata_only=True)
        whole = await asyncio.gather(*(self.get(kind, name_of(obj), namespace_of(obj)) for obj in taken))
        return [obj for obj in whole if obj]

    def preview(self, want: Want) -> Decision:
        """What the engine would do with an intent."""
        return decide_want(want, self.observed[self.cluster].objects.get(Ref.of(want.obj)), self.claim)
