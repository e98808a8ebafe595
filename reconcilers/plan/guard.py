"""The deletion guard holds a mass deletion, and deletions that look like a slip, until a person allows them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self

from msgspec.structs import replace

from reconcilers.model.confinement import home_of
from reconcilers.model.intents import Suspicion
from reconcilers.model.objects import NAMESPACE, Ref, new
from reconcilers.model.problems import Problem, error
from reconcilers.model.text import counted
from reconcilers.plan.changes import Change
from reconcilers.plan.plans import Plan

FEW = 3  # namespaces, or sources. No more than these may lose their objects to what looks like a slip.


class Hold(NamedTuple):
    """These deletions are held for one reason."""

    refs: Sequence[Ref]
    problem: Problem


class _Tally(NamedTuple):
    """Each field counts objects by namespace."""

    deleted: Counter[str]
    created: Counter[str]
    owned: Counter[str]


class _Counts(NamedTuple):
    deleted: int
    created: int
    owned: int


class Guard(NamedTuple):
    configured: int  # maxDeletes
    allowed: int | None = None  # --max-deletes, which a person gave
    distrusted: Collection[str] = ()  # the namespaces that it has held in this run, whose objects no longer count

    def distrusting(self, namespaces: Collection[str]) -> Self:
        return self._replace(distrusted=namespaces)

    def applied_to(self, plan: Plan) -> Plan:
        due = [change for change in plan.changes if not change.held]
        holds = self.holds(due, plan)
        if not holds:
            return plan
        held = set(chain.from_iterable(hold.refs for hold in holds))
        changes = tuple(replace(change, held=True) if change.ref in held else change for change in plan.changes)
        problems = [hold.problem for hold in holds]
        guarded = plan.guarded.union(problem.about.name for problem in problems if problem.about)
        return replace(plan, changes=changes, problems=(*plan.problems, *problems), guarded=guarded)

    def holds(self, changes: Sequence[Change], plan: Plan) -> list[Hold]:
        """Gives the deletions to hold, if just these changes of the plan are made."""
        deletions = [change for change in changes if change.action == "delete"]
        if not deletions:
            return []
        spared = _spared_beside(deletions, plan)
        tally = _Tally(
            deleted=Counter(change.ref.namespace for change in (*deletions, *spared)),
            created=Counter(change.ref.namespace for change in changes if change.action == "create"),
            owned=Counter(plan.owned),
        )
        slips = self._slips(deletions, _spared(plan))
        enough = max(tally.deleted.total() - tally.created.total(), *map(len, slips.values()), 0)

        suspected = set(chain.from_iterable(slips.values()))
        others = [change.ref for change in deletions if change.ref not in suspected]
        return [
            *(_for_slip(suspicion, refs, enough) for suspicion, refs in slips.items()),
            *self._for_number(others, tally, enough),
        ]

    def _slips(self, deletions: Sequence[Change], spared: Sequence[Change]) -> dict[Suspicion, list[Ref]]:
        """Gives the deletions of each suspected slip that would cost too much. Only the flag lets those through."""
        unwanted = _by_suspicion([*deletions, *spared])
        slips = {}
        for suspicion, changes in _by_suspicion(deletions).items():
            is_costly = _reach(unwanted[suspicion]) > FEW or any(change.grounds.is_one_too_many for change in changes)
            if is_costly and len(changes) > (self.allowed or 0):
                slips[suspicion] = [change.ref for change in changes]
        return slips

    def _for_number(self, deletions: Sequence[Ref], tally: _Tally, enough: int) -> Iterator[Hold]:
        """Holds the deletions that are too many. A namespace that causes that is held by itself."""
        culprits, rest_trips = self._culprits(tally)
        by_culprit: dict[str, list[Ref]] = defaultdict(list)
        rest = []
        for ref in deletions:
            if ref.namespace in culprits:
                by_culprit[ref.namespace].append(ref)
            else:
                rest.append(ref)
        for name, refs in by_culprit.items():
            message = f"{_are_held(refs, f' in the namespace {name}')}: {_how_to_allow(refs, enough)}"
            yield Hold(refs, error("TooManyDeletes", message, new(NAMESPACE, name)))
        if rest and rest_trips:
            share = f" of its {counted(tally.owned.total(), 'object')}"
            yield Hold(rest, error("TooManyDeletes", f"{_are_held(rest, share)}: {_how_to_allow(rest, enough)}"))

    def _culprits(self, tally: _Tally) -> tuple[set[str], bool]:
        """Gives the namespaces that are held by themselves, and whether the formula trips even without them."""
        culprits = set(self.distrusted)
        while True:
            rest = _Counts(*(_total_without(culprits, counter) for counter in tally))
            if not self._trips(rest):
                return culprits, False
            more = set()
            for name in tally.deleted.keys() - culprits - {""}:
                own = _Counts(*(counter[name] for counter in tally))
                if own.deleted > rest.deleted / 2 or self._trips(own):
                    more.add(name)
            if not more:
                return culprits, True
            culprits |= more

    def _trips(self, counts: _Counts) -> bool:
        limit = self.configured if self.allowed is None else self.allowed
        return counts.deleted - counts.created > max(limit, counts.owned / 2)


def _total_without(namespaces: Collection[str], counter: Counter[str]) -> int:
    return sum(number for name, number in counter.items() if name not in namespaces)


def _spared(plan: Plan) -> list[Change]:
    return [change for change in plan.left_to_prune if change.grounds.is_spared and not change.held]


def _spared_beside(deletions: Sequence[Change], plan: Plan) -> list[Change]:
    """Gives the spared objects that count like deletions. Old leftovers must not hold up the offboarding of a team."""
    if _reach(deletions) > FEW:
        return _spared(plan)
    origins = {change.origin for change in deletions}
    return [change for change in _spared(plan) if change.origin in origins]


def _by_suspicion(deletions: Sequence[Change]) -> dict[Suspicion, list[Change]]:
    groups = defaultdict(list)
    for change in deletions:
        for suspicion in change.grounds.suspicions:
            groups[suspicion].append(change)
    return groups


def _reach(deletions: Sequence[Change]) -> int:
    """Counts the namespaces that would lose objects, or the sources that still exist if those are more."""
    namespaces = {home_of(change.ref) for change in deletions}
    sources = {change.origin for change in deletions if change.origin and not change.grounds.source_is_gone}
    return max(len(namespaces), len(sources))


def _for_slip(suspicion: Suspicion, refs: Sequence[Ref], enough: int) -> Hold:
    advice = _how_to_allow(refs, enough)
    if suspicion.edit:
        advice = f"if that is meant, {suspicion.edit}; or {advice}"
    return Hold(refs, error("TooManyDeletes", f"{suspicion.cause}, so {_are_held(refs)}: {advice}"))


def _are_held(refs: Sequence[Ref], which: str = "") -> str:
    verb = "is" if len(refs) == 1 else "are"
    return f"{counted(len(refs), 'deletion')}{which} {verb} held"


def _how_to_allow(refs: Sequence[Ref], enough: int) -> str:
    them = "it" if len(refs) == 1 else "them"
    return f"review {them} in a dry run, then run once with --max-deletes {enough}"
