"""Works out the notes that say which owners an object will be deleted along with, or no longer will."""

from collections.abc import Iterator

from reconcilers.model.notes import OwnerNote
from reconcilers.model.objects import Obj, dig, owners_of
from reconcilers.plan.changes import Change


def owner_notes(change: Change) -> Iterator[OwnerNote]:
    """An owner that was made again under its old name counts as gained, and not as lost."""
    written = dig(change.payload, ("metadata", "ownerReferences"))
    if written is None:
        return
    before = _by_uid(owners_of(change.live)) if change.live else {}
    after = _by_uid(written)
    for uid, (kind, name) in after.items():
        if uid not in before:
            yield OwnerNote(gained=True, kind=kind, name=name, among_others=len(after) > 1)
    for kind, name in before.values():
        if (kind, name) not in after.values():
            yield OwnerNote(gained=False, kind=kind, name=name)


def _by_uid(references: list[Obj]) -> dict[str, tuple[str, str]]:
    return {reference["uid"]: (reference["kind"], reference["name"]) for reference in references}
