"""What one job has done over the passes of a run: enough to notice a fight, and to write the report.

It never stands in for a read, and it ends with the run.
"""

from msgspec.structs import replace

from reconcilers.core.changes import Change
from reconcilers.core.objects import Ref
from reconcilers.core.plans import Plan
from reconcilers.core.problems import Problem
from reconcilers.core.text import some
from reconcilers.engine.applying import Applier


class Ledger:
    def __init__(self) -> None:
        self.latest = Plan()  # the last pass, less the changes that it made
        self.moved: list[Ref] = []  # what the last pass changed, or found to be stale
        self.fights: dict[Ref, Problem] = {}
        self.timed_out: dict[Ref, Problem] = {}
        self._made: dict[Ref, list[Change]] = {}

    def repeats(self, change: Change) -> bool:
        """Whether this is the very change that was last made to its object."""
        return change.ref in self._made and _alike(self._made[change.ref][-1], change)

    def record(self, plan: Plan, applier: Applier) -> None:
        """`plan` has what was not attempted, and `applier` the rest."""
        done = [change for change in applier.changes if change.result == "done"]
        for change in done:
            self._made.setdefault(change.ref, []).append(change)
        undone = [change for change in applier.changes if change.result != "done"]
        self.latest = replace(plan, changes=plan.changes + undone, problems=plan.problems + applier.problems)
        self.moved = [change.ref for change in done] + applier.stale
        self.timed_out |= applier.timed_out

    @property
    def changes(self) -> list[Change]:
        """Each change once, however many passes made it."""
        made = [
            change
            for history in self._made.values()
            for index, change in enumerate(history)
            if not any(_alike(change, earlier) for earlier in history[:index])
        ]
        return made + self.latest.changes

    @property
    def problems(self) -> list[Problem]:
        return [*self.latest.problems, *self.fights.values()]

    @property
    def unchanged(self) -> int:
        return len(self.latest.unchanged - self._made.keys())

    def not_settled(self, passes: int) -> str:
        return f"still changing after {passes} passes: {some(sorted(map(str, self.moved)))}"


def _alike(one: Change, other: Change) -> bool:
    return one.action == other.action and one.payload == other.payload
