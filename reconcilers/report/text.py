"""The report for a person at a terminal: the diff, then the problems, then one summary line."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from reconcilers.engine.outcomes import Report
from reconcilers.model.problems import Problem
from reconcilers.model.text import printable
from reconcilers.report.blocks import Block
from reconcilers.report.outline import SIGNS, complaints, hint, sections, summary

BATCH = 500  # rows. Rich takes a kilobyte of memory for each, and is slow to print them one by one.
_COLOURS = {"+": "green", "~": "yellow", "!": "magenta", "-": "red", " ": "cyan"}


class Row(NamedTuple):
    prefix: str = ""  # ours
    text: str = ""  # anybody's
    style: str = ""
    wraps: bool = True


def print_text(report: Report, console: Console, *, verbose: bool = False) -> None:
    print_rows(_rows(report, verbose), console)


def print_rows(rows: Iterable[Row], console: Console) -> None:
    """In a pipe or a file, a line stays whole for grep."""
    fitted = (_fitted(row, console) for row in rows)
    while batch := list(islice(fitted, BATCH)):
        console.print(Text("\n").join(batch))


def _fitted(row: Row, console: Console) -> Text:
    text = row.prefix + printable(row.text)
    if row.wraps and console.is_terminal and len(text) > console.width:
        indent = " " * min(len(row.prefix), 6)
        text = textwrap.fill(text, max(console.width, 20), subsequent_indent=indent, break_on_hyphens=False)
    return Text(text, row.style)


def _rows(report: Report, verbose: bool) -> Iterator[Row]:
    for heading, blocks in sections(report, verbose=verbose).items():
        yield Row("", heading, "bold")
        yield from block_rows(blocks)
        yield Row()
    yield from problem_rows(report.problems, verbose=verbose)
    if report.problems:
        yield Row()
    if command := hint(report):
        yield Row("To apply exactly this: ", command, "dim", wraps=False)
    yield Row("", summary(report), "bold")


def block_rows(blocks: Iterable[Block]) -> Iterator[Row]:
    for block in blocks:
        sign = SIGNS[block.action]
        yield Row(f"{sign} ", block.title, f"bold {_COLOURS[sign]}")
        yield from (Row(f"    {line.sign} ", line.text, _COLOURS[line.sign]) for line in block.lines)


def problem_rows(problems: Iterable[Problem], *, verbose: bool) -> Iterator[Row]:
    for severity, title, message in complaints(problems, verbose=verbose):
        yield Row(f"{severity} ", title, "bold red" if severity == "error" else "bold yellow")
        yield Row("      ", message)
