"""Holds the changes that a person has not seen. A review only ever holds back: it lets nothing through."""

from collections.abc import Callable, Iterator, Set
from typing import NamedTuple

from msgspec.structs import replace

from reconcilers.model.objects import Ref
from reconcilers.model.problems import Problem
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.order import while_waiting
from reconcilers.plan.plans import Plan


class Review(NamedTuple):
    """A review is what a dry run showed as planned."""

    ids: Set[str]
    objects: Set[tuple[Job, Ref]]  # whose refs are unversioned

    def applied_to(self, plan: Plan, job: Job, id_of: Callable[[Change], str]) -> Plan:
        changes = []
        problems = list(plan.problems)
        stopped: set[Ref] = set()
        for change in plan.changes:  # each comes after those that it waits for
            unmet = [ref for ref in change.after if ref in stopped]
            if id_of(change) not in self.ids:
                problems += self._complaints(job, change.ref)
                change = replace(change, held=True)
                stopped.add(change.ref)
            elif unmet:
                problems.append(
                    Problem("warning", "NotReviewed", f"it waits for {unmet[0]}, which is held", change.ref)
                )
                change = while_waiting(change, unmet[0])
                stopped.add(change.ref)
            changes.append(change)
        fallbacks = tuple(change for change in plan.fallbacks if change.ref not in stopped)
        return replace(plan, changes=tuple(changes), problems=tuple(problems), fallbacks=fallbacks)

    def _complaints(self, job: Job, ref: Ref) -> Iterator[Problem]:
        yield Problem("warning", "NotReviewed", "the reviewed report does not plan this change, so it is held", ref)
        if (job, ref.unversioned) in self.objects:
            yield Problem("error", "PlanChanged", "it needs another change than the reviewed one: review again", ref)
