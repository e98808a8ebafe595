"""The requests that we know how to make of an API server, each tried once. It outlives a pass.

lightkube gets, creates, patches and replaces. It has no discovery and no preconditions on a delete,
and takes any `items` for a list, so those go raw over the same transport.
"""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec

from reconcilers.kube import discovery
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.faults import Cause, Fault, not_kubernetes
from reconcilers.kube.responses import decode_page, received
from reconcilers.kube.transport import Request, Transport
from reconcilers.model.listing import Listing
from reconcilers.model.names import path_segment
from reconcilers.model.objects import Kind, Obj, Ref, Resource
from reconcilers.model.queries import Query

if TYPE_CHECKING:
    from reconcilers.kube.adapter import Lightkube

PAGE_SIZE = 500  # objects, unless they come to more than this:
PAGE_BYTES = 4 * 1024 * 1024
_JSON = "application/json"
_MERGE_PATCH = "application/merge-patch+json"
# Some gateways know only whole objects. All but the metadata is then dropped as it is decoded.
_METADATA = f"{_JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{_JSON}"
_METADATA_LIST = f"{_JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{_JSON}"


class WriteMode(Enum):
    """Of a write, with its parameters."""

    PLAIN = ()  # only the metadata comes back, which spares the echo of a large bundle or of a key
    STRICT = (("fieldValidation", "Strict"),)  # an unknown field is an error, and the whole object comes back
    TRIAL = (("fieldValidation", "Strict"), ("dryRun", "All"))


class Limits(msgspec.Struct, frozen=True):
    timeout: float = 30
    concurrency: int = 16
    qps: float = 0


