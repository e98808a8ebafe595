"""A cluster's objects held in memory, readable as a live cluster is."""

from collections.abc import Iterable, Sequence

from reconcilers.model.listing import Listing
from reconcilers.model.objects import Kind, Obj, Resource, labels_of, name_of, namespace_of
from reconcilers.model.queries import Query
from reconcilers.model.selectors import Selector, matches_fields


class Snapshot:
    def __init__(self, objects: Iterable[Obj], served: Iterable[Resource] = ()) -> None:
        self._served = list(served)
        self._objects: dict[Kind, dict[tuple[str, str], Obj]] = {}
        for obj in objects:
            of_kind = self._objects.setdefault(Kind(obj["apiVersion"], obj["kind"]), {})
            of_kind[namespace_of(obj), name_of(obj)] = obj

    def has(self, kind: Kind) -> bool:
        return kind in self._objects

    async def confirm(self) -> None:
        """Files are never written to."""

    async def default_namespace(self) -> str:
        return "default"

    async def api_versions(self) -> Sequence[str]:
        return sorted({resource.kind.api_version for resource in self._served} - {"v1"})

    async def resources(self, api_version: str) -> Sequence[Resource]:
        return [resource for resource in self._served if resource.kind.api_version == api_version]

    async def plurals(self, core: bool) -> None:
        """Files cannot say what a cluster lacks."""

    async def drops(self, kind: Kind, path: tuple[str, ...]) -> bool:
        return False

    async def list(self, resource: Resource, query: Query) -> Listing:
        selector, listing = Selector.parse(query.labels), Listing(query.budget)
        listing.extend(
            _metadata(obj) if query.metadata_only else obj
            for (namespace, _), obj in sorted(self._objects.get(resource.kind, {}).items())
            if query.namespace in ("", namespace)
            and selector.matches(labels_of(obj))
            and matches_fields(obj, query.fields)
            and query.admits(obj)
        )
        return listing

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj | None:
        obj = self._objects.get(resource.kind, {}).get((namespace, name))
        return _metadata(obj) if obj and metadata_only else obj


def _metadata(obj: Obj) -> Obj:
    """A file can be edited without a trace, so its managedFields must not vouch for content that is not read."""
    metadata = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}
