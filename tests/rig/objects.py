"""Makes objects as a server would have stored them."""

import base64

from reconcilers.model.objects import NAMESPACE, SECRET, Kind, Ref, new
from reconcilers.plan.diff import patched

PAUSED = {"annotations": {"reconcile/paused": "true"}}
DELETING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}


def b64(text):
    return base64.b64encode(text.encode()).decode()


def stored(obj, **meta):
    """An object with what the server adds, and with `meta` merged into its metadata."""
    identity = {"uid": f"uid-{Ref.of(obj).path}", "resourceVersion": "1", "creationTimestamp": "2025-01-01T00:00:00Z"}
    return obj | {"metadata": patched(identity | obj["metadata"], meta)}


def namespace(name, **meta):
    return stored(new(NAMESPACE, name), **meta)


def tls_secret(name, in_namespace, pair, **meta):
    data = {"tls.crt": b64(pair.certificate), "tls.key": b64(pair.key)}
    return new(SECRET, name, in_namespace, meta=meta, type="kubernetes.io/tls", data=data)


ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts", namespaced=True)
DATABASE = Kind("acme.example/v1", "Database", "databases", namespaced=True)
POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", namespaced=True)
QUOTA = Kind("v1", "ResourceQuota", "resourcequotas", namespaced=True)
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets", namespaced=True)
