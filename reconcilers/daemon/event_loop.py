"""Where each command enters asyncio."""

import sys
from collections.abc import Coroutine
from contextlib import redirect_stdout
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """What a plugin prints goes to stderr, as stdout is for the report."""
    with redirect_stdout(sys.stderr):
        return uvloop.run(work)
