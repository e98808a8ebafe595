"""Reads our own files, strictly, into nodes that remember their line and keep every scalar as text."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.formats.text import BadDocument, decode_text
from reconcilers.formats.yaml_events import KEY_IS_NO_TEXT, NULLS, TAG, YamlReader, line_of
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
    """The one document in a file. An empty file gives a null."""
    documents = [node for _, node in _Strict(decode_text(content)).documents() if node.value is not None]
    if len(documents) > 1:
        raise BadDocument("a second YAML document starts here, and only one is read", documents[1].line)
    return documents[0] if documents else Node(None, 1)


class _Strict(YamlReader[Node]):
    def scalar(self, event: Any) -> Node:
        plain = not event.style and event.tag != f"{TAG}str"
        return _node(event, None if plain and event.value in NULLS else event.value, plain)

    def sequence(self, event: Any, items: list[Node]) -> Node:
        return _node(event, items)

    def mapping(self, event: Any, pairs: Iterator[tuple[Any, Node, Node]], depth: int) -> Node:
        own: dict[str, Node] = {}
        for start, key, value in pairs:
            line = line_of(start)
            if not isinstance(key.value, str):
                raise BadDocument(KEY_IS_NO_TEXT, line)
            if key.value in own:
                raise BadDocument(f"the key {quoted(key.value)} is already on line {own[key.value].line}", line)
            own[key.value] = replace(value, line=line)
        if merge := own.pop("<<", None):
            for base in merge.value if isinstance(merge.value, list) else [merge]:
                if not isinstance(base.value, dict):
                    raise BadDocument("only mappings can be merged with <<", merge.line)
                own = base.value | own
        return _node(event, own)


def _node(event: Any, value: Any, plain: bool = False) -> Node:
    if event.tag and event.tag not in _TAGS:
        raise BadDocument("YAML tags are not supported: quote text that starts with !", line_of(event))
    return Node(value, line_of(event), plain)
