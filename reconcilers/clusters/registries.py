"""Reads the four registries in which the home cluster may list other clusters.

Each only turns its objects into entries, with a name, labels and an endpoint. Which cluster an entry leads to is for
`discovery.py` to find out.
"""

import asyncio
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from reconcilers.clusters import argo_cd
from reconcilers.clusters.configured import CannotReach, endpoint_in, read_endpoint
from reconcilers.config.discovery import CAPI_CLUSTERS, SEED, ArgoCD, ClusterAPI, Kubermatic, Registry, Secrets
from reconcilers.config.file import KubeconfigSecret
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.client import Client
from reconcilers.model.names import MAX_NAME
from reconcilers.model.objects import (
    BUILT_IN,
    NAMESPACE,
    SECRET,
    Kind,
    Obj,
    Redacted,
    Ref,
    Resource,
    as_text,
    dig,
    labels_of,
    name_of,
)
from reconcilers.model.problems import BadInput, MissingKind, ReadFailed
from reconcilers.model.queries import Query

CAPI_NAME = "cluster.x-k8s.io/cluster-name"


class NoConnection(Enum):
    """These are the reasons why an entry gets no connection although nothing is wrong with it."""

    HOME = auto()  # the entry says that it is the home cluster
    LIMITED = auto()  # it is good only for some namespaces
    DORMANT = auto()  # its registry cannot be read now, and only its name and labels are remembered


Access = Endpoint | CannotReach | NoConnection


class Registration(Redacted, frozen=True):
    """A registration is one entry of a registry. Several may lead to one cluster."""

    name: str
    labels: Mapping[str, str]
    origin: str  # the object that registers it
    access: Access
    seed: bool = False
    registry_index: int = 0  # its registry's place under `discover`

    @property
    def endpoint(self) -> Endpoint | None:
        return self.access if isinstance(self.access, Endpoint) else None

    @property
    def key(self) -> str:
        """Gives the key under which its connection and its identity are kept."""
        return f"{self.registry_index}: {self.origin} as {self.name}"


async def read_registry(registry: Registry, home: Client) -> list[Registration]:
    """Gives all of a registry's entries, in the order of their objects' names, or raises ClusterError."""
    match registry:
        case ArgoCD():
            entries = await _read_argo_cd(registry, home)
        case ClusterAPI():
            entries = await _read_cluster_api(registry, home)
        case Kubermatic():
            entries = await _read_kubermatic(registry, home)
        case Secrets():
            entries = await _read_secrets(registry, home)
    if not entries:
        await _require_namespace(registry.namespace, home)
    return sorted(entries, key=lambda entry: entry.origin)


async def _read_argo_cd(registry: ArgoCD, home: Client) -> list[Registration]:
    secrets = await _list(BUILT_IN[SECRET], registry, home, argo_cd.LABEL, str(registry.selector))
    return [_argo_cd_entry(secret, registry) for secret in secrets]


def _argo_cd_entry(secret: Obj, registry: ArgoCD) -> Registration:
    name = argo_cd.text_in(secret, "name") or name_of(secret)
    origin = str(Ref.of(secret))
    if len(name) > MAX_NAME or not name.isprintable():
        refusal = CannotReach(f"{origin}: name is not one short line of text")
        return Registration(name_of(secret), labels_of(secret), origin, refusal)
    return Registration(name, labels_of(secret), origin, _argo_cd_access(secret, origin, registry))


def _argo_cd_access(secret: Obj, origin: str, registry: ArgoCD) -> Access:
    if argo_cd.is_limited(secret):
        return NoConnection.LIMITED
    try:
        if argo_cd.is_in_cluster(secret):
            return NoConnection.HOME
        return argo_cd.endpoint_of(secret, origin, registry.allow_exec)
    except BadInput as fault:
        return CannotReach(str(fault))


