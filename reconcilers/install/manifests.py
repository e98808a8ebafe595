"""`reconcile manifests` prints what `kubectl apply -f -` needs, and makes it with no cluster at hand.

The rights come from `permissions.py`, the ConfigMap from `pod_config.py`, and the workload from `workloads.py`. There
is no Namespace and no CRD among them, so that piping them to `kubectl delete` takes nothing of the users' with it.
With `--helm-values`, `helm_values.py` prints the same three parts as values for the chart.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import Config, select_jobs
from reconcilers.config.reading import ConfigFile, find_config, read_config
from reconcilers.install.helm_values import helm_values
from reconcilers.install.manifest_warnings import (
    apply_warnings,
    plural_warnings,
    prerequisites,
    rights_warnings,
    workload_warnings,
)
from reconcilers.install.permissions import Permission, needed_rights, permissions, rules_by_namespace
from reconcilers.install.pod_config import PodConfig
from reconcilers.install.workloads import DEFAULT_IMAGE, Workload, schedule
from reconcilers.install.yaml_output import dump
from reconcilers.kube.kinds import resolve_offline
from reconcilers.model.durations import longest_wait
from reconcilers.model.names import MAX_DATA, namespace_name
from reconcilers.model.objects import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    RBAC,
    ROLE,
    ROLE_BINDING,
    Kind,
    Obj,
    new,
)
from reconcilers.model.problems import BadInput, parsed
from reconcilers.model.topology import Topology
from reconcilers.plan.changes import Job

_SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
_ANY_DISCOVERED_CLUSTER = "*"


class ManifestOptions(Struct, frozen=True, kw_only=True):
    config: Path | None
    plugins: Sequence[Path] = ()
    namespace: str
    image: str | None
    cron_job: bool
    read_only: bool
    only: tuple[str, ...]
    cluster: str | None
    shards: int | None
    helm_values: bool = False


class Manifests(NamedTuple):
    text: str
    warnings: list[str]


def definitions(only: Sequence[str]) -> Manifests:
    """Gives the CRDs that come with these reconcilers, or with all if none is named."""
    files = RECONCILERS.crds(only).values()
    warnings = [] if files else [f"no CRD comes with {' or '.join(only)}"]
    return Manifests("---\n".join(file.read_text(encoding="utf-8") for file in files), warnings)


def make_manifests(options: ManifestOptions) -> Manifests:
    """Gives an account with its rights. For the home cluster it adds the pod, unless the rights are read-only."""
    parsed("--namespace", options.namespace, namespace_name)
    source = read_config(find_config(options.config))
    cluster = _chosen_cluster(source.config, options)
    pod_config = None
    if cluster == source.config.topology.home and not options.read_only:
        pod_config = PodConfig(source, options.only, options.namespace, _installation_name(source.config))
    elif options.helm_values:
        raise BadInput(
            f"--helm-values is for the cluster that the pod runs in: for {cluster}, apply the plain manifests"
        )
    config = _config_to_grant_for(source, pod_config, cluster)
    jobs = select_jobs(config, options.only)

    shards = range(options.shards) if options.shards else [None]
    rights = needed_rights(cluster, config, jobs, shards, read_only=options.read_only)
    served = resolve_offline((right.kind for right in rights), RECONCILERS.kinds())
    granted = permissions(rights, served)
    warnings = [*rights_warnings(granted), *plural_warnings(served.values())]
    access = _access_objects(granted, config, options)
    if not pod_config:
        return Manifests(dump(*access), warnings)

    workload = _workload(pod_config, options, _shortest_interval(config, jobs))
    warnings += workload_warnings(workload)
    if options.helm_values:
        warnings += prerequisites(options.namespace, rights)
        return Manifests(helm_values(workload, granted), warnings)
    warnings += apply_warnings(workload)
    return Manifests(dump(*access, _config_map(workload), workload.manifest()), warnings)


def _chosen_cluster(config: Config, options: ManifestOptions) -> str:
    named = (options.cluster,) if options.cluster else ()
    select_jobs(config, options.only, clusters=named)  # refuses a name that the configuration does not have
    cluster = options.cluster or config.topology.home
    if not cluster:
        raise BadInput("with several clusters, name the one that the pod runs in as `home`, or give --cluster")
    return cluster


def _config_to_grant_for(source: ConfigFile, pod_config: PodConfig | None, cluster: str) -> Config:
    """Gives the configuration as the account's user will have it, on any fleet that it may discover."""
    config = pod_config.config if pod_config else source.config
    if not config.discover:
        return config
    return config.on(_any_fleet(config, {cluster, *source.clusters}))


def _any_fleet(config: Config, named: set[str]) -> Topology:
    """With no cluster to ask, any cluster may have any label, and may be a seed."""
    names = {*config.topology.names, *named, _ANY_DISCOVERED_CLUSTER}
    return config.topology._replace(names=tuple(sorted(names)), unlabelled=names, seeds=names)


def _installation_name(config: Config) -> str:
    return "reconcile" if config.instance == "default" else f"reconcile-{config.instance}"


def _labels(config: Config) -> dict[str, str]:
    return {"app.kubernetes.io/name": "reconcile", "app.kubernetes.io/instance": config.instance}


def _access_objects(granted: Sequence[Permission], config: Config, options: ManifestOptions) -> Iterator[Obj]:
    """Gives the ServiceAccount, and a role with its binding for the whole cluster and for each namespace in need."""
    name = _installation_name(config)
    if options.read_only:
        name += "-read-only"
    meta = {"labels": _labels(config)}
    yield new(_SERVICE_ACCOUNT, name, options.namespace, meta=meta)

    subjects = [{"kind": _SERVICE_ACCOUNT.name, "name": name, "namespace": options.namespace}]
    for namespace, rules in sorted(rules_by_namespace(granted).items()):
        role = ROLE if namespace else CLUSTER_ROLE
        binding = ROLE_BINDING if namespace else CLUSTER_ROLE_BINDING
        role_ref = {"apiGroup": RBAC, "kind": role.name, "name": name}
        yield new(role, name, namespace, meta=meta, rules=rules)
        yield new(binding, name, namespace, meta=meta, roleRef=role_ref, subjects=subjects)


def _workload(pod_config: PodConfig, options: ManifestOptions, interval: float) -> Workload:
    if pod_config.size > MAX_DATA:
        size = f"{pod_config.size:,} bytes"
        raise BadInput(f"the configuration and its files have {size}, and a ConfigMap holds {MAX_DATA:,}")
    return Workload(
        name=_installation_name(pod_config.config),
        namespace=options.namespace,
        labels=_labels(pod_config.config),
        image=options.image or DEFAULT_IMAGE,
        pod_config=pod_config,
        shards=options.shards,
        plugins=_names_in_the_image(options.plugins),
        schedule=schedule(interval) if options.cron_job else "",
    )


def _names_in_the_image(plugins: Sequence[Path]) -> list[str]:
    """Gives the name of each plugin's file. A file that is given twice counts once."""
    distinct = {path.resolve(): path for path in plugins}
    names = [path.name for path in distinct.values()]
    for name in names:
        if names.count(name) > 1:
            raise BadInput(f"--plugin: two files are named {name}, and the image has one folder for them: rename one")
    return names


def _config_map(workload: Workload) -> Obj:
    meta = {"labels": workload.labels}
    return new(CONFIG_MAP, workload.name, workload.namespace, meta=meta, data=workload.pod_config.public)


def _shortest_interval(config: Config, jobs: Sequence[Job]) -> float:
    intervals = [config.interval_of(job.reconciler) for job in jobs] or [config.interval]
    return min(map(longest_wait, intervals))
