"""Says what a CertMerge's status should be, once its result is known.

The status is written after the target, so it never passes through a state that is not true.
"""

from typing import NamedTuple

from reconcilers.builtin.cert_merge.merging import MergeResult
from reconcilers.toolkit import Decision, Patch, View
from reconcilers.toolkit.objects import PAUSED, Obj, Resource, dig, entry_of, with_entry
from reconcilers.toolkit.text import counted, printable, shorten

MAX_MESSAGE = 2000  # characters


class _Readiness(NamedTuple):
    """This is what the condition Ready says. It is true only with the reason Merged."""

    reason: str
    message: str


def status_patch(merge: Obj, result: MergeResult, decision: Decision, resource: Resource, view: View) -> Patch:
    """`decision` is what the engine will do with the CertMerge's target."""
    status = _status(merge, _readiness(result, decision), resource, view)
    status["items"] = sorted(ref.path for ref in result.merged)
    change = decision.change
    if not change or change.held:
        return Patch(merge, {"status": status})
    failure = _Readiness("WriteFailed", f"{change.ref} cannot be written: the Events say why")
    failed_status = _status(merge, failure, resource, view)
    return Patch(merge, {"status": status}, after=(change.ref,), otherwise={"status": failed_status})


def _readiness(result: MergeResult, decision: Decision) -> _Readiness:
    if released := result.released_target:
        return _Readiness("Released", f"{released} is released in the configuration, and is no longer written")
    if errors := [problem for problem in result.problems if problem.severity == "error"]:
        return _Readiness(errors[0].reason, "; ".join(problem.message for problem in errors))
    if problem := decision.problem:
        return _Readiness(problem.reason, f"{problem.about}: {problem.message}")
    if decision.change and decision.change.held:
        return _Readiness("Paused", f"{decision.change.ref} differs, and has the annotation {PAUSED}")
    summary = f"the target holds {counted(len(result.merged), 'source')}"
    warnings = (problem.message for problem in result.problems)
    return _Readiness("Merged", "; ".join([summary, *warnings]))


def _status(merge: Obj, readiness: _Readiness, resource: Resource, view: View) -> Obj:
    is_ready = readiness.reason == "Merged"
    condition: Obj = {
        "type": "Ready",
        "status": str(is_ready),
        "reason": readiness.reason,
        "message": shorten(printable(readiness.message), MAX_MESSAGE),
    }
    live_conditions = dig(merge, ("status", "conditions"))
    # Without the status subresource, each status write raises the generation, and this would never settle.
    if _has_status_subresource(resource, live_conditions):
        condition["observedGeneration"] = merge["metadata"].get("generation", 1)
    conditions = with_entry(live_conditions, condition, "lastTransitionTime", view.now, since=("status",))
    return {"uptodate": is_ready, "conditions": conditions}


def _has_status_subresource(resource: Resource, live_conditions: object) -> bool:
    """Where discovery does not tell, an observedGeneration that was written before shows that there is one."""
    if resource.has_status is None:
        return "observedGeneration" in entry_of(live_conditions, "Ready")
    return resource.has_status
