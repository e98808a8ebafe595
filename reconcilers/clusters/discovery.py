"""Finds the fleet before a run: reads the registries, and asks each entry which cluster it is.

From one run to the next it remembers only names, labels and uids. They keep a cluster's name and labels steady while a
source or an entry is silent, and never vouch for an entry: each is asked again before it is written to.
"""

import asyncio
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import aclosing

from msgspec.structs import replace

from reconcilers.clusters.census import Census, Identity, Member
from reconcilers.clusters.identities import MARKER, uid_of
from reconcilers.clusters.registries import Entry, Undialled, read_entries
from reconcilers.config.discovery import Discover
from reconcilers.config.file import Config
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.client import Client
from reconcilers.model.problems import ClusterError, Problem, ReadFailed, Skipped, Stopped, Unreachable, error
from reconcilers.model.text import unexpected
from reconcilers.toolkit.tasks import SharedTasks

GRACE = 1.0  # seconds with no answer from any new entry, after which a run goes ahead without the rest


class Discovery:
    def __init__(self) -> None:
        self._entries: dict[Discover, list[Entry]] = {}  # each as it would be if its source fell silent
        self._identities: dict[str, Identity] = {}  # by the name of a configured cluster, or the key of an entry
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._ways: dict[str, Endpoint] = {}  # by which each entry was asked
        self._late: Set[str] = set()

    async def aclose(self) -> None:
        await self._forget(list(self._asking))
        self._ways = {}

    async def read(self, config: Config, home: Client, room: int) -> tuple[list[Entry], list[Problem]]:
        """The entries of all sources, in order, and an error for each source that could not be read."""

        async def of(source: Discover) -> list[Entry]:
            try:
                entries = await read_entries(source, home)
                if any(isinstance(entry.way, Endpoint) for entry in entries):
                    self._identities[home.name] = Identity(await home_uid.result(_uid_of_home, home))
            except ClusterError as failure:
                return failed(source, str(failure))
            except Stopped:
                raise
            except Exception as bug:
                return failed(source, unexpected(bug))
            if len(entries) > room:
                return failed(source, f"{len(entries):,} clusters need more open files: raise ulimit -n")
            self._entries[source] = list(map(_dormant, entries))
            return entries

        def failed(source: Discover, cause: str) -> list[Entry]:
            message = f"{source}: {cause}. Its clusters are not served, and none is taken to have left"
            problems.append(error("DiscoveryFailed", message))
            return self._entries.get(source, [])

        problems: list[Problem] = []
        self._entries = {source: self._entries[source] for source in config.discover if source in self._entries}
        async with aclosing(SharedTasks()) as home_uid:
            found = await asyncio.gather(*map(of, config.discover))
        return [replace(entry, source=number) for number, entries in enumerate(found) for entry in entries], problems

    async def identify(
        self, clients: Mapping[str, Client], entries: Sequence[Entry], home: str, *, patient: bool
    ) -> None:
        """Asks them all. Unless it is patient, it waits only for new ones, and only for as long as answers come."""
        last, self._ways = self._ways, {entry.key: entry.way for entry in entries if isinstance(entry.way, Endpoint)}
        moved = {key for key, way in self._ways.items() if last.get(key, way).address != way.address}
        gone = {*self._identities, *self._asking} - {home, *clients, *(entry.key for entry in entries)}
        await self._forget(gone | moved)
        new = clients.keys() - self._asking.keys()
        for key, client in clients.items():
            if key not in self._asking or self._asking[key].done():
                self._asking[key] = asyncio.create_task(self._ask(key, client))
        waiting = {self._asking[key] for key in (clients if patient else new)}
        while waiting:
            answered, waiting = await asyncio.wait(waiting, timeout=None if patient else GRACE)
            if not answered:
                break
        self._late = clients.keys() - self._identities.keys()

    @property
    def has_learned(self) -> bool:
        """Whether an entry that the last run did not wait for has said since which cluster it is."""
        return any(not self._identities[key].failure for key in self._late & self._identities.keys())

    def census(self, config: Config, entries: Iterable[Entry]) -> Census:
        return Census(config.topology, entries, dict(self._identities))

    async def confirm(self, member: Member, claims: dict[str, str]) -> None:
        """Raises ClusterError unless a found cluster may be written to. `claims` has this run's names, by uid."""
        assert member.door
        if asking := self._asking.get(member.door.key):
            await asyncio.wait([asking])
        identity = self._identities.get(member.door.key, Identity(failure="it has left the fleet"))
        if identity.failure:
            raise Unreachable(member.name, identity.failure)
        if member.identity and member.identity.uid not in ("", identity.uid):
            raise Skipped(member.name, "it leads to another cluster than before, so it is served from the next run on")
        if identity.uid and (twin := claims.setdefault(identity.uid, member.name)) != member.name:
            late = f"it answered late, and is the same cluster as {twin} by the uid of its {MARKER}"
            raise Skipped(member.name, f"{late}, so this run serves it under that name and those labels alone")

    async def _ask(self, key: str, client: Client) -> None:
        last = self._identities.get(key, Identity())
        try:
            self._identities[key] = Identity(await uid_of(client))
        except ClusterError as failure:
            self._identities[key] = replace(last, failure=str(failure))
        except Stopped:
            self._identities[key] = replace(last, failure="it had not answered when the process was told to stop")
        except Exception as bug:
            self._identities[key] = replace(last, failure=unexpected(bug))

    async def _forget(self, keys: Iterable[str]) -> None:
        tasks: list[asyncio.Task[None]] = []
        for key in keys:
            self._identities.pop(key, None)
            tasks += filter(None, [self._asking.pop(key, None)])
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _uid_of_home(home: Client) -> str:
    """Without it, an entry that leads back home would be served as another cluster, and undo home's work."""
    if not (uid := await uid_of(home)):
        raise ReadFailed(home.name, f"this user may neither list nor get the namespace {MARKER} on {home.name}")
    return uid


def _dormant(entry: Entry) -> Entry:
    """With no credential."""
    return replace(entry, way=Undialled.DORMANT) if isinstance(entry.way, Endpoint | str) else entry
