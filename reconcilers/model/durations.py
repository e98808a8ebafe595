"""Parses the durations in flags and settings, as Kubernetes users write them: 500ms, 30s, 1h30m, or just seconds."""

import re
from typing import Final, Literal

from reconcilers.model.text import quoted

AUTO: Final = "auto"  # the interval of a job that finds its own pace, within these two bounds in seconds
SHORTEST_REST = 2.0
LONGEST_REST = 30.0

Interval = float | Literal["auto"]

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)"
_PART = re.compile(rf"({_NUMBER})(ms|s|m|h)")
_SHORTEST = 0.001
_LONGEST = 366 * 24 * 3600


def parse_interval(text: str) -> Interval:
    if text.strip() == AUTO:
        return AUTO
    try:
        return parse_duration(text)
    except ValueError as cause:
        raise ValueError(f"{cause}; an interval may also be {AUTO}") from None


def longest_wait(interval: Interval) -> float:
    return LONGEST_REST if interval == AUTO else interval


def parse_duration(text: str) -> float:
    """Gives seconds, and refuses zero: neither an interval nor a timeout can work with it."""
    text = text.strip()
    if re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif re.fullmatch(f"(?:{_PART.pattern})+", text):
        seconds = sum(float(number) * _SECONDS_IN[unit] for number, unit in _PART.findall(text))
    else:
        raise ValueError(f"{quoted(text)} is not a duration: write 500ms, 30s, 5m, 1h30m or a number of seconds")
    if not _SHORTEST <= seconds <= _LONGEST:
        raise ValueError(f"{quoted(text)} is out of range: a duration is between 1ms and a year")
    return seconds
