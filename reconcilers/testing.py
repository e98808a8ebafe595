"""Runs a reconciler on objects in memory, with no server.

`run` and `Result` keep working in every later release. The project's own tests also build on `view_for`, which is
internal.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from reconcilers import toolkit
from reconcilers.api import Obj, Problem, Reconciler
from reconcilers.clusters.offline.files import snapshots_of
from reconcilers.clusters.offline.memory import carried_out, stored
from reconcilers.config.file import Config
from reconcilers.engine.planning import make_plan
from reconcilers.formats.files import read_file
from reconcilers.model.objects import Ref
from reconcilers.model.ownership import Claim
from reconcilers.model.problems import Misbehaved, Misuse, placed
from reconcilers.model.queries import Reader
from reconcilers.plan.changes import Job
from reconcilers.plan.guard import Guard
from reconcilers.plan.observed import Observed
from reconcilers.plan.plans import Plan
from reconcilers.plugins.full_form import in_full
from reconcilers.plugins.loading import checked
from reconcilers.toolkit.forms import AnyKind, AnyObject, as_kind

__all__ = ["Result", "run"]


@dataclass(frozen=True, kw_only=True)
class Result:
    changes: list[str]  # sorted, each as in "create ServiceAccount shop/deployer"
    held: list[str]  # the same, for those that would be shown and not made
    problems: list[Problem]
    objects: list[Obj] = field(repr=False)  # all of the cluster's, after the changes

    def get(self, kind: AnyKind, name: str, namespace: str = "") -> Obj | None:
        ref = Ref.to(as_kind(kind), name, namespace)
        return next((obj for obj in self.objects if Ref.of(obj) == ref), None)


def run(
    reconciler: Reconciler,
    objects: Iterable[AnyObject] = (),
    *,
    cluster: str = "default",
    others: Mapping[str, Iterable[AnyObject]] | None = None,
    adopt: bool = False,
    now: datetime | None = None,
) -> Result:
    """Takes one pass. It raises what the reconciler raises, and what would be `Undeclared` or `InternalError`."""
    if not isinstance(reconciler, Reconciler):
        raise TypeError("run takes an instance of a Reconciler, as in run(Deployer(), objects)")
    checked(type(reconciler))
    supervised = in_full(reconciler)
    topology = toolkit.Topology(tuple(sorted({cluster, *(others or ())})), cluster)
    rights = list(supervised.rights(cluster, topology))

    given: dict[str, Iterable[AnyObject]] = {right.cluster: () for right in rights if right.cluster}
    given |= others or {}
    given[cluster] = objects
    before = {name: list(map(stored, written)) for name, written in given.items()}
    readers = snapshots_of(before, [right.kind for right in rights])

    view = view_for(Job(cluster, reconciler.key), topology, readers, adopt=adopt, now=now)
    plan = _plan_or_raise(supervised, view)
    after = carried_out(plan.changes, {Ref.of(obj): obj for obj in before[cluster]})
    return Result(
        changes=sorted(f"{change.action} {change.ref}" for change in plan.changes if not change.held),
        held=sorted(f"{change.action} {change.ref}" for change in plan.changes if change.held),
        problems=placed(plan.problems, cluster, reconciler.key),
        objects=[after[ref] for ref in sorted(after)],
    )


def view_for(
    job: Job,
    topology: toolkit.Topology,
    readers: Mapping[str, Reader],
    *,
    adopt: bool = False,
    now: datetime | None = None,
) -> toolkit.View:
    """Gives the view that a job of the default instance would get."""
    claim = Claim(f"default.{job.reconciler}", adopt)
    now = now or datetime.now(UTC)
    return toolkit.View(job.cluster, topology, claim, now, read_file, readers.__getitem__, defaultdict(Observed))


def _plan_or_raise(reconciler: toolkit.BaseReconciler, view: toolkit.View) -> Plan:
    guard = Guard(Config(reconcilers={}).max_deletes)
    try:
        return asyncio.run(make_plan(reconciler, view, guard))
    except Misbehaved as misbehaved:
        cause = misbehaved.__cause__
        if cause is None or isinstance(cause, Misuse):
            raise misbehaved from None
        raise cause from None
