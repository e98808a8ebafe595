"""`--dry-run --from`: files in place of clusters."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path

from reconcilers.clusters.offline.dumps import read_dump
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import Config
from reconcilers.kube.kinds import resolve_offline, usual_plural, with_short_names
from reconcilers.model.objects import BUILT_IN, Kind, Obj, Resource, dig, namespace_of
from reconcilers.model.problems import BadInput, Problem
from reconcilers.model.text import quoted, suggestion
from reconcilers.model.topology import Topology
from reconcilers.plan.changes import Job


def offline_topology(sources: Iterable[str], config: Config, named: Set[str]) -> Topology:
    """Nothing is discovered. Any further cluster that is named is taken to exist, with labels that are not known."""
    given = (source.partition("=")[0] for source in sources if "=" in source[1:-1] and not Path(source).exists())
    further = {*named, *given} - {*config.topology.names}
    seeds = further if any(source.kubermatic for source in config.discover) else set()
    names = tuple(sorted({*config.topology.names, *further}))
    return config.topology._replace(names=names, unlabelled=further, seeds=seeds, unidentified=seeds - {*named})


def _read_dumps(sources: Iterable[str], topology: Topology) -> dict[str, list[Obj]]:
    objects: dict[str, list[Obj]] = {name: [] for name in topology.names}
    for source in sources:
        cluster, _, path = source.partition("=")
        if not path or cluster not in objects:
            if path and not Path(source).exists():
                raise BadInput(f"--from: there is no cluster named {quoted(cluster)}; {suggestion(cluster, objects)}")
            if not topology.home:
                raise BadInput(f"--from: say which cluster this is, as in {topology.names[0]}={source}")
            cluster, path = topology.home, source
        objects[cluster] += read_dump(path)
    return objects


def read_snapshots(
    sources: Iterable[str], config: Config, jobs: Iterable[Job]
) -> tuple[dict[str, Snapshot], list[Problem]]:
    """One for each cluster, and a warning for each job that reads a kind which the files lack."""
    objects = _read_dumps(sources, config.topology)
    reads = {
        job: [(r.cluster or job.cluster, r.kind) for r in config.rights_of(job) if set(r.verbs) - {"bind", "escalate"}]
        for job in jobs
    }
    snapshots = snapshots_of(objects, [kind for found in reads.values() for _, kind in found])
    return snapshots, list(_lacking(reads, snapshots))


def snapshots_of(objects: Mapping[str, list[Obj]], kinds: Iterable[Kind]) -> dict[str, Snapshot]:
    """By cluster. The objects of these kinds are put where `kubectl apply` would put them."""
    defined = [kind for found in objects.values() for obj in found for kind in _defined_by(obj)]
    served, as_found = resolve_offline(kinds, [*RECONCILERS.kinds(), *defined]), _as_found(objects.values())
    served |= {kind: as_found[kind] for kind in served.keys() & as_found if served[kind].kind.guessable}
    for obj in (obj for found in objects.values() for obj in found):
        if resource := served.get(Kind(obj["apiVersion"], obj["kind"])):
            namespace = obj["metadata"].pop("namespace", "default")
            obj["metadata"] |= {"namespace": namespace} if resource.namespaced else {}
    resources = list(map(with_short_names, (as_found | BUILT_IN | served).values()))
    return {name: Snapshot(found, resources) for name, found in objects.items()}


def _as_found(dumps: Iterable[list[Obj]]) -> dict[Kind, Resource]:
    """For a kind that nothing else tells of. Its plural only matters to a person who types it."""
    scopes = {Kind(obj["apiVersion"], obj["kind"]): bool(namespace_of(obj)) for found in dumps for obj in found}
    return {kind: Resource(kind, usual_plural(kind), namespaced) for kind, namespaced in scopes.items()}


def _defined_by(obj: Obj) -> Iterator[Kind]:
    if obj["kind"] != "CustomResourceDefinition":
        return
    paths = ("group", "names.kind", "names.plural", "scope", "versions")
    group, kind, plural, scope, versions = (dig(obj, ("spec", *path.split("."))) for path in paths)
    if isinstance(versions, list) and plural:
        for version in versions:
            yield Kind(f"{group}/{dig(version, ['name'])}", str(kind), str(plural), scope == "Namespaced")


def _lacking(reads: Mapping[Job, list[tuple[str, Kind]]], snapshots: Mapping[str, Snapshot]) -> Iterator[Problem]:
    lacking: dict[Job, set[str]] = defaultdict(set)
    for job, kinds in reads.items():
        for cluster, kind in kinds:
            if not snapshots[cluster].has(kind):
                lacking[Job(cluster, job.reconciler)].add(kind.name)
    for job, names in lacking.items():
        message = f"the files have no {', '.join(sorted(names))}, so the diff takes the cluster to have none"
        yield Problem("warning", "NotInFiles", message, cluster=job.cluster, reconciler=job.reconciler)
