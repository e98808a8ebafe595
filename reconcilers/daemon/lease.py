"""Elects the one process that may write, by polling a Lease with client-go's rules. The gate asks before each write.

The server enforces nothing: only a write that carried the version just read grants or extends leadership.
Expiry is counted on our own clock, from when we last saw the record change, so clocks need not agree.
The Lease is polled from a thread and a connection of its own, so that no run's planning or requests can delay it.
"""

import asyncio
import logging
import math
import secrets
import socket
import threading
import time
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from reconcilers.clusters.fleet import Fleet, OnRequest
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.client import Client, WriteFailed
from reconcilers.kube.connection import Limits
from reconcilers.kube.faults import Cause
from reconcilers.kube.gate import Gate
from reconcilers.model.objects import BUILT_IN, LEASE, Obj, Ref, new
from reconcilers.model.problems import ClusterError, Problem, Stopped, error
from reconcilers.model.text import unexpected
from reconcilers.startup.setup import Setup
from reconcilers.toolkit.settings import require_home

log = logging.getLogger(__name__)

# These three are parts of the lease's duration.
POLL_EVERY = 1 / 6
POLL_TIMEOUT = 1 / 3
WRITE_FOR = 2 / 3  # The last third is the margin for writes that are already under way.

CHECK_SECONDS = 0.05  # between looks at what the other thread has found
MAX_RELEASE_SECONDS = 5


class Leadership:
    """Knows whether this process may write. With no lease configured, it always may."""

    def __init__(self, logins: Logins, on_request: OnRequest = lambda *_: None) -> None:
        self._new_fleet = partial(Fleet, logins, on_request)
        self._election: _Election | None = None

    async def aclose(self) -> None:
        if self._election:
            await asyncio.to_thread(self._election.resign)

    async def follow(self, setup: Setup) -> None:
        """Takes part in the election that the configuration names now."""
        if self._election and self._election.ref == setup.lease:
            self._election.setup = setup
        else:
            await self.aclose()
            self._election = _Election(setup.lease, setup, self._new_fleet()) if setup.lease else None

    def is_leader(self) -> bool:
        return not self._election or time.monotonic() < self._election.write_until

    async def wait(self, seconds: float, gate: Gate) -> bool:
        """Waits to become the leader, and tells whether it has. However short the time, it waits for the first poll."""
        deadline = time.monotonic() + seconds
        while self._election and not self.is_leader():
            has_polled = self._election.obstacle is not None
            if gate.stop.is_set() or (has_polled and time.monotonic() >= deadline):
                return self.is_leader()
            await gate.pause(CHECK_SECONDS)
        return True

    @property
    def obstacle(self) -> Problem | None:
        """Gives the reason why this process is not the leader, if it is not."""
        if self._election and not self.is_leader():
            return self._election.obstacle
        return None

    @property
    def held_by_another(self) -> bool:
        return bool(self._election and self._election.held_by_another and not self.is_leader())


class _LastSeen(NamedTuple):
    record: Obj  # the Lease's spec
    changed_at: float  # when we saw it change, on our own clock


