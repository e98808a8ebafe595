"""Connects through a SOCKS proxy. Few users need that, so the pool loads this module on first use."""

from typing import Any

from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL

from reconcilers.kube.faults import Cause, Fault

_DEFAULT_PORT = 1080


class _Connector(ProxyConnector):
    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        try:
            return await super().connect(*arguments, **options)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError) as failure:
            cause = type(failure).__name__
        raise Fault(Cause.NO_CONNECTION, f"no connection through the SOCKS proxy ({cause})")


def socks_connector(proxy: str, **options: Any) -> ProxyConnector:
    """The proxy resolves names, as with Go's socks5 and socks5h alike."""
    try:
        url = URL(proxy).with_scheme("socks5")
        url = url.with_port(url.port or _DEFAULT_PORT)
        return _Connector.from_url(str(url), rdns=True, **options)
    except ValueError:
        raise Fault(Cause.NO_ACCESS, "the SOCKS proxy's address is not a valid URL") from None
