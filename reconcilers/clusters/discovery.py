"""Finds the fleet before a run: reads the registries, and asks each entry which cluster it is.

From one run to the next it remembers only names, labels, addresses and uids. They keep a cluster's name and labels
steady while a registry or an entry is silent, and never vouch for an entry: each is asked again before a write.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence, Set
from contextlib import aclosing
from functools import partial

from msgspec.structs import replace

from reconcilers.clusters.census import Census, Member
from reconcilers.clusters.configured import CannotReach
from reconcilers.clusters.identities import MARKER, Identities, uid_of
from reconcilers.clusters.registries import LeftOut, NoConnection, Registration, read_registry
from reconcilers.config.discovery import Discover
from reconcilers.config.file import Config
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.client import Client
from reconcilers.model.problems import ClusterError, Problem, ReadFailed, Skipped, Stopped, Unreachable, error
from reconcilers.model.text import unexpected
from reconcilers.toolkit.settings import require_home
from reconcilers.toolkit.tasks import SharedTasks

GRACE = 1.0  # seconds with no answer from any new entry, after which a run goes ahead without the rest


class Discovery:
    """Each run calls `read`, `identify` and `census` in turn, and `confirm` before it works on a discovered cluster."""

    def __init__(self) -> None:
        self._dormant: dict[Discover, list[Registration]] = {}  # what takes a registry's place if it falls silent
        self._identities = Identities()  # by the name of a configured cluster, or the key of an entry
        self._addresses: dict[str, str] = {}  # at which each entry was last asked
        self._late: Set[str] = set()  # those that the last run went ahead without

    async def aclose(self) -> None:
        await self._identities.aclose()
        self._addresses = {}

    async def read(self, config: Config, home: Client, max_entries: int) -> tuple[list[Registration], list[Problem]]:
        """Gives the entries of all registries, in order, and an error for each registry that could not be read."""
        self._dormant = {registry: self._dormant[registry] for registry in config.discover if registry in self._dormant}
        failures: list[Problem] = []
        ask_home = partial(_uid_of_home, home, config)

        async def entries_of(registry: Discover, shared: SharedTasks) -> list[Registration]:
            try:
                return await self._read_one(registry, home, partial(shared.result, ask_home), max_entries)
            except ClusterError as failure:
                cause = str(failure)
            except Stopped:
                raise
            except Exception as bug:
                cause = unexpected(bug)
            message = f"{registry}: {cause}. Its clusters are not served, and none is taken to have left"
            failures.append(error("DiscoveryFailed", message))
            return self._dormant.get(registry, [])

        async with aclosing(SharedTasks()) as shared:  # so that home is asked for its uid only once
            by_registry = await asyncio.gather(*(entries_of(registry, shared) for registry in config.discover))
        entries: list[Registration] = []
        for index, found in enumerate(by_registry):
            entries += [replace(entry, registry_index=index) for entry in found]
        return entries, failures

    async def _read_one(
        self, registry: Discover, home: Client, uid_of_home: Callable[[], Awaitable[str]], max_entries: int
    ) -> list[Registration]:
        """Gives a registry's entries if they can be served, and raises ClusterError otherwise."""
        entries = await read_registry(registry.registry, home)
        if any(entry.endpoint for entry in entries):
            self._identities.remember(home.name, await uid_of_home())
        count = sum(not isinstance(entry.access, LeftOut) for entry in entries)
        if count > max_entries:
            raise ReadFailed(home.name, f"{count:,} clusters need more open files: raise ulimit -n")
        self._dormant[registry] = [_as_dormant(entry) for entry in entries]
        return entries

    async def identify(
        self,
        clients: Mapping[str, Client],
        entries: Sequence[Registration],
        config: Config,
        *,
        patient: bool,
        only_if_new: bool,
    ) -> None:
        """Asks through each client which cluster it leads to, unless an earlier run's question is still open.

        If it is patient, it waits for every answer. Otherwise it waits only for the entries that are asked for the
        first time, and only for as long as answers come. With `only_if_new`, it asks nobody unless an entry is new.
        """
        await self._forget_outdated(entries, also_present={require_home(config.topology), *clients})
        new = clients.keys() - self._identities.asked
        if only_if_new and not new:
            return
        awaited: set[asyncio.Task[str]] = set()
        for key, client in clients.items():
            questions = self._ask(key, client, config)
            if patient or key in new:
                awaited.update(questions)
        while awaited:
            answered, awaited = await asyncio.wait(awaited, timeout=None if patient else GRACE)
            if not answered:
                break
        self._late = clients.keys() - self._identities.known.keys()

    def _ask(self, key: str, client: Client, config: Config) -> list[asyncio.Task[str]]:
        return self._identities.open_questions(key) or [self._identities.ask(key, client, config)]

    async def _forget_outdated(self, entries: Sequence[Registration], also_present: Set[str]) -> None:
        """Forgets the identity of each entry that is gone, or that has moved to another address."""
        before = self._addresses
        self._addresses = {entry.key: entry.endpoint.address for entry in entries if entry.endpoint}
        moved = {key for key, address in self._addresses.items() if key in before and before[key] != address}
        present = {*also_present, *(entry.key for entry in entries)}
        gone = {*self._identities.known, *self._identities.asked} - present
        await self._identities.forget(gone | moved)

    @property
    def has_learned(self) -> bool:
        """Tells whether an entry that the last run did not wait for has said since which cluster it is."""
        known = self._identities.known
        return any(key in known and not known[key].failure for key in self._late)

    def census(self, config: Config, entries: Iterable[Registration]) -> Census:
        return Census(config.topology, entries, dict(self._identities.known))

    async def ask_and_confirm(
        self, client: Client, config: Config, member: Member, names_by_uid: dict[str, str]
    ) -> None:
        """Does the work of `confirm` for a run that has not asked every entry at its start."""
        entry = member.reached_through
        assert entry
        assert entry.endpoint
        if self._addresses.get(entry.key) == entry.endpoint.address:  # or it has left the fleet since, or has moved
            self._ask(entry.key, client, config)
        await self.confirm(member, names_by_uid)

    async def confirm(self, member: Member, names_by_uid: dict[str, str]) -> None:
        """Raises ClusterError unless a discovered cluster may be written to. It waits for the entry's answer.

        `names_by_uid` has the name under which this run serves each cluster. An entry that answers late is added to it.
        """
        assert member.reached_through
        key = member.reached_through.key
        if questions := self._identities.open_questions(key):
            await asyncio.wait(questions)
        identity = self._identities.known.get(key)
        if identity is None:
            raise Unreachable(member.name, "it has left the fleet")
        if identity.failure:
            raise Unreachable(member.name, identity.failure)
        if member.uid and member.uid != identity.uid:
            raise Skipped(member.name, "it leads to another cluster than before, so it is served from the next run on")
        if not identity.uid:
            return
        served_as = names_by_uid.setdefault(identity.uid, member.name)
        if served_as != member.name:
            late = f"it answered late, and is the same cluster as {served_as} by the uid of its {MARKER}"
            raise Skipped(member.name, f"{late}, so this run serves it under that name and those labels alone")


async def _uid_of_home(home: Client, config: Config) -> str:
    """Insists on a uid, or an entry that leads back home would be served as another cluster, and undo home's work."""
    uid = await uid_of(home, config)
    if not uid:
        raise ReadFailed(home.name, f"this user may neither list nor get the namespace {MARKER} on {home.name}")
    return uid


def _as_dormant(entry: Registration) -> Registration:
    """Gives the entry as it is remembered for a silent registry, which is without its credential."""
    if isinstance(entry.access, Endpoint | CannotReach):
        return replace(entry, access=NoConnection.DORMANT)
    return entry
