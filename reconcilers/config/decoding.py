"""Reads a YAML document into settings, guided by their annotations. A fault gives file, line and key.

msgspec's own conversion is not used: it knows no lines, and by then `no` would have become False.
"""

import hashlib
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from enum import EnumType
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from msgspec import UNSET, UnsetType

from reconcilers.formats.documents import BOOLEANS, Node, parse
from reconcilers.formats.files import manifest_files, read_document
from reconcilers.formats.kubectl_yaml import meaning
from reconcilers.formats.manifests import Manifest, parse_manifests
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, shorten, suggestion
from reconcilers.plugins.running import place_of
from reconcilers.toolkit.hints import LISTS, fields_by_key, shape_of, taken_apart
from reconcilers.toolkit.settings import (
    Confidential,
    Explicit,
    From,
    Holds,
    Included,
    Invalid,
    Keyed,
    Manifests,
    NamedCluster,
    Namespaces,
    NotBlank,
    Placed,
    Settings,
)

T = TypeVar("T")

_SHAPES = {str: "a single value", list: "a list", dict: "a mapping", NoneType: "nothing"}


class Place(NamedTuple):
    """A node, and how to tell a person where it is."""

    file: Path
    node: Node
    keys: tuple[str | int, ...] = ()

    def at(self, *keys: str | int) -> "Place":
        """A key that is not in the file is placed on its parent's line."""
        node = self.node
        for key in keys:
            children: Any = dict(enumerate(node.value)) if isinstance(node.value, list) else node.value
            node = children[key] if isinstance(children, dict) and key in children else Node(None, node.line)
        return Place(self.file, node, (*self.keys, *keys))

    def item(self, index: int, node: Node) -> "Place":
        return Place(self.file, node, (*self.keys, index))

    def fault(self, message: str) -> BadInput:
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{_shown(key)}" for key in self.keys)
        return BadInput(f"{self.file}:{self.node.line}: {f'{path[1:]}: ' if path else ''}{message}")


def _shown(key: str) -> str:
    return shorten(key, 70) if re.fullmatch(r"\w[\w./-]*", key) else quoted(key)


class NamedFile(NamedTuple):
    place: Place
    path: Path
    holds: str


def is_included(hint: Any) -> bool:
    return _has(Included, hint)


def _has(sort: type, hint: Any) -> bool:
    return any(isinstance(marker, sort) for marker in get_args(hint))


