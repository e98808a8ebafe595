"""The writing half of a pass: carries out one job's plan, side by side and in the plan's order.

What takes something away has workers of its own, so that it waits for no creation that it does not depend on.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import nullcontext

from msgspec import Struct

from reconcilers.engine.outcomes import Outcome
from reconcilers.engine.writing import Writer
from reconcilers.kube.auth.plugins import MakeWay
from reconcilers.model.objects import Ref
from reconcilers.model.problems import Problem
from reconcilers.plan.changes import Change
from reconcilers.plan.guard import Guard, Hold
from reconcilers.plan.plans import Plan


class Progress(Struct):
    """For the progress bar to look at, from its own thread."""

    planned: int = 0
    finished: int = 0
    make_way: MakeWay = nullcontext  # takes the bar off the screen for a while


async def apply_plan(plan: Plan, writer: Writer, guard: Guard, concurrency: int, progress: Progress) -> list[Outcome]:
    applier = _Applier(plan, writer, concurrency, progress)
    due = [change for change in plan.changes if not change.held]
    deletions = [change for change in due if change.action == "delete"]
    progress.planned += len(due)

    # Creations offset deletions only once they have happened, so the deletions that count on them go last.
    guard = guard._replace(distrusted=plan.guarded)
    late = _reasons(guard.holds(deletions, plan))
    await applier.make([change for change in due if change.ref not in late])
    still_held = _reasons(guard.holds([*deletions, *applier.created()], plan)) if late else {}
    await applier.make([change for change in deletions if change.ref in late and change.ref not in still_held])
    await applier.fall_back()
    held = {c.ref: [Outcome(c, "held", still_held[c.ref])] for c in deletions if c.ref in late and c.ref in still_held}
    return [outcome for outcomes in (applier.outcomes | held).values() for outcome in outcomes]


def _reasons(holds: Sequence[Hold]) -> dict[Ref, Problem]:
    return {ref: hold.problem for hold in holds for ref in hold.refs}


class _Applier:
    def __init__(self, plan: Plan, writer: Writer, concurrency: int, progress: Progress) -> None:
        self.outcomes = {change.ref: [Outcome(change, "held")] for change in plan.changes}
        self._fallbacks, self._writer, self._concurrency, self._progress = plan.fallbacks, writer, concurrency, progress
        due = {change.ref for change in plan.changes if not change.held}
        self._ended = {ref: asyncio.Event() for change in plan.changes for ref in change.after if ref in due}
        slow = (change for change in plan.changes if not self._is_prompt(change))
        self._revoked = {change.ref: asyncio.Event() for change in slow if change.revocation}

    async def make(self, changes: Sequence[Change]) -> None:
        """A change comes after those that it waits for, so whoever waits, waits for work that is under way."""
        urgent = [change for change in changes if self._is_prompt(change) or change.ref in self._revoked]
        others = [change for change in changes if not self._is_prompt(change)]
        await asyncio.gather(self._side_by_side(urgent, self._take_away), self._side_by_side(others, self._make))

    def created(self) -> list[Change]:
        return [o.change for o, *_ in self.outcomes.values() if o.change.action == "create" and o.result == "done"]

    async def fall_back(self) -> None:
        async def attempt(change: Change) -> None:
            self.outcomes[change.ref] = await self._writer.make(change)

        def failed(ref: Ref) -> bool:
            return ref in self.outcomes and self.outcomes[ref][-1].result in ("failed", "skipped")

        await self._side_by_side([c for c in self._fallbacks if not c.held and any(map(failed, c.after))], attempt)

    async def _take_away(self, change: Change) -> None:
        if change.revocation and change.ref in self._revoked:
            self.outcomes[change.ref] = await self._writer.make(change.revocation)
            self._revoked[change.ref].set()
        else:
            await self._make(change)

    async def _make(self, change: Change) -> None:
        waits = self._waits(change)
        for event in filter(None, (self._revoked.get(change.ref), *map(self._ended.get, waits))):
            await event.wait()
        if all(self.outcomes[ref][-1].result == "done" for ref in waits):
            revoked = [outcome for outcome in self.outcomes[change.ref] if outcome.result == "done"]
            outcomes = await self._writer.make(change)
            self.outcomes[change.ref] = outcomes if outcomes[0].result in ("done", "failed") else revoked + outcomes
        self._progress.finished += 1
        if change.ref in self._ended:
            self._ended[change.ref].set()

    def _is_prompt(self, change: Change) -> bool:
        """Whether it takes something away, and neither waits for nor includes a create, which may hang."""
        return change.takes_away and change.action != "replace" and not self._waits(change)

    def _waits(self, change: Change) -> list[Ref]:
        return [ref for ref in change.after if ref in self._ended]

    async def _side_by_side(self, changes: Sequence[Change], make: Callable[[Change], Awaitable[None]]) -> None:
        async def work(queue: Iterator[Change]) -> None:
            for change in queue:
                await make(change)

        queue = iter(changes)
        await asyncio.gather(*(work(queue) for _ in changes[: self._concurrency]))
