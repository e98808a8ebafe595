"""project-rbac: gives each tenant's groups access to that tenant's objects, on a master and its seeds.

The rules are a policy, and nothing here knows any platform. Kubermatic's rules are the preset beside this file.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

from reconcilers.builtin.project_rbac.access import access
from reconcilers.builtin.project_rbac.doubts import leave_undecided
from reconcilers.builtin.project_rbac.explain import answers
from reconcilers.builtin.project_rbac.policy import Policy
from reconcilers.builtin.project_rbac.reading import RBAC_KINDS, ClusterState, Layout
from reconcilers.builtin.project_rbac.suspects import suspect_rules
from reconcilers.builtin.project_rbac.tenants import tenant_intents
from reconcilers.builtin.project_rbac.wanted import wanted_objects
from reconcilers.toolkit import MANAGING, READING, BaseReconciler, Intent, Right, Topology, Uses, View
from reconcilers.toolkit.objects import CLUSTER_ROLE, ROLE, Ref, is_rbac
from reconcilers.toolkit.settings import ClusterName, Clusters, Included, chosen_clusters, require_home

POLICIES = Included({"kubermatic": Path(__file__).with_name("kubermatic.yaml")}, default="kubermatic")


class ProjectRbac(BaseReconciler):
    """Roles and bindings for the tenants of a platform."""

    key = "project-rbac"
    starter = Path(__file__).with_name("starter")

    policy: Annotated[Policy, POLICIES, "The preset kubermatic (the default), a file's path, or the policy itself."]
    master: Annotated[ClusterName | None, "Default: the home cluster."] = None
    seeds: Annotated[Clusters | None, "Names, or a selector. Default: all other clusters, or else the master."] = None

    def layout(self, topology: Topology) -> Layout:
        master = topology.resolve(self.master or require_home(topology))
        if self.seeds is None:
            seeds = [name for name in topology.names if name != master or name in topology.seeds]
            suspects = topology.seeds if set(seeds) - topology.unidentified else set(seeds)
            seeds = seeds or ([master] if topology.complete else [])
        else:
            suspects = {*(seeds := chosen_clusters(self.seeds, topology))}
        unsure = master not in seeds and bool(not topology.complete or suspects & topology.unidentified)
        return Layout(master, tuple(seeds), topology.complete, unsure)

    def cluster_choices(self) -> Mapping[str, Clusters | None]:
        return {"seeds": self.seeds}

    def targets(self, topology: Topology) -> Sequence[str]:
        """Any cluster may be a master that has not said which it is, and would lose its grants as a mere seed."""
        layout = self.layout(topology)
        return [layout.master] if layout.master in topology.unidentified else layout.all

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        layout, tenant = self.layout(topology).at_most(), self.policy.tenant
        yield from (Right(kind, MANAGING) for kind in RBAC_KINDS)
        # Without these it would need every right that it grants, and could not mend a role that has more.
        yield from (Right(kind, ("escalate", "bind")) for kind in (ROLE, CLUSTER_ROLE))
        for rule in self.policy.rules:
            yield from (Right(rule.source, ("list",), cluster=source) for source in layout.feeding(rule, cluster))
        if cluster == layout.master and tenant.phase:
            yield from (Right(tenant.kind, READING), Right(tenant.kind, ("patch",), status=True))
        if cluster == layout.master and tenant.drop_finalizer:
            yield Right(tenant.kind, (*READING, "patch"))

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        layout = self.layout(view.topology)
        state, tenants = await asyncio.gather(
            ClusterState(self.policy, layout, view).read(self.policy.rules), tenant_intents(self.policy, layout, view)
        )
        wanted = wanted_objects(state.grants)
        if layout.master_may_be_seed and view.cluster == layout.master:
            await leave_undecided(state, wanted)
        uses = (Uses(map(Ref.of, objects), cluster) for cluster, objects in state.used.items())
        asked = answers(view.asked, state, wanted) if view.asked and is_rbac(view.asked) else ()
        for intent in chain(access(state, wanted), tenants, uses, asked):
            yield intent
        rules = [rule for rule in self.policy.rules if layout.feeding(rule, view.cluster)]
        async for problem in suspect_rules(rules, (g.rule for g in state.grants), self.policy.partial_groups, view):
            yield problem
