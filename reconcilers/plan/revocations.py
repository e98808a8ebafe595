"""Decides what counts as a revocation, for all reconcilers and plugins: a change that takes away access, keys or trust.

A revocation goes before other writes and is always tried, and it is an error if a pause holds one back. Many changes
take something away and are none, such as the renewal of a certificate.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from operator import methodcaller
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reconcilers.model.notes import Target
from reconcilers.model.objects import Obj, Ref, dig, group_of, is_secret
from reconcilers.model.ownership import PAUSED, is_paused
from reconcilers.model.problems import Problem, not_revoked
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import canonical, leaves, patched
from reconcilers.plan.notes.access import permissions_in
from reconcilers.plan.notes.contents import certificates_in, content_edits
from reconcilers.plan.rbac import is_binding, is_rbac, subject_keys

if TYPE_CHECKING:
    from reconcilers.formats.certificates import Certificate


def with_revocations_marked(changes: Iterable[Change]) -> tuple[Change, ...]:
    loses_a_root = _RootLosses()
    return tuple(_marked(change) if _is_revocation(change, loses_a_root) else change for change in changes)


def _marked(change: Change) -> Change:
    part = replace(change.revocation, revokes=True) if change.revocation else None
    return replace(change, revokes=True, revocation=part)


def _is_revocation(change: Change, loses_a_root: Callable[[Change], bool]) -> bool:
    live = change.live
    ref = change.ref
    if live is None:
        return False
    if change.action == "delete":
        is_access = is_rbac(ref) or _is_network_policy(ref)
        return is_access or is_secret(ref) or change.grounds.holds_roots or loses_a_root(change)
    if _is_network_policy(ref):  # nobody can tell in general whether one policy allows less than another
        return any(edit.path[0] == "spec" for edit in change.edits)

    after = patched(live, change.payload)
    if is_binding(ref):
        # A binding is replaced to give it another role, and then all its subjects lose the one that they had.
        staying = subject_keys(after) if change.action == "update" else set()
        return not subject_keys(live) <= staying
    if is_rbac(ref):
        return _loses_a_permission(live, after) or not _aggregated_by(live) <= _aggregated_by(after)
    loses_a_key = is_secret(ref) and not _keys_of(live) <= _keys_of(after)
    return loses_a_key or loses_a_root(change)


def _is_network_policy(ref: Ref) -> bool:
    return ref.kind == "NetworkPolicy" and group_of(ref.api_version) == "networking.k8s.io"


def _keys_of(secret: Obj) -> set[str]:
    return set(secret.get("data") or ())


def _loses_a_permission(before: Obj, after: Obj) -> bool:
    remaining = permissions_in(after)
    for verb, target in permissions_in(before):
        if (verb, target) not in remaining and not any(_covers(*other, verb, target) for other in remaining):
            return True
    return False


def _covers(wide_verb: str, wide: Target, verb: str, target: Target) -> bool:
    """Tells whether one permission includes another, by a wildcard or by naming no object."""
    if wide_verb not in ("*", verb):
        return False
    if target.resource.startswith("/"):  # it is a URL
        return wide == target
    wide_plural, _, wide_group = wide.resource.partition(".")
    plural, _, group = target.resource.partition(".")
    return wide_plural in ("*", plural) and wide_group in ("*", group) and wide.name in ("", target.name)


def _aggregated_by(role: Obj) -> set[object]:
    selectors = dig(role, ("aggregationRule", "clusterRoleSelectors")) or ()
    return set(map(canonical, selectors))


class _RootLosses:
    """Tells of each change of one plan whether it takes a root away. A root that moves to another key is not lost."""

    def __init__(self) -> None:
        self._certificates_in = cache(certificates_in)  # one bundle is in thousands of namespaces
        self._is_ca = cache(methodcaller("is_ca"))

    def __call__(self, change: Change) -> bool:
        edits = list(leaves(content_edits(change)))
        before = self._certificates(edit.before for edit in edits)
        after = self._certificates(edit.after for edit in edits)
        lost = before - after
        if not lost or change.presentation.trust:  # in a bundle, every certificate counts as a root
            return bool(lost)
        # A renewed certificate may come with another chain.
        has_new_leaf = not all(map(self._is_ca, after - before))
        is_renewal = has_new_leaf or any(edit.path == ("data", "tls.crt") and edit.after for edit in edits)
        return not is_renewal and any(map(self._is_ca, lost))

    def _certificates(self, values: Iterable[object]) -> set["Certificate"]:
        return set().union(*(self._certificates_in(value) for value in values if isinstance(value, str)))


def held_by_pauses(ordered: Iterable[Change]) -> Iterator[Problem]:
    """Gives an error for each revocation that is paused, or that waits for something paused."""
    paused_behind: dict[Ref, Ref] = {}  # for each change that a pause holds, the object that has the annotation
    for change in ordered:
        if not change.held:
            continue
        if change.live and is_paused(change.live):
            paused = change.ref
        elif blockers := [ref for ref in change.after if ref in paused_behind]:
            paused = paused_behind[blockers[0]]
        else:
            continue
        paused_behind[change.ref] = paused
        if change.revokes:
            yield not_revoked(_why_in_force(change, paused), change.live)


def _why_in_force(change: Change, paused: Ref) -> str:
    what = "it is no longer wanted" if change.action == "delete" else "it has more than is wanted"
    whose = "its annotation" if paused == change.ref else f"from {paused}, which it waits for, the annotation"
    return f"{what}, and a pause keeps it in force: remove {whose} {PAUSED}"
