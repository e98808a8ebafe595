"""The clusters that the configuration names, and how each is reached."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from reconcilers.config.file import Cluster, Config, KubeconfigSecret
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.kubeconfig import embedded_endpoint, find_endpoint
from reconcilers.kube.client import Client
from reconcilers.model.objects import BUILT_IN, SECRET, Obj, Ref, data_value
from reconcilers.model.problems import BadInput, ClusterError


def local_endpoints(config: Config, kubeconfig: Path | None, context: str | None) -> dict[str, Endpoint]:
    """Those of all clusters whose kubeconfig is not in a Secret."""
    endpoints: dict[str, Endpoint] = {}
    for name in config.topology.names:
        entry = config.clusters.get(name, Cluster())
        try:
            if not entry.secret:
                endpoints[name] = find_endpoint(entry.kubeconfig or kubeconfig, entry.context or context)
        except BadInput as fault:
            raise BadInput(f"cluster {name}: {fault}" if config.clusters else str(fault)) from None
    for complaint in _equal(endpoints).values():
        raise BadInput(complaint)
    return endpoints


async def stored_endpoints(config: Config, local: dict[str, Endpoint], home: Client) -> dict[str, Endpoint | str]:
    """Reads every kubeconfig that is in a Secret, so as to compare them. Text says why one is unusable."""
    reads = {name: stored_kubeconfig(e.secret, home, e.context) for name, e in config.clusters.items() if e.secret}
    found = dict(zip(reads, await asyncio.gather(*reads.values()), strict=True))
    usable = {name: endpoint for name, endpoint in found.items() if isinstance(endpoint, Endpoint)}
    return found | _equal(local | usable)


async def stored_kubeconfig(
    source: KubeconfigSecret, home: Client, context: str | None = None, programs: Collection[str] | None = None
) -> Endpoint | str:
    origin = _origin(source.path, source.key, home.name)
    try:
        secret = await home.get(BUILT_IN[SECRET], source.name, source.namespace, metadata_only=False)
    except ClusterError as failure:
        return f"no kubeconfig from {origin}: {failure}"
    return (
        kubeconfig_in(secret, source.key, home.name, context, programs)
        if secret
        else f"no kubeconfig: {origin} does not exist"
    )


def kubeconfig_in(
    secret: Obj, key: str, cluster: str, context: str | None = None, programs: Collection[str] | None = None
) -> Endpoint | str:
    origin = _origin(Ref.of(secret).path, key, cluster)
    if not (content := data_value(secret, key)):
        return f"no kubeconfig: {origin} is missing or empty"
    try:
        return embedded_endpoint(content, origin, context, programs)
    except BadInput as fault:
        return str(fault)


def _origin(path: str, key: str, cluster: str) -> str:
    return f"Secret {path} on {cluster}, key {key}"


def _equal(endpoints: Mapping[str, Endpoint]) -> dict[str, str]:
    """A complaint for each cluster whose entry equals another in every way."""
    alike = defaultdict(list)
    for name, endpoint in sorted(endpoints.items()):
        alike[replace(endpoint, server=endpoint.address, namespace="")].append(name)
    advice = "and would undo each other's work: keep one entry, or give each its own context"
    return {
        name: f"the clusters {' and '.join(names)} have the same server, {endpoint.server}, {advice}"
        for endpoint, names in alike.items()
        for name in names
        if len(names) > 1
    }
