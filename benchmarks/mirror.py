"""A certificate and a pull Secret by rules, and a third Secret by reflector's annotations, in each namespace."""

import json

from cryptography.hazmat.primitives.asymmetric import rsa

from benchmarks.loops import print_memory, settled_pass
from benchmarks.measuring import Table, bench
from reconcilers.builtin.mirror.offers import NEVER_COPIED
from reconcilers.model.objects import NAMESPACE, SECRET, new
from reconcilers.sandbox.pki import issue
from reconcilers.sandbox.programs import program
from tests.rig.mirroring import TRUSTING, holder, pushing, rule
from tests.rig.objects import b64, tls_secret
from tests.rig.proxy import proxied

COPIABLE = ",".join(f"type!%3D{name}" for name in NEVER_COPIED)
OURS, OTHERS = (f"labelSelector=reconcile/owner{sign}default.mirror" for sign in ("%3D", "!%3D"))
LISTS = (
    ("/api/v1/namespaces?", True),
    (f"/api/v1/secrets?{OURS}", False),
    (f"/api/v1/secrets?{OTHERS}&fieldSelector={COPIABLE}", True),
    (f"/api/v1/configmaps?{OURS}", False),
    (f"/api/v1/configmaps?{OTHERS}", True),
)


def helm_releases():
    data = {"release": b64("x" * 100 * 1024)}
    return [new(SECRET, f"release-{n}", "helm", type="helm.sh/release.v1", data=data) for n in range(2000)]


def print_releases_read(b):
    with proxied(b.reconcile, b.cluster) as proxy:
        b.reconcile.once()
    print("\nAnswers that mention a Helm release:", sum(b"release-" in answer.body for answer in proxy.answers))


def mirror():
    login = {"type": "kubernetes.io/dockerconfigjson", "data": {".dockerconfigjson": b64('{"auths": {}}')}}
    sources = [
        tls_secret("wildcard", "ops", issue("*.example.com", key=rsa.generate_private_key(65537, 2048))),
        holder("ops/registry", body=login),
        holder("ops/token", annotations=pushing()),
    ]
    with bench() as b:
        names = ("ops", "helm", *(f"team-{n}" for n in range(1000)))
        b.floor([new(NAMESPACE, name) for name in names], sources + helm_releases())
        b.reconcile.configure({"mirror": {"rules": [rule("wildcard"), rule("registry")], **TRUSTING}})
        b.ours("--once")
        copies = b.cluster.list(SECRET, labelSelector="reconcile/owner")
        assert len(copies) == 3000
        for copy in copies:
            copy["metadata"] = {key: copy["metadata"][key] for key in ("name", "namespace", "labels", "annotations")}
        b.reconcile.write("all.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": copies}))
        cold = Table("`mirror`, 3 Secrets in 1,000 namespaces beside 2,000 Helm releases, from nothing")
        settled = Table("The same, settled")
        for with_peers in b.rounds():
            b.wipe("secrets/team-")
            cold.add("`reconcile --once`", b.ours("--once"))
            settled.add("a pass of the loop", settled_pass(b, 3))
            if not with_peers:
                continue
            b.wait_until_idle()
            settled.add("floor: five lists", b.floor(LISTS, own_clock=True))
            b.wipe("secrets/team-")
            applied = b.run(program("kubectl"), "apply", "--server-side", "-f", "all.json")
            cold.add("`kubectl apply --server-side`", applied)
            b.wipe("secrets/team-")
            cold.add("floor", b.floor(LISTS, copies))
        cold.print()
        settled.print()
        print_releases_read(b)
        print_memory(b)
