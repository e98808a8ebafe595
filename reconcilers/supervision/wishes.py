"""All that a reconciler of the short form has yielded, and what follows from it: order, deletions and answers."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from reconcilers import toolkit
from reconcilers.api import Keep, Patch, Problem, Want, Why
from reconcilers.model.objects import NAMESPACE, Obj, Ref, annotations_of, new
from reconcilers.model.problems import Misuse
from reconcilers.plan.order import Prerequisites
from reconcilers.plan.ownership import SOURCE_CLUSTER, source_mark, source_of
from reconcilers.supervision.translating import BadName, Translator

MAX_EACH = 250_000  # of one sort of intent, so that a loop with no end cannot take all memory


class Doubts:
    """Which objects of ours might be wanted, but for an error."""

    def __init__(self, problems: Iterable[Problem], view: toolkit.View) -> None:
        errors = [problem for problem in problems if problem.severity == "error"]
        self._view, self._all = view, any(not problem.about for problem in errors)
        self._failed = {(p.cluster or view.cluster, source_mark(p.about)): p.about for p in errors if p.about}

    def spare(self, live: Obj) -> bool:
        """One with no source may derive from anything."""
        return self._all or bool(self._failed and (not source_of(live) or self._nearest(live)))

    def behind(self, live: Obj) -> list[Ref]:
        return self._nearest(live) or list(self._failed.values())

    def _nearest(self, live: Obj) -> list[Ref]:
        """Those of its source, itself and its Namespace that have an error."""
        here, ref = self._view.cluster, Ref.of(live)
        there = self._view.topology.resolve(annotations_of(live).get(SOURCE_CLUSTER, here))
        places = (there, source_of(live)), (here, source_mark(ref)), (here, f"{NAMESPACE.name}/{ref.namespace}")
        return [self._failed[place] for place in places if place in self._failed]


class Wishes:
    def __init__(self, view: toolkit.View, translator: Translator) -> None:
        self.wanted: dict[Ref, toolkit.Want] = {}
        self.problems: list[Problem] = []
        self.counts = Counter[type]()
        self._view, self._translator = view, translator
        self._patches: list[toolkit.Patch] = []
        self._kept: set[Ref] = set()
        self._disputed: set[Ref] = set()
        self._reasons: list[str] = []  # for explain

    def add(self, intent: object) -> None:
        self.counts[sort := type(intent)] += 1
        if self.counts[sort] > MAX_EACH:
            raise Misuse(f"it yields {sort.__name__} more often than the limit of {MAX_EACH:,} times")
        match intent:
            case Want():
                try:
                    self._want(self._translator.want(intent))
                except BadName as bad:
                    self.problems.append(self._translator.problem(bad.problem))
            case Keep():
                self._kept.add(self._translator.keep(intent))
            case Patch():
                self._patches.append(self._translator.patch(intent))
            case toolkit.Patch():
                self._patches.append(intent)
            case Problem():
                self.problems.append(self._translator.problem(intent))
            case Why():
                if self._view.asked and self._translator.ref(intent.obj) == self._view.asked:
                    self._reasons.append(str(intent.text))
            case _:
                raise Misuse(f"it yields a {sort.__name__}: yield Want, Keep, Patch, Why, error or warning")

    def _want(self, want: toolkit.Want) -> None:
        """An object that several sources want in the same way has no one source."""
        if (first := self.wanted.setdefault(ref := Ref.of(want.obj), want)) is want:
            return
        if (first.obj, first.ignore) != (want.obj, want.ignore):
            self._disputed.add(ref)
        shared = {} if first.source is want.source else {"source": None, "source_cluster": ""}
        self.wanted[ref] = replace(first, after=tuple(dict.fromkeys((*first.after, *want.after))), **shared)

    def intents(self, ours: Mapping[Ref, Obj], unserved: Collection[Ref]) -> Iterator[toolkit.Intent]:
        """Raises Misuse. `unserved` are those of the wanted ones whose kind the cluster lacks."""
        yield from self.problems
        named = self.wanted.keys() | {Ref.of(patch.obj) for patch in self._patches}
        writes: list[toolkit.Want | toolkit.Patch] = [*self.wanted.values(), *self._patches]
        for intent in writes:
            for other in (other for other in intent.after if other not in named):
                raise Misuse(f"{Ref.of(intent.obj)} is to come after {other}, which it neither wants nor patches")
        doubts = Doubts(self.problems, self._view)
        yield from self._wants(ours, unserved, doubts)
        yield from self._patches
        yield from (toolkit.Keep(new(ref.of_kind, ref.name, ref.namespace)) for ref in self._kept)
        unnamed = {ref: obj for ref, obj in ours.items() if ref not in named and ref not in self._kept}
        yield from self._deletions(unnamed, doubts)
        if asked := self._view.asked:
            yield from self._answers(asked, asked in named or asked in self._kept or asked in ours)

    def _wants(self, ours: Mapping[Ref, Obj], unserved: Collection[Ref], doubts: Doubts) -> Iterator[toolkit.Intent]:
        prerequisites = Prerequisites({ref: want.obj for ref, want in self.wanted.items()})
        for ref, want in self.wanted.items():
            if ref in self._disputed or ref in unserved:
                yield toolkit.Keep(want.obj)
                if ref in self._disputed and ref not in self._view.claim.released:
                    yield toolkit.error(
                        "Conflict", "it is wanted in two ways that disagree, so it stays as it is", want.obj
                    )
            else:
                in_doubt = want.source and ref in ours and doubts.spare(ours[ref])
                if want.source and in_doubt and source_of(ours[ref]) != source_mark(Ref.of(want.source)):
                    want = replace(want, source=None, source_cluster="")  # as it may have a second one
                needs = prerequisites.of(ref)
                yield replace(want, after=(*want.after, *needs)) if needs else want

    def _deletions(self, unnamed: Mapping[Ref, Obj], doubts: Doubts) -> Iterator[toolkit.Intent]:
        going = []
        for ref, live in unnamed.items():
            if doubts.spare(live):
                yield toolkit.Keep(live)
                if ref == self._view.asked:
                    about = doubts.behind(live)
                    yield toolkit.Answer("it is not wanted now, but stays while there is an error", about, blocked=True)
            else:
                going.append(live)
        name = self._view.claim.reconciler
        in_use = self.wanted or self._kept
        yield toolkit.Prune(going, f"{name} does not name it", rule="" if in_use else name)

    def _answers(self, asked: Ref, known: bool) -> Iterator[toolkit.Answer]:
        sure = not any(problem.cuts_short for problem in self.problems)
        home = Ref(NAMESPACE.api_version, NAMESPACE.name, "", asked.namespace)
        yield from (toolkit.Answer(text, [home], sure=sure) for text in self._reasons)
        if not (self._reasons or known):
            yield toolkit.Answer("it does not name the object", [home], sure=sure)
