"""Jobs that start a pass together share it: each gets a view of its own, and equal reads are sent only once."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from datetime import datetime
from functools import cache

from reconcilers.engine.confined_reads import confined
from reconcilers.engine.fleet_turns import FEWEST_AT_ONCE, Lines, Turn
from reconcilers.engine.reads import SharedReader
from reconcilers.engine.scope import Scope
from reconcilers.formats.files import read_file
from reconcilers.model.ownership import Claim
from reconcilers.model.queries import Reader
from reconcilers.plan.changes import Job
from reconcilers.plan.observed import Observed
from reconcilers.toolkit.view import View

log = logging.getLogger(__name__)


class Pass:
    def __init__(
        self,
        scope: Scope,
        jobs: Sequence[Job],
        readers: Mapping[str, Reader],
        now: datetime,
        lines: Lines | None = None,
    ) -> None:
        log.debug("a pass of %s", ", ".join(f"{job.reconciler} on {job.cluster}" for job in jobs))
        self.scope = scope
        self.readers = readers
        self._now = now
        self._shared: dict[str, SharedReader] = {}
        self._lines = lines or Lines()
        self._turn_of: dict[str, Turn] = {}
        self._read_file = cache(read_file)
        self._jobs_by_cluster = Counter(job.cluster for job in jobs)
        self._started = time.monotonic()

    def turn(self, view: View) -> AbstractAsyncContextManager[None]:
        """The view's job reads and plans within this."""
        if len(self.readers) <= FEWEST_AT_ONCE:
            return nullcontext()
        if view.cluster not in self._turn_of:
            self._turn_of[view.cluster] = Turn(self._lines, self.reader(view.cluster))
        return self._turn_of[view.cluster].for_job(view)

    def view(self, job: Job) -> View:
        config = self.scope.config
        owner = f"{config.instance}.{job.reconciler}"
        claim = Claim(owner, self.scope.adopt, config.topology.released_on(job.cluster), config.confinement)
        return View(
            job.cluster,
            config.topology,
            claim,
            self._now,
            self._read_file,
            self.reader,
            defaultdict(Observed),
            without_secrets=self.scope.without_secrets,
        )

    def reader(self, cluster: str) -> SharedReader:
        if cluster not in self._shared:
            self._shared[cluster] = SharedReader(self.reader_apart(cluster))
        return self._shared[cluster]

    def reader_apart(self, cluster: str) -> Reader:
        """Gives a reader that shares no read with the jobs, and keeps no result."""
        return confined(self.readers[cluster], cluster, self.scope.config)

    def leave(self, job: Job) -> None:
        """Ends a job's part in the pass. One slow job must not keep all that was read on other clusters in memory."""
        self._jobs_by_cluster[job.cluster] -= 1
        turn = self._turn_of.get(job.cluster)
        if not self._jobs_by_cluster[job.cluster] or (turn and turn.has_run_out):
            self.reader(job.cluster).forget()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def seconds_at_work(self, job: Job) -> float:
        """Leaves out the job's wait for its turn, which is the doing of other clusters."""
        turn = self._turn_of.get(job.cluster)
        return self.seconds - (turn.seconds_in_line if turn else 0)

    async def aclose(self) -> None:
        await asyncio.gather(*(turn.aclose() for turn in self._turn_of.values()))
        await asyncio.gather(*(reader.aclose() for reader in self._shared.values()))
