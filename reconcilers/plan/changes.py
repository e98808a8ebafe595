"""A change is all that is to happen to one object, as plain data."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from reconcilers.model.intents import Origin, Trust
from reconcilers.model.notes import Note
from reconcilers.model.objects import Identity, Obj, Redacted, Ref, dig, is_secret
from reconcilers.plan.diff import Edit, canonical, leaves, merge_patch, patched, same
from reconcilers.plan.keeping.content import Content
from reconcilers.plan.keeping.record import RECORD
from reconcilers.plan.ownership import is_mark, is_paused

Action = Literal["create", "update", "replace", "delete"]

ACTIONS: tuple[Action, ...] = ("create", "update", "replace", "delete")
HIDDEN = "(hidden)"
PEM_CERTIFICATE = "-----BEGIN CERTIFICATE-----"


class Hidden(Struct, frozen=True):
    """Stands in for a value that must not be shown."""


class Job(NamedTuple):
    """One reconciler's work on one cluster. Jobs succeed and fail on their own."""

    cluster: str
    reconciler: str


class Change(Redacted, frozen=True):
    action: Action
    ref: Ref
    edits: tuple[Edit, ...] = ()  # of an update or a replace
    body: Obj | None = None  # of a create or a replace
    live: Obj | None = None  # as it was read. Its uid and version are the write's preconditions.
    wanted: Obj | None = None  # what the intent asked for
    held: bool = False
    after: tuple[Ref, ...] = ()
    revocation: "Change | None" = None  # the part that takes access away, and does not wait with the rest
    origin: Origin | None = None
    source: Identity | None = None
    emptied_rule: str = ""  # of a deletion: the rule that it was made for, if that now wants nothing at all
    notes: tuple[Note, ...] = ()
    inherited: Collection[str] = ()  # annotations whose new values come from the source
    trust: Trust | None = None
    stand_ins: Mapping[tuple[str, ...], str] = {}
    recorded: bool = False  # it is not written verbatim, so its write is tried first and carries a record
    ignored: Collection[str] = ()  # by that record
    patch: Obj | None = None  # of a recorded update, whose edits are only what there is to show
    premise: Any = None  # what else its id covers: the rules of a binding's role, or the salt of a new Secret

    @property
    def content(self) -> Content:
        assert self.wanted, "only what is wanted has content"
        return Content.of(self.wanted, self.ignored)

    @property
    def uid(self) -> str:
        return self.live["metadata"]["uid"] if self.live else ""

    @property
    def resource_version(self) -> str:
        return self.live["metadata"]["resourceVersion"] if self.live else ""

    @property
    def losses(self) -> tuple[Note, ...]:
        return tuple(note for note in self.notes if note.sign == "-")

    @property
    def takes_away(self) -> bool:
        if self.action != "update":
            return self.action != "create"
        return bool(self.revocation or self.losses) or any(
            map(_removes_part if self.recorded else _removes, self.edits)
        )

    @property
    def payload(self) -> Obj:
        """What is written, apart from the preconditions."""
        return self.body or (merge_patch(self.edits) if self.patch is None else self.patch)

    @property
    def essence(self) -> Obj:
        """The payload, with nothing random in it."""
        payload = self.payload
        steady = [Edit(path, None, text) for path, text in self.stand_ins.items() if dig(payload, path)]
        return patched(payload, merge_patch(steady)) if steady else payload

    def shown(self) -> Iterator[Edit]:
        """The changed fields, one by one, with nothing secret in them. All output is made from this."""
        edits: Iterable[Edit] = self.edits
        if self.action == "create":
            edits = (edit for edit in _initial_fields(self.payload) if self.recorded or not same(None, edit.after))
        for edit in _parts(edits) if self.recorded else leaves(edits):
            secret = is_secret(self.ref) and edit.path[0] not in ("metadata", "type")
            if (
                secret
                or edit.path[0] == "binaryData"
                or edit.path[-1] == RECORD
                or (self.recorded and edit.path[:2] == ("metadata", "annotations") and edit.path[-1] in self.inherited)
            ):
                yield Edit(edit.path, _hidden(edit.before), _hidden(edit.after))
            elif self.recorded:
                yield _without_keys(edit)
            elif edit.path[0] == "data":
                yield Edit(edit.path, _unless_key(edit.before), _unless_key(edit.after))
            elif edit.path[:2] == ("metadata", "annotations") and not is_mark(key := edit.path[2]):
                hide = _hidden if is_secret(self.ref) else _unless_key  # the old value may have been inherited too
                after = hide(edit.after) if key in self.inherited else edit.after
                yield _without_keys(Edit(edit.path, hide(edit.before), after))
            else:
                yield _without_keys(edit)


def change_to(live: Obj, action: Action, edits: tuple[Edit, ...] = (), body: Obj | None = None, **more: Any) -> Change:
    """A change to an object that exists. It is held if the object is paused."""
    return Change(action, Ref.of(live), edits, body, live, held=is_paused(live), **more)


def _removes(edit: Edit) -> bool:
    """Whether it takes out a key, or a binding's subject, or a role's rule."""
    if edit.path[0] in ("subjects", "rules"):
        return not set(map(canonical, edit.before or ())) <= set(map(canonical, edit.after or ()))
    return edit.after is None and edit.path[0] in ("data", "binaryData")


def _removes_part(edit: Edit) -> bool:
    if isinstance(edit.before, list) and isinstance(edit.after, list):
        return not set(map(canonical, edit.before)) <= set(map(canonical, edit.after))
    return edit.after is None and edit.path[0] != "metadata"


def _initial_fields(body: Obj) -> Iterator[Edit]:
    for key, value in body.items():
        if key not in ("apiVersion", "kind", "metadata"):
            yield Edit((key,), None, value)
    for key, value in body["metadata"].items():
        if key not in ("name", "namespace"):
            yield Edit(("metadata", key), None, value)


def _parts(edits: Iterable[Edit]) -> Iterator[Edit]:
    """One edit for each key of a new mapping, but not of a list's item. `{}` is a value, and is shown."""
    for edit in edits:
        if edit.before is None and edit.after and isinstance(edit.after, dict) and isinstance(edit.path[-1], str):
            yield from _parts(Edit((*edit.path, key), None, value) for key, value in edit.after.items())
        else:
            yield edit


def _without_keys(edit: Edit) -> Edit:
    """A ConfigMap's old text loses only its doubtful lines, so that the others can still be compared."""
    before, after = (Hidden() if "PRIVATE KEY" in str(side) else side for side in (edit.before, edit.after))
    if edit.path[0] == "data" and isinstance(before, str) and _may_be_a_key(before):
        staying = set(after.split("\n")) if isinstance(after, str) else set()
        lines = [line if line in staying or not _may_be_a_key(line) else HIDDEN for line in before.split("\n")]
        before = "\n".join(lines) if len(lines) > 1 else Hidden()
    return Edit(edit.path, before, after)


def _hidden(value: Any) -> Hidden | None:
    return None if value is None else Hidden()


def _unless_key(value: Any) -> Any:
    return Hidden() if _may_be_a_key(value) else value


def _may_be_a_key(value: Any) -> bool:
    """People paste keys and tokens into ConfigMaps too. Of certificates, only a count is ever shown."""
    text = str(value)
    return "PRIVATE KEY" in text or (PEM_CERTIFICATE not in text and bool(re.search(r"[\w+/=.-]{20}", text)))
