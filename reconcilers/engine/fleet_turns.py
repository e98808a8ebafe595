"""Lets only a few clusters of a large fleet read and plan at once, as all that they read is in memory until then.

A silent or slow cluster must delay no other. So a cluster gets in line only once it has answered a small request,
those that were slow to answer have a line of their own, and a turn ends early if the process just waits for it.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from reconcilers.engine.reads import SharedReader
from reconcilers.model.problems import ReadFailed
from reconcilers.toolkit.view import View

FEWEST_AT_ONCE = 6  # clusters of one line. A fleet of no more than these takes no turns.
MOST_AT_ONCE = 24
FEW_OBJECTS = 300  # a cluster with no more than these costs little memory, and spends most of its turn waiting
QUICK_ANSWER = 0.5  # seconds
PATIENCE = 1.0  # seconds in which the process is idle. After them, a cluster goes on without its turn.
_TICK = 0.025


class Line:
    """A line widens while its clusters read little, and narrows again when they read much."""

    def __init__(self) -> None:
        self._width = FEWEST_AT_ONCE
        self._free = asyncio.Semaphore(FEWEST_AT_ONCE)

    async def enter(self) -> None:
        await self._free.acquire()

    def leave(self, objects_read: int) -> None:
        has_read_little = objects_read <= FEW_OBJECTS
        if not has_read_little and self._width > FEWEST_AT_ONCE:
            self._width -= 1  # nobody gets this cluster's place
            return
        self._free.release()
        if has_read_little and self._width < MOST_AT_ONCE:
            self._width += 1
            self._free.release()


class Lines:
    """All runs of a process share these."""

    def __init__(self) -> None:
        self.quick = Line()
        self.slow = Line()


class Turn:
    """This is one cluster's turn in one pass. Its jobs share it, as they share their reads."""

    def __init__(self, lines: Lines, reader: SharedReader) -> None:
        self.seconds_in_line = 0.0
        self.has_run_out = False
        self._views: list[View] = []  # of the jobs that have not finished planning
        self._read_by_finished = 0
        self._begun = asyncio.Event()
        self._task = asyncio.create_task(self._take(lines, reader))
        self._task.add_done_callback(lambda _: self._begun.set())  # the jobs of an unreachable cluster need no turn

    @asynccontextmanager
    async def for_job(self, view: View) -> AsyncIterator[None]:
        self._views.append(view)
        try:
            await self._begun.wait()
            yield
        finally:
            self._read_by_finished += _objects_read(view)
            self._views = [other for other in self._views if other is not view]
            if not self._views:
                self._task.cancel()

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def _take(self, lines: Lines, reader: SharedReader) -> None:
        """The last job to finish cancels this."""
        asked = time.monotonic()
        with suppress(ReadFailed):  # a refusal is an answer too
            await reader.knock()
        answered = time.monotonic()
        line = lines.quick if answered - asked < QUICK_ANSWER else lines.slow
        await line.enter()
        try:
            self.seconds_in_line = time.monotonic() - answered
            self._begun.set()
            await _until_idle_for(PATIENCE)
            self.has_run_out = True
            reader.forget()  # a job that waits for a silent source must not keep the others' reads in memory
        finally:
            line.leave(self._read_by_finished + sum(map(_objects_read, self._views)))


def _objects_read(view: View) -> int:
    return sum(len(observed.objects) for observed in view.observed.values())


async def _until_idle_for(seconds: float) -> None:
    """While the process is busy, a turn delays nobody. So this counts only the short sleeps in which it did little."""
    idle = 0.0
    while idle < seconds:
        before = time.process_time()
        await asyncio.sleep(_TICK)
        if time.process_time() - before < _TICK / 2:
            idle += _TICK
