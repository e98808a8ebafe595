"""A run lets each job take passes, at its own pace, until nothing that the job reads has moved."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from reconcilers.engine.applying import Progress
from reconcilers.engine.fleet_turns import Lines
from reconcilers.engine.job_pass import Effort, Worker
from reconcilers.engine.outcomes import Report, report_of
from reconcilers.engine.passes import Pass
from reconcilers.engine.scope import Scope
from reconcilers.kube.client import Client
from reconcilers.kube.gate import Gate
from reconcilers.plan.changes import Job
from reconcilers.toolkit.view import View


class _KindOnCluster(NamedTuple):
    cluster: str
    kind: str


class Run:
    def __init__(
        self,
        scope: Scope,
        gate: Gate,
        progress: Progress | None = None,
        on_cut_short: Callable[[Job], None] = lambda _: None,
        on_pass: Callable[[Job, Effort], None] = lambda *_: None,
        lines: Lines | None = None,
    ) -> None:
        """`on_pass` hears of the end of each pass, and `on_cut_short` of each job that was retired in one."""
        self._on_pass = on_pass
        self._on_cut_short = on_cut_short
        self.busy = set(scope.jobs)  # the jobs that are in a pass
        self._scope = scope
        self._gate = gate
        self._lines = lines or Lines()
        self._now = datetime.now(UTC)
        self._workers = {job: Worker(job, scope, gate, progress or Progress()) for job in scope.jobs}
        # For each job: what it read in its last pass, and what any job has written since that pass began.
        self._read: dict[Job, set[_KindOnCluster]] = {job: set() for job in scope.jobs}
        self._written: dict[Job, set[_KindOnCluster]] = {job: set() for job in scope.jobs}
        self._pass_seconds: list[float] = []

    async def settle(self, clients: Mapping[str, Client]) -> Report:
        """No job waits for another. When one has ended a pass, all that now need one start theirs."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._start_together(self._scope.jobs, clients, tasks))
        return self.hand_over(self._scope.jobs)

    def retire(self, is_outdated: Callable[[Job], bool]) -> None:
        """Lets the outdated jobs finish the writes of a plan that is under way, and start nothing more."""
        for job, worker in self._workers.items():
            worker.is_retired = worker.is_retired or is_outdated(job)

    def hand_over(self, jobs: Iterable[Job]) -> Report:
        """Ends the run for those of these jobs that are not in a pass, and reports on them."""
        ended = [job for job in jobs if job in self._workers and job not in self.busy]
        parts = {job: self._workers.pop(job).report() for job in ended}
        report = report_of(parts, self._gate, self._scope.config.instance)
        if ended:
            report = replace(report, pass_seconds=self._pass_seconds)
            self._pass_seconds = []
        return report

    async def _start_together(
        self, jobs: Sequence[Job], clients: Mapping[str, Client], tasks: asyncio.TaskGroup
    ) -> None:
        """Has these jobs take a pass each, in which they share their reads."""
        unfinished = set(jobs)

        async def take_pass(job: Job) -> None:
            view = await self._workers[job].take_pass(shared, clients)
            unfinished.remove(job)
            if not unfinished:  # before the job is free, as the loop may then take its report at any moment
                self._pass_seconds.append(shared.seconds)
            if due := self._end_pass(job, view):
                tasks.create_task(self._start_together(due, clients, tasks))

        async with aclosing(Pass(self._scope, jobs, clients, self._now, self._lines)) as shared:
            await asyncio.gather(*map(take_pass, jobs))

    def _end_pass(self, job: Job, view: View) -> list[Job]:
        """Gives the jobs that need another pass: this one if it moved, and those that read a kind which was written."""
        self.busy.remove(job)
        self._on_pass(job, self._workers[job].effort)
        if self._workers[job].is_retired:
            self._on_cut_short(job)
        self._read[job] = _kinds_read(view)
        done = (outcome for outcome in self._workers[job].history.outcomes if outcome.result == "done")
        written = {_KindOnCluster(job.cluster, outcome.change.ref.kind) for outcome in done}

        affected = list(self._workers) if written else [job]
        due = []
        for other in affected:
            self._written[other] |= written
            if self._is_due(other):
                due.append(other)
                self._written[other] = set()
        self.busy.update(due)
        return due

    def _is_due(self, job: Job) -> bool:
        if job in self.busy or self._gate.is_shut or self._workers[job].is_retired:
            return False
        history = self._workers[job].history
        is_outdated = not self._read[job].isdisjoint(self._written[job])
        return history.needs_pass or (is_outdated and history.may_go_on)


def _kinds_read(view: View) -> set[_KindOnCluster]:
    kinds: set[_KindOnCluster] = set()
    for cluster, observed in view.observed.items():
        kinds.update(_KindOnCluster(cluster, kind) for kind in observed.kinds)
    return kinds
