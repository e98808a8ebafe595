"""Walks wanted content and a live object side by side, and works out what the object should become.

Each step gives the value that its field should have: the live one itself if that can stay, and None if it should go.
"""

from functools import cached_property
from typing import Any

from reconcilers.model.objects import Obj
from reconcilers.plan.any_kind.content import IDENTITY, SERVERS_METADATA, Content
from reconcilers.plan.any_kind.managers import Managers, Writers, has_foreign_fields
from reconcilers.plan.any_kind.pairing import pair_items
from reconcilers.plan.any_kind.record import Fact, Record, fact
from reconcilers.plan.diff import Edit, FieldPath

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_FINALIZERS = ("metadata", "finalizers")


def is_settled(content: Content, live: Obj, record: Record) -> bool:
    """True only where a Comparison would find nothing: we wrote just this, it is all there, and nobody has added."""
    return _is_within(content.fields, live) and record.content == fact(content.fields) and not has_foreign_fields(live)


def _is_within(wanted: Any, live: Any) -> bool:
    if type(wanted) is not type(live):
        return False
    if type(wanted) is dict:
        return all(map(_is_within, wanted.values(), map(live.get, wanted)))
    if type(wanted) is list:
        return len(wanted) == len(live) and all(map(_is_within, wanted, live))
    return bool(wanted == live)


