"""Turns whatever went wrong with a request into a Fault: classified, and safe to show.

The client goes by a Fault's `Cause` when it retries or gives a cluster up. A Fault keeps no request, response or
earlier exception, as any of them may hold a token or a Secret's values.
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
    """The server's answer was no success. Its text may quote a Secret, so it is only ever classified."""

    def __init__(self, method: str, code: int, text: str, retry_after: str) -> None:
        super().__init__(code)
        self.method = method
        self.code = code
        self.text = text
        self.retry_after = retry_after


class Cause(Enum):
    STALE = auto()  # the object is not as it was listed
    ABSENT = auto()  # the API server itself says that this object does not exist
    NO_NAMESPACE = auto()
    TERMINATING = auto()
    REFUSED = auto()  # another try would be refused too
    INVALID = auto()  # validation or admission refuses the values that were sent, and would do so again
    PASSING = auto()  # the server answers, and another try may work
    BROKEN = auto()  # another try may work, but the whole cluster may be down
    NO_CONNECTION = auto()
    NO_ACCESS = auto()  # no request can get through: TLS or the credential is at fault
    TIMEOUT = auto()
    HANGS = auto()  # a read has timed out, although the server answers others
    WEBHOOK = auto()  # the server got no answer from a webhook, and each further try may wait as long
    TOO_LARGE = auto()  # we stopped reading the answer


class Fault(Exception):
    def __init__(self, cause: Cause, message: str, code: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.cause = cause
        self.code = code
        self.retry_after = retry_after


_UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
# A request can raise any of these without it being a bug of ours.
EXPECTED = (Fault, Rejected, aiohttp.ClientError, OSError, EOFError, NoCredential, *_UNDECODABLE)

_UNKNOWN_FIELDS = re.compile(r'strict decoding error: (?:(?:unknown|duplicate) field "[^"\\]*"(?:, )?)+$')
_NOT_ABOUT_VALUES = re.compile(" is forbidden: [Uu]ser |exceeded quota")
_WHOLE_OBJECT = re.compile(r'Invalid value: (?:"(?:[^"\\]|\\.){200,}+"|[\w.]*[{\[].{200,}[}\]]): ')
_FAILED_WEBHOOK = re.compile(r"failed calling webhook|conversion webhook for ")
_WEBHOOK_NAME = re.compile(r'Internal error occurred: failed calling webhook "([-.a-z0-9]{1,253})"')
_FIELD_PATH = re.compile(r"[\w.\[\]/-]{1,80}")


class _StatusCause(msgspec.Struct):
    reason: str = ""
    field: str = ""


class _Details(msgspec.Struct):
    name: str = ""
    kind: str = ""
    causes: list[_StatusCause] = []


class _Status(msgspec.Struct):
    kind: str = ""
    message: str = ""
    details: _Details = msgspec.field(default_factory=_Details)


def not_kubernetes() -> Fault:
    return Fault(Cause.REFUSED, "the answer is not a Kubernetes API server's: is a proxy or a login page in the way?")


def classify(failure: Exception, *, secret: bool, timeout: float) -> Fault:
    """Gives a new Fault for any of the EXPECTED exceptions. `secret` says that the request was about Secrets."""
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
    return _from_network(failure)


def _from_network(failure: Exception) -> Fault:
    tls_failure = _tls_failure(failure)
    if isinstance(tls_failure, ssl.SSLCertVerificationError):
        return Fault(Cause.NO_ACCESS, f"its certificate is not trusted: {openssl_reason(tls_failure)}")
    if isinstance(failure, aiohttp.ClientHttpProxyError):
        return Fault(Cause.NO_CONNECTION, f"the proxy answered {failure.status}")
    if isinstance(failure, aiohttp.ClientConnectorError):
        to_proxy = " to the proxy" if isinstance(failure, aiohttp.ClientProxyConnectionError) else ""
        return Fault(Cause.NO_CONNECTION, f"no connection{to_proxy} ({_system_wording(failure.os_error)})")
    return Fault(Cause.BROKEN, f"the connection broke ({_system_wording(failure)})")


def _tls_failure(failure: BaseException | None) -> ssl.SSLError | None:
    """Finds OpenSSL's own error, which aiohttp wraps in several ways, by when it struck and by the kind of proxy."""
    while failure:
        is_wrapper = isinstance(failure, aiohttp.ClientError)  # some of these are SSLErrors too
        if isinstance(failure, ssl.SSLError) and not is_wrapper:
            return failure
        failure = failure.__cause__
    return None


def _system_wording(failure: Exception) -> str:
    """Words a failure without the library's own text, which for a protocol error quotes what was sent or received."""
    if tls_failure := _tls_failure(failure):
        return f"TLS: {openssl_reason(tls_failure)}"
    if isinstance(failure, socket.gaierror):
        return "the host name does not resolve"
    if isinstance(failure, OSError) and failure.errno:
        return os.strerror(failure.errno)
    return type(failure).__name__


def _from_rejection(rejection: Rejected, secret: bool) -> Fault:
    code = rejection.code
    status = _status_in(rejection.text)
    headline = f"{code} {responses.get(code, 'error')}"
    if unknown_fields := _UNKNOWN_FIELDS.search(status.message):  # what goes before may quote the whole object
        return Fault(Cause.REFUSED, f"{headline}: {shorten(unknown_fields[0], 1000)}", code)
    detail = _in_our_words(status) if secret else _without_quoted_object(status.message)
    message = f"{headline}: {detail}" if detail else headline
    return Fault(_cause(rejection, status), message, code, _seconds(rejection.retry_after))


def _status_in(text: str) -> _Status:
    """Gives an empty status for anything but the API server's own, as a proxy's page may echo our headers."""
    try:
        status = msgspec.json.decode(text, type=_Status)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _Status()
    return status if status.kind == "Status" else _Status()


def _cause(rejection: Rejected, status: _Status) -> Cause:
    code = rejection.code
    details = status.details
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
    if code == 500 and _FAILED_WEBHOOK.search(status.message):
        return Cause.WEBHOOK
    if code in (502, 503, 504):
        return Cause.BROKEN
    if code == 429 or code >= 500:
        return Cause.PASSING
    return Cause.REFUSED


def _in_our_words(status: _Status) -> str:
    """The server's message about a Secret can quote the whole object, so none of its words are passed on."""
    message = status.message
    if "exceeded quota" in message:
        return "a resource quota is exceeded"
    if " is forbidden: User " in message and "cannot " in message:
        return "this user lacks the right"
    if webhook := _WEBHOOK_NAME.match(message):
        return f"the admission webhook {webhook[1]} did not answer"
    if "admission webhook" in message:
        return "an admission webhook refused it"
    if "ValidatingAdmissionPolicy" in message:
        return "an admission policy refused it"
    fields = {cause.field for cause in status.details.causes if _FIELD_PATH.fullmatch(cause.field)}
    return f"see {', '.join(sorted(fields))}" if fields else ""


def _without_quoted_object(message: str) -> str:
    if "PRIVATE KEY" in message or "last-applied-configuration" in message:
        return "the server's message is withheld, as it quotes the object"
    text = " ".join(_WHOLE_OBJECT.sub("", message).split())
    if len(text) <= 1000:
        return text
    return f"{text[:700]}...{text[-297:]}"  # the end is kept, as the cause may follow a long value


def _seconds(retry_after: str) -> float:
    """Reads a Retry-After header, which has either seconds or a date. Anything else means no wait."""
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        wait = parsedate_to_datetime(retry_after) - datetime.now(UTC)
    except (ValueError, TypeError):
        return 0.0
    return max(0.0, wait.total_seconds())
