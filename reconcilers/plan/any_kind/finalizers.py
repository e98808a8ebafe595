"""Compares an object's finalizers. Unlike other lists they are a set, in which other people's entries come and go."""

from reconcilers.plan.any_kind.evidence import Evidence
from reconcilers.plan.diff import Edit

FINALIZERS = ("metadata", "finalizers")


def finalizers_target(wanted: list[str], live: list[str], evidence: Evidence, edits: list[Edit]) -> list[str]:
    """Gives the finalizers that the object should have. If they are not the live ones, it adds to `edits`."""
    target = []
    for name in live:
        if name in wanted or not evidence.was_named((*FINALIZERS, name)):
            target.append(name)
    for name in wanted:
        if name not in live and not evidence.is_rewrite(FINALIZERS, name, None):
            target.append(name)

    if target == live:
        return live
    edits.append(Edit(FINALIZERS, live, target))
    return target
