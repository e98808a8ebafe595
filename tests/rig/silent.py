"""An admission webhook on loopback that never answers."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

from reconcilers.model.objects import Kind, new
from tests.rig.cluster import wait_for

CONFIGURATION = Kind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
HOOKED = {"hooked": "yes"}  # the label of the namespaces in which it is called


@contextmanager
def _server(resets):
    """Gives the URL and the connections of a server that takes each one, and then says nothing or resets it."""
    connections = []

    def serve():
        with suppress(OSError):
            while True:
                connection, _ = server.accept()
                connections.append(connection)
                if resets:
                    connection.recv(1)
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    connection.close()

    with socket.create_server(("127.0.0.1", 0), backlog=256) as server:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.getsockname()[1]}", connections
        finally:
            for connection in connections:
                connection.close()


@contextmanager
def silent_webhook(cluster, plural, operations=("CREATE",), *, seconds=1, resets=False):
    """It is called for the command's writes only, and the server waits so many seconds. Gives its calls so far."""

    def hook(name, url, resource, operations):
        return {
            "name": name,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "timeoutSeconds": seconds,
            "clientConfig": {"url": url},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource], "operations": operations}],
        }

    def calls_the_probe():
        valid = {"metadata": {"name": "probe"}, "template": {"spec": {"containers": [{"name": "a", "image": "a"}]}}}
        answer = cluster.http.post("/api/v1/namespaces/default/podtemplates?dryRun=All", json=valid)
        return "probe.example.com" in answer.text

    with _server(resets) as (url, calls), _server(resets=True) as (probe_url, _):
        silent = hook("silent.example.com", url, plural, list(operations))
        silent["namespaceSelector"] = {"matchLabels": HOOKED}
        silent["matchConditions"] = [{"name": "ours", "expression": "request.userInfo.username == 'reconcile'"}]
        probe = hook("probe.example.com", probe_url, "podtemplates", ["CREATE"])
        configuration = cluster.create(new(CONFIGURATION, "silent", webhooks=[silent, probe]))
        try:
            wait_for(calls_the_probe)
            yield calls
        finally:
            cluster.delete(configuration)
            wait_for(lambda: not calls_the_probe())
