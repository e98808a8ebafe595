"""Tells a slip in a choice from a deliberate edit, with no earlier configuration to compare it with.

The sign of a slip is an entry of a list that matches nothing on the cluster. A source that is not chosen only because
it misses such a list was probably meant by that entry. The deletion guard counts the suspicions that come of this.
"""

import fnmatch
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from reconcilers.model.intents import Suspicion
from reconcilers.model.names import matches_any
from reconcilers.model.objects import Obj, labels_of, name_of
from reconcilers.model.selectors import Requirement, Selector
from reconcilers.model.text import quoted, some
from reconcilers.toolkit.settings import Namespaces

# For each condition that an object fails: the entries that match nothing and might have been meant for it, if any.
Misses = list[Sequence[str]]


class SelectorAudit:
    """Compares a selector with all the objects that it could choose."""

    def __init__(self, selector: Selector, objects: Collection[Obj]) -> None:
        self._unmatched = {each: _unmatched_values(each, objects) for each in selector.requirements}
        self.unmatched = list(chain.from_iterable(self._unmatched.values()))

    def misses(self, obj: Obj) -> Misses:
        """Gives the entries to blame for each requirement that an object fails.

        An object that has lost the label is being offboarded, so no entry is blamed for it.
        """
        labels = labels_of(obj)
        failed = [requirement for requirement in self._unmatched if not requirement.matches(labels)]
        return [self._unmatched[requirement] if requirement.key in labels else () for requirement in failed]


class NamespacesAudit:
    """Compares a choice of namespaces with all those of the cluster."""

    def __init__(self, choice: Namespaces, namespaces: Collection[Obj]) -> None:
        self._choice = choice
        self._selector = SelectorAudit(choice.parsed_selector, namespaces)
        self._patterns = unmatched_patterns(choice.include, set(map(name_of, namespaces)), "include")
        self.unmatched = [*self._patterns, *self._selector.unmatched]
        self.chooses_any = any(map(choice.chooses, namespaces))

    def misses(self, namespace: Obj) -> Misses:
        misses = self._selector.misses(namespace)
        if not matches_any(name_of(namespace), self._choice.include):
            misses.append(self._patterns)
        if self._choice.excludes(namespace):
            misses.append(())  # an exclusion is deliberate, so no entry is blamed
        return misses


def unmatched_patterns(patterns: Iterable[str], names: Collection[str], key: str) -> list[str]:
    """Words each pattern under a key of the configuration that matches none of the names."""
    unmatched = [pattern for pattern in patterns if pattern not in names and not fnmatch.filter(names, pattern)]
    return [f"{quoted(pattern)} under {key}" for pattern in unmatched]


def _unmatched_values(requirement: Requirement, objects: Collection[Obj]) -> list[str]:
    if requirement.operator != "in":
        return []
    present = {labels_of(obj).get(requirement.key) for obj in objects}
    return [f"{quoted(value)} for the label {requirement.key}" for value in requirement.values if value not in present]


def missed_by_a_slip(
    chooser: str, misses: Misses, edit: str = "drop the entry, or exclude the namespaces"
) -> tuple[Suspicion, ...]:
    """Gives a suspicion if each condition that a source fails has an entry that matches nothing."""
    if not misses or not all(misses):
        return ()
    entries = list(chain.from_iterable(misses))
    cause = f"{chooser} has {some(entries, 10)}, which nothing here matches"
    return (Suspicion(cause, edit),)


def chooses_nothing(chooser: str, unmatched: Sequence[str], edit: str = "") -> Suspicion:
    which = f" (nothing here matches {some(unmatched, 10)})" if unmatched else ""
    return Suspicion(f"{chooser} now chooses nothing{which}", edit)