class Decoder:
    def __init__(self) -> None:
        self.cluster_names: list[tuple[str, Place]] = []  # to be checked once `clusters` is known
        self.files: list[NamedFile] = []
        self.confidential: list[Place] = []
        self.digest = hashlib.sha256()  # of the files that were read

    def read(self, path: Path, parse_content: Callable[[bytes], T]) -> T:
        def digesting(content: bytes) -> T:
            self.digest.update(content)
            return parse_content(content)

        return read_document(path, digesting)

    def decode(self, place: Place, hint: Any) -> Any:
        origin, arguments = taken_apart(hint)
        if hint is Any:
            return _as_in_a_manifest(place.node)
        if origin is Annotated:
            return self._annotated(place, arguments[0], arguments[1:])
        if origin is Union:
            options = [option for option in arguments if option not in (NoneType, UnsetType)]
            if place.node.value is None and NoneType in arguments:
                return None
            fitting = (option for option in options if isinstance(place.node.value, shape_of(option)))
            *others, last = [*fitting] or options[:1]
            for option in others:
                with suppress(BadInput):
                    return self.decode(place, option)
            return self.decode(place, last)
        if origin is list:
            items = (self.decode(place.item(*item), arguments[0]) for item in enumerate(_value(place, list)))
            return LISTS[get_origin(hint) or hint](items)
        if origin is dict:
            return {
                self._key(place, key, arguments[0]): self.decode(place.at(key), arguments[1])
                for key in _value(place, dict)
            }
        if origin is Literal:
            if (text := _value(place, str)) not in arguments:
                raise place.fault(f"{quoted(text)} is not allowed here; {suggestion(text, arguments)}")
            return hint(text) if isinstance(hint, EnumType) else text
        if hint is Namespaces:
            _refuse_blanks(place, 'to choose all, write include: ["*"]')
        if shape_of(hint) is dict:
            return self._settings(place, hint)
        return self._scalar(place, hint, _value(place, str))

    def _key(self, parent: Place, key: str, hint: Any) -> Any:
        place = parent.at(key)
        return self.decode(place._replace(node=Node(key, place.node.line)), hint)

    def _annotated(self, place: Place, hint: Any, markers: tuple[Any, ...]) -> Any:
        match [marker for marker in markers if not isinstance(marker, str)]:
            case [From(written, convert)]:
                value = self.decode(place, written)
                try:
                    return convert(value)
                except ValueError as cause:
                    raise place.fault(str(cause)) from None
            case [Keyed(types, convert, advice)]:
                keys = _known_keys(place, types, advice=advice)
                return {key: self._annotated(place.at(key), None, (From(types[key], convert),)) for key in keys}
            case [Explicit(advice)]:
                _refuse_blanks(place, advice)
            case [NotBlank(choosing, advice)]:
                if not any(_has_value(place.at(key)) for key in choosing):
                    _refuse_blanks(place, advice)
                return self._settings(place, hint)
            case [Confidential(well_known)] if place.node.value not in ("", *well_known):
                self.confidential.append(place)
            case [Holds(content)]:
                return self._file(place, content)
            case [Included() as included] if not isinstance(place.node.value, dict | list):
                return self.decode(self._included(place, included), hint)
        return self.decode(place, hint)

    def _included(self, place: Place, included: Included) -> Place:
        name = included.default if place.node.value is None else _value(place, str)
        path = included.presets.get(name) or self._file(place, "settings")
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            presets = suggestion(name, included.presets)
            raise place.fault(f"there is no file {path}, and no preset of that name; {presets}")
        return Place(path, self.read(path, parse))

    def _settings(self, place: Place, settings: type[Settings]) -> Settings:
        """A key with no value has its default, unless that is UNSET: then it is None."""
        known = fields_by_key(settings)
        given = _known_keys(place, known, discreet=any(_has(Confidential, field.type) for field in known.values()))
        values = {}
        for key, field in known.items():
            even_blank = (
                field.required or field.default is UNSET or field.type is Namespaces or _has(NotBlank, field.type)
            )
            written = key in given and (given[key].value is not None or even_blank)
            if written or is_included(field.type):
                values[field.name] = self.decode(place.at(key), field.type)
            elif field.required:
                raise place.fault(f"the key {key} is missing")
        try:
            return settings(**values)
        except ValueError as fault:
            raise place.at(*fault.at if isinstance(fault, Invalid) else ()).fault(str(fault)) from None
        except Exception as fault:
            if settings.__module__.startswith("reconcilers."):
                raise
            raise place.fault(f"{place_of(fault)}: checking these settings raised {type(fault).__name__}") from None

    def _file(self, place: Place, holds: str) -> Path:
        self.files.append(NamedFile(place, path := _path(place), holds))
        return path

    def _manifests(self, place: Place) -> tuple[Manifest, ...]:
        try:
            paths = manifest_files(_path(place))
        except ValueError as cause:
            raise place.fault(str(cause)) from None
        self.files += (NamedFile(place, path, "manifests") for path in paths)
        return tuple(manifest for path in paths for manifest in self.read(path, partial(parse_manifests, path)))

    def _scalar(self, place: Place, hint: Any, text: str) -> Any:
        if hint is bool:
            if place.node.plain and text.lower() in BOOLEANS:
                return BOOLEANS[text.lower()]
            raise place.fault(f"expected true or false, without quotes, and found {quoted(text)}")
        if hint in (int, float):
            return _number(place, hint, text)
        if hint is Path:
            return self._file(place, "key")
        if hint is Manifests:
            return self._manifests(place)
        if hint is Placed:
            return Placed(text, f"{place.file}:{place.node.line}")
        if hint is NamedCluster:
            self.cluster_names.append((text, place))
        return text


def _refuse_blanks(place: Place, advice: str) -> None:
    keys = place.node.value if isinstance(place.node.value, dict) else {}
    for inner in (place, *map(place.at, keys)):
        if inner.node.value is None or (len(keys) == 1 and not str(inner.node.value).strip()):
            raise inner.fault(f"it has no value: {advice}")


def _has_value(place: Place) -> bool:
    return place.node.value is not None and bool(str(place.node.value).strip())


def _path(place: Place) -> Path:
    if not (text := _value(place, str)) or not text.isprintable():
        raise place.fault("expected the path of a file")
    path: Path = place.file.parent / os.path.expanduser(text)  # noqa: PTH111 (Path's fails on ~unknown)
    return path


def _as_in_a_manifest(node: Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _as_in_a_manifest(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return list(map(_as_in_a_manifest, node.value))
    return meaning(node.value) if node.plain and node.value else node.value


def _value(place: Place, shape: type) -> Any:
    value = place.node.value
    if value is None and shape is dict:
        return {}
    if not isinstance(value, shape):
        advice = "; if it is one text, put quotes around it" if shape is str and value is not None else ""
        if shape is dict and str(value).lower() in BOOLEANS:
            advice = "; write {} for its defaults, or leave it out"
        raise place.fault(f"expected {_SHAPES[shape]}, and found {_SHAPES[type(value)]}{advice}")
    return value


def _known_keys(place: Place, known: Any, *, discreet: bool = False, advice: str = "") -> dict[str, Node]:
    """A slip can turn a password into a key, which must then not be quoted."""
    given: dict[str, Node] = _value(place, dict)
    for key in given:
        if key not in known:
            at = place.at(key)._replace(keys=place.keys) if discreet else place.at(key)
            hint = suggestion(key, known)
            raise at.fault(
                f"unknown key; {hint}" if hint.endswith("?") or not advice else f"unknown key; {hint}. {advice}"
            )
    return given


def _number(place: Place, hint: type[float], text: str) -> float:
    try:
        if place.node.plain and math.isfinite(number := hint(text)):
            return number
    except (ValueError, OverflowError):
        pass
    what = "a whole number" if hint is int else "a number"
    raise place.fault(f"expected {what}, without quotes, and found {quoted(text)}")
