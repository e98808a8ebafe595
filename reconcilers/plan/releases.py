"""Lets go of an object: our marks come off in one update, and from then on it is somebody else's."""

from collections.abc import Iterator

from reconcilers.model.notes import Note, Remark
from reconcilers.model.objects import Obj, Ref, annotations_of, is_deleting, is_secret, labels_of, owners_of
from reconcilers.model.ownership import MANAGED_BY, OWNER, is_our_annotation, is_our_reference
from reconcilers.plan.changes import Change, change_to
from reconcilers.plan.diff import Edit, same
from reconcilers.plan.rbac import is_binding, is_rbac


def release(live: Obj) -> Change:
    labels = labels_of(live)
    annotations = annotations_of(live)
    edits = [Edit(("metadata", "labels", key), labels[key], None) for key in (MANAGED_BY, OWNER)]
    for key in sorted(filter(is_our_annotation, annotations)):
        edits.append(Edit(("metadata", "annotations", key), annotations[key], None))
    theirs = [reference for reference in owners_of(live) if not is_our_reference(reference, live)]
    if theirs != owners_of(live):
        edits.append(Edit(("metadata", "ownerReferences"), owners_of(live), theirs))
    return change_to(live, "update", tuple(edits), notes=tuple(_notes(Ref.of(live))))


def _notes(ref: Ref) -> Iterator[Note]:
    yield Remark("released: only our marks come off, and from then on it is left alone")
    if is_binding(ref):
        yield Remark("the access that it gives stays, and nothing will revoke it any more", "-")
    elif is_secret(ref):
        yield Remark("what it holds stays, and nothing will renew or revoke it any more", "-")


def can_be_built_on(live: Obj | None, wanted: Obj) -> bool:
    """Tells whether what waits for a released object may go ahead. A role must grant just what is wanted of it."""
    if not live or is_deleting(live):
        return False
    if not is_rbac(Ref.of(live)):
        return True
    is_aggregated = bool(wanted.get("aggregationRule"))  # then a controller writes its rules
    same_rules = is_aggregated or same(live.get("rules"), wanted.get("rules"))
    return same_rules and same(live.get("aggregationRule"), wanted.get("aggregationRule"))
