"""Bounds what expressions may cost. It counts data and not seconds, so a laptop and a pod come to the same result."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

MIB = 1024 * 1024
PER_SOURCE = 16 * MIB  # all that one rule's expressions take in and give out for one source, and the objects made
PER_NAMESPACE = 64 * MIB  # the same, for all the sources in one namespace
MAX_GROWTH = 2 * MIB  # in one step, such as `*` or `replace`
MAX_ITEMS = 1000  # of `each`
MAX_LENGTH = 4000  # of an expression
VALUE = 64  # bytes that a value counts for, beside its text
OBJECT = 2048  # and that an object does

_FORMAT = re.compile(r"%(?:\(.*?\))?[-#0 +]*(\*|\d*)\.?(\*|\d*)")


class PastLimit(ValueError):
    pass


class Meter:
    def __init__(self, spent_in_namespace: int = 0) -> None:
        self.spent = 0
        self._allowed = min(PER_SOURCE, PER_NAMESPACE - spent_in_namespace)

    def charge(self, amount: int) -> None:
        self.spent += amount
        if self.spent > self._allowed:
            whose, limit = ("source", PER_SOURCE) if self._allowed == PER_SOURCE else ("namespace", PER_NAMESPACE)
            raise PastLimit(f"it handles more than the limit of {limit // MIB} MiB of data for one {whose}")

    def weigh(self, value: Any) -> int:
        """Charges for a value, and for each repetition in it."""
        before, pending = self.spent, [value]
        while pending:
            if isinstance(value := pending.pop(), str):
                self.charge(VALUE + len(value))
            elif isinstance(value, int) and value.bit_length() > 64:
                raise PastLimit("a number is past the limit of 64 bits")
            else:
                self.charge(VALUE)
                if isinstance(value, dict | list | tuple):
                    pending += (*value, *value.values()) if isinstance(value, dict) else value
        return self.spent - before


def admit(step: str, subject: Any, size: int, arguments: Sequence[Any]) -> None:
    """Refuses a step that could give far more than it takes, before it is taken. `size` is the subject's."""
    if step == "**" and isinstance(subject, int) and abs(subject) > 1 and _widest(arguments) > 64:
        raise PastLimit("a number is past the limit of 64 bits")
    if step in ("%", "format") and not (step == "%" and isinstance(subject, int | float)):
        growth = _formatted(str(subject), arguments)
    else:
        growth = _PLACES[step](subject, size, arguments) * _widest(arguments) if step in _PLACES else 0
    if growth > MAX_GROWTH:
        raise PastLimit(f"{step} would add more than the limit of {MAX_GROWTH // MIB} MiB")


# For each step that puts an argument, or that many of something, into its result: in how many places it does so.
_PLACES: Mapping[str, Callable[[Any, int, Sequence[Any]], int]] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), lambda *_: 1),
    **dict.fromkeys(("batch", "slice", "round"), lambda *_: VALUE),
    "*": lambda subject, size, _: 0 if isinstance(subject, int | float) else size - VALUE,
    "indent": lambda subject, *_: len(str(subject).splitlines()),
    "join": lambda subject, *_: len(subject),
    "replace": lambda subject, _, arguments: str(subject).count(str(arguments[0])),
    "sum": lambda _, size, arguments: size * size * any(isinstance(a, list | tuple) for a in arguments) // VALUE**3,
    "tojson": lambda _, size, __: size,
}


def _widest(arguments: Sequence[Any]) -> float:
    return max((abs(a) if isinstance(a, int | float) else len(str(a)) for a in arguments), default=0)


def _formatted(pattern: str, arguments: Sequence[Any]) -> float:
    """A width of * comes from the arguments, and could be anything."""
    fields = _FORMAT.findall(pattern)
    widths = sum(float("inf" if width == "*" else width) for field in fields for width in field if width)
    return widths + len(fields) * len(str(arguments))
