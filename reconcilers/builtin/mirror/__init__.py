"""mirror: copies Secrets and ConfigMaps to other namespaces and clusters, by rules and by reflector's annotations.

It spreads private keys. So a source needs an administrator's consent, and no stranger's Secret is read or replaced.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

from msgspec import UNSET, UnsetType, field

from reconcilers.builtin.mirror.copies import Copies
from reconcilers.builtin.mirror.explain import by_annotations, by_rule
from reconcilers.builtin.mirror.reach import Reach
from reconcilers.builtin.mirror.reading import State
from reconcilers.builtin.mirror.reflections import Reflections
from reconcilers.builtin.mirror.rules import Rule
from reconcilers.toolkit import MANAGING, READING, Answer, Intent, Reconciler, Right, Topology, View
from reconcilers.toolkit.objects import CONFIG_MAP, NAMESPACE, SECRET, Kind, Obj, is_deleting, name_of
from reconcilers.toolkit.settings import Invalid, NamespacePattern, ObjectName, Settings

KINDS = (SECRET, CONFIG_MAP)


class Reflector(Settings):
    """Honours reflector's annotations."""

    trusted: Annotated[tuple[NamespacePattern, ...], "Only objects in these can be sources."] = field(name="from")


class Mirror(Reconciler):
    """A Secret or a ConfigMap, copied to other namespaces and clusters."""

    key = "mirror"
    starter = Path(__file__).with_name("starter")

    rules: tuple[Rule, ...] = ()
    retired: Annotated[tuple[ObjectName, ...], "Names of former copies, of either kind, to be deleted."] = ()
    reflector: Reflector | UnsetType = UNSET

    def __post_init__(self) -> None:
        for index, name in enumerate(self.retired):
            if any(rule.copy_name == name for rule in self.rules):
                raise Invalid(f"{name} is still the name of a rule's copies", "retired", index)

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        if self.rules or self.retired or self.reflector:
            yield Right(NAMESPACE, ("list",))
        for rule in self.rules:
            source = rule.source
            yield Right(rule.kind, ("get",), namespace=source.namespace, name=source.name, cluster=source.cluster)
            yield Right(rule.kind, MANAGING, name=rule.copy_name)
        for kind in KINDS:
            yield from (Right(kind, ("get", "list", "delete"), name=name) for name in self.retired)
            if self.reflector:
                yield from (Right(kind, READING), Right(kind, MANAGING))  # sources, and copies

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        if not (self.rules or self.retired or self.reflector):
            return
        listed, states = await asyncio.gather(
            view.list(NAMESPACE, metadata_only=True), asyncio.gather(*(self._read(kind, view) for kind in KINDS))
        )
        reaches: dict[str, Reach] = defaultdict(partial(Reach, _active(listed)))
        for intents in await asyncio.gather(*(self._mirror(state, view, listed, reaches) for state in states)):
            for intent in intents:
                yield intent

    async def _read(self, kind: Kind, view: View) -> State:
        state, names = State(kind, view), {rule.copy_name for rule in self.rules if rule.kind == kind}
        await state.read(names.union(self.retired), others=bool(self.reflector))
        return state

    async def _mirror(
        self, state: State, view: View, listed: Sequence[Obj], reaches: Mapping[str, Reach]
    ) -> Iterator[Intent]:
        rules, namespaces = [rule for rule in self.rules if rule.kind == state.kind], _active(listed)
        offers = await asyncio.gather(*(rule.offer(view, namespaces.values(), state.problems) for rule in rules))
        reflections = Reflections(state, self.reflector.trusted, namespaces, reaches) if self.reflector else None
        if reflections:
            await reflections.read()
        copies = Copies(state, offers, reflections, namespaces)
        await copies.read_occupants()
        answers: list[Answer] = []
        if (asked := view.asked) and asked.of_kind == state.kind:
            for rule, offer in zip(rules, offers, strict=True):
                answers += by_rule(asked, rule, offer, state, listed)
            answers += by_annotations(asked, reflections, state, listed) if reflections else ()
        return chain(state.problems, answers, copies.intents(self.retired))


def _active(namespaces: Sequence[Obj]) -> dict[str, Obj]:
    return {name_of(namespace): namespace for namespace in namespaces if not is_deleting(namespace)}
