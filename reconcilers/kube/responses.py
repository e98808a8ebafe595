"""Turns the server's answers into plain objects, less what must not be held and what is only bulk."""

from collections.abc import Iterable
from typing import Any, Generic, Required, TypedDict, TypeVar

import msgspec

from reconcilers.formats.nesting import capped
from reconcilers.kube.faults import not_kubernetes
from reconcilers.model.objects import BUILT_IN, EVENT, LEASE, NAMESPACE, SECRET, Obj, Resource, dig
from reconcilers.model.ownership import LAST_APPLIED, PAUSED, is_our_annotation, is_paused
from reconcilers.model.queries import Query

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


class _Managed(_Metadata, total=False):
    managedFields: msgspec.Raw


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


_Parts = dict[str, msgspec.Raw]
_SLIM_KINDS = BUILT_IN.keys() - {EVENT, LEASE}
_SHAPES: tuple[Any, ...] = (_Bare, _Slim, _Parts, dict, msgspec.Raw)
_PAGES = {shape: msgspec.json.Decoder(_Page[shape]) for shape in _SHAPES}  # type: ignore[valid-type]
_OBJECTS = {shape: msgspec.json.Decoder(shape) for shape in (*_SHAPES, _Managed)}


def decode_page(content: bytes, resource: Resource, query: Query) -> tuple[Iterable[Obj], str]:
    """The objects, and the token for the next page. Under a budget, each is decoded only when its turn comes."""
    slim = resource.kind in _SLIM_KINDS
    shape: Any = _Parts if query.managers else _Bare if query.metadata_only else _Slim if slim else dict
    content = capped(content) if resource.kind not in BUILT_IN or shape in (dict, _Parts) else content
    page: _Page[Any] = _PAGES[msgspec.Raw if query.budget else shape].decode(content)
    if not page.kind.endswith("List"):
        raise not_kubernetes()
    decoded: Iterable[Any] = page.items or ()
    if query.budget:
        decoded = map(_OBJECTS[shape].decode, decoded)
    sharer = _Sharer()
    items: Iterable[Obj] = (
        received(item, resource, query.metadata_only, managers=query.managers, annotated=query.annotated)
        for item in (map(sharer.decoded, decoded) if query.managers else decoded)
        if query.admits(item)
    )
    if (slim or query.managers) and resource.kind not in (SECRET, NAMESPACE) and not query.budget:
        items = [sharer.sharing(item) for item in items]
    return items, str(page.metadata.get("continue") or "")


class _Sharer:
    """Copies and grants repeat each other's labels, rules and managers, so one page holds each only once."""

    def __init__(self) -> None:
        self._known: dict[bytes, Any] = {}

    def sharing(self, item: Obj) -> Obj:
        for holder, keys in ((item["metadata"], ("labels", "annotations")), (item, ("rules", "subjects", "roleRef"))):
            for key in holder.keys() & keys:
                holder[key] = self._one(holder[key])
        return item

    def decoded(self, parts: _Parts) -> Obj:
        """A part that was seen before is not even decoded."""
        meta = _OBJECTS[_Managed].decode(parts.pop("metadata", b"{}"))
        if "managedFields" in meta:
            meta["managedFields"] = self._part(bytes(meta["managedFields"]), managers=True)
        item = {key: self._part(bytes(raw)) for key, raw in parts.items()}
        item["metadata"] = meta
        return item

    def _part(self, text: bytes, *, managers: bool = False) -> Any:
        if text not in self._known:
            value = msgspec.json.decode(text)
            for entry in value or () if managers else ():  # less what differs in each object, and is never asked for
                entry.pop("time", None)
                (dig(entry, ("fieldsV1", "f:metadata")) or {}).pop("f:ownerReferences", None)
            self._known[text] = self._one(value) if managers else value
        return self._known[text]

    def _one(self, value: Any) -> Any:
        return self._known.setdefault(msgspec.json.encode(value), value)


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
