"""`--base` first settles an earlier configuration on the files, so that a dry run then shows just what an edit does."""

import logging
from collections.abc import Mapping, Set
from contextlib import suppress

from msgspec import ValidationError

from reconcilers.clusters.offline.files import ObjectsByCluster, snapshots_for
from reconcilers.clusters.offline.memory import carry_out
from reconcilers.config.file import Config
from reconcilers.engine.previews import plans_of
from reconcilers.model.objects import Obj, Ref
from reconcilers.model.ownership import is_paused
from reconcilers.model.problems import Problem, warning
from reconcilers.model.text import some
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.plans import Plan
from reconcilers.startup.setup import Setup

log = logging.getLogger(__name__)

MAX_PASSES = 10  # All jobs move in step here, so a chain of them needs more passes than one job gets in a real run.


async def settle_base(
    base: Setup, files: ObjectsByCluster, present: Config, without_secrets: Set[str]
) -> tuple[ObjectsByCluster, list[Problem]]:
    """Gives the objects as the base would leave them. Its problems are not reported, as the edit may mend them."""
    present_names = _present_names(base.config, present)
    objects: ObjectsByCluster = {name: files.get(now, []) for name, now in present_names.items()}
    lacking_secrets = {name for name, now in present_names.items() if now in without_secrets or now not in files}
    scope = base.scope._replace(without_secrets=lacking_secrets)

    for _ in range(MAX_PASSES):
        plans = await plans_of(scope, snapshots_for(objects, base.config, base.jobs))
        objects, written = _after_one_pass(plans, objects)
        if not written:
            break
    _tell_of_blind_spots(plans, present)
    settled = {present_names[name]: of_cluster for name, of_cluster in objects.items()}
    warnings = [_not_settled(written)] if written else []
    return {name: settled.get(name, files[name]) for name in files}, warnings


def _present_names(base: Config, present: Config) -> dict[str, str]:
    """Gives the name that each of the base's clusters has now. Only the home cluster is ever taken to be renamed."""
    names = {name: name for name in base.topology.names}
    before = base.topology.home
    now = present.topology.home
    if not before or not now or before in present.topology.names or now in names:
        return names
    is_same_cluster = not base.clusters or not present.clusters or base.clusters[before] == present.clusters[now]
    if is_same_cluster:
        names[before] = now
    return names


def _tell_of_blind_spots(plans: Mapping[Job, Plan], present: Config) -> None:
    """Says on stderr why the diff may not be all that the edit does."""
    for job, plan in plans.items():
        errors = [problem for problem in plan.problems if problem.severity == "error"]
        if errors and job.cluster in present.topology.names:
            cause = f"{errors[0].reason} ({job.reconciler} on {job.cluster}): {errors[0].message}"
            log.warning("the diff lacks what the base could not make from the files: %s", cause)
    if present.topology.unlabelled:
        names = some(sorted(present.topology.unlabelled))
        log.warning("every selector of clusters is taken to match %s, so an edit of one shows no change", names)


def _after_one_pass(plans: Mapping[Job, Plan], objects: ObjectsByCluster) -> tuple[ObjectsByCluster, list[Ref]]:
    """Gives the objects after one pass, and names those that it has written or deleted."""
    by_ref: dict[str, dict[Ref, Obj]] = {}
    for cluster, of_cluster in objects.items():
        by_ref[cluster] = {Ref.of(obj): obj for obj in of_cluster}
    written = []
    for job, plan in plans.items():
        for change in plan.changes:
            is_stale = change.action == "update" and change.ref not in by_ref[job.cluster]  # another job deleted it
            if is_stale or not _is_made_in_the_end(change):
                continue
            with suppress(ValidationError):  # a server would refuse it too
                carry_out(change, by_ref[job.cluster])
                written.append(change.ref)
    return {cluster: list(of_cluster.values()) for cluster, of_cluster in by_ref.items()}, written


def _is_made_in_the_end(change: Change) -> bool:
    """A rationed change, such as a restart, waits for others to roll out. In memory none does, so none may wait."""
    if change.rationed and change.live:
        return not is_paused(change.live)
    return not change.held


def _not_settled(written: list[Ref]) -> Problem:
    names = some(sorted({str(ref) for ref in written}))
    message = f"the base still changes {names} after {MAX_PASSES} passes, so the diff may show more than the edit does"
    return warning("NotSettled", message)
