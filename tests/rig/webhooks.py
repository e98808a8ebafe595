"""A mutating admission webhook on loopback."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from reconcilers.model.objects import Kind, new
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import wait_for
from tests.rig.objects import b64

CONFIGURATION = Kind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        obj, answer = request["object"], {"uid": request["uid"], "allowed": True}
        if request["name"] == "probe":
            answer["allowed"] = False
        elif refusal := self.server.mutate(obj):
            answer |= {"allowed": False, "status": {"message": refusal}}
        else:
            patch = [{"op": "add", "path": f"/{key}", "value": value} for key, value in obj.items()]
            answer |= {"patchType": "JSONPatch", "patch": b64(json.dumps(patch))}
        body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": answer})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def webhook(cluster, plural, operations, mutate):
    """`mutate(obj)` edits the object in place, or returns the words of a refusal."""

    def refuses_the_probe():
        url = "/api/v1/namespaces/default/podtemplates?dryRun=All"
        return "hook.example.com" in cluster.http.post(url, json={"metadata": {"name": "probe"}}).text

    file = cluster.plane.folder / "webhook.pem"
    file.write_text("".join(issue("webhook", hosts=["127.0.0.1"], issuer=cluster.plane.authority)))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.mutate, server.socket = mutate, tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        anywhere = {"apiGroups": ["*"], "apiVersions": ["*"]}
        hook = {
            "name": "hook.example.com",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": b64(cluster.plane.authority.certificate),
            },
            "rules": [
                anywhere | {"resources": [plural], "operations": operations},
                anywhere | {"resources": ["podtemplates"], "operations": ["CREATE"]},
            ],
        }
        configuration = cluster.create(new(CONFIGURATION, "hook", webhooks=[hook]))
        try:
            wait_for(refuses_the_probe)
            yield
        finally:
            cluster.delete(configuration)
            wait_for(lambda: not refuses_the_probe())
            server.shutdown()
