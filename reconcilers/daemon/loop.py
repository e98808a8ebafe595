"""The loop: at each beat it starts a run of the jobs that are due, less those that are still in a pass."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing

from msgspec.structs import replace

from reconcilers.clusters.fleet import Fleet
from reconcilers.daemon.lease import Leadership
from reconcilers.daemon.liveness import Liveness
from reconcilers.daemon.metrics import Metrics
from reconcilers.daemon.schedule import Schedule
from reconcilers.daemon.setup import Setup, prepare
from reconcilers.daemon.signals import stop_on_signals
from reconcilers.engine.outcomes import Report
from reconcilers.engine.run import Run
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import BadInput, Problem, error
from reconcilers.plan.changes import Job
from reconcilers.report.logs import LoopLog


class Loop:
    def __init__(
        self, setup: Setup, log: LoopLog, metrics: Metrics, liveness: Liveness, output: Callable[[Report], None]
    ) -> None:
        self._setup, self._log, self._metrics, self._liveness, self._output = setup, log, metrics, liveness, output
        self._schedule = Schedule()
        self._runs: list[Run] = []  # under way
        self._complaints: list[Problem] = []

    async def run_forever(self) -> None:
        logins = Logins()
        self._fleet = Fleet(logins, self._on_request)
        self._leadership = Leadership(logins, self._metrics.count_request)
        self._metrics.leads = self._leadership.holds
        stop = stop_on_signals()
        async with aclosing(logins), aclosing(self._fleet), aclosing(self._leadership), asyncio.TaskGroup() as tasks:
            while not stop.is_set():
                gate = Gate(False, stop, self._leadership.holds)
                self._show_life()
                await self._leadership.follow(self._setup)
                if await self._leadership.wait(0, gate):
                    self._start_run(tasks, gate)
                    intervals = set(self._setup.intervals.values()) or {self._setup.shortest_interval}
                    await gate.pause(self._schedule.pause(intervals, time.monotonic()))
                else:
                    await self._stand_by(gate)
                if self._due() or not self._runs:
                    self._reload()

    def _due(self) -> list[Job]:
        now, busy = time.monotonic(), {job for run in self._runs for job in run.busy}
        return [job for job, i in self._setup.intervals.items() if self._schedule.is_due(i, now) and job not in busy]

    def _start_run(self, tasks: asyncio.TaskGroup, gate: Gate) -> None:
        setup, jobs = self._setup, self._due()
        if setup.jobs and not jobs:
            return
        for interval in {setup.intervals[job] for job in jobs} or {setup.shortest_interval}:
            self._schedule.begin(interval, time.monotonic())
        for earlier in self._runs:  # a slow job keeps it open, but not for those that have ended
            self._publish(earlier.hand_over(jobs))
        self._runs.append(run := Run(setup.scope._replace(jobs=jobs), gate))
        tasks.create_task(self._settle(run, setup, gate))

    async def _settle(self, run: Run, setup: Setup, gate: Gate) -> None:
        async with self._fleet.clients(setup.config, setup.endpoints, gate) as clients:
            report = await run.settle(clients)
        self._runs.remove(run)
        self._publish(report)

    def _publish(self, report: Report) -> None:
        if report.jobs or not self._setup.jobs:
            report = replace(report, remarks=[*self._complaints, *report.remarks])
            self._log.run(report, self._setup.jobs)
            self._metrics.record(report, self._setup.jobs, self._setup.config.topology.names)
            self._output(report)

    async def _stand_by(self, gate: Gate) -> None:
        if obstacle := self._leadership.obstacle:
            standby = self._leadership.held_by_another  # for which another holder is how things should be
            problems = [*self._complaints, replace(obstacle, severity="warning") if standby else obstacle]
            self._log.no_run(problems)
            self._metrics.record_no_run(problems, standby=standby)
            await self._leadership.wait(self._setup.shortest_interval, gate)

    def _reload(self) -> None:
        before = self._setup.source
        try:
            self._setup, self._complaints = prepare(self._setup.options), []
        except BadInput as fault:
            self._complaints = [error("BadConfig", f"{fault}; the last good configuration stays in force")]
        if self._setup.source.digest != before.digest:
            self._log.reloaded(self._setup.source.root.file)

    def _show_life(self) -> None:
        """While a run is under way, only its requests count."""
        self._liveness.quiet_for = self._setup.config.timeout + self._setup.shortest_interval
        if not self._runs:
            self._liveness.beat()

    def _on_request(self, cluster: str, method: str, code: str) -> None:
        self._metrics.count_request(cluster, method, code)
        self._liveness.beat()  # even if it failed: an outage of the API server is no reason to restart us
