"""Holds the connections to all clusters. With their credentials and identities, they outlive a run."""

import asyncio
import resource
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence, Set
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple, NoReturn

from reconcilers.clusters.census import Member
from reconcilers.clusters.discovery import Discovery
from reconcilers.clusters.registries import Entry
from reconcilers.clusters.roster import LastSeen, Roster
from reconcilers.config.file import Config
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.client import Client
from reconcilers.kube.connection import Connection, Limits
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import Problem, Unreachable
from reconcilers.model.text import suggestion
from reconcilers.model.topology import Topology
from reconcilers.toolkit.settings import require_home

OnRequest = Callable[[str, str, str], None]  # gets the cluster, the method and the answer's code

OTHER_FILES = 128  # left for the lease, probes, credential plugins and whatever is being read


def socket_budget() -> int:
    """Each cluster gets an equal share, so that silent ones cannot take the sockets of the healthy."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = 1 << 20 if limit == resource.RLIM_INFINITY else limit
    return max(limit - OTHER_FILES, limit // 2)


class RunClusters(NamedTuple):
    """The clusters of one run. One that is never asked is never connected to."""

    topology: Topology
    clients: dict[str, Client]  # for those that are missing too
    members: Sequence[Member] = ()  # the same as the topology's names, and those that cannot be found just now
    problems: Sequence[Problem] = ()


class Fleet:
    def __init__(self, logins: Logins, on_request: OnRequest = lambda *_: None) -> None:
        self._logins, self._on_request, self._last_seen = logins, on_request, LastSeen()
        self._lingering: Roster | None = None  # of a run that has ended
        self._connections: dict[str, Connection] = {}  # by the name of a configured cluster, or an entry's key
        self._discovery = Discovery()
        self._found = 0  # how many entries share the sockets with the configured clusters

    async def aclose(self) -> None:
        await self._discovery.aclose()
        if self._lingering:
            await self._lingering.aclose()
        await self._keep_only(())

    @asynccontextmanager
    async def for_run(
        self, config: Config, endpoints: dict[str, Endpoint], gate: Gate, named: Set[str], *, patient: bool
    ) -> AsyncIterator[RunClusters]:
        """`named` are the clusters that are asked for by name. If it is patient, it waits for every entry's uid."""
        clients: dict[str, Client] = {}
        roster = Roster(config, endpoints, clients, self._last_seen)

        async def connect(name: str) -> Connection:
            return await self.connection(name, await roster.endpoint(name), self._limits(config))

        for name in config.topology.names:
            clients[name] = Client(name, partial(connect, name), gate, partial(roster.confirm, name))
        try:
            if config.discover:
                # A client of its own, so that a Secret that hangs does not give the home cluster up for its jobs.
                home = Client(name := require_home(config.topology), partial(connect, name), gate)
                yield await gate.unless_stopped(self._discover(config, home, clients, gate, named, patient))
            else:
                self._found = 0
                await asyncio.gather(self._discovery.aclose(), self._keep_only(clients))
                yield RunClusters(config.topology, clients)
        finally:
            # One roster at a time may go on, or an entry that answers more slowly than a run would never be heard.
            spent: Roster | None = roster
            if not (self._lingering and self._lingering.is_asking):
                spent, self._lingering = self._lingering, roster
            if spent:
                await spent.aclose()

    @property
    def has_learned(self) -> bool:
        return self._discovery.has_learned

    async def _discover(
        self, config: Config, home: Client, configured: Mapping[str, Client], gate: Gate, named: Set[str], patient: bool
    ) -> RunClusters:
        def dial(name: str, entry: Entry, confirm: Callable[[], Awaitable[None]] | None = None) -> Client:
            assert isinstance(entry.way, Endpoint)
            return Client(name, partial(self.connection, entry.key, entry.way, limits, entry.name), gate, confirm)

        entries, failures = await self._discovery.read(config, home, socket_budget() - len(configured))
        dialled = [entry for entry in entries if isinstance(entry.way, Endpoint)]
        self._found = max(len(dialled), self._found if failures else 0)
        limits = self._limits(config)
        asked = {entry.key: dial(entry.name, entry) for entry in dialled}
        await self._keep_only({*configured, *asked})
        asked |= {name: client for name, client in configured.items() if dialled and name != home.name}
        await self._discovery.identify(asked, entries, home.name, patient=patient)

        census = self._discovery.census(config, entries)
        topology, clients = census.topology(named, complete=not failures), dict(configured)
        claims = {m.identity.uid: m.name for m in reversed(census.members.values()) if m.identity and m.is_served}
        for member in census.members.values():
            if member.door and isinstance(member.door.way, str):
                clients[member.name] = _unreachable(member.name, member.door.way, gate)
            elif member.door:
                clients[member.name] = dial(member.name, member.door, partial(self._discovery.confirm, member, claims))
        clients |= {name: _unreachable(name, not_found(name, topology), gate) for name in topology.missing}
        return RunClusters(topology, clients, list(census.members.values()), [*failures, *census.problems])

    def _limits(self, config: Config) -> Limits:
        share = socket_budget() // (len(config.topology.names) + self._found)
        return Limits(config.timeout, min(config.concurrency, max(share, 1)), config.qps)

    async def _keep_only(self, keys: Iterable[str]) -> None:
        gone = [self._connections.pop(key) for key in self._connections.keys() - set(keys)]
        await asyncio.gather(*(connection.aclose() for connection in gone))

    async def connection(self, key: str, endpoint: Endpoint, limits: Limits, name: str = "") -> Connection:
        """Its requests are counted under the name, or else under the key."""
        known = self._connections.get(key)
        if known and known.endpoint == endpoint and known.limits == limits:
            known.allow_login()
            return known
        count = partial(self._on_request, name or key)
        self._connections[key] = fresh = Connection(endpoint, limits, count, self._logins)
        if known:
            await known.aclose()
        return fresh


def not_found(name: str, topology: Topology) -> str:
    if not topology.complete:
        return "no cluster of this name is found, as a source of discover cannot be read"
    return f"no cluster of this name is configured or found; {suggestion(name, [*topology.names, *topology.aliases])}"


def _unreachable(name: str, why: str, gate: Gate) -> Client:
    async def refuse() -> NoReturn:
        raise Unreachable(name, why)

    return Client(name, refuse, gate, refuse)
