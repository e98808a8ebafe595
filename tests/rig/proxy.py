"""A proxy in front of the real API server that a test can make misbehave."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from reconcilers.sandbox.pki import issue


class Answer(NamedTuple):
    code: int
    body: bytes = b""
    headers: dict | None = None
    trickle: bool = False  # sends a byte now and then, and never the last


DROP = Answer(0)  # closes the connection without a word


def status(code, message="injected", **fields):
    body = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message}
    return Answer(code, json.dumps(body | fields).encode())


class Request:
    def __init__(self, handler, proxy):
        self.method, self.target, self.headers = handler.command, handler.path, handler.headers
        self.body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        url = urlsplit(handler.path)
        self.path, self.query = unquote(url.path), dict(parse_qsl(url.query))
        self.peer, self._proxy = handler.client_address, proxy

    @property
    def name(self):
        """Of the object to create, which the path does not have."""
        return json.loads(self.body)["metadata"]["name"] if self.method == "POST" else ""

    def forward(self, upstream=None):
        """The real server's answer."""
        headers = [(k, v) for k, v in self.headers.items() if k.lower() not in ("host", "content-length")]
        with self._proxy.forwarding():
            client = upstream or self._proxy.upstream
            reply = client.request(self.method, self.target, content=self.body, headers=headers)
        kept = {key: reply.headers[key] for key in ("Content-Type", "Retry-After", "Warning") if key in reply.headers}
        return Answer(reply.status_code, reply.content, kept)

    def hang(self):
        self._proxy.closing.wait()
        return DROP


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # the client has every right to hang up
            super().handle()

    def _serve(self):
        request = Request(self, self.server)
        self.server.requests.append(request)
        answer = self.server.meddle(request) or request.forward()
        self.server.answers.append(answer)
        if answer is DROP:
            self.close_connection = True
            return
        self.send_response(answer.code)
        length = 1 << 20 if answer.trickle else len(answer.body)
        for key, value in {
            "Content-Type": "application/json",
            **(answer.headers or {}),
            "Content-Length": length,
        }.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(answer.body)
        while answer.trickle and not self.server.closing.wait(0.1):
            self.wfile.write(b" ")

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _serve  # noqa: N815

    def log_message(self, *_):
        pass


class Proxy(ThreadingHTTPServer):
    """`meddle(request)` may return an Answer to give in the server's place."""

    request_queue_size = 256

    def __init__(self, cluster, meddle, issuer, identity):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.meddle, self.upstream = meddle, cluster.session("reconcile")
        self.requests, self.answers, self.closing = [], [], threading.Event()
        self._forwards, self._forward_ended = 0, threading.Condition()
        self.url = f"https://127.0.0.1:{self.server_port}"
        file = cluster.plane.folder / "proxy.pem"
        file.write_text(
            "".join(identity or issue("proxy", hosts=["127.0.0.1"], issuer=issuer or cluster.plane.authority))
        )
        self.tls = tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.set_ciphers("DEFAULT:@SECLEVEL=0")  # so that it can show a weak key
        tls.load_cert_chain(file)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    @contextmanager
    def forwarding(self):
        with self._forward_ended:
            if self.closing.is_set():
                raise ConnectionAbortedError("the proxy is closing")
            self._forwards += 1
        try:
            yield
        finally:
            with self._forward_ended:
                self._forwards -= 1
                self._forward_ended.notify_all()

    def stop(self):
        """Waits for the requests that are being forwarded, whose sockets would otherwise be left open."""
        self.closing.set()
        self.shutdown()
        with self._forward_ended:
            self._forward_ended.wait_for(lambda: not self._forwards)

    def sent(self, method):
        return [request for request in self.requests if request.method == method]


@contextmanager
def proxied(reconcile, cluster, meddle=lambda request: None, issuer=None, identity=None):
    """Routes the command's requests for one cluster through a proxy."""
    with Proxy(cluster, meddle, issuer, identity) as proxy, proxy.upstream:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        reconcile.detours[cluster.name] = proxy.url
        reconcile.log_in()
        try:
            yield proxy
        finally:
            proxy.stop()
            del reconcile.detours[cluster.name]
            reconcile.log_in()
