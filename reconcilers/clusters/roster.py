"""Where each cluster is, and whether two entries that share a server lead to one cluster.

A gateway such as Teleport serves many clusters at one address. The uid of kube-system tells them apart.
"""

import asyncio
from collections.abc import Mapping

from msgspec import Struct

from reconcilers.clusters.configured import stored_endpoints
from reconcilers.clusters.identities import MARKER, uid_of
from reconcilers.config.file import Config
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.client import Client
from reconcilers.model.problems import ClusterError, ReadFailed, SameCluster, Unreachable
from reconcilers.model.text import some
from reconcilers.toolkit.settings import require_home
from reconcilers.toolkit.tasks import SharedTasks


class LastSeen(Struct):
    """From earlier runs. It never vouches for an entry, and only spares the others from waiting for a silent one."""

    stored: Mapping[str, Endpoint | str] = {}
    uids: dict[str, tuple[Endpoint, str]] = {}  # empty: it did not say

    def rules_out(self, name: str, endpoint: Endpoint, uid: str) -> bool:
        return name in self.uids and self.uids[name][0] == endpoint and self.uids[name][1] != uid


class Roster:
    """One for each run."""

    def __init__(self, config: Config, local: dict[str, Endpoint], clients: dict[str, Client], last: LastSeen) -> None:
        self._config, self._local, self._clients, self._last = config, local, clients, last
        self._tasks = SharedTasks()
        last.uids = {name: seen for name, seen in last.uids.items() if name in config.topology.names}

    @property
    def is_asking(self) -> bool:
        return self._tasks.busy

    async def aclose(self) -> None:
        await self._tasks.aclose()
        self._clients.clear()  # they and this hold each other, and would pile up until the next collection

    async def endpoint(self, name: str) -> Endpoint:
        found = self._local.get(name) or (await self._tasks.result(self._read_stored))[name]
        if isinstance(found, str):
            raise Unreachable(name, found)
        return found

    async def confirm(self, name: str) -> None:
        """Raises ClusterError unless the entry may be written to."""
        await self._tasks.result(self._confirm, name)

    async def _confirm(self, name: str) -> None:
        address = (await self.endpoint(name)).address
        others = {n: e for n, e in (await self._endpoints()).items() if n != name and e.address == address}
        if not others:
            return
        asked = {entry: self._tasks.start(self._ask, entry) for entry in (name, *others)}
        if not (uid := await asked[name]):
            return
        suspects = [other for other, endpoint in others.items() if not self._last.rules_out(other, endpoint, uid)]
        answers = await asyncio.gather(*(asked[other] for other in suspects), return_exceptions=True)
        if twins := [other for other, answer in zip(suspects, answers, strict=True) if answer == uid]:
            raise SameCluster(
                name,
                f"this entry and {some(twins)} lead to one cluster, by the uid of its {MARKER}, and would undo each "
                "other's work, so it is not written to: keep one entry",
            )

    async def _endpoints(self) -> dict[str, Endpoint]:
        names = self._config.topology.names
        stored = self._last.stored
        if in_secrets := names - self._local.keys():
            reading = self._tasks.start(self._read_stored)
            stored = stored if in_secrets <= stored.keys() else await reading
        known = {**stored, **self._local}
        return {name: endpoint for name in names if isinstance(endpoint := known[name], Endpoint)}

    async def _read_stored(self) -> dict[str, Endpoint | str]:
        home = self._clients[require_home(self._config.topology)]
        self._last.stored = stored = await stored_endpoints(self._config, self._local, home)
        return stored

    async def _ask(self, name: str) -> str:
        endpoint = await self.endpoint(name)
        try:
            uid = await uid_of(self._clients[name])
        except ClusterError as failure:
            self._last.uids[name] = endpoint, ""
            if not isinstance(failure, ReadFailed):
                raise
            doubt = "it shares its server with another entry, and may be the same cluster"
            raise ReadFailed(name, f"{doubt}: {failure}", failure.code) from None
        self._last.uids[name] = endpoint, uid
        return uid
