"""Turns the events of PyYAML's parser into values, within limits. A subclass says what each kind of node means.

PyYAML's own loaders will not do. They have no limits, crash on deep nesting, quote the source (a token, perhaps) in
their errors, and hold a whole document as a graph of nodes, which takes gigabytes for a large dump.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import yaml

from reconcilers.formats.text import BadDocument

T = TypeVar("T")

MAX_DEPTH = 64
MAX_NODES = 250_000  # counted with aliases expanded

NULLS = frozenset(("", "~", "null", "Null", "NULL"))
TAG = "tag:yaml.org,2002:"
KEY_IS_NO_TEXT = "a key must be text: quote a value that starts with {"

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Anchored(NamedTuple):
    value: Any
    nodes: int
    height: int


def line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1


class YamlReader(ABC, Generic[T]):
    def __init__(self, text: str, max_nodes: int = MAX_NODES) -> None:
        self._text, self._max_nodes = text, max_nodes
        self._events: Iterator[Any] = yaml.parse(text, _PARSER)
        self._anchors: dict[str, _Anchored] = {}
        self._nodes = self._deepest = 0

    @abstractmethod
    def scalar(self, event: Any) -> T: ...

    @abstractmethod
    def sequence(self, event: Any, items: list[T]) -> T: ...

    @abstractmethod
    def mapping(self, event: Any, pairs: Iterator[tuple[Any, T, T]], depth: int) -> T:
        """Each pair comes after the event of its key."""

    def documents(self) -> Iterator[tuple[int, T]]:
        """Each with its first line. The text after a document is parsed only when the next is asked for."""
        try:
            for event in self._events:
                if isinstance(event, yaml.NodeEvent):
                    yield line_of(event), self._value(event, 0)
            return
        except yaml.YAMLError as failure:
            problem = _syntax_error(failure, self._text)
        raise problem

    def _value(self, event: Any, depth: int) -> T:
        if not event.anchor:
            return self._build(event, depth)
        if not isinstance(event, yaml.AliasEvent):
            nodes, deepest, self._deepest = self._nodes, self._deepest, depth
            value = self._build(event, depth)
            self._anchors[event.anchor] = _Anchored(value, self._nodes - nodes, self._deepest - depth)
            self._deepest = max(self._deepest, deepest)
            return value
        if not (anchored := self._anchors.get(event.anchor)):
            raise BadDocument("an alias names no earlier anchor: quote text that starts with *", line_of(event))
        self._count(event, anchored.nodes, depth + anchored.height)
        repeated: T = anchored.value
        return repeated

    def _build(self, event: Any, depth: int) -> T:
        if isinstance(event, yaml.ScalarEvent):
            # Long text counts for more, or a few aliases of it would fill the memory.
            self._count(event, 1 + len(event.value) // 256, depth)
            return self.scalar(event)
        self._count(event, 1, depth)
        if isinstance(event, yaml.SequenceStartEvent):
            return self.sequence(event, [self._value(child, depth + 1) for child in self._children()])
        pairs = ((k, self._value(k, depth + 1), self._value(next(self._events), depth + 1)) for k in self._children())
        return self.mapping(event, pairs, depth)

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, event: Any, nodes: int, depth: int) -> None:
        self._nodes += nodes
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise BadDocument(f"it is nested deeper than the limit of {MAX_DEPTH} levels", line_of(event))
        if self._nodes > self._max_nodes:
            limit = f"the limit of {self._max_nodes:,} values"
            raise BadDocument(f"with aliases expanded, it has more than {limit}", line_of(event))


def _syntax_error(failure: yaml.YAMLError, text: str) -> BadDocument:
    """PyYAML's complaint, without its excerpt of the source."""
    if not isinstance(failure, yaml.MarkedYAMLError) or failure.problem_mark is None:
        lines = text.split("\n")
        line = next((n for n, row in enumerate(lines, 1) if yaml.reader.Reader.NON_PRINTABLE.search(row)), 1)
        return BadDocument("not valid YAML: it holds a control character", line)
    mark, start = failure.problem_mark, failure.context_mark
    if text[mark.index : mark.index + 1] == "\t":
        return BadDocument("not valid YAML: indent with spaces, not tabs", mark.line + 1)
    for number, row in enumerate(text.split("\n")[: mark.line + 1], 1):
        if "\xa0" in row.partition("#")[0]:  # as pasted from a web page
            return BadDocument("not valid YAML: there is a no-break space here, where a plain one belongs", number)
    if "while scanning an alias" in str(failure.context):
        return BadDocument("not valid YAML: quote text that starts with *", mark.line + 1)
    if "${{" in text.split("\n")[min(mark.line, text.count("\n"))]:
        return BadDocument(f"not valid YAML: {failure.problem}; quote the value that has ${{{{ in it", mark.line + 1)
    context = f" ({failure.context} from line {start.line + 1})" if start and failure.context else ""
    return BadDocument(f"not valid YAML: {failure.problem}{context}", mark.line + 1)
