"""A run: passes, one straight after another, until nothing moves. Start reading the engine here."""

import asyncio
import logging
import time
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from reconcilers.core.changes import Change, Job, Report
from reconcilers.core.ownership import Claim
from reconcilers.core.plans import Plan, guard_deletions
from reconcilers.core.problems import Problem, error
from reconcilers.core.view import Reads, View
from reconcilers.engine.applying import Applier
from reconcilers.engine.events import record_events
from reconcilers.engine.fights import fight
from reconcilers.engine.fleet import Fleet
from reconcilers.engine.ledger import Ledger
from reconcilers.engine.planning import plan_job
from reconcilers.engine.pulse import Pulse
from reconcilers.engine.setup import Setup
from reconcilers.engine.stopping import unless_stopped
from reconcilers.files import read_file
from reconcilers.kube.client import Client
from reconcilers.kube.gate import Gate, Stopped

log = logging.getLogger(__name__)

MAX_PASSES = 5


class Run:
    def __init__(self, setup: Setup, fleet: Fleet, gate: Gate, pulse: Pulse) -> None:
        self._setup, self._fleet, self._gate, self._pulse = setup, fleet, gate, pulse
        self._config = setup.config
        self._now = datetime.now(UTC)
        self._given_up: dict[str, str] = {}
        self._pass_seconds: list[float] = []
        self._ledgers = {job: Ledger() for job in setup.jobs}

    async def settle(self) -> Report:
        await self._fleet.begin_run(self._setup)
        for number in range(1, MAX_PASSES + 1):
            log.debug("pass %d", number)
            started = time.monotonic()
            async with self._clients() as clients, aclosing(Reads(clients, read_file)) as reads:
                await asyncio.gather(*(self._pass(job, clients[job.cluster], reads) for job in self._ledgers))
            self._pass_seconds.append(time.monotonic() - started)
            if self._cut_short or not any(ledger.moved for ledger in self._ledgers.values()):
                break
        report = self._report()
        if not self._gate.dry_run:
            with suppress(Stopped):
                await unless_stopped(self._record_events(report), self._gate.stop)
        return report

    @property
    def _cut_short(self) -> bool:
        return self._gate.stop.is_set() or self._gate.deposed

    def _clients(self) -> AbstractAsyncContextManager[dict[str, Client]]:
        return self._fleet.clients(self._setup, self._gate, self._given_up)

    async def _pass(self, job: Job, client: Client, reads: Reads) -> None:
        """One job's share of a pass: read, plan, write."""
        config, ledger = self._config, self._ledgers[job]
        claim = Claim(f"{config.instance}.{job.reconciler}", self._setup.options.adopt)
        view = View(job.cluster, config.topology, claim, self._now, reads)
        applier = Applier(client, view, self._pulse, config.concurrency)
        try:
            planning = plan_job(config.reconcilers[job.reconciler], view, config.max_deletes)
            plan = await unless_stopped(planning, self._gate.stop)
            if not self._gate.dry_run:
                plan = await self._apply(plan, ledger, applier, view)
        except Stopped:
            plan = Plan()
        ledger.record(plan, applier)

    async def _apply(self, plan: Plan, ledger: Ledger, applier: Applier, view: View) -> Plan:
        """Writes the changes that are worth trying, and gives the plan with the rest."""
        due: list[Change] = []
        rest = replace(plan, changes=[], problems=list(plan.problems))
        for change in plan.changes:
            if change.result == "held":
                rest.changes.append(change)
            elif change.ref in ledger.timed_out:
                rest.changes.append(replace(change, result="failed"))
                rest.problems.append(ledger.timed_out[change.ref])
                applier.unmade.add(change.ref)
            elif ledger.repeats(change):
                if change.ref not in ledger.fights:
                    ledger.fights[change.ref] = await fight(change, view)
                applier.unmade.add(change.ref)
            else:
                due.append(change)
        await applier.apply([change for change in due if change.action != "delete"])
        # Creations offset deletions only if they really happened, so the guard looks again.
        deletions = [change for change in due if change.action == "delete"]
        guarded = guard_deletions(Plan(applier.changes + deletions, owned=plan.owned), self._config.max_deletes)
        if guarded.problems:
            rest.changes.extend(change for change in guarded.changes if change.action == "delete")
            rest.problems.extend(guarded.problems)
        else:
            await applier.apply(deletions)
        return rest

    def _report(self) -> Report:
        stopped = self._cut_short
        changes: list[Change] = []
        problems = [error("LeaseLost", "the lease ran out in mid-run, so writing stopped")] * self._gate.deposed
        for job, ledger in self._ledgers.items():
            changes += (replace(c, cluster=job.cluster, reconciler=job.reconciler) for c in ledger.changes)
            unsettled = [error("NotSettled", ledger.not_settled(MAX_PASSES))] if ledger.moved and not stopped else []
            problems += (
                replace(problem, cluster=problem.cluster or job.cluster, reconciler=job.reconciler)
                for problem in ledger.problems + unsettled
            )
        changes.sort(key=lambda change: (change.cluster, change.reconciler, change.ref))
        unchanged = sum(ledger.unchanged for ledger in self._ledgers.values())
        return Report(
            self._gate.dry_run,
            changes,
            sorted(set(problems), key=_order),
            unchanged,
            jobs=self._setup.jobs,
            expiries={job: ledger.latest.expiries for job, ledger in self._ledgers.items()},
            pass_seconds=self._pass_seconds,
        )

    async def _record_events(self, report: Report) -> None:
        async with self._clients() as clients:
            written_to = (clients[name] for name in {job.cluster for job in self._ledgers})
            await asyncio.gather(*(record_events(c, report, self._config.instance, self._now) for c in written_to))


def _order(problem: Problem) -> tuple[object, ...]:
    place = (problem.cluster or "", problem.reconciler or "")
    return *place, problem.severity, problem.reason, problem.about or (), problem.message
