"""Defines the full form of a reconciler, which is all that the engine knows of one.

A reconciler has settings, and says where it runs, which rights it needs, and what it wants.
"""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from reconcilers.model.intents import Intent
from reconcilers.model.objects import Kind
from reconcilers.model.topology import Topology
from reconcilers.toolkit.absence import OnSomeClusters
from reconcilers.toolkit.rights import Right
from reconcilers.toolkit.settings import Clusters, DurationOrAuto, Settings, chosen_clusters
from reconcilers.toolkit.view import View

OwnInterval = Annotated[
    DurationOrAuto | None, "Between its runs in the loop, or auto. Default: the top-level interval."
]


class Shipped:
    """A built-in reconciler of either form says here what it brings along."""

    __slots__ = ()

    kinds: ClassVar[Sequence[Kind]] = ()  # the kinds that its defaults name, which users then need not spell out
    crds: ClassVar[Mapping[Kind, Path]] = {}
    starter: ClassVar[Path | None] = None  # for `reconcile init`: a folder with its section.yaml, and what that names
    at_home: ClassVar[bool] = False  # for the short form: by default it runs on the home cluster alone


class BaseReconciler(Settings, Shipped):
    """Derive from this class if a reconciler chooses its clusters in a way of its own, and otherwise from Reconciler.

    A subclass's fields are its settings.
    """

    key: ClassVar[str]  # its section of the configuration, and its name in the ownership label

    interval: OwnInterval = None

    @property
    def may_waver(self) -> bool:
        """Tells whether it might want something else of one object in every pass, such as a random value."""
        return False

    def targets(self, topology: Topology) -> Sequence[str]:
        """Gives the names of the clusters that it writes to."""
        raise NotImplementedError

    def cluster_choices(self) -> Mapping[str, Clusters | None]:
        """Gives the settings that choose clusters, by their keys."""
        return {}

    def named_clusters(self) -> Sequence[str]:
        """Gives the names of clusters that must be checked, beyond those that the decoder finds in its settings."""
        return ()

    def narrowing_parts(self) -> Sequence[OnSomeClusters]:
        """Gives its bundles or rules, if each of them can choose among its clusters."""
        return ()

    def rights(self, cluster: str, topology: Topology) -> Iterable[Right]:
        """Gives the rights for all that it reads, and all that is written for it, when it reconciles this cluster."""
        raise NotImplementedError

    def reconcile(self, view: View) -> AsyncIterator[Intent]:
        """Yields what it wants on `view.cluster`; it may read the other clusters too.

        A ClusterError that it lets through is reported, and nothing is changed for it on this cluster.
        """
        raise NotImplementedError


class Reconciler(BaseReconciler):
    """This is the usual reconciler in the full form. It runs on the clusters that its setting `clusters` chooses."""

    clusters: Annotated[Clusters | None, "Names, or a selector. Default: every cluster."] = None

    def targets(self, topology: Topology) -> Sequence[str]:
        return topology.names if self.clusters is None else chosen_clusters(self.clusters, topology)

    def cluster_choices(self) -> Mapping[str, Clusters | None]:
        return {"clusters": self.clusters}
