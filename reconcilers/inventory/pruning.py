"""Plans what `reconcile prune` does: it deletes the leftovers, and releases what no reconciler reads.

The plans are made from an inventory. `engine/previews.py` shows or applies them as it does any others.
"""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from msgspec.structs import replace

from reconcilers.engine.passes import Pass
from reconcilers.engine.previews import Planned
from reconcilers.engine.scope import Scope
from reconcilers.inventory.cascades import Cascades, what_goes_too
from reconcilers.inventory.marks import Marked
from reconcilers.inventory.taking import take_inventory
from reconcilers.model.notes import Remark
from reconcilers.model.objects import BUILT_IN
from reconcilers.model.ownership import OWNER
from reconcilers.model.problems import ClusterError, Problem, placed, warning
from reconcilers.model.queries import Query
from reconcilers.model.text import counted
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.draft import Draft
from reconcilers.plan.plans import Plan
from reconcilers.plan.rbac import is_rbac
from reconcilers.toolkit import Keep, Prune, View


async def plan_pruning(shared: Pass) -> Planned:
    scope = shared.scope
    inventory = await take_inventory(shared)
    left_to_prune = inventory.finder.left_to_prune
    objects = {job: list(group) for job, group in groupby(inventory.objects, lambda marked: marked.job)}
    remarks = [*inventory.problems, *_warnings_of_unconfigured(objects, scope)]

    jobs = {*scope.jobs, *(job for job in objects if _may_prune(job, scope))}
    views = {job: shared.view(job) for job in sorted(jobs)}
    plans = await asyncio.gather(*(_plan(objects.get(job, []), left_to_prune, view) for job, view in views.items()))
    plans = [scope.guard.applied_to(plan) for plan in plans]

    cascades = Cascades(inventory.finder, shared, staying=left_to_prune.keys() - _uids_of_unheld(plans))
    plans = await asyncio.gather(*(_with_cascades_held(plan, cascades) for plan in plans))
    return Planned(dict(zip(views, plans, strict=True)), views, remarks)


def _may_prune(job: Job, scope: Scope) -> bool:
    return job.reconciler in scope.config.reconcilers or job.reconciler in scope.only


def _is_due(marked: Marked) -> bool:
    """Tells whether prune deletes or releases the object."""
    return not marked.spared or marked.prune_releases


def _warnings_of_unconfigured(objects: Mapping[Job, Sequence[Marked]], scope: Scope) -> Iterator[Problem]:
    """Warns of each job that has something to prune, but is neither configured nor named by `--only`."""
    for job, its_objects in objects.items():
        if _may_prune(job, scope):
            continue
        if number := sum(map(_is_due, its_objects)):
            doubt = "it is not configured here, and another file may run it under this instance"
            advice = f"to prune its {counted(number, 'object')}, add --only {job.reconciler}"
            yield from placed([warning("Leftover", f"{doubt}: {advice}")], *job)


async def _plan(objects: Sequence[Marked], left_to_prune: Mapping[str, Change], view: View) -> Plan:
    """Plans the pruning for one job, from all its objects."""
    due = list(filter(_is_due, objects))
    draft = _draft_to_prune(due, view)
    if any(is_rbac(marked.ref) and not marked.spared for marked in due):
        try:
            await _read_access(objects, view, draft)
        except ClusterError as failure:
            return Plan(problems=(failure.problem,))
    plan = draft.finish()
    return replace(
        plan,
        changes=tuple(_with_notes(change, left_to_prune) for change in plan.changes),
        unchanged=frozenset(marked.ref for marked in objects if not _is_due(marked)),
        owned=Counter(marked.ref.namespace for marked in objects),
    )


def _draft_to_prune(due: Sequence[Marked], view: View) -> Draft:
    observed = view.observed[view.cluster]
    lives = [marked.live for marked in due]
    for marked, live in zip(due, lives, strict=True):
        observed.add(marked.ref.of_kind, [live], metadata_only=True)
    draft = Draft(observed, view.claim, for_prune=True)
    draft.add(Prune(lives, "it is left over, as nothing in the configuration asks for it"))
    return draft


async def _read_access(objects: Sequence[Marked], view: View, draft: Draft) -> None:
    """Reads the job's roles and bindings whole, so that the report can say who loses access."""
    by_uid = {marked.uid: marked for marked in objects if is_rbac(marked.ref) and marked.ref not in view.claim.released}
    query = Query(labels=f"{OWNER}={view.claim.owner}")
    for kind in {marked.ref.of_kind for marked in by_uid.values()}:
        listed = await view.reader(view.cluster).list(BUILT_IN[kind], query)
        for obj in listed.objects:
            if marked := by_uid.get(obj["metadata"]["uid"]):
                view.observed[view.cluster].add(kind, [obj], metadata_only=False)
                if marked.spared:
                    draft.add(Keep(obj))


def _with_notes(change: Change, left_to_prune: Mapping[str, Change]) -> Change:
    """Gives a change the notes and grounds of the pass that left it to prune, and says what a deletion takes along."""
    if as_a_pass_saw_it := left_to_prune.get(change.uid):
        change = replace(change, notes=as_a_pass_saw_it.notes, grounds=as_a_pass_saw_it.grounds)
    if change.action != "delete":
        return change
    if note := what_goes_too(change.ref):
        return replace(change, notes=(*change.notes, Remark(note, "-")))
    return change


def _uids_of_unheld(plans: Iterable[Plan]) -> set[str]:
    uids: set[str] = set()
    for plan in plans:
        uids.update(change.uid for change in plan.changes if not change.held)
    return uids


async def _with_cascades_held(plan: Plan, cascades: Cascades) -> Plan:
    """Holds each deletion that would take along something that must stay."""
    changes = []
    problems = list(plan.problems)
    for change in plan.changes:
        obstacle = await cascades.obstacle(change) if change.action == "delete" else ""
        if obstacle:
            problems.append(warning("Leftover", f"its deletion is held, as {obstacle}", change.live))
            change = replace(change, held=True)
        changes.append(change)
    return replace(plan, changes=tuple(changes), problems=tuple(problems))
