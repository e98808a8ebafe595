"""Works out the notes that say who gains or loses which verbs on what.

A role and a binding mean something only together. So the notes for a change to either come from what each binding
grants before the whole plan, and what it grants afterwards.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from reconcilers.model.notes import AccessNote, Target
from reconcilers.model.objects import Obj, Ref, is_metadata_only
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import patched
from reconcilers.plan.rbac import is_binding, is_rbac, role_of

Objects = Mapping[Ref, Obj]
Permissions = Collection[tuple[str, Target]]  # each is a verb and what it is for


class Grant(NamedTuple):
    """A grant is what one binding lets its subjects do. Both parts have each entry once, in the order written."""

    subjects: Collection[str] = ()
    permissions: Permissions = ()


class AccessNotes:
    """Gives the notes for the changes of one plan."""

    def __init__(self, changes: Iterable[Change], live: Objects) -> None:
        self._before = {ref: obj for ref, obj in live.items() if is_rbac(ref) and not is_metadata_only(obj)}
        self._after = _after_changes(self._before, changes)
        self._bindings_by_role = _bindings_by_role(self._before, self._after)
        self._notes_by_binding: dict[Ref, list[AccessNote]] = {}

    def of(self, change: Change) -> Iterator[AccessNote]:
        """Gives the notes for a binding, or for a role those of all its bindings."""
        is_only_metadata = change.action == "update" and all(edit.path[0] == "metadata" for edit in change.edits)
        if is_only_metadata:
            return
        bindings = [change.ref] if is_binding(change.ref) else self._bindings_by_role.get(change.ref, {})
        for binding in bindings:
            if binding not in self._notes_by_binding:
                self._notes_by_binding[binding] = self._losses_and_gains(binding)
            yield from self._notes_by_binding[binding]

    def rules_behind(self, binding: Ref) -> list[Obj] | None:
        """Gives the rules of a binding's role once the plan is carried out, if the role was read."""
        if binding not in self._after:
            return None
        role = self._after.get(role_of(self._after[binding]), {})
        return role.get("rules")

    def _losses_and_gains(self, binding: Ref) -> list[AccessNote]:
        before = _grant_of(binding, self._before)
        after = _grant_of(binding, self._after)
        losses = _notes_beyond(before, after, binding.namespace, gains=False)
        gains = _notes_beyond(after, before, binding.namespace, gains=True)
        return [*losses, *gains]


def _after_changes(before: Objects, changes: Iterable[Change]) -> Objects:
    """Gives the roles and bindings once the changes are made. One of which only the metadata was read is left out."""
    after = dict(before)
    for change in changes:
        if not is_rbac(change.ref):
            continue
        if change.action == "delete":
            after.pop(change.ref, None)
        elif change.body:
            after[change.ref] = change.body
        elif change.ref in after:
            after[change.ref] = patched(after[change.ref], change.payload)
    return after


def _bindings_by_role(before: Objects, after: Objects) -> Mapping[Ref, Collection[Ref]]:
    """Gives for each role the bindings that refer to it at either time."""
    bindings: dict[Ref, dict[Ref, None]] = defaultdict(dict)
    for objects in (before, after):
        for ref, obj in objects.items():
            if is_binding(ref):
                bindings[role_of(obj)][ref] = None
    return bindings


def _grant_of(binding_ref: Ref, objects: Objects) -> Grant:
    binding = objects.get(binding_ref)
    if not binding:
        return Grant()
    subjects = dict.fromkeys(map(_subject_text, binding.get("subjects") or []))
    role_ref = role_of(binding)
    role = objects.get(role_ref)
    if not role:  # it was not read, so no verb is known
        return Grant(subjects, [("", Target(f"whatever {role_ref} allows"))])
    return Grant(subjects, permissions_in(role))


def _subject_text(subject: Obj) -> str:
    if subject.get("namespace"):
        return f"{subject['kind']} {subject['namespace']}/{subject['name']}"
    return f"{subject['kind']} {subject['name']}"


def permissions_in(role: Obj) -> Permissions:
    permissions: dict[tuple[str, Target], None] = {}
    for rule in role.get("rules") or []:
        for target in _targets_of(rule):
            for verb in rule.get("verbs", []):
                permissions[verb, target] = None
    return permissions


def _targets_of(rule: Obj) -> Iterator[Target]:
    yield from map(Target, rule.get("nonResourceURLs") or [])
    for group in rule.get("apiGroups") or []:
        for resource in rule.get("resources") or []:
            qualified = f"{resource}.{group}" if group else resource
            for name in rule.get("resourceNames") or [""]:
                yield Target(qualified, name)


def _notes_beyond(grant: Grant, other: Grant, namespace: str, *, gains: bool) -> Iterator[AccessNote]:
    """Gives a note for each subject and target on which one grant allows more than the other."""
    for subject in grant.subjects:
        allowed_by_other = other.permissions if subject in other.subjects else ()
        verbs_by_target = defaultdict(list)
        for verb, target in grant.permissions:
            if (verb, target) not in allowed_by_other:
                verbs_by_target[target].append(verb)
        for target, verbs in verbs_by_target.items():
            yield AccessNote(gains, subject, tuple(verbs), target, namespace)
