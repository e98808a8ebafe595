"""Reads `kubectl get` output and plain manifests, and fills in what the API server would have."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from reconcilers.formats.documents import BOOLEANS
from reconcilers.formats.files import read_file
from reconcilers.formats.kubectl_yaml import meaning, typed
from reconcilers.formats.manifests import SUFFIXES, Found, documents, objects
from reconcilers.formats.text import BadDocument, decode_text
from reconcilers.model.objects import (
    CLUSTER_ROLE,
    CONFIG_MAP,
    NAMESPACE,
    RBAC,
    ROLE,
    SECRET,
    Kind,
    Obj,
    Ref,
    dig,
    with_data,
)
from reconcilers.model.ownership import LAST_APPLIED
from reconcilers.model.problems import BadInput
from reconcilers.model.shapes import check_shape, kind_of
from reconcilers.model.text import quoted, shorten

log = logging.getLogger(__name__)

MAX_DUMP = 512 * 1024 * 1024


def read_dump(source: str) -> Iterator[Obj]:
    """From a file, from every YAML and JSON file under a folder, or from standard input for "-"."""
    path = Path(source)
    folder = source != "-" and path.is_dir()
    for file in (
        sorted(p for p in path.rglob("*") if p.suffix.lower() in SUFFIXES and p.is_file()) if folder else [path]
    ):
        try:
            # Like kubectl, it reads on past a byte that is no UTF-8, as in a comment saved on Windows.
            for document in documents(decode_text(read_file(0 if source == "-" else file, MAX_DUMP), "replace")):
                if document.value is None:
                    continue
                if folder and not (isinstance(document.value, dict) and document.value.keys() & {"metadata", "items"}):
                    log.warning("--from %s: skipped a document that is not a Kubernetes object", file)
                    continue
                yield from (as_stored(_checked(found)) for found in objects(document) if not _is_nameless(found.value))
        except BadDocument as fault:
            raise BadInput(f"--from {file}:{fault.line}: {fault}") from None
        except ValueError as cause:
            raise BadInput(f"--from {file}: {cause}") from None


def _is_nameless(obj: Any) -> bool:
    """Nothing can refer to it."""
    return bool(dig(obj, ("metadata", "generateName"))) and not dig(obj, ("metadata", "name"))


def _checked(found: Found) -> Obj:
    """What kubectl would refuse for a name such as `y` or a label such as `0123` gets a second reading, as text."""
    faults = []
    for reading in (meaning, _obvious_meaning):
        try:
            return _valid(typed(found.value, reading) if found.is_yaml else found.value)
        except msgspec.ValidationError as fault:  # whose message has types and places, but no values
            faults.append(str(fault))
    kind, name = dig(found.value, ["kind"]), dig(found.value, ("metadata", "name"))
    label = shorten(kind, 70) if isinstance(kind, str) else "this"
    label += f" {quoted(name)}" if isinstance(name, str) else ""
    raise ValueError(f"{found.place}: {label} is not a valid Kubernetes object: {faults[-1]}")


def _obvious_meaning(text: str) -> Any:
    obvious = text.lower() in BOOLEANS or re.fullmatch(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]+)?", text)
    return meaning(text) if obvious else str(text)


def _valid(obj: Any) -> Obj:
    _tidy(obj, kind_of(obj))
    check_shape(obj)
    checked: Obj = obj
    return checked


def _tidy(obj: Obj, kind: Kind) -> None:
    """To the API server, a null among texts is empty text, and base64 may have line breaks."""
    maps = [obj["metadata"].get("labels"), obj["metadata"].get("annotations")]
    if kind in (SECRET, CONFIG_MAP):
        maps += map(obj.get, ("data", "stringData", "binaryData"))
        if isinstance(encoded := obj.get("data" if kind == SECRET else "binaryData"), dict):
            encoded |= {k: v.replace("\n", "").replace("\r", "") for k, v in encoded.items() if isinstance(v, str)}
    for texts in maps:
        if isinstance(texts, dict) and None in texts.values():
            texts |= {key: "" for key, value in texts.items() if value is None}
    for rule in obj["rules"] if kind in (ROLE, CLUSTER_ROLE) and isinstance(obj.get("rules"), list) else ():
        for texts in rule.values() if isinstance(rule, dict) else ():
            if isinstance(texts, list) and None in texts:
                texts[:] = ("" if text is None else text for text in texts)


def as_stored(obj: Obj) -> Obj:
    kind = Kind(obj["apiVersion"], obj["kind"])
    meta = obj["metadata"] = {key: value for key, value in obj["metadata"].items() if value}
    meta.setdefault("name", "")
    meta.setdefault("uid", f"no-uid-{kind.name}-{Ref.of(obj).path}")
    meta.setdefault("resourceVersion", "0")
    meta.get("annotations", {}).pop(LAST_APPLIED, None)
    if kind == NAMESPACE:
        meta.setdefault("labels", {})["kubernetes.io/metadata.name"] = meta["name"]
    elif kind == SECRET:
        obj = with_data(obj)
        obj["data"] = obj.get("data") or {}
        obj["type"] = obj.get("type") or "Opaque"
    elif kind.group == RBAC and "roleRef" in obj:
        for entry in (obj["roleRef"], *(obj.get("subjects") or [])):
            entry["apiGroup"] = RBAC
            if entry["kind"] == "ServiceAccount":
                del entry["apiGroup"]
    return obj
