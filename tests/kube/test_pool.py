"""The connections that a burst of requests has opened."""

import asyncio

from reconcilers.kube import pool
from reconcilers.kube.auth.endpoint import Credential, Endpoint


def test_only_the_kept_connections_outlast_a_burst(monkeypatch):
    monkeypatch.setattr(pool, "SPARE_CONNECTION", 0.01)
    sessions = []

    async def exchange(session):
        sessions.append(session)
        await asyncio.sleep(0)

    async def open_after_a_burst():
        connections = pool.Pool(Endpoint(server="https://127.0.0.1:1"), timeout=60, kept=2)
        await asyncio.gather(*(connections.use(Credential(), exchange) for _ in range(5)))
        await connections._trimming
        still_open = sum(not session.closed for session in sessions)
        await connections.aclose()
        return still_open

    assert asyncio.run(open_after_a_burst()) == 2
    assert len(set(sessions)) == 5
