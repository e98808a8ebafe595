"""`reconcile manifests`: what `kubectl apply -f -` needs, made with no cluster at hand.

It has no Namespace and no CRD, so that piping it to `kubectl delete` takes nothing of the users' with it.
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from reconcilers import __version__
from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import Config, find_config, read_config, select_jobs
from reconcilers.install.permissions import Permission, needed, permissions, rules
from reconcilers.install.pod_config import PodConfig, dump
from reconcilers.install.workloads import PLUGINS, Workload
from reconcilers.kube.kinds import resolve_offline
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
    Resource,
    new,
)
from reconcilers.model.problems import BadInput, parsed
from reconcilers.model.topology import Topology
from reconcilers.toolkit import READING

DEFAULT_IMAGE = f"localhost/reconcile:{__version__}"
MAX_APPLIED = 240 * 1024  # kubectl apply copies an object into an annotation, which holds 256 KiB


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


class Manifests(NamedTuple):
    text: str
    warnings: list[str]


def definitions(only: Sequence[str]) -> Manifests:
    files = RECONCILERS.crds(only).values()
    warnings = [] if files else [f"no CRD comes with {' or '.join(only)}"]
    return Manifests("---\n".join(file.read_text(encoding="utf-8") for file in files), warnings)


def make_manifests(options: ManifestOptions) -> Manifests:
    parsed("--namespace", options.namespace, namespace_name)
    source = read_config(find_config(options.config))
    config = source.config
    select_jobs(config, options.only, clusters=(options.cluster,) if options.cluster else ())
    if not (cluster := options.cluster or config.topology.home):
        raise BadInput("with several clusters, name the one that the pod runs in as `home`, or give --cluster")
    name = "reconcile" if config.instance == "default" else f"reconcile-{config.instance}"
    labels = {"app.kubernetes.io/name": "reconcile", "app.kubernetes.io/instance": config.instance}
    pod_config = None
    if cluster == config.topology.home and not options.read_only:
        pod_config = PodConfig(source, options.only, options.namespace, name)
        config = pod_config.config
    if config.discover:
        config = config.on(_any_fleet(config, {cluster, *source.clusters}))
    jobs = select_jobs(config, options.only)

    shards = range(options.shards) if options.shards else [None]
    rights = needed(cluster, config, jobs, shards, read_only=options.read_only)
    served = resolve_offline((right.kind for right in rights), RECONCILERS.kinds())
    granted = permissions(rights, served)
    account = f"{name}-read-only" if options.read_only else name
    objects = list(_access(account, options.namespace, labels, granted))
    warnings = [*_rights_warnings(granted), *_guesses(served.values())]
    if pod_config:
        image, plugins = options.image or DEFAULT_IMAGE, _names_in_the_image(options.plugins)
        workload = Workload(name, options.namespace, labels, image, pod_config, options.shards, plugins)
        objects.append(new(CONFIG_MAP, name, options.namespace, meta={"labels": labels}, data=pod_config.public))
        interval = min((config.interval_of(job.reconciler) for job in jobs), default=config.interval)
        objects.append(workload.cron_job(interval) if options.cron_job else workload.loop())
        warnings += _workload_warnings(workload)
    return Manifests(dump(*objects), warnings)


def _names_in_the_image(plugins: Sequence[Path]) -> list[str]:
    names = [path.name for path in {path.resolve(): path for path in plugins}.values()]
    for name in (name for name in names if names.count(name) > 1):
        raise BadInput(f"--plugin: two files are named {name}, and the image has one folder for them: rename one")
    return names


def _any_fleet(config: Config, named: set[str]) -> Topology:
    """With no cluster to ask, any cluster may have any label, and may be a seed. One more stands for the found ones."""
    names = {*config.topology.names, *named, "*"}
    return config.topology._replace(names=tuple(sorted(names)), unlabelled=names, seeds=names)


def _access(name: str, home: str, labels: dict[str, str], granted: Sequence[Permission]) -> Iterator[Obj]:
    meta, subjects = {"labels": labels}, [{"kind": "ServiceAccount", "name": name, "namespace": home}]
    yield new(Kind("v1", "ServiceAccount"), name, home, meta=meta)
    for namespace, its_rules in sorted(rules(granted).items()):
        role, binding = (ROLE, ROLE_BINDING) if namespace else (CLUSTER_ROLE, CLUSTER_ROLE_BINDING)
        yield new(role, name, namespace, meta=meta, rules=its_rules)
        role_ref = {"apiGroup": RBAC, "kind": role.name, "name": name}
        yield new(binding, name, namespace, meta=meta, roleRef=role_ref, subjects=subjects)


def _rights_warnings(granted: Sequence[Permission]) -> Iterator[str]:
    secrets = [p for p in granted if (p.group, p.plural) == ("", "secrets") and p.verb in READING]
    if any(not (permission.name or permission.namespace) for permission in secrets):
        yield "these rights include reading every Secret in the cluster, as RBAC cannot limit that by type"
    elif secrets:
        named = (f"{p.namespace}/{p.name or '*'}" if p.namespace else f"{p.name} in any namespace" for p in secrets)
        yield f"these rights include reading the Secrets {', '.join(dict.fromkeys(named))}"
    if any(permission.verb == "escalate" for permission in granted):
        yield "these rights include escalate and bind, so guard the account and its ConfigMap like cluster-admin"
    elif any(permission.verb == "bind" and not permission.name for permission in granted):
        yield "these rights include binding any role, so guard the account and its ConfigMap like cluster-admin"


def _guesses(served: Iterable[Resource]) -> Iterator[str]:
    for resource in (resource for resource in served if resource.kind.guessable):
        yield f"the plural of {resource.kind} is taken to be {resource.plural}: `reconcile doctor` checks that"


def _workload_warnings(workload: Workload) -> Iterator[str]:
    pod_config = workload.pod_config
    size = sum(len(text.encode()) for text in pod_config.public.values())
    if size > MAX_DATA:
        raise BadInput(f"the configuration and its files have {size:,} bytes, and a ConfigMap holds {MAX_DATA:,}")
    if size > MAX_APPLIED:
        yield "the ConfigMap is too large for a plain kubectl apply: add --server-side"
    if workload.image == DEFAULT_IMAGE:
        yield "no image is published: build the Dockerfile, push it, and name it with --image"
    if paths := [f"{PLUGINS}/{name}" for name in workload.plugins]:
        yield f"the image must hold {', '.join(paths)}, and all that is imported there"
    if packaged := [key for key in pod_config.config.reconcilers if RECONCILERS.is_installed(key)]:
        yield f"the image must hold the packages that offer {', '.join(packaged)}"
    if programs := sorted({name for source in pod_config.config.discover for name in source.registry.allow_exec}):
        yield f"the image must hold the programs of allowExec, and the Dockerfile's does not: {', '.join(programs)}"
    create = f"kubectl -n {workload.namespace} create secret generic"
    if pod_config.private:
        files = shlex.join(f"--from-file={key}={path}" for key, path in pod_config.private.items())
        yield f"keys are left out; supply them with: {create} {workload.name}-files {files}"
    for cluster, secret in pod_config.remote.items():
        yield f"the pod needs a kubeconfig for {cluster}: {create} {secret.name} --from-file=kubeconfig=FILE"
