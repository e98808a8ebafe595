"""The part of a wanted object that is compared with the live one: all but its identity, our marks and its status."""

from collections.abc import Collection
from typing import Any, Self

from reconcilers.model.objects import SECRET, Obj, Redacted, annotations_of, labels_of, with_data
from reconcilers.model.ownership import LAST_APPLIED, is_mark
from reconcilers.plan.any_kind.record import RECORD

IDENTITY = ("name", "namespace", "ownerReferences")
SERVERS_METADATA = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
)
_BOOKKEEPING = (
    LAST_APPLIED,
    RECORD,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "pv.kubernetes.io/bind-completed",
    "pv.kubernetes.io/bound-by-controller",
    "volume.kubernetes.io/selected-node",
)


class Content(Redacted, frozen=True):
    fields: Obj  # with `metadata`, even if that is empty
    ignored: Collection[str] = ()  # dotted paths

    @classmethod
    def of(cls, obj: Obj, ignored: Collection[str] = ()) -> Self:
        """`obj` is writable."""
        metadata = {key: value for key, value in obj["metadata"].items() if key not in IDENTITY}
        metadata |= _entries(obj, marks=False)
        fields = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}
        fields["metadata"] = {key: value for key, value in metadata.items() if value}
        return cls({"metadata": {}} | _without(fields, ignored, "") if ignored else fields, ignored)

    @property
    def size(self) -> int:
        """How many values and items of lists it names."""
        return _count(self.fields)


def _count(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_count, value.values())) or 1
    return (
        1 + sum(1 + _count(item) for item in value if isinstance(item, dict | list)) if isinstance(value, list) else 1
    )


def without_server_fields(manifest: Obj) -> Obj:
    """Less its nulls and what only Kubernetes and kubectl write, so that the output of `kubectl get` will do."""
    obj = {key: value for key, value in _without_nulls(manifest).items() if key != "status"}
    if isinstance(obj.get("metadata"), dict):
        metadata = obj["metadata"] = {key: v for key, v in obj["metadata"].items() if key not in SERVERS_METADATA}
        if isinstance(annotations := metadata.get("annotations"), dict):
            metadata["annotations"] = {key: text for key, text in annotations.items() if key not in _BOOKKEEPING}
    return obj


def writable(obj: Obj) -> Obj:
    obj = without_server_fields(obj)
    return with_data(obj) if "stringData" in obj and SECRET.includes(obj) else obj


def marks_of(obj: Obj) -> Obj:
    """The rest of a writable object. It is compared to the letter, so no webhook can talk us out of a mark."""
    identity = {key: value for key, value in obj["metadata"].items() if key in IDENTITY}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": identity | _entries(obj, marks=True)}


def _entries(obj: Obj, *, marks: bool) -> Obj:
    return {
        field: {key: text for key, text in entries.items() if is_mark(key) == marks}
        for field, entries in (("labels", labels_of(obj)), ("annotations", annotations_of(obj)))
    }


def _without_nulls(value: Any) -> Any:
    """A part with no null is not copied, as ten thousand objects may share it."""
    if isinstance(value, dict):
        cleaned: Any = {key: _without_nulls(item) for key, item in value.items() if item is not None}
    elif isinstance(value, list):
        cleaned = list(map(_without_nulls, value))
    else:
        return value
    return value if cleaned == value else cleaned


def _without(fields: Obj, paths: Collection[str], prefix: str) -> Obj:
    """A mapping in which nothing is left goes too, unless it is a top-level field."""
    kept = {}
    for key, value in fields.items():
        if prefix + key in paths:
            continue
        if value and isinstance(value, dict):
            value = _without(value, paths, f"{prefix}{key}.")
            if prefix and not value:
                continue
        kept[key] = value
    return kept
