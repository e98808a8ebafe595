"""Serves /healthz, /readyz and /metrics from threads of their own, so that a busy pass does not delay them."""

import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from reconcilers.daemon.liveness import Liveness
from reconcilers.daemon.metrics import Metrics
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>.+)\]|(?P<host>[^:]*)):(?P<port>[0-9]{1,5})")


class _Response(NamedTuple):
    code: int
    body: bytes


_OK = _Response(200, b"ok\n")


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket, liveness: Liveness, metrics: Metrics) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self._liveness = liveness
        self._metrics = metrics

    def answer(self, path: str) -> _Response:
        match path:
            case "/healthz":
                return _Response(503, b"the loop is stuck\n") if self._liveness.is_stuck() else _OK
            case "/readyz":
                return _OK if self._metrics.ready else _Response(503, b"no pass has run to its end yet\n")
            case "/metrics":
                return _Response(200, self._metrics.render())
        return _Response(404, b"try /healthz, /readyz or /metrics\n")

    def handle_error(self, *_: Any) -> None:
        """A client that hangs up is not worth a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path, _, _ = self.path.partition("?")
        response = self.server.answer(path)
        self.send_response(response.code)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)

    def log_message(self, *_: Any) -> None:
        """Probes come every few seconds, and a settled loop is quiet."""


@contextmanager
def serving(address: str, liveness: Liveness, metrics: Metrics) -> Iterator[None]:
    with _Server(_listen(address), liveness, metrics) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.1}, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _listen(address: str) -> socket.socket:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise BadInput(f"--listen: {quoted(address)} is not HOST:PORT, as in 127.0.0.1:8080, [::1]:8080 or :8080")
    host = match["ipv6"] or match["host"]
    port = int(match["port"])
    dual_stack = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if dual_stack or match["ipv6"] else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=dual_stack)
    except (OSError, TypeError) as failure:
        cause = getattr(failure, "strerror", failure)
        raise BadInput(f"--listen: cannot listen on {address}: {cause}") from None
