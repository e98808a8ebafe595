"""Tells `reconcile explain` which grants give a role or a binding, or why those that might have do not."""

from collections.abc import Iterator, Mapping
from itertools import islice

from reconcilers.builtin.project_rbac.grants import covers, empty_fields, tenant_of
from reconcilers.builtin.project_rbac.policy import Rule
from reconcilers.builtin.project_rbac.reading import ClusterState
from reconcilers.builtin.project_rbac.wanted import Contested, Wanted
from reconcilers.toolkit import Answer, Problem
from reconcilers.toolkit.objects import Obj, Ref, is_deleting, name_of, namespace_of
from reconcilers.toolkit.text import counted, mentions, some

MAX_SOURCES = 10


def answers(asked: Ref, state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Answer | Problem]:
    if asked in wanted:
        yield from _why_wanted(asked, wanted[asked], state)
        return
    all_grants = counted(len(state.policy.rules), "grant")
    yield Answer(f"none of the policy's {all_grants} gives it on this cluster", sure=not state.unread)
    yield from islice(_near_misses(asked, state), MAX_SOURCES)


def _why_wanted(asked: Ref, wanted: Wanted, state: ClusterState) -> Iterator[Answer | Problem]:
    if isinstance(wanted, Contested):
        yield Problem("error", "Conflict", "these grants disagree about it, so it stays as it is", asked)
    for number, rule in enumerate(state.policy.rules, 1):
        of_rule = (grant for grant in wanted.grants if grant.policy_rule is rule)
        sources = list(dict.fromkeys(Ref.of(grant.source) for grant in of_rule))
        if sources:
            which = some([str(source) for source in sources], MAX_SOURCES)
            text = f"grant {number} of the policy gives it for {which}"
            yield Answer(text, sources[:MAX_SOURCES], sure=not state.unread)


def _near_misses(asked: Ref, state: ClusterState) -> Iterator[Answer]:
    """Says what each rule that could give the asked name does for the sources that are near the asked object."""
    for number, rule in enumerate(state.policy.rules, 1):
        may_give_name = any(name and name.may_give(asked.name) for name in (rule.name, rule.binding_name))
        if not may_give_name:
            continue
        for source in state.listed.get(rule.source, ()):
            if _is_near(asked, source):
                yield Answer(f"grant {number} {_verdict(rule, source, state)}", [Ref.of(source)])


def _is_near(asked: Ref, source: Obj) -> bool:
    """Tells whether a source's name is a part of the asked object's name, or is its namespace."""
    is_in_scope = not asked.namespace or namespace_of(source) in ("", asked.namespace)
    return is_in_scope and mentions(asked.path, name_of(source))


def _verdict(rule: Rule, source: Obj, state: ClusterState) -> str:
    """Says what a rule gives for a source, or why it gives nothing."""
    ref = Ref.of(source)
    grants = [grant for grant in state.grants if grant.policy_rule is rule and Ref.of(grant.source) == ref]
    if grants:
        return f"gives {ref} only {some([str(grant.binding) for grant in grants])}, each with its role"
    if not covers(rule, source):
        return f"does not cover {ref}: its when does not hold"
    if not tenant_of(source, state.policy.tenant):
        return f"gives {ref} nothing: it has no {state.policy.tenant.kind.name}"
    if is_deleting(source):
        return f"gives {ref} nothing: it is being deleted"
    if empty := empty_fields(rule, source):
        return f"gives {ref} nothing, while {some(empty)} is empty"
    return f"gives {ref} nothing on this cluster"
