"""Defines the View, through which a reconciler reads. `plugins/checked_view.py` has the one that it is given."""

from datetime import datetime
from typing import Literal, Protocol

from reconcilers.api.intents import Want
from reconcilers.model.objects import Obj
from reconcilers.toolkit.forms import AnyKind

Objects = list[Obj]
Preview = Literal["create", "update", "unchanged", "blocked"]


class View(Protocol):
    """A view shows one cluster for one pass. Each read gives a copy, and is complete or raises ClusterError."""

    @property
    def cluster(self) -> str:
        """Gives the cluster's name."""

    @property
    def now(self) -> datetime:
        """Gives the time at which the run began, in UTC."""

    async def list(
        self, kind: AnyKind, *, namespace: str = "", labels: str = "", fields: str = "", metadata_only: bool = False
    ) -> Objects:
        """Gives the objects of one namespace, or of all if none is given. The selectors are written as for kubectl."""

    async def get(self, kind: AnyKind, name: str, namespace: str = "") -> Obj | None:
        """Gives one object, or None if there is no such object."""

    async def is_namespaced(self, kind: AnyKind) -> bool:
        """Tells whether this cluster serves the kind in namespaces."""

    async def preview(self, want: Want) -> Preview:
        """Tells what yielding this Want would come to."""

    def on(self, cluster: str | None) -> "View":
        """Gives a view for reading another cluster. None means this one."""

    def owns(self, obj: Obj) -> bool:
        """Tells whether a live object has this reconciler's marks."""

    def is_released(self, obj: Obj) -> bool:
        """Tells whether the configuration hands the object to another tool. Intents for it then come to nothing."""
