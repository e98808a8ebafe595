"""Kubernetes objects are plain dicts here. This module says how they, and their kinds, are identified."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Self

from msgspec import Struct

from reconcilers.model.text import quoted

Obj = dict[str, Any]

_KIND = re.compile(r"((?:[a-z0-9][-a-z0-9.]*/)?v[0-9][a-z0-9]*)/([A-Z][A-Za-z0-9]*)")


class Redacted(Struct, frozen=True):
    """Holds objects or credentials, so it never prints its fields."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@dataclass(frozen=True, slots=True)
class Kind:
    """A kind as code or configuration names it. Plural and scope only serve where discovery cannot."""

    api_version: str
    name: str
    plural: str | None = field(default=None, compare=False)
    namespaced: bool | None = field(default=None, compare=False)
    guessable: bool = field(default=False, compare=False)  # a plugin names it, so the user cannot spell it out

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _KIND.fullmatch(text)):
            raise ValueError(
                f"{quoted(text)} is not a kind: write <apiVersion>/<Kind>, as in v1/Secret or acme.example/v1/Team"
            )
        return cls(match[1], match[2])

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    def includes(self, obj: Obj) -> bool:
        """Whether an object or an owner reference is of this kind, in whichever API version."""
        return bool(obj["kind"] == self.name and group_of(obj["apiVersion"]) == self.group)

    def is_like(self, other: "Kind") -> bool:
        """Whether it is the same kind, in whichever API version."""
        return (self.group, self.name) == (other.group, other.name)

    def __str__(self) -> str:
        return f"{self.api_version}/{self.name}"


class Resource(NamedTuple):
    """A kind as one cluster serves it."""

    kind: Kind
    plural: str
    namespaced: bool
    has_status: bool | None = False  # whether it has the status subresource; None if that is not known
    aliases: tuple[str, ...] = ()  # its short names, as for kubectl
    stored: bool = True  # its objects can be listed and deleted, unlike reviews and metrics


class Ref(NamedTuple):
    """Names one object of a cluster. The namespace is empty for a cluster-scoped one."""

    api_version: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Obj) -> Self:
        meta = obj["metadata"]
        return tuple.__new__(cls, (obj["apiVersion"], obj["kind"], meta.get("namespace") or "", meta["name"]))

    @classmethod
    def to(cls, kind: Kind, name: str, namespace: str = "") -> Self:
        return cls(kind.api_version, kind.name, namespace, name)

    @property
    def unversioned(self) -> "Ref":
        """With just the API group, for comparing."""
        return Ref(group_of(self.api_version), self.kind, self.namespace, self.name)

    @property
    def of_kind(self) -> Kind:
        return Kind(self.api_version, self.kind)

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return f"{self.kind} {self.path}"


class Identity(NamedTuple):
    """Tells an object from an earlier one of its name."""

    ref: Ref
    uid: str
    cluster: str = ""  # if it is not the one being reconciled


RBAC = "rbac.authorization.k8s.io"

NAMESPACE = Kind("v1", "Namespace", "namespaces", namespaced=False)
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps", namespaced=True)
SECRET = Kind("v1", "Secret", "secrets", namespaced=True)
EVENT = Kind("v1", "Event", "events", namespaced=True)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases", namespaced=True)
ROLE = Kind(f"{RBAC}/v1", "Role", "roles", namespaced=True)
ROLE_BINDING = Kind(f"{RBAC}/v1", "RoleBinding", "rolebindings", namespaced=True)
CLUSTER_ROLE = Kind(f"{RBAC}/v1", "ClusterRole", "clusterroles", namespaced=False)
CLUSTER_ROLE_BINDING = Kind(f"{RBAC}/v1", "ClusterRoleBinding", "clusterrolebindings", namespaced=False)
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)

SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease")

# Deleting one of these takes data, or all the objects in it or of its kind, along.
_HOLDERS = {
    ("", "Namespace"),
    ("", "PersistentVolume"),
    ("", "PersistentVolumeClaim"),
    (CRD.group, CRD.name),
}

# Every cluster serves these in the same way. Asking lightkube instead would add a tenth to a settled run.
BUILT_IN = {
    kind: Resource(kind, str(kind.plural), bool(kind.namespaced), has_status=kind == NAMESPACE)
    for kind in (NAMESPACE, CONFIG_MAP, SECRET, EVENT, LEASE, ROLE, ROLE_BINDING, CLUSTER_ROLE, CLUSTER_ROLE_BINDING)
}


def new(kind: Kind, name: str, namespace: str = "", *, meta: Obj | None = None, **fields: Any) -> Obj:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    metadata.update(meta or ())
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}


def name_of(obj: Obj) -> str:
    name: str = obj["metadata"]["name"]
    return name


def namespace_of(obj: Obj) -> str:
    return obj["metadata"].get("namespace") or ""


def labels_of(obj: Obj) -> Mapping[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations_of(obj: Obj) -> Mapping[str, str]:
    return obj["metadata"].get("annotations") or {}


def owners_of(obj: Obj) -> list[Obj]:
    return obj["metadata"].get("ownerReferences") or []


def is_deleting(obj: Obj) -> bool:
    return bool(obj["metadata"].get("deletionTimestamp"))


def is_metadata_only(obj: Obj) -> bool:
    return obj.keys() <= {"apiVersion", "kind", "metadata"}


def is_secret(ref: Ref) -> bool:
    return ref.kind == SECRET.name and ref.api_version == SECRET.api_version


def holds_data(api_version: str, kind: str) -> bool:
    return (group_of(api_version), kind) in _HOLDERS


def owner_reference(owner: Obj, **flags: bool) -> Obj:
    """Takes a live object, because the garbage collector deletes whatever has a wrong reference."""
    meta = owner["metadata"]
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": meta["name"], "uid": meta["uid"], **flags}


def dig(value: Any, path: Iterable[str]) -> Any:
    """The value at a path of keys, or None if the path leads nowhere."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def as_text(value: Any) -> str:
    """A field's value as text. A list or a mapping is as good as missing."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else ""


def data_keys(obj: Obj) -> list[str]:
    """Those of a Secret or a ConfigMap."""
    return [*(obj.get("data") or ()), *(obj.get("binaryData") or ())]


def data_value(obj: Obj, key: str) -> bytes | None:
    """The bytes under one key of a Secret or a ConfigMap."""
    if (text := dig(obj, ("data", key))) is not None:
        return base64.b64decode(text) if obj["kind"] == SECRET.name else str(text).encode()
    binary = dig(obj, ("binaryData", key))
    return None if binary is None else base64.b64decode(binary)


def timestamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def with_data(secret: Obj) -> Obj:
    """In place of stringData, which never comes back, so that no edit would be seen. It may be a merge patch."""
    rest = {key: value for key, value in secret.items() if key != "stringData"}
    texts = secret.get("stringData") or {}
    encoded = {key: text and base64.b64encode(text.encode()).decode() for key, text in texts.items()}
    return rest | {"data": (rest.get("data") or {}) | encoded} if encoded else rest
