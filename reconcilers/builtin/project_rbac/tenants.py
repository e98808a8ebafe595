"""Sets each tenant's phase, and releases a predecessor's finalizer.

Both rest on what all clusters are seen to have.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from reconcilers.builtin.project_rbac.grants import Grant
from reconcilers.builtin.project_rbac.layout import Layout
from reconcilers.builtin.project_rbac.policy import Phase, Policy, Tenant
from reconcilers.builtin.project_rbac.reading import ClusterState
from reconcilers.toolkit import ClusterError, Intent, Patch, View
from reconcilers.toolkit.objects import (
    Obj,
    Ref,
    SubjectKey,
    is_deleting,
    role_of,
    same,
    source_mark,
    subject_key,
    subject_keys,
)


async def tenant_intents(policy: Policy, layout: Layout, view: View) -> list[Intent]:
    """Gives the patches of the tenants, and the problem of a read that failed. Only the master has any."""
    tenant = policy.tenant
    if view.cluster != layout.master or not (tenant.phase or tenant.drop_finalizer):
        return []
    try:
        objects = await view.list(tenant.kind, metadata_only=not policy.needs_whole(tenant.kind))
    except ClusterError as failure:
        return [failure.problem]

    intents: list[Intent] = []
    waiting = {_mark(obj) for obj in objects if _awaits_access(obj, tenant) or _awaits_release(obj, tenant)}
    are_seeds_known = layout.is_complete and not layout.master_may_be_seed
    if waiting and are_seeds_known:  # otherwise the seeds are left alone
        try:
            behind = await asyncio.gather(*(_behind(policy, layout, view.on(cluster)) for cluster in layout.all))
        except ClusterError as failure:
            intents.append(failure.problem)
        else:
            waiting &= set().union(*behind)
    intents += _patches(objects, tenant, waiting)
    return intents


def _mark(obj: Obj) -> str:
    """Gives an object's source mark, which is the same in any API version."""
    return source_mark(Ref.of(obj))


def _awaits_access(obj: Obj, tenant: Tenant) -> bool:
    if not tenant.phase or is_deleting(obj):
        return False
    return bool(tenant.phase.field.of(obj) != tenant.phase.ready)


def _awaits_release(obj: Obj, tenant: Tenant) -> bool:
    return is_deleting(obj) and tenant.drop_finalizer in (obj["metadata"].get("finalizers") or [])


async def _behind(policy: Policy, layout: Layout, view: View) -> set[str]:
    """Gives the marks of the sources whose grants are not yet in force on a cluster, or whose subjects linger."""
    is_tenant_kind = policy.tenant.kind.is_like
    rules_for_tenants = (rule for rule in policy.rules if is_tenant_kind(rule.source))
    if not any(layout.feeding(rule, view.cluster) for rule in rules_for_tenants):
        return set()
    rules = [rule for rule in policy.rules if rule.shared_on or is_tenant_kind(rule.source)]
    state = await ClusterState(policy, layout, view).read(rules)
    bindings = {grant.binding for grant in state.grants + state.lapsed}
    bound = {ref: subject_keys(state.live.get(ref)) for ref in bindings}

    not_in_force = [grant for grant in state.grants if not _is_in_force(grant, state, bound[grant.binding])]
    return {_mark(grant.source) for grant in chain(not_in_force, _lingering(state, bound))}


def _is_in_force(grant: Grant, state: ClusterState, bound: set[SubjectKey]) -> bool:
    role = state.live.get(grant.role)
    binding = state.live.get(grant.binding)
    if not role or not binding or is_deleting(role) or is_deleting(binding):
        return False
    return (
        role_of(binding) == grant.role
        and same(role.get("rules"), [grant.role_rule])
        and bound.issuperset(map(subject_key, grant.subjects))
    )


def _lingering(state: ClusterState, bound: Mapping[Ref, set[SubjectKey]]) -> Iterator[Grant]:
    """Gives the lapsed shared grants whose binding still has a subject that no live source wants there."""
    still_wanted: dict[Ref, set[SubjectKey]] = defaultdict(set)
    for grant in state.grants:
        still_wanted[grant.binding].update(map(subject_key, grant.subjects))
    for grant in state.lapsed:
        leaving = set(map(subject_key, grant.subjects)) - still_wanted[grant.binding]
        is_still_bound = not leaving.isdisjoint(bound[grant.binding])
        if grant.is_shared and is_still_bound and grant.binding not in state.view.claim.released:
            yield grant


def _patches(objects: Sequence[Obj], tenant: Tenant, waiting: set[str]) -> Iterator[Patch]:
    for obj in objects:
        is_waiting = _mark(obj) in waiting
        if phase := tenant.phase:
            yield Patch(obj, phase.field.patch(_phase_value(obj, phase, is_waiting=is_waiting)))
        if _awaits_release(obj, tenant) and not is_waiting:
            others = [name for name in obj["metadata"]["finalizers"] if name != tenant.drop_finalizer]
            yield Patch(obj, {"metadata": {"finalizers": others}})


def _phase_value(obj: Obj, phase: Phase, *, is_waiting: bool) -> str:
    if is_deleting(obj):
        return phase.deleting
    # A tenant that is ready never waits, so a later failure does not take that back.
    return phase.pending if is_waiting else phase.ready
