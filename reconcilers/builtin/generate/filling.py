"""Turns a template's value into a function that fills in its expressions. Results go in as values, never parsed."""

from collections.abc import Callable, Sequence
from typing import Any

from reconcilers.toolkit.expressions.expressions import OPEN, Expression, Scope, split
from reconcilers.toolkit.expressions.faults import BadTemplate
from reconcilers.toolkit.expressions.results import result_as_text
from reconcilers.toolkit.objects import Manifest, Obj
from reconcilers.toolkit.text import quoted

Fill = Callable[[Scope], Any]  # gives None for a key, a value or an item that is to be left out


def has_expression(value: Any) -> bool:
    if isinstance(value, dict):
        return any(OPEN in key or has_expression(item) for key, item in value.items())
    if isinstance(value, list):
        return any(map(has_expression, value))
    return isinstance(value, str) and OPEN in value


def compile_fill(value: Any, manifest: Manifest) -> Fill:
    """Gives the function that fills in a part of a manifest. Raises BadText if an expression cannot be parsed."""
    if not has_expression(value):
        return lambda _: value  # all the objects of a template share this part, which saves memory
    if isinstance(value, dict):
        fields = [(compile_fill(key, manifest), compile_fill(item, manifest)) for key, item in value.items()]
        return lambda scope: _fill_mapping(fields, scope, manifest)
    if isinstance(value, list):
        items = [compile_fill(item, manifest) for item in value]
        return lambda scope: [filled for item in items if (filled := item(scope)) is not None]
    parts = list(split(value, manifest.place))
    if len(parts) == 1 and isinstance(parts[0], Expression):  # such a value keeps its type
        return parts[0].evaluate
    return lambda scope: _fill_text(parts, scope)


def _fill_mapping(fields: Sequence[tuple[Fill, Fill]], scope: Scope, manifest: Manifest) -> Obj:
    filled: Obj = {}
    for fill_key, fill_value in fields:
        key = fill_key(scope)
        if key is None:
            continue
        key = result_as_text(key)
        value = fill_value(scope)
        if key in filled:
            raise BadTemplate(f"{manifest.place()}: an expression gives the key {quoted(key)}, which is there already")
        if value is not None:
            filled[key] = value
    return filled


def _fill_text(parts: Sequence[str | Expression], scope: Scope) -> str:
    text = "".join(part if isinstance(part, str) else result_as_text(part.evaluate(scope)) for part in parts)
    scope.meter.charge(sum(len(part) for part in parts if isinstance(part, str)))
    return text
