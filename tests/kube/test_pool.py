"""The connections that a burst of requests has opened."""

import asyncio

import pytest

from reconcilers.kube import pool
from reconcilers.kube.auth.endpoint import Credential, Endpoint


@pytest.mark.parametrize(("size", "left_open"), [(pool.LARGE_ANSWER + 1, 2), (100, 5)])
def test_only_the_kept_connections_outlast_a_burst_of_large_answers(monkeypatch, size, left_open):
    monkeypatch.setattr(pool, "SPARE_CONNECTION", 0.01)
    sessions = []

    async def exchange(session):
        sessions.append(session)
        await asyncio.sleep(0)

    async def open_after_a_burst():
        connections = pool.Pool(Endpoint(server="https://127.0.0.1:1"), timeout=60, kept=2)
        connections.note_answer(size)
        await asyncio.gather(*(connections.use(Credential(), exchange) for _ in range(5)))
        if connections._trimming:
            await connections._trimming
        still_open = sum(not session.closed for session in sessions)
        await connections.aclose()
        return still_open

    assert asyncio.run(open_after_a_burst()) == left_open
    assert len(set(sessions)) == 5
