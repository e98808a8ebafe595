"""Takes a reconciler's generator to its end, and says where it went wrong if it does not get there."""

import asyncio
import inspect
import traceback
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path
from typing import Any

import reconcilers
from reconcilers.api import Reconciler, View
from reconcilers.model.problems import ClusterError, Misbehaved, Misuse, Stopped, Undeclared, error, internal_error
from reconcilers.plugins.reads import Reads
from reconcilers.plugins.wishes import Wishes

PATIENCE = 30  # seconds in which it must read or yield something
TURN = 200  # intents, after which the other jobs get the thread

_PACKAGE = Path(reconcilers.__file__).parent


class Run:
    def __init__(self, reconciler: Reconciler, view: View, reads: Reads, wishes: Wishes) -> None:
        self._reconciler, self._view, self._reads, self._wishes = reconciler, view, reads, wishes
        self._generator: Any = None

    async def to_the_end(self) -> None:
        """Raises what its first failed read raised, unless it has yielded that one's problem. Or else Misbehaved."""
        task = asyncio.create_task(self._consume())
        seen: tuple[int | None, int] = (0, 0)
        try:
            while not (await asyncio.wait([task], timeout=PATIENCE))[0]:
                if seen == (seen := (self._reads.progress, self._wishes.counts.total())) and seen[0] is not None:
                    raise self.blame(Misuse(f"it has neither read anything new nor yielded for {PATIENCE} s"))
        finally:
            task.cancel()
        admitted = {problem for problem in self._wishes.problems if problem.severity == "error"}
        for failure in self._reads.failures:
            if not (isinstance(failure, ClusterError) and failure.problem in admitted):
                raise failure if isinstance(failure, ClusterError | Stopped) else self.blame(failure)
        if crash := task.result():
            raise crash
        if self._reads.pending:
            raise self._reads.abandoned()

    async def _consume(self) -> Misbehaved | None:
        """What it raises is returned, as `sys.exit()` in a task would end the whole process."""
        try:
            self._generator, number = self._reconciler.reconcile(self._view), 0
            if not isinstance(self._generator, AsyncGenerator):
                if inspect.iscoroutine(self._generator):
                    self._generator.close()
                raise Misuse("reconcile must be an async def that yields")
            async for intent in self._generator:
                self._wishes.add(intent)
                if not (number := number + 1) % TURN:
                    await asyncio.sleep(0)
        except BaseException as failure:
            crash = self.blame(failure)
            with suppress(Exception):  # else asyncio would close it, and log what its `finally` raises
                await self._generator.aclose()
            return crash
        return None

    def blame(self, failure: BaseException) -> Misbehaved:
        """Of any exception but our own, the text is left out, as it may quote a Secret."""
        while isinstance(failure, BaseExceptionGroup):
            failure = failure.exceptions[0]
        waiting = getattr(self._generator, "ag_frame", None)
        place = f"{Path(waiting.f_code.co_filename).name}:{waiting.f_lineno}" if waiting else place_of(failure)
        if isinstance(failure, Misuse):
            message = f"{place or Path(inspect.getfile(type(self._reconciler))).name}: {failure}"
            problem = (
                error("Undeclared", message) if isinstance(failure, Undeclared) else error("InternalError", message)
            )
        elif place:
            problem = error("InternalError", f"unexpected {type(failure).__name__} at {place}, so nothing is changed")
        else:
            problem = internal_error(failure)
        misbehaved = Misbehaved(problem)
        misbehaved.__cause__ = failure
        return misbehaved


def place_of(failure: BaseException) -> str:
    """The last line in the plugin's own file, and where it was raised if that is further in. Empty if it is ours."""
    frames = traceback.extract_tb(failure.__traceback__)
    foreign = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    own = [frame for frame in foreign if frame.filename == foreign[0].filename]
    places = (f"{Path(frame.filename).name}:{frame.lineno}" for frame in (*foreign[-1:], *own[-1:]))
    return " < ".join(dict.fromkeys(places))
