"""One trial serves all the writes that the server can be expected to treat alike."""

from collections.abc import Hashable, Iterator
from typing import Any

import msgspec

from reconcilers.model.objects import Obj, Ref
from reconcilers.plan.any_kind.comparison import Comparison, FactFinder
from reconcilers.plan.any_kind.content import Content
from reconcilers.plan.any_kind.record import Record, fact, identity
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import FieldPath, patched


class TrialResult:
    """What the server made of one write."""

    def __init__(self, content: Content, answer: Obj) -> None:
        found = FactFinder(content, answer)
        self.facts, self._named = frozenset(found.facts), found.named
        self._rewritten = {path: list(_values_at(content.fields, path)) for path in found.rewritten}

    def covers(self, content: Content) -> bool:
        """For a write of the same sort. What the server rewrites in one value says nothing about another."""
        return all(list(_values_at(content.fields, path)) == values for path, values in self._rewritten.items())

    def record(self, ref: Ref, content: Content) -> Record:
        return Record(identity(ref), fact(content.fields), self.facts)

    def came_true(self, content: Content, stored: Obj, record: Record) -> bool:
        comparison = Comparison(content, stored, record)
        return not comparison.edits and comparison.named == self._named


def as_sent(change: Change, live: Obj | None) -> Obj:
    """What a write leaves on a server that stores just what it is sent."""
    obj: Obj = change.body or patched(live, change.payload)
    if not change.recorded:
        return obj
    return TrialResult(change.content, obj).record(change.ref, change.content).put_into(obj)


def sort_of(change: Change, content: Content) -> Hashable:
    """Equal for writes that differ only in words, such as the name of a team."""
    edits = [(edit.path, _blurred(edit.before)) for edit in change.edits]
    before = Record.of(change.live).facts if change.live else None
    shape = msgspec.json.encode((_blurred(content.fields), edits), order="sorted")
    return change.action, change.ref.api_version, change.ref.kind, shape, before


def _blurred(value: Any) -> Any:
    """Quantities, durations and empty text are what servers rewrite, and none starts with a letter."""
    if isinstance(value, dict):
        return {key: _blurred(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_blurred, value))
    return "word" if isinstance(value, str) and value[:1].isalpha() else value


def _values_at(value: Any, keys: FieldPath) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _values_at(item, keys)
    elif not keys:
        yield value
    elif isinstance(value, dict) and keys[0] in value:
        yield from _values_at(value[keys[0]], keys[1:])