class Comparison:
    def __init__(self, content: Content, live: Obj, record: Record) -> None:
        self.outdated = record.content != fact(content.fields)  # the record is for other content, or is missing
        self.edits: list[Edit] = []  # the values that change, and no defaults
        self.named: list[FieldPath] = []  # where the wanted values are in the live object
        self._live, self._record, self._ignored = live, record, content.ignored
        self._suspicious = self._minds_additions()
        self._metadata = {k: v for k, v in live["metadata"].items() if k not in (*IDENTITY, *SERVERS_METADATA)}
        left = [key for key in live if key not in content.fields and self._was_named((key,))]
        self._targets = {key: self._top_level(key, content.fields.get(key)) for key in (*content.fields, *left)}

    @property
    def patch(self) -> Obj:
        """Beyond the edits, it takes out old defaults, so that the server fills in those of a new object."""
        before = {key: self._live.get(key) for key in self._targets} | {"metadata": self._metadata}
        return _merge_patch(before, self._targets)

    def _minds_additions(self) -> bool:
        return self.outdated or has_foreign_fields(self._live)

    def _is_rewrite(self, path: FieldPath, wanted: Any, stored: Any) -> bool:
        """Whether this is what the server made of our value."""
        return rewrite(path, wanted, stored) in self._record.facts

    def _is_servers(self, path: FieldPath, value: Any) -> bool:
        """Whether the server added this to our last write, whoever manages it now."""
        return addition(path, value) in self._record.facts

    def _was_named(self, path: FieldPath) -> bool:
        return self.outdated and naming(path) in self._record.facts

    @cached_property
    def _managers(self) -> Managers:
        return Managers(self._live)

    def _top_level(self, key: str, wanted: Any) -> Any:
        live, edits = self._metadata if key == "metadata" else self._live.get(key), len(self.edits)
        if wanted is None:
            target = self._unnamed((key,), live)
        else:
            self.named.append((key,))
            target = self._value((key,), wanted, live)
        return target if len(self.edits) > edits else live  # old defaults alone are no reason to touch it

    # What is wanted

    def _value(self, path: FieldPath, wanted: Any, live: Any) -> Any:
        if path == _FINALIZERS:
            return self._finalizers(wanted, live or [])
        if isinstance(wanted, dict) and isinstance(live, dict):
            return self._mapping(path, wanted, live)
        if isinstance(wanted, list) and isinstance(live, list) and not _is_one_value(wanted):
            return self._list(path, wanted, live)
        self.named.append(path)
        if _equal(wanted, live) or self._is_rewrite(path, wanted, live):
            return live
        self.edits.append(Edit(path, live, wanted))
        return wanted

    def _mapping(self, path: FieldPath, wanted: Obj, live: Obj) -> Obj:
        if not wanted:
            self.named.append(path)
        target = {key: self._value((*path, key), value, live.get(key)) for key, value in wanted.items()}
        if self._suspicious:
            target |= {key: self._unnamed((*path, key), value) for key, value in live.items() if key not in wanted}
        return _updated(live, target)

    def _list(self, path: FieldPath, wanted: list[Any], live: list[Any]) -> list[Any]:
        edits, pairs = len(self.edits), pair_items(wanted, live)
        placed: dict[int, tuple[int, Any]] = {}  # by live position: the wanted position, and the item
        for index, (at, guessed) in sorted(pairs.items()):
            before = len(self.edits)
            item = self._value((*path, at), wanted[index], live[at])
            if guessed and len(self.edits) > before and not self._may_become_ours((*path, at)):
                del self.edits[before:]
            else:
                self.named.append((*path, at))
                placed[at] = index, item

        order = [index for _, (index, _) in sorted(placed.items())]
        if order != sorted(order) and not self._is_rewrite(path, "order", order):
            self.edits.append(Edit(path, [wanted[i] for i in order], [wanted[i] for i in sorted(order)]))
        others = {at: item for at, item in enumerate(live) if at not in placed}
        target = dict(placed.values())
        staying = {at: self._unnamed((*path, at), item) for at, item in others.items()} if self._suspicious else others
        for index in sorted(set(range(len(wanted))) - set(order)):
            # The server may have made it into one of the others, so the record holds only while those stay.
            if not self._is_rewrite(path, wanted[index], list(others.values())):
                self.edits.append(Edit((*path, index), None, target.setdefault(index, wanted[index])))

        if len(self.edits) > edits and self._managers.of_whole(path):
            return wanted  # its defaults cannot be told from the rest, and only a new list gets new ones
        return _same_if_equal(live, _interleaved(target, staying, {at: index for at, (index, _) in placed.items()}))

    def _may_become_ours(self, item: FieldPath) -> bool:
        """A webhook's item must not be turned into one that we have only just named."""
        return naming(item) in self._record.facts or Writers.OTHERS in self._managers.of(item)

    def _finalizers(self, wanted: list[str], live: list[str]) -> list[str]:
        """A set, in which other people's entries come and go."""
        self.named += ((*_FINALIZERS, name) for name in wanted)
        target = [name for name in live if name in wanted or not self._was_named((*_FINALIZERS, name))]
        target += (name for name in wanted if name not in live and not self._is_rewrite(_FINALIZERS, name, None))
        if target == live:
            return live
        self.edits.append(Edit(_FINALIZERS, live, target))
        return target

    # What is not

    def _unnamed(self, path: FieldPath, live: Any) -> Any:
        if live is None or path[-1] == RESTARTED_AT or (self._ignored and _dotted(path) in self._ignored):
            return live
        if path == _FINALIZERS:
            return self._finalizers([], live)
        has_parts = live and isinstance(live, dict | list) and not _is_one_value(live)
        if (not has_parts or isinstance(path[-1], int)) and self._goes(path, live):
            return None
        if not has_parts:
            return live
        if isinstance(live, dict):
            return _updated(live, {key: self._unnamed((*path, key), value) for key, value in live.items()}) or None
        edits = len(self.edits)
        items = [self._unnamed((*path, index), item) for index, item in enumerate(live)]
        if self._managers.of_whole(path) and (len(self.edits) > edits or self._is_old_default(path)):
            return None
        return _same_if_equal(live, [item for item in items if item is not None]) or None

    def _goes(self, path: FieldPath, live: Any) -> bool:
        """Judges one value, or one item of a list as a whole."""
        writers = Writers.NOBODY if path[0] == "metadata" else self._managers.of(path)
        if Writers.KUBERNETES in writers:
            return False
        # A webhook's item may have moved to where one of ours was.
        moved_in = self._managers.known and not writers and any(isinstance(step, int) for step in path)
        if self._was_named(path) and not moved_in:
            self.edits.append(Edit(path, self._named_part(path, live), None))
            return True
        if writers and not self._is_servers(path, live) and Writers.OTHERS in writers:
            self.edits.append(Edit(path, live, None))
            return True
        return self._is_old_default(path)

    def _is_old_default(self, path: FieldPath) -> bool:
        writers = self._managers.exactly(path)
        return self.outdated and bool(writers) and Writers.KUBERNETES not in writers

    def _named_part(self, path: FieldPath, live: Any) -> Any:
        """An item that is no longer wanted is shown as it was written, without its defaults."""
        if not live or not isinstance(live, dict | list) or _is_one_value(live):
            return live if self._was_named(path) else None
        steps = live.items() if isinstance(live, dict) else enumerate(live)
        parts = {step: part for step, value in steps if (part := self._named_part((*path, step), value)) is not None}
        if not parts and not self._was_named(path):
            return None
        return parts if isinstance(live, dict) else list(parts.values())


