"""A run: each job takes passes, at its own pace, until nothing that it reads moves. Start reading the engine here."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from reconcilers.engine.applying import Progress, apply_plan
from reconcilers.engine.events import record_events
from reconcilers.engine.history import History
from reconcilers.engine.outcomes import Outcome, Report
from reconcilers.engine.passes import Pass, Planned, Scope
from reconcilers.engine.planning import plan_job
from reconcilers.engine.writing import Writer
from reconcilers.kube.client import Client
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import Problem, Stopped, error
from reconcilers.model.queries import Reader
from reconcilers.plan.changes import Job
from reconcilers.plan.fingerprint import change_id, fingerprint
from reconcilers.plan.guard import Guard
from reconcilers.plan.plans import Plan
from reconcilers.toolkit.view import View

Subject = tuple[str, str]  # a cluster and a kind
Planner = Callable[[Pass], Awaitable[Planned]]  # makes the plans in place of the reconcilers


class Run:
    def __init__(self, scope: Scope, gate: Gate, progress: Progress | None = None) -> None:
        self.busy = set(scope.jobs)  # in a pass
        self._scope, self._gate, self._progress = scope, gate, progress or Progress()
        self._now = datetime.now(UTC)
        self._histories = dict.fromkeys(scope.jobs, History())
        self._read: dict[Job, set[Subject]] = {job: set() for job in scope.jobs}  # in its last pass
        self._written: dict[Job, set[Subject]] = {job: set() for job in scope.jobs}  # by any job, since that began
        self._pass_seconds: list[float] = []

    async def settle(self, clients: Mapping[str, Client]) -> Report:
        """No job waits for another. When one has ended a pass, all that now need one start theirs."""
        async with asyncio.TaskGroup() as passes:
            passes.create_task(self._take_pass(self._scope.jobs, clients, passes))
        return self.hand_over(self._scope.jobs)

    async def preview(self, readers: Mapping[str, Reader], planner: Planner | None = None) -> Report:
        """The dry run: the reading half of one pass."""
        async with aclosing(Pass(self._scope, self._scope.jobs, readers, self._now)) as shared:
            return self._present(await self._plan_all(shared, planner))

    async def apply_once(self, clients: Mapping[str, Client], planner: Planner | None = None) -> Report:
        """One pass, for what a person has seen. With an expected plan, it writes only if the whole plan is that one."""

        async def apply(job: Job, view: View) -> None:
            await self._apply(job, planned.plans[job], view, clients[job.cluster])
            self._histories[job] = replace(self._histories[job], reviewed=True)
            await self._record_events(job, clients)

        async with aclosing(Pass(self._scope, self._scope.jobs, clients, self._now)) as shared:
            planned = await self._plan_all(shared, planner)
            if self._scope.expected and (report := self._present(planned)).plan != self._scope.expected:
                return report
            self._histories = dict.fromkeys(planned.plans, History())
            await asyncio.gather(*map(apply, planned.views, planned.views.values()))
        return replace(self._report(self._histories, planned.remarks), plan=self._scope.expected)

    def hand_over(self, jobs: Iterable[Job]) -> Report:
        """Ends the run for those of these jobs that are not in a pass, and reports on them."""
        ended = {job: self._histories.pop(job) for job in jobs if job in self._histories and job not in self.busy}
        seconds, self._pass_seconds = (self._pass_seconds, []) if ended else ([], self._pass_seconds)
        return replace(self._report(ended), pass_seconds=seconds)

    async def _take_pass(self, jobs: Sequence[Job], clients: Mapping[str, Client], passes: asyncio.TaskGroup) -> None:
        async def reconcile(job: Job) -> None:
            view = shared.view(job)
            await self._apply(job, await self._plan(job, view), view, clients[job.cluster])
            shared.leave(job)
            if not self._histories[job].needs_pass:
                await self._record_events(job, clients)
            working.remove(job)
            if not working:  # before the job is free, as the loop may then take its report at any moment
                self._pass_seconds.append(shared.seconds)
            if due := self._end_pass(job, view):
                passes.create_task(self._take_pass(due, clients, passes))

        working = set(jobs)
        async with aclosing(Pass(self._scope, jobs, clients, self._now)) as shared:
            await asyncio.gather(*map(reconcile, jobs))

    def _end_pass(self, job: Job, view: View) -> list[Job]:
        """Gives the jobs that need another pass: this one if it moved, and those that read a kind which was written."""
        self.busy.remove(job)
        self._read[job] = {(cluster, kind) for cluster, observed in view.observed.items() for kind in observed.kinds}
        written = {(job.cluster, o.change.ref.kind) for o in self._histories[job].outcomes if o.result == "done"}
        due = []
        for other in self._histories if written else [job]:
            history = self._histories[other]
            self._written[other] |= written
            outdated = history.may_go_on and self._read[other] & self._written[other]
            if other not in self.busy and not self._gate.is_shut and (history.needs_pass or outdated):
                due.append(other)
                self._written[other] = set()
        self.busy.update(due)
        return due

    def _guard(self, job: Job) -> Guard:
        return self._scope.guard._replace(distrusted=self._histories[job].plan.guarded)

    async def _plan(self, job: Job, view: View) -> Plan:
        with suppress(Stopped):
            reconciler = self._scope.config.reconcilers[job.reconciler]
            return await self._gate.unless_stopped(plan_job(reconciler, view, self._guard(job)))
        return Plan()

    async def _plan_all(self, shared: Pass, planner: Planner | None) -> Planned:
        planned = Planned()
        if planner:
            with suppress(Stopped):
                planned = await self._gate.unless_stopped(planner(shared))
        else:
            views = {job: shared.view(job) for job in self._scope.jobs}
            plans = await asyncio.gather(*map(self._plan, views, views.values()))
            planned = Planned(dict(zip(views, plans, strict=True)), views)
        return planned._replace(plans={job: self._reviewed(job, plan) for job, plan in planned.plans.items()})

    def _reviewed(self, job: Job, plan: Plan) -> Plan:
        """The guard looks again, as a creation that is held now offsets no deletion."""
        if not self._scope.review:
            return plan
        plan = self._scope.review.applied_to(plan, job, partial(change_id, self._scope.config.instance, job))
        return self._scope.guard._replace(distrusted=plan.guarded).applied_to(plan)

    def _present(self, planned: Planned) -> Report:
        """With nothing written."""
        instance, expected, plans = self._scope.config.instance, self._scope.expected, planned.plans
        outcomes = {
            job: [Outcome(c, "held" if c.held else "planned", id=change_id(instance, job, c)) for c in plan.changes]
            for job, plan in plans.items()
        }
        found = fingerprint((o.id, o.change) for of_job in outcomes.values() for o in of_job if o.result == "planned")
        remarks = list(planned.remarks)
        if expected not in (None, found):
            message = f"the plan is now {found}, not the expected {expected}, so nothing is written: review it again"
            remarks.append(error("PlanChanged", message))
            if not self._gate.dry_run:
                outcomes = {job: [replace(o, result="held") for o in of_job] for job, of_job in outcomes.items()}
        return replace(self._report({job: History(plans[job], outcomes[job]) for job in plans}, remarks), plan=found)

    async def _apply(self, job: Job, plan: Plan, view: View, client: Client) -> None:
        history, concurrency = self._histories[job], self._scope.config.concurrency
        writer = Writer(client, view, history.lasting)
        outcomes = await apply_plan(plan, writer, self._guard(job), concurrency, self._progress)
        self._histories[job] = history.then(plan, outcomes)

    async def _record_events(self, job: Job, clients: Mapping[str, Client]) -> None:
        """Only on clusters that this run writes to."""
        history = self._histories[job]
        if errors := history.errors(job) - history.recorded:
            self._histories[job] = replace(history, recorded=history.recorded | errors)
            ours = {problem.cluster for problem in errors} & {
                job.cluster,
                *(other.cluster for other in self._scope.jobs),
            }
            work = (record_events(clients[str(name)], errors, self._scope.config.instance, self._now) for name in ours)
            with suppress(Stopped):
                await self._gate.unless_stopped(asyncio.gather(*work))

    def _report(self, histories: Mapping[Job, History], remarks: Sequence[Problem] = ()) -> Report:
        lost = [error("LeaseLost", "the lease ran out in mid-run, so writing stopped")] if self._gate.deposed else []
        jobs = {job: history.report(job) for job, history in histories.items()}
        return Report(self._gate.dry_run, jobs, [*remarks, *lost], instance=self._scope.config.instance)
