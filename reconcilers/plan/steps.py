"""The steps that finish a plan. Each takes the changes so far, and gives new changes or the problems that they have."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from reconcilers.model.objects import Obj, Ref
from reconcilers.model.ownership import PAUSED, is_paused
from reconcilers.model.problems import Problem
from reconcilers.plan import rbac
from reconcilers.plan.changes import Change
from reconcilers.plan.fingerprint import salt_of
from reconcilers.plan.notes.access import AccessNotes
from reconcilers.plan.notes.contents import ContentNotes
from reconcilers.plan.notes.owners import owner_notes
from reconcilers.plan.observed import Observed

Changes = dict[Ref, Change]


class Fallback(NamedTuple):
    """A patch sets other fields if one of the objects that it waits for cannot be written."""

    ref: Ref
    waits_for: Sequence[Ref]
    change: Change | None  # None if the object has those fields already


def without_creates_in(terminating: Collection[str], changes: Changes) -> Changes:
    """The server refuses creates in a terminating namespace, so they are neither shown nor sent."""
    return {
        ref: change for ref, change in changes.items() if change.action != "create" or ref.namespace not in terminating
    }


def with_fallbacks(
    changes: Changes, fallbacks: Iterable[Fallback], in_place: Collection[Ref]
) -> tuple[Changes, tuple[Change, ...]]:
    """Puts in each fallback that is known to be needed, and gives beside the changes those that may yet be."""
    changes = dict(changes)
    in_reserve = []
    for fallback in fallbacks:
        unmet = [ref for ref in fallback.waits_for if ref not in in_place]
        may_be_met = all(ref in changes and not changes[ref].held for ref in unmet)
        if may_be_met:
            if unmet and fallback.change:
                in_reserve.append(fallback.change)
        elif fallback.change:
            changes[fallback.ref] = replace(fallback.change, after=())
        else:
            changes.pop(fallback.ref, None)
    return changes, tuple(in_reserve)


def waits_for_released(changes: Changes, unusable: Collection[Ref]) -> Iterator[Problem]:
    for change in changes.values():
        for ref in change.after:
            if ref in unusable:
                message = f"it waits for {ref}, which is released, and is missing or not as wanted"
                yield Problem("warning", "Waiting", message, change.ref)


def pauses(changes: Iterable[Change]) -> Iterator[Problem]:
    for change in changes:
        if change.live and is_paused(change.live):
            message = f"the {change.action} is held until its annotation {PAUSED} is removed"
            yield Problem("warning", "Paused", message, change.ref, change.uid)


def with_revocations_set_apart(changes: Changes, observed: Observed) -> Changes:
    """Sets apart what each change to a binding takes away, so that this part need not wait with the rest."""

    def is_gone(role: Ref) -> bool:
        change = changes.get(role)
        if change is None:
            return observed.lacks(role)
        return change.action == "delete" and not change.held

    bindings = {
        ref: rbac.with_revocation(change, observed.objects[ref], is_gone)
        for ref, change in changes.items()
        if change.edits and rbac.is_binding(ref)
    }
    return changes | bindings


def without_replaces_in(terminating: Collection[str], changes: Changes) -> Changes:
    """A replace ends in a create, so in a terminating namespace only its revocation can be made."""
    remaining = {}
    revocations = {}
    for ref, change in changes.items():
        if change.action != "replace" or ref.namespace not in terminating:
            remaining[ref] = change
        elif change.revocation:
            revocations[ref] = change.revocation
    return remaining | revocations


def with_notes(changes: list[Change], live: dict[Ref, Obj], namespaces: Mapping[str, Obj]) -> tuple[Change, ...]:
    """Adds to each change what it means, and what else its id covers."""
    if not changes:
        return ()
    access = AccessNotes(changes, live)
    contents = ContentNotes()
    noted = []
    for change in changes:
        meaning = access.of(change) if rbac.is_rbac(change.ref) else contents.of(change)
        notes = tuple(dict.fromkeys((*change.notes, *meaning, *owner_notes(change))))
        id_basis = access.rules_behind(change.ref) if rbac.is_binding(change.ref) else salt_of(change, namespaces)
        change = replace(change, notes=notes, id_basis=id_basis)
        if change.revocation:
            change = replace(change, revocation=replace(change.revocation, notes=change.losses))
        noted.append(change)
    return tuple(noted)
