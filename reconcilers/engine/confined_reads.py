"""Holds the reads of one pass to `withinNamespaces`, beneath all reconcilers, so that none needs a cluster-wide right.

A list across namespaces becomes one list in each, and a list of Namespaces gets each by name. What lies outside is
never asked for and seems not to exist, unless the configuration names it as a source.
"""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from reconcilers.config.file import Config
from reconcilers.model.confinement import KEY, Confinement
from reconcilers.model.listing import Listing
from reconcilers.model.objects import BUILT_IN, NAMESPACE, Kind, Obj, Ref, Resource, labels_of, without_content
from reconcilers.model.problems import NotAllowed, ReadFailed
from reconcilers.model.queries import Query, Reader
from reconcilers.model.selectors import Selector, matches_fields, named
from reconcilers.toolkit import Right

T = TypeVar("T")


def confined(reader: Reader, cluster: str, config: Config) -> Reader:
    """Gives a reader for one pass. Without the key, that is the cluster's own."""
    if not config.confinement:
        return reader
    return _ConfinedReader(reader, cluster, config.confinement, config.sources_outside(cluster))


class _Shown(NamedTuple):
    """This is what the server has said of some Namespaces. One that does not exist is in neither field."""

    existing: Mapping[str, Obj]
    refused: set[str]


class _ConfinedReader:
    def __init__(self, reader: Reader, cluster: str, confinement: Confinement, sources: Sequence[Right]) -> None:
        self._reader = reader
        self._cluster = cluster
        self._confinement = confinement
        self._names = sorted(confinement.namespaces)
        self._sources = sources
        self._first_shown: _Shown | None = None
        self._showing = asyncio.Lock()

    async def confirm(self) -> None:
        await self._reader.confirm()

    async def knock(self) -> None:
        await self._reader.knock()

    async def default_namespace(self) -> str:
        return await self._reader.default_namespace()

    async def api_versions(self) -> Sequence[str]:
        return await self._reader.api_versions()

    async def resources(self, api_version: str) -> Sequence[Resource]:
        return await self._reader.resources(api_version)

    async def plurals(self, core: bool) -> Mapping[str, set[str] | None] | None:
        return await self._reader.plurals(core)

    async def drops(self, kind: Kind, path: tuple[str, ...]) -> bool:
        return await self._reader.drops(kind, path)

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj | None:
        self._check_scope(resource)
        if not self._may_read("get", Ref.to(resource.kind, name, namespace)):
            return None
        return await self._reader.get(resource, name, namespace, metadata_only)

    async def list(self, resource: Resource, query: Query) -> Listing:
        self._check_scope(resource)
        if resource.kind == NAMESPACE:
            return await self._list_namespaces(query)
        if not query.namespace:
            return await self._list_in_each(resource, query)
        if self._may_read("list", Ref.to(resource.kind, "", query.namespace)):
            return await self._reader.list(resource, query)
        return Listing()

    def _check_scope(self, resource: Resource) -> None:
        if not resource.namespaced and resource.kind != NAMESPACE:
            raise NotAllowed(self._cluster, f"{resource.kind} is cluster-scoped, and so out of reach with {KEY}")

    def _may_read(self, verb: str, ref: Ref) -> bool:
        """A list's ref has no name."""
        if not self._confinement.hides(ref):
            return True
        rights = (right for right in self._sources if verb in right.verbs)
        return any(right.covers(ref._replace(name=ref.name or right.name)) for right in rights)

    async def _list_in_each(self, resource: Resource, query: Query) -> Listing:
        shown = await self._shown()

        async def list_in(namespace: str) -> Listing:
            try:
                return await self._reader.list(resource, query._replace(namespace=namespace))
            except ReadFailed as failure:
                if failure.code == 403 and namespace not in shown.existing:  # where nobody can have been given a right
                    return Listing()
                raise

        # One that does not exist is not skipped, as files may have objects without their Namespace.
        parts = await _all_of(list_in(name) for name in self._names if name not in shown.refused)
        return Listing.joined(parts, shown.refused)

    async def _list_namespaces(self, query: Query) -> Listing:
        """The Namespace of a source outside can be asked for by name, as a mistyped one must not pass for empty."""
        askable = {*self._names, *(right.namespace for right in self._sources)}
        if asked_for := [name for name in askable if name and query.fields == named(name)]:
            shown = await self._show(asked_for, tolerated=())
        elif query.anew:
            first = await self._shown()
            shown = await self._show(self._names, tolerated=first.refused)
        else:
            shown = await self._shown()

        selector = Selector.parse(query.labels)
        listing = Listing()
        listing.refused = shown.refused
        for obj in shown.existing.values():
            if selector.matches(labels_of(obj)) and matches_fields(obj, query.fields) and query.admits(obj):
                listing.objects.append(without_content(obj) if query.metadata_only else obj)
        return listing

    async def _shown(self) -> _Shown:
        """All lists of a pass leave out the same namespaces."""
        async with self._showing:
            if self._first_shown is None:
                self._first_shown = await self._show(self._names, tolerated=self._names)
            return self._first_shown

    async def _show(self, names: Sequence[str], tolerated: Iterable[str]) -> _Shown:
        """Gets Namespaces. It fails if the server refuses any but the `tolerated` ones."""
        may_be_refused = set(tolerated)
        refused = set()

        async def get(name: str) -> Obj | None:
            try:
                return await self._reader.get(BUILT_IN[NAMESPACE], name, "", False)
            except ReadFailed as failure:
                if failure.code != 403 or name not in may_be_refused:
                    raise
            refused.add(name)
            return None

        objects = await _all_of(map(get, names))
        return _Shown({name: obj for name, obj in zip(names, objects, strict=True) if obj}, refused)


async def _all_of(reads: Iterable[Awaitable[T]]) -> list[T]:
    """Lets every read end, so that none outlives the pass, and then raises the first failure."""
    results = []
    for result in await asyncio.gather(*reads, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results
