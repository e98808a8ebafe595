"""Reads our own YAML files, strictly, into nodes that remember their line and keep every scalar as text.

The configuration's decoder turns the nodes into settings. Files that kubectl reads too go through `kubectl_yaml.py`.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.formats.text import BadDocument, decode_text
from reconcilers.formats.yaml_events import KEY_IS_NO_TEXT, NULLS, TAG, Event, Pair, YamlReader, line_of
from reconcilers.model.text import quoted

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

_TAGS = {TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map")}


class Node(Struct):
    value: "str | list[Node] | dict[str, Node] | None"
    line: int  # for a mapping's value, the line of its key
    plain: bool = False  # unquoted, so it may stand for a number or a boolean

    def __repr__(self) -> str:
        return f"Node(line={self.line})"


def parse(content: bytes) -> Node:
    """Gives the one document in a file. An empty file gives a node whose value is None."""
    reader = _StrictReader(decode_text(content))
    documents = [node for _, node in reader.documents() if node.value is not None]
    if len(documents) > 1:
        raise BadDocument("a second YAML document starts here, and only one is read", documents[1].line)
    return documents[0] if documents else Node(None, 1)


class _StrictReader(YamlReader[Node]):
    def scalar(self, event: Event) -> Node:
        plain = not event.style and event.tag != f"{TAG}str"
        is_null = plain and event.value in NULLS
        return _node(event, None if is_null else event.value, plain)

    def sequence(self, event: Event, items: list[Node]) -> Node:
        return _node(event, items)

    def mapping(self, event: Event, pairs: Iterator[Pair[Node]], depth: int) -> Node:
        entries: dict[str, Node] = {}
        for key_event, key, value in pairs:
            line = line_of(key_event)
            if not isinstance(key.value, str):
                raise BadDocument(KEY_IS_NO_TEXT, line)
            if key.value in entries:
                raise BadDocument(f"the key {quoted(key.value)} is already on line {entries[key.value].line}", line)
            entries[key.value] = replace(value, line=line)
        if merge := entries.pop("<<", None):
            entries = _merged(entries, merge)
        return _node(event, entries)


def _merged(entries: dict[str, Node], merge: Node) -> dict[str, Node]:
    """Adds the mappings that `<<` names. A mapping's own keys win, and then those of the earlier base."""
    bases = merge.value if isinstance(merge.value, list) else [merge]
    for base in bases:
        if not isinstance(base.value, dict):
            raise BadDocument("only mappings can be merged with <<", merge.line)
        entries = base.value | entries
    return entries


def _node(event: Event, value: Any, plain: bool = False) -> Node:
    if event.tag and event.tag not in _TAGS:
        raise BadDocument("YAML tags are not supported: quote text that starts with !", line_of(event))
    return Node(value, line_of(event), plain)
