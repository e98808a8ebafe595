"""Says which objects to list, and what a cluster must be able to do to be read.

A view reads through a `Reader`, which is the client of a live cluster or objects in memory that stand in for one.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from reconcilers.model.listing import Listing
from reconcilers.model.objects import Kind, Obj, Resource, annotations_of


class Query(NamedTuple):
    """A query says which objects to list. The server does the filtering, except for `annotated`."""

    namespace: str = ""  # empty: all
    labels: str = ""
    fields: str = ""
    # Only objects with an annotation that has this prefix. With metadata_only, they keep just those and our own.
    annotated: str = ""
    keeping: str = ""  # the same choice of annotations, but of all objects
    metadata_only: bool = False
    managers: bool = False  # keep managedFields, which are bulky, and a Secret's annotations. For objects of ours.
    object_size: int = 0  # about how many bytes each has, if that is many
    budget: int = 0  # bytes of memory for one namespace's objects; 0 is no limit
    anew: bool = False  # be sure that it is newer than all read so far: an equal read may have started earlier
    sweeping: bool = False  # the user did not name the kind, and has no use for a warning that it is deprecated

    def admits(self, obj: Obj) -> bool:
        """Tells whether an object passes the filter that the server cannot apply."""
        return not self.annotated or any(key.startswith(self.annotated) for key in annotations_of(obj))


class Reader(Protocol):
    """A reader reads one cluster, live or in memory. A read is complete, or it raises ClusterError."""

    async def confirm(self) -> None:
        """Raises ClusterError if the cluster may be read, but not be worked on."""

    async def knock(self) -> None:
        """Waits for the answer to a small request, and raises ClusterError if none comes."""

    async def default_namespace(self) -> str:
        """Gives the namespace that kubectl would use if it were given none."""

    async def api_versions(self) -> Sequence[str]:
        """Gives the API versions outside the core group. Of each group, the preferred one comes first."""

    async def resources(self, api_version: str) -> Sequence[Resource]: ...

    async def plurals(self, core: bool) -> Mapping[str, set[str] | None] | None:
        """Gives the plurals by group, for the core group or all the others. None means the cluster does not say."""

    async def drops(self, kind: Kind, path: tuple[str, ...]) -> bool:
        """Tells whether the kind's schema is known to drop a field."""

    async def list(self, resource: Resource, query: Query) -> Listing: ...

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj | None: ...
