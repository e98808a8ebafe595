"""Each command enters asyncio here, in a way that no plugin can spoil by a `print` or a `sys.exit`."""

import asyncio
import sys
from collections.abc import Coroutine
from contextlib import redirect_stdout, suppress
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end. Whatever is printed meanwhile goes to stderr, as stdout is for the report.

    A SystemExit in any task stops the event loop. The event loop is then started again, so that the exception reaches
    those who await that task.
    """
    with redirect_stdout(sys.stderr), asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        main = runner.get_loop().create_task(work)
        while not main.done():
            with suppress(SystemExit):
                runner.run(asyncio.wait([main]))
        return main.result()
