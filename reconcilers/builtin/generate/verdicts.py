"""Tells the keeper why an object is no longer wanted, how it may be deleted, and whether that looks like a slip."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from reconcilers.builtin.generate.results import Results
from reconcilers.builtin.generate.rules import Rule
from reconcilers.builtin.generate.sources import Sources, home_of
from reconcilers.toolkit import Suspicion, View
from reconcilers.toolkit.expressions.faults import BadTemplate
from reconcilers.toolkit.keeper.keeper import Keeper
from reconcilers.toolkit.keeper.lookup import SourceLookup
from reconcilers.toolkit.keeper.unwanted import Verdict
from reconcilers.toolkit.objects import (
    NAMESPACE,
    Deletion,
    Obj,
    Ref,
    is_deleting,
    name_of,
    namespace_of,
    recorded_deletion,
    rules_of,
    source_mark,
    source_of,
    strictest,
)
from reconcilers.toolkit.slips import Misses, NamespacesAudit, SelectorAudit, chooses_nothing, missed_by_a_slip
from reconcilers.toolkit.text import shorten


class _ForSystem(NamedTuple):
    """What the rules that make no choice would make for the sources that they leave out."""

    objects: set[Ref]
    sources: set[tuple[str, str]]  # each is a rule's name, and the mark of a source
    failing: set[str]  # the rules for which that is not fully known


class Verdicts:
    def __init__(
        self,
        read: Sequence[tuple[Rule, Sources]],
        retired: Collection[str],
        results: Results,
        keeper: Keeper,
        view: View,
    ) -> None:
        self._read = read
        self._rules = {rule.name: rule for rule, _ in read}
        self._retired = retired
        self._results = results
        self._keeper = keeper
        self._fleet_is_known = view.topology.complete
        self._audits: dict[str, _Audit] = {}

    def verdict(self, live: Obj) -> Verdict:
        names = rules_of(live)
        deletion = strictest(self._deletion_by(name, live) for name in names) if names else recorded_deletion(live)
        if self._was_made_for_system(live):
            why = "a rule with neither namespaces nor selector leaves out the sources in Kubernetes' own namespaces"
            is_lost = Ref.of(live) not in self._for_system.objects
            return Verdict(why, deletion, stays_until="give the rule namespaces: {}", is_lost_anyway=is_lost)
        rules = [self._rules[name] for name in names if name in self._rules]
        if not rules:
            return Verdict("its rule is gone from the configuration", deletion)

        rule = rules[0]
        is_chosen = not source_of(live) or self._results.still_chooses_source_of(rule, live)
        why = f"the rule {rule.name} no longer {'makes it' if is_chosen else 'chooses its source'}"
        if not self._fleet_is_known and any(each.uses_cluster for each in rules):
            return Verdict(why, deletion, waits_for="the whole fleet is known, and so the cluster's labels")
        return Verdict(why, deletion, how_to_dispose="give its rule delete: true")

    def _deletion_by(self, name: str, live: Obj) -> Deletion:
        """What a rule says outright counts. Otherwise the object keeps what protection it has."""
        rule = self._rules.get(name)
        if rule is None:
            return recorded_deletion(live)
        if rule.delete is None:
            return strictest((recorded_deletion(live), rule.deletion_of(live)))
        return rule.deletion_of(live)

    def _was_made_for_system(self, live: Obj) -> bool:
        """An object that several sources share records none, so only running the rules can tell."""
        system = self._for_system
        if Ref.of(live) in system.objects:
            return True
        if source_of(live):
            return any((name, source_of(live)) in system.sources for name in rules_of(live))
        return not system.failing.isdisjoint(rules_of(live))

    @cached_property
    def _for_system(self) -> _ForSystem:
        system = _ForSystem(set(), set(), set())
        for rule, sources in self._read:
            for source in sources.left_out:
                system.sources.add((rule.name, source_mark(Ref.of(source))))
                try:
                    system.objects.update(map(Ref.of, self._results.objects_for(rule, source) or ()))
                except BadTemplate:
                    system.failing.add(rule.name)
        return system

    async def suspicions(self, live: Obj, lookup: SourceLookup) -> tuple[Suspicion, ...]:
        suspicions: list[Suspicion] = []
        for name in rules_of(live):
            if name in self._rules:
                suspicions += await self._suspicions_of(self._rules[name], live, lookup)
            elif name not in self._retired:
                cause = f"the rule {shorten(name, 253)} is gone from the configuration"
                suspicions.append(Suspicion(cause, "add its name to generate.retired"))
        return tuple(suspicions)

    async def _suspicions_of(self, rule: Rule, live: Obj, lookup: SourceLookup) -> tuple[Suspicion, ...]:
        if rule.name not in self._audits:
            self._audits[rule.name] = await _Audit.of(rule, lookup)
        audit = self._audits[rule.name]
        title = f"the rule {rule.name}"
        if rule.name not in self._in_use:
            return (chooses_nothing(title, audit.unmatched, "remove the rule, and add its name to generate.retired"),)
        for source in audit.possible_sources(live):
            if suspicions := missed_by_a_slip(title, audit.misses(source)):
                return suspicions
        return ()

    @cached_property
    def _in_use(self) -> set[str]:
        return {name for wish in self._keeper.wishes.values() for name in wish.rules}


class _Audit:
    """Compares a rule's choice with all that it could choose."""

    def __init__(self, rule: Rule, sources: Collection[Obj], namespaces: Collection[Obj]) -> None:
        self._namespaces: Mapping[str, Obj] = {name_of(namespace): namespace for namespace in namespaces}
        self._by_namespace = NamespacesAudit(rule.chosen_namespaces, namespaces)
        self._by_selector = SelectorAudit(rule.source_selector, sources)
        self.unmatched = [*(self._by_namespace.unmatched if namespaces else ()), *self._by_selector.unmatched]
        self._by_mark = {source_mark(Ref.of(source)): source for source in sources if not is_deleting(source)}
        self._by_home: dict[str, list[Obj]] = defaultdict(list)
        for source in self._by_mark.values():
            self._by_home[home_of(source)].append(source)

    @classmethod
    async def of(cls, rule: Rule, lookup: SourceLookup) -> "_Audit":
        """Reads nothing for a rule that has no list. Raises CannotLook."""
        if not rule.has_list:
            return cls(rule, (), ())
        sources = await lookup.all_of(rule.source)
        namespaces = await lookup.all_of(NAMESPACE) if rule.namespaces else {}
        return cls(rule, sources.values(), namespaces.values())

    def possible_sources(self, live: Obj) -> list[Obj]:
        """An object that records no source most likely has its sources in its own namespace."""
        if not source_of(live):
            return self._by_home.get(namespace_of(live), [])
        source = self._by_mark.get(source_of(live))
        return [source] if source else []

    def misses(self, source: Obj) -> Misses:
        namespace = self._namespaces.get(home_of(source))
        return [*(self._by_namespace.misses(namespace) if namespace else ()), *self._by_selector.misses(source)]
