"""Decides what becomes of the objects of ours that nothing wants: each is deleted, or left to `reconcile prune`."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple, Protocol

from reconcilers.model.confinement import home_of
from reconcilers.model.intents import Grounds, Intent, Leftover, Prune, Suspicion
from reconcilers.model.objects import Obj, Ref, holds_data, is_deleting, owners_of
from reconcilers.model.ownership import DELETION, names_source, source_of
from reconcilers.model.problems import not_revoked, warning
from reconcilers.plan.deletion import Deletion, deletion_mark, recorded_deletion
from reconcilers.plan.guard import FEW
from reconcilers.plan.rbac import is_binding
from reconcilers.toolkit.keeper.lookup import CannotLook, LiesOutside, SourceLookup
from reconcilers.toolkit.keeper.wishes import may_go_with
from reconcilers.toolkit.view import View


class Verdict(NamedTuple):
    """This is what a reconciler says of an object that it no longer wants."""

    why: str
    deletion: Deletion
    waits_for: str = ""  # what must be known before the object is deleted
    stays_until: str = ""  # a pass never deletes it, and this edit would make it wanted again
    is_lost_anyway: bool = False  # not even that edit would
    how_to_dispose: str = ""  # the edit with which a pass deletes such objects, although they may hold state
    is_one_too_many: bool = False  # the guard holds a suspected slip even if it reaches only this object


class Maker(Protocol):
    """The keeper asks this of the reconciler whose objects it keeps."""

    def verdict(self, live: Obj) -> Verdict: ...

    async def suspicions(self, live: Obj, lookup: SourceLookup) -> tuple[Suspicion, ...]:
        """Gives the slips that may be why the object is not wanted. It may raise CannotLook."""


class _Fate(NamedTuple):
    live: Obj
    verdict: Verdict
    leftover: Leftover | None
    is_spared: bool = False


class Unwanted:
    def __init__(self, view: View, maker: Maker, lookup: SourceLookup) -> None:
        self._view = view
        self._maker = maker
        self._lookup = lookup

    async def intents(self, objects: Sequence[Obj]) -> AsyncIterator[Intent]:
        leaving = [live for live in objects if is_deleting(live) or Ref.of(live) in self._view.claim.released]
        yield Prune(leaving, "it is going already")

        passed_over = set(map(Ref.of, leaving))
        fates = [await self._fate_of(live) for live in objects if Ref.of(live) not in passed_over]
        guarded = self._may_need_guard(fates)
        for fate in fates:
            grounds = await self._grounds(fate) if guarded else Grounds(is_spared=fate.is_spared)
            waits = bool(fate.verdict.waits_for) and not fate.leftover
            yield Prune([fate.live], fate.verdict.why, held=waits, grounds=grounds, leftover=fate.leftover)
            if waits:
                yield warning("Waiting", f"it stays until {fate.verdict.waits_for}", fate.live)
        for problem in self._lookup.problems:
            yield problem

    async def _fate_of(self, live: Obj) -> _Fate:
        verdict = self._maker.verdict(live)
        marks = _marks_to_mend(live, verdict.deletion)
        unwanted = f"no longer wanted: {verdict.why}"
        if verdict.stays_until:
            message = f"{unwanted}. `reconcile prune` deletes it; to keep it, {verdict.stays_until}"
            leftover = Leftover(warning("Leftover", message, live, differs=True), marks)
            return _Fate(live, verdict, leftover, is_spared=verdict.is_lost_anyway)
        if verdict.deletion is Deletion.BY_PRUNE:
            message = f"{unwanted}, and has delete: false. Its access stays in force until `reconcile prune` deletes it"
            problem = not_revoked(message, live) if is_binding(Ref.of(live)) else None
            return _Fate(live, verdict, Leftover(problem, marks))
        if holds_data(live["apiVersion"], live["kind"]):
            message = f"{unwanted}. Only `reconcile prune` deletes it, with all that it holds"
            return _Fate(live, verdict, Leftover(warning("Leftover", message, live)))
        may_hold_state = verdict.deletion is Deletion.WITH_SOURCE
        reason = await self._reason_to_keep_state(live) if may_hold_state else ""
        if reason:
            advice = "`reconcile prune` deletes it"
            if verdict.how_to_dispose:
                advice += f"; if it holds none, {verdict.how_to_dispose}"
            message = f"{unwanted}. It may hold state, and stays because {reason}. {advice}"
            leftover = Leftover(warning("Leftover", message, live, differs=True), marks)
            return _Fate(live, verdict, leftover, is_spared=True)
        return _Fate(live, verdict, leftover=None)

    async def _reason_to_keep_state(self, live: Obj) -> str:
        """Says why an object that may hold state has to stay. The text is empty if its source is surely gone."""
        try:
            return "its source still exists" if await self._lookup.source_of(live) else ""
        except CannotLook as obstacle:
            return f"its source may still exist ({obstacle})"

    def _may_need_guard(self, fates: Sequence[_Fate]) -> bool:
        """Looking for a slip takes requests, which are spared if the guard could hold nothing for it."""
        if not self._view.for_prune and all(fate.leftover for fate in fates):
            return False
        if any(fate.verdict.is_one_too_many for fate in fates):
            return True
        namespaces = {home_of(Ref.of(fate.live)) for fate in fates}
        sources = {source_of(fate.live) for fate in fates}
        return max(len(namespaces), len(sources)) > FEW

    async def _grounds(self, fate: _Fate) -> Grounds:
        try:
            suspicions = await self._maker.suspicions(fate.live, self._lookup)
        except LiesOutside:  # whoever has narrowed the list has named each namespace that stays
            suspicions = ()
        except CannotLook as obstacle:
            suspicions = (Suspicion(f"a slip cannot be ruled out ({obstacle})"),)
        source_is_gone = bool(suspicions) and not await self._reason_to_keep_state(fate.live)
        return Grounds(suspicions, source_is_gone, fate.is_spared, fate.verdict.is_one_too_many)


def _marks_to_mend(live: Obj, deletion: Deletion) -> Obj:
    """Gives the merge patch with which an object that stays outlasts its rule, and its source's being made again."""
    metadata: Obj = {}
    if deletion is not recorded_deletion(live):
        metadata["annotations"] = {DELETION: deletion_mark(live, deletion)}
    staying = [owner for owner in owners_of(live) if not _could_take_it(owner, live, deletion)]
    if staying != owners_of(live):
        metadata["ownerReferences"] = staying
    return {"metadata": metadata} if metadata else {}


def _could_take_it(owner: Obj, live: Obj, deletion: Deletion) -> bool:
    """Tells whether an owner reference would let the garbage collector take an object that has to stay."""
    ref = Ref(owner["apiVersion"], owner["kind"], "", owner["name"])
    return names_source(owner, source_of(live)) and not may_go_with(live, ref, deletion)
