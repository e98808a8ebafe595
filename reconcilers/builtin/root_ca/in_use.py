"""guardInUse: lets no root leave a bundle while a TLS Secret on the cluster has no other root to chain to."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from msgspec.structs import replace

from reconcilers.builtin.root_ca.bundles import KUBERNETES_BUNDLE, Bundle
from reconcilers.builtin.root_ca.contents import Contents
from reconcilers.builtin.root_ca.copies import Copies, is_kubernetes_own
from reconcilers.builtin.root_ca.sources import is_trust_managers
from reconcilers.toolkit import ClusterError, Problem, View, error
from reconcilers.toolkit.certificates import Certificate, find_certificates
from reconcilers.toolkit.objects import NAMESPACE, SECRET, Obj, Ref, data_value, is_paused, marked_owner, name_of, new
from reconcilers.toolkit.text import counted, shorten, some

BUDGET = 128 * 1024 * 1024  # of memory, for the TLS Secrets of one namespace
MAX_CHAIN = 16  # certificates of one tls.crt. Java follows no more than ten.


async def objections(bundle: Bundle, contents: Contents, copies: Copies, view: View) -> list[Problem]:
    """Why the bundle's changes must be held. It reads nothing unless a root is about to leave."""
    if not (leaving := _leaving(contents, copies, view)):
        return []
    held = f"the changes to the {bundle} are held"
    try:
        secrets = await view.list_within(BUDGET, SECRET, fields="type=kubernetes.io/tls")
    except ClusterError as failure:
        return [replace(failure.problem, message=f"{failure}; guardInUse must see the TLS Secrets, so {held}")]
    needed_by = await _needed_by(secrets.objects, leaving, contents.certificates, view.now)
    unread = f"its TLS Secrets take more than {BUDGET >> 20} MiB of memory and cannot be checked, so {held}"
    return [
        *(_in_use(root, paths, held) for root, paths in needed_by.items()),
        *(error("TooLarge", unread, new(NAMESPACE, name)) for name in sorted(secrets.unread)),
    ]


async def _needed_by(
    secrets: Sequence[Obj], leaving: Sequence[Certificate], staying: Sequence[Certificate], now: datetime
) -> dict[Certificate, list[str]]:
    from reconcilers.toolkit.chains import Roots, can_serve

    old, new = Roots(leaving, now), Roots((root for root in staying if can_serve(root, now)), now)
    needed_by = defaultdict(list)
    for secret in secrets:
        chain = list(islice(find_certificates(data_value(secret, "tls.crt") or b""), MAX_CHAIN))
        if _is_served(chain) and chain[0] not in staying and (roots := old.of(chain)) and not new.of(chain):
            for root in roots:
                needed_by[root].append(Ref.of(secret).path)
        await asyncio.sleep(0)  # the other jobs share this thread
    return needed_by


def _is_served(chain: Sequence[Certificate]) -> bool:
    """A CA's own Secret is not."""
    return bool(chain and (chain[0].names() or not chain[0].is_ca()))


def _in_use(root: Certificate, paths: Sequence[str], held: str) -> Problem:
    which = f"{shorten(root.subject, 200)} (SHA-256 {root.fingerprint[:16]})"
    users = f"{counted(len(paths), 'TLS Secret')}: {some(sorted(paths), 20)}"
    return error("InUse", f"{held}, as no other root could serve in place of {which} for {users}")


def _leaving(contents: Contents, copies: Copies, view: View) -> list[Certificate]:
    """A root is what at least half of the copies have, so that one tenant's edit holds nothing."""
    counting = {name: copy for name, copy in copies.found.items() if _counts(copy, name in copies.chosen, view)}
    alike = defaultdict(list)
    for name, copy in counting.items():
        alike[tuple((copy.get("data") or {}).values())].append(name)
    holders, at_stake = Counter[Certificate](), set[Certificate]()
    for names in alike.values():
        held = dict.fromkeys(_certificates(counting[names[0]]), len(names))
        holders.update(held)
        at_stake.update(held if any(name in copies.chosen and not is_paused(counting[name]) for name in names) else ())
    at_stake -= set(contents.certificates)
    return [root for root, number in holders.items() if root in at_stake and 2 * number >= len(counting)]


def _counts(copy: Obj, chosen: bool, view: View) -> bool:
    """Whether it is ours, or about to be."""
    legacy = not marked_owner(copy) and (is_trust_managers(copy) or name_of(copy) == KUBERNETES_BUNDLE)
    return (view.claim.owns(copy) or (chosen and (legacy or view.claim.may_take(copy)))) and not is_kubernetes_own(copy)


def _certificates(copy: Obj) -> Iterator[Certificate]:
    """Under any key, as the bundle's may have changed too."""
    for key in copy.get("data") or {}:
        yield from find_certificates(data_value(copy, key) or b"")
