"""Reads a bundle's copies. With `compare: metadata`, it downloads only those that may have been edited."""

import asyncio
from collections.abc import Iterable, Sequence, Set
from typing import Any, NamedTuple

from reconcilers.builtin.root_ca.bundles import KUBERNETES_BUNDLE, KUBERNETES_MARK, Bundle, Target
from reconcilers.builtin.root_ca.contents import Contents
from reconcilers.builtin.root_ca.trust_manager import TRUST_MANAGER_LABEL
from reconcilers.toolkit import View
from reconcilers.toolkit.objects import (
    CONFIG_MAP,
    MANAGER,
    MAX_LABEL,
    NAMESPACE,
    OWNER,
    SECRET,
    Obj,
    annotations_of,
    dig,
    is_deleting,
    name_of,
    namespace_of,
)

CONTENT_HASH = "reconcile/content-hash"

_HASH_FIELD = ("f:metadata", "f:annotations", f"f:{CONTENT_HASH}")  # its path in managedFields


class Copies(NamedTuple):
    """These are the live copies of one bundle, and the namespaces that have one or could have."""

    found: dict[str, Obj]  # by namespace. Among ConfigMaps there may be strangers with the name.
    proven: set[str]  # the namespaces of those whose metadata proves that their data is right
    namespaces: dict[str, Obj]  # in which a copy may be made or deleted
    chosen: set[str]  # the names of those that the bundle chooses
    all_namespaces: Sequence[Obj]


async def list_named(target: Target, view: View, **query: Any) -> Sequence[Obj]:
    """Lists the objects that have a target's kind and name.

    Of Secrets it lists only ours, unless the query has other labels, so that no stranger's is downloaded.
    """
    ours = f"{OWNER}={view.claim.owner}" if target.kind == SECRET else ""
    query.setdefault("labels", ours)
    return await view.list(target.kind, fields=f"metadata.name={target.name}", **query)


async def list_namespaces(view: View, name: str = "") -> Sequence[Obj]:
    return await view.list(NAMESPACE, metadata_only=True, fields=f"metadata.name={name}" if name else "")


async def read_copies(bundle: Bundle, contents: Contents, view: View, namespace: str = "") -> Copies:
    """Reads a bundle's copies in one namespace, or in all if none is given."""
    target = bundle.target
    by_metadata = bundle.compare == "metadata"
    if by_metadata:
        listing = list_named(target, view, namespace=namespace, metadata_only=True, managers=True)
    else:
        listing = list_named(target, view, namespace=namespace, object_size=contents.size)
    all_namespaces, listed = await asyncio.gather(list_namespaces(view, namespace), listing)

    namespaces = _writable(all_namespaces, bundle, contents, view)
    chosen = {name for name, obj in namespaces.items() if bundle.namespaces.chooses(obj)}
    copies = Copies(_by_namespace(listed), set(), namespaces, chosen, all_namespaces)
    if by_metadata:
        copies = await _with_doubtful_downloaded(copies, target, contents, view, namespace)
    if target.kind == SECRET and chosen - copies.found.keys():
        copies = await _with_others_secrets(copies, target, contents, view, namespace)
    return copies


def _writable(namespaces: Sequence[Obj], bundle: Bundle, contents: Contents, view: View) -> dict[str, Obj]:
    """Gives, by name, the namespaces in which a copy may be made or deleted."""
    target = bundle.target
    # In these, a copy would overwrite one of the bundle's own sources.
    with_source = {ref.namespace for ref in contents.originals if ref.kind == bundle.kind and ref.name == bundle.name}
    writable = {name_of(obj): obj for obj in namespaces if not is_deleting(obj) and name_of(obj) not in with_source}
    released = view.claim.released
    if target.kind.name in released.kinds:
        return {name: obj for name, obj in writable.items() if target.within(name) not in released}
    return writable


async def _with_doubtful_downloaded(
    copies: Copies, target: Target, contents: Contents, view: View, namespace: str
) -> Copies:
    """Takes copies of which only the metadata was read, and downloads those that it does not prove to be right."""
    found = copies.found
    written = {_HASH_FIELD, *((f"f:{part}", f"f:{key}") for part, key in contents.paths)}
    proven = {name for name in copies.chosen & found.keys() if _is_as_we_wrote_it(found[name], contents, written)}
    doubtful = found.keys() - proven
    if len(doubtful) > len(proven):  # as after a rotation, one list is cheaper
        listed = await list_named(target, view, namespace=namespace, object_size=contents.size)
        return copies._replace(found=_by_namespace(listed))

    fetched = await asyncio.gather(*(view.get(target.kind, target.name, name) for name in doubtful))
    downloaded = _by_namespace(copy for copy in fetched if copy)
    return copies._replace(found={name: found[name] for name in proven} | downloaded, proven=proven)


async def _with_others_secrets(
    copies: Copies, target: Target, contents: Contents, view: View, namespace: str
) -> Copies:
    """Adds the Secrets that are not ours but could be taken over: first trust-manager's, and then any others."""
    found = copies.found
    if len(target.name) <= MAX_LABEL:
        labels = f"{TRUST_MANAGER_LABEL}={target.name}"
        former = await list_named(target, view, namespace=namespace, labels=labels, object_size=contents.size)
        found = _by_namespace(former) | found
    missing = {target.within(name) for name in copies.chosen - found.keys()}
    others = await view.look_for(SECRET, missing)
    return copies._replace(found=found | _by_namespace(others))


def is_kubernetes_own(copy: Obj) -> bool:
    """Tells whether a copy is kube-controller-manager's, which would revert any change to it within a second."""
    return name_of(copy) == KUBERNETES_BUNDLE and CONFIG_MAP.includes(copy) and KUBERNETES_MARK in annotations_of(copy)


def _by_namespace(copies: Iterable[Obj]) -> dict[str, Obj]:
    return {namespace_of(copy): copy for copy in copies}


def _is_as_we_wrote_it(copy: Obj, contents: Contents, written: Set[tuple[str, ...]]) -> bool:
    """Tells whether a copy has the right hash, and we alone manage just the fields that we write.

    Whoever edits or adds a key becomes its manager, and a key that is removed has none.
    """
    ours: set[tuple[str, ...]] = set()
    theirs: set[tuple[str, ...]] = set()
    for entry in copy["metadata"].get("managedFields") or []:
        managed = ours if entry.get("manager") == MANAGER else theirs
        fields = entry.get("fieldsV1") or {}
        for part in ("f:data", "f:binaryData"):
            for key in fields.get(part, ()):
                if key != ".":
                    managed.add((part, key))
        if dig(fields, _HASH_FIELD) is not None:
            managed.add(_HASH_FIELD)
    has_right_hash = annotations_of(copy).get(CONTENT_HASH) == contents.digest
    return has_right_hash and ours == written and not theirs
