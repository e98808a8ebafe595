"""A scope says what a run is to do, and what a person has allowed it."""

from collections.abc import Collection, Sequence, Set
from typing import NamedTuple

from reconcilers.config.file import Config
from reconcilers.plan.changes import Job
from reconcilers.plan.guard import Guard
from reconcilers.plan.review import Review


class Scope(NamedTuple):
    config: Config
    jobs: Sequence[Job]
    adopt: bool = False
    max_deletes: int | None = None
    expected: str | None = None  # the fingerprint of the only plan that may be applied
    review: Review | None = None
    without_secrets: Set[str] = frozenset()  # the clusters that are read from files which have no Secret at all
    # `inventory` and `prune` look beyond the jobs, and need to know what the flags leave in.
    clusters: Sequence[str] = ()
    only: Collection[str] = ()

    @property
    def guard(self) -> Guard:
        return Guard(self.config.max_deletes, self.max_deletes)

    def covers(self, job: Job) -> bool:
        return job.cluster in self.clusters and (not self.only or job.reconciler in self.only)

    def may_waver(self, job: Job) -> bool:
        """`prune` has jobs for reconcilers that are no longer configured."""
        reconciler = self.config.reconcilers.get(job.reconciler)
        return reconciler is not None and reconciler.may_waver
