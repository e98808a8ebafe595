"""Reads what one cluster's grants derive from, and the roles and bindings that it has."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from reconcilers.builtin.project_rbac.grants import Grant, check_subject, covers, grants_of, tenant_of
from reconcilers.builtin.project_rbac.policy import Policy, Rule, Where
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
    origin_of,
    source_mark,
    source_of,
)

RBAC_KINDS = (ROLE, ROLE_BINDING, CLUSTER_ROLE, CLUSTER_ROLE_BINDING)


class Layout(NamedTuple):
    master: str
    seeds: tuple[str, ...]
    complete: bool = True  # else there may be more seeds
    master_may_be_seed: bool = False  # although it is not among them

    def at_most(self) -> "Layout":
        return (
            self._replace(seeds=(*self.seeds, self.master), master_may_be_seed=False)
            if self.master_may_be_seed
            else self
        )

    @property
    def all(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.master, *self.seeds)))

    def clusters(self, where: Where) -> tuple[str, ...]:
        return (self.master,) if where == "master" else self.seeds

    def feeding(self, rule: Rule, cluster: str) -> tuple[str, ...]:
        """The clusters whose objects give grants on this one under a rule."""
        if cluster not in self.clusters(rule.shared_on or rule.listed_on):
            return ()
        return self.clusters(rule.listed_on) if rule.shared_on else (cluster,)


class ClusterState:
    def __init__(self, policy: Policy, layout: Layout, view: View) -> None:
        self.live: dict[Ref, Obj] = {}
        self.grants: list[Grant] = []
        self.lapsed: list[Grant] = []  # what objects that are being deleted would give
        self.used: dict[str, list[Obj]] = defaultdict(list)  # by cluster, the objects that give those
        self.problems: list[Problem] = []
        self.sources: dict[str, Obj] = {}  # those on this cluster, by their source mark
        self.listed: dict[Kind, list[Obj]] = defaultdict(list)  # those on any cluster
        self.deleting: set[str] = set()  # source marks
        self.unread: set[str] = set()  # kind marks, of lists that failed on any cluster
        self.unread_here: set[str] = set()
        self.undecided: set[Ref] = set()  # these are neither made, changed nor removed
        self.policy, self.layout, self.view = policy, layout, view

    async def read(self, rules: Sequence[Rule]) -> "ClusterState":
        """A list of sources that fails is noted, and holds up only its own grants. Any other failure raises."""
        feeds = [(rule, cluster) for rule in rules for cluster in self.layout.feeding(rule, self.view.cluster)]
        lists = list(dict.fromkeys((rule.source, cluster) for rule, cluster in feeds))
        rbac, results = await asyncio.gather(
            asyncio.gather(*map(self.view.list, RBAC_KINDS)), asyncio.gather(*(self._read(*key) for key in lists))
        )
        self.live = {Ref.of(obj): obj for objects in rbac for obj in objects}
        if not self.layout.complete:  # a seed that is not found may feed these
            pooled = (rule.source for rule in rules if rule.shared_on and rule.listed_on == "seeds")
            self.unread.update(kind_mark(kind.api_version, kind.name) for kind in pooled)
        sources = dict(zip(lists, results, strict=True))
        for rule, cluster in feeds:
            if read := sources[rule.source, cluster]:
                for obj in read[1]:
                    if covers(rule, obj):
                        self._interpret(rule, obj, read[0], cluster)
        return self

    def why_unwanted(self, live: Obj) -> str:
        if not (mark := source_of(live)):
            return "no live object gives this grant any more"
        if not (source := self.sources.get(mark)):
            return f"{origin_of(live)} is gone, or the policy no longer covers its kind"
        if not (tenant := tenant_of(source, self.policy.tenant)):
            return f"{Ref.of(source)} has no {self.policy.tenant.kind.name}"
        return (
            f"the policy no longer gives it for {Ref.of(source)}, which is in {self.policy.tenant.kind.name} {tenant}"
        )

    async def _read(self, kind: Kind, cluster: str) -> tuple[Resource, Sequence[Obj]] | None:
        there = self.view.on(cluster)
        try:
            objects = await there.list(kind, metadata_only=not self.policy.needs_whole(kind))
        except ClusterError as failure:
            self.problems.append(failure.problem)
            self.unread.add(kind_mark(kind.api_version, kind.name))
            if cluster == self.view.cluster:
                self.unread_here.add(kind_mark(kind.api_version, kind.name))
            return None
        self.listed[kind] += objects
        if cluster == self.view.cluster:
            marked = {source_mark(Ref.of(obj)): obj for obj in objects}
            self.sources |= marked
            self.deleting.update(mark for mark, obj in marked.items() if is_deleting(obj))
        return await there.discover(kind), objects

    def _interpret(self, rule: Rule, obj: Obj, served: Resource, cluster: str) -> None:
        tenant, grants, problems = self.policy.tenant, [], list(suspect_fields(rule, obj))
        if name := tenant_of(obj, tenant):
            try:
                grants = list(_with_valid_subjects(grants_of(rule, obj, name, served), problems))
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
    """One source's invalid subject must not keep everybody else in a shared binding."""
    for grant in grants:
        valid = []
        for subject in grant.subjects:
            try:
                check_subject(subject, grant.binding)
                valid.append(subject)
            except ValueError as cause:
                problems.append(error("BadGrant", f"a {subject['kind']} subject is left out: {cause}", grant.source))
        if valid:
            yield grant if len(valid) == len(grant.subjects) else grant._replace(subjects=valid)
