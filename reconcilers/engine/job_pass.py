"""One job's pass: read, plan, apply, report. Start reading the engine here.

`scheduling.py` decides when a job takes a pass. `previews.py` is for the runs that stop at the plan, or apply only
what a person has seen.
"""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from reconcilers.engine.applying import Progress, apply_plan
from reconcilers.engine.events import record_events
from reconcilers.engine.history import History
from reconcilers.engine.outcomes import JobReport
from reconcilers.engine.passes import Pass
from reconcilers.engine.planning import plan_job
from reconcilers.engine.scope import Scope
from reconcilers.engine.writing import Writer
from reconcilers.kube.client import Client
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import Stopped
from reconcilers.plan.changes import Job
from reconcilers.plan.guard import Guard
from reconcilers.plan.plans import Plan
from reconcilers.toolkit.view import View

FEW_FAILURES = 10  # of writes. No more than these are problems of single objects, which must not slow a job.


class Effort(NamedTuple):
    """This is what a pass took, from which `interval: auto` works out the rest after it."""

    seconds: float | None = None  # None if the pass wrote something, as it then says nothing about the cost of polling
    is_strained: bool = False  # a read has failed, or a server has asked us to slow down


class Worker:
    """A worker takes the passes of one job in one run."""

    def __init__(self, job: Job, scope: Scope, gate: Gate, progress: Progress) -> None:
        self.job = job
        self.history = History(job, may_waver=scope.may_waver(job))
        self.effort = Effort()  # of its last pass
        self.is_retired = False  # the configuration or the fleet has changed since its run began
        self._scope = scope
        self._gate = gate
        self._progress = progress

    async def take_pass(self, shared: Pass, clients: Mapping[str, Client]) -> View:
        """Takes one pass, and gives the view with all that it read."""
        view = replace(shared.view(self.job), given_up=self.history.given_up)
        plan = await self.plan(shared, view)
        if self.is_retired:  # what it has read may be newer than the change, and must not be written under old rules
            plan = replace(plan, changes=(), fallbacks=())
        polling = shared.seconds_at_work(self.job)
        await self.apply(plan, view, clients[self.job.cluster])
        with_writing = shared.seconds_at_work(self.job)
        self.effort = Effort(self._cost_of_polling(polling, with_writing), self._is_strained(view, clients))
        shared.leave(self.job)
        if not self.history.needs_pass:
            await self.record_events(clients, view.now)
        return view

    async def plan(self, shared: Pass, view: View) -> Plan:
        """The reconciler reads through the view and yields intents, which are compared with what it has read."""
        reconciler = self._scope.config.reconcilers[self.job.reconciler]

        async def plan_in_turn() -> Plan:
            async with shared.turn(view):
                return await plan_job(reconciler, view, self._guard)

        try:
            return await self._gate.unless_stopped(plan_in_turn())
        except Stopped:
            return Plan()

    async def apply(self, plan: Plan, view: View, client: Client) -> None:
        """Makes the plan's changes, and notes what became of each."""
        writer = Writer(client, view, self.history.lasting)
        outcomes = await apply_plan(plan, writer, self._guard, self._scope.config.concurrency, self._progress)
        self.history.add_pass(plan, outcomes)

    async def record_events(self, clients: Mapping[str, Client], now: datetime) -> None:
        """Records each new error on its object, but only on the clusters that this run writes to."""
        errors = self.history.take_new_errors()
        if not errors:
            return
        writable = {self.job.cluster, *(job.cluster for job in self._scope.jobs)}
        clusters = [name for name in writable if any(error.cluster == name for error in errors)]
        recording = (record_events(clients[name], errors, self._scope.config, now) for name in clusters)
        with suppress(Stopped):
            await self._gate.unless_stopped(asyncio.gather(*recording))

    def _cost_of_polling(self, polling: float, with_writing: float) -> float | None:
        results = [outcome.result for outcome in self.history.outcomes]
        if "done" in results:
            return None
        return with_writing if results.count("failed") > FEW_FAILURES else polling

    def _is_strained(self, view: View, clients: Mapping[str, Client]) -> bool:
        problems = self.history.plan.problems
        has_failed_read = any(problem.cuts_short and problem.reason != "Skipped" for problem in problems)
        return has_failed_read or any(clients[name].was_throttled for name in view.observed if name in clients)

    def report(self) -> JobReport:
        return self.history.report()

    @property
    def _guard(self) -> Guard:
        return self._scope.guard.distrusting(self.history.plan.guarded)
