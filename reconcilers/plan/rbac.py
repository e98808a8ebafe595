"""Roles and bindings have a rule of their own: whatever else has to wait, taking access away does not."""

from collections.abc import Callable

from msgspec.structs import replace

from reconcilers.model.objects import RBAC, Obj, Ref, group_of, namespace_of
from reconcilers.plan.changes import Change, change_to
from reconcilers.plan.diff import Edit, compare, patched

ACCESS_FIELDS = ("rules", "aggregationRule", "subjects", "roleRef")
SubjectKey = tuple[str, str, str]


def is_rbac(ref: Ref) -> bool:
    return group_of(ref.api_version) == RBAC


def is_binding(ref: Ref) -> bool:
    return ref.kind in ("RoleBinding", "ClusterRoleBinding") and is_rbac(ref)


def role_of(binding: Obj) -> Ref:
    role = binding["roleRef"]
    namespace = namespace_of(binding) if role["kind"] == "Role" else ""
    return Ref(binding["apiVersion"], role["kind"], namespace, role["name"])


def subject_key(subject: Obj) -> SubjectKey:
    return subject["name"], subject["kind"], subject.get("namespace", "")


def subject_keys(binding: Obj | None) -> set[SubjectKey]:
    return set(map(subject_key, (binding or {}).get("subjects") or []))


def while_deleting(live: Obj, wanted: Obj) -> Change | None:
    """Even deleted, a role or a binding grants access for as long as a finalizer holds it."""
    ref = Ref.of(live)
    if not is_rbac(ref):
        return None
    fields = {"subjects": []} if is_binding(ref) else {key: wanted[key] for key in ACCESS_FIELDS if key in wanted}
    edits: list[Edit] = []
    for key, value in fields.items():
        edits += compare((key,), live.get(key), value)
    return change_to(live, "update", tuple(edits)) if edits else None


def with_revocation(change: Change, live: Obj, is_gone: Callable[[Ref], bool]) -> Change:
    """Sets apart what a change to a binding takes away. With another role, that is everybody's access."""
    before = subject_keys(live)
    after = subject_keys(patched(live, change.payload))
    staying = before & after if change.action == "update" else set()
    grants_nothing = change.action == "replace" and is_gone(role_of(live))
    if change.held or staying == before or grants_nothing:
        return change
    only_takes_away = change.action == "update" and staying == after
    if only_takes_away:
        return replace(change, after=())

    subjects = [subject for subject in live["subjects"] if subject_key(subject) in staying]
    edit = Edit(("subjects",), live["subjects"], subjects)
    revocation = replace(change, action="update", edits=(edit,), body=None, after=(), recording=None)
    return replace(change, revocation=revocation)
