"""Says when the work with `interval: auto` is due. `schedule.py` does that for the fixed intervals.

Work rests twenty times as long as it takes when it writes nothing, so polling takes about 5% of the time at any size.
"""

import math
from collections.abc import Collection, Set

from reconcilers.clusters.fleet import Recall
from reconcilers.engine.job_pass import Effort
from reconcilers.model.durations import LONGEST_REST, SHORTEST_REST
from reconcilers.plan.changes import Job

RESTS_PER_PASS = 20
NEARLY = 0.25  # of a rest. With no more than this to go, a job starts along with one that is due.
BETWEEN_RUNS = 0.5  # seconds. Each run reads the configuration, so the clusters that become due meanwhile share one.


class Pace:
    """This is the pace of one job, or of finding the fleet. New work is due at once."""

    def __init__(self) -> None:
        self.rest = SHORTEST_REST
        self.due_at = 0.0
        self._usual_rest = SHORTEST_REST

    @property
    def is_new(self) -> bool:
        return not self.due_at

    def note(self, effort: Effort, now: float) -> None:
        """Begins the rest after a pass."""
        if effort.seconds is not None and not effort.is_strained:
            self._usual_rest = min(max(RESTS_PER_PASS * effort.seconds, SHORTEST_REST), LONGEST_REST)
        self.rest = LONGEST_REST if effort.is_strained else self._usual_rest
        self.due_at = now + self.rest


class JobPaces:
    def __init__(self) -> None:
        self._paces: dict[Job, Pace] = {}
        self._next_run_at = 0.0

    def follow(self, jobs: Collection[Job]) -> None:
        """Takes the jobs that have `interval: auto` now, and forgets the others."""
        self._paces = {job: self._paces.get(job) or Pace() for job in jobs}

    def note(self, job: Job, effort: Effort, now: float) -> None:
        if job in self._paces:
            self._paces[job].note(effort, now)

    def due(self, busy: Set[Job], now: float) -> set[Job]:
        """Gives the jobs that are due, and those of their clusters that nearly are, so that they share their reads."""
        if now < self._next_run_at:
            return set()
        resting = {job: pace for job, pace in self._paces.items() if job not in busy}
        longest_ended: dict[str, float] = {}  # of the rests, by cluster
        for job, pace in resting.items():
            if pace.due_at <= now:
                longest_ended[job.cluster] = max(pace.rest, longest_ended.get(job.cluster, 0))
        due = set()
        for job, pace in resting.items():
            # A job with a short rest comes by again soon, so it must not cut a long rest short by much.
            early_by = NEARLY * min(pace.rest, longest_ended.get(job.cluster, 0))
            if pace.due_at - early_by <= now:
                due.add(job)
        return due

    def begin_due(self, busy: Set[Job], now: float) -> set[Job]:
        """Gives the due jobs to a run that starts now, and has the next such run wait."""
        due = self.due(busy, now)
        if due:
            self._next_run_at = now + BETWEEN_RUNS
        return due

    def pause(self, busy: Set[Job], now: float) -> float:
        """Gives the seconds in which no job can become due. One that is in a pass has its shortest rest yet to come."""
        waits = (SHORTEST_REST if job in busy else pace.due_at - now for job, pace in self._paces.items())
        return max(min(waits, default=math.inf), self._next_run_at - now)


class FleetPace(Pace):
    """Reading the registries has a pace like a job's.

    Asking every entry which cluster it is would disturb the rest of each, so that is done only at the longest rest.
    """

    def __init__(self) -> None:
        super().__init__()
        self._ask_all_at = 0.0

    def recall(self, now: float) -> Recall:
        """Tells how much a run that starts now may take from the runs before it."""
        if now < self.due_at:
            return Recall.ENTRIES
        return Recall.IDENTITIES if now < self._ask_all_at else Recall.NOTHING

    def note_finding(self, recall: Recall, effort: Effort, now: float) -> None:
        if recall is not Recall.ENTRIES:
            self.note(effort, now)
        if recall is Recall.NOTHING:
            self._ask_all_at = now + LONGEST_REST
