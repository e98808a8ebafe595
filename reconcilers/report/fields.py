"""Words the changed fields of one change as lines of a diff."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from reconcilers.core.changes import PEM_CERTIFICATE, Change, Hidden
from reconcilers.core.diff import Edit, FieldPath, canonical
from reconcilers.core.objects import Obj
from reconcilers.core.ownership import LABELS, MANAGED_BY, OWNER, SOURCE
from reconcilers.core.text import counted, shorten

_MARKS = {("labels", MANAGED_BY), ("labels", OWNER), ("annotations", SOURCE), ("annotations", LABELS)}
_LONGEST_VALUE = 200


class Line(NamedTuple):
    sign: Literal["+", "-", "~", " "]
    text: str


def field_lines(change: Change, *, verbose: bool) -> Iterator[Line]:
    for edit in change.shown():
        if verbose or change.action != "create" or edit.path[1:] not in _MARKS:  # every new object has them
            yield from _lines(edit, change)


def field_name(path: FieldPath) -> str:
    return "".join(f".{key}" if re.fullmatch(r"\w+", key) else f'["{key}"]' for key in path).removeprefix(".")


def _lines(edit: Edit, change: Change) -> Iterator[Line]:
    name = field_name(edit.path)
    if isinstance(edit.before, list | None) and isinstance(edit.after, list | None):
        yield from _list_lines(edit, name, change)
    elif edit.before is None:
        yield Line("+", f"{name}: {_value(edit.after)}")
    elif edit.after is None:
        yield Line("-", f"{name}: {_value(edit.before)}")
    elif (before := _value(edit.before)) == (after := _value(edit.after)):
        yield Line("~", f"{name}: changed, {after}")
    else:
        yield Line("~", f"{name}: {before} -> {after}")


def _list_lines(edit: Edit, name: str, change: Change) -> Iterator[Line]:
    before, after = ({canonical(item): item for item in side or []} for side in (edit.before, edit.after))
    owners = edit.path == ("metadata", "ownerReferences")

    def show(item: Any) -> str:
        return _owner(item, change) if owners else _value(item)

    gone = [show(item) for key, item in before.items() if key not in after]
    come = [show(item) for key, item in after.items() if key not in before]
    yield from (Line("-", f"{name}: {text}") for text in gone if text not in come)
    yield from (Line("~" if text in gone else "+", f"{name}: {text}") for text in come)
    if not gone and not come:
        yield Line("~", f"{name}: repeated entries are removed")


def _owner(reference: Obj, change: Change) -> str:
    """No uid and no namespace's name, so that equal changes in many namespaces read the same."""
    if (reference["kind"], reference["name"]) == ("Namespace", change.ref.namespace):
        return "its Namespace"
    return f"{reference['kind']} {reference['name']}"


def _value(value: Any) -> str:
    if isinstance(value, Hidden):
        return "(hidden)"
    if not isinstance(value, str):
        return _flow(value)
    if certificates := value.count(PEM_CERTIFICATE):
        return f"({counted(certificates, 'certificate')})"
    return f'"{shorten(value, _LONGEST_VALUE)}"'


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_flow(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return shorten(str(value), _LONGEST_VALUE) or '""'
