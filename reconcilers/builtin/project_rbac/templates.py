"""Interprets the two small languages of a policy: templates for names, and conditions on fields."""

import glob
import re
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, Self

from msgspec import Struct

from reconcilers.toolkit.objects import Field, as_text
from reconcilers.toolkit.text import BOOLEANS, quoted, suggestion

WORDS = ("role", "tenant", "kind")


class Template(Struct, frozen=True):
    """A template is text with {role}, {tenant}, {kind} and {field.path} in it."""

    text: str
    fields: frozenset[Field]
    format: str  # the same text, written for the % operator

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = re.split(r"\{([^{}]*)\}", text)
        literals = parts[::2]
        placeholders = parts[1::2]
        if any("{" in literal or "}" in literal for literal in literals):
            raise ValueError(f"{quoted(text)} has a brace without its partner")
        for name in placeholders:
            if name not in WORDS and "." not in name:
                hint = suggestion(name, [*WORDS, "metadata.name"])
                written = "{" + name + "}"
                raise ValueError(f"unknown placeholder {quoted(written)}, and a field's path has a dot; {hint}")
        fields = frozenset(Field.parse(name) for name in placeholders if name not in WORDS)
        parts[::2] = (literal.replace("%", "%%") for literal in literals)
        parts[1::2] = (f"%({name})s" for name in placeholders)
        return cls(text, fields, "".join(parts))

    def may_give(self, text: str) -> bool:
        """Tells whether some values would make this template come to a text."""
        pattern = re.sub(r"\{[^{}]*\}", "*", glob.escape(self.text))
        return fnmatchcase(text, pattern)

    def render(self, values: Mapping[str, str]) -> str:
        """Fills in the placeholders. Values are put in once, so braces in one are just text."""
        return sys.intern(self.format % values)  # thousands of grants repeat a few names


def allows(pattern: str, value: Any) -> bool:
    """Tells whether one allowed value of `when` matches a field's value. Only * is special, and only for text."""
    if isinstance(value, str):
        escaped = re.sub(r"[\[?]", r"[\g<0>]", pattern)
        return fnmatchcase(value, escaped)
    if isinstance(value, bool):
        return BOOLEANS.get(pattern.lower()) is value
    return bool(pattern) and pattern == as_text(value)
