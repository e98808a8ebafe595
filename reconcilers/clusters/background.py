"""Keeps hold of work that outlives the run which started it, such as a question to a slow cluster.

If each run cancelled such work at its end, a cluster that answers more slowly than a run would never be heard.
"""

import asyncio
from collections.abc import Collection, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class BackgroundTasks:
    """These are the tasks for one purpose. Each is dropped when it ends, and with it its result or its traceback."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def under_way(self) -> list[asyncio.Task[Any]]:
        return [task for task in self._tasks if not task.done()]

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._drop)
        return task

    def _drop(self, task: asyncio.Task[Any]) -> None:
        self._tasks.remove(task)
        if not task.cancelled():
            task.exception()  # or asyncio would log a failure that nobody has waited for


async def result_of(task: asyncio.Task[T]) -> T:
    """Waits for a task's result. Unlike with a plain `await`, the task goes on if the caller is cancelled."""
    if not task.done():
        await asyncio.wait([task])
    return task.result()


async def cancel_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
