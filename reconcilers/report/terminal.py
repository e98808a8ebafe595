"""Rich, set up so that text stays text, and the progress bar."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

QUIET_FOR = 0.7  # seconds before a pass counts as long


def is_terminal() -> bool:
    """Whether stdout is one, or is to be taken for one, by the variables that Rich obeys."""
    if (compatible := os.environ.get("TTY_COMPATIBLE")) in ("0", "1"):
        return compatible == "1"
    return bool(os.environ.get("FORCE_COLOR")) or sys.stdout.isatty()


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    # Under NO_COLOR, Rich would still send bold and dim.
    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    return Console(stderr=stderr, color_system=colours, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar(counts: Callable[[], tuple[int, int]]) -> Iterator[None]:
    """On a terminal, shows how many of the planned writes are finished, once a pass turns out to be long."""
    if not sys.stderr.isatty() or os.environ.get("NO_COLOR"):  # a bar is made of escapes
        yield
        return
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    started = time.monotonic()

    def render() -> "RenderableType":
        if time.monotonic() - started < QUIET_FOR:
            return ""
        finished, planned = counts()
        row = Table.grid(padding=(0, 1))
        if finished < planned:
            row.add_row("writing", ProgressBar(planned, finished, width=30), f"{finished:,}/{planned:,}")
        else:
            row.add_row("reading", ProgressBar(None, width=30), f"{time.monotonic() - started:.0f}s")
        return row

    with Live(console=console(stderr=True), get_renderable=render, transient=True, redirect_stdout=False):
        yield
