"""The deletion guard: a mass deletion needs a person."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from reconcilers.model.objects import NAMESPACE, Ref, new
from reconcilers.model.problems import Problem, error
from reconcilers.model.text import counted
from reconcilers.plan.changes import Change
from reconcilers.plan.plans import Plan

FEW_NAMESPACES = 3


class Guard(NamedTuple):
    configured: int  # maxDeletes
    allowed: int | None = None  # --max-deletes, which a person gave
    distrusted: Collection[str] = ()  # the namespaces that it has held in this run, whose objects no longer count

    def applied_to(self, plan: Plan) -> Plan:
        due = [change for change in plan.changes if not change.held]
        if not (held := self.holds(due, plan.owned)):
            return plan
        changes = tuple(replace(change, held=True) if change.ref in held else change for change in plan.changes)
        problems = dict.fromkeys(held.values())
        guarded = plan.guarded.union(problem.about.name for problem in problems if problem.about)
        return replace(plan, changes=changes, problems=(*plan.problems, *problems), guarded=guarded)

    def holds(self, changes: Sequence[Change], owned: Mapping[str, int]) -> dict[Ref, Problem]:
        """The deletions to hold, each with why. `owned` counts our objects by namespace."""
        if not (deletions := [change for change in changes if change.action == "delete"]):
            return {}
        deleted = Counter(change.ref.namespace for change in deletions)
        created = Counter(change.ref.namespace for change in changes if change.action == "create")
        emptied = self._emptied_rules(deletions)
        enough = max(deleted.total() - created.total(), *map(len, emptied.values()), 0)

        def held_for(deletions: int, which: str = "") -> str:
            verb, them = ("is", "it") if deletions == 1 else ("are", "them")
            advice = f"review {them} in a dry run, then run once with --max-deletes {enough}"
            return f"{counted(deletions, 'deletion')}{which} {verb} held: {advice}"

        held: dict[Ref, Problem] = {}
        culprits, rest_trips = self._culprits(deleted, created, Counter(owned))
        why = {
            name: error("TooManyDeletes", held_for(deleted[name], f" in the namespace {name}"), new(NAMESPACE, name))
            for name in culprits
        }
        rest = sum(number for name, number in deleted.items() if name not in culprits)
        for_all = error("TooManyDeletes", held_for(rest, f" of its {counted(sum(owned.values()), 'object')}"))
        for change in deletions:
            if problem := why.get(change.ref.namespace, for_all if rest_trips else None):
                held[change.ref] = problem
        for rule, refs in emptied.items():
            message = f"{rule} now chooses nothing, so its {held_for(len(refs))}"
            held |= dict.fromkeys(refs, error("TooManyDeletes", message))
        return held

    def _trips(self, deleted: int, created: int, owned: int) -> bool:
        limit = self.configured if self.allowed is None else self.allowed
        return deleted - created > max(limit, owned / 2)

    def _culprits(self, deleted: Counter[str], created: Counter[str], owned: Counter[str]) -> tuple[set[str], bool]:
        """The namespaces that are held by themselves, and whether the formula trips even without their objects."""
        culprits = set(self.distrusted)
        while True:
            rest = [sum(n for name, n in c.items() if name not in culprits) for c in (deleted, created, owned)]
            if not self._trips(*rest):
                return culprits, False
            more = {
                name
                for name in deleted.keys() - culprits - {""}
                if deleted[name] > rest[0] / 2 or self._trips(deleted[name], created[name], owned[name])
            }
            if not more:
                return culprits, True
            culprits |= more

    def _emptied_rules(self, deletions: Sequence[Change]) -> dict[str, list[Ref]]:
        """A rule that suddenly wants nothing most likely has a typo, so only the flag lets its deletions through."""
        by_rule: dict[str, list[Ref]] = {}
        for change in deletions:
            if change.emptied_rule:
                by_rule.setdefault(change.emptied_rule, []).append(change.ref)
        return {
            rule: refs
            for rule, refs in by_rule.items()
            if len({ref.name if ref.of_kind == NAMESPACE else ref.namespace for ref in refs}) > FEW_NAMESPACES
            and len(refs) > (self.allowed or 0)
        }
