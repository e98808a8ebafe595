"""Stops a pass from waiting, object after object, for an admission webhook that does not answer.

A job takes no further pass until all its writes have ended, so each such wait would delay its next revocation.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

from reconcilers.engine.outcomes import Outcome
from reconcilers.model.objects import Kind
from reconcilers.model.problems import error
from reconcilers.plan.changes import Action, Change

ENOUGH = 5  # unanswered writes in a row


class _Streak:
    """A streak follows the writes of one kind and one action, which is what a webhook is registered for."""

    def __init__(self) -> None:
        self.is_given_up = False
        self.given_up_in: set[str] = set()
        self._unanswered_in: list[str] = []  # the namespace of each write that has had no answer, since one had
        self._under_way = 0
        self._has_ended = asyncio.Event()

    async def start(self, namespace: str) -> bool:
        """Tells whether a write may start. While those under way could make the streak long enough, it waits."""
        while not self.is_given_up and namespace not in self.given_up_in:
            may_be_enough = bool(self._unanswered_in) and len(self._unanswered_in) + self._under_way >= ENOUGH
            if not may_be_enough:
                self._under_way += 1
                return True
            self._has_ended.clear()
            await self._has_ended.wait()
        return False

    def end(self, namespace: str, *, unanswered: bool) -> None:
        self._under_way -= 1
        self._has_ended.set()
        if not unanswered:
            self._unanswered_in = []
        elif namespace not in self.given_up_in:
            self._unanswered_in.append(namespace)
        if len(self._unanswered_in) == ENOUGH:
            self._give_up(set(self._unanswered_in))
            self._unanswered_in = []

    def _give_up(self, namespaces: set[str]) -> None:
        if len(namespaces) == 1:
            self.given_up_in |= namespaces
        else:
            self.is_given_up = True


class Silences:
    """Serves one job in one pass."""

    def __init__(self, write: Callable[[Change], Awaitable[list[Outcome]]]) -> None:
        self._write = write
        self._streaks: dict[tuple[Kind, Action], _Streak] = defaultdict(_Streak)

    async def make(self, change: Change) -> list[Outcome]:
        """Makes a change, unless too many like it have had no answer. A revocation is always tried."""
        if change.revokes:
            return await self._write(change)
        streak = self._streaks[change.ref.of_kind, change.action]
        namespace = change.ref.namespace
        if not await streak.start(namespace):
            return [_not_tried(change, "" if streak.is_given_up else namespace)]
        outcomes = await self._write(change)
        streak.end(namespace, unanswered=outcomes[-1].unanswered)
        return outcomes


def _not_tried(change: Change, namespace: str) -> Outcome:
    """The problem names no object, so a report has it once for all of them."""
    where = f" in the namespace {namespace}" if namespace else ""
    message = (
        f"{ENOUGH} writes in a row of the kind {change.ref.kind}{where} had no answer, so the rest were not tried: "
        "mend or remove the admission webhook that does not answer"
    )
    return Outcome(change, "failed", error("WriteFailed", message))
