"""A Namespace of ours that is left over stays, with all that it holds, but earns no binding.

It is still a source, so its other objects, such as its NetworkPolicy, are kept up. Its bindings would keep a team that
has gone in its access.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from reconcilers.model.intents import Suspicion
from reconcilers.model.objects import Obj, Ref
from reconcilers.plan.rbac import is_binding
from reconcilers.toolkit.keeper.lookup import SourceLookup
from reconcilers.toolkit.keeper.unwanted import Maker, Verdict
from reconcilers.toolkit.keeper.wishes import Wish


class BindingWishes:
    """Keeps each source's own wish for each binding, as it is known only at the end which sources count."""

    def __init__(self) -> None:
        self._wishes: dict[Ref, list[tuple[Wish, str]]] = defaultdict(list)

    def note(self, wish: Wish, advice: str) -> None:
        ref = Ref.of(wish.obj)
        if is_binding(ref):
            self._wishes[ref].append((replace(wish), advice))  # a copy, as the keeper joins others to the first

    def wanted_by(self, namespaces: Mapping[Ref, Obj]) -> dict[Ref, Obj]:
        """Gives the bindings that any of these Namespaces wants, each with one such Namespace."""
        bindings = {}
        for ref, wishes in self._wishes.items():
            for wish, _ in wishes:
                if namespace := _source_among(wish, namespaces):
                    bindings[ref] = namespace
        return bindings

    def of_others(self, binding: Ref, namespaces: Mapping[Ref, Obj]) -> Iterator[tuple[Wish, str]]:
        """Gives the wishes for a binding that come from none of these Namespaces, each with its advice."""
        return ((wish, advice) for wish, advice in self._wishes[binding] if not _source_among(wish, namespaces))


def _source_among(wish: Wish, namespaces: Mapping[Ref, Obj]) -> Obj | None:
    if wish.source is None or wish.source_cluster:
        return None
    return namespaces.get(Ref.of(wish.source))


def is_surely_left_over(namespace: Obj, maker: Maker) -> bool:
    """Tells this of an unwanted Namespace. One that a single edit would make wanted again still counts as a source."""
    verdict = maker.verdict(namespace)
    awaits_an_edit = bool(verdict.stays_until) and not verdict.is_lost_anyway
    return not verdict.waits_for and not awaits_an_edit


def why_unearned(namespace: Obj) -> str:
    return f"its source, {Ref.of(namespace)}, is left over, and earns no binding"


class WithUnearned:
    """This is a maker for which an unearned binding goes for the same reasons as its Namespace, slips included."""

    def __init__(self, maker: Maker, unearned: Mapping[Ref, Obj]) -> None:
        """`unearned` has the Namespace for each such binding."""
        self._maker = maker
        self._unearned = unearned

    def verdict(self, live: Obj) -> Verdict:
        verdict = self._maker.verdict(live)
        namespace = self._unearned.get(Ref.of(live))
        return Verdict(why_unearned(namespace), verdict.deletion) if namespace else verdict

    async def suspicions(self, live: Obj, lookup: SourceLookup) -> tuple[Suspicion, ...]:
        return await self._maker.suspicions(self._unearned.get(Ref.of(live), live), lookup)
