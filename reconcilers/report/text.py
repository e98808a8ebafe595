"""Prints a report for a person at a terminal: the diff, then the problems, then one summary line.

Everything is printed as rows, which the output of `explain` and `inventory` is made of too.
"""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from reconcilers.engine.outcomes import Report
from reconcilers.model.problems import Problem
from reconcilers.model.text import printable
from reconcilers.report.elements import Block
from reconcilers.report.outline import SIGNS, command_to_apply, complaints, sections, summary

BATCH = 500  # rows. Rich takes a kilobyte of memory for each, and is slow to print them one by one.
_COLOURS = {"+": "green", "~": "yellow", "!": "magenta", "-": "red", " ": "cyan"}
_DEEPEST_INDENT = 6
_NARROWEST_WIDTH = 20


class Row(NamedTuple):
    prefix: str = ""  # our own words, which are printed as they are
    text: str = ""  # may come from a cluster, so its control characters are spelled out
    style: str = ""
    wraps: bool = True


def print_text(report: Report, console: Console, *, verbose: bool = False) -> None:
    print_rows(_rows(report, verbose), console)


def print_rows(rows: Iterable[Row], console: Console) -> None:
    fitted = (_fitted(row, console) for row in rows)
    while batch := list(islice(fitted, BATCH)):
        console.print(Text("\n").join(batch))


def _fitted(row: Row, console: Console) -> Text:
    """Wraps a long row, but only on a terminal. In a pipe or a file, a line stays whole for grep."""
    text = row.prefix + printable(row.text)
    if row.wraps and console.is_terminal and len(text) > console.width:
        indent = " " * min(len(row.prefix), _DEEPEST_INDENT)
        width = max(console.width, _NARROWEST_WIDTH)
        text = textwrap.fill(text, width, subsequent_indent=indent, break_on_hyphens=False)
    return Text(text, row.style)


def _rows(report: Report, verbose: bool) -> Iterator[Row]:
    for heading, blocks in sections(report, verbose=verbose).items():
        yield Row("", heading, "bold")
        yield from block_rows(blocks)
        yield Row()
    yield from problem_rows(report.problems, verbose=verbose)
    if report.problems:
        yield Row()
    if command := command_to_apply(report):
        yield Row("To apply exactly this: ", command, "dim", wraps=False)
    yield Row("", summary(report), "bold")


def block_rows(blocks: Iterable[Block]) -> Iterator[Row]:
    for block in blocks:
        sign = SIGNS[block.action]
        yield Row(f"{sign} ", block.title, f"bold {_COLOURS[sign]}")
        for line in block.lines:
            yield Row(f"    {line.sign} ", line.text, _COLOURS[line.sign])


def problem_rows(problems: Iterable[Problem], *, verbose: bool) -> Iterator[Row]:
    for severity, title, message in complaints(problems, verbose=verbose):
        style = "bold red" if severity == "error" else "bold yellow"
        yield Row(f"{severity} ", title, style)
        yield Row("      ", message)
