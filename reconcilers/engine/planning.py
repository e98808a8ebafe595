"""The reading half of a pass: asks one reconciler what it wants on one cluster, and makes the plan."""

import asyncio
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from reconcilers.config.catalog import RECONCILERS
from reconcilers.model.objects import BUILT_IN, NAMESPACE, Obj, is_deleting, name_of
from reconcilers.model.problems import ClusterError, Misbehaved, MissingKind, Problem, Stopped, internal_error
from reconcilers.model.queries import Query
from reconcilers.plan.guard import Guard
from reconcilers.plan.plans import Draft, Plan
from reconcilers.toolkit import BaseReconciler, Intent, View

TURN = 0.05  # seconds
INSTALL_CRDS = "reconcile manifests --crds | kubectl apply -f -"


async def plan_job(
    reconciler: BaseReconciler, view: View, guard: Guard, listener: Callable[[Intent], None] | None = None
) -> Plan:
    """If the reconciler does not reach its end, the plan has a problem and no change."""
    try:
        return await make_plan(reconciler, view, guard, listener)
    except MissingKind as failure:
        name = view.claim.reconciler
        how = f" with `{INSTALL_CRDS}`" if failure.kind in RECONCILERS.crds() else ""
        return Plan(
            problems=(replace(failure.problem, message=f"{failure}{how}, or remove {name} from the configuration"),)
        )
    except (ClusterError, Misbehaved) as failure:
        return Plan(problems=(failure.problem,))
    except Stopped:
        raise
    except Exception as bug:
        return Plan(problems=(internal_error(bug),))


async def make_plan(
    reconciler: BaseReconciler, view: View, guard: Guard, listener: Callable[[Intent], None] | None = None
) -> Plan:
    draft = Draft(view.observed[view.cluster], view.claim)
    turn_ends = time.monotonic() + TURN
    await view.reader(view.cluster).confirm()
    async for intent in reconciler.reconcile(view):
        draft.add(intent)
        if listener:
            listener(intent)
        if time.monotonic() > turn_ends:  # the other clusters' jobs share this thread
            await asyncio.sleep(0)
            turn_ends = time.monotonic() + TURN
    plan = draft.finish(await known_namespaces(view) if draft.creates_in_namespaces else {})
    return guard.applied_to(replace(plan, problems=await _lasting(plan.problems, view)))


async def _lasting(problems: Sequence[Problem], view: View) -> tuple[Problem, ...]:
    """A namespace's objects end in any order, so what is amiss in a terminating one is nobody's fault."""
    doubtful = {
        problem: (problem.cluster or view.cluster, problem.about.namespace)
        for problem in problems
        if problem.about and problem.about.namespace and not problem.unrevoked
        if problem.severity == "error" or problem.differs
    }
    clusters = {cluster for cluster, _ in doubtful.values()}
    leaving = {(cluster, name) for cluster in clusters for name in await terminating_namespaces(view.on(cluster))}
    return tuple(problem for problem in problems if doubtful.get(problem) not in leaving)


async def terminating_namespaces(view: View) -> set[str]:
    return {name for name, namespace in (await known_namespaces(view)).items() if is_deleting(namespace)}


async def known_namespaces(view: View) -> dict[str, Obj]:
    """By name. Nothing fails for lack of them, so it may come back empty."""
    try:
        namespaces = await view.reader(view.cluster).list(BUILT_IN[NAMESPACE], Query(metadata_only=True))
    except (ClusterError, Stopped):
        return {}
    return {name_of(obj): obj for obj in namespaces.objects}
