"""`reconcile prune`: plans the deletion of the leftovers, and the release of what no reconciler reads."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from reconcilers.api import Keep, Prune, View
from reconcilers.api.view import Query
from reconcilers.engine.inventory import take_inventory
from reconcilers.engine.leftovers import RELEASED
from reconcilers.engine.marks import Marked, Marks
from reconcilers.engine.passes import Pass, Planned
from reconcilers.model.notes import Remark
from reconcilers.model.objects import BUILT_IN, CRD, NAMESPACE, Ref, Resource, holds_data
from reconcilers.model.problems import ClusterError, Problem, placed, warning
from reconcilers.model.text import counted, some
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.ownership import OWNER, is_paused
from reconcilers.plan.plans import Draft, Plan
from reconcilers.plan.rbac import is_rbac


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
    plans = await asyncio.gather(*(_plan(by_job[job], inventory.marks[job.cluster], views[job]) for job in views))
    return Planned(dict(zip(views, map(scope.guard.applied_to, plans), strict=True)), views, remarks)


def _is_due(marked: Marked) -> bool:
    return marked.spared in ("", RELEASED)


async def _plan(objects: Sequence[Marked], marks: Marks, view: View) -> Plan:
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
    holders = [change for change in plan.changes if change.action == "delete" and holds_data(*change.ref[:2])]
    checks = await asyncio.gather(*(_check(change, marks, view) for change in holders))
    checked = {change.ref: change for change, _ in checks}
    return replace(
        plan,
        changes=tuple(checked.get(change.ref, change) for change in plan.changes),
        problems=(*plan.problems, *(problem for _, problem in checks if problem)),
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


async def _check(change: Change, marks: Marks, view: View) -> tuple[Change, Problem | None]:
    """For the deletion of something that takes more along. It is held if any of that must stay, or is not known."""
    ref = change.ref
    if ref.of_kind == NAMESPACE:
        what, kinds = "all in it goes too, whoever made it", [each for each in marks.kinds if each.namespaced]
    elif ref.of_kind.is_like(CRD):
        what = "all objects of its kind go too, whoever made them"
        kinds = [each for each in marks.kinds if f"{each.plural}.{each.kind.group}" == ref.name]
    else:
        return replace(change, notes=(*change.notes, Remark("the data in it may go too", "-"))), None
    change = replace(change, notes=(*change.notes, Remark(what, "-")))
    if not (obstacle := await _obstacle(kinds, ref.name if ref.of_kind == NAMESPACE else "", marks, view)):
        return change, None
    return replace(change, held=True), warning("Leftover", f"its deletion is held, as {obstacle}", change.live)


async def _obstacle(kinds: Sequence[Resource], namespace: str, marks: Marks, view: View) -> str:
    if marks.problems:
        return "not every kind could be listed, so it may hold something that is paused or released"
    if paused := sorted(map(str, _paused(kinds, namespace, marks))):
        return f"it would take along what is paused: {some(paused)}"
    query = Query(namespace=namespace, metadata_only=True, sweeping=True)
    try:
        lists = (view.reader(view.cluster).list(k, query) for k in kinds if k.kind.name in view.claim.released.kinds)
        held = [Ref.of(obj) for found in await asyncio.gather(*lists) for obj in found.objects]
    except ClusterError as failure:
        return f"it may hold something that is released: {failure}"
    released = sorted(str(ref) for ref in held if ref in view.claim.released)
    return f"it would take along what is released: {some(released)}" if released else ""


def _paused(kinds: Sequence[Resource], namespace: str, marks: Marks) -> Iterator[Ref]:
    within = {each.kind for each in kinds}
    for marked in marks.objects.values():
        if namespace in ("", marked.ref.namespace) and marked.ref.of_kind in within and is_paused(marked.live):
            yield marked.ref
