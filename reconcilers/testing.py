"""Runs a reconciler on objects in memory, with no server. `run` and `Result` keep working in every later release."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

from reconcilers import toolkit
from reconcilers.api import Obj, Problem, Reconciler
from reconcilers.clusters.offline.dumps import as_stored
from reconcilers.clusters.offline.files import snapshots_of
from reconcilers.config.file import Config
from reconcilers.engine.planning import make_plan
from reconcilers.formats.files import read_file
from reconcilers.model.objects import Ref
from reconcilers.model.ownership import Claim
from reconcilers.model.problems import Misbehaved, Misuse, placed
from reconcilers.model.shapes import check_shape
from reconcilers.plan.any_kind.forecasts import as_sent
from reconcilers.plan.guard import Guard
from reconcilers.plan.observed import Observed
from reconcilers.plugins.loading import checked
from reconcilers.plugins.supervised import in_full
from reconcilers.toolkit.forms import AnyKind, AnyObject, as_kind, as_object

__all__ = ["Result", "run"]

_CREATED = "2025-01-01T00:00:00Z"


@dataclass(frozen=True, kw_only=True)
class Result:
    changes: list[str]  # sorted, each as in "create ServiceAccount shop/deployer"
    held: list[str]  # the same, for those that would be shown and not made
    problems: list[Problem]
    objects: list[Obj] = field(repr=False)  # all of the cluster's, after the changes

    def get(self, kind: AnyKind, name: str, namespace: str = "") -> Obj | None:
        known = as_kind(kind)
        ref = Ref(known.api_version, known.name, namespace, name)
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
    """One pass. What the reconciler raises is raised here, and so is what would be `Undeclared` or `InternalError`."""
    if not isinstance(reconciler, Reconciler):
        raise TypeError("run takes an instance of a Reconciler, as in run(Deployer(), objects)")
    checked(type(reconciler))
    topology = toolkit.Topology(tuple(sorted({cluster, *(others or ())})), cluster)
    supervised = in_full(reconciler)
    rights = list(supervised.rights(cluster, topology))
    given = {right.cluster: () for right in rights if right.cluster} | {**(others or {}), cluster: objects}
    stored = {name: list(map(_stored, each)) for name, each in given.items()}
    readers = snapshots_of(stored, [right.kind for right in rights])

    claim, now = Claim(f"default.{reconciler.key}", adopt), now or datetime.now(UTC)
    view = toolkit.View(cluster, topology, claim, now, read_file, readers.__getitem__, defaultdict(Observed))
    try:
        plan = asyncio.run(make_plan(supervised, view, Guard(Config(reconcilers={}).max_deletes)))
    except Misbehaved as misbehaved:
        cause = misbehaved.__cause__
        raise cause if cause and not isinstance(cause, Misuse) else misbehaved from None

    after = {Ref.of(obj): obj for obj in stored[cluster]}
    for change in (change for change in plan.changes if not change.held):
        live = after.pop(change.ref, None)
        if change.action != "delete":
            after[change.ref] = _stored(as_sent(change, live))
    return Result(
        changes=sorted(f"{change.action} {change.ref}" for change in plan.changes if not change.held),
        held=sorted(f"{change.action} {change.ref}" for change in plan.changes if change.held),
        problems=placed(plan.problems, cluster, reconciler.key),
        objects=[after[ref] for ref in sorted(after)],
    )


def _stored(written: AnyObject) -> Obj:
    check_shape(obj := as_object(written))
    obj["metadata"] = {"uid": str(uuid4()), "generation": 1, "creationTimestamp": _CREATED} | obj["metadata"]
    return as_stored(obj)
