"""The life of a tenant: its phase, and a predecessor's finalizer. Both rest on what all clusters are seen to have."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence

from reconcilers.builtin.project_rbac.grants import Grant
from reconcilers.builtin.project_rbac.policy import Policy, Tenant
from reconcilers.builtin.project_rbac.reading import ClusterState, Layout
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
    tenant = policy.tenant
    if view.cluster != layout.master or not (tenant.phase or tenant.drop_finalizer):
        return []
    try:
        objects = await view.list(tenant.kind, metadata_only=not policy.needs_whole(tenant.kind))
    except ClusterError as failure:
        return [failure.problem]
    intents: list[Intent] = []
    waiting = {_mark(obj) for obj in objects if _awaits_access(obj, tenant) or _awaits_release(obj, tenant)}
    if waiting and layout.complete and not layout.master_may_be_seed:  # else the seeds are left alone
        try:
            waiting &= set().union(*await asyncio.gather(*(_behind(policy, layout, view.on(c)) for c in layout.all)))
        except ClusterError as failure:
            intents.append(failure.problem)
    return [*intents, *_patches(objects, tenant, waiting)]


def _mark(obj: Obj) -> str:
    """The same in any API version."""
    return source_mark(Ref.of(obj))


def _awaits_access(obj: Obj, tenant: Tenant) -> bool:
    return bool(tenant.phase and not is_deleting(obj) and tenant.phase.field.of(obj) != tenant.phase.ready)


def _awaits_release(obj: Obj, tenant: Tenant) -> bool:
    return is_deleting(obj) and tenant.drop_finalizer in (obj["metadata"].get("finalizers") or [])


async def _behind(policy: Policy, layout: Layout, view: View) -> set[str]:
    """The objects whose grants are not yet in force on one cluster, or whose subjects have not yet left it."""
    rules = [rule for rule in policy.rules if rule.shared_on or policy.tenant.kind.is_like(rule.source)]
    if not any(layout.feeding(rule, view.cluster) for rule in rules if policy.tenant.kind.is_like(rule.source)):
        return set()
    state = await ClusterState(policy, layout, view).read(rules)
    present = {ref: subject_keys(state.live.get(ref)) for ref in {g.binding for g in state.grants + state.lapsed}}
    behind = {_mark(grant.source) for grant in state.grants if not _in_force(grant, state, present[grant.binding])}
    still_wanted: dict[Ref, set[SubjectKey]] = defaultdict(set)
    for grant in state.grants:
        still_wanted[grant.binding].update(map(subject_key, grant.subjects))
    for grant in state.lapsed:
        leaving = set(map(subject_key, grant.subjects)) - still_wanted[grant.binding]
        if grant.shared and leaving & present[grant.binding] and grant.binding not in view.claim.released:
            behind.add(_mark(grant.source))
    return behind


def _in_force(grant: Grant, state: ClusterState, present: set[SubjectKey]) -> bool:
    role, binding = state.live.get(grant.role), state.live.get(grant.binding)
    if not role or not binding or is_deleting(role) or is_deleting(binding):
        return False
    bound = role_of(binding) == grant.role
    return bound and same(role.get("rules"), [grant.rule]) and present.issuperset(map(subject_key, grant.subjects))


def _patches(objects: Sequence[Obj], tenant: Tenant, waiting: set[str]) -> Iterator[Patch]:
    for obj in objects:
        waits = _mark(obj) in waiting
        if phase := tenant.phase:  # one that is ready never waits, so a later failure does not take that back
            value = phase.deleting if is_deleting(obj) else phase.pending if waits else phase.ready
            yield Patch(obj, phase.field.patch(value))
        if _awaits_release(obj, tenant) and not waits:
            others = [name for name in obj["metadata"]["finalizers"] if name != tenant.drop_finalizer]
            yield Patch(obj, {"metadata": {"finalizers": others}})
