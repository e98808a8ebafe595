"""Reads a bundle's copies. With `compare: metadata`, it downloads only those that may have been edited."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from reconcilers.builtin.root_ca.bundles import KUBERNETES_BUNDLE, KUBERNETES_MARK, Bundle, Target
from reconcilers.builtin.root_ca.contents import Contents
from reconcilers.builtin.root_ca.sources import TRUST_MANAGER_LABEL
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


class Copies(NamedTuple):
    found: dict[str, Obj]  # by namespace. Among ConfigMaps there may be strangers with the name.
    proven: set[str]  # the namespaces of those whose metadata proves that their data is right
    namespaces: dict[str, Obj]  # in which a copy may be made or deleted
    chosen: set[str]
    all_namespaces: Sequence[Obj]


async def list_named(target: Target, view: View, **query: Any) -> Sequence[Obj]:
    """Of Secrets only ours, unless the query has other labels, so that no stranger's is downloaded."""
    ours = f"{OWNER}={view.claim.owner}" if target.kind == SECRET else ""
    return await view.list(target.kind, **{"fields": f"metadata.name={target.name}", "labels": ours} | query)


async def list_namespaces(view: View, name: str = "") -> Sequence[Obj]:
    return await view.list(NAMESPACE, metadata_only=True, fields=f"metadata.name={name}" if name else "")


async def read_copies(bundle: Bundle, contents: Contents, view: View, namespace: str = "") -> Copies:
    """In one namespace, or else in all."""
    target, by_metadata = bundle.target, bundle.compare == "metadata"
    whole = {"object_size": contents.size}
    marks = {"metadata_only": True, "managers": True}
    listed, found = await asyncio.gather(
        list_namespaces(view, namespace),
        list_named(target, view, namespace=namespace, **(marks if by_metadata else whole)),
    )
    originals = {ref.namespace for ref in contents.originals if (ref.kind, ref.name) == (bundle.kind, bundle.name)}
    namespaces = {name_of(n): n for n in listed if not is_deleting(n) and name_of(n) not in originals}
    if target.kind.name in view.claim.released.kinds:
        namespaces = {name: n for name, n in namespaces.items() if target.within(name) not in view.claim.released}
    chosen = {name for name, namespace in namespaces.items() if bundle.namespaces.chooses(namespace)}
    copies, proven = _by_namespace(found), set()
    if by_metadata:
        proven = {name for name in chosen & copies.keys() if _is_as_we_wrote_it(copies[name], contents)}
        if len(doubtful := copies.keys() - proven) <= len(proven):
            fetched = await asyncio.gather(*(view.get(target.kind, target.name, name) for name in doubtful))
            copies = {name: copies[name] for name in proven} | _by_namespace(filter(None, fetched))
        else:  # as after a rotation, one list is cheaper
            copies, proven = _by_namespace(await list_named(target, view, namespace=namespace, **whole)), set()
    if target.kind == SECRET and chosen - copies.keys():
        if len(target.name) <= MAX_LABEL:
            former = await list_named(
                target, view, namespace=namespace, labels=f"{TRUST_MANAGER_LABEL}={target.name}", **whole
            )
            copies = _by_namespace(former) | copies
        missing = set(map(target.within, chosen - copies.keys()))
        copies |= _by_namespace(await view.look_for(SECRET, missing))
    return Copies(copies, proven, namespaces, chosen, listed)


def is_kubernetes_own(copy: Obj) -> bool:
    """kube-controller-manager would revert any change to it within a second."""
    return name_of(copy) == KUBERNETES_BUNDLE and CONFIG_MAP.includes(copy) and KUBERNETES_MARK in annotations_of(copy)


def _by_namespace(copies: Iterable[Obj]) -> dict[str, Obj]:
    return {namespace_of(copy): copy for copy in copies}


def _is_as_we_wrote_it(copy: Obj, contents: Contents) -> bool:
    """Whoever edits or adds a key becomes its manager, and a key that is removed has none."""
    managed = set()
    for entry in copy["metadata"].get("managedFields") or []:
        fields, ours = entry.get("fieldsV1") or {}, entry.get("manager") == MANAGER
        managed |= {
            (ours, part, name) for part in ("f:data", "f:binaryData") for name in fields.get(part, ()) if name != "."
        }
        if dig(fields, ("f:metadata", "f:annotations", f"f:{CONTENT_HASH}")) is not None:
            managed.add((ours, "hash", ""))
    written = {(True, "hash", ""), *((True, f"f:{part}", f"f:{key}") for part, key in contents.paths)}
    return annotations_of(copy).get(CONTENT_HASH) == contents.digest and managed == written
