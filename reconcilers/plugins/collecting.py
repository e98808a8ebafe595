"""Takes all that a plugin yields, as `running.py` hands it over, and has `translating.py` check each intent.

What concerns the plugin's own objects goes to the keeper. The rest is held here until the plugin has come to its end.
"""

from collections import Counter
from collections.abc import Iterator

from reconcilers import toolkit
from reconcilers.api import Keep, Patch, Problem, Want, Why
from reconcilers.model.objects import NAMESPACE, Ref
from reconcilers.model.problems import Misuse
from reconcilers.plugins.translating import BadName, Translator
from reconcilers.toolkit.keeper.keeper import Keeper
from reconcilers.toolkit.keeper.wishes import UNNAMED

MAX_EACH = 250_000  # of one sort of intent, so that a loop with no end cannot take all memory


class IntentCollector:
    def __init__(self, view: toolkit.View, translator: Translator, keeper: Keeper) -> None:
        self.problems: list[Problem] = []
        self._counts = Counter[type]()
        self._view = view
        self._translator = translator
        self._keeper = keeper
        self._patches: list[toolkit.Patch] = []
        self._explanations: list[str] = []  # the texts of each Why for the object that `reconcile explain` asks about

    @property
    def count(self) -> int:
        """Gives the number of intents so far."""
        return self._counts.total()

    def add(self, intent: object) -> None:
        """Raises Misuse if this is no valid intent."""
        sort = type(intent)
        self._counts[sort] += 1
        if self._counts[sort] > MAX_EACH:
            raise Misuse(f"it yields {sort.__name__} more often than the limit of {MAX_EACH:,} times")
        match intent:
            case Want():
                try:
                    self._keeper.want(self._translator.wish(intent))
                except BadName as bad:
                    self._add_problem(bad.problem)
            case Keep():
                self._keeper.keep(self._translator.keep(intent))
            case Patch():
                self._add_patch(self._translator.patch(intent))
            case Problem():
                self._add_problem(intent)
            case Why():
                if self._view.asked and self._translator.ref(intent.obj) == self._view.asked:
                    self._explanations.append(str(intent.text))
            case _:
                raise Misuse(f"it yields a {sort.__name__}: yield Want, Keep, Patch, Why, error or warning")

    def _add_patch(self, patch: toolkit.Patch) -> None:
        self._patches.append(patch)
        self._keeper.leave(Ref.of(patch.obj))

    def _add_problem(self, problem: Problem) -> None:
        """An error may be why something is no longer wanted, so the keeper is told what it must not delete."""
        problem = self._translator.problem(problem)
        self.problems.append(problem)
        if problem.severity != "error":
            return
        doubts = self._keeper.doubts
        if problem.about:
            cluster = problem.cluster or ""
            doubts.add_source(UNNAMED, problem.about, cluster)
            doubts.add_object(UNNAMED, problem.about, cluster)
        else:
            doubts.add_everything(UNNAMED)

    def check_order(self) -> None:
        """Raises Misuse if an object is to wait for one that is never written."""
        waits = [(ref, wish.after) for ref, wish in self._keeper.wishes.items() if wish.after]
        waits += [(Ref.of(patch.obj), patch.after) for patch in self._patches]
        patched = {Ref.of(patch.obj) for patch in self._patches}
        for ref, others in waits:
            for other in others:
                if other not in self._keeper.wishes and other not in patched:
                    raise Misuse(f"{ref} is to come after {other}, which it neither wants nor patches")

    def intents(self) -> Iterator[toolkit.Intent]:
        """Gives the intents that do not come from the keeper."""
        yield from self.problems
        yield from self._patches
        if self._view.asked:
            yield from self._answers(self._view.asked)

    def _answers(self, asked: Ref) -> Iterator[toolkit.Answer]:
        """Gives what `reconcile explain` is to say about the object."""
        sure = not any(problem.cuts_short for problem in self.problems)
        namespace = Ref.to(NAMESPACE, asked.namespace)
        for text in self._explanations:
            yield toolkit.Answer(text, [namespace], sure=sure)
        if not self._explanations and not self._keeper.knows(asked):
            yield toolkit.Answer("it does not name the object", [namespace], sure=sure)
