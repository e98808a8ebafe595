"""For `reconcile explain`: which grants give a role or a binding, or why those that might have do not."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from reconcilers.builtin.project_rbac.grants import Grant, covers, empty_fields, tenant_of
from reconcilers.builtin.project_rbac.policy import Rule
from reconcilers.builtin.project_rbac.reading import ClusterState
from reconcilers.builtin.project_rbac.wanted import Wanted
from reconcilers.toolkit import Answer, Problem
from reconcilers.toolkit.objects import Obj, Ref, is_deleting, name_of, namespace_of
from reconcilers.toolkit.text import counted, mentions, some

MAX_SOURCES = 10


def answers(asked: Ref, state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Answer | Problem]:
    sure = not state.unread
    if claim := wanted.get(asked):
        if claim.obj is None:
            yield Problem("error", "Conflict", "these grants disagree about it, so it stays as it is", asked)
        for number, rule in enumerate(state.policy.rules, 1):
            if sources := list(dict.fromkeys(Ref.of(grant.source) for grant in claim.grants if grant.entry is rule)):
                which = some([str(source) for source in sources], MAX_SOURCES)
                yield Answer(f"grant {number} of the policy gives it for {which}", sources[:MAX_SOURCES], sure)
        return
    yield Answer(
        f"none of the policy's {counted(len(state.policy.rules), 'grant')} gives it on this cluster", sure=sure
    )
    yield from islice(_near_misses(asked, state), MAX_SOURCES)


def _near_misses(asked: Ref, state: ClusterState) -> Iterator[Answer]:
    """For the objects whose name is a part of its name, or is its namespace."""
    for number, rule in enumerate(state.policy.rules, 1):
        if not any(name and name.may_give(asked.name) for name in (rule.name, rule.binding_name)):
            continue
        for obj in state.listed.get(rule.source, ()):
            if _is_near(asked, obj):
                grants = [g for g in state.grants if g.entry is rule and Ref.of(g.source) == Ref.of(obj)]
                yield Answer(f"grant {number} {_verdict(rule, obj, grants, state)}", [Ref.of(obj)])


def _is_near(asked: Ref, obj: Obj) -> bool:
    nearby = namespace_of(obj) in ("", asked.namespace) or not asked.namespace
    return nearby and (mentions(asked.path, name_of(obj)))


def _verdict(rule: Rule, obj: Obj, grants: Sequence[Grant], state: ClusterState) -> str:
    ref, tenant = Ref.of(obj), state.policy.tenant
    if grants:
        return f"gives {ref} only {some([str(grant.binding) for grant in grants])}, each with its role"
    if not covers(rule, obj):
        return f"does not cover {ref}: its when does not hold"
    if not tenant_of(obj, tenant):
        return f"gives {ref} nothing: it has no {tenant.kind.name}"
    if is_deleting(obj):
        return f"gives {ref} nothing: it is being deleted"
    empty = empty_fields(rule, obj)
    return f"gives {ref} nothing{f', while {some(empty)} is empty' if empty else ' on this cluster'}"
