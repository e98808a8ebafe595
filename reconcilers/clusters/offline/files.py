"""Turns the arguments of `--from` into clusters: first their names, and then a snapshot of each.

An argument is a path, which stands for the home cluster, or it is `CLUSTER=PATH`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from reconcilers.clusters.offline.dumps import read_dump
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import Config
from reconcilers.kube.kinds import resolve_offline, usual_plural, with_short_names
from reconcilers.model.objects import BUILT_IN, SECRET, Kind, Obj, Resource, dig, namespace_of
from reconcilers.model.problems import BadInput, Problem
from reconcilers.model.text import quoted, suggestion
from reconcilers.model.topology import Topology
from reconcilers.plan.changes import Job

ObjectsByCluster = Mapping[str, list[Obj]]

_VERBS_THAT_READ_NOTHING = {"bind", "escalate"}


class _Read(NamedTuple):
    """A reconciler reads this kind on this cluster, which need not be the cluster of its job."""

    reconciler: str
    cluster: str
    kind: Kind


def offline_topology(arguments: Iterable[str], config: Config, named: Set[str]) -> Topology:
    """Gives the clusters of a run on files.

    Nothing is discovered. Any further cluster that is named is taken to exist, with labels that are not known.
    """
    with_files = {argument.partition("=")[0] for argument in arguments if _names_a_cluster(argument)}
    further = {*named, *with_files} - {*config.topology.names}
    has_seeds = any(registry.kubermatic for registry in config.discover)
    seeds = further if has_seeds else set()
    names = tuple(sorted({*config.topology.names, *further}))
    return config.topology._replace(names=names, unlabelled=further, seeds=seeds, unidentified=seeds - {*named})


def _names_a_cluster(argument: str) -> bool:
    """Tells `CLUSTER=PATH` from a path that happens to have "=" in it."""
    return "=" in argument[1:-1] and not Path(argument).exists()


def read_dumps(arguments: Iterable[str], topology: Topology) -> ObjectsByCluster:
    objects: dict[str, list[Obj]] = {name: [] for name in topology.names}
    for argument in arguments:
        cluster, path = _cluster_and_path(argument, topology)
        objects[cluster] += read_dump(path)
    return objects


def clusters_without_secrets(objects: ObjectsByCluster) -> set[str]:
    return {name for name, of_cluster in objects.items() if not any(map(SECRET.includes, of_cluster))}


def snapshots_for(objects: ObjectsByCluster, config: Config, jobs: Iterable[Job]) -> dict[str, Snapshot]:
    """Gives a snapshot for each cluster, which serves all the kinds that these jobs read."""
    return snapshots_of(objects, [read.kind for read in _reads_of(jobs, config)])


def _cluster_and_path(argument: str, topology: Topology) -> tuple[str, str]:
    cluster, _, path = argument.partition("=")
    if path and cluster in topology.names:
        return cluster, path
    if path and not Path(argument).exists():
        raise BadInput(f"--from: there is no cluster named {quoted(cluster)}; {suggestion(cluster, topology.names)}")
    if not topology.home:
        raise BadInput(f"--from: say which cluster this is, as in {topology.names[0]}={argument}")
    return topology.home, argument


def _reads_of(jobs: Iterable[Job], config: Config) -> Iterator[_Read]:
    for job in jobs:
        for right in config.rights_of(job):
            if set(right.verbs) - _VERBS_THAT_READ_NOTHING:
                yield _Read(job.reconciler, right.cluster or job.cluster, right.kind)


def not_in_files(
    snapshots: Mapping[str, Snapshot], config: Config, jobs: Iterable[Job], with_stand_ins: Set[Job] = frozenset()
) -> Iterator[Problem]:
    """Gives a warning for each job that reads a kind which the files lack. A stand-in has a warning of its own."""
    lacking: dict[Job, set[str]] = defaultdict(set)
    for read in _reads_of(jobs, config):
        has_stand_in = read.kind == SECRET and Job(read.cluster, read.reconciler) in with_stand_ins
        if not snapshots[read.cluster].has(read.kind) and not has_stand_in:
            lacking[Job(read.cluster, read.reconciler)].add(read.kind.name)
    for job, names in lacking.items():
        message = f"the files have no {', '.join(sorted(names))}, so the diff takes the cluster to have none"
        yield Problem("warning", "NotInFiles", message, cluster=job.cluster, reconciler=job.reconciler)


def snapshots_of(objects: ObjectsByCluster, kinds: Iterable[Kind]) -> dict[str, Snapshot]:
    """Gives a snapshot for each cluster. The objects of these kinds are put where `kubectl apply` would put them."""
    everything = list(chain.from_iterable(objects.values()))
    declared = resolve_offline(kinds, [*RECONCILERS.kinds(), *_kinds_of_crds(everything)])
    inferred = _inferred_resources(everything)
    for kind in declared.keys() & inferred.keys():
        if declared[kind].kind.guessable:  # its scope is only a guess, and the objects know better
            declared[kind] = inferred[kind]

    for obj in everything:
        if resource := declared.get(Kind(obj["apiVersion"], obj["kind"])):
            _set_namespace(obj, resource)
    resources = [with_short_names(resource) for resource in (inferred | BUILT_IN | declared).values()]
    return {name: Snapshot(of_cluster, resources) for name, of_cluster in objects.items()}


def _kinds_of_crds(objects: Sequence[Obj]) -> Iterator[Kind]:
    """Yields a kind for each version of each CRD among the objects."""
    for obj in objects:
        if obj["kind"] != "CustomResourceDefinition":
            continue
        group = dig(obj, ("spec", "group"))
        name = dig(obj, ("spec", "names", "kind"))
        plural = dig(obj, ("spec", "names", "plural"))
        namespaced = dig(obj, ("spec", "scope")) == "Namespaced"
        versions = dig(obj, ("spec", "versions"))
        if isinstance(versions, list) and plural:
            for version in versions:
                yield Kind(f"{group}/{dig(version, ['name'])}", str(name), str(plural), namespaced)


def _inferred_resources(objects: Sequence[Obj]) -> dict[Kind, Resource]:
    """Infers each kind's scope from its objects, in case that nothing else tells of it.

    The plural is a guess, which only matters to a person who types it.
    """
    scopes = {Kind(obj["apiVersion"], obj["kind"]): bool(namespace_of(obj)) for obj in objects}
    return {kind: Resource(kind, usual_plural(kind), namespaced) for kind, namespaced in scopes.items()}


def _set_namespace(obj: Obj, resource: Resource) -> None:
    namespace = obj["metadata"].pop("namespace", "default")
    if resource.namespaced:
        obj["metadata"]["namespace"] = namespace
