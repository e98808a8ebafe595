"""The one place that decides whether a write may be sent."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from reconcilers.model.problems import Stopped

T = TypeVar("T")


class Gate:
    """One for each run."""

    def __init__(
        self, dry_run: bool, stop: asyncio.Event | None = None, leads: Callable[[], bool] = lambda: True
    ) -> None:
        self.dry_run = dry_run
        self.stop = stop or asyncio.Event()
        self.deposed = False  # it stays so: another leader may have acted since the run's reads
        self._leads = leads

    @property
    def is_shut(self) -> bool:
        return self.deposed or self.stop.is_set()

    def admit_write(self, *, finishing: bool = False) -> None:
        self.deposed = self.deposed or not self._leads()
        # lightkube's own dry_run flag does not cover deletes, so it is never relied on.
        if self.dry_run or self.deposed or (self.stop.is_set() and not finishing):
            raise Stopped

    async def pause(self, seconds: float) -> None:
        """Sleeps, but not past a request to stop."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stop.wait(), seconds)

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        """Awaits work that is safe to abandon, and raises Stopped if it had to be."""
        task, stopping = asyncio.ensure_future(work), asyncio.create_task(self.stop.wait())
        try:
            await asyncio.wait((task, stopping), return_when=asyncio.FIRST_COMPLETED)
        finally:
            abandoned = task.cancel()
            stopping.cancel()
            await asyncio.gather(task, stopping, return_exceptions=True)
        if abandoned:
            raise Stopped
        return task.result()
