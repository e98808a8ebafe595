"""Leader election by polling a Lease, with client-go's rules.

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

# As parts of the duration. The last third is the margin for writes that are already under way.
POLL, PATIENCE, WRITE_FOR = 1 / 6, 1 / 3, 2 / 3
GLANCE = 0.05  # seconds between looks at what the other thread has found


class Leadership:
    """Whether this process may write. With no lease configured, it always may."""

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

    def holds(self) -> bool:
        return not self._election or time.monotonic() < self._election.write_until

    async def wait(self, seconds: float, gate: Gate) -> bool:
        """Waits to become the leader. However short the time, it lasts until the lease has been looked at."""
        give_up = time.monotonic() + seconds
        while self._election and not self.holds():
            if gate.stop.is_set() or (self._election.obstacle and time.monotonic() >= give_up):
                return self.holds()
            await gate.pause(GLANCE)
        return True

    @property
    def obstacle(self) -> Problem | None:
        """Why we are not the leader."""
        return self._election.obstacle if self._election and not self.holds() else None

    @property
    def held_by_another(self) -> bool:
        return bool(self._election and self._election.held_by_another and not self.holds())


class _Election:
    def __init__(self, ref: Ref, setup: Setup, fleet: Fleet) -> None:
        self.ref, self.setup, self._fleet = ref, setup, fleet
        self.write_until = 0.0
        self.held_by_another = False
        self.obstacle: Problem | None = None  # None until the first poll has ended
        self._identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._seen: tuple[Obj, float] = ({}, 0.0)  # the record, and when it last changed
        self._loop = asyncio.new_event_loop()
        self._resigned = Gate(dry_run=False)
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(self._take_part(),), daemon=True)
        self._thread.start()

    @property
    def _duration(self) -> float:
        assert self.setup.config.lease
        return self.setup.config.lease.duration

    def resign(self) -> None:
        self._loop.call_soon_threadsafe(self._resigned.stop.set)
        self._thread.join()
        self._loop.close()

    async def _take_part(self) -> None:
        async with aclosing(self._fleet):
            with suppress(Stopped):
                await self._resigned.unless_stopped(self._campaign())
            # Hands over at once, instead of leaving the next leader to wait the lease out.
            self.write_until = 0
            with suppress(ClusterError, TimeoutError):
                async with asyncio.timeout(min(self._duration * PATIENCE, 5)):
                    client = self._client()
                    if (live := await self._get(client)) and _holder(live) == self._identity:
                        await client.replace(BUILT_IN[LEASE], live | {"spec": live["spec"] | {"holderIdentity": ""}})

    async def _campaign(self) -> None:
        while True:
            try:
                await (client := self._client()).log_in()  # which has a limit of its own, as a person may be at it
                async with asyncio.timeout(self._duration * PATIENCE):
                    await self._poll(client)
            except WriteFailed as failure:
                if failure.cause is Cause.STALE:
                    self._blame("was taken by another process a moment ago", held=True)
                elif failure.cause is Cause.NO_NAMESPACE:
                    self._blame("cannot be taken: its namespace does not exist")
                else:
                    self._blame(f"cannot be taken or renewed: {failure}")
            except (ClusterError, TimeoutError) as failure:
                self._blame(f"cannot be taken or renewed: {str(failure) or 'no answer in time'}")
            except Exception as bug:
                self._blame(f"cannot be taken or renewed: {unexpected(bug)}")
            await asyncio.sleep(self._duration * POLL)

    async def _poll(self, client: Client) -> None:
        live = await self._get(client)
        record: Obj = (live or {}).get("spec") or {}
        if live and record != self._seen[0]:
            self._seen = record, time.monotonic()
        # If the Lease was deleted, its last holder may not have noticed yet.
        last, changed = self._seen
        holder = last.get("holderIdentity") or self._identity
        if holder != self._identity and time.monotonic() < changed + last.get("leaseDurationSeconds", self._duration):
            self.write_until = 0
            self._blame(f"is held by {holder}", held=True)
            return

        sent, now = time.monotonic(), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")  # exactly six decimals
        ours = {"holderIdentity": self._identity, "leaseDurationSeconds": math.ceil(self._duration), "renewTime": now}
        if taking := record.get("holderIdentity") != self._identity:
            ours |= {"acquireTime": now, "leaseTransitions": record.get("leaseTransitions", -1) + 1}
        if live:
            await client.replace(BUILT_IN[LEASE], live | {"spec": record | ours})
        else:
            await client.create(BUILT_IN[LEASE], new(LEASE, self.ref.name, self.ref.namespace, spec=ours))
        self._seen, self.write_until = (record | ours, sent), sent + self._duration * WRITE_FOR
        self._blame("was not renewed in time")  # which is so if write_until passes with no other word
        if taking:
            log.info("leading as %s, with %s", self._identity, self.ref)

    async def _get(self, client: Client) -> Obj | None:
        return await client.get(BUILT_IN[LEASE], self.ref.name, self.ref.namespace, metadata_only=False)

    def _client(self) -> Client:
        """It has a gate of its own, as a lease is released after the stop."""
        home, limits = require_home(self.setup.config.topology), Limits(self.setup.config.timeout)
        return Client(home, partial(self._fleet.connection, home, self.setup.endpoints[home], limits), Gate(False))

    def _blame(self, what: str, *, held: bool = False) -> None:
        problem = error("LeaseHeld", f"{self.ref} {what}") if held else error("LeaseFailed", f"{self.ref} {what}")
        self.obstacle, self.held_by_another = problem.on(require_home(self.setup.config.topology)), held


def _holder(lease: Obj) -> str:
    return (lease.get("spec") or {}).get("holderIdentity") or ""
