"""Takes all that a reconciler of the short form yields. What concerns its own objects goes to the keeper."""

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


class Wishes:
    def __init__(self, view: toolkit.View, translator: Translator, keeper: Keeper) -> None:
        self.problems: list[Problem] = []
        self.counts = Counter[type]()
        self._view = view
        self._translator = translator
        self._keeper = keeper
        self._patches: list[toolkit.Patch] = []
        self._reasons: list[str] = []  # for explain

    def add(self, intent: object) -> None:
        sort = type(intent)
        self.counts[sort] += 1
        if self.counts[sort] > MAX_EACH:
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
                    self._reasons.append(str(intent.text))
            case _:
                raise Misuse(f"it yields a {sort.__name__}: yield Want, Keep, Patch, Why, error or warning")

    def _add_patch(self, patch: toolkit.Patch) -> None:
        self._patches.append(patch)
        self._keeper.leave(Ref.of(patch.obj))

    def _add_problem(self, problem: Problem) -> None:
        problem = self._translator.problem(problem)
        self.problems.append(problem)
        if problem.severity != "error":
            return
        doubts = self._keeper.doubts
        if problem.about:
            doubts.add_source(UNNAMED, problem.about, problem.cluster or "")
            doubts.add_object(UNNAMED, problem.about, problem.cluster or "")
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
        """Gives the intents that are none of the keeper's business."""
        yield from self.problems
        yield from self._patches
        asked = self._view.asked
        if not asked:
            return
        sure = not any(problem.cuts_short for problem in self.problems)
        home = Ref.to(NAMESPACE, asked.namespace)
        yield from (toolkit.Answer(text, [home], sure=sure) for text in self._reasons)
        if not self._reasons and not self._keeper.knows(asked):
            yield toolkit.Answer("it does not name the object", [home], sure=sure)
