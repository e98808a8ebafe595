"""Does a piece of work only once, however many ask for it. That is how jobs share equal reads."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class SharedTasks:
    """Keeps one task for each function and its arguments."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[Any]] = {}

    def start(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Hashable) -> asyncio.Task[T]:
        """Gives the task for this work, and starts it if nobody has yet."""
        key = (work, arguments)
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work(*arguments))
        return self._tasks[key]

    def result(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Hashable) -> Awaitable[T]:
        """Gives the result to wait for. A caller that gives up does not cancel the work for the others."""
        return asyncio.shield(self.start(work, *arguments))

    def forget_results(self) -> None:
        """Forgets the work that has ended, so that it is done anew if somebody asks. Work in progress goes on."""
        self._tasks = {key: task for key, task in self._tasks.items() if not task.done()}

    async def aclose(self) -> None:
        """Abandons the work that nobody waits for any more, and forgets the rest."""
        tasks = list(self._tasks.values())
        self._tasks = {}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
