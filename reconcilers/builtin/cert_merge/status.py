"""A CertMerge's status. It is written after the target, so it never passes through a state that is not true."""

from reconcilers.builtin.cert_merge.merging import Merged
from reconcilers.toolkit import Decision, Patch, View
from reconcilers.toolkit.objects import PAUSED, Obj, Resource, dig, entry_of, with_entry
from reconcilers.toolkit.text import counted, printable, shorten


def status(merge: Obj, result: Merged, decision: Decision, resource: Resource, view: View) -> Patch:
    fields = _fields(merge, *_verdict(result, decision), resource, view)
    fields["items"] = sorted(ref.path for ref in result.merged)
    if not (change := decision.change) or change.held:
        return Patch(merge, {"status": fields})
    failure = _fields(merge, "WriteFailed", f"{change.ref} cannot be written: the Events say why", resource, view)
    return Patch(merge, {"status": fields}, after=(change.ref,), otherwise={"status": failure})


def _fields(merge: Obj, reason: str, message: str, resource: Resource, view: View) -> Obj:
    ready = reason == "Merged"
    condition: Obj = {"type": "Ready", "status": str(ready), "reason": reason}
    condition["message"] = shorten(printable(message), 2000)
    conditions = dig(merge, ("status", "conditions"))
    # Without the status subresource, each status write raises the generation, and this would never settle.
    seen_before = "observedGeneration" in entry_of(conditions, "Ready")
    if seen_before if resource.has_status is None else resource.has_status:
        condition["observedGeneration"] = merge["metadata"].get("generation", 1)
    conditions = with_entry(conditions, condition, "lastTransitionTime", view.now, since=("status",))
    return {"uptodate": ready, "conditions": conditions}


def _verdict(result: Merged, decision: Decision) -> tuple[str, str]:
    if result.released:
        return "Released", f"{result.released} is released in the configuration, and is no longer written"
    if errors := [problem for problem in result.problems if problem.severity == "error"]:
        return errors[0].reason, "; ".join(problem.message for problem in errors)
    if problem := decision.problem:
        return problem.reason, f"{problem.about}: {problem.message}"
    if (change := decision.change) and change.held:
        return "Paused", f"{change.ref} differs, and has the annotation {PAUSED}"
    warnings = (problem.message for problem in result.problems)
    return "Merged", "; ".join([f"the target holds {counted(len(result.merged), 'source')}", *warnings])
