"""Draws the progress bar. `terminal.py` loads this only where there is a terminal to draw it on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from reconcilers.engine.applying import Progress

QUIET_FOR = 0.7  # seconds before a pass counts as long

_WIDTH = 30


class LiveBar:
    def __init__(self, progress: Progress, screen: Console) -> None:
        self._progress = progress
        self._started = time.monotonic()
        self._hiders = 0  # how many callers need the bar off the screen
        self.display = Live(console=screen, get_renderable=self._render, transient=True, redirect_stdout=False)

    @contextmanager
    def make_way(self) -> Iterator[None]:
        """Takes the bar off the screen, until the last caller is done."""
        self._hiders += 1
        self.display.stop()
        try:
            yield
        finally:
            self._hiders -= 1
            if not self._hiders:
                self.display.start()

    def _render(self) -> RenderableType:
        seconds = time.monotonic() - self._started
        if seconds < QUIET_FOR:
            return ""
        finished = self._progress.finished
        planned = self._progress.planned
        row = Table.grid(padding=(0, 1))
        if finished < planned:
            row.add_row("writing", ProgressBar(planned, finished, width=_WIDTH), f"{finished:,}/{planned:,}")
        else:
            row.add_row("reading", ProgressBar(None, width=_WIDTH), f"{seconds:.0f}s")
        return row
