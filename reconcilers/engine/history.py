"""Remembers what one job has done over the passes of a run, to notice a fight and to write the report.

A history never stands in for a read, and it ends with the run.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reconcilers.engine.outcomes import JobReport, Outcome
from reconcilers.model.objects import Ref
from reconcilers.model.problems import Problem, error, placed
from reconcilers.model.text import some
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.plans import Plan

MAX_PASSES = 5  # of those that move something. Any other is owed to another job's move, so a run always ends.


class History:
    def __init__(self, job: Job, *, may_waver: bool = False) -> None:
        self.plan = Plan()  # of the last pass, without the names of the objects that it left as they were
        self.outcomes: Sequence[Outcome] = ()  # of that plan
        self.is_only_pass = False  # it applied what a person had seen, and no other pass follows
        self._job = job
        self._may_waver = may_waver
        self._earlier: Sequence[Outcome] = ()  # those outcomes of the passes before that still matter
        self._notices: set[Problem] = set()  # those problems of the passes before that tell of their changes
        self._unchanged = 0  # how many objects no pass had to write
        self._moving_passes = 0
        self._recorded: set[Problem] = set()  # the errors that have their Events

    def add_pass(self, plan: Plan, outcomes: Sequence[Outcome]) -> None:
        self._earlier = self.lasting
        self._notices.update(problem for problem in self.plan.problems if problem.of_change)
        self.plan = replace(plan, unchanged=frozenset(), kept_up=())
        self.outcomes = outcomes
        written = {outcome.change.ref for outcome in self.lasting if outcome.result == "done"}
        self._unchanged = len(plan.unchanged - written)
        if any(outcome.calls_for_a_pass for outcome in outcomes):
            self._moving_passes += 1

    @property
    def lasting(self) -> list[Outcome]:
        """Gives the outcomes of all passes that a further pass has to know of."""
        return [*self._earlier, *(outcome for outcome in self.outcomes if outcome.moved or outcome.final)]

    @property
    def may_go_on(self) -> bool:
        return self._moving_passes < MAX_PASSES

    @property
    def needs_pass(self) -> bool:
        return self.may_go_on and any(outcome.calls_for_a_pass for outcome in self.outcomes)

    @property
    def given_up(self) -> set[Ref]:
        """Gives the objects whose rationed changes have failed."""
        return {outcome.change.ref for outcome in self.lasting if outcome.gives_way}

    def take_new_errors(self) -> set[Problem]:
        """Gives the errors that it has not given before."""
        errors = {problem for problem in self._problems() if problem.severity == "error"} - self._recorded
        self._recorded |= errors
        return errors

    def report(self) -> JobReport:
        """Reports all that was done, with each change once, and what the last pass left undone."""
        done: dict[Ref, list[Outcome]] = defaultdict(list)
        for outcome in self.lasting:
            if outcome.result != "done":
                continue
            known = done[outcome.change.ref]
            if not any(alike(outcome.change, other.change) for other in known):
                known.append(outcome)

        outcomes = []
        for made in done.values():
            outcomes += made
        outcomes += [outcome for outcome in self.outcomes if outcome.result in ("planned", "held", "failed")]
        outcomes.sort(key=lambda outcome: outcome.change.ref)
        return JobReport(outcomes, self._problems(), self._unchanged, self.plan.expiries)

    def _problems(self) -> list[Problem]:
        """Gives the problems of the last pass, any fight, and what earlier passes said of their changes."""
        fights = [outcome for outcome in self._earlier if outcome.result == "skipped"]
        of_writes = [outcome.problem for outcome in (*self.outcomes, *fights) if outcome.problem]
        problems = [*of_writes, *self.plan.problems, *self._notices]
        if self.is_only_pass:
            problems += self._changed_since_review()
        elif not self.may_go_on:
            problems += self._not_settled()
        return placed(problems, *self._job)

    def _changed_since_review(self) -> Iterator[Problem]:
        message = "it changed after the plan was checked, so it is not written: review the plan again"
        for outcome in self.outcomes:
            is_gone_as_planned = outcome.gone and outcome.change.action == "delete"
            if outcome.result == "stale" and not is_gone_as_planned:
                yield Problem("error", "PlanChanged", message, outcome.change.ref)

    def _not_settled(self) -> Iterator[Problem]:
        """New work is no sign of trouble. Having to write again for what was already wanted is."""
        wanted_before = {outcome.change.ref: outcome.change.wanted for outcome in self._earlier}
        moved = [outcome.change for outcome in self.outcomes if outcome.moved]
        again = [
            change for change in moved if change.ref in wanted_before and wanted_before[change.ref] == change.wanted
        ]
        if again:
            names = sorted(str(change.ref) for change in again)
            yield error("NotSettled", f"still changing after {MAX_PASSES} passes: {some(names)}")
        elif self._may_waver:
            writes = Counter(outcome.change.ref for outcome in self.lasting if outcome.result == "done")
            names = sorted(str(ref) for ref, number in writes.items() if number >= MAX_PASSES)
            if names:
                advice = "put a random value under ignore, and keep a time until something else changes"
                yield error("NotSettled", f"each pass wants something else of {some(names)}: {advice}")


def alike(one: Change, other: Change) -> bool:
    return one.action == other.action and one.steady_payload == other.steady_payload