class _Election:
    """Takes part in the election for one Lease, in a thread that runs from its creation until `resign`."""

    def __init__(self, ref: Ref, setup: Setup, fleet: Fleet) -> None:
        self.ref = ref
        self.setup = setup
        self.write_until = 0.0
        self.held_by_another = False
        self.obstacle: Problem | None = None  # None until the first poll has ended
        self._fleet = fleet
        self._identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._last_seen = _LastSeen(record={}, changed_at=0.0)
        self._event_loop = asyncio.new_event_loop()
        self._resigned = Gate(dry_run=False)
        self._thread = threading.Thread(
            target=self._event_loop.run_until_complete, args=(self._take_part(),), daemon=True
        )
        self._thread.start()

    @property
    def _duration(self) -> float:
        assert self.setup.config.lease
        return self.setup.config.lease.duration

    def resign(self) -> None:
        """Ends the polling, and blocks until the thread has ended."""
        self._event_loop.call_soon_threadsafe(self._resigned.stop.set)
        self._thread.join()
        self._event_loop.close()

    async def _take_part(self) -> None:
        async with aclosing(self._fleet):
            with suppress(Stopped):
                await self._resigned.unless_stopped(self._poll_forever())
            self.write_until = 0
            with suppress(ClusterError, TimeoutError):
                await self._release()

    async def _poll_forever(self) -> None:
        while True:
            try:
                client = self._client()
                await client.log_in()  # which has a limit of its own, as a person may be at it
                async with asyncio.timeout(self._duration * POLL_TIMEOUT):
                    await self._poll(client)
            except WriteFailed as failure:
                self._note_failed_write(failure)
            except (ClusterError, TimeoutError) as failure:
                cause = str(failure) or "no answer in time"
                self._note_obstacle(f"cannot be taken or renewed: {cause}")
            except Exception as bug:
                self._note_obstacle(f"cannot be taken or renewed: {unexpected(bug)}")
            await asyncio.sleep(self._duration * POLL_EVERY)

    async def _poll(self, client: Client) -> None:
        live = await self._get(client)
        if live and _record_of(live) != self._last_seen.record:
            self._last_seen = _LastSeen(_record_of(live), changed_at=time.monotonic())
        if holder := self._other_holder():
            self.write_until = 0
            self._note_obstacle(f"is held by {holder}", held_by_another=True)
        else:
            await self._take_or_renew(client, live)

    def _other_holder(self) -> str | None:
        """Gives the other process that holds the lease, unless its time has run out.

        It goes by the record that was last seen: if the Lease was deleted, its holder may not have noticed yet.
        """
        record, changed_at = self._last_seen
        holder: str | None = record.get("holderIdentity")
        if not holder or holder == self._identity:
            return None
        expires_at = changed_at + record.get("leaseDurationSeconds", self._duration)
        return holder if time.monotonic() < expires_at else None

    async def _take_or_renew(self, client: Client, live: Obj | None) -> None:
        before = _record_of(live)
        is_taking = before.get("holderIdentity") != self._identity
        sent_at = time.monotonic()
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")  # exactly six decimals
        record = before | {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": math.ceil(self._duration),
            "renewTime": now,
        }
        if is_taking:
            record["acquireTime"] = now
            record["leaseTransitions"] = before.get("leaseTransitions", -1) + 1

        if live:
            await client.replace(BUILT_IN[LEASE], live | {"spec": record})
        else:
            await client.create(BUILT_IN[LEASE], new(LEASE, self.ref.name, self.ref.namespace, spec=record))

        self._last_seen = _LastSeen(record, changed_at=sent_at)
        self.write_until = sent_at + self._duration * WRITE_FOR
        self._note_obstacle("was not renewed in time")  # which is so if write_until passes with no other word
        if is_taking:
            log.info("leading as %s, with %s", self._identity, self.ref)

    async def _release(self) -> None:
        """Hands over at once, instead of leaving the next leader to wait the lease out."""
        async with asyncio.timeout(min(self._duration * POLL_TIMEOUT, MAX_RELEASE_SECONDS)):
            client = self._client()
            live = await self._get(client)
            if live and _record_of(live).get("holderIdentity") == self._identity:
                record = _record_of(live) | {"holderIdentity": ""}
                await client.replace(BUILT_IN[LEASE], live | {"spec": record})

    async def _get(self, client: Client) -> Obj | None:
        return await client.get(BUILT_IN[LEASE], self.ref.name, self.ref.namespace, metadata_only=False)

    def _client(self) -> Client:
        """Gives a client for the home cluster. It has a gate of its own, as a lease is released after the stop."""
        home = require_home(self.setup.config.topology)
        limits = Limits(self.setup.config.timeout)
        connect = partial(self._fleet.connection, home, self.setup.endpoints[home], limits)
        return Client(home, connect, Gate(dry_run=False))

    def _note_failed_write(self, failure: WriteFailed) -> None:
        if failure.cause is Cause.STALE:
            self._note_obstacle("was taken by another process a moment ago", held_by_another=True)
        elif failure.cause is Cause.NO_NAMESPACE:
            self._note_obstacle("cannot be taken: its namespace does not exist")
        else:
            self._note_obstacle(f"cannot be taken or renewed: {failure}")

    def _note_obstacle(self, what: str, *, held_by_another: bool = False) -> None:
        message = f"{self.ref} {what}"
        problem = error("LeaseHeld", message) if held_by_another else error("LeaseFailed", message)
        self.obstacle = problem.on(require_home(self.setup.config.topology))
        self.held_by_another = held_by_another


def _record_of(lease: Obj | None) -> Obj:
    if not lease:
        return {}
    return lease.get("spec") or {}
