"""Takes apart the annotations that declare settings, for the decoder, the schema and the check of a plugin."""

import dataclasses
from collections.abc import Mapping, Sequence, Set
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec.structs import FieldInfo, fields

from reconcilers.toolkit.settings import (
    From,
    Settings,
)

_SCALARS = (str, int, float, bool, Path, NoneType, Any)
LISTS: dict[Any, type] = {tuple: tuple, Sequence: tuple, list: list, set: set, frozenset: frozenset, Set: frozenset}


@cache
def fields_by_key(settings: type[Settings]) -> dict[str, FieldInfo]:
    """By key. The loop reads its file again for each run, and msgspec leaves a reference cycle for each call."""
    return {field.encode_name: field for field in fields(settings)}


def taken_apart(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """A type's origin and arguments, with one origin for all that are written alike."""
    origin, arguments = get_origin(hint), get_args(hint)
    if (origin or hint) in LISTS:
        return list, arguments or (Any,)
    if (origin or hint) in (dict, Mapping):
        return dict, arguments or (str, Any)
    if isinstance(hint, type) and issubclass(hint, Enum):
        return Literal, tuple(member.value for member in hint)
    return Union if origin is UnionType else origin, arguments


def check_settings(settings: type[Settings], around: tuple[type, ...] = ()) -> None:
    """Raises TypeError for a field that could not be read from a file as its type says."""

    def is_readable(hint: Any) -> bool:
        origin, arguments = taken_apart(hint)
        if origin is Annotated:
            markers = [marker for marker in arguments[1:] if not isinstance(marker, str)]
            return all(isinstance(marker, From) for marker in markers) if markers else is_readable(arguments[0])
        if origin is Literal:
            return all(isinstance(choice, str) for choice in arguments)
        if origin is list:
            of_any_length = get_origin(hint) is not tuple or arguments[1:] == (...,)
            return of_any_length and is_readable(arguments[0])
        if origin in (dict, Union):
            return all(map(is_readable, arguments))
        if shape_of(hint) is dict and hint not in (settings, *around):
            check_settings(hint, (settings, *around))
            return True
        return hint in _SCALARS

    for field in fields_by_key(settings).values():
        if isinstance(field.default, dataclasses.Field):
            raise TypeError(f"the setting {field.name} needs no dataclasses.field: write its default, even [] or {{}}")
        if not is_readable(field.type):
            raise TypeError(
                f"the setting {field.name} has a type that a configuration cannot hold: use str, int, float, bool, "
                "Path, Duration, a choice of texts, a class that derives from Settings, or a list or dict of these"
            )


def shape_of(hint: Any) -> type:
    """What kind of YAML node a type is written as."""
    if get_origin(hint) is Annotated:
        written = (marker.written for marker in get_args(hint) if isinstance(marker, From))
        return shape_of(next(written, get_args(hint)[0]))
    if (origin := taken_apart(hint)[0]) is list:
        return list
    return dict if origin is dict or (isinstance(hint, type) and issubclass(hint, Settings)) else str
