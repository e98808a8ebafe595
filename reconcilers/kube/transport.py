"""Carries every request to one API server, with its TLS, proxy, credential, impersonation and time limit.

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
_MAX_WARNINGS = 100  # different ones from one server


class Request(Redacted, frozen=True):
    method: str
    path: str  # already quoted
    params: Mapping[str, str | int] = {}
    headers: Mapping[str, str] = {}
    body: bytes | None = None
    max_answer: float = math.inf  # bytes
    quiet: bool = False  # the server's warnings are not passed on


class Transport:
    def __init__(
        self, endpoint: Endpoint, timeout: float, kept_open: int, count: Callable[[str, str], None], logins: Logins
    ) -> None:
        self._count = count
        self.credentials = Credentials(endpoint, timeout, logins)
        self._endpoint = endpoint
        self._server = _base_url(endpoint.server)
        self.pool = Pool(endpoint, timeout, kept_open)
        self._warned: set[str] = set()

    async def send(self, request: Request) -> bytes:
        """Gives the content of a successful answer, and raises Rejected for any other.

        After a 401 the request is sent once more, if there is a new credential by then.
        """
        credential = await self.credentials.current()
        try:
            return await self._send(request, credential)
        except Rejected as rejection:
            if rejection.code != 401:
                raise
            refusal = rejection
        # Outside the except block, as a plugin's failure is kept, and the answer must not be chained to it.
        renewed = await self.credentials.current()
        if renewed == credential:
            raise refusal
        return await self._send(request, renewed)

    async def _send(self, request: Request, credential: Credential) -> bytes:
        url = self._server + request.path
        if request.params:
            url += f"?{urlencode(request.params)}"
        headers = self._headers(request, credential)

        async def exchange(session: aiohttp.ClientSession) -> tuple[aiohttp.ClientResponse, bytearray]:
            async with session.request(
                request.method, URL(url, encoded=True), headers=headers, data=request.body, allow_redirects=False
            ) as answer:
                content = bytearray()
                while chunk := await answer.content.readany():
                    content += chunk
                    if len(content) > request.max_answer:
                        break
            self.pool.note_answer(len(content))
            return answer, content

        code = "none"
        try:
            answer, content = await self.pool.use(credential, exchange)
            code = str(answer.status)
        finally:
            self._count(request.method, code)
            log.debug("%s %s: %s", request.method, url, code)

        self.credentials.note_answer(credential, accepted=answer.status != 401)
        if not request.quiet:
            for warning in answer.headers.getall("Warning", ()):
                self._warn(_without_token(warning, credential), about_secret="/secrets" in url)
        if len(content) > request.max_answer:
            raise Fault(Cause.TOO_LARGE, f"the answer has more than {request.max_answer:,} bytes")
        if 200 <= answer.status < 300:
            return bytes(content)
        text = _without_token(content.decode(errors="replace"), credential)
        raise Rejected(request.method, answer.status, text, answer.headers.get("Retry-After", ""))

    def _headers(self, request: Request, credential: Credential) -> list[tuple[str, str]]:
        """Gives pairs rather than a mapping, as impersonation may repeat a header."""
        single = {**_HEADERS, **request.headers}
        headers = [*single.items(), *self._endpoint.impersonation]
        if credential.authorization:
            headers.append(("Authorization", credential.authorization))
        return headers

    def _warn(self, text: str, *, about_secret: bool) -> None:
        """Logs each of the server's warnings once, as one may be the only sign of a field that it dropped."""
        if about_secret:
            text = "the server warned about a Secret; the text is withheld, as it may quote a value"
        if text not in self._warned and len(self._warned) < _MAX_WARNINGS:
            self._warned.add(text)
            log.warning("%s: %s", self._endpoint.address, text.removeprefix("299 - "))


def _base_url(server: str) -> str:
    """Quotes the server's URL for sending. What is quoted already stays so, as a gateway may match on the raw text."""
    origin = str(URL(server).origin())
    prefix = quote(urlsplit(server).path, safe="/%:@!$&'()*+,;=")
    return origin + prefix.rstrip("/")


def _without_token(text: str, credential: Credential) -> str:
    """Hides our token in the text of an answer, as a gateway may echo our headers."""
    token = credential.authorization.partition(" ")[2]
    return text.replace(token, "(hidden)") if len(token) >= 8 else text
