"""Declares the top-level keys of the configuration file, which `reading.py` reads.

A `Config` also says what follows from the keys: which clusters there are, and which jobs.
"""

import dataclasses
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.discovery import Discover
from reconcilers.config.released import Released
from reconcilers.model.confinement import KEY, Confinement
from reconcilers.model.durations import Interval
from reconcilers.model.names import MAX_LABEL, namespace_name
from reconcilers.model.objects import LEASE, SECRET, Ref
from reconcilers.model.patterns import RefPatterns
from reconcilers.model.problems import BadInput, Problem, Severity
from reconcilers.model.text import quoted, suggestion
from reconcilers.model.topology import Topology
from reconcilers.plan.changes import Job
from reconcilers.plugins.full_form import in_full
from reconcilers.toolkit import BaseReconciler, Right
from reconcilers.toolkit.settings import (
    ClusterName,
    ClusterSelector,
    DataKey,
    Duration,
    DurationOrAuto,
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


def _listed_namespace(text: str) -> str:
    if set(text) & set("*?["):
        raise ValueError(f"{quoted(text)} is a pattern, and finding its matches takes a cluster-wide right: name each")
    return namespace_name(text)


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
    interval: Annotated[DurationOrAuto, "Between the runs of the loop, or auto."] = 30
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
    within_namespaces: Annotated[
        tuple[Annotated[str, From(str, _listed_namespace)], ...] | UnsetType,
        "Work only in these namespaces, with no cluster-wide right.",
    ] = UNSET

    def __post_init__(self) -> None:
        if self.within_namespaces == ():
            raise Invalid("name at least one namespace, or remove the key to work in all", KEY)
        home = self.topology.home
        if not home and (self.lease or self.discover):
            key = "lease" if self.lease else "discover"
            raise Invalid("with several clusters this needs a home cluster: name one with the key home", key)
        if self.discover and home not in self.topology.names:
            raise Invalid("the home cluster is never a found one: give it an entry under clusters", "home")
        for name in self.reconcilers:
            if len(f"{self.instance}.{name}") > MAX_LABEL:
                too_long = f"it is too long for the ownership label, which holds {MAX_LABEL} characters"
                raise Invalid(f"with the key {name} {too_long}", "instance")
        for name, entry in self.clusters.items():
            if entry.secret and home in (None, name):
                message = "this is read on the home cluster: name another one, with a kubeconfig of its own, as home"
                raise Invalid(message, "clusters", name, "secret")

    def interval_of(self, reconciler: str) -> Interval:
        return self.reconcilers[reconciler].interval or self.interval

    def lease_of(self, shard: int | None) -> Ref | None:
        if not self.lease:
            return None
        name = self.lease.name or f"reconcile-{self.instance}"
        if shard is not None:
            name = f"{name}-shard-{shard}"
        return Ref(LEASE.api_version, LEASE.name, self.lease.namespace, name)

    @cached_property
    def topology(self) -> Topology:
        names = tuple(sorted(self.clusters)) or ("default",)
        labels = {name: entry.labels for name, entry in self.clusters.items()}
        return self._with_releases(Topology(names, self.home or _default_home(names), labels))

    def on(self, topology: Topology) -> "Config":
        """Gives the same configuration with the clusters that a run has found."""
        fields = asdict(self)
        fields["fleet"] = self._with_releases(topology)
        return _OnFleet(**fields)

    def _with_releases(self, topology: Topology) -> Topology:
        """Adds the objects that are released on each cluster."""
        # A name that is missing because a registry cannot be read may mean any cluster.
        unresolved = frozenset() if topology.complete else topology.missing
        perhaps = [entry.pattern for entry in self.released if entry.cluster in unresolved]

        def released_on(cluster: str) -> RefPatterns:
            entries = (each for each in self.released if not each.cluster or topology.resolve(each.cluster) == cluster)
            return RefPatterns((entry.pattern for entry in entries), perhaps)

        return topology._replace(released={name: released_on(name) for name in (*topology.names, *topology.missing)})

    @cached_property
    def jobs(self) -> list[Job]:
        jobs: set[Job] = set()
        for name, reconciler in self.reconcilers.items():
            jobs.update(Job(cluster, name) for cluster in reconciler.targets(self.topology))
        return sorted(jobs)

    @cached_property
    def unmatched(self) -> list[Problem]:
        """Gives a problem for each selector that matches no cluster. A fleet that is found may have none just now."""
        severity: Severity = "warning" if self.discover else "error"
        problems = []
        for name, reconciler in self.reconcilers.items():
            for message in _selectors_without_match(name, reconciler, self.topology):
                problems.append(Problem(severity, "NoMatch", message, reconciler=name))
        return problems

    def has_unmatched_selector(self, reconciler: str) -> bool:
        """Tells whether a reconciler's own choice of clusters matches none. That of one of its rules does not count."""
        choices = self.reconcilers[reconciler].cluster_choices().values()
        return any(_unmatched_selector(choice, self.topology) for choice in choices)

    @cached_property
    def confinement(self) -> Confinement:
        return Confinement(frozenset(self.within_namespaces or ()))

    def sources_outside(self, cluster: str) -> list[Right]:
        """Gives the rights to read the sources on a cluster that lie outside `withinNamespaces`."""
        return [right for right in self._sources_outside if right.cluster == cluster]

    @cached_property
    def _sources_outside(self) -> set[Right]:
        sources = set()
        for job in self.jobs:
            for right in self.rights_of(job):
                if self.confinement.excludes(right.home) and right.is_for_a_source_in(right.home):
                    sources.add(dataclasses.replace(right, cluster=right.cluster or job.cluster))
        return sources

    def rights_to_connect(self) -> Iterator[Right]:
        """Yields the rights that it takes on the home cluster to find and reach the others."""
        for entry in self.clusters.values():
            if entry.secret:
                yield Right(SECRET, ("get",), namespace=entry.secret.namespace, name=entry.secret.name)
        for registry in self.discover:
            yield from registry.rights()

    def rights_of(self, job: Job) -> Iterator[Right]:
        """Yields the rights that a job needs. One that names a cluster by an alias gets that cluster's own name."""
        for right in self.reconcilers[job.reconciler].rights(job.cluster, self.topology):
            if right.cluster in self.topology.aliases:
                yield dataclasses.replace(right, cluster=self.topology.resolve(str(right.cluster)))
            else:
                yield right


def _selectors_without_match(name: str, reconciler: BaseReconciler, topology: Topology) -> Iterator[str]:
    for key, choice in reconciler.cluster_choices().items():
        if selector := _unmatched_selector(choice, topology):
            cause = f"no cluster matches the selector under {key}, {selector}"
            yield f"{cause}: correct it, or remove {name} from the configuration"
    for part in reconciler.narrowing_parts():
        if selector := _unmatched_selector(part.clusters, topology):
            yield f"no cluster matches {selector}, by which {part.title} chooses its clusters: correct the selector"


def _unmatched_selector(choice: object, topology: Topology) -> str:
    """Quotes a choice of clusters if it is a selector that matches none. Otherwise the text is empty."""
    if isinstance(choice, ClusterSelector) and not topology.matching(choice.selector):
        return quoted(str(choice.selector))
    return ""


def _default_home(names: tuple[str, ...]) -> str | None:
    if len(names) == 1:
        return names[0]
    return "master" if "master" in names else None


class _OnFleet(Config, dict=True):
    """This is what `Config.on` gives: its topology is the one that was found, not the one that follows from keys."""

    fleet: Topology

    @cached_property
    def topology(self) -> Topology:
        return self.fleet


def select_jobs(
    config: Config, only: Collection[str] = (), clusters: Collection[str] = (), *, or_removed: bool = False
) -> list[Job]:
    """Gives the jobs that --only and --cluster choose. A flag that is not given leaves out nothing.

    With `or_removed`, --only may name a reconciler that only its objects' marks tell of.
    """
    if not or_removed:
        _check_flag("--only", only, config.reconcilers)
    if not config.discover:
        _check_flag("--cluster", clusters, config.topology.names)
    jobs = list(config.jobs)
    if only:
        jobs = [job for job in jobs if job.reconciler in only]
    if clusters:
        chosen = {config.topology.resolve(name) for name in clusters}
        jobs = [job for job in jobs if job.cluster in chosen]
    return jobs


def _check_flag(flag: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise BadInput(f"{flag}: {quoted(name)} is not in the configuration; {suggestion(name, known)}")
