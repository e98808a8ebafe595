"""Learns from a bundle's copies which roots it has at present. Nothing else remembers them.

Tenants can edit copies. So a certificate counts as a root only if half of the copies have it, or record that it is
being kept. That record is a stored format.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from reconcilers.builtin.root_ca.bundles import KUBERNETES_BUNDLE
from reconcilers.builtin.root_ca.contents import Contents
from reconcilers.builtin.root_ca.copies import Copies, is_kubernetes_own
from reconcilers.builtin.root_ca.sources import is_trust_managers
from reconcilers.toolkit import View
from reconcilers.toolkit.certificates import Certificate, find_certificates
from reconcilers.toolkit.objects import Obj, annotations_of, data_value, is_paused, marked_owner, name_of

KEPT_ROOTS = "reconcile/kept-roots"  # the fingerprints of the roots that stay, although no source has them


class Published(NamedTuple):
    leaving: Sequence[Certificate] = ()  # the unexpired roots that the next write would take out of a copy
    kept: Collection[Certificate] = ()  # those of them that an earlier pass has kept
    has_lasting_root: bool = True  # one of the unexpired roots is still wanted


def published_in(copies: Copies, contents: Contents, view: View) -> Published:
    differing = {name for name, copy in copies.found.items() if not contents.is_text_of(copy)} - copies.proven
    if not differing:
        return Published()

    counting = {name: copy for name, copy in copies.found.items() if _counts(copy, name in copies.chosen, view)}
    holders: dict[Certificate, set[str]] = defaultdict(set)  # among the copies that differ
    at_stake: set[Certificate] = set()
    for names in _with_equal_data({name: copy for name, copy in counting.items() if name in differing}):
        certificates = certificates_in(counting[names[0]])
        for certificate in certificates:
            holders[certificate].update(names)
        if any(name in copies.chosen and not is_paused(counting[name]) for name in names):
            at_stake.update(certificates)

    def is_majority(number: int) -> bool:
        return 2 * number >= len(counting)

    recorders = _recorders(counting)
    wanted = set(contents.certificates)
    leaving = []
    for root, having in holders.items():
        is_root = is_majority(len(having | recorders[root.fingerprint]))
        if is_root and root in at_stake and root not in wanted and root.expires >= view.now:
            leaving.append(root)
    kept = [root for root in leaving if is_majority(len(recorders[root.fingerprint]))]
    as_wanted = len(counting.keys() - differing)
    lasting = [root for root in wanted if root.expires >= view.now and is_majority(as_wanted + len(holders[root]))]
    return Published(leaving, kept, has_lasting_root=bool(lasting))


def _with_equal_data(copies: dict[str, Obj]) -> Iterable[list[str]]:
    """Groups the namespaces of the copies, so that each different text is parsed once."""
    groups = defaultdict(list)
    for name, copy in copies.items():
        groups[texts_of(copy)].append(name)
    return groups.values()


def _counts(copy: Obj, chosen: bool, view: View) -> bool:
    """Tells whether a copy is ours, or about to be."""
    if is_kubernetes_own(copy):
        return False
    is_inherited = not marked_owner(copy) and (is_trust_managers(copy) or name_of(copy) == KUBERNETES_BUNDLE)
    return view.claim.owns(copy) or (chosen and (is_inherited or view.claim.may_take(copy)))


def texts_of(copy: Obj) -> tuple[str, ...]:
    return tuple((copy.get("data") or {}).values())


def certificates_in(copy: Obj) -> dict[Certificate, None]:
    """Looks under every key, as the bundle's key may have changed too."""
    found: dict[Certificate, None] = {}
    for key in copy.get("data") or {}:
        found |= dict.fromkeys(find_certificates(data_value(copy, key) or b""))
    return found


def _recorders(copies: dict[str, Obj]) -> dict[str, set[str]]:
    """Gives, for each fingerprint, the namespaces of the copies that record it."""
    recorders = defaultdict(set)
    for name, copy in copies.items():
        for fingerprint in annotations_of(copy).get(KEPT_ROOTS, "").split(","):
            recorders[fingerprint].add(name)
    return recorders


def record_of(roots: Iterable[Certificate]) -> str | None:
    """Every copy gets it, even a new one that has none of these roots. So it survives a run that is cut short."""
    return ",".join(sorted(root.fingerprint for root in roots)) or None
