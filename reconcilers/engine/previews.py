"""These runs have just one pass, in which every job plans before any writes.

A dry run ends with the plans. `--expect-plan`, `--reviewed` and `prune` go on to apply what a person has seen of them.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from reconcilers.engine.applying import Progress
from reconcilers.engine.history import History
from reconcilers.engine.job_pass import Worker
from reconcilers.engine.outcomes import JobReport, Outcome, Report, report_of
from reconcilers.engine.passes import Pass
from reconcilers.engine.scope import Scope
from reconcilers.kube.client import Client
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import Problem, Stopped, error
from reconcilers.model.queries import Reader
from reconcilers.plan.changes import Job
from reconcilers.plan.fingerprint import change_id, fingerprint
from reconcilers.plan.plans import Plan
from reconcilers.plan.rivals import with_rivalries_held
from reconcilers.toolkit.view import View


class Planned(NamedTuple):
    """This is all of one pass, before anything is written."""

    plans: Mapping[Job, Plan] = {}
    views: Mapping[Job, View] = {}
    remarks: Sequence[Problem] = ()  # the problems that come from no job


Planner = Callable[[Pass], Awaitable[Planned]]  # makes the plans in place of the reconcilers, as `prune` does


async def preview(scope: Scope, gate: Gate, readers: Mapping[str, Reader], planner: Planner | None = None) -> Report:
    """Makes a dry run."""
    async with aclosing(Pass(scope, scope.jobs, readers, datetime.now(UTC))) as shared:
        planned = await _plan_all(shared, gate, planner)
        return _as_a_dry_run_shows(planned, scope, gate)


async def plans_of(scope: Scope, readers: Mapping[str, Reader]) -> Mapping[Job, Plan]:
    """Gives the plans of a dry run, and spares the work of reporting them."""
    async with aclosing(Pass(scope, scope.jobs, readers, datetime.now(UTC))) as shared:
        planned = await _plan_all(shared, Gate(dry_run=True), None)
    return planned.plans


async def apply_once(
    scope: Scope, gate: Gate, clients: Mapping[str, Client], progress: Progress, planner: Planner | None = None
) -> Report:
    """Applies one pass. With an expected plan, it writes only if the whole plan is that one."""

    async def apply(job: Job) -> JobReport:
        view = planned.views[job]
        worker = Worker(job, scope, gate, progress)
        await worker.apply(planned.plans[job], view, clients[job.cluster])
        worker.history.is_only_pass = True
        await worker.record_events(clients, view.now)
        return worker.report()

    async with aclosing(Pass(scope, scope.jobs, clients, datetime.now(UTC))) as shared:
        planned = await _plan_all(shared, gate, planner)
        if scope.expected:
            shown = _as_a_dry_run_shows(planned, scope, gate)
            if shown.plan != scope.expected:
                return shown
        parts = await asyncio.gather(*map(apply, planned.plans))
    jobs = dict(zip(planned.plans, parts, strict=True))
    return replace(report_of(jobs, gate, scope.config.instance, planned.remarks), plan=scope.expected)


async def _plan_all(shared: Pass, gate: Gate, planner: Planner | None) -> Planned:
    scope = shared.scope
    if planner:
        try:
            planned = await gate.unless_stopped(planner(shared))
        except Stopped:
            return Planned()
    else:
        planned = await _ask_reconcilers(shared, gate)
    return planned._replace(plans={job: _as_reviewed(plan, job, scope) for job, plan in planned.plans.items()})


async def _ask_reconcilers(shared: Pass, gate: Gate) -> Planned:
    """Only writing needs the views, so a dry run lets go of what each job has read."""
    scope = shared.scope
    views = {}

    async def plan_of(job: Job) -> Plan:
        view = shared.view(job)
        plan = await Worker(job, scope, gate, Progress()).plan(shared, view)
        if gate.dry_run:
            shared.leave(job)
        else:
            views[job] = view
        return plan

    plans = await asyncio.gather(*map(plan_of, scope.jobs))
    return Planned(_with_rivalries_held(dict(zip(scope.jobs, plans, strict=True)), scope), views)


def _with_rivalries_held(plans: Mapping[Job, Plan], scope: Scope) -> dict[Job, Plan]:
    """The guard looks again at a plan that this alters, as a creation that is held offsets no deletion."""
    result = with_rivalries_held(plans)
    for job, plan in result.items():
        if plan is not plans[job]:
            result[job] = scope.guard.distrusting(plan.guarded).applied_to(plan)
    return result


def _as_reviewed(plan: Plan, job: Job, scope: Scope) -> Plan:
    """The guard looks again afterwards, as a creation that the review holds now offsets no deletion."""
    if not scope.review:
        return plan
    plan = scope.review.applied_to(plan, job, partial(change_id, scope.config.instance, job))
    return scope.guard.distrusting(plan.guarded).applied_to(plan)


def _as_a_dry_run_shows(planned: Planned, scope: Scope, gate: Gate) -> Report:
    """Reports the plans with their fingerprint, and with nothing written."""
    instance = scope.config.instance
    outcomes = {job: _unwritten(plan, job, instance) for job, plan in planned.plans.items()}
    found = _fingerprint_of(outcomes.values())
    remarks = list(planned.remarks)
    is_another_plan = scope.expected not in (None, found)
    if is_another_plan:
        message = f"the plan is now {found}, not the expected {scope.expected}, so nothing is written: review it again"
        remarks.append(error("PlanChanged", message))

    jobs = {}
    for job, plan in planned.plans.items():
        shown = outcomes[job]
        if is_another_plan and not gate.dry_run:
            shown = [replace(outcome, result="held") for outcome in shown]
        history = History(job)
        history.add_pass(plan, shown)
        jobs[job] = history.report()
    return replace(report_of(jobs, gate, instance, remarks), plan=found)


def _unwritten(plan: Plan, job: Job, instance: str) -> list[Outcome]:
    return [
        Outcome(change, "held" if change.held else "planned", id=change_id(instance, job, change))
        for change in plan.changes
    ]


def _fingerprint_of(outcomes_by_job: Iterable[Sequence[Outcome]]) -> str:
    due = []
    for outcomes in outcomes_by_job:
        due += [(outcome.id, outcome.change) for outcome in outcomes if outcome.result == "planned"]
    return fingerprint(due)
