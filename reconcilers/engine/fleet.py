"""Holds the connections to all clusters. With their credentials, they are all that outlives a run."""

from functools import partial
from typing import Self

from reconcilers.engine.setup import Setup
from reconcilers.kube.client import Client
from reconcilers.kube.connection import Connection, Limits
from reconcilers.kube.endpoint import Endpoint
from reconcilers.kube.gate import Gate


class Fleet:
    def __init__(self) -> None:
        self._connections: dict[str, Connection] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._connections:
            await self._connections.popitem()[1].aclose()

    def begin_run(self) -> None:
        for connection in self._connections.values():
            connection.begin_run()

    def clients(self, setup: Setup, gate: Gate, given_up: dict[str, str]) -> dict[str, Client]:
        """A client for each cluster, for one pass. A cluster that is never asked is never connected to."""
        limits = Limits(setup.config.timeout, setup.config.concurrency, setup.config.qps)
        return {
            name: Client(name, partial(self._connect, name, endpoint, limits), gate, given_up)
            for name, endpoint in setup.endpoints.items()
        }

    async def _connect(self, name: str, endpoint: Endpoint, limits: Limits) -> Connection:
        known = self._connections.get(name)
        if known is None or (known.endpoint, known.limits) != (endpoint, limits):
            self._connections[name] = Connection(endpoint, limits)
            if known:
                await known.aclose()
        return self._connections[name]
