"""Gives a run its access to one cluster. Every request goes through here: gated, paced, retried and explained.

`connection.py` makes each single attempt. A failed attempt travels through this module as a Fault in place of the
answer, and becomes a ClusterError only when no retry is left.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from enum import Enum, auto
from functools import partial
from typing import NoReturn, TypeVar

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
Subject = Kind | str  # what a request is about: a kind, or the API version that it discovers

HINT_TIMEOUT = 5  # seconds, for a read that only improves a message or tells whether the server answers at all
SERVING_TIMEOUT = 10  # seconds. Where there are several API servers, they wait for five before they serve a new CRD.


class Urgency(Enum):
    """This says whether a write goes before others."""

    NONE = auto()
    REVOKING = auto()  # it does not queue behind the writes that revoke nothing
    FINISHING = auto()  # the second half of a replace, which not even a request to stop cuts off


class WriteFailed(ClusterError):
    def __init__(self, cluster: str, message: str, cause: Cause = Cause.REFUSED, code: int = 0) -> None:
        super().__init__(cluster, message, code)
        self.cause = cause


class Client:
    """A client serves one cluster for one run. It is a `Reader`, and its writes give the server's answer."""

    def __init__(
        self,
        name: str,
        connect: Callable[[], Awaitable[Connection]],
        gate: Gate,
        confirm: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.name = name
        self.was_throttled = False  # the server has asked us to slow down, even if a retry then worked
        self._connect = connect
        self._gate = gate
        self._pending_confirmation = confirm
        self._connection: Connection | None = None
        self._why_unreachable = ""  # set once the cluster is given up
        self._hanging: dict[Subject, Fault] = {}  # what the run does not wait for again
        self._probing = asyncio.Lock()
        self._probing_after_read = asyncio.Lock()  # its waiters hold slots, which the holder of the other one needs

    def apart(self) -> "Client":
        """Gives a second client on the same connection. What that one gives up, this one still tries."""
        return Client(self.name, self._connect, self._gate, self._pending_confirmation)

    async def confirm(self) -> None:
        """Raises ClusterError if the cluster may be read, but not be worked on. One success holds for the run."""
        if self._pending_confirmation:
            await self._pending_confirmation()
            self._pending_confirmation = None

    async def knock(self) -> None:
        await self.version()

    async def log_in(self) -> None:
        answer = await self._attempt(Connection.log_in)
        await self._result_of_read("log in", answer)

    async def address(self) -> str:
        connection = await self._connected()
        return connection.endpoint.address

    async def default_namespace(self) -> str:
        connection = await self._connected()
        return connection.endpoint.namespace or "default"

    async def version(self) -> str:
        answer = await self._ask(Connection.version)
        return await self._result_of_read("get the version", answer)

    async def review(self, resource: Resource, spec: Obj) -> Obj:
        """Asks the server about ourselves. It is a POST, but stores nothing."""
        answer = await self._ask(lambda connection: connection.review(resource, spec))
        return await self._result_of_read(f"ask for a {resource.kind.name}", answer)

    async def api_versions(self) -> Sequence[str]:
        answer = await self._ask(Connection.api_versions)
        return await self._result_of_read("discover the API groups", answer)

    async def resources(self, api_version: str) -> Sequence[Resource]:
        answer = await self._ask(lambda connection: connection.resources(api_version), api_version)
        if isinstance(answer, Fault) and answer.code == 404:
            return []
        return await self._result_of_read(f"discover {api_version}", answer)

    async def once_served(self, kind: Kind) -> Resource | None:
        """Waits for the kind of a CRD that has just been written. It gives None if the server takes too long."""
        give_up = time.monotonic() + SERVING_TIMEOUT
        pause = 0.05
        while True:
            served = (resource for resource in await self.resources(kind.api_version) if resource.kind == kind)
            resource = next(served, None)
            if resource or time.monotonic() > give_up:
                return resource
            await self._pause(pause)
            pause = min(2 * pause, 0.5)

    async def plurals(self, core: bool) -> Mapping[str, set[str] | None] | None:
        return await self._hint(lambda connection: connection.plurals(core))

    async def drops(self, kind: Kind, path: tuple[str, ...]) -> bool:
        return bool(await self._hint(lambda connection: connection.drops(kind, path)))

    async def list(self, resource: Resource, query: Query) -> Listing:
        """Each page is sized by the one before, so that large objects never come many at a time."""
        listing = Listing(query.budget)
        token = ""
        restarts = 0
        limit = PAGE_BYTES // (query.object_size + 1)
        while True:
            limit = max(1, min(limit, PAGE_SIZE))
            call = partial(Connection.page, resource=resource, query=query, token=token, limit=limit, into=listing)
            match await self._ask(call, resource.kind):
                case Fault(cause=Cause.TOO_LARGE):
                    limit //= 8
                case Fault(code=410) if token and restarts < RETRIES:  # the token has expired
                    listing = Listing(query.budget)
                    token = ""
                    restarts += 1
                case answer:
                    page = await self._result_of_read(f"list {resource.plural}", answer)
                    if not page.next_token:
                        return listing
                    token = page.next_token
                    limit = limit * PAGE_BYTES // page.size

    async def get(self, resource: Resource, name: str, namespace: str, metadata_only: bool) -> Obj | None:
        answer = await self._ask(
            lambda connection: connection.get(resource, name, namespace, metadata_only), resource.kind
        )
        if _is_absent(answer):
            return None
        return await self._result_of_read(f"get {Ref.to(resource.kind, name, namespace)}", answer)

    async def create(
        self, resource: Resource, body: Obj, mode: WriteMode = WriteMode.PLAIN, urgency: Urgency = Urgency.NONE
    ) -> Obj:
        answer = await self._ask(lambda connection: connection.create(resource, body, mode), resource.kind, urgency)
        return await self._result_of_write("create", answer)

    async def replace(self, resource: Resource, body: Obj) -> Obj:
        """The body must be as it was read, with its uid and resourceVersion."""
        answer = await self._ask(lambda connection: connection.replace(resource, body), resource.kind, Urgency.NONE)
        return await self._result_of_write("update", answer)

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
        """Patches an object, but only if it still has this version."""
        if not version:  # the server would take "" as permission to overwrite anything
            raise WriteFailed(self.name, "it was listed without a resourceVersion")
        metadata = patch.get("metadata", {}) | {"resourceVersion": version}
        body = patch | {"metadata": metadata}
        answer = await self._ask(
            lambda connection: connection.patch(resource, ref, body, mode, status=status), resource.kind, urgency
        )
        return await self._result_of_write("patch", answer)

    async def amend(self, resource: Resource, obj: Obj, patch: Obj, urgency: Urgency) -> Obj:
        """Patches an object whatever its version, which suits a patch that stays right whoever has written since.

        It never lands on a later object of the same name.
        """
        metadata = patch["metadata"] | {"uid": obj["metadata"]["uid"]}
        body = patch | {"metadata": metadata}
        answer = await self._ask(
            lambda connection: connection.patch(resource, Ref.of(obj), body, WriteMode.PLAIN), resource.kind, urgency
        )
        return await self._result_of_write("patch", answer)

    async def delete(
        self,
        resource: Resource,
        ref: Ref,
        uid: str,
        version: str,
        urgency: Urgency = Urgency.NONE,
        missing_ok: bool = False,
    ) -> None:
        answer = await self._ask(
            lambda connection: connection.delete(resource, ref, uid, version), resource.kind, urgency
        )
        if missing_ok and _is_absent(answer):
            return
        await self._result_of_write("delete", answer)

    async def _hint(self, call: Call[T]) -> T | None:
        """Makes a read that only improves a message. It gets one short try, and its failure costs nothing."""

        async def briefly(connection: Connection) -> T | None:
            with suppress(*EXPECTED):
                return await asyncio.wait_for(call(connection), HINT_TIMEOUT)
            return None

        answer = await self._attempt(briefly)
        return None if isinstance(answer, Fault) else answer

    async def _ask(self, call: Call[T], about: Subject | None = None, urgency: Urgency | None = None) -> T | Fault:
        """Makes a request, with retries. Every write has an urgency, and no read has one."""
        return await retried(partial(self._attempt, call, about, urgency), self._pause)

    async def _attempt(self, call: Call[T], about: Subject | None = None, urgency: Urgency | None = None) -> T | Fault:
        """Makes a request once. A fault is returned, not raised, so that no traceback keeps hold of the request."""
        is_write = urgency is not None
        finishing = urgency is Urgency.FINISHING
        connection = await self._connected()
        if is_write:
            await self.confirm()
        slot_of_others = connection.slots_for_others if urgency is Urgency.NONE else nullcontext()
        async with slot_of_others, connection.slots:
            delay = 0 if finishing else connection.delay()
            if delay:
                await self._pause(delay)
            if self._why_unreachable:
                raise Unreachable(self.name, self._why_unreachable)
            if about and about in self._hanging and not is_write:
                return self._hanging[about]
            try:
                if is_write:
                    await connection.log_in()  # first, as a slow plugin could outlast the lease
                    self._gate.admit_write(finishing=finishing)
                return await call(connection)
            except EXPECTED as failure:
                fault = classify(failure, secret=about == SECRET, timeout=connection.limits.timeout)
            if fault.code == 429 or fault.retry_after:
                self.was_throttled = True
            if not is_write and fault.cause in (Cause.TIMEOUT, Cause.WEBHOOK):
                # The slot is kept until this is settled, or the reads that wait for one would hang in their turn.
                return await self._wait_no_more(connection, about, fault)
        return fault

    async def _wait_no_more(self, connection: Connection, about: Subject | None, fault: Fault) -> Fault:
        """After a read that hung, gives up its subject for the run, or the whole cluster if that is silent too."""
        if about is None:
            await self._give_up(fault)
        if fault.cause is Cause.TIMEOUT:
            async with self._probing_after_read:
                if self._why_unreachable or not await _answers_at_once(connection):
                    await self._give_up(fault)
            fault = Fault(Cause.HANGS, f"{fault}, although the server answers other requests")
        self._hanging[about] = fault
        return fault

    async def _result_of_read(self, action: str, answer: T | Fault) -> T:
        """Passes an answer on, and raises a ClusterError for a fault."""
        if not isinstance(answer, Fault):
            return answer
        await self._give_up_if_down(answer)
        raise ReadFailed(self.name, f"cannot {action}: {answer}", answer.code)

    async def _result_of_write(self, verb: str, answer: T | Fault) -> T:
        """Passes an answer on, and raises a ClusterError for a fault."""
        if not isinstance(answer, Fault):
            return answer
        await self._give_up_if_down(answer)
        has_gone = answer.cause is Cause.ABSENT and verb != "create"
        cause = Cause.STALE if has_gone else answer.cause
        raise WriteFailed(self.name, f"cannot {verb} it: {answer}", cause, answer.code)

    async def _give_up_if_down(self, fault: Fault) -> None:
        """Tells one bad request from a dead cluster, which must not cost a wait and an error for each object."""
        if fault.cause in (Cause.NO_CONNECTION, Cause.NO_ACCESS):
            await self._give_up(fault)
        if fault.cause in (Cause.BROKEN, Cause.TIMEOUT):
            async with self._probing:
                answer = await self._attempt(Connection.version)
                if isinstance(answer, Fault) and not _is_an_answer(answer):
                    await self._give_up(fault)

    async def _give_up(self, fault: Fault) -> NoReturn:
        if not self._why_unreachable:
            self._why_unreachable = f"cannot reach {await self.address()}: {fault}"
        raise Unreachable(self.name, self._why_unreachable)

    async def _connected(self) -> Connection:
        if not self._connection:
            self._connection = await self._connect()
        return self._connection

    async def _pause(self, seconds: float) -> None:
        await self._gate.pause(seconds)
        if self._gate.stop.is_set():
            raise Stopped


async def _answers_at_once(connection: Connection) -> bool:
    try:
        await asyncio.wait_for(connection.version(), HINT_TIMEOUT)
    except EXPECTED as failure:
        return _is_an_answer(classify(failure, secret=False, timeout=HINT_TIMEOUT))
    return True


def _is_an_answer(fault: Fault) -> bool:
    """A server that refuses to give its version is up all the same."""
    return fault.cause in (Cause.REFUSED, Cause.INVALID)


def _is_absent(answer: object) -> bool:
    return isinstance(answer, Fault) and answer.cause is Cause.ABSENT
