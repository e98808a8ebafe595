"""Sends the equal reads of one pass only once. No read outlives its pass."""

from collections.abc import Mapping, Sequence

from reconcilers.model.listing import Listing
from reconcilers.model.objects import Kind, Obj, Resource
from reconcilers.model.queries import Query, Reader
from reconcilers.toolkit.tasks import SharedTasks


class SharedReader:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._tasks = SharedTasks()

    async def confirm(self) -> None:
        await self._reader.confirm()

    async def knock(self) -> None:
        await self._reader.knock()

    async def default_namespace(self) -> str:
        return await self._reader.default_namespace()

    async def api_versions(self) -> Sequence[str]:
        return await self._tasks.result(self._reader.api_versions)

    async def resources(self, api_version: str) -> Sequence[Resource]:
        return await self._tasks.result(self._reader.resources, api_version)

    async def plurals(self, core: bool) -> Mapping[str, set[str] | None] | None:
        return await self._tasks.result(self._reader.plurals, core)

    async def drops(self, kind: Kind, path: tuple[str, ...]) -> bool:
        return await self._tasks.result(self._reader.drops, kind, path)

    async def list(self, resource: Resource, query: Query) -> Listing:
        if query.anew:
            return await self._reader.list(resource, query)
        return await self._tasks.result(self._reader.list, resource, query)

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj | None:
        return await self._tasks.result(self._reader.get, resource, name, namespace, metadata_only)

    def forget(self) -> None:
        """Lets go of the results so far. A job that is late to ask reads again."""
        self._tasks.forget_results()

    async def aclose(self) -> None:
        await self._tasks.aclose()
