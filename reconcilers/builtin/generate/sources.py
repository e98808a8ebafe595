"""Reads the sources that one rule chooses."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import NamedTuple

from reconcilers.builtin.generate.rules import Rule
from reconcilers.toolkit import ClusterError, Problem, View, error
from reconcilers.toolkit.expressions.limits import MIB
from reconcilers.toolkit.objects import NAMESPACE, SECRET, Obj, Ref, name_of, namespace_of, new
from reconcilers.toolkit.settings import Namespaces

BUDGET = 32 * MIB  # of memory, for the sources in one namespace


class Sources(NamedTuple):
    chosen: deque[Obj]
    problems: list[Problem]
    listed: bool = False  # else nothing is known of them
    unread: Collection[str] = ()  # the namespaces whose sources are not known
    left_out: Sequence[Obj] = ()  # those in Kubernetes' own namespaces, if the rule makes no choice


def home_of(source: Obj) -> str:
    """Gives the namespace that a source is in, or that it is."""
    return name_of(source) if NAMESPACE.includes(source) else namespace_of(source)


async def read_sources(rule: Rule, view: View) -> Sources:
    try:
        return await _read(rule, view)
    except ClusterError as failure:
        return Sources(deque(), [failure.problem])


async def _read(rule: Rule, view: View) -> Sources:
    namespaced = (await view.discover(rule.source)).namespaced
    if not namespaced and rule.source != NAMESPACE and rule.chosen_namespaces != Namespaces():
        message = f"the rule {rule.name} has namespaces, but a {rule.source.name} is in none: use selector"
        return Sources(deque(), [error("BadTemplate", message)])
    found = await view.list_within(
        BUDGET if namespaced else 0, rule.source, labels=str(rule.source_selector), metadata_only=rule.source == SECRET
    )
    unread = {*found.unread, *(ref.namespace for ref in found.oversized)}
    # A rule that fed on its own objects would never end.
    may_be_ours = rule.source == NAMESPACE and not rule.makes_namespaces
    sources = [obj for obj in found.objects if may_be_ours or not view.claim.owns(obj)]
    if rule.source == NAMESPACE:
        sources = list(filter(rule.chosen_namespaces.chooses, sources))
    elif namespaced:
        names = await _chosen_namespaces(rule, {*unread, *map(namespace_of, sources)}, view)
        unread &= names
        sources = [obj for obj in sources if namespace_of(obj) in names and namespace_of(obj) not in unread]
    message = f"its {rule.source.name}s take more memory than the limit allows, so the rule {rule.name} reads none"
    problems = [error("TooLarge", message, new(NAMESPACE, name)) for name in sorted(unread)]
    chosen: deque[Obj] = deque()
    left_out = []
    for source in sorted(map(_prepared, sources), key=Ref.of):
        if rule.leaves_out(home_of(source)):
            left_out.append(source)
        else:
            chosen.append(source)
    return Sources(chosen, problems, listed=True, unread=unread, left_out=left_out)


async def _chosen_namespaces(rule: Rule, names: set[str], view: View) -> set[str]:
    by_labels = rule.chosen_namespaces.selector
    namespaces = await view.list(NAMESPACE, metadata_only=True) if by_labels else [new(NAMESPACE, n) for n in names]
    return {name_of(namespace) for namespace in namespaces if rule.chosen_namespaces.chooses(namespace)}


def _prepared(source: Obj) -> Obj:
    """The same from a cluster and from a dump, and `'key' in source.metadata.labels` never fails."""
    metadata = {"labels": {}, "annotations": {}} | source["metadata"]
    metadata.pop("managedFields", None)
    if SECRET.includes(source):
        metadata["annotations"] = {}
    return source | {"metadata": metadata}
