"""Turns whatever went wrong with a request into a Fault: classified, and safe to show.

A Fault keeps no request, response or cause, as any of them may hold a token or a Secret's values.
"""

import os
import re
import socket
import ssl
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from http.client import responses

import aiohttp
import aiohttp_socks
import httpx2
import msgspec

from reconcilers.core.text import shorten
from reconcilers.kube.credentials import NoCredential

_SOCKS_ERRORS = (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError)
# Everything that a request can raise without it being a bug of ours.
EXPECTED = (
    httpx2.HTTPStatusError,
    aiohttp.ClientError,
    *_SOCKS_ERRORS,
    OSError,
    EOFError,
    NoCredential,
    msgspec.DecodeError,
    UnicodeDecodeError,
    RecursionError,
)


class Cause(Enum):
    STALE = auto()  # the object is not as it was listed
    ABSENT = auto()  # the API server itself says that this object does not exist
    NO_NAMESPACE = auto()
    TERMINATING = auto()
    REFUSED = auto()  # and it would be again
    PASSING = auto()  # the server answers, and another try may work
    BROKEN = auto()  # another try may work, but the whole cluster may be down
    NO_CONNECTION = auto()
    NO_ACCESS = auto()  # no request can get through: TLS or the credential is at fault
    TIMEOUT = auto()


class Fault(Exception):
    def __init__(self, cause: Cause, message: str, code: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.cause, self.code, self.retry_after = cause, code, retry_after


class _Reason(msgspec.Struct):
    reason: str = ""
    field: str = ""


class _Details(msgspec.Struct):
    name: str = ""
    kind: str = ""
    causes: list[_Reason] = []


class _Status(msgspec.Struct):
    kind: str = ""
    message: str = ""
    details: _Details = msgspec.field(default_factory=_Details)


def not_kubernetes() -> Fault:
    return Fault(Cause.REFUSED, "the answer is not a Kubernetes API server's: is a proxy or a login page in the way?")


def classify(failure: Exception, *, secret: bool, timeout: float) -> Fault:
    match failure:
        case httpx2.HTTPStatusError():
            return _from_response(failure.response, failure.request, secret)
        case TimeoutError():
            return Fault(Cause.TIMEOUT, f"no complete answer within {timeout:g}s")
        case NoCredential():
            return Fault(Cause.NO_ACCESS, str(failure))
        case msgspec.DecodeError() | UnicodeDecodeError() | RecursionError():
            return not_kubernetes()
        case aiohttp.ClientConnectorCertificateError(certificate_error=ssl.SSLCertVerificationError() as refusal):
            return Fault(Cause.NO_ACCESS, f"its certificate is not trusted: {refusal.verify_message}")
        case aiohttp.ClientHttpProxyError():
            return Fault(Cause.NO_CONNECTION, f"the proxy answered {failure.status}")
        case aiohttp.ClientConnectorError():
            proxy = " to the proxy" if isinstance(failure, aiohttp.ClientProxyConnectionError) else ""
            return Fault(Cause.NO_CONNECTION, f"no connection{proxy} ({_system_wording(failure.os_error)})")
    if isinstance(failure, _SOCKS_ERRORS):
        return Fault(Cause.NO_CONNECTION, f"no connection through the SOCKS proxy ({type(failure).__name__})")
    return Fault(Cause.BROKEN, f"the connection broke ({_system_wording(failure)})")


def _system_wording(failure: Exception) -> str:
    """A library's own text is not used: that of a protocol error quotes what was sent or received."""
    if isinstance(failure, ssl.SSLError):
        return f"TLS: {getattr(failure, 'reason', None) or type(failure).__name__}"
    if isinstance(failure, socket.gaierror):
        return "the host name does not resolve"
    return os.strerror(failure.errno) if isinstance(failure, OSError) and failure.errno else type(failure).__name__


def _from_response(response: httpx2.Response, request: httpx2.Request, secret: bool) -> Fault:
    code = response.status_code
    try:
        status = msgspec.json.decode(response.content, type=_Status)
    except (msgspec.DecodeError, UnicodeDecodeError):
        status = _Status()
    if status.kind != "Status":  # a proxy's page, which may echo our headers
        status = _Status()
    detail = _outline(status) if secret else _scrubbed(status.message)
    message = f"{code} {responses.get(code, 'error')}{f': {detail}' if detail else ''}"
    return Fault(_cause(code, status.details, request), message, code, _retry_after(response))


def _cause(code: int, details: _Details, request: httpx2.Request) -> Cause:
    if code == 409:
        return Cause.STALE
    if code == 404 and details.kind == "namespaces" and request.method == "POST":
        return Cause.NO_NAMESPACE
    if code == 404 and details.name:
        return Cause.ABSENT
    if any(cause.reason == "NamespaceTerminating" for cause in details.causes):
        return Cause.TERMINATING
    if code in (502, 503, 504):
        return Cause.BROKEN
    expired_page = code == 410 and "continue" in request.url.params
    return Cause.PASSING if code == 429 or code >= 500 or expired_page else Cause.REFUSED


def _outline(status: _Status) -> str:
    """The server's message about a Secret can quote the whole object, so only our own words are used."""
    for phrase, meaning in (
        ("exceeded quota", "a resource quota is exceeded"),
        ("cannot ", "this user lacks the right" if " is forbidden: User " in status.message else ""),
        ("admission webhook", "an admission webhook refused it"),
        ("ValidatingAdmissionPolicy", "an admission policy refused it"),
    ):
        if phrase in status.message and meaning:
            return meaning
    fields = sorted({c.field for c in status.details.causes if re.fullmatch(r"[\w.\[\]/-]{1,80}", c.field)})
    return f"see {', '.join(fields)}" if fields else ""


def _scrubbed(message: str) -> str:
    if "PRIVATE KEY" in message or "last-applied-configuration" in message:
        return "the server's message is withheld, as it quotes the object"
    return shorten(" ".join(message.split()), 1000)


def _retry_after(response: httpx2.Response) -> float:
    text = response.headers.get("Retry-After", "")
    try:
        if text.isdecimal():
            return float(text)
        return max(0.0, (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0.0
