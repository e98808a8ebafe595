"""Compares the wanted roles and bindings with the live ones: what to grant, to mend and to revoke."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from reconcilers.builtin.project_rbac.reading import ClusterState
from reconcilers.builtin.project_rbac.wanted import Wanted
from reconcilers.toolkit import Configured, Intent, Keep, Patch, Problem, Prune, Takeover, Want, error, warning
from reconcilers.toolkit.objects import (
    ACCESS_FIELDS,
    PAUSED,
    SOURCE_KINDS,
    Obj,
    Ref,
    SubjectKey,
    annotations_of,
    claimant,
    is_paused,
    kind_mark,
    marked_owner,
    origin_of,
    same,
    source_kind,
    source_of,
    subject_key,
    subject_keys,
)
from reconcilers.toolkit.text import counted, shorten, some


def access(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    yield from state.problems
    yield from _conflicts(state, wanted)
    for intent in _compared(state, wanted):
        if not (isinstance(intent, Problem) and intent.about and intent.about in state.view.claim.released):
            yield intent


def _compared(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    for ref, claim in wanted.items():
        live = state.live.get(ref)
        if live and claim.obj is None:
            yield Keep(live)
        elif live and claim.obj and (state.unread or state.deleting) and _is_in_doubt(live, claim, state):
            yield Keep(live)
            if source_of(live) in state.deleting and not _grants_the_same(live, claim.obj):
                yield warning("Waiting", f"it stays as it is until {origin_of(live)} is gone", live, differs=True)
        elif claim.obj:
            yield from _grant(ref, claim, claim.obj, state, wanted)
    for ref, live in state.live.items():
        if ref not in wanted and state.view.claim.owns(live):
            yield from [Keep(live)] if ref in state.undecided or _is_frozen(live, state) else _revoke(live, state)
    yield from _leave_unadopted(state, wanted)


def _is_frozen(live: Obj, state: ClusterState) -> bool:
    """Whether it derives from an object that is being deleted, or from a list that could not be read."""
    if not (state.unread or state.deleting) or not state.view.claim.owns(live):
        return False
    if source := source_of(live):
        return source in state.deleting or source_kind(source) in state.unread_here
    kinds = annotations_of(live).get(SOURCE_KINDS)
    return bool(state.unread & set(kinds.split(",")) if kinds else state.unread)


def _is_in_doubt(live: Obj, claim: Wanted, state: ClusterState) -> bool:
    """Whether a wanted object may also rest on something that gave no grants in this pass."""
    if state.view.claim.owns(live) and (source_of(live) or SOURCE_KINDS in annotations_of(live)):
        return _is_frozen(live, state)
    pooled = {kind_mark(r.source.api_version, r.source.name) for r in state.policy.rules if r.shared_on}
    return claim.grants[0].shared and bool(pooled & state.unread)


def _grants_the_same(live: Obj, obj: Obj) -> bool:
    return all(same(live.get(key), obj[key]) for key in ACCESS_FIELDS if key in obj)


def _grant(ref: Ref, claim: Wanted, obj: Obj, state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    live, role = state.live.get(ref), claim.grants[0].role
    tool = claimant(live, (grant.source for grant in claim.grants)) if live and not marked_owner(live) else ""
    mendable = live and not tool and marked_owner(live) in (None, state.view.claim.owner)
    if live and mendable and is_paused(live) and not _grants_the_same(live, obj):
        yield _not_revoked("it differs from the policy", live)
    # Nobody is bound to a role until it grants exactly what is wanted.
    live_role, wanted_role = state.live.get(role), wanted[role].obj
    waits = ref != role and not (live_role and wanted_role and _grants_the_same(live_role, wanted_role))
    labels = claim.grants[0].labels if ref == role else {}
    caveat = _claimed(tool) if tool else ""
    yield Want(
        obj,
        claim.source,
        claim.origin,
        configured=Configured(labels),
        takeover=Takeover(is_theirs=True, caveat=caveat),
        after=(role,) if waits else (),
        verbatim=True,
    )


def _claimed(tool: str) -> str:
    return f"it belongs to {shorten(tool, 100)}"


def _revoke(live: Obj, state: ClusterState) -> Iterator[Intent]:
    if is_paused(live) and (live.get("subjects") or live.get("rules")):
        yield _not_revoked("it is no longer wanted", live)
    yield Prune([live], state.why_unwanted(live))


def _not_revoked(what: str, live: Obj) -> Problem:
    message = f"{what}, and stays in force until its annotation {PAUSED} is removed"
    return error("NotRevoked", message, live, unrevoked=True)


def _leave_unadopted(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Intent]:
    """With its last tenant being deleted, a predecessor's shared binding is never adopted. The tenant still leaves."""
    leaving: dict[Ref, set[SubjectKey]] = defaultdict(set)
    for grant in state.lapsed:
        if grant.shared and grant.binding not in wanted and grant.binding not in state.undecided:
            leaving[grant.binding].update(map(subject_key, grant.subjects))
    for ref, subjects in leaving.items():
        if (live := state.live.get(ref)) and not marked_owner(live) and subjects & subject_keys(live):
            if (tool := claimant(live, (grant.source for grant in state.lapsed))) and not state.view.claim.adopt:
                yield error("Conflict", f"{_claimed(tool)}, so nobody is taken out of it without --adopt", live)
                continue
            yield Patch(live, {"subjects": [s for s in live["subjects"] if subject_key(s) not in subjects]})


def _conflicts(state: ClusterState, wanted: Mapping[Ref, Wanted]) -> Iterator[Problem]:
    """One error for each set of objects that disagree, however many names they contest."""
    contested: dict[tuple[Ref, ...], list[Ref]] = defaultdict(list)
    for ref, claim in wanted.items():
        if claim.obj is None and ref not in state.view.claim.released:
            contested[tuple(sorted({Ref.of(grant.source) for grant in claim.grants}))].append(ref)
    for sources, refs in contested.items():
        grants, names = wanted[refs[0]].grants, sorted(map(str, refs))
        message = (
            f"the grants of {some([str(source) for source in sources])} disagree about "
            f"{counted(len(names), 'name')}, which stay as they are: {some(names)}"
        )
        yield error("Conflict", message, next((grant.source for grant in grants if not grant.shared), None))
