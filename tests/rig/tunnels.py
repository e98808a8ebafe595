"""Forward proxies (HTTP CONNECT and SOCKS5) that lead to one sandbox, whatever host is asked for."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


def _connect(stream):
    request = b"".join(iter(stream.readline, b"\r\n")).decode()
    stream.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return request


def _socks5(stream):
    stream.read(stream.read(2)[1])
    stream.write(b"\5\0")
    host = stream.read(stream.read(5)[4]).decode()  # a name, as the proxy does the resolving
    stream.read(2)
    stream.write(b"\5\0\0\1" + bytes(6))
    return host


@contextmanager
def tunnel(cluster, scheme):
    """Gives the proxy's URL, and a list of what it has been asked for."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", cluster.plane.port)) as upstream:
                with self.request.makefile("rwb", buffering=0) as stream:
                    asked.append(_socks5(stream) if scheme == "socks5" else _connect(stream))
                partner = {self.request: upstream, upstream: self.request}
                while data := (ready := select.select(list(partner), [], [])[0][0]).recv(1 << 16):
                    partner[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{scheme}://127.0.0.1:{server.server_address[1]}", asked
        finally:
            server.shutdown()
