"""A change is all that is to happen to one object, as plain data."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from reconcilers.model.intents import Grounds, Origin, Trust
from reconcilers.model.notes import Note
from reconcilers.model.objects import Identity, Obj, Redacted, Ref, dig
from reconcilers.model.ownership import is_paused
from reconcilers.plan.any_kind.content import Content
from reconcilers.plan.diff import Edit, canonical, leaves, merge_patch, patched, same

Action = Literal["create", "update", "replace", "delete"]

ACTIONS: tuple[Action, ...] = ("create", "update", "replace", "delete")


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
    grounds: Grounds = Grounds()  # of a deletion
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

    def fields(self) -> Iterator[Edit]:
        """Gives the changed fields one by one. Their values may be secret, so output takes them from `secrecy`."""
        edits: Iterable[Edit] = self.edits
        if self.action == "create":
            edits = (edit for edit in _initial_fields(self.payload) if self.recorded or not same(None, edit.after))
        return _parts(edits) if self.recorded else leaves(edits)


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
