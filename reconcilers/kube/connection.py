"""Builds the requests that we make of an API server, and tries each once. `client.py` does the retrying.

lightkube gets, creates, patches and replaces. It has no discovery and no preconditions on a delete,
and takes any `items` for a list, so those go raw over the same transport.
"""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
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

PAGE_SIZE = 500  # objects, unless they come to more than PAGE_BYTES
PAGE_BYTES = 4 * 1024 * 1024
_JSON = "application/json"
_MERGE_PATCH = "application/merge-patch+json"
# Some gateways know only whole objects. All but the metadata is then dropped as it is decoded.
_METADATA = f"{_JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{_JSON}"
_METADATA_LIST = f"{_JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{_JSON}"


class WriteMode(Enum):
    """This says how the server is to treat a write. Each value is the parameters that ask for it."""

    PLAIN = ()  # only the metadata comes back, which spares the echo of a large bundle or of a key
    PLAIN_TRIAL = (("dryRun", "All"),)  # the same, but nothing is stored
    STRICT = (("fieldValidation", "Strict"),)  # an unknown field is an error, and the whole object comes back
    TRIAL = (("fieldValidation", "Strict"), ("dryRun", "All"))


class Limits(msgspec.Struct, frozen=True):
    timeout: float = 30
    concurrency: int = 16
    qps: float = 0
    kept_open: int = 16  # connections, between passes


def share_of_others(concurrency: int) -> int:
    """One slot stays free for reads and for revocations, however many other writes hang."""
    return max(concurrency - 1, 1)


class Page(NamedTuple):
    """This is what one page of a list tells about how to ask for the next."""

    next_token: str  # empty after the last page
    size: int  # bytes


class Connection:
    """A connection leads to one API server as one user. It outlives a pass, and holds no object."""

    def __init__(self, endpoint: Endpoint, limits: Limits, count: Callable[[str, str], None], logins: Logins) -> None:
        self.endpoint = endpoint
        self.limits = limits
        self.slots = asyncio.Semaphore(limits.concurrency)
        self.slots_for_others = asyncio.Semaphore(share_of_others(limits.concurrency))
        self._next_turn = 0.0
        self._transport = Transport(endpoint, limits.timeout, limits.kept_open, count, logins)

    @cached_property
    def _lightkube(self) -> "Lightkube":
        """Loads lightkube on first use: that would take a fifth of a settled run, which often sends only lists."""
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
        content = await self._transport.send(Request("GET", "/version"))
        answer = msgspec.json.decode(content, type=Obj)
        return str(answer.get("gitVersion", "unknown"))

    async def api_versions(self) -> list[str]:
        content = await self._transport.send(Request("GET", "/apis"))
        return discovery.decode_api_versions(content)

    async def resources(self, api_version: str) -> list[Resource]:
        content = await self._transport.send(Request("GET", _root(api_version)))
        return discovery.decode_resources(content, api_version)

    async def plurals(self, core: bool) -> dict[str, set[str] | None]:
        path = "/api" if core else "/apis"
        content = await self._transport.send(Request("GET", path, headers={"Accept": discovery.AGGREGATED}))
        return discovery.decode_plurals(content)

    async def drops(self, kind: Kind, path: Sequence[str]) -> bool:
        content = await self._transport.send(Request("GET", f"/openapi/v3{_root(kind.api_version)}"))
        return discovery.schema_drops(content, kind, path)

    async def page(self, resource: Resource, query: Query, token: str, limit: int, into: Listing) -> Page:
        """Reads one page of a list, and adds its objects to the listing."""
        content = await self._transport.send(_page_request(resource, query, token, limit))
        items, next_token = decode_page(content, resource, query)
        if token and next_token == token:  # something in between ignores the query, and this would never end
            raise not_kubernetes()
        into.extend(items)
        return Page(next_token, len(content))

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
        obj = self._lightkube.class_of(resource)(body)
        return await self._write("post", resource, Ref.of(body), mode, obj=obj)

    async def replace(self, resource: Resource, body: Obj) -> Obj:
        obj = self._lightkube.class_of(resource)(body)
        return await self._write("put", resource, Ref.of(body), WriteMode.PLAIN, obj=obj)

    async def patch(self, resource: Resource, ref: Ref, patch: Obj, mode: WriteMode, *, status: bool = False) -> Obj:
        whole = self._lightkube.class_of(resource)
        target = whole.Status if status else whole
        return await self._write("patch", resource, ref, mode, res=target, obj=patch)

    async def review(self, resource: Resource, spec: Obj) -> Obj:
        body: Obj = {"apiVersion": resource.kind.api_version, "kind": resource.kind.name}
        if spec:
            body["spec"] = spec
        return await self._raw("POST", _path(resource, ""), body)

    async def delete(self, resource: Resource, ref: Ref, uid: str, version: str) -> None:
        path = f"{_path(resource, ref.namespace)}/{_segment(ref.name)}"
        # Without the policy, a Job's pods would be orphaned.
        options = {"preconditions": {"uid": uid, "resourceVersion": version}, "propagationPolicy": "Background"}
        answer = await self._raw("DELETE", path, options)
        if "kind" not in answer:
            raise not_kubernetes()

    async def _write(self, verb: str, resource: Resource, ref: Ref, mode: WriteMode, **request: Any) -> Obj:
        plain = mode in (WriteMode.PLAIN, WriteMode.PLAIN_TRIAL)
        answer = await self._lightkube.request(
            verb,
            name=_segment(ref.name),  # checked for a create too, so that nothing is made that cannot be addressed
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
        content = await self._transport.send(request)
        return msgspec.json.decode(content, type=Obj)


def _page_request(resource: Resource, query: Query, token: str, limit: int) -> Request:
    params: dict[str, str | int] = {
        "limit": limit,
        "labelSelector": query.labels,
        "fieldSelector": query.fields,
        "continue": token,
    }
    in_all_namespaces = f"{_root(resource.kind.api_version)}/{resource.plural}"
    return Request(
        "GET",
        _path(resource, query.namespace) if query.namespace else in_all_namespaces,
        params={key: value for key, value in params.items() if value},
        headers={"Accept": _METADATA_LIST if query.metadata_only else _JSON},
        max_answer=2 * PAGE_BYTES if limit > 1 else math.inf,  # a page of one object cannot be made smaller
        quiet=query.sweeping,
    )


def _segment(name: str) -> str:
    """Checks and quotes a name for a URL. lightkube would put it in as it is, and `x#y` would then address `x`."""
    try:
        return quote(path_segment(name), safe="")
    except ValueError as cause:
        raise Fault(Cause.REFUSED, str(cause)) from None


def _scope(resource: Resource, namespace: str) -> str | None:
    """Gives the namespace for lightkube, which would take the context's for a namespaced kind if it got none."""
    return _segment(namespace) if resource.namespaced else None


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _path(resource: Resource, namespace: str) -> str:
    scope = f"/namespaces/{_segment(namespace)}" if resource.namespaced else ""
    return f"{_root(resource.kind.api_version)}{scope}/{resource.plural}"
