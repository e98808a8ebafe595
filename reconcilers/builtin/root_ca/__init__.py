"""root-ca: publishes CA bundles as a ConfigMap or a Secret in every chosen namespace."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

from reconcilers.builtin.root_ca.bundles import Bundle, Target
from reconcilers.builtin.root_ca.contents import Contents, assemble
from reconcilers.builtin.root_ca.copies import (
    Copies,
    is_kubernetes_own,
    list_named,
    read_copies,
)
from reconcilers.builtin.root_ca.distribution import Distribution
from reconcilers.builtin.root_ca.explain import answer
from reconcilers.builtin.root_ca.in_use import roots_that_stay
from reconcilers.builtin.root_ca.published import KEPT_ROOTS
from reconcilers.toolkit import (
    MANAGING,
    Answer,
    ClusterError,
    Intent,
    Keep,
    Prune,
    Reconciler,
    Right,
    Topology,
    View,
)
from reconcilers.toolkit.objects import (
    NAMESPACE,
    SECRET,
    annotations_of,
)
from reconcilers.toolkit.settings import From, Invalid


class RootCA(Reconciler):
    """A CA bundle in every namespace."""

    key = "root-ca"
    starter = Path(__file__).with_name("starter")

    bundles: tuple[Bundle, ...] = ()
    retired: Annotated[
        tuple[Annotated[Target, From(str, Target.parse)], ...],
        "Former bundles, whose copies are to be deleted: NAME for ConfigMaps, or secret/NAME.",
    ] = ()

    def __post_init__(self) -> None:
        targets = [bundle.target for bundle in self.bundles]
        for index, target in enumerate(targets):
            if target in targets[:index]:
                raise Invalid(f"another bundle is already named {target}", "bundles", index, "name")
            if target in self.retired:
                raise Invalid(f"{target} is still the name of a bundle", "retired", self.retired.index(target))

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        for kind, name in self.retired:
            yield Right(kind, ("get", "list", "delete"), name=name)
        for bundle in self.bundles:
            yield Right(NAMESPACE, ("list",))
            yield Right(bundle.target.kind, MANAGING, name=bundle.name)
            yield from (source.data.right(source.kind) for source in bundle.sources if source.data)
            if bundle.guard_in_use:
                yield Right(SECRET, ("list",))

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        work = [*(_publish(bundle, view) for bundle in self.bundles), *(_retire(each, view) for each in self.retired)]
        for intent in chain.from_iterable(await asyncio.gather(*work)):
            yield intent


async def _retire(target: Target, view: View) -> Iterable[Intent]:
    try:
        copies = await list_named(target, view, metadata_only=True)
    except ClusterError as failure:
        return [failure.problem]
    why = f"the bundle {target} is retired"
    answers = [Answer(why)] if target.names(view.asked) else []
    return [*answers, *map(Keep, filter(is_kubernetes_own, copies)), Prune(copies, why)]


async def _publish(bundle: Bundle, view: View) -> Iterable[Intent]:
    asked = view.asked if bundle.target.names(view.asked) else None
    try:
        contents, findings = await assemble(bundle, view)
        answers = [await answer(asked, bundle, contents, findings, view)] if asked else []
        if contents is None:  # they all stay as they are, whatever they hold
            return [*findings, *answers, *map(Keep, await list_named(bundle.target, view, metadata_only=True))]
        copies = await _read_as_needed(bundle, contents, view, asked.namespace if asked else "")
    except ClusterError as failure:
        return [failure.problem]
    staying = await roots_that_stay(bundle, contents, copies, view)
    return chain(findings, staying.problems, answers, Distribution(bundle, contents, copies, staying.roots).intents())


async def _read_as_needed(bundle: Bundle, contents: Contents, view: View, asked_namespace: str) -> Copies:
    """One copy can be explained by itself, unless it is about to lose something and a guard has to see them all."""
    if asked_namespace:
        alone = await read_copies(bundle, contents, view, asked_namespace)
        copy = alone.found.get(asked_namespace)
        is_right = asked_namespace in alone.proven or (copy and contents.is_text_of(copy))
        if not copy or (is_right and asked_namespace in alone.chosen and KEPT_ROOTS not in annotations_of(copy)):
            return alone
    return await read_copies(bundle, contents, view)
