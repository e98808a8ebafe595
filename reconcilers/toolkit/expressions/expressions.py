"""Expressions, bare as in `when`, or inside a template's text as ${{ ... }}."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from reconcilers.toolkit.expressions.limits import MAX_LENGTH, Meter
from reconcilers.toolkit.settings import Placed
from reconcilers.toolkit.text import shorten

OPEN, CLOSE = "${{", "}}"
VARIABLES = ("source", "item", "values", "cluster")


class BadTemplate(Exception):
    """A rule gives nothing usable for one source."""


class Scope(NamedTuple):
    variables: Mapping[str, Any]
    meter: Meter


class Expression(NamedTuple):
    text: str
    place: str
    function: Callable[[Mapping[str, Any], Meter], Any]

    @classmethod
    def parse(cls, text: str, place: str, *, is_condition: bool = False) -> Self:
        from reconcilers.toolkit.expressions.jinja import compile_expression  # which other reconcilers need not pay for

        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than the limit of {MAX_LENGTH:,} characters")
        return cls(" ".join(text.split()), place, compile_expression(text, VARIABLES, is_condition=is_condition))

    @classmethod
    def bare(cls, written: Placed, *, is_condition: bool = False) -> Self:
        if written.text.lstrip().startswith((OPEN, "{{")):
            raise ValueError("write the expression alone, with no braces around it")
        return cls.parse(*written, is_condition=is_condition)

    @classmethod
    def condition(cls, written: Placed) -> Self:
        return cls.bare(written, is_condition=True)

    def evaluate(self, scope: Scope) -> Any:
        try:
            return self.function(*scope)
        except Exception as failure:  # a filter may raise anything, for a value of the wrong type
            raise self.fault(shorten(str(failure), 200) or type(failure).__name__) from None

    def fault(self, cause: str) -> BadTemplate:
        return BadTemplate(f"{self.place}: {shorten(self.text, 300)}: {cause}")


class BadText(ValueError):
    def __init__(self, expression: str, cause: str) -> None:
        super().__init__(f"{shorten(' '.join(expression.split()), 100)}: {cause}")
        self.expression = expression


def split(text: str, place_of: Callable[[str], str]) -> Iterator[str | Expression]:
    """The plain parts of a text, and its expressions."""
    while text:
        plain, opened, text = text.partition(OPEN)
        if plain:
            yield plain
        if opened:
            expression, text = _next_expression(text, place_of)
            yield expression


def _next_expression(text: str, place_of: Callable[[str], str]) -> tuple[Expression, str]:
    """It ends at the first braces that make it whole, as it may have some of its own."""
    from reconcilers.toolkit.expressions.jinja import BadSyntax

    faults = []
    for end in (end for end in range(min(len(text), MAX_LENGTH + 1)) if text.startswith(CLOSE, end)):
        written = OPEN + text[:end] + CLOSE
        try:
            return Expression.parse(text[:end], place_of(written)), text[end + len(CLOSE) :]
        except BadSyntax as fault:
            faults.append(BadText(written, str(fault)))
        except ValueError as fault:
            raise BadText(written, f"{fault} (for {OPEN} as text, write {OPEN} '{OPEN}' {CLOSE})") from None
    unclosed = f"no {CLOSE} closes it within the limit of {MAX_LENGTH:,} characters"
    raise faults[0] if faults else BadText(OPEN + text.partition("\n")[0], unclosed)


def as_text(value: Any) -> str:
    """A result among other text."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