class Connection:
    def __init__(self, endpoint: Endpoint, limits: Limits, count: Callable[[str, str], None], logins: Logins) -> None:
        self.endpoint, self.limits = endpoint, limits
        self.slots = asyncio.Semaphore(limits.concurrency)
        # One slot stays free for reads and for taking access away, however many other writes hang.
        self.slots_for_adding = asyncio.Semaphore(max(limits.concurrency - 1, 1))
        self._next_turn = 0.0
        self._transport = Transport(endpoint, limits.timeout, count, logins)

    @cached_property
    def _lightkube(self) -> "Lightkube":
        """Loaded on first use: it would take a fifth of a settled run, which often sends nothing but lists."""
        from reconcilers.kube.adapter import Lightkube

        return Lightkube(self._transport)

    def allow_login(self) -> None:
        self._transport.credentials.allow_retry()

    async def log_in(self) -> None:
        if self.endpoint.plugin:
            await self._transport.credentials.current()

    async def aclose(self) -> None:
        """Keeps no socket open any more, but still serves a run that has not ended."""
        await self._transport.pool.aclose()

    def delay(self) -> float:
        """Books the next turn that `qps` allows, and gives the seconds until then."""
        if not self.limits.qps:
            return 0
        now = time.monotonic()
        turn = max(now, self._next_turn)
        self._next_turn = turn + 1 / self.limits.qps
        return turn - now

    async def version(self) -> str:
        answer = msgspec.json.decode(await self._transport.send(Request("GET", "/version")), type=Obj)
        return str(answer.get("gitVersion", "unknown"))

    async def api_versions(self) -> list[str]:
        return discovery.decode_api_versions(await self._transport.send(Request("GET", "/apis")))

    async def resources(self, api_version: str) -> list[Resource]:
        return discovery.decode_resources(await self._transport.send(Request("GET", _root(api_version))), api_version)

    async def plurals(self, core: bool) -> dict[str, set[str] | None]:
        request = Request("GET", "/api" if core else "/apis", headers={"Accept": discovery.AGGREGATED})
        return discovery.decode_plurals(await self._transport.send(request))

    async def drops(self, kind: Kind, path: Sequence[str]) -> bool:
        request = Request("GET", f"/openapi/v3{_root(kind.api_version)}")
        return discovery.schema_drops(await self._transport.send(request), kind, path)

    async def page(self, resource: Resource, query: Query, token: str, limit: int, into: Listing) -> tuple[str, int]:
        """Adds one page of a list. Gives the token for the next one, and this one's bytes."""
        params: dict[str, str | int] = {
            "limit": limit,
            "labelSelector": query.labels,
            "fieldSelector": query.fields,
            "continue": token,
        }
        everywhere = f"{_root(resource.kind.api_version)}/{resource.plural}"
        request = Request(
            "GET",
            _path(resource, query.namespace) if query.namespace else everywhere,
            {key: value for key, value in params.items() if value},
            {"Accept": _METADATA_LIST if query.metadata_only else _JSON},
            max_answer=2 * PAGE_BYTES if limit > 1 else math.inf,
            quiet=query.sweeping,
        )
        content = await self._transport.send(request)
        items, next_token = decode_page(content, resource, query)
        if token and next_token == token:  # something in between ignores the query, and this would never end
            raise not_kubernetes()
        into.extend(items)
        return next_token, len(content)

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj:
        lightkube = self._lightkube
        answer = await lightkube.request(
            "get",
            lightkube.class_of(resource),
            name=_segment(name),
            namespace=_scope(resource, namespace),
            headers={"Accept": _METADATA if metadata_only else _JSON},
        )
        return received(answer, resource, metadata_only, managers=not metadata_only)

    async def create(self, resource: Resource, body: Obj, mode: WriteMode) -> Obj:
        return await self._write("post", resource, Ref.of(body), mode, obj=self._lightkube.class_of(resource)(body))

    async def replace(self, resource: Resource, body: Obj) -> Obj:
        obj = self._lightkube.class_of(resource)(body)
        return await self._write("put", resource, Ref.of(body), WriteMode.PLAIN, obj=obj)

    async def patch(self, resource: Resource, ref: Ref, patch: Obj, mode: WriteMode, *, status: bool = False) -> Obj:
        whole = self._lightkube.class_of(resource)
        return await self._write("patch", resource, ref, mode, res=whole.Status if status else whole, obj=patch)

    async def review(self, resource: Resource, spec: Obj) -> Obj:
        body = {"apiVersion": resource.kind.api_version, "kind": resource.kind.name, **({"spec": spec} if spec else {})}
        return await self._raw("POST", _path(resource, ""), body)

    async def delete(self, resource: Resource, ref: Ref, uid: str, version: str) -> None:
        path = f"{_path(resource, ref.namespace)}/{_segment(ref.name)}"
        # Without the policy, a Job's pods would be orphaned.
        options = {"preconditions": {"uid": uid, "resourceVersion": version}, "propagationPolicy": "Background"}
        if "kind" not in await self._raw("DELETE", path, options):
            raise not_kubernetes()

    async def _write(self, verb: str, resource: Resource, ref: Ref, mode: WriteMode, **request: Any) -> Obj:
        plain = mode is WriteMode.PLAIN
        answer = await self._lightkube.request(
            verb,
            name=_segment(ref.name),  # of a create too: what could not be addressed later is not made
            namespace=_scope(resource, ref.namespace),
            headers={
                "Content-Type": _MERGE_PATCH if verb == "patch" else _JSON,
                "Accept": _METADATA if plain else _JSON,
            },
            params=dict(mode.value),
            **request,
        )
        return received(answer, resource, managers=not plain)

    async def _raw(self, method: str, path: str, body: Obj) -> Obj:
        request = Request(method, path, headers={"Content-Type": _JSON}, body=msgspec.json.encode(body))
        return msgspec.json.decode(await self._transport.send(request), type=Obj)


def _segment(name: str) -> str:
    """lightkube puts names into the URL as they are, where `x#y` would address `x`."""
    try:
        return quote(path_segment(name), safe="")
    except ValueError as cause:
        raise Fault(Cause.REFUSED, str(cause)) from None


def _scope(resource: Resource, namespace: str) -> str | None:
    """Always explicit: to lightkube, no namespace means the context's."""
    return _segment(namespace) if resource.namespaced else None


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _path(resource: Resource, namespace: str) -> str:
    scope = f"/namespaces/{_segment(namespace)}" if resource.namespaced else ""
    return f"{_root(resource.kind.api_version)}{scope}/{resource.plural}"
