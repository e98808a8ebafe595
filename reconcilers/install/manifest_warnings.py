"""Words what `reconcile manifests` says on stderr: how far the rights reach, and what the user has yet to supply."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from reconcilers.config.catalog import RECONCILERS
from reconcilers.engine.planning import INSTALL_CRDS
from reconcilers.install.permissions import Permission
from reconcilers.install.workloads import DEFAULT_IMAGE, PLUGINS, Workload
from reconcilers.kube.kinds import is_built_into_kubernetes
from reconcilers.model.objects import Resource
from reconcilers.model.text import some
from reconcilers.toolkit import READING, Right

MAX_APPLIED = 240 * 1024  # kubectl apply copies an object into an annotation, which holds 256 KiB


def rights_warnings(granted: Sequence[Permission]) -> Iterator[str]:
    secret_reads = [permission for permission in granted if _reads_secrets(permission)]
    if any(not permission.name and not permission.namespace for permission in secret_reads):
        yield "these rights include reading every Secret in the cluster, as RBAC cannot limit that by type"
    elif secret_reads:
        secrets = dict.fromkeys(map(_secrets_text, secret_reads))
        yield f"these rights include reading the Secrets {some(list(secrets), 20)}"

    is_cluster_wide = any(not permission.namespace for permission in granted)
    advice = f"guard the account and its ConfigMap like {'cluster-admin' if is_cluster_wide else 'an admin there'}"
    where = "" if is_cluster_wide else " in its namespaces"
    if any(permission.verb == "escalate" for permission in granted):
        yield f"these rights include escalate and bind{where}, so {advice}"
    elif any(permission.verb == "bind" and not permission.name for permission in granted):
        yield f"these rights include binding any role{where}, so {advice}"


def _reads_secrets(permission: Permission) -> bool:
    return permission.group == "" and permission.plural == "secrets" and permission.verb in READING


def _secrets_text(permission: Permission) -> str:
    if not permission.namespace:
        return f"{permission.name} in any namespace"
    return f"{permission.namespace}/{permission.name or '*'}"


def plural_warnings(served: Iterable[Resource]) -> Iterator[str]:
    for resource in served:
        if resource.kind.guessable:
            yield f"the plural of {resource.kind} is taken to be {resource.plural}: `reconcile doctor` checks that"


def prerequisites(namespace: str, rights: Sequence[Right]) -> Iterator[str]:
    """Names the namespaces and CRDs that the chart needs and does not make, as uninstalling would then delete them."""
    namespaces = {namespace, *(right.namespace for right in rights if right.namespace)}
    yield f"these namespaces must exist first: {', '.join(sorted(namespaces))}"

    custom = {right.kind for right in rights if not is_built_into_kubernetes(right.kind)}
    shipped = RECONCILERS.crds()
    ours = [f"{kind.plural}.{kind.group} ({kind.name})" for kind in shipped if kind in custom]
    others = [str(kind) for kind in custom if kind not in shipped]
    if ours:
        yield f"these CRDs must exist first: {', '.join(ours)}; install them with: {INSTALL_CRDS}"
    if others:
        yield f"the CRDs of these kinds must exist first: {', '.join(sorted(others))}"


def apply_warnings(workload: Workload) -> Iterator[str]:
    if workload.pod_config.size > MAX_APPLIED:
        yield "the ConfigMap is too large for a plain kubectl apply: add --server-side"


def workload_warnings(workload: Workload) -> Iterator[str]:
    if workload.own_name != workload.name:
        yield f"the instance is too long for a {workload.kind.name}, so that is named {workload.own_name}"
    yield from _image_warnings(workload)
    yield from _secret_warnings(workload)


def _image_warnings(workload: Workload) -> Iterator[str]:
    config = workload.pod_config.config
    if workload.image == DEFAULT_IMAGE:
        yield "no image is published: build the Dockerfile, push it, and name it with --image or image.repository"
    if workload.plugins:
        paths = ", ".join(f"{PLUGINS}/{name}" for name in workload.plugins)
        yield f"the image must hold {paths}, and all that is imported there"
    if packaged := [key for key in config.reconcilers if RECONCILERS.is_installed(key)]:
        yield f"the image must hold the packages that offer {', '.join(packaged)}"

    programs: set[str] = set()
    for source in config.discover:
        programs.update(source.registry.allow_exec)
    if programs:
        names = ", ".join(sorted(programs))
        yield f"the image must hold the programs of allowExec, and the Dockerfile's does not: {names}"


def _secret_warnings(workload: Workload) -> Iterator[str]:
    """Gives the command for each Secret that the pod needs, since the manifests never hold one."""
    pod_config = workload.pod_config
    create = f"kubectl -n {workload.namespace} create secret generic"
    if pod_config.private:
        files = shlex.join(f"--from-file={key}={path}" for key, path in pod_config.private.items())
        yield f"keys are left out; supply them with: {create} {workload.files_secret} {files}"
    for cluster, secret in pod_config.remote.items():
        yield f"the pod needs a kubeconfig for {cluster}: {create} {secret.name} --from-file=kubeconfig=FILE"
