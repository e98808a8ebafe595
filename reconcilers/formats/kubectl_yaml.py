"""Reads YAML as kubectl does: go-yaml's version 1.1, turned into JSON's types.

It serves for manifests, kubeconfigs and the answers of exec plugins. A scalar that may be a number or a boolean is read
as `Unquoted` text, and `typed` gives it its meaning where the caller wants that.
"""

import base64
import math
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from reconcilers.formats.text import BadDocument
from reconcilers.formats.yaml_events import KEY_IS_NO_TEXT, MAX_NODES, NULLS, TAG, Event, Pair, YamlReader, line_of
from reconcilers.model.text import quoted

_TRUE = ("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON")
_FALSE = ("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF")
_BOOLEANS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_NUMBER_STARTS = "+-.0123456789"
_INTEGER = re.compile(r"[-+]?(?:(?P<octal>0[0-7]*)|0x[0-9a-f]+|0o[0-7]+|0b[01]+|[1-9][0-9]{0,19})", re.IGNORECASE)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_TYPED_TAGS = {TAG + name for name in ("int", "float", "bool", "null")}
# kubectl splits a file at these lines too, and reads each part as a file, which may start with a byte-order mark.
_ODD_SEPARATOR = re.compile("\n---(?:#.*\n\ufeff?|[ \t]*(?:#.*)?\r?\n\ufeff)")


class Unquoted(str):
    """This text may stand for a number or a boolean. Where only text will do, it is still as it was written."""

    __slots__ = ()


def meaning(text: str) -> Any:
    """Gives the boolean, the number or the text that kubectl makes of unquoted text."""
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    digits = _without_underscores(text)
    if integer := _INTEGER.fullmatch(digits):
        base = 8 if integer["octal"] else 0  # with 0, the prefix tells the base
        whole = int(digits, base)
        if -(2**63) <= whole < 2**64:
            return whole
    if _FLOAT.fullmatch(digits):
        number = float(digits)
        if number.is_integer() and abs(number) < 2**63:
            return int(number)
        if math.isfinite(number):
            return number
    return str(text)


def _without_underscores(text: str) -> str:
    """A number may have underscores anywhere but at its start. If it starts with a dot, only between digits."""
    if text.startswith("."):
        return re.sub(r"(?<=\d)_(?=\d)", "", text)
    return text[:1] + text[1:].replace("_", "")


def typed(value: Any, meaning: Callable[[str], Any] = meaning) -> Any:
    """Gives a copy in which each Unquoted text has its meaning, and in which aliases share no part."""
    if isinstance(value, dict):
        return {key: typed(item, meaning) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item, meaning) for item in value]
    return meaning(value) if isinstance(value, Unquoted) else value


def first_document(text: str) -> Any:
    """Gives the first document that is not empty, as for a kubeconfig or a plugin's answer. The rest is not parsed."""
    for _, value in _KubectlReader(text).documents():
        if value is not None:
            return value
    return None


def manifests(text: str) -> Iterator[tuple[int, Any]]:
    """Gives the first line and the value of each document."""
    plainly_separated = _ODD_SEPARATOR.sub("\n---\n", text)
    return _ManifestReader(plainly_separated, len(text) + MAX_NODES).documents()


class _KubectlReader(YamlReader[Any]):
    def scalar(self, event: Event) -> Any:
        text = event.value
        may_be_other_than_text = event.tag in _TYPED_TAGS if event.tag else not event.style
        if may_be_other_than_text:
            if text in NULLS:
                return None
            if text[0] in _NUMBER_STARTS or text in _BOOLEANS:
                return Unquoted(text)
            return text
        if event.tag == f"{TAG}binary":
            return _decoded_binary(event)
        return text

    def sequence(self, event: Event, items: list[Any]) -> Any:
        return items

    def mapping(self, event: Event, pairs: Iterator[Pair[Any]], depth: int) -> Any:
        """If a key is given twice, the last value wins, even if it comes from a merge."""
        result: dict[str, Any] = {}
        for key_event, key, value in pairs:
            if key == "<<" and _is_merge_key(key_event):
                _merge_into(result, value, line_of(key_event))
            elif type(key) is str:  # and so not Unquoted
                result[sys.intern(key)] = value
            else:
                result[_as_key(key, line_of(key_event))] = value
        return result


class _ManifestReader(_KubectlReader):
    def mapping(self, event: Event, pairs: Iterator[Pair[Any]], depth: int) -> Any:
        if depth == 0:
            pairs = _each_key_once(pairs)
        return super().mapping(event, pairs, depth)


def _decoded_binary(event: Event) -> str:
    try:
        return base64.b64decode("".join(event.value.split()), validate=True).decode(errors="replace")
    except ValueError:
        raise BadDocument("what follows !!binary is not base64", line_of(event)) from None


def _is_merge_key(key_event: Event) -> bool:
    """Tells a `<<` that merges from one that is an ordinary key, as it is in quotes or from an alias."""
    if not isinstance(key_event, yaml.ScalarEvent):
        return False
    is_plain = key_event.implicit[0]
    return bool(is_plain or key_event.tag == f"{TAG}merge")


def _merge_into(result: dict[str, Any], value: Any, line: int) -> None:
    bases = value if isinstance(value, list) else [value]
    for base in reversed(bases):  # so that the first of them wins
        if not isinstance(base, dict):
            raise BadDocument("only mappings can be merged with <<", line)
        result.update(base)


def _each_key_once(pairs: Iterator[Pair[Any]]) -> Iterator[Pair[Any]]:
    """Refuses a repeated key. kubectl would lose the first of two joined dumps without a word."""
    lines: dict[str, int] = {}
    for key_event, key, value in pairs:
        if isinstance(key, str) and key != "<<":
            line = line_of(key_event)
            if key in lines:
                repeated = f"the key {quoted(key)} is already on line {lines[key]}"
                raise BadDocument(f"{repeated}: if two dumps were joined, put a line --- between them", line)
            lines[key] = line
        yield key_event, key, value


def _as_key(key: Any, line: int) -> str:
    """JSON's keys are text, so `on` becomes "true" and `0x10` becomes "16"."""
    if not isinstance(key, Unquoted):
        raise BadDocument(KEY_IS_NO_TEXT, line)
    match meaning(key):
        case bool(flag):
            return str(flag).lower()
        case float(number):
            return f"{number:g}"
        case other:
            return str(other)
