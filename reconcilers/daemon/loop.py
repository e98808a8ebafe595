"""The loop: at each beat it starts a run of the jobs that are due, less those that are still in a pass."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing, suppress

from msgspec.structs import replace

from reconcilers.clusters.fleet import Fleet, RunClusters
from reconcilers.daemon.lease import Leadership
from reconcilers.daemon.liveness import Liveness
from reconcilers.daemon.metrics import Metrics
from reconcilers.daemon.schedule import Schedule
from reconcilers.daemon.signals import stop_on_signals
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
        self._setup, self._log, self._metrics, self._liveness, self._output = setup, log, metrics, liveness, output
        self._serving = setup  # on the fleet of the last beat
        self._unheard: set[Job] = set()  # those whose clusters' source cannot be read just now
        self._members: dict[str, str] = {}  # with their uids, as one that is renamed has not left
        self._clusters: set[str] = set()  # every name under which requests are counted
        self._schedule = Schedule()
        self._runs: list[Run] = []  # under way
        self._complaints: list[Problem] = []

    async def run_forever(self) -> None:
        logins = Logins()
        self._fleet = Fleet(logins, self._on_request)
        self._leadership = Leadership(logins, self._metrics.count_request)
        self._metrics.leads = self._leadership.holds
        self._metrics.share = lambda: (self._setup.config.instance, self._setup.options.shard or Shard(0, 1))
        stop = stop_on_signals()
        async with aclosing(logins), aclosing(self._fleet), aclosing(self._leadership), asyncio.TaskGroup() as tasks:
            while not stop.is_set():
                gate = Gate(False, stop, self._leadership.holds)
                self._show_life()
                await self._leadership.follow(self._setup)
                if await self._leadership.wait(0, gate):
                    with suppress(Stopped):  # during discovery
                        await self._start_run(tasks, gate)
                    await gate.pause(self._schedule.pause(self._setup.intervals, time.monotonic()))
                else:
                    await self._stand_by(gate)
                if self._has_work() or not self._runs:
                    self._reload()

    def _due(self, setup: Setup, now: float) -> list[Job]:
        busy = {job for run in self._runs for job in run.busy}
        return [j for j in setup.jobs if self._schedule.is_due(setup.interval_of(j.reconciler), now) and j not in busy]

    def _has_work(self) -> bool:
        """Even if all jobs are busy, a cluster may have joined."""
        setup = self._setup
        return bool(setup.config.discover or not setup.jobs or self._due(setup, time.monotonic()))

    async def _start_run(self, tasks: asyncio.TaskGroup, gate: Gate) -> None:
        if not self._has_work():
            return
        setup, now = self._setup, time.monotonic()
        async with AsyncExitStack() as stack:
            reaching = self._fleet.for_run(setup.config, setup.endpoints, gate, setup.named, patient=False)
            reach = await stack.enter_async_context(reaching)
            self._follow(setup := setup.on(reach.topology, reach.problems), reach)
            jobs, free = self._due(setup, time.monotonic()), setup.config.discover or not setup.jobs
            beats = {i for i in setup.intervals if free and self._schedule.is_due(i, time.monotonic())}
            for interval in beats.union(setup.interval_of(job.reconciler) for job in jobs):
                self._schedule.begin(interval, now)
            for earlier in self._runs:  # a slow job keeps it open, but not for those that have ended
                self._publish(earlier.hand_over(jobs))
            self._runs.append(run := Run(setup.scope._replace(jobs=jobs), gate))
            tasks.create_task(self._settle(run, reach, stack.pop_all()))

    def _follow(self, setup: Setup, reach: RunClusters) -> None:
        """A cluster whose source cannot be read has not left, so its series stay."""
        silent = {member.name for member in reach.members if not member.is_served}
        names = {*setup.config.topology.names, *(entry.name for m in reach.members for entry in m.entries)}
        members = dict.fromkeys(setup.config.topology.names, "")
        members |= {member.name: member.identity.uid if member.identity else "" for member in reach.members}
        for name, uid in self._members.items():
            if name not in names and not (uid and uid in members.values()) and setup.takes(name):
                self._log.left(name)
        self._members = members
        self._unheard = {job for job in (*self._serving.jobs, *self._unheard) if job.cluster in silent}
        self._serving, self._clusters = setup, names

    async def _settle(self, run: Run, reach: RunClusters, stack: AsyncExitStack) -> None:
        async with stack:
            report = await run.settle(reach.clients)
        self._runs.remove(run)
        self._publish(report)

    def _publish(self, report: Report) -> None:
        if report.jobs or not self._serving.jobs:
            report = replace(report, remarks=[*self._complaints, *self._serving.remarks, *report.remarks])
            jobs = {*self._serving.jobs, *self._unheard}
            self._log.run(report, jobs)
            self._metrics.record(report, jobs, self._clusters)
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
