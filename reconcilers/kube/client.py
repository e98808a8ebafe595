"""One cluster as a run sees it. Every request goes through here: gated, paced, retried and explained."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from enum import Enum, auto
from functools import partial
from typing import TypeVar

from reconcilers.kube.connection import PAGE_BYTES, PAGE_SIZE, Connection, WriteMode
from reconcilers.kube.faults import EXPECTED, Cause, Fault, classify
from reconcilers.kube.gate import Gate
from reconcilers.kube.retrying import RETRIES, retried
from reconcilers.model.listing import Listing
from reconcilers.model.objects import SECRET, Kind, Obj, Ref, Resource
from reconcilers.model.problems import ClusterError, ReadFailed, Stopped, Unreachable
from reconcilers.model.queries import Query

T = TypeVar("T")
Call = Callable[[Connection], Awaitable[T]]

HINT_TIMEOUT = 5  # seconds


class Urgency(Enum):
    """Of a write."""

    NONE = auto()
    REVOKING = auto()  # it takes something away, so it does not queue behind those that add
    FINISHING = auto()  # the second half of a replace, which not even a request to stop cuts off


class WriteFailed(ClusterError):
    def __init__(self, cluster: str, message: str, cause: Cause = Cause.REFUSED, code: int = 0) -> None:
        super().__init__(cluster, message, code)
        self.cause = cause


class Client:
    """A write gives the server's answer."""

    def __init__(
        self,
        name: str,
        connect: Callable[[], Awaitable[Connection]],
        gate: Gate,
        confirm: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.name, self._connect, self._gate, self._unconfirmed = name, connect, gate, confirm
        self._connection: Connection | None = None
        self._given_up = ""  # why, once the cluster is unreachable
        self._probing = asyncio.Lock()

    async def confirm(self) -> None:
        if self._unconfirmed:
            await self._unconfirmed()
            self._unconfirmed = None

    async def log_in(self) -> None:
        await self._read("log in", await self._send(Connection.log_in))

    async def address(self) -> str:
        return (await self._connected()).endpoint.address

    async def default_namespace(self) -> str:
        return (await self._connected()).endpoint.namespace or "default"

    async def version(self) -> str:
        return await self._read("get the version", await self._ask(Connection.version))

    async def review(self, resource: Resource, spec: Obj) -> Obj:
        """Asks the server about ourselves. It is a POST, but stores nothing."""
        return await self._read(f"ask for a {resource.kind.name}", await self._ask(lambda c: c.review(resource, spec)))

    async def api_versions(self) -> Sequence[str]:
        return await self._read("discover the API groups", await self._ask(Connection.api_versions))

    async def resources(self, api_version: str) -> Sequence[Resource]:
        answer = await self._ask(lambda c: c.resources(api_version))
        unknown = isinstance(answer, Fault) and answer.code == 404
        return [] if unknown else await self._read(f"discover {api_version}", answer)

    async def plurals(self, core: bool) -> Mapping[str, set[str] | None] | None:
        return await self._hint(lambda c: c.plurals(core))

    async def drops(self, kind: Kind, path: tuple[str, ...]) -> bool:
        return bool(await self._hint(lambda c: c.drops(kind, path)))

    async def list(self, resource: Resource, query: Query) -> Listing:
        """Each page is sized by the one before, so that large objects never come many at a time."""
        listing, token, restarts, limit = Listing(query.budget), "", 0, PAGE_BYTES // (query.object_size + 1)
        while True:
            limit = max(1, min(limit, PAGE_SIZE))
            page = partial(Connection.page, resource=resource, query=query, token=token, limit=limit, into=listing)
            match await self._ask(page, resource):
                case Fault(cause=Cause.TOO_LARGE):
                    limit //= 8
                case Fault(code=410) if token and restarts < RETRIES:  # the token has expired
                    listing, token, restarts = Listing(query.budget), "", restarts + 1
                case answer:
                    token, size = await self._read(f"list {resource.plural}", answer)
                    if not token:
                        return listing
                    limit = limit * PAGE_BYTES // size

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj | None:
        answer = await self._ask(lambda c: c.get(resource, name, namespace, metadata_only), resource)
        if isinstance(answer, Fault) and answer.cause is Cause.ABSENT:
            return None
        return await self._read(f"get {Ref(resource.kind.api_version, resource.kind.name, namespace, name)}", answer)

    async def create(
        self, resource: Resource, body: Obj, mode: WriteMode = WriteMode.PLAIN, urgency: Urgency = Urgency.NONE
    ) -> Obj:
        return await self._write("create", resource, lambda c: c.create(resource, body, mode), urgency)

    async def replace(self, resource: Resource, body: Obj) -> Obj:
        """The body must be as it was read, with its uid and resourceVersion."""
        return await self._write("update", resource, lambda c: c.replace(resource, body), Urgency.NONE)

    async def validate(self, resource: Resource, body: Obj) -> None:
        """Has the server check a create without storing it."""
        try:
            await self.create(resource, body, WriteMode.TRIAL)
        except WriteFailed as failure:
            if failure.cause is not Cause.STALE:  # a taken name is the last thing that it checks
                raise

    async def patch(
        self,
        resource: Resource,
        ref: Ref,
        version: str,
        patch: Obj,
        mode: WriteMode = WriteMode.PLAIN,
        urgency: Urgency = Urgency.NONE,
        status: bool = False,
    ) -> Obj:
        if not version:  # the server would take "" as leave to overwrite anything
            raise WriteFailed(self.name, "it was listed without a resourceVersion")
        body = patch | {"metadata": patch.get("metadata", {}) | {"resourceVersion": version}}
        return await self._write(
            "patch", resource, lambda c: c.patch(resource, ref, body, mode, status=status), urgency
        )

    async def amend(self, resource: Resource, obj: Obj, patch: Obj, urgency: Urgency) -> Obj:
        """For what stays true whoever has written since. It never lands on a successor of the same name."""
        body = patch | {"metadata": patch["metadata"] | {"uid": obj["metadata"]["uid"]}}
        return await self._write(
            "patch", resource, lambda c: c.patch(resource, Ref.of(obj), body, WriteMode.PLAIN), urgency
        )

    async def delete(self, resource: Resource, ref: Ref, uid: str, version: str, missing_ok: bool = False) -> None:
        answer = await self._ask(lambda c: c.delete(resource, ref, uid, version), resource, Urgency.REVOKING)
        if not (missing_ok and isinstance(answer, Fault) and answer.cause is Cause.ABSENT):
            await self._written("delete", answer)

    async def _write(self, verb: str, resource: Resource, call: Call[T], urgency: Urgency) -> T:
        return await self._written(verb, await self._ask(call, resource, urgency))

    async def _written(self, verb: str, answer: T | Fault) -> T:
        if not isinstance(answer, Fault):
            return answer
        await self._give_up_if_down(answer)
        gone = answer.cause is Cause.ABSENT and verb != "create"
        raise WriteFailed(self.name, f"cannot {verb} it: {answer}", Cause.STALE if gone else answer.cause, answer.code)

    async def _read(self, action: str, answer: T | Fault) -> T:
        if not isinstance(answer, Fault):
            return answer
        await self._give_up_if_down(answer)
        raise ReadFailed(self.name, f"cannot {action}: {answer}", answer.code)

    async def _hint(self, call: Call[T]) -> T | None:
        """A read that only improves a message. It gets one short try, and its failure costs nothing."""

        async def briefly(connection: Connection) -> T | None:
            with suppress(*EXPECTED):
                return await asyncio.wait_for(call(connection), HINT_TIMEOUT)
            return None

        answer = await self._send(briefly)
        return None if isinstance(answer, Fault) else answer

    async def _ask(self, call: Call[T], about: Resource | None = None, write: Urgency | None = None) -> T | Fault:
        return await retried(partial(self._send, call, about, write), self._pause)

    async def _give_up_if_down(self, fault: Fault) -> None:
        """Tells one bad request from a dead cluster, which must not cost a wait and an error for each object."""
        if fault.cause in (Cause.NO_CONNECTION, Cause.NO_ACCESS):
            await self._give_up(fault)
        if fault.cause in (Cause.BROKEN, Cause.TIMEOUT):
            async with self._probing:
                answer = await self._send(Connection.version)
                if isinstance(answer, Fault) and answer.cause not in (Cause.REFUSED, Cause.INVALID):
                    await self._give_up(fault)

    async def _give_up(self, fault: Fault) -> None:
        self._given_up = self._given_up or f"cannot reach {await self.address()}: {fault}"
        raise Unreachable(self.name, self._given_up)

    async def _connected(self) -> Connection:
        self._connection = self._connection or await self._connect()
        return self._connection

    async def _pause(self, seconds: float) -> None:
        await self._gate.pause(seconds)
        if self._gate.stop.is_set():
            raise Stopped

    async def _send(self, call: Call[T], about: Resource | None = None, write: Urgency | None = None) -> T | Fault:
        """A fault is returned, not raised, so that no traceback keeps hold of the request."""
        connection = await self._connected()
        if write:
            await self.confirm()
        finishing = write is Urgency.FINISHING
        async with connection.slots_for_adding if write is Urgency.NONE else nullcontext(), connection.slots:
            if not finishing and (delay := connection.delay()):
                await self._pause(delay)
            if self._given_up:
                raise Unreachable(self.name, self._given_up)
            try:
                if write:
                    await connection.log_in()  # first, as a slow plugin could outlast the lease
                    self._gate.admit_write(finishing=finishing)
                return await call(connection)
            except EXPECTED as failure:
                secret = about is not None and about.kind == SECRET
                fault = classify(failure, secret=secret, timeout=connection.limits.timeout)
        if fault.cause is Cause.TIMEOUT and not write:
            await self._give_up(fault)  # at once, before the reads that wait for a slot take their turn
        return fault
