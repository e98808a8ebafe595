"""How a reconciler reads."""

from datetime import datetime
from typing import Literal, Protocol

from reconcilers.api.intents import Want
from reconcilers.model.objects import Obj
from reconcilers.toolkit.forms import AnyKind

Objects = list[Obj]
Preview = Literal["create", "update", "unchanged", "blocked"]


class View(Protocol):
    """One cluster, for one pass. Each read gives a copy, and is complete or raises ClusterError."""

    @property
    def cluster(self) -> str:
        """Its name."""

    @property
    def now(self) -> datetime:
        """When the run began, in UTC."""

    async def list(
        self, kind: AnyKind, *, namespace: str = "", labels: str = "", fields: str = "", metadata_only: bool = False
    ) -> Objects:
        """With no namespace, from all. The selectors are written as for kubectl."""

    async def get(self, kind: AnyKind, name: str, namespace: str = "") -> Obj | None:
        """None if there is no such object."""

    async def is_namespaced(self, kind: AnyKind) -> bool:
        """As this cluster serves the kind."""

    async def preview(self, want: Want) -> Preview:
        """What yielding it would come to."""

    def on(self, cluster: str | None) -> "View":
        """For reading another cluster. None means this one."""

    def owns(self, obj: Obj) -> bool:
        """Whether a live object has this reconciler's marks."""

    def is_released(self, obj: Obj) -> bool:
        """Whether the configuration hands the object to another tool. Intents for it then come to nothing."""
