"""Keeps account of a plugin's reads, so that no failed read escapes notice, whoever catches its exception.

`checked_view.py` enters each read here. `running.py` then learns whether the plugin advances, and whether it saw all
that it asked for.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from reconcilers.model.objects import Kind
from reconcilers.model.problems import ReadFailed
from reconcilers.model.selectors import Selector


class SelectedList(NamedTuple):
    """This list was read with a label selector, which a slip may have narrowed."""

    cluster: str
    kind: Kind
    namespace: str
    labels: str  # the selector as it was written
    selector: Selector
    is_empty: bool


class Reads:
    """These are the reads of one job in one pass, on all clusters."""

    def __init__(self, cluster: str) -> None:
        self.cluster = cluster  # the one that is being reconciled
        self.failures: list[Exception] = []
        self.ended = 0
        self.kinds_read_whole: set[Kind] = set()  # with more than their metadata
        self.selected: dict[SelectedList, None] = {}  # in the order in which they ended
        self._started = 0
        self._has_ended: dict[str, bool] = {}  # for each different read, whether it has ended once

    @asynccontextmanager
    async def tracking(self, *arguments: object) -> AsyncIterator[None]:
        """Surrounds one read, which its arguments tell from others.

        Each read lets the other jobs have the thread, even if its answer is there already.
        """
        self._started += 1
        key = repr(arguments)
        self._has_ended.setdefault(key, False)
        try:
            await asyncio.sleep(0)
            yield
        except asyncio.CancelledError:
            self.failures.append(self.abandoned())
            raise
        except Exception as failure:
            self.failures.append(failure)
            raise
        finally:
            self.ended += 1
            self._has_ended[key] = True

    @property
    def pending(self) -> bool:
        """Tells whether any read is under way."""
        return self._started > self.ended

    @property
    def awaits_new_answer(self) -> bool:
        """Tells whether a read is under way that is no repetition of one that has ended."""
        return not all(self._has_ended.values())

    @property
    def different(self) -> int:
        """Gives the number of reads, with all repetitions of one counted once."""
        return len(self._has_ended)

    def abandoned(self) -> ReadFailed:
        """Gives the failure for a read that the plugin has cancelled, or has left running."""
        return ReadFailed(self.cluster, "it did not wait for the end of a read")
