"""Work that many may ask for, and that is done only once."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class SharedTasks:
    """One task for each function and its arguments."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[Any]] = {}

    @property
    def busy(self) -> bool:
        return not all(task.done() for task in self._tasks.values())

    def start(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Hashable) -> asyncio.Task[T]:
        key = (work, arguments)
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work(*arguments))
        return self._tasks[key]

    def result(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Hashable) -> Awaitable[T]:
        return asyncio.shield(self.start(work, *arguments))  # one that gives up must not cancel the others

    def forget_results(self) -> None:
        self._tasks = {key: task for key, task in self._tasks.items() if not task.done()}

    async def aclose(self) -> None:
        """Abandons the work that nobody waits for any more, and forgets the rest."""
        tasks, self._tasks = self._tasks, {}
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)
