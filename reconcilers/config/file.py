"""The configuration file: its keys, where it is found, and the checks that span several keys."""

import dataclasses
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec.structs import asdict

from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.decoding import Decoder, NamedFile, Place
from reconcilers.config.discovery import Discover
from reconcilers.config.released import Released
from reconcilers.formats.documents import parse
from reconcilers.model.names import MAX_LABEL
from reconcilers.model.objects import BUILT_IN, LEASE, SECRET, Ref
from reconcilers.model.patterns import RefPatterns
from reconcilers.model.problems import BadInput, Problem, Severity
from reconcilers.model.text import quoted, suggestion
from reconcilers.model.topology import Topology
from reconcilers.plan.changes import Job
from reconcilers.plugins.supervised import Supervised, in_full
from reconcilers.toolkit import BaseReconciler, Right
from reconcilers.toolkit.settings import (
    ClusterName,
    ClusterSelector,
    DataKey,
    Duration,
    From,
    Invalid,
    Keyed,
    LabelKey,
    LabelValue,
    NamespaceName,
    ObjectName,
    Reference,
    Settings,
    between,
)

DEFAULT_FILE = Path("config.yaml")
MAX_INSTANCE = MAX_LABEL - len(".ssh-key-owner")  # <instance>.<reconciler> is a label value
_NO_PLUGIN = "For a plugin, give --plugin FILE or install its package"


def _instance(text: str) -> str:
    if len(text) > MAX_INSTANCE or not re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", text):
        raise ValueError(f"{quoted(text)} is not valid: use up to {MAX_INSTANCE} lower-case letters, digits and '-'")
    return text


def _cluster_name(text: str) -> str:
    if not text or not text.isprintable():
        raise ValueError("a cluster needs a name of printable characters")
    return text


class KubeconfigSecret(Reference):
    """A kubeconfig in a Secret on the home cluster. It may not name exec plugins or local files."""

    key: DataKey = "kubeconfig"


class Cluster(Settings):
    """How to reach a cluster. What is omitted comes from the flags, or is found as kubectl finds it."""

    kubeconfig: Path | None = None
    context: str | None = None
    secret: KubeconfigSecret | None = None
    labels: Annotated[dict[LabelKey, LabelValue], "For templates, as cluster.labels."] = {}

    def __post_init__(self) -> None:
        if self.kubeconfig and self.secret:
            raise Invalid("give either kubeconfig or secret, not both", "secret")


class Lease(Settings):
    """Turns on leader election, with a Lease on the home cluster."""

    namespace: NamespaceName
    name: Annotated[ObjectName | None, "Default: reconcile-<instance>."] = None
    duration: Annotated[Duration, "How long a standby waits for a silent leader."] = 15

    def __post_init__(self) -> None:
        if self.duration < 1:
            raise Invalid("a Lease counts in whole seconds, so this must be at least 1s", "duration")


class Config(Settings, dict=True):
    """The configuration of reconcile."""

    reconcilers: Annotated[
        dict[str, BaseReconciler], Keyed(RECONCILERS, in_full, _NO_PLUGIN), "Only those named here run."
    ]
    instance: Annotated[str, From(str, _instance), "Tells two installations on one cluster apart."] = "default"
    interval: Annotated[Duration, "Between the runs of the loop."] = 30
    timeout: Annotated[Duration, "For one request."] = 30
    max_deletes: Annotated[int, between(0, 10**9), "More deletions than this may need a person."] = 50
    concurrency: Annotated[int, between(1, 256), "Requests under way per cluster."] = 16
    qps: Annotated[float, between(0.0, 1e6), "Requests per second per cluster; 0 is no limit."] = 0
    clusters: Annotated[
        dict[Annotated[str, From(str, _cluster_name)], Cluster], "Omitted: one cluster, named default."
    ] = {}
    discover: Annotated[tuple[Discover, ...], "Where on the home cluster further clusters are registered."] = ()
    home: Annotated[ClusterName | None, "Default: the only cluster, or the one named master."] = None
    lease: Lease | None = None
    released: Annotated[tuple[Released, ...], "Objects that are handed over to another tool."] = ()

    def __post_init__(self) -> None:
        home = self.topology.home
        for key in (key for key in ("lease", "discover") if getattr(self, key) and not home):
            raise Invalid("with several clusters this needs a home cluster: name one with the key home", key)
        if self.discover and home not in self.topology.names:
            raise Invalid("the home cluster is never a found one: give it an entry under clusters", "home")
        for name in (name for name in self.reconcilers if len(f"{self.instance}.{name}") > MAX_LABEL):
            message = f"with the key {name} it is too long for the ownership label, which holds {MAX_LABEL} characters"
            raise Invalid(message, "instance")
        for name, entry in self.clusters.items():
            if entry.secret and home in (None, name):
                message = "this is read on the home cluster: name another one, with a kubeconfig of its own, as home"
                raise Invalid(message, "clusters", name, "secret")

    def interval_of(self, reconciler: str) -> float:
        return self.reconcilers[reconciler].interval or self.interval

    def lease_of(self, shard: int | None) -> Ref | None:
        if not self.lease:
            return None
        name = self.lease.name or f"reconcile-{self.instance}"
        return Ref(
            LEASE.api_version, LEASE.name, self.lease.namespace, name if shard is None else f"{name}-shard-{shard}"
        )

    @cached_property
    def topology(self) -> Topology:
        names = tuple(sorted(self.clusters)) or ("default",)
        obvious = names[0] if len(names) == 1 else "master" if "master" in names else None
        labels = {name: entry.labels for name, entry in self.clusters.items()}
        return self._with_releases(Topology(names, self.home or obvious, labels))

    def on(self, topology: Topology) -> "Config":
        """With the clusters that were found."""
        fields = asdict(self)
        fields["fleet"] = self._with_releases(topology)
        return _OnFleet(**fields)

    def _with_releases(self, topology: Topology) -> Topology:
        """A name that is missing because a source cannot be read may mean any cluster."""
        perhaps = [r.pattern for r in self.released if r.cluster in topology.missing and not topology.complete]

        def on(cluster: str) -> RefPatterns:
            entries = (r for r in self.released if not r.cluster or topology.resolve(r.cluster) == cluster)
            return RefPatterns((entry.pattern for entry in entries), perhaps)

        return topology._replace(released={name: on(name) for name in (*topology.names, *topology.missing)})

    @cached_property
    def jobs(self) -> list[Job]:
        targets = {name: reconciler.targets(self.topology) for name, reconciler in self.reconcilers.items()}
        return sorted({Job(cluster, name) for name in targets for cluster in targets[name]})

    @cached_property
    def unmatched(self) -> list[Problem]:
        """Gives a problem for each selector that matches no cluster. A fleet that is found may have none just now."""
        severity: Severity = "warning" if self.discover else "error"
        problems = []
        for name, reconciler in self.reconcilers.items():
            for key, choice in reconciler.cluster_choices().items():
                if isinstance(choice, ClusterSelector) and not self.topology.matching(choice.selector):
                    cause = f"no cluster matches the selector under {key}, {quoted(str(choice.selector))}"
                    message = f"{cause}: correct it, or remove {name} from the configuration"
                    problems.append(Problem(severity, "NoMatch", message, reconciler=name))
        return problems

    def rights_to_connect(self) -> Iterator[Right]:
        """On the home cluster, for reaching the others."""
        for entry in self.clusters.values():
            if entry.secret:
                yield Right(SECRET, ("get",), namespace=entry.secret.namespace, name=entry.secret.name)
        for source in self.discover:
            yield from source.rights()

    def rights_of(self, job: Job) -> Iterator[Right]:
        for right in self.reconcilers[job.reconciler].rights(job.cluster, self.topology):
            alias = right.cluster in self.topology.aliases
            yield dataclasses.replace(right, cluster=self.topology.resolve(str(right.cluster))) if alias else right


