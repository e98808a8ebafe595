"""Keeps the open connections to one API server, and lends one to the transport for each request.

Each has an aiohttp session of its own: a shared one can drop neither just its idle connections nor one that hangs.
"""

import asyncio
import ssl
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import aiohttp

from reconcilers.kube.auth.endpoint import Credential, Endpoint, NoCredential
from reconcilers.kube.auth.proxies import proxy_for
from reconcilers.kube.auth.tls import tls_context

T = TypeVar("T")

IDLE_CONNECTION = 85  # seconds; just short of the API server's own limit
SPARE_CONNECTION = 1  # seconds, for the idle connections beyond those that are kept
LARGE_ANSWER = 64 * 1024  # bytes
# A gateway's cookies exceed aiohttp's defaults for these two.
MAX_HEADER_BYTES = 256 * 1024
MAX_HEADERS = 1000


class _Tls(NamedTuple):
    context: ssl.SSLContext
    client_certificate: bytes  # the one that the context was made for


class Pool:
    def __init__(self, endpoint: Endpoint, timeout: float, kept: int) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._kept = kept
        self._has_grown = False
        self._idle: list[aiohttp.ClientSession] = []
        self._tls: _Tls | None = None
        self._closed = asyncio.Event()
        self._trimming: asyncio.Task[None] | None = None

    async def use(
        self, credential: Credential, exchange: Callable[[aiohttp.ClientSession], Coroutine[Any, Any, T]]
    ) -> T:
        """Runs one exchange on an idle connection, or on a new one.

        One deadline is for the whole exchange: a limit on each read would never stop a trickling answer.
        """
        if not self._tls or self._tls.client_certificate != credential.certificate:
            await self._drop_idle()
            self._tls = _tls_for(self._endpoint, credential)
        tls = self._tls
        session = self._idle.pop() if self._idle else _open_session(tls.context, proxy_for(self._endpoint))
        task = asyncio.create_task(exchange(session))
        try:
            async with asyncio.timeout(self._timeout):
                result = await asyncio.shield(task)
        except BaseException:
            await self._abandon(session, task)
            raise
        certificate_has_changed = tls is not self._tls
        if self._closed.is_set() or certificate_has_changed:
            await session.close()
        else:
            self._keep(session)
        return result

    async def aclose(self) -> None:
        """A run that still holds this pool can go on, and closes each connection after its request."""
        self._closed.set()
        await self._drop_idle()
        if self._trimming:
            await self._trimming

    def note_answer(self, size: int) -> None:
        """A large answer grows its connection's buffers for good. Until one has come, spare connections cost little."""
        self._has_grown = self._has_grown or size > LARGE_ANSWER

    def _keep(self, session: aiohttp.ClientSession) -> None:
        self._idle.append(session)
        is_trimming = self._trimming and not self._trimming.done()
        if self._has_grown and len(self._idle) > self._kept and not is_trimming:
            self._trimming = asyncio.create_task(self._trim())

    async def _trim(self) -> None:
        """Closes the spare connections, once the rest of a burst of requests has had time to use them."""
        while len(self._idle) > self._kept:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closed.wait(), SPARE_CONNECTION)
            spare = self._idle[: -self._kept]
            self._idle = self._idle[-self._kept :]
            await asyncio.gather(*(session.close() for session in spare))

    async def _abandon(self, session: aiohttp.ClientSession, exchange: asyncio.Task[Any]) -> None:
        # Closing comes first, as it cuts the socket. A cancelled request would wait for a silent peer's goodbye.
        await session.close()
        exchange.cancel()
        await asyncio.gather(exchange, return_exceptions=True)
        await self._drop_idle()  # whatever lost this connection, such as a NAT, has lost those too

    async def _drop_idle(self) -> None:
        idle = self._idle
        self._idle = []
        await asyncio.gather(*(session.close() for session in idle))


def _tls_for(endpoint: Endpoint, credential: Credential) -> _Tls:
    try:
        return _Tls(tls_context(endpoint, credential), credential.certificate)
    except ValueError as cause:
        raise NoCredential(str(cause)) from None


def _open_session(tls: ssl.SSLContext, proxy: str | None) -> aiohttp.ClientSession:
    connector: aiohttp.TCPConnector
    if proxy and proxy.startswith("socks5"):
        from reconcilers.kube.auth.socks import socks_connector

        connector = socks_connector(proxy, ssl=tls, keepalive_timeout=IDLE_CONNECTION)
        proxy = None  # the connector goes through it, so the session must not
    else:
        connector = aiohttp.TCPConnector(ssl=tls, keepalive_timeout=IDLE_CONNECTION)
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
        max_headers=MAX_HEADERS,
    )
