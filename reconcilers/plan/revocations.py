"""Decides what counts as a revocation, for all reconcilers and plugins: a change that takes away access, keys or trust.

A revocation goes before other writes and is always tried, and it is an error if a pause holds one back. Many changes
take something away and are none, such as the renewal of a certificate.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from reconcilers.model.notes import CertificateNote
from reconcilers.model.objects import Obj, Ref, dig, group_of, is_secret
from reconcilers.model.ownership import PAUSED, is_paused
from reconcilers.model.problems import Problem, not_revoked
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import canonical, patched
from reconcilers.plan.notes.access import permissions_in
from reconcilers.plan.rbac import is_binding, is_rbac, subject_keys


def with_revocations_marked(changes: Iterable[Change]) -> tuple[Change, ...]:
    """The changes must have their notes, which tell of the certificates that go."""
    return tuple(_marked(change) if is_revocation(change) else change for change in changes)


def _marked(change: Change) -> Change:
    part = replace(change.revocation, revokes=True) if change.revocation else None
    return replace(change, revokes=True, revocation=part)


def is_revocation(change: Change) -> bool:
    if change.live is None:
        return False
    ref = change.ref
    if change.action == "delete":
        is_ca_copy = change.grounds.holds_roots or _loses_a_root(change)
        return is_rbac(ref) or is_secret(ref) or _is_network_policy(ref) or is_ca_copy
    if _is_network_policy(ref):  # nobody can tell in general whether one policy allows less than another
        return any(edit.path[0] == "spec" for edit in change.edits)
    if is_binding(ref):
        return _loses_a_subject(change, change.live)
    if is_rbac(ref):
        return _loses_a_rule(change.live, patched(change.live, change.payload))
    if is_secret(ref):
        return _loses_a_key_or_root(change, change.live)
    return _loses_a_root(change)


def _is_network_policy(ref: Ref) -> bool:
    return ref.kind == "NetworkPolicy" and group_of(ref.api_version) == "networking.k8s.io"


def _loses_a_subject(change: Change, binding: Obj) -> bool:
    """A binding is replaced to give it another role, and then all its subjects lose the one that they had."""
    staying = subject_keys(patched(binding, change.payload)) if change.action == "update" else set()
    return not subject_keys(binding) <= staying


def _loses_a_rule(before: Obj, after: Obj) -> bool:
    keeps_permissions = set(permissions_in(before)) <= set(permissions_in(after))
    return not keeps_permissions or not _aggregated_by(before) <= _aggregated_by(after)


def _aggregated_by(role: Obj) -> set[object]:
    selectors = dig(role, ("aggregationRule", "clusterRoleSelectors")) or ()
    return set(map(canonical, selectors))


def _loses_a_key_or_root(change: Change, secret: Obj) -> bool:
    """The certificates beside a private key are its chain, and change with any renewal."""
    before = secret.get("data") or {}
    after = patched(secret, change.payload).get("data") or {}
    if before.keys() - after.keys():
        return True
    has_private_key = any(key.endswith(".key") for key in after)
    return not has_private_key and _loses_a_root(change)


def _loses_a_root(change: Change) -> bool:
    """In a bundle, every certificate counts as a root. One that only moves to another key is not lost."""
    is_bundle = change.presentation.trust is not None
    notes = [note for note in change.notes if isinstance(note, CertificateNote)]
    added = {note.fingerprint for note in notes if note.added}
    return any(note.fingerprint not in added and (is_bundle or note.is_ca) for note in notes)


def held_by_pauses(ordered: Iterable[Change]) -> Iterator[Problem]:
    """Gives an error for each revocation that is paused, or that waits for something paused."""
    paused_behind: dict[Ref, Ref] = {}  # for each change that a pause holds, the object that has the annotation
    for change in ordered:
        if not change.held:
            continue
        if change.live and is_paused(change.live):
            paused = change.ref
        else:
            paused = next((paused_behind[ref] for ref in change.after if ref in paused_behind), change.ref)
            if paused == change.ref:
                continue
        paused_behind[change.ref] = paused
        if change.revokes:
            yield not_revoked(_why_in_force(change, paused), change.live)


def _why_in_force(change: Change, paused: Ref) -> str:
    what = "it is no longer wanted" if change.action == "delete" else "it has more than is wanted"
    whose = "its annotation" if paused == change.ref else f"from {paused}, which it waits for, the annotation"
    return f"{what}, and a pause keeps it in force: remove {whose} {PAUSED}"
