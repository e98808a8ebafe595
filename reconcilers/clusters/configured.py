"""Finds the endpoint of each cluster that the configuration names.

A local endpoint comes from a kubeconfig file or the pod's service account, and is found before a run. A stored one
comes from a kubeconfig in a Secret on the home cluster, which `roster.py` reads during the run. `registries.py` reads
its kubeconfigs in the same way.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.config.file import Cluster, Config, KubeconfigSecret
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.kubeconfig import embedded_endpoint, find_endpoint
from reconcilers.kube.client import Client
from reconcilers.model.objects import BUILT_IN, SECRET, Obj, Ref, data_value
from reconcilers.model.problems import BadInput, ClusterError


class CannotReach(Struct, frozen=True):
    """This takes the place of an endpoint that could not be made. The reason is safe to show."""

    because: str


def local_endpoints(config: Config, kubeconfig: Path | None, context: str | None) -> dict[str, Endpoint]:
    """Gives the endpoints of all clusters whose kubeconfig is not in a Secret, or raises BadInput."""
    endpoints: dict[str, Endpoint] = {}
    for name in config.topology.names:
        entry = config.clusters.get(name, Cluster())
        if entry.secret:
            continue
        try:
            endpoints[name] = find_endpoint(entry.kubeconfig or kubeconfig, entry.context or context)
        except BadInput as fault:
            raise BadInput(f"cluster {name}: {fault}" if config.clusters else str(fault)) from None
    if duplicates := _duplicates(endpoints):
        first, *_ = duplicates.values()
        raise BadInput(first.because)
    return endpoints


async def stored_endpoints(
    config: Config, local: dict[str, Endpoint], home: Client
) -> dict[str, Endpoint | CannotReach]:
    """Reads every kubeconfig that is in a Secret, since each has to be compared with all the others."""
    reads = {}
    for name, entry in config.clusters.items():
        if entry.secret:
            reads[name] = read_endpoint(entry.secret, home, entry.context)
    stored = dict(zip(reads, await asyncio.gather(*reads.values()), strict=True))
    usable = {name: endpoint for name, endpoint in stored.items() if isinstance(endpoint, Endpoint)}
    return stored | _duplicates(local | usable)


async def read_endpoint(
    reference: KubeconfigSecret, home: Client, context: str | None = None, programs: Collection[str] | None = None
) -> Endpoint | CannotReach:
    """Reads a Secret from the home cluster, and gives the endpoint of the kubeconfig in it."""
    origin = _origin(reference.path, reference.key, home.name)
    try:
        secret = await home.get(BUILT_IN[SECRET], reference.name, reference.namespace, metadata_only=False)
    except ClusterError as failure:
        return CannotReach(f"no kubeconfig from {origin}: {failure}")
    if not secret:
        return CannotReach(f"no kubeconfig: {origin} does not exist")
    return endpoint_in(secret, reference.key, home.name, context, programs)


def endpoint_in(
    secret: Obj, key: str, home: str, context: str | None = None, programs: Collection[str] | None = None
) -> Endpoint | CannotReach:
    """Gives the endpoint of the kubeconfig under a Secret's key. It may run only these programs to log in."""
    origin = _origin(Ref.of(secret).path, key, home)
    content = data_value(secret, key)
    if not content:
        return CannotReach(f"no kubeconfig: {origin} is missing or empty")
    try:
        return embedded_endpoint(content, origin, context, programs)
    except BadInput as fault:
        return CannotReach(str(fault))


def _origin(path: str, key: str, cluster: str) -> str:
    return f"Secret {path} on {cluster}, key {key}"


def _duplicates(endpoints: Mapping[str, Endpoint]) -> dict[str, CannotReach]:
    """Gives a refusal for each cluster whose endpoint equals another's, but for the namespace or the URL's spelling."""
    alike = defaultdict(list)
    for name, endpoint in sorted(endpoints.items()):
        comparable = replace(endpoint, server=endpoint.address, namespace="")
        alike[comparable].append(name)

    refusals: dict[str, CannotReach] = {}
    for endpoint, names in alike.items():
        if len(names) > 1:
            refusal = CannotReach(
                f"the clusters {' and '.join(names)} have the same server, {endpoint.server}, "
                "and would undo each other's work: keep one entry, or give each its own context"
            )
            refusals |= dict.fromkeys(names, refusal)
    return refusals
