"""Decodes what a server says about its own API: its kinds, its resources, and which fields it would store.

`connection.py` makes the requests.
"""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from reconcilers.model.objects import Kind, Obj, Resource, dig

# This asks for the whole API in one answer, which the server has at hand even while one of its extension servers hangs.
AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


class _GroupVersion(Struct, rename="camel"):
    group_version: str


class _Group(Struct, rename="camel"):
    versions: list[_GroupVersion]
    preferred_version: _GroupVersion | None = None


class _GroupList(Struct):
    groups: list[_Group]


def decode_api_versions(content: bytes) -> list[str]:
    """Gives each API version once, with a group's preferred one before its others."""
    versions = []
    for group in msgspec.json.decode(content, type=_GroupList).groups:
        if group.preferred_version:
            versions.append(group.preferred_version)
        versions += group.versions
    return list(dict.fromkeys(version.group_version for version in versions))


class _Served(Struct, rename="camel"):
    name: str  # the plural, with "/status" or the like after it for a subresource
    kind: str
    namespaced: bool
    verbs: list[str] | None = None
    short_names: list[str] | None = None


class _ResourceList(Struct):
    resources: list[_Served] | None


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


class _AggregatedResource(Struct):
    resource: str


class _AggregatedVersion(Struct):
    resources: list[_AggregatedResource] = []
    freshness: str = "Current"


class _AggregatedGroup(Struct):
    metadata: Obj
    versions: list[_AggregatedVersion] = []


class _AggregatedList(Struct):
    kind: Literal["APIGroupDiscoveryList"]
    items: list[_AggregatedGroup]


def decode_plurals(content: bytes) -> dict[str, set[str] | None]:
    """Gives the plurals of each API group. A group whose server is not answering has None."""
    groups = msgspec.json.decode(content, type=_AggregatedList).items
    return {group.metadata.get("name", ""): _plurals_of(group) for group in groups}


def _plurals_of(group: _AggregatedGroup) -> set[str] | None:
    plurals: set[str] = set()
    for version in group.versions:
        if version.freshness != "Current":
            return None
        plurals.update(entry.resource for entry in version.resources)
    return plurals


def schema_drops(content: bytes, kind: Kind, path: Sequence[str]) -> bool:
    """Tells whether a kind's schema, in an OpenAPI 3 document, is sure to drop a field."""
    schema = _schema_of(kind, msgspec.json.decode(content, type=Obj))
    for key in path:
        child = dig(schema, ("properties", key))
        if not child:
            keeps_unknown = schema.get("x-kubernetes-preserve-unknown-fields") or schema.get("additionalProperties")
            return schema.get("type") == "object" and not keeps_unknown
        schema = child
    return False


def _schema_of(kind: Kind, document: Obj) -> Obj:
    """Gives an empty schema if the document has none for the kind."""
    wanted = {"group": kind.group, "version": kind.api_version.rpartition("/")[2], "kind": kind.name}
    schemas: dict[str, Obj] = dig(document, ("components", "schemas")) or {}
    for schema in schemas.values():
        described = dig(schema, ["x-kubernetes-group-version-kind"]) or ()
        if wanted in described:
            return schema
    return {}
