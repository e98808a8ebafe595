"""project-rbac: gives each tenant's groups access to that tenant's objects, on a master and its seeds.

The rules are a policy, and nothing here knows any platform. Kubermatic's rules are the preset beside this file.

A pass reads the sources and the grants that they give (`reading.py`), combines those into the wanted roles and bindings
(`wanted.py`), and compares them with the live ones (`access.py`). On the master it also patches tenants (`tenants.py`).
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

from reconcilers.builtin.project_rbac.access import access_intents
from reconcilers.builtin.project_rbac.doubts import leave_undecided
from reconcilers.builtin.project_rbac.explain import answers
from reconcilers.builtin.project_rbac.layout import Layout, layout_of
from reconcilers.builtin.project_rbac.policy import Policy
from reconcilers.builtin.project_rbac.reading import RBAC_KINDS, ClusterState
from reconcilers.builtin.project_rbac.suspects import suspect_rules
from reconcilers.builtin.project_rbac.tenants import tenant_intents
from reconcilers.builtin.project_rbac.wanted import wanted_objects
from reconcilers.toolkit import MANAGING, READING, BaseReconciler, Intent, Right, Topology, Uses, View
from reconcilers.toolkit.objects import CLUSTER_ROLE, ROLE, Ref, is_rbac
from reconcilers.toolkit.settings import ClusterName, Clusters, Included, require_home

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
        return layout_of(master, self.seeds, topology)

    def cluster_choices(self) -> Mapping[str, Clusters | None]:
        return {"seeds": self.seeds}

    def targets(self, topology: Topology) -> Sequence[str]:
        """Gives the master and the seeds, or only the master while it has not said which cluster it is.

        Any cluster may be that master, and would lose its grants as a mere seed.
        """
        layout = self.layout(topology)
        return [layout.master] if layout.master in topology.unidentified else layout.all

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        layout = self.layout(topology).at_most()
        for kind in RBAC_KINDS:
            yield Right(kind, MANAGING)
        # Without these it would need every right that it grants, and could not mend a role that has more.
        for kind in (ROLE, CLUSTER_ROLE):
            yield Right(kind, ("escalate", "bind"))
        for rule in self.policy.rules:
            for source_cluster in layout.feeding(rule, cluster):
                yield Right(rule.source, ("list",), cluster=source_cluster)

        tenant = self.policy.tenant
        if cluster == layout.master and tenant.phase:
            yield Right(tenant.kind, READING)
            yield Right(tenant.kind, ("patch",), status=True)
        if cluster == layout.master and tenant.drop_finalizer:
            yield Right(tenant.kind, (*READING, "patch"))

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        layout = self.layout(view.topology)
        state, for_tenants = await asyncio.gather(
            ClusterState(self.policy, layout, view).read(self.policy.rules),
            tenant_intents(self.policy, layout, view),
        )
        wanted = wanted_objects(state.grants)
        if layout.master_may_be_seed and view.cluster == layout.master:
            await leave_undecided(state, wanted)

        for intent in chain(access_intents(state, wanted), for_tenants):
            yield intent
        for cluster, sources in state.used.items():
            yield Uses(map(Ref.of, sources), cluster)
        if view.asked and is_rbac(view.asked):
            for answer in answers(view.asked, state, wanted):
                yield answer
        rules_here = [rule for rule in self.policy.rules if layout.feeding(rule, view.cluster)]
        async for problem in suspect_rules(rules_here, state.grants, self.policy.partial_groups, view):
            yield problem
