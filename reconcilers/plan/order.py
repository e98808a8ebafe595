"""Puts changes in the order of what they wait for, however deep, and holds those that would wait for ever."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from reconcilers.model.notes import Remark
from reconcilers.model.objects import CRD, NAMESPACE, Obj, Ref, dig, group_of
from reconcilers.model.problems import Problem
from reconcilers.plan.changes import Change
from reconcilers.plan.rbac import is_binding, role_of


class Prerequisites:
    """Of the wanted objects, those that another one needs: its Namespace, its CRD, and a binding's role."""

    def __init__(self, wanted: Mapping[Ref, Obj]) -> None:
        self._wanted = wanted
        self._definitions = {
            (str(dig(crd, ("spec", "group"))), str(dig(crd, ("spec", "names", "kind")))): ref
            for ref, crd in wanted.items()
            if ref.kind == CRD.name and CRD.includes(crd)
        }

    def of(self, ref: Ref) -> tuple[Ref, ...]:
        needs = (
            Ref(NAMESPACE.api_version, NAMESPACE.name, "", ref.namespace),
            self._definitions.get((group_of(ref.api_version), ref.kind)),
            role_of(self._wanted[ref]) if is_binding(ref) else None,
        )
        return tuple(other for other in needs if other and other in self._wanted)


def in_order(changes: Mapping[Ref, Change], unchanged: Collection[Ref]) -> Iterator[Change | Problem]:
    """Those that wait for nothing come first."""
    waits = {ref: change.after for ref, change in changes.items() if change.after}
    sorter, sound = TopologicalSorter(waits), set(unchanged) if waits else set()
    with suppress(CycleError):  # the sorter still gives all that lies outside the cycle
        sorter.prepare()
    order = [ref for ref in changes if ref not in waits]
    while ready := sorter.get_ready():
        order += (ref for ref in ready if ref in waits)
        sorter.done(*ready)
    for ref in sorted(waits.keys() - set(order)):
        order.append(ref)
        yield Problem("error", "Conflict", "it is held, as what it waits for goes round in a circle", ref)
    for change in map(changes.__getitem__, order):
        if unmet := [ref for ref in change.after if ref not in sound]:
            yield without(change, unmet[0])
            continue
        if not change.held and change.action != "delete":
            sound.add(change.ref)
        yield change


def without(change: Change, unmet: Ref) -> Change:
    """What is left of a change if an object that it waits for is not put right."""
    if change.revocation:
        return replace(change.revocation, notes=(Remark(f"the rest waits for {unmet}"),))
    return replace(change, held=True)
