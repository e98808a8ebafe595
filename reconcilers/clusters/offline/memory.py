"""Carries changes out on objects in memory, as far as a later pass could tell that from a real API server's work.

`reconcilers.testing` and `--base` both build on this.
"""

from collections.abc import Callable, Iterable, Mapping
from uuid import uuid4

from reconcilers.clusters.offline.dumps import as_stored
from reconcilers.model.objects import Obj, Ref
from reconcilers.model.shapes import check_shape
from reconcilers.plan.any_kind.trial_results import as_sent
from reconcilers.plan.changes import Change
from reconcilers.toolkit.forms import AnyObject, as_object

_CREATED = "2025-01-01T00:00:00Z"


def stored(written: AnyObject) -> Obj:
    """Gives a copy with what a server would add, or raises ValidationError where a server would refuse the object.

    A new uid is random, as it is what keeps a change's id from confirming a guess at a Secret's value.
    """
    obj = as_object(written)
    check_shape(obj)
    obj["metadata"] = {"uid": str(uuid4()), "generation": 1, "creationTimestamp": _CREATED} | obj["metadata"]
    return as_stored(obj)


def carried_out(
    changes: Iterable[Change], objects: Mapping[Ref, Obj], store: Callable[[Obj], Obj] = stored
) -> dict[Ref, Obj]:
    """Gives a cluster's objects after the changes that are not held."""
    after = dict(objects)
    for change in changes:
        if not change.held:
            carry_out(change, after, store)
    return after


def carry_out(change: Change, objects: dict[Ref, Obj], store: Callable[[Obj], Obj] = stored) -> None:
    """Makes one change. If `store` refuses the object, all stays as it was."""
    if change.action == "delete":
        objects.pop(change.ref, None)
    else:
        objects[change.ref] = store(as_sent(change, objects.get(change.ref)))
