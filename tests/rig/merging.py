"""Makes sources, CertMerges and plans for the tests of cert-merge."""

from functools import cache

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.clusters.offline.memory import carried_out
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import Ref, Resource, new
from reconcilers.sandbox.pki import issue
from tests.rig.memory import plan_for
from tests.rig.objects import stored, tls_secret

SERVED = [Resource(CERT_MERGE, "certmerges", namespaced=True, has_status=True)]
SHARED = {"annotations": {"reconcile/share-with": "other, ed*"}}
PROD = {"labels": {"env": "prod"}}
BY_LABEL = [{"labelselector": {"matchLabels": {"env": "prod"}}}]
OLDER = {"creationTimestamp": "2020-01-01T00:00:00Z"}
pair_of = cache(issue)


def tls(path, pair=None, **meta):
    namespace, name = path.split("/")
    return stored(tls_secret(name, namespace, pair or pair_of(path[:60])), **meta)


def merge(*paths, called="gateway", meta=None, **spec):
    listed = [dict(zip(("namespace", "name"), path.split("/"), strict=True)) for path in paths]
    return stored(new(CERT_MERGE, called, "edge", spec={"name": "merged", "secretlist": listed} | spec), **(meta or {}))


def plan(*state, trusted=(), **options):
    return plan_for("cert-merge", {"trustedNamespaces": list(trusted)}, Snapshot(state, SERVED), **options)


def secret_actions(result):
    return sorted((c.action, c.ref.path) for c in result.changes if c.ref.kind == "Secret" and not c.held)


def after(result, obj):
    """An object as the plan would leave it."""
    own = [change for change in result.changes if change.ref == Ref.of(obj)]
    return carried_out(own, {Ref.of(obj): obj}, stored)[Ref.of(obj)]


def target(*state, **options):
    [body] = [change.body for change in plan(*state, **options).changes if change.action == "create"]
    return stored(body)


def stems(secret):
    keys = set(secret.get("data", {}))
    found = sorted(key.removesuffix(".crt") for key in keys if key.endswith(".crt"))
    assert keys == {f"{stem}.{part}" for stem in found for part in ("crt", "key")}
    return found


def ready(result, obj):
    status = after(result, obj)["status"]
    [condition] = status["conditions"]
    assert condition["status"] == str(status["uptodate"])
    return status["uptodate"], condition["reason"]
