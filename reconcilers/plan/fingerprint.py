"""Short names for what a change or a plan would write and take away, so that only what was reviewed gets applied."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from reconcilers.model.objects import NAMESPACE, Obj, dig, is_secret, owners_of
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.diff import Edit, canonical, merge_patch

LENGTH = 32
_BARE: Obj = {"metadata": {}}
_BOOKKEEPING = ("lastTransitionTime", "lastUpdateTime", "observedGeneration")


def fingerprint(changes: Iterable[tuple[str, Change]]) -> str:
    """Of a plan, from the changes that it would make and their ids. It adds the uids of new objects' owners."""
    parts = (id_ + "".join(owner["uid"] for owner in owners_of(c.body or _BARE)) for id_, c in changes)
    return hashlib.sha256("".join(sorted(parts)).encode()).hexdigest()[:LENGTH]


def change_id(instance: str, job: Job, change: Change) -> str:
    """A Secret's values go in beside a uid, which no report shows. So a report cannot even confirm a guess at one."""
    sides: list[Any]
    if _lacks_uid(change) and not change.premise:
        sides = [[edit.path for edit in change.fields()]]
    elif change.recorded and change.live:  # the rest of its write follows from managedFields, which a dump may lack
        sides = [change.content.fields, sorted(map(_encoded, change.edits))]
    else:
        sides = [side | {"status": _timeless(side.get("status"))} for side in (_written(change), _taken_away(change))]
    uids = change.uid, change.source and change.source.uid
    facts = (instance, *job, change.action, change.ref, *uids, repr(canonical(change.premise)), *sides)
    return hashlib.sha256(_encoded(facts)).hexdigest()[:LENGTH]


def salt_of(change: Change, namespaces: Mapping[str, Obj]) -> str | None:
    """For a new Secret with no source. If there is none, its id leaves the values out."""
    if not _lacks_uid(change):
        return None
    uid: str | None = dig(namespaces.get(change.ref.namespace) or namespaces.get("kube-system"), ("metadata", "uid"))
    return uid


def _lacks_uid(change: Change) -> bool:
    return is_secret(change.ref) and not (change.live or change.source)


def _encoded(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def _written(change: Change) -> Obj:
    """A new object's own Namespace counts by name, so that a manifest with no uid gives the same id as a dump."""
    essence, home = change.essence, (NAMESPACE.name, change.ref.namespace)
    if change.action != "create" or not (owners := owners_of(essence)):
        return essence
    by_name = [owner | {"uid": ""} if (owner["kind"], owner["name"]) == home else owner for owner in owners]
    return essence | {"metadata": essence["metadata"] | {"ownerReferences": by_name}}


def _taken_away(change: Change) -> Obj:
    """Other people's metadata and status move all the time, and would void every review."""
    if change.action in ("delete", "replace") and change.live:
        return {key: value for key, value in change.live.items() if value and key not in ("metadata", "status")}
    return merge_patch(Edit(edit.path, edit.after, edit.before) for edit in change.edits)


def _timeless(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _timeless(item) for key, item in value.items() if key not in _BOOKKEEPING}
    return [_timeless(item) for item in value] if isinstance(value, list) else value
