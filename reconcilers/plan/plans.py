"""A plan is all that one job would do in one pass, as plain data. `draft.py` makes it, and the engine applies it."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from reconcilers.model.intents import Expiry
from reconcilers.model.objects import Ref
from reconcilers.model.problems import Problem
from reconcilers.plan.changes import Change


class Plan(Struct, frozen=True):
    changes: tuple[Change, ...] = ()  # one for each object, and each after those that it waits for
    problems: tuple[Problem, ...] = ()
    expiries: tuple[Expiry, ...] = ()
    unchanged: frozenset[Ref] = frozenset()
    kept_up: Collection[Ref] = ()  # the objects that are ours already, and still wanted
    owned: Mapping[str, int] = {}  # by namespace, how many of the live objects that the reconciler named are ours
    fallbacks: tuple[Change, ...] = ()  # each is made in place of its object's change, if what that waits for fails
    guarded: frozenset[str] = frozenset()  # the namespaces whose deletions the guard holds
    left_to_prune: tuple[Change, ...] = ()  # the deletions that only `reconcile prune` makes
