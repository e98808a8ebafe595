"""Words one change as lines: what it means, and then its fields."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any, NamedTuple

from reconcilers.model.credentials import HIDDEN
from reconcilers.model.notes import AccessNote, OwnerNote, Sign
from reconcilers.model.objects import Obj, is_secret
from reconcilers.model.ownership import is_mark
from reconcilers.model.text import counted, shorten
from reconcilers.plan.any_kind.content import Content
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import Edit, FieldPath, canonical
from reconcilers.plan.secrecy import PEM_CERTIFICATE, Hidden, shown

_OWNERS = ("metadata", "ownerReferences")
_BASE64_PEM = "LS0tLS1CRUdJTi"  # "-----BEGIN"
_SUBJECTS = ("User", "Group", "ServiceAccount")
_LONGEST_VALUE = 200
_AMBIGUOUS = re.compile(r'^(true|false|null|-?\d*(\.\d+)?)$|[][{},"]|: |^\s|\s$')  # without quotes


class Line(NamedTuple):
    sign: Sign
    text: str


def note_lines(change: Change) -> Iterator[Line]:
    """The object's own namespace goes unnamed, so that equal changes in many namespaces read the same."""
    for note in change.notes:
        if isinstance(note, OwnerNote) and (note.kind, note.name) == ("Namespace", change.ref.namespace):
            note = note._replace(kind="its", name="Namespace")
        if isinstance(note, AccessNote) and change.recorded and note.namespace == change.ref.namespace != "":
            yield Line(note.sign, f"{note._replace(namespace='')} in its namespace")
            continue
        yield Line(note.sign, str(note))


def field_lines(change: Change, *, verbose: bool = False) -> Iterator[Line]:
    for edit in shown(change):
        if verbose or not _goes_without_saying(edit, change):
            yield from _lines(edit, change)


class Wording:
    """Words the fields of a new object only if they differ from those of the last one of its name."""

    def __init__(self, *, verbose: bool) -> None:
        self._verbose = verbose
        self._last: dict[tuple[str, str], tuple[object, Sequence[Line]]] = {}

    def fields(self, change: Change) -> Iterable[Line]:
        if self._verbose or change.action != "create":
            return field_lines(change, verbose=self._verbose)
        name = change.ref.kind, change.ref.name
        content = (
            change.ref.api_version,
            Content.of(change.payload).fields,
            change.presentation.secret_annotations,
            change.recorded,
        )
        if name not in self._last or self._last[name][0] != content:
            self._last[name] = content, list(field_lines(change))
        return self._last[name][1]


def _goes_without_saying(edit: Edit, change: Change) -> bool:
    """The notes have it, or every new object does."""
    if is_secret(change.ref) and edit.path[0] == "data":
        return True
    mark = edit.path[0] == "metadata" and is_mark(edit.keys[-1])
    return change.action == "create" and (mark or edit.path == _OWNERS)


def _field_name(path: FieldPath) -> str:
    def step(key: str | int) -> str:
        return f"[{key}]" if isinstance(key, int) else f".{key}" if re.fullmatch(r"\w+", key) else f'["{key}"]'

    return "".join(map(step, path)).removeprefix(".")


def _lines(edit: Edit, change: Change) -> Iterator[Line]:
    name = _field_name(edit.path)
    if change.recorded and edit.path != _OWNERS:
        yield from _exact_lines(edit, name)
    elif isinstance(edit.before, list | None) and isinstance(edit.after, list | None):
        yield from _list_lines(edit, name, change)
    else:
        yield _line(edit, name)


def _line(edit: Edit, name: str) -> Line:
    before, after = _value(edit.before), _value(edit.after)
    if edit.before is None or edit.after is None:
        return Line("+", f"{name}: {after}") if edit.before is None else Line("-", f"{name}: {before}")
    return Line("~", f"{name}: changed {after}" if before == after else f"{name}: {before} -> {after}")


def _exact_lines(edit: Edit, name: str) -> Sequence[Line]:
    """In any kind, order counts. A value that is too much for one line is compared piece by piece."""
    sides = [side for side in (edit.before, edit.after) if side is not None]
    if any(map(_is_long, sides)):
        return _piece_by_piece(name, _pieces(edit.before), _pieces(edit.after))
    return [_line(edit, name)]


def _is_long(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value) or len(_flow(value)) > _LONGEST_VALUE
    return isinstance(value, str) and _value(value).startswith('"') and ("\n" in value or len(value) > _LONGEST_VALUE)


def _pieces(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, str) and _value(value).startswith('"'):
        return value
    return tuple(map(_value, value if isinstance(value, list) else [] if value is None else [value]))


@lru_cache(maxsize=16)  # one file goes into thousands of namespaces
def _piece_by_piece(name: str, *sides: str | tuple[str, ...]) -> Sequence[Line]:
    before, after = (_rows(side) if isinstance(side, str) else side for side in sides)
    lines: list[Line] = []
    for verdict, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if verdict != "equal":
            lines += (Line("-", f"{name}: {piece}") for piece in before[start:end])
            lines += (Line("+", f"{name}: {piece}") for piece in after[new_start:new_end])
    return lines or [Line("~", f"{name}: changed, in a part that is not shown")]


def _rows(text: str) -> list[str]:
    return [f"| {row}" for row in re.findall(rf".{{1,{_LONGEST_VALUE}}}|^(?=\n)", text, re.MULTILINE)]


def _list_lines(edit: Edit, name: str, change: Change) -> Iterator[Line]:
    before, after = ({canonical(item): item for item in side or []} for side in (edit.before, edit.after))

    def show(item: Any) -> str:
        return _owner(item, change) if edit.path == _OWNERS else _value(item)

    gone = dict.fromkeys(show(item) for key, item in before.items() if key not in after)
    come = dict.fromkeys(show(item) for key, item in after.items() if key not in before)
    yield from (Line("-", f"{name}: {text}") for text in gone if text not in come)
    yield from (Line("~" if text in gone else "+", f"{name}: {text}") for text in come)
    if not gone and not come:
        yield Line("~", f"{name}: repeated entries are removed")


def _owner(reference: Obj, change: Change) -> str:
    if (reference["kind"], reference["name"]) == ("Namespace", change.ref.namespace):
        return "its Namespace"
    return f"{reference['kind']} {reference['name']}"


def _value(value: Any) -> str:
    match value:
        case Hidden():
            return HIDDEN
        case str() if certificates := value.count(PEM_CERTIFICATE):
            return f"({counted(certificates, 'certificate')})"
        case str():
            return "(PEM in base64)" if value.startswith(_BASE64_PEM) else f'"{shorten(value, _LONGEST_VALUE)}"'
        case {"type": kind, "status": status, "reason": reason, "message": message}:  # a condition
            return shorten(f"{kind}={status} ({reason}): {message}", _LONGEST_VALUE)
        case {"kind": kind, "name": name, **more} if kind in _SUBJECTS and more.keys() <= {"namespace", "apiGroup"}:
            return f"{kind} {value['namespace']}/{name}" if "namespace" in value else f"{kind} {name}"
    return _flow(value)


def _flow(value: Any) -> str:
    if isinstance(value, Hidden):
        return HIDDEN
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_flow(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    return f'"{shorten(value, _LONGEST_VALUE)}"' if _AMBIGUOUS.search(value) else shorten(value, _LONGEST_VALUE)
