"""What the engine knows of a reconciler: its settings, where it runs, the rights that it needs, and what it wants."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Struct

from reconcilers.model.intents import Intent
from reconcilers.model.objects import Kind, Ref, holds_data
from reconcilers.model.topology import Topology
from reconcilers.toolkit.settings import Clusters, Duration, Settings, chosen_clusters
from reconcilers.toolkit.view import View

READING = ("get", "list")
# `get` is for naming the rival in a fight. Changing an object's owners needs `delete`.
MANAGING = ("get", "list", "create", "patch", "delete")

Interval = Annotated[Duration | None, "Between its runs in the loop. Default: the top-level interval."]


def managing(kind: Kind) -> tuple[str, ...]:
    """No pass deletes what holds data."""
    return MANAGING[:-1] if holds_data(kind.api_version, kind.name) else MANAGING


class Right(Struct, frozen=True):
    """Manifests grant these, and the doctor checks them. One that only reads says where sources may be."""

    kind: Kind
    verbs: tuple[str, ...]
    namespace: str = ""  # empty: all
    name: str = ""  # empty: any. RBAC cannot limit `create` by name.
    status: bool = False  # on the status, which is a subresource only if the CRD says so
    cluster: str | None = None  # None: the one being reconciled
    optional: bool = False  # the cluster need not serve the kind

    def covers(self, ref: Ref) -> bool:
        """A cluster-scoped kind is not limited by a namespace."""
        in_place = self.namespace in ("", ref.namespace) or not ref.namespace
        return self.kind.is_like(ref.of_kind) and in_place and self.name in ("", ref.name)


class Shipped:
    """What a built-in reconciler brings along."""

    __slots__ = ()

    kinds: ClassVar[Sequence[Kind]] = ()  # those of its defaults, which users then need not spell out
    crds: ClassVar[Mapping[Kind, Path]] = {}
    starter: ClassVar[Path | None] = None  # for `reconcile init`: a folder with its section.yaml, and what that names
    at_home: ClassVar[bool] = False  # for the short form: by default it runs on the home cluster alone


class BaseReconciler(Settings, Shipped):
    """For one that chooses its clusters in a way of its own. A subclass's fields are its settings."""

    key: ClassVar[str]  # its section of the configuration, and its name in the ownership label

    interval: Interval = None

    def targets(self, topology: Topology) -> Sequence[str]:
        """The clusters that it writes to."""
        raise NotImplementedError

    def cluster_choices(self) -> Mapping[str, Clusters | None]:
        """Gives the settings that choose clusters, by their keys."""
        return {}

    def rights(self, cluster: str, topology: Topology) -> Iterable[Right]:
        """All that it reads, and all that is written for it, when it reconciles this cluster."""
        raise NotImplementedError

    def reconcile(self, view: View) -> AsyncIterator[Intent]:
        """Yields what it wants on `view.cluster`; it may read the other clusters too.

        A ClusterError that it lets through is reported, and nothing is changed for it on this cluster.
        """
        raise NotImplementedError


class Reconciler(BaseReconciler):
    clusters: Annotated[Clusters | None, "Names, or a selector. Default: every cluster."] = None

    def targets(self, topology: Topology) -> Sequence[str]:
        return topology.names if self.clusters is None else chosen_clusters(self.clusters, topology)

    def cluster_choices(self) -> Mapping[str, Clusters | None]:
        return {"clusters": self.clusters}
