"""Turns the server's answers into plain objects, less what must not be held and what is only bulk."""

from collections.abc import Iterable
from typing import Any, Generic, Required, TypedDict, TypeVar

import msgspec

from reconcilers.api.full.view import Query
from reconcilers.kube.faults import not_kubernetes
from reconcilers.model.nesting import capped
from reconcilers.model.objects import BUILT_IN, EVENT, LEASE, NAMESPACE, SECRET, Obj, Resource, dig
from reconcilers.plan.ownership import LAST_APPLIED, PAUSED, is_our_annotation, is_paused

Item = TypeVar("Item")


class _Metadata(TypedDict, total=False):
    """All but managedFields, which are half of most objects. The decoder skips what is not named."""

    name: Required[str]
    uid: Required[str]
    generateName: str
    namespace: str
    resourceVersion: str
    generation: int
    creationTimestamp: str | None
    deletionTimestamp: str | None
    labels: dict[str, str]
    annotations: dict[str, str]
    ownerReferences: list[Any]
    finalizers: list[str]


class _Bare(TypedDict):
    metadata: _Metadata


class _Slim(_Bare, total=False):
    """Every top-level field of a Namespace, a ConfigMap, a Secret and the RBAC kinds."""

    spec: Any
    status: Any
    type: Any
    immutable: Any
    data: Any
    binaryData: Any
    rules: Any
    aggregationRule: Any
    subjects: Any
    roleRef: Any


class _Page(msgspec.Struct, Generic[Item]):
    kind: str
    items: list[Item] | None  # null in an empty metadata-only list
    metadata: Obj = {}


_SLIM_KINDS = BUILT_IN.keys() - {EVENT, LEASE}
_PAGES: dict[type, Any] = {shape: msgspec.json.Decoder(_Page[shape]) for shape in (_Bare, _Slim, dict, msgspec.Raw)}  # type: ignore[valid-type]
_OBJECTS: dict[type, Any] = {shape: msgspec.json.Decoder(shape) for shape in (_Bare, _Slim, dict)}


def decode_page(content: bytes, resource: Resource, query: Query) -> tuple[Iterable[Obj], str]:
    """The objects, and the token for the next page. Under a budget, each is decoded only when its turn comes."""
    slim = resource.kind in _SLIM_KINDS
    shape: type = dict if query.managers else _Bare if query.metadata_only else _Slim if slim else dict
    content = capped(content) if resource.kind not in BUILT_IN or shape is dict else content
    page: _Page[Any] = _PAGES[msgspec.Raw if query.budget else shape].decode(content)
    if not page.kind.endswith("List"):
        raise not_kubernetes()
    decoded: Iterable[Any] = page.items or ()
    if query.budget:
        decoded = map(_OBJECTS[shape].decode, decoded)
    items: Iterable[Obj] = (
        received(item, resource, query.metadata_only, managers=query.managers, annotated=query.annotated)
        for item in decoded
        if query.admits(item)
    )
    if (slim or query.managers) and resource.kind not in (SECRET, NAMESPACE) and not query.budget:
        _share_equal_parts(items := list(items))
    return items, str(page.metadata.get("continue") or "")


def _share_equal_parts(items: list[Obj]) -> None:
    """Copies and grants repeat each other's labels and rules."""
    known: dict[bytes, Any] = {}
    for item in items:
        meta = item["metadata"]
        for entry in meta.get("managedFields") or ():  # less what differs in each object, and is never asked for
            entry.pop("time", None)
            (dig(entry, ("fieldsV1", "f:metadata")) or {}).pop("f:ownerReferences", None)
        for holder, key in (
            (meta, "labels"),
            (meta, "annotations"),
            (meta, "managedFields"),
            (item, "rules"),
            (item, "subjects"),
            (item, "roleRef"),
            (item, "spec"),
            (item, "status"),
        ):
            if key in holder:
                holder[key] = known.setdefault(msgspec.json.encode(holder[key]), holder[key])


def received(
    answer: Any, resource: Resource, metadata_only: bool = False, *, managers: bool = False, annotated: str = ""
) -> Obj:
    meta = answer.get("metadata") if isinstance(answer, dict) else None
    if not isinstance(meta, dict) or "name" not in meta or "uid" not in meta:
        raise not_kubernetes()
    if not managers:
        meta.pop("managedFields", None)
    # Annotations can hold a copy of a Secret's values, even in a metadata-only list.
    if annotations := meta.get("annotations"):
        annotations.pop(LAST_APPLIED, None)
        if metadata_only and (annotated or (resource.kind == SECRET and not managers)):
            prefix = annotated or ()
            asked = {key: text for key, text in annotations.items() if key.startswith(prefix) or is_our_annotation(key)}
            meta["annotations"] = asked | ({PAUSED: "true"} if is_paused(answer) else {})
    obj: Obj = {"metadata": meta} if metadata_only else dict(answer)
    obj["apiVersion"], obj["kind"] = resource.kind.api_version, resource.kind.name  # listed items lack both
    return obj
