"""Carries every request to one API server: TLS, proxy, credential, impersonation and the time limit."""

import asyncio
import ipaddress
import logging
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2

from reconcilers import __version__
from reconcilers.kube.credentials import Credentials, NoCredential
from reconcilers.kube.endpoint import Credential, Endpoint
from reconcilers.kube.tls import tls_context

log = logging.getLogger(__name__)


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self.credentials = Credentials(endpoint, timeout)
        self._endpoint = endpoint
        self._timeout = timeout
        self._pools: dict[bytes, httpx2.AsyncHTTPTransport] = {}  # by client certificate, the newest last
        self._warned: set[str] = set()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        credential = await self.credentials.current()
        response = await self._send(request, credential)
        if response.status_code == 401 and (renewed := await self.credentials.current()) != credential:
            response = await self._send(request, renewed)
        log.debug("%s %s: %s", request.method, request.url, response.status_code)
        self._pass_on_warnings(request, response)
        return response

    async def aclose(self) -> None:
        await self.credentials.aclose()
        while self._pools:
            await self._pools.popitem()[1].aclose()

    async def _send(self, request: httpx2.Request, credential: Credential) -> httpx2.Response:
        request.headers["User-Agent"] = f"reconcile/{__version__}"
        if credential.authorization:
            request.headers["Authorization"] = credential.authorization
        headers = [*request.headers.raw, *((k.encode(), v.encode()) for k, v in self._endpoint.impersonation)]
        extensions = {"sni_hostname": self._endpoint.server_name} if self._endpoint.server_name else {}
        sent = httpx2.Request(
            request.method, request.url, headers=headers, stream=request.stream, extensions=extensions
        )
        pool = await self._pool(credential)
        # One deadline for the whole exchange: a limit on each read would never stop a trickling answer.
        async with asyncio.timeout(self._timeout):
            response = await pool.handle_async_request(sent)
            try:
                await response.aread()
            finally:
                await response.aclose()
        self.credentials.answered(credential, accepted=response.status_code != 401)
        return response

    async def _pool(self, credential: Credential) -> httpx2.AsyncHTTPTransport:
        if credential.certificate not in self._pools:
            try:
                self._pools[credential.certificate] = httpx2.AsyncHTTPTransport(
                    verify=tls_context(self._endpoint, credential),
                    proxy=proxy_for(self._endpoint),
                    limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
                )
            except ValueError as cause:
                raise NoCredential(str(cause)) from None
            if len(self._pools) > 2:  # the one before the newest may still have requests under way
                await self._pools.pop(next(iter(self._pools))).aclose()
        return self._pools[credential.certificate]

    def _pass_on_warnings(self, request: httpx2.Request, response: httpx2.Response) -> None:
        """A warning may be the only sign of a field that the server dropped."""
        for text in response.headers.get_list("Warning"):
            if "/secrets" in request.url.path:
                text = "the server warned about a Secret; the text is withheld, as it may quote a value"
            if text not in self._warned and len(self._warned) < 100:
                self._warned.add(text)
                log.warning("%s: %s", self._endpoint.address, text.removeprefix("299 - "))


def proxy_for(endpoint: Endpoint) -> str | None:
    """The kubeconfig's proxy, or else the environment's by Go's rules: never for loopback, CIDRs in NO_PROXY."""
    if endpoint.proxy:
        return endpoint.proxy
    url, proxies = urlsplit(endpoint.address), getproxies_environment()
    if not (proxy := proxies.get(url.scheme)) or url.hostname == "localhost":
        return None
    exceptions = [entry.strip() for entry in proxies.get("no", "").split(",")]
    names = ",".join(entry.removeprefix("*.") for entry in exceptions)
    if "*" in exceptions or proxy_bypass_environment(url.netloc, {"no": names}):
        return None
    for network in ("127.0.0.0/8", "::1", *exceptions):
        with suppress(ValueError):
            if ipaddress.ip_address(str(url.hostname)) in ipaddress.ip_network(network, strict=False):
                return None
    return str(proxy if "://" in proxy else f"http://{proxy}")
