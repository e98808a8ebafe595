"""Reads a YAML document into settings, guided by their annotations. A fault gives file, line and key.

msgspec's own conversion is not used: it knows no lines, and by then `no` would have become False. The markers that an
annotation may have, such as `From`, are explained in `toolkit/settings.py`.
"""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import EnumType
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from msgspec import UNSET, UnsetType
from msgspec.structs import FieldInfo

from reconcilers.config.places import Place
from reconcilers.config.values import (
    as_in_a_manifest,
    boolean_at,
    excerpt_at,
    is_blank,
    list_at,
    mapping_at,
    number_at,
    path_at,
    refuse_blanks,
    refuse_unknown_keys,
    text_at,
)
from reconcilers.formats.documents import Node, parse
from reconcilers.formats.files import manifest_files, read_document
from reconcilers.formats.manifests import Excerpt, Manifest, parse_manifests
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, suggestion
from reconcilers.plugins.tracebacks import place_of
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


class NamedFile(NamedTuple):
    """This is a file that the configuration names."""

    place: Place
    path: Path
    holds: str  # as in the marker `Holds`


class Decoder:
    """A decoder serves one configuration, and notes on its way what the checks and commands after it need."""

    def __init__(self) -> None:
        self.cluster_names: list[tuple[str, Place]] = []  # to be checked once `clusters` is known
        self.files: list[NamedFile] = []
        self.confidential: list[Place] = []
        self.digest = hashlib.sha256()  # of the files that were read

    def read(self, path: Path, parse_content: Callable[[bytes], T]) -> T:
        """Reads and parses a file, and adds its content to the digest."""

        def digest_and_parse(content: bytes) -> T:
            self.digest.update(content)
            return parse_content(content)

        return read_document(path, digest_and_parse)

    def decode(self, place: Place, hint: Any) -> Any:
        """Gives the value at a place as the type that the hint names, or raises BadInput."""
        origin, arguments = taken_apart(hint)
        if hint is Any:
            return as_in_a_manifest(place.node)
        if hint is Excerpt:
            return excerpt_at(place)
        if origin is Annotated:
            return self._annotated(place, arguments[0], arguments[1:])
        if origin is Union:
            return self._union(place, arguments)
        if origin is list:
            collection = LISTS[get_origin(hint) or hint]
            return collection(self._items(place, arguments[0]))
        if origin is dict:
            return self._mapping(place, arguments[0], arguments[1])
        if origin is Literal:
            return _choice(place, hint, arguments)
        if hint is Namespaces:
            refuse_blanks(place, 'to choose all, write include: ["*"]')
        if shape_of(hint) is dict:
            return self._settings(place, hint)
        return self._scalar(place, hint)

    def _annotated(self, place: Place, hint: Any, annotations: tuple[Any, ...]) -> Any:
        markers = [annotation for annotation in annotations if not isinstance(annotation, str)]  # text is for people
        match markers:
            case [From(written, convert)]:
                return self._converted(place, written, convert)
            case [Keyed(types, convert, advice)]:
                refuse_unknown_keys(place, types, advice=advice)
                return {key: self._converted(place.at(key), types[key], convert) for key in mapping_at(place)}
            case [Explicit(advice)]:
                refuse_blanks(place, advice)
            case [NotBlank(choosing, advice)]:
                if all(is_blank(place.at(key)) for key in choosing):
                    refuse_blanks(place, advice)
                return self._settings(place, hint)
            case [Confidential(well_known)] if place.node.value not in ("", *well_known):
                self.confidential.append(place)
            case [Holds(content)]:
                return self._file(place, content)
            case [Included() as included] if not isinstance(place.node.value, dict | list):
                return self.decode(self._included(place, included), hint)
        return self.decode(place, hint)

    def _converted(self, place: Place, written: Any, convert: Callable[[Any], Any]) -> Any:
        value = self.decode(place, written)
        try:
            return convert(value)
        except ValueError as cause:
            raise place.fault(str(cause)) from None

    def _included(self, place: Place, included: Included) -> Place:
        """Reads the preset or the file that is named at a place, and gives the top of it."""
        name = included.default if place.node.value is None else text_at(place)
        path = included.presets.get(name) or self._file(place, "settings")
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            presets = suggestion(name, included.presets)
            raise place.fault(f"there is no file {path}, and no preset of that name; {presets}")
        return Place(path, self.read(path, parse))

    def _union(self, place: Place, members: tuple[Any, ...]) -> Any:
        """Tries each type that is written in the value's shape, and reports the last one's fault.

        If no type has that shape, the first one says what was expected.
        """
        if place.node.value is None and NoneType in members:
            return None
        options = [member for member in members if member not in (NoneType, UnsetType)]
        fitting = [option for option in options if isinstance(place.node.value, shape_of(option))]
        *others, last = fitting or options[:1]
        for option in others:
            with suppress(BadInput):
                return self.decode(place, option)
        return self.decode(place, last)

    def _items(self, place: Place, hint: Any) -> list[Any]:
        count = len(list_at(place))
        return [self.decode(place.at(index), hint) for index in range(count)]

    def _mapping(self, place: Place, key_hint: Any, value_hint: Any) -> dict[Any, Any]:
        decoded = {}
        for text in mapping_at(place):
            value_place = place.at(text)
            key_place = value_place._replace(node=Node(text, value_place.node.line))
            key = self.decode(key_place, key_hint)
            decoded[key] = self.decode(value_place, value_hint)
        return decoded

    def _settings(self, place: Place, settings: type[Settings]) -> Settings:
        fields = fields_by_key(settings)
        has_confidential = any(_has_marker(field.type, Confidential) for field in fields.values())
        refuse_unknown_keys(place, fields, discreet=has_confidential)
        given = mapping_at(place)
        values = {}
        for key, field in fields.items():
            if _is_written(field, given.get(key)) or is_included(field.type):
                values[field.name] = self.decode(place.at(key), field.type)
            elif field.required:
                raise place.fault(f"the key {key} is missing")
        return _construct(place, settings, values)

    def _scalar(self, place: Place, hint: Any) -> Any:
        text = text_at(place)
        if hint is bool:
            return boolean_at(place)
        if hint in (int, float):
            return number_at(place, hint)
        if hint is Path:
            return self._file(place, "key")
        if hint is Manifests:
            return self._manifests(place)
        if hint is Placed:
            return Placed(text, f"{place.file}:{place.node.line}")
        if hint is NamedCluster:
            self.cluster_names.append((text, place))
        return text

    def _file(self, place: Place, holds: str) -> Path:
        path = path_at(place)
        self.files.append(NamedFile(place, path, holds))
        return path

    def _manifests(self, place: Place) -> tuple[Manifest, ...]:
        try:
            paths = manifest_files(path_at(place))
        except ValueError as cause:
            raise place.fault(str(cause)) from None
        self.files += [NamedFile(place, path, "manifests") for path in paths]
        manifests: list[Manifest] = []
        for path in paths:
            manifests += self.read(path, partial(parse_manifests, path))
        return tuple(manifests)


