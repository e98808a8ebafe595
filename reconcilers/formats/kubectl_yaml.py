"""Reads YAML as kubectl does: go-yaml's version 1.1, turned into JSON's types."""

import base64
import math
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from reconcilers.formats.text import BadDocument
from reconcilers.formats.yaml_events import KEY_IS_NO_TEXT, MAX_NODES, NULLS, TAG, YamlReader, line_of
from reconcilers.model.text import quoted

_BOOLEANS = {
    spelling: word in ("y", "yes", "true", "on")
    for word in ("y", "yes", "true", "on", "n", "no", "false", "off")
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:(?P<octal>0[0-7]*)|0x[0-9a-f]+|0o[0-7]+|0b[01]+|[1-9][0-9]{0,19})", re.IGNORECASE)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_TYPED_TAGS = {TAG + name for name in ("int", "float", "bool", "null")}
# kubectl splits a file at these lines too, and reads each part as a file, which may start with a byte-order mark.
_ODD_SEPARATOR = re.compile("\n---(?:#.*\n\ufeff?|[ \t]*(?:#.*)?\r?\n\ufeff)")


class Unquoted(str):
    """Text that may stand for a number or a boolean. Where only text will do, it is still as it was written."""

    __slots__ = ()


def meaning(text: str) -> Any:
    """What kubectl makes of unquoted text."""
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    digits = re.sub(r"(?<=\d)_(?=\d)", "", text) if text.startswith(".") else text[:1] + text[1:].replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= whole < 2**64:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return str(text)


def typed(value: Any, meaning: Callable[[str], Any] = meaning) -> Any:
    """A copy with nothing Unquoted left in it, and no part that an alias shares."""
    if isinstance(value, dict):
        return {key: typed(item, meaning) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item, meaning) for item in value]
    return meaning(value) if isinstance(value, Unquoted) else value


def first_document(text: str) -> Any:
    """For a kubeconfig, or a plugin's answer. The rest is not even parsed."""
    return next((value for _, value in _Kubectl(text).documents() if value is not None), None)


def manifests(text: str) -> Iterator[tuple[int, Any]]:
    """Each document, with its first line."""
    return _Manifests(_ODD_SEPARATOR.sub("\n---\n", text), len(text) + MAX_NODES).documents()


class _Kubectl(YamlReader[Any]):
    def scalar(self, event: Any) -> Any:
        text = event.value
        if event.tag in _TYPED_TAGS if event.tag else not event.style:
            if text in NULLS:
                return None
            return Unquoted(text) if text[0] in "+-.0123456789" or text in _BOOLEANS else text
        if event.tag != f"{TAG}binary":
            return text
        try:
            return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
        except ValueError:
            raise BadDocument("what follows !!binary is not base64", line_of(event)) from None

    def sequence(self, event: Any, items: list[Any]) -> Any:
        return items

    def mapping(self, event: Any, pairs: Iterator[tuple[Any, Any, Any]], depth: int) -> Any:
        """The last word on a key wins, even if it comes from a merge."""
        result: dict[str, Any] = {}
        for start, key, value in pairs:
            if (
                key == "<<"
                and isinstance(start, yaml.ScalarEvent)
                and (start.implicit[0] or start.tag == f"{TAG}merge")
            ):
                for base in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise BadDocument("only mappings can be merged with <<", line_of(start))
                    result |= base
            else:
                result[sys.intern(key) if type(key) is str else _as_key(key, line_of(start))] = value
        return result


class _Manifests(_Kubectl):
    def mapping(self, event: Any, pairs: Iterator[tuple[Any, Any, Any]], depth: int) -> Any:
        return super().mapping(event, pairs if depth else _each_key_once(pairs), depth)


def _each_key_once(pairs: Iterator[tuple[Any, Any, Any]]) -> Iterator[tuple[Any, Any, Any]]:
    """kubectl would lose the first of two joined dumps without a word."""
    lines: dict[str, int] = {}
    for start, key, value in pairs:
        if isinstance(key, str) and key != "<<":
            if key in lines:
                repeated = f"the key {quoted(key)} is already on line {lines[key]}"
                raise BadDocument(f"{repeated}: if two dumps were joined, put a line --- between them", line_of(start))
            lines[key] = line_of(start)
        yield start, key, value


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
