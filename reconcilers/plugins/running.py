"""Takes a plugin's generator to its end, and says where it went wrong if it does not get there."""

import asyncio
import inspect
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from reconcilers.api import Problem, Reconciler, View
from reconcilers.model.problems import ClusterError, Misbehaved, Misuse, Stopped, Undeclared, error, internal_error
from reconcilers.plugins.collecting import IntentCollector
from reconcilers.plugins.reads import Reads
from reconcilers.plugins.tracebacks import place_of

PATIENCE = 30  # seconds in which a plugin must read or yield something
TURN = 200  # intents, after which the other jobs get the thread


class _Progress(NamedTuple):
    different_reads: int = 0  # polling is no progress, so a repeated read counts once
    intents: int = 0
    is_waiting: bool = False  # for the answer to a new read, which is not the plugin's fault


class ReconcileCall:
    """This is one call of a plugin's `reconcile`. What the plugin yields goes to the collector."""

    def __init__(self, plugin: Reconciler, view: View, reads: Reads, collector: IntentCollector) -> None:
        self._plugin = plugin
        self._view = view
        self._reads = reads
        self._collector = collector
        self._generator: Any = None  # whatever `reconcile` has returned

    async def run_to_the_end(self) -> None:
        """Raises what a failed read raised, unless the plugin has admitted it. Any other failure is Misbehaved."""
        task = asyncio.create_task(self._consume())
        try:
            await self._wait_while_it_advances(task)
        finally:
            task.cancel()
        self._check_failed_reads()
        if crash := task.result():
            raise crash
        if self._reads.pending:
            raise self._reads.abandoned()

    async def _wait_while_it_advances(self, task: asyncio.Task[Misbehaved | None]) -> None:
        seen = _Progress()
        while True:
            done, _ = await asyncio.wait([task], timeout=PATIENCE)
            if done:
                return
            before = seen
            seen = _Progress(self._reads.different, self._collector.count, self._reads.awaits_new_answer)
            if seen == before and not seen.is_waiting:
                raise self.blame(Misuse(f"it has neither read anything new nor yielded for {PATIENCE} s"))

    def _check_failed_reads(self) -> None:
        """Raises for the first failed read that is not admitted. A plugin admits a failure by yielding its problem."""
        admitted = {problem for problem in self._collector.problems if problem.severity == "error"}
        for failure in self._reads.failures:
            if isinstance(failure, ClusterError) and failure.problem in admitted:
                continue
            if isinstance(failure, ClusterError | Stopped):
                raise failure
            raise self.blame(failure)

    async def _consume(self) -> Misbehaved | None:
        """Gives the plugin's failure instead of raising it, as `sys.exit()` in a task would end the whole process."""
        try:
            self._generator = self._plugin.reconcile(self._view)
            _require_generator(self._generator)
            yielded = 0
            async for intent in self._generator:
                self._collector.add(intent)
                yielded += 1
                if yielded % TURN == 0:
                    await asyncio.sleep(0)
        except BaseException as failure:
            crash = self.blame(failure)
            with suppress(Exception):  # else asyncio would close it, and log what its `finally` raises
                await self._generator.aclose()
            return crash
        return None

    def blame(self, failure: BaseException) -> Misbehaved:
        """Gives the exception that reports a failure as the plugin's, with its file and line."""
        while isinstance(failure, BaseExceptionGroup):
            failure = failure.exceptions[0]
        misbehaved = Misbehaved(self._problem_for(failure))
        misbehaved.__cause__ = failure
        return misbehaved

    def _problem_for(self, failure: BaseException) -> Problem:
        """The text of any exception but our own is left out, as it may quote a Secret."""
        place = self._suspended_at() or place_of(failure)
        if isinstance(failure, Misuse):
            place = place or Path(inspect.getfile(type(self._plugin))).name
            if isinstance(failure, Undeclared):
                return error("Undeclared", f"{place}: {failure}")
            return error("InternalError", f"{place}: {failure}")
        if place:
            return error("InternalError", f"unexpected {type(failure).__name__} at {place}, so nothing is changed")
        return internal_error(failure)

    def _suspended_at(self) -> str:
        """Gives the line at which the generator waits to go on. It is empty if the generator has ended."""
        frame = getattr(self._generator, "ag_frame", None)
        return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}" if frame else ""


def _require_generator(returned: object) -> None:
    if isinstance(returned, AsyncGenerator):
        return
    if inspect.iscoroutine(returned):
        returned.close()  # else Python would warn that it was never awaited
    raise Misuse("reconcile must be an async def that yields")
