"""Gives each run its clusters, with a client for each. Start reading this package here.

A client lasts for one run. The connections under the clients, with their credentials, outlive it, and so does what is
known of each cluster's identity. The registries' entries serve further runs only as far as `Recall` allows.
"""

import asyncio
import resource
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence, Set
from contextlib import aclosing, asynccontextmanager
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, NoReturn

from reconcilers.clusters.census import Census, Member
from reconcilers.clusters.configured import CannotReach
from reconcilers.clusters.discovery import Discovery
from reconcilers.clusters.registries import Registration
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
IDLE_SOCKETS = 96  # of all clusters together, as each may take half a megabyte. Every cluster keeps at least one.
_FILES_IF_UNLIMITED = 1 << 20


class Recall(Enum):
    """This says how much of the fleet a run takes from the runs before it, which `interval: auto` makes many of.

    Whatever it takes, a discovered cluster is asked which one it is before it is worked on.
    """

    NOTHING = auto()
    IDENTITIES = auto()  # it reads the registries, and asks the entries only if one of them is new
    ENTRIES = auto()  # it reads no registry either


class Reading(NamedTuple):
    """This is what one reading of the registries gave, and how it went."""

    entries: Sequence[Registration] = ()
    failures: Sequence[Problem] = ()
    seconds: float = 0
    is_strained: bool = False  # one could not be read, or the home cluster asked us to slow down


class RunClusters(NamedTuple):
    """These are the clusters of one run. One that is never asked is never connected to."""

    topology: Topology
    clients: dict[str, Client]  # for the topology's missing names too
    members: Sequence[Member] = ()  # with `discover`: the topology's clusters, and those whose registry is silent
    problems: Sequence[Problem] = ()
    reading: Reading = Reading()  # the last one, of the registries

    def clients_apart(self) -> dict[str, Client]:
        return {name: client.apart() for name, client in self.clients.items()}


