"""Reads what one cluster's grants derive from, and the roles and bindings that it has."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.builtin.project_rbac.grants import Grant, check_subject, covers, grants_of, tenant_of
from reconcilers.builtin.project_rbac.layout import Layout
from reconcilers.builtin.project_rbac.policy import Policy, Rule
from reconcilers.builtin.project_rbac.suspects import suspect_fields
from reconcilers.toolkit import ClusterError, Problem, View, error, warning
from reconcilers.toolkit.objects import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    ROLE,
    ROLE_BINDING,
    Kind,
    Obj,
    Ref,
    Resource,
    is_deleting,
    kind_mark,
    source_mark,
)

RBAC_KINDS = (ROLE, ROLE_BINDING, CLUSTER_ROLE, CLUSTER_ROLE_BINDING)


class _SourceList(Struct, frozen=True):
    """These are the objects of one kind on one cluster."""

    served: Resource
    objects: Sequence[Obj]


class ClusterState:
    """A cluster's state has its live roles and bindings, and the grants that its sources give. `read` fills it."""

    def __init__(self, policy: Policy, layout: Layout, view: View) -> None:
        self.policy = policy
        self.layout = layout
        self.view = view
        self.live: dict[Ref, Obj] = {}  # the roles and bindings
        self.grants: list[Grant] = []
        self.lapsed: list[Grant] = []  # what sources that are being deleted would give
        self.used: dict[str, list[Obj]] = defaultdict(list)  # the sources of `grants`, by their cluster
        self.problems: list[Problem] = []
        self.sources: dict[str, Obj] = {}  # what was listed on this cluster, by source mark
        self.listed: dict[Kind, list[Obj]] = defaultdict(list)  # what was listed on any cluster
        self.deleting: set[str] = set()  # the marks of this cluster's sources that are being deleted
        self.unread: set[str] = set()  # the marks of the kinds whose list failed on any cluster
        self.unread_here: set[str] = set()  # the marks of the kinds whose list failed on this cluster
        self.undecided: set[Ref] = set()  # these are neither made, changed nor removed

    @property
    def has_gaps(self) -> bool:
        """Tells whether any source may have given no grants because it was not read, or is being deleted."""
        return bool(self.unread or self.deleting)

    async def read(self, rules: Sequence[Rule]) -> "ClusterState":
        """Reads the cluster for some rules, and gives this state.

        A list of sources that fails is noted, and holds up only its own grants. Any other failure raises.
        """
        feeds = [(rule, cluster) for rule in rules for cluster in self.layout.feeding(rule, self.view.cluster)]
        to_list = list(dict.fromkeys((rule.source, cluster) for rule, cluster in feeds))
        rbac_lists, results = await asyncio.gather(
            asyncio.gather(*map(self.view.list, RBAC_KINDS)),
            asyncio.gather(*(self._list_sources(kind, cluster) for kind, cluster in to_list)),
        )
        self.live = {Ref.of(obj): obj for objects in rbac_lists for obj in objects}
        if not self.layout.is_complete:  # a seed that is not found may feed these rules
            pooled_from_seeds = (rule for rule in rules if rule.shared_on and rule.listed_on == "seeds")
            self.unread.update(rule.source_kind_mark for rule in pooled_from_seeds)

        source_lists = dict(zip(to_list, results, strict=True))
        for rule, cluster in feeds:
            if source_list := source_lists[rule.source, cluster]:
                for obj in source_list.objects:
                    if covers(rule, obj):
                        self._add_grants(rule, obj, source_list.served, cluster)
        return self

    async def _list_sources(self, kind: Kind, cluster: str) -> _SourceList | None:
        """Lists one kind on one cluster. If the list fails, that is noted and nothing is given."""
        there = self.view.on(cluster)
        is_here = cluster == self.view.cluster
        try:
            objects = await there.list(kind, metadata_only=not self.policy.needs_whole(kind))
        except ClusterError as failure:
            self.problems.append(failure.problem)
            unread_kind = kind_mark(kind.api_version, kind.name)
            self.unread.add(unread_kind)
            if is_here:
                self.unread_here.add(unread_kind)
            return None
        self.listed[kind] += objects
        if is_here:
            by_mark = {source_mark(Ref.of(obj)): obj for obj in objects}
            self.sources |= by_mark
            self.deleting.update(mark for mark, obj in by_mark.items() if is_deleting(obj))
        return _SourceList(await there.discover(kind), objects)

    def _add_grants(self, rule: Rule, obj: Obj, served: Resource, cluster: str) -> None:
        """Adds what a rule gives for a source that it covers. A source that is being deleted reports no problems."""
        tenant = self.policy.tenant
        problems = list(suspect_fields(rule, obj))
        grants: list[Grant] = []
        if tenant_name := tenant_of(obj, tenant):
            try:
                grants = list(_with_valid_subjects(grants_of(rule, obj, tenant_name, served), problems))
            except ValueError as cause:
                problems.append(error("BadGrant", str(cause), obj))
        else:
            message = f"it has no owner of kind {tenant.kind.name} and no label {tenant.label}, so it gets no grants"
            problems.append(warning("NoProject", message, obj))

        if is_deleting(obj):
            self.lapsed += grants
        else:
            self.grants += grants
            self.used[cluster] += [obj] if grants else []
            self.problems += (problem.on(cluster) for problem in problems)


def _with_valid_subjects(grants: Iterable[Grant], problems: list[Problem]) -> Iterator[Grant]:
    """Gives the grants without their invalid subjects, and adds a problem for each of those.

    One source's invalid subject must not keep everybody else in a shared binding.
    """
    for grant in grants:
        valid = []
        for subject in grant.subjects:
            try:
                check_subject(subject, grant.binding)
            except ValueError as cause:
                problems.append(error("BadGrant", f"a {subject['kind']} subject is left out: {cause}", grant.source))
            else:
                valid.append(subject)
        if valid:
            yield grant if len(valid) == len(grant.subjects) else replace(grant, subjects=valid)
