"""Who wrote each field of an object, by its managedFields. What a webhook or the storage added has no manager."""

import json
from collections import defaultdict
from collections.abc import Iterator
from enum import Flag, auto
from typing import Any

from reconcilers.model.objects import Obj, Ref, dig, owners_of
from reconcilers.model.ownership import MANAGER, OWNER, is_our_reference
from reconcilers.plan.any_kind.record import Record, identity
from reconcilers.plan.diff import FieldPath

# A manager is named after its program, and k3s and MicroK8s run all of Kubernetes in one.
_KUBERNETES = (
    "kube-controller-manager",
    "cloud-controller-manager",
    "clusterrole-aggregation-controller",
    "kube-apiserver",
    "kube-scheduler",
    "kubelet",
    "k3s",
    "kubelite",
)


class Writers(Flag):
    NOBODY = 0
    WE = auto()  # which includes the defaults that our write brought with it
    KUBERNETES = auto()  # its own controllers, and subresources such as scale
    OTHERS = auto()


def _writer(entry: Obj) -> Writers:
    if entry.get("subresource") or entry.get("manager") in _KUBERNETES:
        return Writers.KUBERNETES
    return Writers.WE if entry.get("manager") == MANAGER else Writers.OTHERS


def _entries(obj: Obj) -> list[Obj]:
    return obj["metadata"].get("managedFields") or []


def _is_ours_alone(obj: Obj) -> bool:
    entries = _entries(obj)
    return len(entries) == 1 and _writer(entries[0]) is Writers.WE


def has_foreign_fields(obj: Obj) -> bool:
    """Whether others have written anything but metadata and status."""
    if _is_ours_alone(obj):
        return False
    return any(
        _writer(entry) is Writers.OTHERS and set(entry.get("fieldsV1") or ()) - {"f:metadata", "f:status"}
        for entry in _entries(obj)
    )


def inherited_our_marks(obj: Obj) -> bool:
    """Controllers copy labels to what they make, as from a Service to its Endpoints. That does not make it ours."""
    if _is_ours_alone(obj):
        return False
    label = ("fieldsV1", "f:metadata", "f:labels", f"f:{OWNER}")
    writers = {_writer(entry) for entry in _entries(obj) if dig(entry, label) is not None}
    controlled = any(owner.get("controller") and not is_our_reference(owner, obj) for owner in owners_of(obj))
    copied = writers and Writers.WE not in writers if _entries(obj) else controlled
    return bool(copied) and Record.of(obj).identity != identity(Ref.of(obj))


class Managers:
    def __init__(self, obj: Obj) -> None:
        self.known = bool(_entries(obj))
        self._exact: dict[FieldPath, Writers] = defaultdict(lambda: Writers.NOBODY)
        self._whole: dict[FieldPath, Writers] = defaultdict(lambda: Writers.NOBODY)
        for entry in _entries(obj):
            fields = {key: value for key, value in (entry.get("fieldsV1") or {}).items() if key != "f:metadata"}
            if fields:
                self._visit((), fields, obj, _writer(entry))

    def exactly(self, path: FieldPath) -> Writers:
        return self._exact.get(path, Writers.NOBODY)

    def of(self, path: FieldPath) -> Writers:
        """Those of the field itself, or else those of a list or mapping around it that the server keeps whole."""
        return self.exactly(path) or self.of_whole(path)

    def of_whole(self, path: FieldPath) -> Writers:
        around = (path[:length] for length in range(len(path), 0, -1))
        return next((self._whole[each] for each in around if each in self._whole), Writers.NOBODY)

    def _visit(self, path: FieldPath, fields: Any, value: Any, writer: Writers) -> None:
        if not fields or not isinstance(fields, dict):
            self._exact[path] |= writer
            self._whole[path] |= writer
            return
        if any(key == "." or key.startswith("v:") for key in fields):  # a set of plain values counts as one value
            self._exact[path] |= writer
        for step, inner in _members(fields, value):
            self._visit((*path, step), inner, value[step], writer)


def _members(fields: Obj, value: Any) -> Iterator[tuple[Any, Any]]:
    """The keys or positions in a value that a level of fieldsV1 names, each with its next level."""
    if isinstance(value, dict):
        yield from ((key[2:], inner) for key, inner in fields.items() if key.startswith("f:") and key[2:] in value)
    elif isinstance(value, list):
        by_key = {json.dumps(key, sort_keys=True): (key, inner) for key, inner in _item_keys(fields)}
        for names in {tuple(sorted(key)) for key, _ in by_key.values()}:
            for index, item in enumerate(value):
                if found := by_key.get(json.dumps({name: dig(item, [name]) for name in names})):
                    yield index, found[1]


def _item_keys(fields: Obj) -> Iterator[tuple[Obj, Any]]:
    for key, inner in fields.items():
        if key.startswith("k:{"):
            try:
                yield json.loads(key[2:]), inner
            except ValueError:  # only in a dump that was edited
                continue
