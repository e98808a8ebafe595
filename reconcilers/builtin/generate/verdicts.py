"""Tells the keeper why an object is no longer wanted, how it may be deleted, and whether that looks like a slip."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from reconcilers.builtin.generate.audit import RuleAudit
from reconcilers.builtin.generate.making import Skipped
from reconcilers.builtin.generate.results import Results
from reconcilers.builtin.generate.rules import Rule
from reconcilers.builtin.generate.sources import Sources
from reconcilers.toolkit import Suspicion, View
from reconcilers.toolkit.expressions.faults import BadTemplate
from reconcilers.toolkit.keeper.keeper import Keeper
from reconcilers.toolkit.keeper.lookup import SourceLookup
from reconcilers.toolkit.keeper.unwanted import Verdict
from reconcilers.toolkit.objects import (
    Deletion,
    Obj,
    Ref,
    has_foreign_fields,
    recorded_deletion,
    rules_of,
    source_mark,
    source_of,
    strictest,
)
from reconcilers.toolkit.slips import chooses_nothing, missed_by_a_slip
from reconcilers.toolkit.text import shorten


class _ForSystem(NamedTuple):
    """This is what the rules that make no choice would make for the sources that they leave out."""

    objects: set[Ref]
    sources: set[tuple[str, str]]  # each is a rule's name, and the mark of a source
    failing: set[str]  # the rules for which that is not fully known


class Verdicts:
    """The keeper asks this about each of our objects that no rule wants."""

    def __init__(
        self,
        all_sources: Sequence[Sources],
        retired: Collection[str],
        results: Results,
        keeper: Keeper,
        view: View,
    ) -> None:
        self._all_sources = all_sources
        self._rules = {sources.rule.name: sources.rule for sources in all_sources}
        self._absences = {sources.rule.name: sources.absence for sources in all_sources if sources.absence}
        self._retired = retired
        self._results = results
        self._keeper = keeper
        self._fleet_is_known = view.topology.complete
        self._audits: dict[str, RuleAudit] = {}

    def verdict(self, live: Obj) -> Verdict:
        names = rules_of(live)
        deletion = strictest(self._deletion_by(name, live) for name in names) if names else recorded_deletion(live)
        if self._was_made_for_system(live):
            why = "a rule with neither namespaces nor selector leaves out the sources in Kubernetes' own namespaces"
            is_lost = Ref.of(live) not in self._for_system.objects
            return Verdict(why, deletion, stays_until="give the rule namespaces: {}", is_lost_anyway=is_lost)
        rules = [self._rules[name] for name in names if name in self._rules]
        if not rules:
            # Such an object was probably adopted, perhaps just now, for a rule that this configuration has yet to get.
            is_others_work = has_foreign_fields(live)
            return Verdict("its rule is gone from the configuration", deletion, is_one_too_many=is_others_work)

        why = self._why_not_by(rules[0], live)
        if not self._fleet_is_known and any(each.uses_cluster for each in rules):
            return Verdict(why, deletion, waits_for="the whole fleet is known, and so the cluster's labels")
        return Verdict(why, deletion, how_to_dispose="give its rule delete: true")

    def _why_not_by(self, rule: Rule, live: Obj) -> str:
        if absence := self._absences.get(rule.name):
            return absence.why
        is_chosen = not source_of(live) or self._results.still_chooses_source_of(rule, live)
        what = "makes it" if is_chosen else "chooses its source"
        return f"{rule.title} no longer {what}"

    def _deletion_by(self, name: str, live: Obj) -> Deletion:
        """Gives how an object may be deleted, as far as one of its rules is concerned.

        What a rule says outright counts. Otherwise the object keeps what protection it has.
        """
        rule = self._rules.get(name)
        if rule is None:
            return recorded_deletion(live)
        if rule.delete is None:
            return strictest((recorded_deletion(live), rule.deletion_of(live)))
        return rule.deletion_of(live)

    def _was_made_for_system(self, live: Obj) -> bool:
        """Tells whether an object was made for a source in Kubernetes' own namespaces, which its rule leaves out.

        An object that several sources share records none, so only running the rules can tell.
        """
        system = self._for_system
        if Ref.of(live) in system.objects:
            return True
        if source_of(live):
            return any((name, source_of(live)) in system.sources for name in rules_of(live))
        return not system.failing.isdisjoint(rules_of(live))

    @cached_property
    def _for_system(self) -> _ForSystem:
        system = _ForSystem(objects=set(), sources=set(), failing=set())
        for sources in self._all_sources:
            rule = sources.rule
            for source in sources.left_out:
                system.sources.add((rule.name, source_mark(Ref.of(source))))
                try:
                    made = self._results.make(rule, source)
                except BadTemplate:
                    system.failing.add(rule.name)
                    continue
                if isinstance(made, Skipped):
                    continue
                system.objects.update(map(Ref.of, made.objects))
                if made.faults:
                    system.failing.add(rule.name)
        return system

    async def suspicions(self, live: Obj, lookup: SourceLookup) -> tuple[Suspicion, ...]:
        suspicions: list[Suspicion] = []
        for name in rules_of(live):
            if name in self._absences:
                suspicions += self._absences[name].suspicions
            elif name in self._rules:
                suspicions += await self._suspicions_of(self._rules[name], live, lookup)
            elif name not in self._retired:
                cause = f"the rule {shorten(name, 253)} is gone from the configuration"
                suspicions.append(Suspicion(cause, "add its name to generate.retired"))
        return tuple(suspicions)

    async def _suspicions_of(self, rule: Rule, live: Obj, lookup: SourceLookup) -> tuple[Suspicion, ...]:
        if rule.name not in self._audits:
            self._audits[rule.name] = await RuleAudit.of(rule, lookup)
        audit = self._audits[rule.name]
        title = rule.title
        if rule.name not in self._rules_in_use:
            return (chooses_nothing(title, audit.unmatched, "remove the rule, and add its name to generate.retired"),)
        for source in audit.possible_sources(live):
            if suspicions := missed_by_a_slip(title, audit.misses(source)):
                return suspicions
        return ()

    @cached_property
    def _rules_in_use(self) -> set[str]:
        return {name for wish in self._keeper.wishes.values() for name in wish.rules}
