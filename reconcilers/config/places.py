"""Says where in a file a value is, so that each fault in the configuration is named with its file, line and key."""

import re
from pathlib import Path
from typing import NamedTuple

from reconcilers.formats.documents import Node
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, shorten


class Place(NamedTuple):
    """A place is a YAML node, with the file that it is in and the keys and indexes that lead to it."""

    file: Path
    node: Node
    keys: tuple[str | int, ...] = ()

    def at(self, *keys: str | int) -> "Place":
        """Gives the place under these keys. One that is not in the file has no value, and is on its parent's line."""
        node = self.node
        for key in keys:
            node = _child(node, key)
        return Place(self.file, node, (*self.keys, *keys))

    def fault(self, message: str) -> BadInput:
        """Gives an error such as `config.yaml:5: reconcilers.root-ca.bundles[0].name: MESSAGE`."""
        where = f"{self.file}:{self.node.line}"
        if not self.keys:
            return BadInput(f"{where}: {message}")
        path = "".join(_step(key) for key in self.keys)
        return BadInput(f"{where}: {path[1:]}: {message}")  # less the dot before the first key


def _child(node: Node, key: str | int) -> Node:
    children = node.value
    if isinstance(children, dict) and isinstance(key, str) and key in children:
        return children[key]
    if isinstance(children, list) and isinstance(key, int) and 0 <= key < len(children):
        return children[key]
    return Node(None, node.line)


def _step(key: str | int) -> str:
    if isinstance(key, int):
        return f"[{key}]"
    needs_no_quotes = re.fullmatch(r"\w[\w./-]*", key)
    return f".{shorten(key, 70)}" if needs_no_quotes else f".{quoted(key)}"
