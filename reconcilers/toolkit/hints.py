"""Takes apart the annotations that declare settings, for the decoder, the schema and the check of a plugin."""

import dataclasses
from collections.abc import Mapping, Sequence, Set
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec.structs import FieldInfo, fields

from reconcilers.toolkit.settings import From, Settings

_SCALARS = (str, int, float, bool, Path, NoneType, Any)
# These types are written as a list. Each comes with the type that the decoder makes for it.
LISTS: dict[Any, type] = {tuple: tuple, Sequence: tuple, list: list, set: set, frozenset: frozenset, Set: frozenset}


@cache
def fields_by_key(settings: type[Settings]) -> dict[str, FieldInfo]:
    """Gives the fields of some settings, by their keys in the file.

    It is cached because the loop reads its file again for each run, and msgspec leaves a reference cycle for each call.
    """
    return {field.encode_name: field for field in fields(settings)}


def taken_apart(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """Gives a type's origin and arguments. Types that are written alike, such as lists and sets, get one origin."""
    origin = get_origin(hint)
    arguments = get_args(hint)
    container = origin or hint  # a bare `list` has no origin
    if container in LISTS:
        return list, arguments or (Any,)
    if container in (dict, Mapping):
        return dict, arguments or (str, Any)
    if isinstance(hint, type) and issubclass(hint, Enum):
        return Literal, tuple(member.value for member in hint)
    if origin is UnionType:
        return Union, arguments
    return origin, arguments


def shape_of(hint: Any) -> type:
    """Tells what sort of YAML node a type is written as: `list`, `dict`, or `str` for a single value."""
    origin, arguments = taken_apart(hint)
    if origin is Annotated:
        written = (marker.written for marker in arguments if isinstance(marker, From))
        return shape_of(next(written, arguments[0]))
    if origin is list:
        return list
    is_settings = isinstance(hint, type) and issubclass(hint, Settings)
    return dict if origin is dict or is_settings else str


def check_settings(settings: type[Settings], around: tuple[type, ...] = ()) -> None:
    """Raises TypeError for a field that could not be read from a file as its type says.

    `around` has the classes in which these settings are nested.
    """
    for field in fields_by_key(settings).values():
        if isinstance(field.default, dataclasses.Field):
            raise TypeError(f"the setting {field.name} needs no dataclasses.field: write its default, even [] or {{}}")
        if not _is_readable(field.type, (settings, *around)):
            raise TypeError(
                f"the setting {field.name} has a type that a configuration cannot hold: use str, int, float, bool, "
                "Path, Duration, a choice of texts, a class that derives from Settings, or a list or dict of these"
            )


def _is_readable(hint: Any, around: tuple[type, ...]) -> bool:
    """Tells whether the decoder can read a type. Settings that are nested in themselves do not count as readable."""
    origin, arguments = taken_apart(hint)
    if origin is Annotated:
        markers = [marker for marker in arguments[1:] if not isinstance(marker, str)]
        if markers:
            return all(isinstance(marker, From) for marker in markers)
        return _is_readable(arguments[0], around)
    if origin is Literal:
        return all(isinstance(choice, str) for choice in arguments)
    if origin is list:
        of_any_length = get_origin(hint) is not tuple or arguments[1:] == (...,)
        return of_any_length and _is_readable(arguments[0], around)
    if origin in (dict, Union):
        return all(_is_readable(argument, around) for argument in arguments)
    if shape_of(hint) is dict and hint not in around:
        check_settings(hint, around)
        return True
    return hint in _SCALARS