class FactFinder(Comparison):
    """Compares content with the server's answer to writing it, where each difference is the server's doing."""

    def __init__(self, content: Content, answer: Obj) -> None:
        self.rewritten: set[FieldPath] = set()
        self.facts: set[Fact] = set()
        super().__init__(content, answer, Record(content=fact(content.fields)))
        self.facts.update(map(naming, self.named))

    def _minds_additions(self) -> bool:
        return True

    def _is_rewrite(self, path: FieldPath, wanted: Any, stored: Any) -> bool:
        self.rewritten.add(_keys(path))
        self.facts.add(rewrite(path, wanted, stored))
        return True

    def _is_servers(self, path: FieldPath, value: Any) -> bool:
        self.facts.add(addition(path, value))
        return True


def naming(path: FieldPath) -> Fact:
    return fact("named", path)


def rewrite(path: FieldPath, wanted: Any, stored: Any) -> Fact:
    return fact("rewritten", _keys(path), wanted, stored)


def addition(path: FieldPath, value: Any) -> Fact:
    return fact("added", _keys(path), value)


def _keys(path: FieldPath) -> FieldPath:
    """Without positions, so that a fact still holds once its item has moved."""
    return tuple(step for step in path if isinstance(step, str))


def _dotted(path: FieldPath) -> str:
    return ".".join(step if isinstance(step, str) else "[]" for step in path)


def _is_one_value(value: Any) -> bool:
    """A list of plain values, such as `args`, has no parts that could be told apart."""
    return bool(value) and isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)


def _equal(wanted: Any, live: Any) -> bool:
    """To Python, False is 0."""
    if isinstance(wanted, list):
        return wanted == live and all(map(_equal, wanted, live))
    return bool(wanted == live) and isinstance(wanted, bool) == isinstance(live, bool)


def _updated(live: Obj, target: Obj) -> Obj:
    if all(value is live.get(key) for key, value in target.items()):
        return live
    return {key: value for key, value in (live | target).items() if value is not None}


def _same_if_equal(live: list[Any], target: list[Any]) -> list[Any]:
    same = len(live) == len(target) and all(one is other for one, other in zip(live, target, strict=True))
    return live if same else target


def _interleaved(wanted: dict[int, Any], others: dict[int, Any], positions: dict[int, int]) -> list[Any]:
    """The wanted items in their order, with each other item still behind the one that it followed."""
    ranked, follows = [((index, -1), item) for index, item in wanted.items()], -1
    for at in sorted({*others, *positions}):
        follows = positions.get(at, follows)
        if others.get(at) is not None:
            ranked.append(((follows, at), others[at]))
    return [item for _, item in sorted(ranked, key=lambda entry: entry[0])]


def _merge_patch(live: Obj, target: Obj) -> Obj:
    patch = dict.fromkeys(key for key, value in live.items() if value is not None and key not in target)
    for key, value in target.items():
        if value is not (before := live.get(key)):
            patch[key] = _merge_patch(before, value) if isinstance(before, dict) and isinstance(value, dict) else value
    return patch
