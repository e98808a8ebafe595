"""Defines the endpoint, which has all that it takes to reach one API server as one user.

The files that its kubeconfig names have been read into it. Only a token file is read again later.
"""

import math
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from reconcilers.formats.files import read_file
from reconcilers.formats.text import decode_text
from reconcilers.model.objects import Redacted

_MAX_TOKEN_BYTES = 1024 * 1024


class NoCredential(Exception):
    """There is no usable credential. The message never holds one, nor what a plugin printed."""


class Plugin(Redacted, frozen=True):
    """This says how to run an exec credential plugin."""

    api_version: str
    command: str
    arguments: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    interactive_mode: str = "IfAvailable"
    install_hint: str = ""
    cluster_info: str = ""  # JSON, if the plugin asks for it


class Credential(Redacted, frozen=True):
    authorization: str = ""  # the header's value
    certificate: bytes = b""
    key: bytes = b""
    expires: float = math.inf  # in seconds since 1970


class Endpoint(Redacted, frozen=True, dict=True):
    server: str
    authority: bytes = b""  # PEM; empty: the system's roots
    insecure: bool = False
    server_name: str = ""
    proxy: str = ""
    credential: Credential = Credential()
    token_file: Path | None = None
    plugin: Plugin | None = None
    impersonation: tuple[tuple[str, str], ...] = ()  # headers
    namespace: str = ""  # the context's, for commands that take one as kubectl does

    @cached_property
    def address(self) -> str:
        """Gives the server's URL in one spelling, fit to show and to compare."""
        url = urlsplit(self.server)
        host = f"[{url.hostname}]" if ":" in str(url.hostname) else url.hostname
        default_port = 443 if url.scheme == "https" else 80
        return f"{url.scheme}://{host}:{url.port or default_port}{url.path.rstrip('/')}"


def token_in(path: Path) -> str:
    return decode_text(read_file(path, _MAX_TOKEN_BYTES))


def bearer(token: str) -> str:
    """Gives the value of the Authorization header for a token, or empty text for an empty token."""
    token = token.strip()
    # An HTTP library would refuse a token with a line break in it, and quote it while doing so.
    if not token.isprintable():
        raise ValueError("the token holds a line break or another character that HTTP does not allow")
    return f"Bearer {token}" if token else ""
