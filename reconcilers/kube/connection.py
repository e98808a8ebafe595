"""The requests that we know how to make of an API server, each tried once. It outlives a pass.

lightkube gets, creates, patches and replaces. It has no discovery, no metadata-only lists and no
preconditions on a delete, and takes any `items` for a list, so those go raw over the same transport.
"""

import asyncio
import time
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx2
import msgspec

from reconcilers.core.names import path_segment
from reconcilers.core.objects import Kind, Obj, Resource, namespace_of
from reconcilers.core.view import Query
from reconcilers.kube.answers import decode_page, received
from reconcilers.kube.endpoint import Endpoint
from reconcilers.kube.faults import Cause, Fault, not_kubernetes
from reconcilers.kube.transport import CountRequest, Transport

if TYPE_CHECKING:
    from lightkube import AsyncClient

PAGE_SIZE = 500
PAGE_BYTES = 4 * 1024 * 1024
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"


class Limits(msgspec.Struct, frozen=True):
    timeout: float = 30
    concurrency: int = 16
    qps: float = 0


class _Served(msgspec.Struct):
    name: str
    kind: str
    namespaced: bool


class _Discovery(msgspec.Struct):
    resources: list[_Served] | None


class Connection:
    def __init__(self, endpoint: Endpoint, limits: Limits, count: CountRequest) -> None:
        self.endpoint, self.limits = endpoint, limits
        self.slots = asyncio.Semaphore(limits.concurrency)
        self._next_turn = 0.0
        self._transport = Transport(endpoint, limits.timeout, count)
        self._raw = httpx2.AsyncClient(base_url=endpoint.server, transport=self._transport, trust_env=False)

    @cached_property
    def _lightkube(self) -> "AsyncClient":
        """Loaded on first use: it takes a tenth of a settled run, which often sends nothing but lists."""
        from lightkube import AsyncClient, KubeConfig
        from lightkube.config.models import Cluster, User

        # The transport does the TLS. `insecure` only stops lightkube loading roots that it would not use.
        config = KubeConfig.from_one(cluster=Cluster(server=self.endpoint.server, insecure=True), user=User())
        return AsyncClient(config, transport=self._transport, trust_env=False)

    def begin_run(self) -> None:
        self._transport.credentials.forgive()

    async def log_in(self) -> None:
        if self.endpoint.plugin:
            await self._transport.credentials.current()

    async def aclose(self) -> None:
        await self._transport.aclose()

    def delay(self) -> float:
        """Books the next turn that `qps` allows, and gives the seconds until then."""
        if not self.limits.qps:
            return 0
        now = time.monotonic()
        turn = max(now, self._next_turn)
        self._next_turn = turn + 1 / self.limits.qps
        return turn - now

    async def version(self) -> str:
        answer = msgspec.json.decode(await self._send("GET", "/version"), type=Obj)
        return str(answer.get("gitVersion", "unknown"))

    async def resources(self, api_version: str) -> list[Resource]:
        content = await self._send("GET", _root(api_version))
        served = msgspec.json.decode(content, type=_Discovery).resources or []
        names = {entry.name for entry in served}
        return [
            Resource(Kind(api_version, entry.kind), entry.name, entry.namespaced, f"{entry.name}/status" in names)
            for entry in served
            if "/" not in entry.name
        ]

    async def page(self, resource: Resource, query: Query, token: str) -> tuple[list[Obj], str]:
        """One page of a list, and the token for the next."""
        params = {
            "limit": min(PAGE_SIZE, PAGE_BYTES // (query.object_size + 1)),
            "labelSelector": query.labels,
            "fieldSelector": query.fields,
            "continue": token,
        }
        content = await self._send(
            "GET",
            _path(resource, query.namespace)
            if query.namespace
            else f"{_root(resource.kind.api_version)}/{resource.plural}",
            params={key: value for key, value in params.items() if value},
            headers={"Accept": _METADATA.format("List") if query.metadata_only else "application/json"},
        )
        items, next_token = decode_page(content, resource, query)
        if token and next_token == token:  # something in between ignores the query, and this would never end
            raise not_kubernetes()
        return items, next_token

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj:
        if metadata_only:
            path = f"{_path(resource, namespace)}/{_segment(name)}"
            content = await self._send("GET", path, headers={"Accept": _METADATA.format("")})
            return received(msgspec.json.decode(content), resource, metadata_only=True)
        answer = await self._lightkube.get(_class(resource), _segment(name), **_scope(resource, namespace))
        return received(answer, resource, managers=True)

    async def create(self, resource: Resource, body: Obj, *, trial: bool = False) -> Obj:
        _segment(body["metadata"]["name"])  # what could not be addressed later is not made
        scope = _scope(resource, namespace_of(body))
        return received(await self._lightkube.create(_class(resource)(body), dry_run=trial, **scope), resource)

    async def replace(self, resource: Resource, body: Obj) -> Obj:
        name, scope = _segment(body["metadata"]["name"]), _scope(resource, namespace_of(body))
        return received(await self._lightkube.replace(_class(resource)(body), name, **scope), resource)

    async def review(self, resource: Resource, spec: Obj) -> Obj:
        body = {"apiVersion": resource.kind.api_version, "kind": resource.kind.name, **({"spec": spec} if spec else {})}
        return msgspec.json.decode(await self._send("POST", _path(resource, ""), json=body), type=Obj)

    async def patch(self, resource: Resource, name: str, namespace: str, patch: Obj, *, status: bool) -> Obj:
        from lightkube.types import PatchType

        target = _class(resource).Status if status else _class(resource)
        answer = await self._lightkube.patch(
            target, _segment(name), patch, patch_type=PatchType.MERGE, **_scope(resource, namespace)
        )
        return received(answer, resource)

    async def delete(self, resource: Resource, name: str, namespace: str, preconditions: Obj) -> None:
        path = f"{_path(resource, namespace)}/{_segment(name)}"
        content = await self._send("DELETE", path, json={"preconditions": preconditions})
        if "kind" not in msgspec.json.decode(content, type=Obj):
            raise not_kubernetes()

    async def _send(self, method: str, path: str, **options: Any) -> bytes:
        return (await self._raw.request(method, path, **options)).raise_for_status().content


def _segment(name: str) -> str:
    """lightkube puts names into the URL as they are, where `x#y` would address `x`."""
    try:
        return quote(path_segment(name), safe="")
    except ValueError as cause:
        raise Fault(Cause.REFUSED, str(cause)) from None


def _scope(resource: Resource, namespace: str) -> dict[str, Any]:
    """Always explicit: to lightkube, no namespace means the context's."""
    return {"namespace": _segment(namespace)} if resource.namespaced else {}


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _path(resource: Resource, namespace: str) -> str:
    scope = f"/namespaces/{_segment(namespace)}" if resource.namespaced else ""
    return f"{_root(resource.kind.api_version)}{scope}/{resource.plural}"


@cache
def _class(resource: Resource) -> Any:
    """lightkube's registry is process-wide, while two clusters may serve one kind in different ways."""
    from lightkube.generic_resource import create_global_resource, create_namespaced_resource

    group, _, version = resource.kind.api_version.rpartition("/")
    create = create_namespaced_resource if resource.namespaced else create_global_resource
    unique = f"{resource.kind.name}:{resource.plural}:{resource.namespaced}:{resource.has_status}"
    return create(group, version, unique, resource.plural)
