"""Words the two halves of a title: what was done, and to which objects. Reports and logs share them."""

from collections.abc import Sequence

from reconcilers.engine.outcomes import Outcome
from reconcilers.model.objects import SYSTEM_NAMESPACES, Ref
from reconcilers.model.text import counted, some

PAST = {"create": "created", "update": "updated", "replace": "replaced", "delete": "deleted"}

_NAMESPACES_NAMED = 3
_OBJECTS_NAMED = 10


def verb(outcome: Outcome) -> str:
    """Gives the action in a form that tells what became of it: "create", "created" or "create (held)"."""
    action = outcome.change.action
    if outcome.result == "planned":
        return action
    if outcome.result == "done":
        return PAST[action]
    return f"{action} ({outcome.result})"


def name_objects(refs: Sequence[Ref], *, every: bool) -> str:
    """Names some objects of one kind. Unless `every` one is asked for, it names the first few and counts the rest."""
    first = refs[0]
    distinct = list(dict.fromkeys(refs))
    if len(distinct) == 1:
        return str(first)

    if every:
        always_named = len(distinct)
    else:
        distinct.sort(key=lambda ref: not is_in_system(ref))
        always_named = sum(map(is_in_system, distinct))

    if all(ref.name == first.name for ref in distinct):
        namespaces = some([ref.namespace for ref in distinct], max(always_named, _NAMESPACES_NAMED))
        return f"{first.kind} {first.name} in {counted(len(distinct), 'namespace')}: {namespaces}"
    paths = some([ref.path for ref in distinct], max(always_named, _OBJECTS_NAMED))
    return f"{counted(len(distinct), first.kind)}: {paths}"


def is_in_system(ref: Ref) -> bool:
    """A change to one of Kubernetes' own namespaces can take the cluster down, so it is never folded out of sight."""
    return ref.namespace in SYSTEM_NAMESPACES
