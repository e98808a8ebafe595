"""Rich, set up so that text stays text, and the progress bar."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TextIO

from rich.console import Console, RenderableType

from reconcilers.engine.applying import Progress

QUIET_FOR = 0.7  # seconds before a pass counts as long


def console(*, stderr: bool = False, file: TextIO | None = None) -> Console:
    """For a file there is no colour and no wrapping, whatever the environment asks for."""
    # Under NO_COLOR, Rich would still send bold and dim.
    colours: Literal["auto"] | None = None if file or os.environ.get("NO_COLOR") else "auto"
    return Console(
        file=file,
        stderr=stderr,
        force_terminal=False if file else None,
        color_system=colours,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
    )


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On a terminal, shows how many of the planned writes are finished, once a pass turns out to be long."""
    progress, screen = Progress(), console(stderr=True)
    if not screen.is_interactive or screen.no_color:  # a bar is made of escapes
        yield progress
        return
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    started = time.monotonic()

    def render() -> RenderableType:
        if time.monotonic() - started < QUIET_FOR:
            return ""
        finished, planned = progress.finished, progress.planned
        row = Table.grid(padding=(0, 1))
        if finished < planned:
            row.add_row("writing", ProgressBar(planned, finished, width=30), f"{finished:,}/{planned:,}")
        else:
            row.add_row("reading", ProgressBar(None, width=30), f"{time.monotonic() - started:.0f}s")
        return row

    live = Live(console=screen, get_renderable=render, transient=True, redirect_stdout=False)
    hiders = 0

    @contextmanager
    def make_way() -> Iterator[None]:
        nonlocal hiders
        hiders += 1
        live.stop()
        try:
            yield
        finally:
            hiders -= 1
            if not hiders:
                live.start()

    progress.make_way = make_way
    with live:
        yield progress
