"""Reads the output of `kubectl get` and plain manifests, and fills in what the API server would have.

Each object is read as kubectl reads it, checked, and completed. `files.py` then puts it into its cluster's snapshot.
"""

import logging
import re
from collections.abc import Callable, Iterator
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
    MADE_UP_UID,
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
_STDIN = "-"
_ORDINARY_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]+)?")


def read_dump(source: str) -> Iterator[Obj]:
    """Yields the objects in a file, in every YAML and JSON file under a folder, or on standard input for "-"."""
    path = Path(source)
    is_folder = source != _STDIN and path.is_dir()
    files = _manifests_under(path) if is_folder else [path]
    for file in files:
        try:
            for document in documents(_text_of(0 if source == _STDIN else file)):
                if document.value is None:
                    continue
                if is_folder and not _looks_like_kubernetes(document.value):
                    log.warning("--from %s: skipped a document that is not a Kubernetes object", file)
                    continue
                yield from _objects_in(document)
        except BadDocument as fault:
            raise BadInput(f"--from {file}:{fault.line}: {fault}") from None
        except ValueError as cause:
            raise BadInput(f"--from {file}: {cause}") from None


def _manifests_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())


def _text_of(file: Path | int) -> str:
    """Like kubectl, it reads on past a byte that is no UTF-8, as in a comment that was saved on Windows."""
    return decode_text(read_file(file, MAX_DUMP), "replace")


def _looks_like_kubernetes(value: Any) -> bool:
    return isinstance(value, dict) and ("metadata" in value or "items" in value)


def _objects_in(document: Found) -> Iterator[Obj]:
    for found in objects(document):
        if not _is_nameless(found.value):
            yield as_stored(_read_object(found))


def _is_nameless(obj: Any) -> bool:
    """Tells whether the server would make up the object's name, so that nothing can refer to it."""
    return bool(dig(obj, ("metadata", "generateName"))) and not dig(obj, ("metadata", "name"))


def _read_object(found: Found) -> Obj:
    """Reads an object as kubectl does, and if that makes it invalid, reads it again with more of it as text.

    kubectl takes an unquoted `y` for a boolean and `0123` for a number, and so refuses them as a name or a label. We
    accept them. The lenient reading cannot be the only one, since in a valid object `y` is true and `010` is 8.
    """
    try:
        return _checked(found, meaning)
    except msgspec.ValidationError:
        pass
    try:
        return _checked(found, _lenient_meaning)
    except msgspec.ValidationError as fault:  # whose message has types and places, but no values
        what = _described(found.value)
        raise ValueError(f"{found.place}: {what} is not a valid Kubernetes object: {fault}") from None


def _lenient_meaning(text: str) -> Any:
    """Takes unquoted text for a boolean or a number only if anybody would, as with `no` or `1.5`."""
    if text.lower() in BOOLEANS or _ORDINARY_NUMBER.fullmatch(text):
        return meaning(text)
    return str(text)


def _described(obj: Any) -> str:
    """Names an invalid object by as much of its kind and name as it has."""
    kind = dig(obj, ["kind"])
    name = dig(obj, ("metadata", "name"))
    what = shorten(kind, 70) if isinstance(kind, str) else "this"
    return f"{what} {quoted(name)}" if isinstance(name, str) else what


def _checked(found: Found, meaning_of: Callable[[str], Any]) -> Obj:
    """Gives the object with this meaning for its unquoted text, or raises ValidationError."""
    obj: Obj = typed(found.value, meaning_of) if found.is_yaml else found.value
    _tidy(obj, kind_of(obj))
    check_shape(obj)
    return obj


def _tidy(obj: Obj, kind: Kind) -> None:
    """To the API server, a null among texts is empty text, and base64 may have line breaks.

    The object is not checked yet, so any part of it may have the wrong type.
    """
    _fill_nulls(obj["metadata"].get("labels"))
    _fill_nulls(obj["metadata"].get("annotations"))
    if kind in (SECRET, CONFIG_MAP):
        _unwrap_base64(obj.get("data" if kind == SECRET else "binaryData"))
        for field in ("data", "stringData", "binaryData"):
            _fill_nulls(obj.get(field))
    elif kind in (ROLE, CLUSTER_ROLE) and isinstance(obj.get("rules"), list):
        for rule in obj["rules"]:
            _fill_nulls_in_rule(rule)


def _fill_nulls(texts: Any) -> None:
    if isinstance(texts, dict) and None in texts.values():
        texts |= {key: "" for key, value in texts.items() if value is None}


def _fill_nulls_in_rule(rule: Any) -> None:
    if not isinstance(rule, dict):
        return
    for texts in rule.values():
        if isinstance(texts, list) and None in texts:
            texts[:] = ["" if text is None else text for text in texts]


def _unwrap_base64(encoded: Any) -> None:
    if not isinstance(encoded, dict):
        return
    for key, value in encoded.items():
        if isinstance(value, str):
            encoded[key] = value.replace("\n", "").replace("\r", "")


def as_stored(obj: Obj) -> Obj:
    """Gives the object as the API server would store it, as far as a diff relies on that. It changes the given one."""
    kind = Kind(obj["apiVersion"], obj["kind"])
    metadata = {key: value for key, value in obj["metadata"].items() if value}
    obj["metadata"] = metadata
    metadata.setdefault("name", "")
    metadata.setdefault("uid", f"{MADE_UP_UID}{kind.name}-{Ref.of(obj).path}")
    metadata.setdefault("resourceVersion", "0")
    metadata.get("annotations", {}).pop(LAST_APPLIED, None)
    if kind == NAMESPACE:
        metadata.setdefault("labels", {})["kubernetes.io/metadata.name"] = metadata["name"]
    elif kind == SECRET:
        obj = with_data(obj)
        obj["data"] = obj.get("data") or {}
        obj["type"] = obj.get("type") or "Opaque"
    elif kind.group == RBAC and "roleRef" in obj:
        _set_api_groups(obj)
    return obj


def _set_api_groups(binding: Obj) -> None:
    subjects = binding.get("subjects") or []
    for reference in (binding["roleRef"], *subjects):
        if reference["kind"] == "ServiceAccount":
            reference.pop("apiGroup", None)
        else:
            reference["apiGroup"] = RBAC
