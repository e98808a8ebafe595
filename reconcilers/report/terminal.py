"""Sets Rich up so that text stays text, and decides whether a run gets a progress bar."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TextIO

from rich.console import Console

from reconcilers.engine.applying import Progress


def console(*, stderr: bool = False, file: TextIO | None = None) -> Console:
    """A file gets no colour and no wrapping, whatever the environment asks for."""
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
    progress = Progress()
    screen = console(stderr=True)
    if not screen.is_interactive or screen.no_color:  # a bar is made of escapes
        yield progress
        return
    from reconcilers.report.live_bar import LiveBar

    bar = LiveBar(progress, screen)
    progress.make_way = bar.make_way
    with bar.display:
        yield progress
