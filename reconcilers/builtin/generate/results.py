"""What the rules come to on one cluster: the objects that are wanted, and the sources whose objects must stay."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from reconcilers.builtin.generate.expressions import BadTemplate
from reconcilers.builtin.generate.limits import Meter
from reconcilers.builtin.generate.rules import Rule
from reconcilers.builtin.generate.sources import Sources
from reconcilers.toolkit import Intent, Keep, Problem, Prune, Uses, View, Want, error, warning
from reconcilers.toolkit.objects import (
    Kind,
    Obj,
    Prerequisites,
    Ref,
    Resource,
    annotations_of,
    holds_data,
    is_deleting,
    kind_mark,
    name_of,
    namespace_of,
    new,
    origin_of,
    owner_reference,
    source_kind,
    source_mark,
    source_of,
)
from reconcilers.toolkit.text import some

RULES = "reconcile/rules"  # that want the object, so that it is known what has to stay if one of them fails


class Wanted(Struct):
    obj: Obj
    source: Obj  # the first one, as far as it takes to refer to it
    rules: tuple[str, ...]
    ignored: frozenset[str]
    shared: bool = False  # by several sources
    conflict: str = ""


class Results:
    def __init__(
        self, cluster: Obj, served: Mapping[Kind, Resource], ours: Mapping[Ref, Obj], *, explaining: bool
    ) -> None:
        self.wanted: dict[Ref, Wanted] = {}
        self._cluster, self._served, self._ours = cluster, served, ours
        self._problems: list[Problem] = []
        self._rules: dict[str, Rule] = {}
        self._chosen: dict[str, set[str]] = defaultdict(set)  # by rule, the marks of its sources
        self._failed: dict[str, set[str]] = defaultdict(set)  # the same, of those that broke it
        self._unread: dict[str, frozenset[str] | None] = {}
        self._spent = Counter[tuple[str, str]]()  # by rule and namespace
        self._used: set[Ref] = set()  # the sources that no Want names: those that failed, or share an object
        self._made: dict[tuple[str, Ref], list[Ref] | None] | None = {} if explaining else None  # by rule and source

    def start(self, rule: Rule, sources: Sources) -> None:
        self._rules[rule.name], self._unread[rule.name] = rule, sources.unread
        self._problems += sources.problems

    def add(self, rule: Rule, source: Obj) -> None:
        namespace, mark = namespace_of(source), source_mark(Ref.of(source))
        meter = Meter(self._spent[rule.name, namespace] if namespace else 0)
        try:
            objects = rule.objects(source, self._cluster, self._served, meter)
        except BadTemplate as fault:
            self._failed[rule.name].add(mark)
            self._used.add(Ref.of(source))
            self._problems.append(error("BadTemplate", f"{fault}; its objects of the rule {rule.name} stay", source))
            return
        finally:
            self._spent[rule.name, namespace] += meter.spent
        if self._made is not None:
            self._made[rule.name, Ref.of(source)] = None if objects is None else list(map(Ref.of, objects))
        if objects is not None:
            self._chosen[rule.name].add(mark)
        identity = new(rule.source, name_of(source), namespace, meta={"uid": source["metadata"]["uid"]})
        for obj in objects or ():
            # What the garbage collector has already taken from a source that is being deleted must not come back.
            if Ref.of(obj) in self._ours or not is_deleting(source):
                self._want(obj, rule, identity)

    def outcome(self, rule: Rule, source: Ref) -> str:
        """What came of a source, if the rule was tried on it."""
        if source_mark(source) in self._failed[rule.name]:
            return "a template fails for it"
        if not self._made or (rule.name, source) not in self._made:
            return ""
        if (made := self._made[rule.name, source]) is None:
            return f"its when does not hold: {rule.when and rule.when.text}"
        return f"makes only {some([str(ref) for ref in made], 10)}" if made else "makes nothing for it"

    def _want(self, obj: Obj, rule: Rule, source: Obj) -> None:
        wanted = self.wanted.setdefault(Ref.of(obj), Wanted(obj, source, (rule.name,), rule.ignored))
        if wanted.obj != obj and not wanted.conflict:
            wanted.conflict = f"{_disagreement(wanted, rule, source)}, so it stays as it is"
        if wanted.source is not source and Ref.of(wanted.source) != Ref.of(source):
            wanted.shared = True
            self._used.update(map(Ref.of, (wanted.source, source)))
        if rule.name not in wanted.rules:
            wanted.rules, wanted.ignored = (*wanted.rules, rule.name), wanted.ignored | rule.ignored

    def intents(self, readable: Collection[Kind], view: View) -> Iterator[Intent]:
        yield from self._problems
        yield Uses(self._used)
        prerequisites = Prerequisites({ref: wanted.obj for ref, wanted in self.wanted.items()})
        for ref, wanted in self.wanted.items():
            if ref.of_kind not in readable:
                yield Keep(wanted.obj)
                continue
            live = self._ours.get(ref)
            doubts = self._doubts(live) if live else set()
            if wanted.conflict or doubts:
                yield Uses([Ref.of(wanted.source)])
            if wanted.conflict:
                yield Keep(wanted.obj)
                if ref not in view.claim.released:
                    yield error("Conflict", wanted.conflict, wanted.obj)
            elif live and doubts and source_of(live):
                yield Keep(live)
            else:
                yield self._intent(ref, wanted, doubts, prerequisites.of(ref))
        yield from self._unwanted(view.topology.complete)

    def _intent(self, ref: Ref, wanted: Wanted, doubts: set[str], after: tuple[Ref, ...]) -> Want:
        """A source that is in doubt may be a second one."""
        source, metadata = None if wanted.shared or doubts else wanted.source, wanted.obj["metadata"]
        metadata["annotations"][RULES] = ",".join(sorted({*wanted.rules, *doubts}))
        if source and namespace_of(source) in ("", ref.namespace) and not holds_data(ref.api_version, ref.kind):
            metadata["ownerReferences"] = [owner_reference(source)]
        return Want(wanted.obj, source, after=after, ignore=wanted.ignored)

    def _unwanted(self, fleet_is_known: bool) -> Iterator[Intent]:
        in_use = {name for wanted in self.wanted.values() for name in wanted.rules}
        for ref, live in self._ours.items():
            if ref in self.wanted:
                continue
            name = next(iter(self._rules_of(live)), "")
            if self._doubts(live):
                yield Keep(live)
            elif not name:
                yield Prune([live], "its rule is gone from the configuration")
            else:
                chosen = not source_of(live) or source_of(live) in self._chosen[name]
                why = f"the rule {name} no longer {'makes it' if chosen else 'chooses its source'}"
                held = not fleet_is_known and self._rules[name].uses_cluster
                yield Prune([live], why, rule="" if name in in_use else f"the rule {name}", held=held)
                if held:
                    yield warning(
                        "Waiting", "it stays until the whole fleet is known, and so the cluster's labels", live
                    )

    def _rules_of(self, live: Obj) -> list[str]:
        return [name for name in annotations_of(live).get(RULES, "").split(",") if name in self._rules]

    def _doubts(self, live: Obj) -> set[str]:
        """The rules that might want it, had nothing failed. If it names no rule of ours, its own may be renamed."""
        return {name for name in self._rules_of(live) or self._rules if self._is_in_doubt(self._rules[name], live)}

    def _is_in_doubt(self, rule: Rule, live: Obj) -> bool:
        failed, unread = self._failed[rule.name], self._unread[rule.name]
        if unread is not None and not (unread or failed):
            return False
        if not (origin := origin_of(live)):  # it has several sources, and they are not recorded
            return True
        if source_kind(source_of(live)) != kind_mark(rule.source.api_version, rule.source.name):
            return unread is None and (
                rule.name in self._rules_of(live) or bool(rule.templates_for(live))
            )  # a mistyped `for`?
        return unread is None or source_of(live) in failed or origin.path.rpartition("/")[0] in unread


def _disagreement(wanted: Wanted, rule: Rule, source: Obj) -> str:
    first, second = f"{wanted.rules[0]} for {Ref.of(wanted.source)}", f"{rule.name} for {Ref.of(source)}"
    if first != second:
        return f"the rule {first} and the rule {second} want it in different ways"
    cause = "as its name does not depend on item" if rule.each else "in two templates"
    return f"the rule {first} wants it in different ways, {cause}"
