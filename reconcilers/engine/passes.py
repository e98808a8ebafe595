"""One pass: some jobs that start together, and share their reads."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from reconcilers.config.file import Config
from reconcilers.engine.reads import SharedReader
from reconcilers.formats.files import read_file
from reconcilers.model.ownership import Claim
from reconcilers.model.problems import Problem
from reconcilers.model.queries import Reader
from reconcilers.plan.changes import Job
from reconcilers.plan.guard import Guard
from reconcilers.plan.observed import Observed
from reconcilers.plan.plans import Plan
from reconcilers.plan.review import Review
from reconcilers.toolkit.view import View

log = logging.getLogger(__name__)


class Scope(NamedTuple):
    """What a run is to do, and what a person has allowed it."""

    config: Config
    jobs: Sequence[Job]
    adopt: bool = False
    max_deletes: int | None = None
    expected: str | None = None  # the fingerprint of the only plan that may be applied
    review: Review | None = None
    # For commands that look beyond the jobs:
    clusters: Sequence[str] = ()
    only: Collection[str] = ()

    @property
    def guard(self) -> Guard:
        return Guard(self.config.max_deletes, self.max_deletes)

    def covers(self, job: Job) -> bool:
        return job.cluster in self.clusters and (not self.only or job.reconciler in self.only)


class Planned(NamedTuple):
    """All of one pass, before anything is written."""

    plans: Mapping[Job, Plan] = {}
    views: Mapping[Job, View] = {}
    remarks: Sequence[Problem] = ()


class Pass:
    def __init__(self, scope: Scope, jobs: Sequence[Job], readers: Mapping[str, Reader], now: datetime) -> None:
        log.debug("a pass of %s", ", ".join(f"{job.reconciler} on {job.cluster}" for job in jobs))
        self.scope, self.readers, self._now = scope, readers, now
        self._shared: dict[str, SharedReader] = {}
        self._files = cache(read_file)
        self._working = Counter(job.cluster for job in jobs)
        self._started = time.monotonic()

    def view(self, job: Job) -> View:
        config = self.scope.config
        claim = Claim(f"{config.instance}.{job.reconciler}", self.scope.adopt, config.topology.released_on(job.cluster))
        return View(job.cluster, config.topology, claim, self._now, self._files, self.reader, defaultdict(Observed))

    def leave(self, job: Job) -> None:
        """One slow job must not keep all that was read on the other clusters in memory."""
        self._working[job.cluster] -= 1
        if not self._working[job.cluster]:
            self.reader(job.cluster).forget()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    async def aclose(self) -> None:
        await asyncio.gather(*(reader.aclose() for reader in self._shared.values()))

    def reader(self, cluster: str) -> SharedReader:
        if cluster not in self._shared:
            self._shared[cluster] = SharedReader(self.readers[cluster])
        return self._shared[cluster]