class Fleet:
    """A fleet holds the connections to all clusters, from one run to the next."""

    def __init__(self, logins: Logins, on_request: OnRequest = lambda *_: None) -> None:
        self._logins = logins
        self._on_request = on_request
        self._connections: dict[str, Connection] = {}  # by the name of a configured cluster, or an entry's key
        self._last_seen = LastSeen()
        self._discovery = Discovery()
        self._reading = Reading()  # the last one
        self._discovered_count = 0  # how many entries share the sockets with the configured clusters

    async def aclose(self) -> None:
        await self._discovery.aclose()
        await self._last_seen.aclose()
        await self._close_all_but(())

    @property
    def has_learned(self) -> bool:
        """Tells whether an entry that the last run did not wait for has said since which cluster it is."""
        return self._discovery.has_learned

    @asynccontextmanager
    async def for_run(
        self,
        config: Config,
        endpoints: dict[str, Endpoint],
        gate: Gate,
        named: Set[str],
        *,
        patient: bool,
        recall: Recall = Recall.NOTHING,
    ) -> AsyncIterator[RunClusters]:
        """Gives the clusters of one run, which may overlap with others.

        `endpoints` has the local endpoints, and `named` the clusters that are asked for by name. If it is patient, it
        waits for the uid of every discovered entry.
        """
        await self._last_seen.keep_only(config.topology.names)
        clients: dict[str, Client] = {}
        async with aclosing(Roster(config, endpoints, clients, self._last_seen)) as roster:

            async def connect(name: str) -> Connection:
                return await self.connection(name, await roster.endpoint(name), self._limits(config))

            for name in config.topology.names:
                clients[name] = Client(name, partial(connect, name), gate, partial(roster.confirm, name))
            if config.discover:
                # A client of its own, so that a Secret that hangs does not give the home cluster up for its jobs.
                home_name = require_home(config.topology)
                home = Client(home_name, partial(connect, home_name), gate)
                if recall is not Recall.ENTRIES:
                    await gate.unless_stopped(self._discover(config, home, clients, gate, patient, recall))
                yield self._found(config, clients, gate, named, recall)
            else:
                # The key `discover` may have been there before the configuration was reloaded.
                self._discovered_count = 0
                self._reading = Reading()
                await asyncio.gather(self._discovery.aclose(), self._close_all_but(clients))
                yield RunClusters(config.topology, clients)

    async def _discover(
        self, config: Config, home: Client, configured: Mapping[str, Client], gate: Gate, patient: bool, recall: Recall
    ) -> None:
        """Reads the registries, and asks their entries which clusters they are."""
        started = time.monotonic()
        entries, failures = await self._discovery.read(config, home, max_entries=socket_budget() - len(configured))
        reading = Reading(entries, failures, time.monotonic() - started, bool(failures) or home.was_throttled)
        reachable = [entry for entry in entries if entry.endpoint]
        if failures:  # the clusters of a silent registry keep their share of the sockets
            self._discovered_count = max(len(reachable), self._discovered_count)
        else:
            self._discovered_count = len(reachable)
        limits = self._limits(config)

        to_ask = {entry.key: self._client_through(entry, entry.name, limits, gate) for entry in reachable}
        await self._close_all_but({*configured, *to_ask})
        if reachable:  # any of them may lead to a configured cluster. Home was asked when the registries were read.
            to_ask |= {name: client for name, client in configured.items() if name != home.name}
        only_if_new = recall is Recall.IDENTITIES
        await self._discovery.identify(to_ask, entries, config, patient=patient, only_if_new=only_if_new)
        self._reading = reading

    def _found(
        self, config: Config, configured: Mapping[str, Client], gate: Gate, named: Set[str], recall: Recall
    ) -> RunClusters:
        reading = self._reading
        census = self._discovery.census(config, reading.entries)
        topology = census.topology(named, complete=not reading.failures)
        clients = {**configured, **self._discovered_clients(config, census, gate, recall)}
        for name in topology.missing:
            clients[name] = _unreachable_client(name, not_found(name, topology), gate)
        members = [member for member in census.members.values() if not member.is_out_of_service]
        return RunClusters(topology, clients, members, [*reading.failures, *census.problems], reading)

    def _discovered_clients(self, config: Config, census: Census, gate: Gate, recall: Recall) -> dict[str, Client]:
        limits = self._limits(config)
        names_by_uid = census.names_by_uid()
        clients = {}
        for name, member in census.members.items():
            entry = member.reached_through
            if entry is None:
                continue
            if isinstance(entry.access, CannotReach):
                clients[name] = _unreachable_client(name, entry.access.because, gate)
            else:
                confirm = partial(self._discovery.confirm, member, names_by_uid)
                if recall is not Recall.NOTHING:
                    asking = self._client_through(entry, entry.name, limits, gate)
                    confirm = partial(self._discovery.ask_and_confirm, asking, config, member, names_by_uid)
                clients[name] = self._client_through(entry, name, limits, gate, confirm)
        return clients

    def _client_through(
        self,
        entry: Registration,
        name: str,
        limits: Limits,
        gate: Gate,
        confirm: Callable[[], Awaitable[None]] | None = None,
    ) -> Client:
        assert entry.endpoint
        connect = partial(self.connection, entry.key, entry.endpoint, limits, entry.name)
        return Client(name, connect, gate, confirm)

    async def connection(self, key: str, endpoint: Endpoint, limits: Limits, name: str = "") -> Connection:
        """Gives the connection that is kept under the key, or a new one if the endpoint or the limits have changed.

        Its requests are counted under the name, or else under the key.
        """
        known = self._connections.get(key)
        if known and known.endpoint == endpoint and known.limits == limits:
            known.allow_login()
            return known
        count = partial(self._on_request, name or key)
        fresh = Connection(endpoint, limits, count, self._logins)
        self._connections[key] = fresh
        if known:
            await known.aclose()
        return fresh

    def _limits(self, config: Config) -> Limits:
        """Each cluster gets an equal share of the sockets, so that silent ones cannot take those of the healthy."""
        cluster_count = len(config.topology.names) + self._discovered_count
        share = max(socket_budget() // cluster_count, 1)
        concurrency = min(config.concurrency, share)
        kept_open = min(concurrency, max(IDLE_SOCKETS // cluster_count, 1))
        return Limits(config.timeout, concurrency, config.qps, kept_open)

    async def _close_all_but(self, keys: Iterable[str]) -> None:
        gone = [self._connections.pop(key) for key in self._connections.keys() - set(keys)]
        await asyncio.gather(*(connection.aclose() for connection in gone))


def socket_budget() -> int:
    """Gives the number of sockets that all clusters together may have open."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        limit = _FILES_IF_UNLIMITED
    return max(limit - OTHER_FILES, limit // 2)


def not_found(name: str, topology: Topology) -> str:
    """Gives the message for a cluster that is asked for by name and is not in the fleet."""
    if name in topology.out_of_service:
        return "this cluster is not up yet, or is being deleted"
    if not topology.complete:
        return "no cluster of this name is found, as a source of discover cannot be read"
    return f"no cluster of this name is configured or found; {suggestion(name, [*topology.names, *topology.aliases])}"


def _unreachable_client(name: str, because: str, gate: Gate) -> Client:
    async def refuse() -> NoReturn:
        raise Unreachable(name, because)

    return Client(name, refuse, gate, refuse)
