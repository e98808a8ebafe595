"""Carries every request to one API server: TLS, proxy, credential, impersonation and the time limit.

It is an httpx2 transport, as lightkube needs, over aiohttp, which takes a fraction of the CPU of httpx2's own.
"""

import asyncio
import logging
from typing import Protocol

import aiohttp
import httpx2
from aiohttp_socks import ProxyConnector
from yarl import URL

from reconcilers import __version__
from reconcilers.core.ownership import MANAGER
from reconcilers.kube.credentials import Credentials, NoCredential
from reconcilers.kube.endpoint import Credential, Endpoint
from reconcilers.kube.proxies import proxy_for
from reconcilers.kube.tls import tls_context

log = logging.getLogger(__name__)


class CountRequest(Protocol):
    def __call__(self, method: str, code: str, *, for_lease: bool) -> None: ...


IDLE_CONNECTION = 85  # seconds; just short of the API server's own limit


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint, timeout: float, count: CountRequest) -> None:
        self._count = count
        self.credentials = Credentials(endpoint, timeout)
        self._endpoint = endpoint
        self._timeout = timeout
        self._sessions: dict[bytes, aiohttp.ClientSession] = {}  # by client certificate, the newest last
        self._warned: set[str] = set()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        credential = await self.credentials.current()
        response = await self._send(request, credential)
        if response.status_code == 401 and (renewed := await self.credentials.current()) != credential:
            response = await self._send(request, renewed)
        return response

    async def aclose(self) -> None:
        await self.credentials.aclose()
        while self._sessions:
            await self._sessions.popitem()[1].close()

    async def _send(self, request: httpx2.Request, credential: Credential) -> httpx2.Response:
        headers = [
            ("User-Agent", f"reconcile/{__version__}"),
            ("Accept-Encoding", "gzip"),
            *((key, value) for key, value in request.headers.multi_items() if key in ("accept", "content-type")),
            *self._endpoint.impersonation,
        ]
        if credential.authorization:
            headers.append(("Authorization", credential.authorization))
        session, url = await self._session(credential), str(request.url)
        if request.method in ("POST", "PATCH", "PUT"):  # here, as through lightkube it costs another parse of the URL
            url += f"{'&' if '?' in url else '?'}fieldManager={MANAGER}"
        code = "none"
        try:
            # One deadline for the whole exchange: a limit on each read would never stop a trickling answer.
            async with (
                asyncio.timeout(self._timeout),
                session.request(
                    request.method,
                    URL(url, encoded=True),
                    headers=headers,
                    data=request.content or None,
                    allow_redirects=False,
                ) as answer,
            ):
                content = await answer.read()
            code = str(answer.status)
        finally:
            self._count(request.method, code, for_lease="/leases" in url)
            log.debug("%s %s: %s", request.method, url, code)
        self.credentials.answered(credential, accepted=answer.status != 401)
        for text in answer.headers.getall("Warning", ()):
            self._warn(_without_token(text, credential), about_secret="/secrets" in url)
        if answer.status >= 300:
            content = _without_token(content.decode(errors="replace"), credential).encode()
        kept = [(key, value) for key, value in answer.raw_headers if key.lower() == b"retry-after"]
        return httpx2.Response(answer.status, headers=kept, content=content)

    async def _session(self, credential: Credential) -> aiohttp.ClientSession:
        """A new client certificate needs new connections."""
        if credential.certificate not in self._sessions:
            try:
                self._sessions[credential.certificate] = _open_session(self._endpoint, credential)
            except ValueError as cause:
                raise NoCredential(str(cause)) from None
            if len(self._sessions) > 2:  # the one before the newest may still have requests under way
                await self._sessions.pop(next(iter(self._sessions))).close()
        return self._sessions[credential.certificate]

    def _warn(self, text: str, *, about_secret: bool) -> None:
        """The server's warning may be the only sign of a field that it dropped."""
        if about_secret:
            text = "the server warned about a Secret; the text is withheld, as it may quote a value"
        if text not in self._warned and len(self._warned) < 100:
            self._warned.add(text)
            log.warning("%s: %s", self._endpoint.address, text.removeprefix("299 - "))


def _without_token(text: str, credential: Credential) -> str:
    """A gateway may echo our headers."""
    token = credential.authorization.partition(" ")[2]
    return text.replace(token, "(hidden)") if len(token) >= 8 else text


def _open_session(endpoint: Endpoint, credential: Credential) -> aiohttp.ClientSession:
    tls, proxy = tls_context(endpoint, credential), proxy_for(endpoint)
    connector: aiohttp.TCPConnector
    if proxy and proxy.startswith("socks5"):
        address = f"socks5://{proxy.partition('://')[2]}"
        connector = ProxyConnector.from_url(address, rdns=True, ssl=tls, limit=0, keepalive_timeout=IDLE_CONNECTION)
        proxy = None
    else:
        connector = aiohttp.TCPConnector(ssl=tls, limit=0, keepalive_timeout=IDLE_CONNECTION)
    return aiohttp.ClientSession(
        connector=connector, proxy=proxy, cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout()
    )
