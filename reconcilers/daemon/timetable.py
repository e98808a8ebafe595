"""Tells the loop when to start a run, and which jobs belong in it.

`schedule.py` has the beats of the fixed intervals, and `pace.py` the rests of `interval: auto`.
"""

import time
from collections.abc import Set

from reconcilers.clusters.fleet import Reading, Recall
from reconcilers.daemon.pace import FleetPace, JobPaces
from reconcilers.daemon.schedule import SHORTEST_PAUSE, Schedule
from reconcilers.engine.job_pass import Effort
from reconcilers.model.durations import AUTO
from reconcilers.plan.changes import Job
from reconcilers.startup.setup import Setup


class Timetable:
    """Each method takes the setup without the discovered clusters, unless it says otherwise."""

    def __init__(self) -> None:
        self._schedule = Schedule()
        self._paces = JobPaces()
        self._fleet_pace = FleetPace()
        self._cut_short: set[Job] = set()  # by a change, so they are due at once, however long their interval

    def cut_short(self, job: Job) -> None:
        self._cut_short.add(job)

    def note_pass(self, job: Job, effort: Effort) -> None:
        self._paces.note(job, effort, time.monotonic())

    def forget_fleet(self) -> None:
        """A changed configuration may have other jobs, and must not meet clusters that were found under the old one."""
        self._fleet_pace = FleetPace()

    def has_work(self, setup: Setup, busy: Set[Job]) -> bool:
        now = time.monotonic()
        if self._cut_short or self._paces.due(busy, now):
            return True
        if self._follows_fleet_pace(setup) and self._fleet_pace.due_at <= now:
            return True
        if _runs_with_no_job_due(setup):
            return bool(self._due_intervals(setup, now))
        return bool(self._due_at_fixed_intervals(setup, busy, now))

    def pause(self, setup: Setup, busy: Set[Job]) -> float:
        """Gives the seconds until there may be work."""
        now = time.monotonic()
        pauses = [self._schedule.pause(setup.fixed_intervals, now), self._paces.pause(busy, now)]
        if self._follows_fleet_pace(setup):
            pauses.append(self._fleet_pace.due_at - now)
        return max(min(pauses), SHORTEST_PAUSE)

    def recall(self, setup: Setup) -> Recall:
        """Tells how much of the fleet a run may take from earlier ones. At a fixed interval's beat, that is nothing."""
        now = time.monotonic()
        if AUTO not in setup.intervals or self._due_intervals(setup, now):
            return Recall.NOTHING
        return self._fleet_pace.recall(now)

    def note_finding(self, reading: Reading, recall: Recall) -> None:
        self._fleet_pace.note_finding(recall, Effort(reading.seconds, reading.is_strained), time.monotonic())

    def begin_run(self, on_fleet: Setup, busy: Set[Job], started: float) -> list[Job]:
        """Gives the jobs of a run on the fleet that was just found, and begins the waits for their next beats."""
        now = time.monotonic()
        self._paces.follow(on_fleet.paced_jobs)
        at_fixed_intervals = self._due_at_fixed_intervals(on_fleet, busy, now)
        due = at_fixed_intervals | self._paces.begin_due(busy, now) | (self._cut_short - busy)
        self._cut_short.clear()

        served = self._due_intervals(on_fleet, now)
        if not _runs_with_no_job_due(on_fleet):
            served &= {on_fleet.interval_of(job.reconciler) for job in at_fixed_intervals}
        for interval in served:
            self._schedule.begin(interval, started)
        return [job for job in on_fleet.jobs if job in due]

    def _due_intervals(self, setup: Setup, now: float) -> set[float]:
        return {interval for interval in setup.fixed_intervals if self._schedule.is_due(interval, now)}

    def _due_at_fixed_intervals(self, setup: Setup, busy: Set[Job], now: float) -> set[Job]:
        intervals = self._due_intervals(setup, now)
        return {job for job in setup.jobs if job not in busy and setup.interval_of(job.reconciler) in intervals}

    def _follows_fleet_pace(self, setup: Setup) -> bool:
        """A fleet that is not discovered has to be found just once, which gives each of its jobs a pace."""
        return AUTO in setup.intervals and (_runs_with_no_job_due(setup) or self._fleet_pace.is_new)


def _runs_with_no_job_due(setup: Setup) -> bool:
    """With discovery, a cluster may have joined while all jobs are busy. A process with no jobs still has to report."""
    return bool(setup.config.discover) or not setup.jobs
