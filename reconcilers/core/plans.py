"""Turns all that one reconciler said about one cluster into a plan, and holds back what must wait."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.core.changes import Change
from reconcilers.core.decisions import change_of, decide
from reconcilers.core.intents import Expiry, Intent, Keep, Prune, Share, Want
from reconcilers.core.objects import Ref, is_deleting
from reconcilers.core.ownership import PAUSED, Claim
from reconcilers.core.problems import Problem, error
from reconcilers.core.text import counted


class Plan(Struct):
    changes: list[Change] = []
    problems: list[Problem] = []
    expiries: list[Expiry] = []
    unchanged: set[Ref] = set()
    owned: set[Ref] = set()  # our live objects, of those that the reconciler looked at


def make_plan(intents: Iterable[Intent], claim: Claim) -> Plan:
    plan = Plan()
    named: set[Ref] = set()
    prunes: list[Prune] = []
    for intent in intents:
        match intent:
            case Want() | Share():
                named.add(_add_decision(plan, intent, claim))
            case Keep():
                ours = [Ref.of(obj) for obj in intent.objects if claim.owns(obj)]
                named.update(ours)
                plan.owned.update(ours)
            case Prune():
                prunes.append(intent)
            case Problem():
                plan.problems.append(intent)
            case Expiry():
                plan.expiries.append(intent)
    for prune in prunes:
        _add_deletions(plan, prune, named, claim)
    plan.problems += [_paused(change) for change in plan.changes if change.result == "held"]
    return hold_dependents(plan)


def _add_decision(plan: Plan, intent: Want | Share, claim: Claim) -> Ref:
    ref = Ref.of(intent.obj)
    if isinstance(intent, Want) and intent.live and claim.owns(intent.live):
        plan.owned.add(ref)
    match decide(intent, claim):
        case None:
            plan.unchanged.add(ref)
        case Change() as change:
            plan.changes.append(change)
        case Problem() as problem:
            plan.problems.append(problem)
    return ref


def _add_deletions(plan: Plan, prune: Prune, named: set[Ref], claim: Claim) -> None:
    for obj in prune.objects:
        if claim.owns(obj) and (ref := Ref.of(obj)) not in named:
            named.add(ref)
            plan.owned.add(ref)
            if not is_deleting(obj):
                plan.changes.append(change_of("delete", obj, after=prune.after))


def _paused(change: Change) -> Problem:
    message = f"the {change.action} is held until its annotation {PAUSED} is removed"
    return Problem("warning", "Paused", message, change.ref, change.uid)


def hold_dependents(plan: Plan) -> Plan:
    """Holds each change that waits for an object which this plan will not put right."""
    sound = plan.unchanged | {change.ref for change in plan.changes if change.result == "planned"}
    changes = [
        replace(change, result="held") if change.after and change.after not in sound else change
        for change in plan.changes
    ]
    return replace(plan, changes=changes)


def guard_deletions(plan: Plan, max_deletes: int) -> Plan:
    """Holds every deletion if, less the creations, they exceed both the limit and half of what is ours."""
    planned = [change.action for change in plan.changes if change.result in ("planned", "done")]
    deletions = planned.count("delete")
    loss = deletions - planned.count("create")
    if loss <= max_deletes or loss <= len(plan.owned) / 2:
        return plan
    message = (
        f"{counted(deletions, 'deletion')} of its {counted(len(plan.owned), 'object')} are held: "
        f"review them with --dry-run, then run once with --max-deletes {loss}"
    )
    changes = [replace(c, result="held") if c.action == "delete" else c for c in plan.changes]
    return replace(plan, changes=changes, problems=[*plan.problems, error("TooManyDeletes", message)])