async def _read_cluster_api(registry: ClusterAPI, home: Client) -> list[Registration]:
    # The keys of a cluster's CAs have the same label and type as its kubeconfig, so the list has only metadata.
    secrets = await _list(BUILT_IN[SECRET], registry, home, CAPI_NAME, metadata_only=True)
    labels_by_cluster = await _cluster_api_labels(registry, home)

    async def entry_of(name: str, secret: Obj) -> Registration:
        reference = KubeconfigSecret(namespace=registry.namespace, name=name_of(secret), key="value")
        access = await read_endpoint(reference, home, programs=registry.allow_exec)
        return Registration(name, labels_by_cluster.get(name, {}), str(Ref.of(secret)), access)

    chosen = {}
    for secret in secrets:
        name = labels_of(secret)[CAPI_NAME]
        holds_kubeconfig = name_of(secret) == f"{name}-kubeconfig"
        if holds_kubeconfig and registry.selector.matches(labels_by_cluster.get(name, {})):
            chosen[name] = secret
    return await asyncio.gather(*(entry_of(name, secret) for name, secret in chosen.items()))


async def _cluster_api_labels(registry: ClusterAPI, home: Client) -> dict[str, Mapping[str, str]]:
    """Gives the labels of each Cluster object by its name. There are none if that kind is not served."""
    resource = await _first_served(CAPI_CLUSTERS, home)
    if resource is None:
        return {}
    clusters = await _list(resource, registry, home, metadata_only=True)
    return {name_of(cluster): labels_of(cluster) for cluster in clusters}


async def _read_kubermatic(registry: Kubermatic, home: Client) -> list[Registration]:
    async def entry_of(seed: Obj) -> Registration:
        access = await _seed_access(seed, registry, home)
        return Registration(name_of(seed), labels_of(seed), str(Ref.of(seed)), access, seed=True)

    resource = await _first_served([SEED], home)
    if resource is None:
        raise MissingKind(home.name, SEED)
    seeds = await _list(resource, registry, home, str(registry.selector))
    return await asyncio.gather(*map(entry_of, seeds))


async def _seed_access(seed: Obj, registry: Kubermatic, home: Client) -> Access:
    def given(key: str) -> str:
        return as_text(dig(seed, ("spec", "kubeconfig", key)))

    if not given("name"):
        return CannotReach(f"{Ref.of(seed)} has no spec.kubeconfig.name")
    reference = KubeconfigSecret(
        namespace=given("namespace") or registry.namespace,
        name=given("name"),
        key=given("fieldPath") or "kubeconfig",
    )
    return await read_endpoint(reference, home, programs=registry.allow_exec)


async def _read_secrets(registry: Secrets, home: Client) -> list[Registration]:
    entries = []
    for secret in await _list(BUILT_IN[SECRET], registry, home, str(registry.selector)):
        access = endpoint_in(secret, registry.key, home.name, programs=registry.allow_exec)
        entries.append(Registration(name_of(secret), labels_of(secret), str(Ref.of(secret)), access))
    return entries


async def _list(
    resource: Resource, registry: Registry, home: Client, *selectors: str, metadata_only: bool = False
) -> list[Obj]:
    """Lists the objects in the registry's namespace that match all the selectors."""
    labels = ",".join(selector for selector in selectors if selector)
    listing = await home.list(resource, Query(registry.namespace, labels, metadata_only=metadata_only))
    return listing.objects


async def _first_served(versions: Sequence[Kind], home: Client) -> Resource | None:
    for kind in versions:
        for resource in await home.resources(kind.api_version):
            if resource.kind == kind:
                return resource
    return None


async def _require_namespace(namespace: str, home: Client) -> None:
    """A list in a namespace that does not exist is just empty, so a mistyped one would pass for an empty fleet."""
    if await home.get(BUILT_IN[NAMESPACE], namespace, "", metadata_only=True) is None:
        raise ReadFailed(home.name, f"the namespace {namespace} does not exist")