def is_included(hint: Any) -> bool:
    """Tells whether a setting may also be written as the name of a preset or of a file."""
    return _has_marker(hint, Included)


def _has_marker(hint: Any, marker: type | tuple[type, ...]) -> bool:
    return any(isinstance(argument, marker) for argument in get_args(hint))


def _choice(place: Place, hint: Any, choices: tuple[str, ...]) -> Any:
    text = text_at(place)
    if text not in choices:
        raise place.fault(f"{quoted(text)} is not allowed here; {suggestion(text, choices)}")
    return hint(text) if isinstance(hint, EnumType) else text


def _is_written(field: FieldInfo, node: Node | None) -> bool:
    """Tells whether a field is to be decoded from the file. A key with no value mostly leaves it at its default."""
    if node is None:
        return False
    if node.value is not None:
        return True
    blank_means_none = field.default is UNSET
    blank_is_refused = field.type is Namespaces or _has_marker(field.type, (NotBlank, Explicit))
    return field.required or blank_means_none or blank_is_refused


def _construct(place: Place, settings: type[Settings], values: Mapping[str, Any]) -> Settings:
    """Makes the settings, which runs their own checks. What a check raises becomes a fault at the right place."""
    try:
        return settings(**values)
    except Invalid as fault:
        raise place.at(*fault.at).fault(str(fault)) from None
    except ValueError as fault:
        raise place.fault(str(fault)) from None
    except Exception as bug:
        is_our_bug = settings.__module__.startswith("reconcilers.")
        if is_our_bug:
            raise
        raise place.fault(f"{place_of(bug)}: checking these settings raised {type(bug).__name__}") from None
