"""Splits a file of manifests into its objects, as kubectl does: YAML or JSON, several documents, and Lists."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from reconcilers.formats.kubectl_yaml import manifests, typed
from reconcilers.formats.nesting import capped
from reconcilers.formats.text import BadDocument, decode_text
from reconcilers.model.objects import Redacted

SUFFIXES = (".yaml", ".yml", ".json")


class Found(NamedTuple):
    """A document, or an item of one."""

    value: Any
    place: str
    is_yaml: bool
    line: int = 1


class Manifest(Redacted, frozen=True):
    """One object in a file that the configuration names. Nothing in it is checked yet."""

    value: Any
    file: Path
    line: int
    text: str  # of the whole file

    def place(self, fragment: str = "") -> str:
        """File and line of some of its text, however that is quoted or folded in the file."""
        noise = r"""[\s'"\\]*"""
        rest = self.text.split("\n", self.line - 1)[-1]
        pattern = noise.join(map(re.escape, re.sub(noise, "", fragment)[:200]))
        uncommented = re.sub(r"(?m)^ *#.*", lambda comment: " " * len(comment[0]), rest)
        found = re.search(pattern, uncommented) or re.search(pattern, rest)  # a script's comment is no YAML comment
        lines_before = rest.count("\n", 0, found.start()) if found else 0
        return f"{self.file}:{self.line + lines_before}"


def parse_manifests(file: Path, content: bytes) -> list[Manifest]:
    text = decode_text(content)
    if not text.strip():  # as a failed command leaves the file that it was to write
        raise ValueError("it is empty: if it is meant to have no templates, put a comment in it")
    found = (each for document in documents(text) if document.value is not None for each in objects(document))
    return [Manifest(typed(each.value), file, each.line, text) for each in found]


def documents(text: str) -> Iterator[Found]:
    try:
        values = msgspec.json.Decoder().decode_lines(capped(text.encode()))  # any white space may part them
    except (msgspec.DecodeError, RecursionError) as fault:
        byte = re.search(r"byte (\d+)", str(fault))
        return _yaml_documents(text, text.encode().count(b"\n", 0, int(byte[1]) if byte else None) + 1)
    return (Found(value, f"document {number}", is_yaml=False) for number, value in enumerate(values, 1))


def _yaml_documents(text: str, json_ends: int) -> Iterator[Found]:
    """If it is neither, the fault is that of the reading which got further."""
    try:
        yield from (Found(value, f"line {line}", is_yaml=True, line=line) for line, value in manifests(text))
    except BadDocument as fault:
        raise BadDocument("not valid JSON", json_ends) if json_ends > fault.line else fault from None


def objects(found: Found) -> Iterator[Found]:
    """A kind that merely ends in List, such as AllowList, is an object like any other."""
    document = found.value if isinstance(found.value, dict) else {}
    kind = document.get("kind")
    items = document.get("items", None if kind == "List" else "absent")
    if isinstance(kind, str) and kind.endswith("List") and isinstance(items, list | None):
        implied = {"apiVersion": document.get("apiVersion"), "kind": kind.removesuffix("List")}
        for number, item in enumerate(items or [], 1):
            whole = implied | item if kind != "List" and isinstance(item, dict) else item
            yield from objects(found._replace(value=whole, place=f"{found.place}, item {number}"))
    else:
        yield found