class _OnFleet(Config, dict=True):
    fleet: Topology

    @cached_property
    def topology(self) -> Topology:
        return self.fleet


class ConfigFile(NamedTuple):
    config: Config
    root: Place
    files: list[NamedFile]
    confidential: list[Place]
    digest: bytes  # of it and of the policies and templates that it names
    clusters: frozenset[str]  # all that it names anywhere


def find_config(given: Path | None) -> Path:
    variable = os.environ.get("RECONCILE_CONFIG")
    path = given or (Path(variable) if variable else DEFAULT_FILE)
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        origin = "from --config" if given else "from RECONCILE_CONFIG" if variable else "the default"
        raise BadInput(
            f"no configuration file at {path.absolute()} ({origin}). Name one with --config or RECONCILE_CONFIG; "
            "`reconcile init NAME` writes one, config.example.yaml shows every key, and `reconcile demo` needs none"
        )
    return path


def read_config(path: Path) -> ConfigFile:
    decoder = Decoder()
    root = Place(path, decoder.read(path, parse))
    with redirect_stdout(sys.stderr):  # which runs plugins' code
        config: Config = decoder.decode(root, Config)
    topology = config.topology
    for name, reconciler in config.reconcilers.items():
        if isinstance(reconciler, Supervised):
            decoder.cluster_names += ((cluster, root.at("reconcilers", name)) for cluster in reconciler.named_clusters)
    for name, place in decoder.cluster_names:
        if name not in topology.names and not config.discover:
            raise place.fault(f"there is no cluster named {quoted(name)}; {suggestion(name, topology.names)}")
    for name, reconciler in config.reconcilers.items():
        try:
            reconciler.targets(topology)
        except Invalid as fault:
            raise root.at("reconcilers", name, *fault.at).fault(str(fault)) from None
    _check_released(config, root)
    named = frozenset(name for name, _ in decoder.cluster_names)
    return ConfigFile(config, root, decoder.files, decoder.confidential, decoder.digest.digest(), named)


def _check_released(config: Config, root: Place) -> None:
    if not config.released:
        return
    jobs = (Job(config.topology.names[0], name) for name in config.reconcilers)
    rights = (right for job in (*config.jobs, *jobs) for right in config.rights_of(job))
    kinds = sorted({kind.name for kind in (*BUILT_IN, *(right.kind for right in rights))})
    for index, entry in enumerate(config.released):
        if meant := entry.near_miss(kinds):
            raise root.at("released", index, "kind").fault(f"write it as in the object's manifest: {meant}")


def select_jobs(
    config: Config, only: Collection[str] = (), clusters: Collection[str] = (), *, or_removed: bool = False
) -> list[Job]:
    """With `or_removed`, --only may name a reconciler that only its objects' marks tell of."""
    for flag, given, known in (
        ("--only", () if or_removed else only, config.reconcilers),
        ("--cluster", () if config.discover else clusters, config.topology.names),
    ):
        for name in given:
            if name not in known:
                raise BadInput(f"{flag}: {quoted(name)} is not in the configuration; {suggestion(name, known)}")
    clusters = set(map(config.topology.resolve, clusters))
    return [j for j in config.jobs if (not only or j.reconciler in only) and (not clusters or j.cluster in clusters)]
