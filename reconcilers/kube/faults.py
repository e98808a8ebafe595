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
import msgspec

from reconcilers.kube.auth.endpoint import NoCredential
from reconcilers.kube.auth.tls import openssl_reason
from reconcilers.model.text import shorten


class Rejected(Exception):
    """An answer that is no success. Its text may quote a Secret, so it is only ever classified."""

    def __init__(self, method: str, code: int, text: str, retry_after: str) -> None:
        super().__init__(code)
        self.method, self.code, self.text, self.retry_after = method, code, text, retry_after


class Cause(Enum):
    STALE = auto()  # the object is not as it was listed
    ABSENT = auto()  # the API server itself says that this object does not exist
    NO_NAMESPACE = auto()
    TERMINATING = auto()
    REFUSED = auto()  # and it would be again
    INVALID = auto()  # the same, by validation or admission, for the values that were sent
    PASSING = auto()  # the server answers, and another try may work
    BROKEN = auto()  # another try may work, but the whole cluster may be down
    NO_CONNECTION = auto()
    NO_ACCESS = auto()  # no request can get through: TLS or the credential is at fault
    TIMEOUT = auto()
    TOO_LARGE = auto()  # we stopped reading the answer


class Fault(Exception):
    def __init__(self, cause: Cause, message: str, code: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.cause, self.code, self.retry_after = cause, code, retry_after


# Everything that a request can raise without it being a bug of ours.
_UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
EXPECTED = (Fault, Rejected, aiohttp.ClientError, OSError, EOFError, NoCredential, *_UNDECODABLE)


_UNKNOWN_FIELDS = re.compile(r'strict decoding error: (?:(?:unknown|duplicate) field "[^"\\]*"(?:, )?)+$')
_NOT_ABOUT_VALUES = re.compile(" is forbidden: [Uu]ser |exceeded quota")
_WHOLE_OBJECT = re.compile(r'Invalid value: (?:"(?:[^"\\]|\\.){200,}+"|[\w.]*[{\[].{200,}[}\]]): ')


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
        case Fault():
            return Fault(failure.cause, str(failure))
        case Rejected():
            return _from_rejection(failure, secret)
        case TimeoutError():
            return Fault(Cause.TIMEOUT, f"no complete answer within {timeout:g}s")
        case NoCredential():
            return Fault(Cause.NO_ACCESS, str(failure))
        case msgspec.DecodeError() | UnicodeDecodeError() | RecursionError():
            return not_kubernetes()
        case _ if isinstance(refusal := _tls_failure(failure), ssl.SSLCertVerificationError):
            return Fault(Cause.NO_ACCESS, f"its certificate is not trusted: {openssl_reason(refusal)}")
        case aiohttp.ClientHttpProxyError():
            return Fault(Cause.NO_CONNECTION, f"the proxy answered {failure.status}")
        case aiohttp.ClientConnectorError():
            proxy = " to the proxy" if isinstance(failure, aiohttp.ClientProxyConnectionError) else ""
            return Fault(Cause.NO_CONNECTION, f"no connection{proxy} ({_system_wording(failure.os_error)})")
    return Fault(Cause.BROKEN, f"the connection broke ({_system_wording(failure)})")


def _tls_failure(failure: BaseException | None) -> ssl.SSLError | None:
    """aiohttp wraps it in several ways, by when it struck and by the kind of proxy."""
    while failure and (isinstance(failure, aiohttp.ClientError) or not isinstance(failure, ssl.SSLError)):
        failure = failure.__cause__
    return failure if isinstance(failure, ssl.SSLError) else None


def _system_wording(failure: Exception) -> str:
    """A library's own text is not used: that of a protocol error quotes what was sent or received."""
    if refusal := _tls_failure(failure):
        return f"TLS: {openssl_reason(refusal)}"
    if isinstance(failure, socket.gaierror):
        return "the host name does not resolve"
    return os.strerror(failure.errno) if isinstance(failure, OSError) and failure.errno else type(failure).__name__


def _from_rejection(rejection: Rejected, secret: bool) -> Fault:
    code = rejection.code
    try:
        status = msgspec.json.decode(rejection.text, type=_Status)
    except (msgspec.DecodeError, UnicodeDecodeError):
        status = _Status()
    if status.kind != "Status":  # a proxy's page, which may echo our headers
        status = _Status()
    if unknown := _UNKNOWN_FIELDS.search(status.message):  # what goes before may quote the whole object
        return Fault(Cause.REFUSED, f"{code} {responses.get(code, 'error')}: {shorten(unknown[0], 1000)}", code)
    detail = _outline(status) if secret else _scrubbed(status.message)
    message = f"{code} {responses.get(code, 'error')}{f': {detail}' if detail else ''}"
    return Fault(_cause(rejection, status), message, code, _seconds(rejection.retry_after))


def _cause(rejection: Rejected, status: _Status) -> Cause:
    code, details = rejection.code, status.details
    if code == 409:
        return Cause.STALE
    if code == 404 and details.kind == "namespaces" and rejection.method == "POST":
        return Cause.NO_NAMESPACE
    if code == 404 and details.name:
        return Cause.ABSENT
    if any(cause.reason == "NamespaceTerminating" for cause in details.causes):
        return Cause.TERMINATING
    if code in (400, 403, 422) and status.message and not _NOT_ABOUT_VALUES.search(status.message):
        return Cause.INVALID
    if code in (502, 503, 504):
        return Cause.BROKEN
    return Cause.PASSING if code == 429 or code >= 500 else Cause.REFUSED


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
    text = " ".join(_WHOLE_OBJECT.sub("", message).split())
    return text if len(text) <= 1000 else f"{text[:700]}...{text[-297:]}"  # the cause may follow a long value


def _seconds(retry_after: str) -> float:
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return max(0.0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0.0
