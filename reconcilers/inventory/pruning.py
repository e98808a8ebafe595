"""`reconcile prune`: plans the deletion of the leftovers, and the release of what no reconciler reads."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from msgspec.structs import replace

from reconcilers.engine.passes import Pass
from reconcilers.engine.previews import Planned
from reconcilers.inventory.cascades import Cascades, what_goes_too
from reconcilers.inventory.leftovers import RELEASED
from reconcilers.inventory.marks import Marked
from reconcilers.inventory.taking import take_inventory
from reconcilers.model.notes import Remark
from reconcilers.model.objects import BUILT_IN
from reconcilers.model.ownership import OWNER
from reconcilers.model.problems import ClusterError, placed, warning
from reconcilers.model.queries import Query
from reconcilers.model.text import counted
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.draft import Draft
from reconcilers.plan.plans import Plan
from reconcilers.plan.rbac import is_rbac
from reconcilers.toolkit import Keep, Prune, View


async def plan_pruning(shared: Pass) -> Planned:
    inventory, scope = await take_inventory(shared), shared.scope
    remarks = list(inventory.problems)
    by_job: dict[Job, list[Marked]] = {job: [] for job in scope.jobs}
    for job, group in groupby(inventory.objects, lambda marked: marked.job):
        objects = list(group)
        if job.reconciler in (*scope.config.reconcilers, *scope.only):
            by_job[job] = objects
        elif number := sum(map(_is_due, objects)):
            doubt = "it is not configured here, and another file may run it under this instance"
            advice = f"to prune its {counted(number, 'object')}, add --only {job.reconciler}"
            remarks += placed([warning("Leftover", f"{doubt}: {advice}")], *job)
    views = {job: shared.view(job) for job in sorted(by_job)}
    withheld = inventory.finder.withheld
    plans = await asyncio.gather(*(_plan(by_job[job], withheld, views[job]) for job in views))
    plans = [scope.guard.applied_to(plan) for plan in plans]
    going = {change.uid for plan in plans for change in plan.changes if not change.held}
    cascades = Cascades(inventory.finder, shared, staying=withheld.keys() - going)
    plans = await asyncio.gather(*(_taking_nothing_along(plan, cascades) for plan in plans))
    return Planned(dict(zip(views, plans, strict=True)), views, remarks)


async def _taking_nothing_along(plan: Plan, cascades: Cascades) -> Plan:
    changes = []
    problems = list(plan.problems)
    for change in plan.changes:
        if change.action == "delete" and (obstacle := await cascades.obstacle(change)):
            problems.append(warning("Leftover", f"its deletion is held, as {obstacle}", change.live))
            change = replace(change, held=True)
        changes.append(change)
    return replace(plan, changes=tuple(changes), problems=tuple(problems))


def _is_due(marked: Marked) -> bool:
    return marked.spared in ("", RELEASED)


async def _plan(objects: Sequence[Marked], withheld: Mapping[str, Change], view: View) -> Plan:
    due, observed = list(filter(_is_due, objects)), view.observed[view.cluster]
    lives = [marked.live for marked in due]
    for marked, live in zip(due, lives, strict=True):
        observed.add(marked.ref.of_kind, [live], metadata_only=True)
    draft = Draft(observed, view.claim, may_delete_data=True)
    draft.add(Prune(lives, "it is left over, as nothing in the configuration asks for it"))
    try:
        if any(is_rbac(marked.ref) and not marked.spared for marked in due):
            await _read_access(objects, view, draft)
    except ClusterError as failure:
        return Plan(problems=(failure.problem,))
    plan = draft.finish()
    changes = []
    for change in plan.changes:
        if as_a_pass_saw_it := withheld.get(change.uid):
            change = replace(change, notes=as_a_pass_saw_it.notes, grounds=as_a_pass_saw_it.grounds)
        if change.action == "delete" and (more := what_goes_too(change.ref)):
            change = replace(change, notes=(*change.notes, Remark(more, "-")))
        changes.append(change)
    return replace(
        plan,
        changes=tuple(changes),
        unchanged=frozenset(marked.ref for marked in objects if not _is_due(marked)),
        owned=Counter(marked.ref.namespace for marked in objects),
    )


async def _read_access(objects: Sequence[Marked], view: View, draft: Draft) -> None:
    """Reads the job's roles and bindings whole, so that the report can say who loses access."""
    known = {marked.uid: marked for marked in objects if is_rbac(marked.ref) and marked.ref not in view.claim.released}
    for kind in {marked.ref.of_kind for marked in known.values()}:
        found = await view.reader(view.cluster).list(BUILT_IN[kind], Query(labels=f"{OWNER}={view.claim.owner}"))
        for obj in found.objects:
            if marked := known.get(obj["metadata"]["uid"]):
                view.observed[view.cluster].add(kind, [obj], metadata_only=False)
                if marked.spared:
                    draft.add(Keep(obj))
