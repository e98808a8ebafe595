"""Chooses the proxy for an endpoint as Go does: never for loopback, and NO_PROXY may hold networks."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from reconcilers.kube.auth.endpoint import Endpoint

LOOPBACK = ("127.0.0.0/8", "::1")


def proxy_for(endpoint: Endpoint) -> str | None:
    if endpoint.proxy:
        return endpoint.proxy
    url = urlsplit(endpoint.address)
    proxy = _variable(f"{url.scheme}_proxy")
    if not proxy or _is_exempt(str(url.hostname), url.port):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _is_exempt(host: str, port: int | None) -> bool:
    if host == "localhost":
        return True
    listed = _variable("no_proxy").lower().split(",")
    exemptions = [entry.strip().removesuffix(f":{port}") for entry in listed]
    return any(_covers(exemption, host) for exemption in (*LOOPBACK, *exemptions) if exemption)


def _covers(exemption: str, host: str) -> bool:
    """A name covers itself and what lies below it. With a leading `.` or `*.`, it covers only what lies below."""
    with suppress(ValueError):  # then the host or the exemption is a name
        return ip_address(host) in ip_network(exemption.strip("[]"), strict=False)
    domain = exemption.removeprefix("*.").removeprefix(".")
    return exemption in ("*", host) or host.endswith(f".{domain}")
