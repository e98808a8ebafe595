"""Turns the events of PyYAML's parser into values, within limits.

A subclass says what each kind of node means: `documents.py` has one for our files, and `kubectl_yaml.py` for kubectl's.

PyYAML's own loaders will not do. They have no limits, crash on deep nesting, quote the source (a token, perhaps) in
their errors, and hold a whole document as a graph of nodes, which takes gigabytes for a large dump.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import yaml

from reconcilers.formats.text import BadDocument

T = TypeVar("T")
Event = Any  # one of PyYAML's, whose attributes depend on its class
Pair = tuple[Event, T, T]  # an entry of a mapping: the event of its key, the key and the value

MAX_DEPTH = 64
MAX_NODES = 250_000  # counted with aliases expanded

NULLS = frozenset(("", "~", "null", "Null", "NULL"))
TAG = "tag:yaml.org,2002:"
KEY_IS_NO_TEXT = "a key must be text: quote a value that starts with {"

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Anchored(NamedTuple):
    """This is a value that aliases can repeat, with what each of them counts for against the limits."""

    value: Any
    nodes: int
    height: int  # how many levels it has below itself


def line_of(event: Event) -> int:
    return int(event.start_mark.line) + 1


class YamlReader(ABC, Generic[T]):
    def __init__(self, text: str, max_nodes: int = MAX_NODES) -> None:
        self._text = text
        self._max_nodes = max_nodes
        self._events: Iterator[Event] = yaml.parse(text, _PARSER)
        self._anchors: dict[str, _Anchored] = {}
        self._nodes = 0
        self._deepest = 0

    @abstractmethod
    def scalar(self, event: Event) -> T: ...

    @abstractmethod
    def sequence(self, event: Event, items: list[T]) -> T: ...

    @abstractmethod
    def mapping(self, event: Event, pairs: Iterator[Pair[T]], depth: int) -> T: ...

    def documents(self) -> Iterator[tuple[int, T]]:
        """Gives the first line and the value of each document. The next is parsed only when it is asked for."""
        try:
            for event in self._events:
                if isinstance(event, yaml.NodeEvent):
                    yield line_of(event), self._value(event, 0)
            return
        except yaml.YAMLError as failure:
            problem = _syntax_error(failure, self._text)
        raise problem  # outside the except block, so that PyYAML's excerpt of the source is not chained to it

    def _value(self, event: Event, depth: int) -> T:
        if not event.anchor:
            return self._build(event, depth)
        if isinstance(event, yaml.AliasEvent):
            return self._repeat(event, depth)
        return self._build_anchored(event, depth)

    def _build(self, event: Event, depth: int) -> T:
        if isinstance(event, yaml.ScalarEvent):
            # Long text counts for more, or a few aliases of it would fill the memory.
            self._count(event, 1 + len(event.value) // 256, depth)
            return self.scalar(event)
        self._count(event, 1, depth)
        if isinstance(event, yaml.SequenceStartEvent):
            return self.sequence(event, self._items(depth + 1))
        return self.mapping(event, self._pairs(depth + 1), depth)

    def _build_anchored(self, event: Event, depth: int) -> T:
        """Builds a value, and measures it for the aliases that may follow."""
        nodes_before = self._nodes
        deepest_before = self._deepest
        self._deepest = depth
        value = self._build(event, depth)
        self._anchors[event.anchor] = _Anchored(value, self._nodes - nodes_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _repeat(self, alias: Event, depth: int) -> T:
        anchored = self._anchors.get(alias.anchor)
        if not anchored:
            raise BadDocument("an alias names no earlier anchor: quote text that starts with *", line_of(alias))
        self._count(alias, anchored.nodes, depth + anchored.height)
        value: T = anchored.value
        return value

    def _items(self, depth: int) -> list[T]:
        items = []
        for event in self._events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            items.append(self._value(event, depth))
        return items

    def _pairs(self, depth: int) -> Iterator[Pair[T]]:
        for key_event in self._events:
            if isinstance(key_event, yaml.MappingEndEvent):
                break
            key = self._value(key_event, depth)
            value = self._value(next(self._events), depth)
            yield key_event, key, value

    def _count(self, event: Event, nodes: int, depth: int) -> None:
        """Counts some nodes at a depth against the limits."""
        self._nodes += nodes
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise BadDocument(f"it is nested deeper than the limit of {MAX_DEPTH} levels", line_of(event))
        if self._nodes > self._max_nodes:
            limit = f"the limit of {self._max_nodes:,} values"
            raise BadDocument(f"with aliases expanded, it has more than {limit}", line_of(event))


def _syntax_error(failure: yaml.YAMLError, text: str) -> BadDocument:
    """Words PyYAML's complaint without its excerpt of the source, and with advice for the usual mistakes."""
    rows = text.split("\n")
    if not isinstance(failure, yaml.MarkedYAMLError) or failure.problem_mark is None:
        return BadDocument("not valid YAML: it holds a control character", _line_of_control_character(rows))
    mark = failure.problem_mark
    line = mark.line + 1
    if text[mark.index : mark.index + 1] == "\t":
        return BadDocument("not valid YAML: indent with spaces, not tabs", line)
    for number, row in enumerate(rows[:line], 1):
        if "\xa0" in row.partition("#")[0]:  # as pasted from a web page
            return BadDocument("not valid YAML: there is a no-break space here, where a plain one belongs", number)
    if "while scanning an alias" in str(failure.context):
        return BadDocument("not valid YAML: quote text that starts with *", line)
    faulty_row = rows[min(mark.line, len(rows) - 1)]
    if "${{" in faulty_row:
        return BadDocument(f"not valid YAML: {failure.problem}; quote the value that has ${{{{ in it", line)
    start = failure.context_mark
    context = f" ({failure.context} from line {start.line + 1})" if start and failure.context else ""
    return BadDocument(f"not valid YAML: {failure.problem}{context}", line)


def _line_of_control_character(rows: list[str]) -> int:
    for number, row in enumerate(rows, 1):
        if yaml.reader.Reader.NON_PRINTABLE.search(row):
            return number
    return 1
