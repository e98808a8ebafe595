"""Carries every request to one API server: TLS, proxy, credential, impersonation and the time limit.

It runs on aiohttp, which takes a fraction of the CPU of httpx2, lightkube's own choice.
"""

import logging
import math
from collections.abc import Callable, Mapping
from urllib.parse import quote, urlencode, urlsplit

import aiohttp
from yarl import URL

from reconcilers import __version__
from reconcilers.kube.auth.credentials import Credentials
from reconcilers.kube.auth.endpoint import Credential, Endpoint
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.faults import Cause, Fault, Rejected
from reconcilers.kube.pool import Pool
from reconcilers.model.objects import Redacted

log = logging.getLogger(__name__)

_HEADERS = {"User-Agent": f"reconcile/{__version__}", "Accept": "application/json", "Accept-Encoding": "gzip"}


class Request(Redacted, frozen=True):
    method: str
    path: str  # already quoted
    params: Mapping[str, str | int] = {}
    headers: Mapping[str, str] = {}
    body: bytes | None = None
    max_answer: float = math.inf  # bytes
    quiet: bool = False  # the server's warnings are not passed on


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float, count: Callable[[str, str], None], logins: Logins) -> None:
        self._count = count
        self.credentials = Credentials(endpoint, timeout, logins)
        self._endpoint = endpoint
        self._server = _base_url(endpoint.server)
        self.pool = Pool(endpoint, timeout)
        self._warned: set[str] = set()

    async def send(self, request: Request) -> bytes:
        """The content of a successful answer. Any other raises Rejected."""
        credential = await self.credentials.current()
        try:
            return await self._send(request, credential)
        except Rejected as rejection:
            if rejection.code != 401:
                raise
            refusal = rejection
        # Outside the except block, as a plugin's failure is kept, and the answer must not be chained to it.
        if (renewed := await self.credentials.current()) == credential:
            raise refusal
        return await self._send(request, renewed)

    async def _send(self, request: Request, credential: Credential) -> bytes:
        headers = [*{**_HEADERS, **request.headers}.items(), *self._endpoint.impersonation]
        if credential.authorization:
            headers.append(("Authorization", credential.authorization))
        url = self._server + request.path + (f"?{urlencode(request.params)}" if request.params else "")

        async def exchange(session: aiohttp.ClientSession) -> tuple[aiohttp.ClientResponse, bytearray]:
            async with session.request(
                request.method, URL(url, encoded=True), headers=headers, data=request.body, allow_redirects=False
            ) as answer:
                content = bytearray()
                while len(content) <= request.max_answer and (chunk := await answer.content.readany()):
                    content += chunk
            return answer, content

        code = "none"
        try:
            answer, content = await self.pool.use(credential, exchange)
            code = str(answer.status)
        finally:
            self._count(request.method, code)
            log.debug("%s %s: %s", request.method, url, code)
        self.credentials.answered(credential, accepted=answer.status != 401)
        for text in () if request.quiet else answer.headers.getall("Warning", ()):
            self._warn(_without_token(text, credential), about_secret="/secrets" in url)
        if len(content) > request.max_answer:
            raise Fault(Cause.TOO_LARGE, f"the answer has more than {request.max_answer:,} bytes")
        if 200 <= answer.status < 300:
            return bytes(content)
        text, retry_after = content.decode(errors="replace"), answer.headers.get("Retry-After", "")
        raise Rejected(request.method, answer.status, _without_token(text, credential), retry_after)

    def _warn(self, text: str, *, about_secret: bool) -> None:
        """The server's warning may be the only sign of a field that it dropped."""
        if about_secret:
            text = "the server warned about a Secret; the text is withheld, as it may quote a value"
        if text not in self._warned and len(self._warned) < 100:
            self._warned.add(text)
            log.warning("%s: %s", self._endpoint.address, text.removeprefix("299 - "))


def _base_url(server: str) -> str:
    """Fit to send. What the path prefix has quoted already stays so, as a gateway may match on the raw text."""
    return str(URL(server).origin()) + quote(urlsplit(server).path, safe="/%:@!$&'()*+,;=").rstrip("/")


def _without_token(text: str, credential: Credential) -> str:
    """A gateway may echo our headers."""
    token = credential.authorization.partition(" ")[2]
    return text.replace(token, "(hidden)") if len(token) >= 8 else text
