"""All that a reconciler of the short form has yielded, and what follows from it: order, deletions and answers."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from reconcilers.api import Keep, Patch, Problem, Want, Why, full
from reconcilers.model.objects import NAMESPACE, Obj, Ref, annotations_of, new
from reconcilers.model.problems import Misuse
from reconcilers.plan.order import Prerequisites
from reconcilers.plan.ownership import SOURCE_CLUSTER, source_mark, source_of
from reconcilers.supervision.translating import Translator

MAX_EACH = 250_000  # of one sort of intent, so that a loop with no end cannot take all memory


class Wishes:
    def __init__(self, view: full.View, translator: Translator) -> None:
        self.wanted: dict[Ref, full.Want] = {}
        self.problems: list[Problem] = []
        self.counts = Counter[type]()
        self._view, self._translator = view, translator
        self._patches: list[full.Patch] = []
        self._kept: set[Ref] = set()
        self._disputed: set[Ref] = set()
        self._reasons: list[str] = []  # for explain

    def add(self, intent: object) -> None:
        self.counts[sort := type(intent)] += 1
        if self.counts[sort] > MAX_EACH:
            raise Misuse(f"it yields {sort.__name__} more often than the limit of {MAX_EACH:,} times")
        match intent:
            case Want():
                self._want(self._translator.want(intent))
            case Keep():
                self._kept.add(self._translator.keep(intent))
            case Patch():
                self._patches.append(self._translator.patch(intent))
            case full.Patch():
                self._patches.append(intent)
            case Problem():
                self.problems.append(self._translator.problem(intent))
            case Why():
                if self._view.asked and self._translator.ref(intent.obj) == self._view.asked:
                    self._reasons.append(str(intent.text))
            case _:
                raise Misuse(f"it yields a {sort.__name__}: yield Want, Keep, Patch, Why, error or warning")

    def _want(self, want: full.Want) -> None:
        """An object that several sources want in the same way has no one source."""
        if (first := self.wanted.setdefault(ref := Ref.of(want.obj), want)) is want:
            return
        if (first.obj, first.ignore) != (want.obj, want.ignore):
            self._disputed.add(ref)
        shared = {} if first.source is want.source else {"source": None, "source_cluster": ""}
        self.wanted[ref] = replace(first, after=tuple(dict.fromkeys((*first.after, *want.after))), **shared)

    def intents(self, ours: Mapping[Ref, Obj], unserved: Collection[Ref]) -> Iterator[full.Intent]:
        """Raises Misuse. `unserved` are those of the wanted ones whose kind the cluster lacks."""
        yield from self.problems
        named = self.wanted.keys() | {Ref.of(patch.obj) for patch in self._patches}
        writes: list[full.Want | full.Patch] = [*self.wanted.values(), *self._patches]
        for intent in writes:
            for other in (other for other in intent.after if other not in named):
                raise Misuse(f"{Ref.of(intent.obj)} is to come after {other}, which it neither wants nor patches")
        yield from self._wants(unserved)
        yield from self._patches
        yield from (full.Keep(new(ref.of_kind, ref.name, ref.namespace)) for ref in self._kept)
        yield from self._deletions(
            {ref: obj for ref, obj in ours.items() if ref not in named and ref not in self._kept}
        )
        if asked := self._view.asked:
            yield from self._answers(asked, asked in named or asked in self._kept or asked in ours)

    def _wants(self, unserved: Collection[Ref]) -> Iterator[full.Intent]:
        prerequisites = Prerequisites({ref: want.obj for ref, want in self.wanted.items()})
        for ref, want in self.wanted.items():
            if ref in self._disputed or ref in unserved:
                yield full.Keep(want.obj)
                if ref in self._disputed and ref not in self._view.claim.released:
                    yield full.error(
                        "Conflict", "it is wanted in two ways that disagree, so it stays as it is", want.obj
                    )
            else:
                needs = prerequisites.of(ref)
                yield replace(want, after=(*want.after, *needs)) if needs else want

    def _deletions(self, unnamed: Mapping[Ref, Obj]) -> Iterator[full.Intent]:
        errors = [problem for problem in self.problems if problem.severity == "error"]
        # By the cluster and the mark of the object that each is about.
        failed = {(p.cluster or self._view.cluster, source_mark(p.about)): p.about for p in errors if p.about}
        everything, going = any(not problem.about for problem in errors), []
        for ref, live in unnamed.items():
            cluster = self._view.topology.resolve(annotations_of(live).get(SOURCE_CLUSTER, self._view.cluster))
            culprit = failed.get((cluster, source_of(live))) or failed.get((self._view.cluster, source_mark(ref)))
            if everything or culprit or (errors and not source_of(live)):  # with no source, it may derive from anything
                yield full.Keep(live)
                if ref == self._view.asked:
                    about = [culprit] if culprit else list(failed.values())
                    yield full.Answer("it is not wanted now, but stays while there is an error", about, blocked=True)
            else:
                going.append(live)
        name = self._view.claim.reconciler
        in_use = self.wanted or self._kept
        yield full.Prune(going, f"{name} does not name it", rule="" if in_use else name)

    def _answers(self, asked: Ref, known: bool) -> Iterator[full.Answer]:
        sure = not any(problem.cuts_short for problem in self.problems)
        home = Ref(NAMESPACE.api_version, NAMESPACE.name, "", asked.namespace)
        yield from (full.Answer(text, [home], sure=sure) for text in self._reasons)
        if not (self._reasons or known):
            yield full.Answer("it does not name the object", [home], sure=sure)
