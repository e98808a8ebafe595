"""At each beat, the loop starts a run of the jobs that are due, less those that are still in a pass.

So runs may overlap, and jobs never do. `timetable.py` gives the beats, and `engine/scheduling.py` makes each run.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing, suppress

from msgspec.structs import replace

from reconcilers.clusters.fleet import Fleet, RunClusters
from reconcilers.daemon.lease import Leadership
from reconcilers.daemon.liveness import Liveness
from reconcilers.daemon.membership import Membership
from reconcilers.daemon.metrics import Metrics, Share
from reconcilers.daemon.signals import stop_on_signals
from reconcilers.daemon.strays import StraySearches
from reconcilers.daemon.timetable import Timetable
from reconcilers.engine.fleet_turns import Lines
from reconcilers.engine.outcomes import Report
from reconcilers.engine.scheduling import Run
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import BadInput, Problem, Stopped, error
from reconcilers.plan.changes import Job
from reconcilers.report.logs import LoopLog
from reconcilers.startup.setup import Setup, prepare
from reconcilers.startup.shards import Shard


class Loop:
    def __init__(
        self, setup: Setup, log: LoopLog, metrics: Metrics, liveness: Liveness, output: Callable[[Report], None]
    ) -> None:
        self._setup = setup  # from the last good configuration, and without the clusters that discovery finds
        self._log = log
        self._metrics = metrics
        self._liveness = liveness
        self._output = output
        self._membership = Membership(setup)
        self._timetable = Timetable()
        self._lines = Lines()
        self._runs: list[Run] = []  # under way
        self._config_problems: list[Problem] = []  # why the last reload failed
        self._wake = asyncio.Event()
        self._reloaded_at = time.monotonic()
        self._strays = StraySearches(on_change=self._tell_of_strays)

    async def run_forever(self) -> None:
        """Returns after a signal, once the runs under way have ended."""
        logins = Logins()
        self._fleet = Fleet(logins, self._on_request)
        self._leadership = Leadership(logins, self._metrics.count_request)
        self._metrics.is_leader = self._leadership.is_leader
        self._metrics.share = self._share
        stop = stop_on_signals()
        async with aclosing(logins), aclosing(self._fleet), aclosing(self._leadership), asyncio.TaskGroup() as tasks:
            while not stop.is_set():
                gate = Gate(False, stop, self._leadership.is_leader)
                self._show_life()
                await self._leadership.follow(self._setup)
                if await self._leadership.wait(0, gate):
                    await self._lead(tasks, gate)
                else:
                    await self._stand_by(gate)
                if self._has_work() or self._is_reload_overdue():
                    self._reload()

    async def _lead(self, tasks: asyncio.TaskGroup, gate: Gate) -> None:
        """Starts a run if there is work, and waits for the next beat."""
        self._wake.clear()
        if self._has_work():
            with suppress(Stopped):  # during discovery
                await self._start_run(tasks, gate)
        pause = self._timetable.pause(self._setup, self._busy_jobs())
        with suppress(Stopped, TimeoutError):
            await gate.unless_stopped(asyncio.wait_for(self._wake.wait(), pause))

    def _start_again(self, job: Job) -> None:
        self._timetable.cut_short(job)
        self._wake.set()

    async def _stand_by(self, gate: Gate) -> None:
        """Says why this process does not lead, and waits for the lease for one interval."""
        obstacle = self._leadership.obstacle
        if not obstacle:
            return
        standby = self._leadership.held_by_another
        if standby:  # for a standby, another holder is how things should be
            obstacle = replace(obstacle, severity="warning")
        problems = [*self._config_problems, obstacle]
        self._log.no_run(problems)
        self._metrics.record_no_run(problems, standby=standby)
        await self._leadership.wait(self._setup.shortest_interval, gate)

    def _has_work(self) -> bool:
        return self._timetable.has_work(self._setup, self._busy_jobs())

    def _is_reload_overdue(self) -> bool:
        """Even while all jobs are busy, a change must be noticed, or they would go on under the old configuration."""
        return time.monotonic() - self._reloaded_at >= self._setup.shortest_interval

    def _busy_jobs(self) -> set[Job]:
        busy: set[Job] = set()
        for run in self._runs:
            busy |= run.busy
        return busy

    async def _start_run(self, tasks: asyncio.TaskGroup, gate: Gate) -> None:
        """Finds the fleet, and leaves a run of the due jobs to a task of its own."""
        setup = self._setup
        started = time.monotonic()
        async with AsyncExitStack() as cleanup:
            recall = self._timetable.recall(setup)
            finding = self._fleet.for_run(
                setup.config, setup.endpoints, gate, setup.named_clusters, patient=False, recall=recall
            )
            clusters = await cleanup.enter_async_context(finding)
            self._timetable.note_finding(clusters.reading, recall)
            setup = setup.on_fleet(clusters.topology, clusters.problems)
            outdated = self._membership.outdated_jobs(setup, clusters)
            for earlier in self._runs:
                earlier.retire(outdated.__contains__)
            for name in self._membership.update(setup, clusters):
                self._log.left(name)

            jobs = self._timetable.begin_run(setup, self._busy_jobs(), started)
            for earlier in self._runs:  # a slow job keeps its run open, but not for the jobs that have ended
                self._publish(earlier.hand_over(jobs))

            scope = setup.scope._replace(jobs=jobs)
            run = Run(scope, gate, on_cut_short=self._start_again, on_pass=self._timetable.note_pass, lines=self._lines)
            self._runs.append(run)
            tasks.create_task(self._settle(run, setup, clusters, gate, cleanup.pop_all()))

    async def _settle(self, run: Run, setup: Setup, clusters: RunClusters, gate: Gate, cleanup: AsyncExitStack) -> None:
        """The search for strays needs the run's connections, but the run's report does not wait for it."""

        async def take_passes() -> None:
            report = await run.settle(clusters.clients)
            self._runs.remove(run)
            self._publish(report)

        async def search() -> None:
            with suppress(Stopped):
                await gate.unless_stopped(self._strays.search(setup, clusters.clients_apart()))

        async with cleanup:
            await asyncio.gather(search(), take_passes())

    def _publish(self, report: Report) -> None:
        """Logs, records and prints a report. One without jobs is dropped, unless this process has no jobs at all."""
        if report.jobs or not self._membership.setup.jobs:
            report = self._with_remarks(report)
            self._log_and_record(report)
            self._output(report)

    def _tell_of_strays(self) -> None:
        self._log_and_record(self._with_remarks(Report(dry_run=False)))

    def _with_remarks(self, report: Report) -> Report:
        remarks = [*self._config_problems, *self._membership.setup.remarks, *self._strays.errors, *report.remarks]
        return replace(report, remarks=remarks)

    def _log_and_record(self, report: Report) -> None:
        jobs = self._membership.jobs
        self._log.run(report, jobs)
        self._metrics.record(report, jobs, self._membership.names)

    def _reload(self) -> None:
        before = self._setup.source
        try:
            self._setup = prepare(self._setup.options)
            self._config_problems = []
        except BadInput as fault:
            self._config_problems = [error("BadConfig", f"{fault}; the last good configuration stays in force")]
        self._reloaded_at = time.monotonic()
        if self._setup.source.digest != before.digest:
            self._timetable.forget_fleet()
            for run in self._runs:
                run.retire(lambda _: True)
            self._log.reloaded(self._setup.source.root.file)

    def _share(self) -> Share:
        return Share(self._setup.config.instance, self._setup.options.shard or Shard(0, 1))

    def _show_life(self) -> None:
        """Tells the probe that the loop is alive. While a run is under way, only its requests show that."""
        self._liveness.quiet_for = self._setup.config.timeout + self._setup.shortest_interval
        if not self._runs:
            self._liveness.show_life()

    def _on_request(self, cluster: str, method: str, code: str) -> None:
        self._metrics.count_request(cluster, method, code)
        self._liveness.show_life()  # even if it failed: an outage of the API server is no reason to restart us
