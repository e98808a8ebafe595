"""What one job has done over the passes of a run: enough to notice a fight, and to write the report.

It never stands in for a read, and it ends with the run.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.config.catalog import BUILT_IN_KEYS
from reconcilers.engine.outcomes import JobReport, Outcome
from reconcilers.model.objects import Ref
from reconcilers.model.problems import Problem, error, placed
from reconcilers.model.text import some
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.plans import Plan

MAX_PASSES = 5  # of those that move something. Any other is owed to another job's move, so a run always ends.


class History(Struct, frozen=True):
    plan: Plan = Plan()  # of the last pass
    outcomes: Sequence[Outcome] = ()  # of that plan
    earlier: Sequence[Outcome] = ()  # those of the passes before that still matter
    moving_passes: int = 0
    reviewed: bool = False  # it had one pass, and gets no other
    recorded: frozenset[Problem] = frozenset()  # as Events
    notices: frozenset[Problem] = frozenset()  # those problems of the passes before that tell of their changes

    def then(self, plan: Plan, outcomes: Sequence[Outcome]) -> Self:
        moving = self.moving_passes + any(outcome.moved for outcome in outcomes)
        notices = self.notices.union(problem for problem in self.plan.problems if problem.of_change)
        return replace(self, plan=plan, outcomes=outcomes, earlier=self.lasting, moving_passes=moving, notices=notices)

    @property
    def lasting(self) -> list[Outcome]:
        return [*self.earlier, *(outcome for outcome in self.outcomes if outcome.moved or outcome.final)]

    @property
    def may_go_on(self) -> bool:
        return self.moving_passes < MAX_PASSES

    @property
    def needs_pass(self) -> bool:
        return self.may_go_on and any(outcome.moved for outcome in self.outcomes)

    def report(self, job: Job) -> JobReport:
        """All that was done, each change once; and what the last pass left undone."""
        done: dict[Ref, list[Outcome]] = {}
        for outcome in self.lasting:
            known = done.get(outcome.change.ref, [])
            if outcome.result == "done" and not any(alike(outcome.change, other.change) for other in known):
                done[outcome.change.ref] = [*known, outcome]
        undone = [outcome for outcome in self.outcomes if outcome.result in ("planned", "held", "failed")]
        outcomes = sorted(
            [*(outcome for made in done.values() for outcome in made), *undone], key=lambda o: o.change.ref
        )
        return JobReport(outcomes, self.problems(job), len(self.plan.unchanged - done.keys()), self.plan.expiries)

    def problems(self, job: Job) -> list[Problem]:
        """Those of the last pass, any fight, and what earlier passes said of their changes."""
        fights = (outcome for outcome in self.earlier if outcome.result == "skipped")
        met = filter(None, (outcome.problem for outcome in (*self.outcomes, *fights)))
        return placed((*met, *self.plan.problems, *self.notices, *self._verdicts(job)), *job)

    def errors(self, job: Job) -> frozenset[Problem]:
        return frozenset(problem for problem in self.problems(job) if problem.severity == "error")

    def _verdicts(self, job: Job) -> Iterator[Problem]:
        """For when no further pass can look again."""
        if self.reviewed:
            message = "it changed after the plan was checked, so it is not written: review the plan again"
            for outcome in self.outcomes:
                if outcome.result == "stale" and not (outcome.gone and outcome.change.action == "delete"):
                    yield Problem("error", "PlanChanged", message, outcome.change.ref)
        elif not self.may_go_on:
            # New work is no sign of trouble. Having to write again for what was already wanted is.
            wanted = {outcome.change.ref: outcome.change.wanted for outcome in self.earlier}
            moved = (outcome.change for outcome in self.outcomes if outcome.moved)
            if again := sorted(str(c.ref) for c in moved if c.ref in wanted and wanted[c.ref] == c.wanted):
                yield error("NotSettled", f"still changing after {MAX_PASSES} passes: {some(again)}")
            elif job.reconciler not in BUILT_IN_KEYS:
                writes = Counter(outcome.change.ref for outcome in self.lasting if outcome.result == "done")
                if always := sorted(str(ref) for ref, number in writes.items() if number >= MAX_PASSES):
                    advice = "put a random value under ignore, and keep a time until something else changes"
                    yield error("NotSettled", f"each pass wants something else of {some(always)}: {advice}")


def alike(one: Change, other: Change) -> bool:
    return one.action == other.action and one.essence == other.essence
