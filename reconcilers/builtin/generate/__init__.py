"""generate: keeps objects of any kind, made from templates, for each namespace or other source."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import field
from msgspec.structs import replace

from reconcilers.builtin.generate.answers import answers
from reconcilers.builtin.generate.results import Results
from reconcilers.builtin.generate.rules import Rule
from reconcilers.builtin.generate.sources import read_sources
from reconcilers.builtin.generate.templates import Template, has_expression
from reconcilers.toolkit import (
    BadInput,
    ClusterError,
    Intent,
    MissingKind,
    Reconciler,
    Right,
    Topology,
    View,
    managing,
)
from reconcilers.toolkit.objects import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    NAMESPACE,
    ROLE,
    ROLE_BINDING,
    Kind,
    Ref,
    dig,
)
from reconcilers.toolkit.settings import Invalid, KindName

T = TypeVar("T")


class Generate(Reconciler):
    """Objects from templates, for each namespace or other source."""

    key = "generate"
    starter = Path(__file__).with_name("starter")

    managed: Annotated[tuple[KindName, ...], "The kinds that it may manage, and looks through to prune."] = field(
        name="kinds"
    )
    rules: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        for index, kind in enumerate(self.managed):
            if other := next(filter(kind.is_like, self.managed[:index]), None):  # each would prune the other's objects
                raise Invalid(f"{other} is listed already, and is the same kind", "kinds", index)
        for index, rule in enumerate(self.rules):
            if rule.name in (other.name for other in self.rules[:index]):
                raise Invalid(f"another rule is already named {rule.name}", "rules", index, "name")
            for template in rule.templates:
                if template.kind not in self.managed:
                    raise BadInput(f"{template.place}: {self._how_to_manage(template.kind)}")

    def _how_to_manage(self, kind: Kind) -> str:
        if other := next(filter(kind.is_like, self.managed), None):
            return f"this is {kind.api_version}, and kinds has {other}: use one version in both"
        return f"to let generate manage this, add to kinds: - {kind}"

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        yield from (Right(kind, managing(kind)) for kind in self.managed)
        for rule in self.rules:
            yield Right(rule.source, ("list",))
            if rule.namespaces.selector.requirements:
                yield Right(NAMESPACE, ("list",))
            for template in rule.templates:
                yield from _to_grant(template)

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        """A kind or a rule that cannot be read costs only its own objects."""
        failures: dict[Kind, ClusterError] = {}
        served = await _for_each(self.managed, view.discover, failures)
        sources, listed = await asyncio.gather(
            asyncio.gather(*(read_sources(rule, view) for rule in self.rules)),
            _for_each(served, view.list_ours, failures),
        )
        ours = {Ref.of(obj): obj for objects in listed.values() for obj in objects}

        cluster = {"name": view.cluster, "labels": dict(view.topology.labels.get(view.cluster, {}))}
        results = Results(cluster, served, ours, explaining=bool(view.asked))
        for rule, found in zip(self.rules, sources, strict=True):
            results.start(rule, found)
            while found.chosen:  # each is let go at once, as ten thousand take much memory
                results.add(rule, found.chosen.popleft())
                await asyncio.sleep(0)  # the other jobs share this thread

        new: dict[Kind, set[Ref]] = defaultdict(set)
        for ref in results.wanted.keys() - ours.keys():
            new[ref.of_kind].add(ref)
        await _for_each(new.keys() & listed.keys(), lambda kind: view.look_for(kind, new[kind]), failures)
        for kind, failure in failures.items():
            if kind in new or not isinstance(failure, MissingKind):  # a fleet need not serve a kind everywhere
                yield failure.problem
        if view.asked:
            async for answer in answers(view.asked, self.rules, sources, results, view):
                yield replace(answer, sure=answer.sure and view.asked.of_kind not in failures)
        for intent in results.intents(listed.keys() - failures.keys(), view):
            yield intent


async def _for_each(
    kinds: Iterable[Kind], read: Callable[[Kind], Awaitable[T]], failures: dict[Kind, ClusterError]
) -> dict[Kind, T]:
    async def attempt(kind: Kind) -> None:
        try:
            results[kind] = await read(kind)
        except ClusterError as failure:
            failures[kind] = failure

    results: dict[Kind, T] = {}
    await asyncio.gather(*map(attempt, kinds))
    return results


def _to_grant(template: Template) -> Iterator[Right]:
    """The server lets nobody give away rights that they lack, unless they may escalate or bind."""
    if template.kind in (ROLE, CLUSTER_ROLE):
        yield Right(template.kind, ("escalate",))
    if template.kind in (ROLE_BINDING, CLUSTER_ROLE_BINDING):
        kind, name = (dig(template.written, ("roleRef", key)) for key in ("kind", "name"))
        outright = name if isinstance(name, str) and not has_expression(name) else ""
        for role in (ROLE, CLUSTER_ROLE) if template.kind == ROLE_BINDING else (CLUSTER_ROLE,):
            if kind == role.name or kind not in (ROLE.name, CLUSTER_ROLE.name):
                yield Right(role, ("bind",), name=outright)
