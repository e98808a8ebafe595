"""Turns the kinds and objects that a reconciler writes, in any allowed form, into those that the engine uses."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, Protocol

from reconcilers.kube.kinds import kind_named
from reconcilers.model.objects import Kind, Obj
from reconcilers.model.problems import Misuse


class Model(Protocol):
    """This stands for any of lightkube's models, such as a ConfigMap."""

    def to_dict(self) -> dict[str, Any]: ...


AnyKind = type | str | Kind
AnyObject = Mapping[str, Any] | Model


def as_kind(written: AnyKind) -> Kind:
    if isinstance(written, Kind):
        return written
    kind = kind_named(written) if isinstance(written, type | str) else None
    if not kind:
        raise Misuse('a kind is a class from lightkube.resources, or text such as "acme.example/v1/Team"')
    return kind


def as_object(written: AnyObject) -> Obj:
    """Gives a copy of an object that is made of JSON's types alone."""
    obj = _plain(written)
    if not isinstance(obj, dict):
        raise Misuse(f"an object is a dict or a lightkube model, not {type(written).__name__}")
    is_model = not isinstance(written, Mapping) or hasattr(written, "to_dict")
    kind = kind_named(type(written)) if is_model else None
    if kind:  # lightkube leaves the kind out of an object of a generic resource
        return {"apiVersion": kind.api_version, "kind": kind.name} | obj
    return obj


def _plain(value: Any) -> Any:
    """Copies a value into JSON's types. It runs for each value of each object, so the usual types are tried first."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is not dict and hasattr(value, "to_dict") and not isinstance(value, type):
        value = value.to_dict()
    if isinstance(value, dict | Mapping):
        return {key if type(key) is str else _plain_key(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    raise Misuse(f"an object holds a value that JSON has no form for, of the type {type(value).__name__}")


def _plain_key(key: Any) -> str:
    text = _plain(key)
    if not isinstance(text, str):
        raise Misuse(f"an object has a key of the type {type(key).__name__}: make it text")
    return text
