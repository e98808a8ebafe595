"""Compares the wanted roles and bindings with the live ones: what to grant, to mend and to revoke."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain

from reconcilers.builtin.project_rbac.grants import tenant_of
from reconcilers.builtin.project_rbac.reading import ClusterState
from reconcilers.builtin.project_rbac.wanted import Agreed, Contested, Wanted
from reconcilers.toolkit import Configured, Intent, Keep, Patch, Problem, Prune, Takeover, Want, error, warning
from reconcilers.toolkit.objects import (
    ACCESS_FIELDS,
    SOURCE_KINDS,
    Obj,
    Ref,
    SubjectKey,
    annotations_of,
    claimant,
    marked_owner,
    origin_of,
    same,
    source_kind,
    source_of,
    subject_key,
    subject_keys,
)
from reconcilers.toolkit.text import counted, shorten, some


def access_intents(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    """Gives the problems of the sources, and then what becomes of each role and binding."""
    yield from state.problems
    yield from _conflicts(state, wanted)
    released = state.view.claim.released
    for intent in chain(_for_wanted(state, wanted), _for_unwanted(state, wanted), _for_unadopted(state, wanted)):
        is_about_released = isinstance(intent, Problem) and intent.about and intent.about in released
        if not is_about_released:
            yield intent


def _conflicts(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Problem]:
    """Gives one error for each set of sources that disagree, however many names they contest."""
    contested: dict[tuple[Ref, ...], list[Ref]] = defaultdict(list)
    for ref, each in wanted.items():
        if isinstance(each, Contested) and ref not in state.view.claim.released:
            rivals = {Ref.of(grant.source) for grant in each.grants}
            contested[tuple(sorted(rivals))].append(ref)
    for sources, refs in contested.items():
        names = sorted(map(str, refs))
        message = (
            f"the grants of {some([str(source) for source in sources])} disagree about "
            f"{counted(len(names), 'name')}, which stay as they are: {some(names)}"
        )
        unshared_sources = (grant.source for grant in wanted[refs[0]].grants if not grant.is_shared)
        yield error("Conflict", message, next(unshared_sources, None))


def _for_wanted(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    """Wants each role and binding that the grants give, or keeps the live one if it is contested or in doubt."""
    has_gaps = state.has_gaps
    for ref, each in wanted.items():
        live = state.live.get(ref)
        if isinstance(each, Contested):
            if live:
                yield Keep(live)
        elif live and has_gaps and _is_in_doubt(live, each, state):
            yield Keep(live)
            if source_of(live) in state.deleting and not _grants_the_same(live, each.obj):
                yield warning("Waiting", f"it stays as it is until {origin_of(live)} is gone", live, differs=True)
        else:
            yield from _grant(ref, each, state, wanted)


def _grant(ref: Ref, agreed: Agreed, state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    live = state.live.get(ref)
    caveat = ""
    if live:
        owner = marked_owner(live)
        other_tool = "" if owner else claimant(live, (grant.source for grant in agreed.grants))
        if other_tool:
            caveat = _belongs_to(other_tool)

    first = agreed.grants[0]
    is_role = ref == first.role
    # Nobody is bound to a role until it grants exactly what is wanted.
    waits_for_role = not is_role and not _is_right(state.live.get(first.role), wanted[first.role])
    yield Want(
        agreed.obj,
        agreed.sole_source,
        agreed.origin,
        configured=Configured(first.labels if is_role else {}),
        takeover=Takeover(is_theirs=True, caveat=caveat),
        after=(first.role,) if waits_for_role else (),
        verbatim=True,
    )


def _for_unwanted(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    """Prunes each role and binding of ours that no grant gives, or keeps it if that is not sure."""
    for ref, live in state.live.items():
        if ref in wanted or not state.view.claim.owns(live):
            continue
        if ref in state.undecided or _is_frozen(live, state):
            yield Keep(live)
            continue
        yield Prune([live], _why_unwanted(live, state))


def _why_unwanted(live: Obj, state: ClusterState) -> str:
    if not (mark := source_of(live)):
        return "no live object gives this grant any more"
    if not (source := state.sources.get(mark)):
        return f"{origin_of(live)} is gone, or the policy no longer covers its kind"
    tenant_kind = state.policy.tenant.kind.name
    if not (tenant := tenant_of(source, state.policy.tenant)):
        return f"{Ref.of(source)} has no {tenant_kind}"
    return f"the policy no longer gives it for {Ref.of(source)}, which is in {tenant_kind} {tenant}"


def _for_unadopted(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    """Takes the subjects of sources that are being deleted out of the shared bindings that have no marks.

    With its last tenant being deleted, a predecessor's shared binding is never adopted. The tenant must still leave it.
    """
    leaving: dict[Ref, set[SubjectKey]] = defaultdict(set)
    for grant in state.lapsed:
        if grant.is_shared and grant.binding not in wanted and grant.binding not in state.undecided:
            leaving[grant.binding].update(map(subject_key, grant.subjects))
    for ref, subjects in leaving.items():
        live = state.live.get(ref)
        if not live or marked_owner(live) or subjects.isdisjoint(subject_keys(live)):
            continue
        other_tool = claimant(live, (grant.source for grant in state.lapsed))
        if other_tool and not state.view.claim.adopt:
            yield error("Conflict", f"{_belongs_to(other_tool)}, so nobody is taken out of it without --adopt", live)
        else:
            staying = [subject for subject in live["subjects"] if subject_key(subject) not in subjects]
            yield Patch(live, {"subjects": staying})


def _is_frozen(live: Obj, state: ClusterState) -> bool:
    """Tells whether an object of ours derives from a source that is being deleted, or from a list that was not read."""
    if not state.has_gaps or not state.view.claim.owns(live):
        return False
    if source := source_of(live):
        return source in state.deleting or source_kind(source) in state.unread_here
    if kinds := annotations_of(live).get(SOURCE_KINDS):
        return not state.unread.isdisjoint(kinds.split(","))
    return bool(state.unread)  # with no marks of its sources, it may derive from any list


def _is_in_doubt(live: Obj, agreed: Agreed, state: ClusterState) -> bool:
    """Tells whether a wanted object may also rest on something that gave no grants in this pass."""
    has_source_marks = state.view.claim.owns(live) and (source_of(live) or SOURCE_KINDS in annotations_of(live))
    if has_source_marks:
        return _is_frozen(live, state)
    pooled_kinds = {rule.source_kind_mark for rule in state.policy.rules if rule.shared_on}
    return agreed.grants[0].is_shared and not pooled_kinds.isdisjoint(state.unread)


def _is_right(live: Obj | None, wanted: Wanted) -> bool:
    return live is not None and isinstance(wanted, Agreed) and _grants_the_same(live, wanted.obj)


def _grants_the_same(live: Obj, obj: Obj) -> bool:
    return all(same(live.get(key), obj[key]) for key in ACCESS_FIELDS if key in obj)


def _belongs_to(tool: str) -> str:
    return f"it belongs to {shorten(tool, 100)}"
