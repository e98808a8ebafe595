"""The four places where clusters are registered. Each only turns its objects into a name, labels and a connection."""

import asyncio
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from msgspec.structs import replace

from reconcilers.clusters import argo_cd
from reconcilers.clusters.configured import kubeconfig_in, stored_kubeconfig
from reconcilers.config.discovery import (
    CAPI_CLUSTERS,
    SEED,
    ArgoCD,
    ClusterAPI,
    Discover,
    Kubermatic,
    Registry,
    Secrets,
)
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


class Undialled(Enum):
    HOME = auto()  # the entry says that it is the home cluster
    LIMITED = auto()  # it is good only for some namespaces
    DORMANT = auto()  # its source cannot be read now, and only its name and labels are remembered


class Entry(Redacted, frozen=True):
    name: str
    labels: Mapping[str, str]
    origin: str  # the object that registers it
    way: Endpoint | Undialled | str  # text says why it cannot be reached
    seed: bool = False
    source: int = 0  # its place under discover

    @property
    def key(self) -> str:
        """What its connection and its identity are kept under."""
        return f"{self.source}: {self.origin} as {self.name}"


async def read_entries(source: Discover, home: Client) -> list[Entry]:
    """In the order of their objects' names. It gives all of them, or raises ClusterError."""
    match registry := source.registry:
        case ArgoCD():
            entries = await _argo_cd(registry, home)
        case ClusterAPI():
            entries = await _cluster_api(registry, home)
        case Kubermatic():
            entries = await _kubermatic(registry, home)
        case Secrets():
            entries = await _secrets(registry, home)
    if not entries and await _lacks(registry.namespace, home):
        raise ReadFailed(home.name, f"the namespace {registry.namespace} does not exist")
    return sorted(entries, key=lambda entry: entry.origin)


async def _argo_cd(registry: ArgoCD, home: Client) -> list[Entry]:
    def entry(secret: Obj) -> Entry:
        name, origin = argo_cd.text_in(secret, "name") or name_of(secret), str(Ref.of(secret))
        found = Entry(name, labels_of(secret), origin, Undialled.HOME)
        if len(name) > MAX_NAME or not name.isprintable():
            return replace(found, name=name_of(secret), way=f"{origin}: name is not one short line of text")
        if argo_cd.text_in(secret, "namespaces").strip(", "):
            return replace(found, way=Undialled.LIMITED)
        try:
            dialled = not argo_cd.is_in_cluster(secret)
            return replace(found, way=argo_cd.endpoint_of(secret, origin, registry.allow_exec)) if dialled else found
        except BadInput as fault:
            return replace(found, way=str(fault))

    return list(map(entry, await _list(BUILT_IN[SECRET], registry, home, argo_cd.LABEL, str(registry.selector))))


async def _cluster_api(registry: ClusterAPI, home: Client) -> list[Entry]:
    """The keys of a cluster's CAs have the same label and type as its kubeconfig, so the list has only metadata."""
    secrets = await _list(BUILT_IN[SECRET], registry, home, CAPI_NAME, metadata_only=True)
    kind = await _served(CAPI_CLUSTERS, home)
    clusters = await _list(kind, registry, home, metadata_only=True) if kind else ()
    labels = {name_of(cluster): labels_of(cluster) for cluster in clusters}

    async def entry(name: str, secret: Obj) -> Entry:
        source = KubeconfigSecret(namespace=registry.namespace, name=name_of(secret), key="value")
        way = await stored_kubeconfig(source, home, programs=registry.allow_exec)
        return Entry(name, labels.get(name, {}), str(Ref.of(secret)), way)

    named = {name: s for s in secrets if name_of(s) == f"{(name := labels_of(s)[CAPI_NAME])}-kubeconfig"}
    return await asyncio.gather(
        *(entry(n, s) for n, s in named.items() if registry.selector.matches(labels.get(n, {})))
    )


async def _kubermatic(registry: Kubermatic, home: Client) -> list[Entry]:
    async def entry(seed: Obj) -> Entry:
        name, namespace, key = (
            as_text(dig(seed, ("spec", "kubeconfig", k))) for k in ("name", "namespace", "fieldPath")
        )
        way: Endpoint | str = f"{Ref.of(seed)} has no spec.kubeconfig.name"
        if name:
            source = KubeconfigSecret(namespace=namespace or registry.namespace, name=name, key=key or "kubeconfig")
            way = await stored_kubeconfig(source, home, programs=registry.allow_exec)
        return Entry(name_of(seed), labels_of(seed), str(Ref.of(seed)), way, seed=True)

    if not (kind := await _served([SEED], home)):
        raise MissingKind(home.name, SEED)
    return await asyncio.gather(*map(entry, await _list(kind, registry, home, str(registry.selector))))


async def _secrets(registry: Secrets, home: Client) -> list[Entry]:
    def entry(secret: Obj) -> Entry:
        way = kubeconfig_in(secret, registry.key, home.name, programs=registry.allow_exec)
        return Entry(name_of(secret), labels_of(secret), str(Ref.of(secret)), way)

    return list(map(entry, await _list(BUILT_IN[SECRET], registry, home, str(registry.selector))))


async def _list(
    resource: Resource, registry: Registry, home: Client, *selectors: str, metadata_only: bool = False
) -> list[Obj]:
    query = Query(registry.namespace, ",".join(filter(None, selectors)), metadata_only=metadata_only)
    return (await home.list(resource, query)).objects


async def _served(versions: Sequence[Kind], home: Client) -> Resource | None:
    for kind in versions:
        if found := [resource for resource in await home.resources(kind.api_version) if resource.kind == kind]:
            return found[0]
    return None


async def _lacks(namespace: str, home: Client) -> bool:
    """A list in a namespace that does not exist is just empty."""
    return await home.get(BUILT_IN[NAMESPACE], namespace, "", metadata_only=True) is None
