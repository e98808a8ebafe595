"""Looks for strays in the loop: beside the runs, once in each reconciler's interval, and never twice at once."""

import asyncio
import time
from collections.abc import Callable, Mapping
from itertools import chain

from reconcilers.daemon.schedule import JITTER
from reconcilers.inventory.strays import strays_of, unchosen_jobs
from reconcilers.model.durations import longest_wait
from reconcilers.model.problems import Problem
from reconcilers.model.queries import Reader
from reconcilers.plan.changes import Job
from reconcilers.startup.setup import Setup


class StraySearches:
    """Keeps the errors of the last search on each cluster, as a slow one ends after its run has been reported."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._errors: dict[Job, list[Problem]] = {}  # for each job that is not chosen now
        self._next_search: dict[Job, float] = {}
        self._under_way: set[Job] = set()

    @property
    def errors(self) -> list[Problem]:
        return list(chain.from_iterable(self._errors.values()))

    async def search(self, setup: Setup, readers: Mapping[str, Reader]) -> None:
        """Makes the searches that are due, and forgets those on clusters that are chosen again or have left."""
        jobs = unchosen_jobs(setup.scope)
        self._errors = {job: self._errors.get(job, []) for job in jobs}
        self._next_search = {job: self._next_search.get(job, 0) for job in jobs}
        now = time.monotonic()
        due = [job for job in jobs if job not in self._under_way and self._next_search[job] <= now]
        self._under_way.update(due)
        for job in due:
            # This is a little short of the shortest wait for a beat, so that no beat is missed.
            self._next_search[job] = now + longest_wait(setup.interval_of(job.reconciler)) * (1 - 2 * JITTER)
        await asyncio.gather(*(self._search(job, setup, readers) for job in due))

    async def _search(self, job: Job, setup: Setup, readers: Mapping[str, Reader]) -> None:
        try:
            errors = await strays_of(job, setup.config, readers)
        finally:
            self._under_way.remove(job)
        if job in self._errors and errors != self._errors[job]:
            self._errors[job] = errors
            self._on_change()
