"""The forms in which a reconciler may write kinds and objects, and what the engine makes of each."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, Protocol

from reconcilers.kube.kinds import kind_named
from reconcilers.model.objects import Kind, Obj
from reconcilers.model.problems import Misuse


class Model(Protocol):
    """One of lightkube's."""

    def to_dict(self) -> dict[str, Any]: ...


AnyKind = type | str | Kind
AnyObject = Mapping[str, Any] | Model


def as_kind(written: AnyKind) -> Kind:
    if isinstance(written, Kind):
        return written
    if isinstance(written, type | str) and (kind := kind_named(written)):
        return kind
    raise Misuse('a kind is a class from lightkube.resources, or text such as "acme.example/v1/Team"')


def as_object(written: AnyObject) -> Obj:
    """A copy, made of JSON's types alone. lightkube leaves the kind out of an object of a generic resource."""
    if not isinstance(obj := _plain(written), dict):
        raise Misuse(f"an object is a dict or a lightkube model, not {type(written).__name__}")
    if not isinstance(written, Mapping) or hasattr(written, "to_dict"):
        kind = kind_named(type(written))
        return {"apiVersion": kind.api_version, "kind": kind.name} | obj if kind else obj
    return obj


def _plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is not dict and hasattr(value, "to_dict") and not isinstance(value, type):
        value = value.to_dict()
    if isinstance(value, dict | Mapping):
        return {key if type(key) is str else _key(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    raise Misuse(f"an object holds a value that JSON has no form for, of the type {type(value).__name__}")


def _key(key: Any) -> str:
    if not isinstance(text := _plain(key), str):
        raise Misuse(f"an object has a key of the type {type(key).__name__}: make it text")
    return text
