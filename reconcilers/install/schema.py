"""`reconcile schema`: the configuration's JSON Schema, from the same annotations that the file is read by."""

import inspect
from types import NoneType
from typing import Annotated, Any, Literal, Union

from msgspec import UnsetType
from msgspec.structs import fields

from reconcilers.config.decoding import is_included
from reconcilers.config.file import Config
from reconcilers.model.objects import Obj
from reconcilers.toolkit.hints import taken_apart
from reconcilers.toolkit.settings import From, Included, Keyed, Settings

_SCALARS: dict[Any, Any] = {bool: "boolean", int: "integer", float: "number", NoneType: "null"}
_TEXT = ["string", "number", "boolean"]  # an editor reads `2024` and `no` as YAML does, and we keep them as text


def config_schema() -> Obj:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "reconcile", **_settings(Config)}


def _schema(hint: Any) -> Obj:
    origin, arguments = taken_apart(hint)
    if hint is Any:
        return {}
    if origin is Annotated:
        schema = _schema(next((marker.written for marker in arguments if isinstance(marker, From)), arguments[0]))
        for marker in arguments[1:]:
            match marker:
                case str():
                    schema = schema | {"description": marker}
                case Keyed(types):
                    schema = _or_null(_mapping({key: _or_null(_settings(each)) for key, each in types.items()}))
                case Included(presets):
                    schema = {"anyOf": [schema, {"type": ["string", "null"], "examples": list(presets)}]}
        return schema
    if origin is Union:
        options = [_schema(option) for option in arguments if option not in (UnsetType, NoneType)]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    if origin is dict:
        values = _schema(arguments[1])
        return {"type": "object", "additionalProperties": _or_null(values) if "properties" in values else values}
    if origin is Literal:
        return {"enum": list(arguments)}
    if isinstance(hint, type) and issubclass(hint, Settings):
        return _settings(hint)
    return {"type": _SCALARS.get(hint, _TEXT)}


def _settings(settings: type[Settings]) -> Obj:
    properties, required = {}, []
    for field in fields(settings):
        schema = _schema(field.type)
        if type(field.default) in (str, int, bool):
            schema = schema | {"default": field.default}
        if field.required and not is_included(field.type):
            required.append(field.encode_name)
        properties[field.encode_name] = schema if field.required else _or_null(schema)
    description = {"description": inspect.cleandoc(settings.__doc__)} if settings.__doc__ else {}
    return description | _mapping(properties) | ({"required": required} if required else {})


def _mapping(properties: Obj) -> Obj:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _or_null(schema: Obj) -> Obj:
    """A key with no value has its default."""
    if "type" in schema:
        return schema | {"type": [*([schema["type"]] if isinstance(schema["type"], str) else schema["type"]), "null"]}
    if "enum" in schema:
        return schema | {"enum": [*schema["enum"], None]}
    return schema | {"anyOf": [*schema["anyOf"], {"type": "null"}]} if "anyOf" in schema else schema
