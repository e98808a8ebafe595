"""Explains a change that was undone as soon as it was made: what became of each field, and who did that."""

from collections import defaultdict
from contextlib import suppress

from reconcilers.kube.client import Client
from reconcilers.model.objects import Kind, Obj, dig
from reconcilers.model.ownership import MANAGER
from reconcilers.model.problems import ClusterError, Problem, Stopped
from reconcilers.model.text import some
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import Edit, canonical
from reconcilers.toolkit import View


async def fight(change: Change, written: str, client: Client, view: View) -> Problem:
    """`written` is the version that our last write left."""
    ref, rivals = change.ref, []
    if change.action == "create":
        cause = "something deletes it: look for another controller, or an owner that is gone"
    elif change.action == "delete":
        cause = "the server accepts the deletion, and keeps it"
    elif change.resource_version == written:  # so nobody has written since
        cause = f"the server {_what_became(change)}: look at the kind's schema, and for a webhook"
    else:
        with suppress(ClusterError, Stopped):  # lists come without managedFields
            live = await client.get(
                await view.discover(Kind(ref.api_version, ref.kind)), ref.name, ref.namespace, False
            )
            rivals = _managers(live, change) if live else []
        who = f"the field manager {', '.join(rivals)}" if rivals else "another writer"
        cause = f"{who} {_what_became(change)}: stop that writer, or pause this object"
    message = f"the same {change.action} is needed again at once, and is not repeated; {cause}"
    return Problem("error", "Fight", message, ref, change.uid)


def _what_became(change: Change) -> str:
    fields = defaultdict(list)
    for edit in change.fields():
        fields[_verb(edit)].append(".".join(edit.keys))
    return ", and ".join(f"{verb} {some(list(dict.fromkeys(names)))}" for verb, names in fields.items()) or "dropped it"


def _verb(edit: Edit) -> str:
    """The edit is our repair, so it leads from the other writer's value to ours."""
    if isinstance(edit.before, list) and isinstance(edit.after, list):
        theirs, ours = set(map(canonical, edit.before)), set(map(canonical, edit.after))
        return "added to" if theirs > ours else "dropped from" if theirs < ours else "changed"
    return "dropped" if edit.before is None else "added" if edit.after is None else "changed"


def _managers(live: Obj, change: Change) -> list[str]:
    """The others who manage the contested fields. A field that was dropped has no manager."""
    paths = [[f"f:{key}" for key in edit.keys] for edit in change.fields() if edit.before is not None]
    entries = (entry for entry in live["metadata"].get("managedFields") or [] if entry.get("manager") != MANAGER)
    contesting = (entry for entry in entries if any(dig(entry.get("fieldsV1"), path) is not None for path in paths))
    return sorted({entry.get("manager") or "(unnamed)" for entry in contesting})
