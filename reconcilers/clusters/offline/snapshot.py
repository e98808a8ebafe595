"""Holds a cluster's objects in memory. A snapshot is a `Reader`, so a pass reads it as it reads a live cluster."""

from collections.abc import Iterable, Iterator, Sequence

from reconcilers.model.listing import Listing
from reconcilers.model.objects import Kind, Obj, Resource, labels_of, name_of, namespace_of
from reconcilers.model.queries import Query
from reconcilers.model.selectors import Selector, matches_fields


class Snapshot:
    def __init__(self, objects: Iterable[Obj], served: Iterable[Resource] = ()) -> None:
        self._served = list(served)
        self._objects: dict[Kind, dict[tuple[str, str], Obj]] = {}  # by kind, and then by namespace and name
        for obj in objects:
            of_kind = self._objects.setdefault(Kind(obj["apiVersion"], obj["kind"]), {})
            of_kind[namespace_of(obj), name_of(obj)] = obj

    def has(self, kind: Kind) -> bool:
        return kind in self._objects

    async def confirm(self) -> None:
        """Refuses nothing, since files are never written to."""

    async def knock(self) -> None:
        """Waits for nothing, since the files have been read."""

    async def default_namespace(self) -> str:
        return "default"

    async def api_versions(self) -> Sequence[str]:
        return sorted({resource.kind.api_version for resource in self._served} - {"v1"})

    async def resources(self, api_version: str) -> Sequence[Resource]:
        return [resource for resource in self._served if resource.kind.api_version == api_version]

    async def plurals(self, core: bool) -> None:
        """Gives None, since files cannot say what a cluster lacks."""

    async def drops(self, kind: Kind, path: tuple[str, ...]) -> bool:
        return False

    async def list(self, resource: Resource, query: Query) -> Listing:
        listing = Listing(query.budget)
        listing.versions_tell = False
        matching = self._matching(resource.kind, query)
        listing.extend(map(_metadata_of, matching) if query.metadata_only else matching)
        return listing

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj | None:
        obj = self._objects.get(resource.kind, {}).get((namespace, name))
        return _metadata_of(obj) if obj and metadata_only else obj

    def _matching(self, kind: Kind, query: Query) -> Iterator[Obj]:
        selector = Selector.parse(query.labels)
        for (namespace, _), obj in sorted(self._objects.get(kind, {}).items()):
            if query.namespace not in ("", namespace):
                continue
            if selector.matches(labels_of(obj)) and matches_fields(obj, query.fields) and query.admits(obj):
                yield obj


def _metadata_of(obj: Obj) -> Obj:
    """A file can be edited without a trace, so its managedFields must not vouch for content that is not read."""
    metadata = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}
