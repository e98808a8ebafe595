"""Checks what the engine takes for granted in an object that comes from a file, a template or a plugin.

The API server has checked this for a live object. Each function here raises a ValueError whose message has types and
places, but no values.
"""

from typing import Any

import msgspec
from msgspec import Struct

from reconcilers.model.objects import BUILT_IN, Kind


class _Owner(Struct, rename="camel"):
    api_version: str
    kind: str
    name: str
    uid: str


class _Manager(Struct, rename="camel"):
    manager: str | None = None
    fields_v1: dict[str, Any] | None = None


class _Metadata(Struct, rename="camel"):
    name: str
    namespace: str | None = None
    uid: str | None = None
    creation_timestamp: str | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    finalizers: list[str] | None = None
    owner_references: list[_Owner] | None = None
    managed_fields: list[_Manager] | None = None


class _Head(Struct, rename="camel"):
    api_version: str
    kind: str
    metadata: dict[str, Any]


class _Object(Struct, rename="camel"):
    api_version: str
    kind: str
    metadata: _Metadata


class _Secret(_Object):
    data: dict[str, bytes] | None = None
    string_data: dict[str, str] | None = None


class _ConfigMap(_Object):
    data: dict[str, str] | None = None
    binary_data: dict[str, bytes] | None = None


class _Named(Struct):
    kind: str
    name: str
    namespace: str | None = None


class _Binding(_Object):
    role_ref: _Named
    subjects: list[_Named] | None = None


class _Role(_Object):
    rules: list[dict[str, list[str] | None]] | None = None


_SHAPES: dict[str, type[_Object]] = {
    "Secret": _Secret,
    "ConfigMap": _ConfigMap,
    "Role": _Role,
    "ClusterRole": _Role,
    "RoleBinding": _Binding,
    "ClusterRoleBinding": _Binding,
}


def kind_of(obj: Any) -> Kind:
    head = msgspec.convert(obj, _Head)
    return Kind(head.api_version, head.kind)


def check_metadata(obj: Any) -> None:
    msgspec.convert(obj, _Object)


def check_shape(obj: Any) -> None:
    """Checks the metadata and, for a Secret, a ConfigMap, a role or a binding, the other fields that we read."""
    kind = kind_of(obj)
    shape = _SHAPES.get(kind.name, _Object) if kind in BUILT_IN else _Object
    msgspec.convert(obj, shape)
