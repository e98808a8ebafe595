"""Decides whether a write may be sent. The client asks here just before each one, and nothing else decides that."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from reconcilers.model.problems import Stopped

T = TypeVar("T")


class Gate:
    """Each run has one gate. It admits no write in a dry run, after a request to stop, or once the lease is lost."""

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
        """Raises Stopped unless a write may be sent. One that finishes a replace may, even after a request to stop."""
        self.deposed = self.deposed or not self._leads()
        must_stop = self.stop.is_set() and not finishing
        # lightkube's own dry_run flag does not cover deletes, so it is never relied on.
        if self.dry_run or self.deposed or must_stop:
            raise Stopped

    async def pause(self, seconds: float) -> None:
        """Sleeps, but not past a request to stop."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stop.wait(), seconds)

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        """Awaits work that is safe to abandon. If a request to stop comes first, it cancels that and raises Stopped."""
        task = asyncio.ensure_future(work)
        stopping = asyncio.create_task(self.stop.wait())
        try:
            await asyncio.wait((task, stopping), return_when=asyncio.FIRST_COMPLETED)
        finally:
            abandoned = task.cancel()
            stopping.cancel()
            await asyncio.gather(task, stopping, return_exceptions=True)
        if abandoned:
            raise Stopped
        return task.result()
