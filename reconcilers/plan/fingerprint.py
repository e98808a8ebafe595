"""Gives short names to what a change or a plan would write and take away, so that only what was reviewed is applied.

Reports that users have stored hold these names, so what goes into them must not change.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from reconcilers.model.objects import NAMESPACE, Obj, dig, is_secret, owners_of
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.diff import Edit, canonical, merge_patch

LENGTH = 32
_BOOKKEEPING = ("lastTransitionTime", "lastUpdateTime", "observedGeneration")


def fingerprint(changes: Iterable[tuple[str, Change]]) -> str:
    """Names a plan by the ids of the changes that it would make, and by the uids of its new objects' owners."""
    parts = []
    for id_, change in changes:
        owners = owners_of(change.body) if change.body else []
        parts.append(id_ + "".join(owner["uid"] for owner in owners))
    return _digest("".join(sorted(parts)).encode())


def change_id(instance: str, job: Job, change: Change) -> str:
    """A Secret's values go in beside a uid, which no report shows. So a report cannot even confirm a guess at one."""
    source_uid = change.source and change.source.uid
    basis = repr(canonical(change.id_basis))
    facts = (instance, *job, change.action, change.ref, change.uid, source_uid, basis, *_substance(change))
    return _digest(_encoded(facts))


def _substance(change: Change) -> list[Any]:
    if _lacks_uid(change) and not change.id_basis:
        return [[edit.path for edit in change.fields()]]
    if change.recorded and change.live:  # the rest of its write follows from managedFields, which a dump may lack
        return [change.content.fields, sorted(map(_encoded, change.edits))]
    return [side | {"status": _timeless(side.get("status"))} for side in (_written(change), _taken_away(change))]


def salt_of(change: Change, namespaces: Mapping[str, Obj]) -> str | None:
    """Gives a uid for a new Secret that has no source. If there is none, the Secret's id leaves its values out."""
    if not _lacks_uid(change):
        return None
    namespace = namespaces.get(change.ref.namespace) or namespaces.get("kube-system")
    uid: str | None = dig(namespace, ("metadata", "uid"))
    return uid


def _lacks_uid(change: Change) -> bool:
    return is_secret(change.ref) and not change.live and not change.source


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:LENGTH]


def _encoded(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def _written(change: Change) -> Obj:
    """A new object's own Namespace counts by name, so that a manifest with no uid gives the same id as a dump."""
    payload = change.steady_payload
    if change.action != "create" or not owners_of(payload):
        return payload
    owners = []
    for owner in owners_of(payload):
        is_own_namespace = owner["kind"] == NAMESPACE.name and owner["name"] == change.ref.namespace
        owners.append(owner | {"uid": ""} if is_own_namespace else owner)
    return payload | {"metadata": payload["metadata"] | {"ownerReferences": owners}}


def _taken_away(change: Change) -> Obj:
    """Other people's metadata and status move all the time, and would void every review."""
    if change.action in ("delete", "replace") and change.live:
        return {key: value for key, value in change.live.items() if value and key not in ("metadata", "status")}
    undoing = (Edit(edit.path, before=edit.after, after=edit.before) for edit in change.edits)
    return merge_patch(undoing)


def _timeless(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _timeless(item) for key, item in value.items() if key not in _BOOKKEEPING}
    if isinstance(value, list):
        return [_timeless(item) for item in value]
    return value
