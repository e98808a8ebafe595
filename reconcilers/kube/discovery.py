"""What a server says about its own API: its kinds, its resources, and which fields it would store."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from reconcilers.model.objects import Kind, Obj, Resource, dig

# The whole API in one answer, which the server has at hand even while one of its extension servers hangs.
AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


class _Served(Struct, rename="camel"):
    name: str
    kind: str
    namespaced: bool
    verbs: list[str] | None = None
    short_names: list[str] | None = None


class _GroupVersion(Struct, rename="camel"):
    group_version: str


class _ApiGroup(Struct, rename="camel"):
    versions: list[_GroupVersion]
    preferred_version: _GroupVersion | None = None


class _ApiGroups(Struct):
    groups: list[_ApiGroup]


class _ResourceList(Struct):
    resources: list[_Served] | None


class _Plural(Struct):
    resource: str


class _Version(Struct):
    resources: list[_Plural] = []
    freshness: str = "Current"


class _Group(Struct):
    metadata: Obj
    versions: list[_Version] = []


class _Groups(Struct):
    kind: Literal["APIGroupDiscoveryList"]
    items: list[_Group]


def decode_api_versions(content: bytes) -> list[str]:
    groups = msgspec.json.decode(content, type=_ApiGroups).groups
    versions = (version for group in groups for version in (group.preferred_version, *group.versions) if version)
    return list(dict.fromkeys(version.group_version for version in versions))


def decode_resources(content: bytes, api_version: str) -> list[Resource]:
    served = msgspec.json.decode(content, type=_ResourceList).resources or []
    names = {entry.name for entry in served}
    return [
        Resource(
            Kind(api_version, entry.kind),
            entry.name,
            entry.namespaced,
            has_status=f"{entry.name}/status" in names,
            aliases=tuple(entry.short_names or ()),
            stored={"list", "delete"} <= set(entry.verbs or ()),
        )
        for entry in served
        if "/" not in entry.name
    ]


def decode_plurals(content: bytes) -> dict[str, set[str] | None]:
    """By API group. A group whose server is not answering has None."""
    return {
        group.metadata.get("name", ""): {entry.resource for version in group.versions for entry in version.resources}
        if all(version.freshness == "Current" for version in group.versions)
        else None
        for group in msgspec.json.decode(content, type=_Groups).items
    }


def schema_drops(content: bytes, kind: Kind, path: Sequence[str]) -> bool:
    """Whether a kind's schema, in an OpenAPI 3 document, is sure to drop a field."""
    schemas = dig(msgspec.json.decode(content, type=Obj), ("components", "schemas")) or {}
    this = {"group": kind.group, "version": kind.api_version.rpartition("/")[2], "kind": kind.name}
    schema: Obj = next((s for s in schemas.values() if this in (dig(s, ["x-kubernetes-group-version-kind"]) or ())), {})
    for key in path:
        if not (child := dig(schema, ("properties", key))):
            open_ended = schema.get("x-kubernetes-preserve-unknown-fields") or schema.get("additionalProperties")
            return schema.get("type") == "object" and not open_ended
        schema = child
    return False
