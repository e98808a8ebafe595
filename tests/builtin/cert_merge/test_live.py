"""These tests run cert-merge on a real API server, with our CRD and with one as loose as the operator's."""

import json

import pytest

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import EVENT, SECRET, Kind, new
from reconcilers.sandbox.pki import Pair, issue
from reconcilers.sandbox.samples import loose_crd
from tests.rig.cluster import wait_for
from tests.rig.crds import shipped
from tests.rig.memory import plan_for
from tests.rig.merging import SERVED
from tests.rig.objects import b64, tls_secret
from tests.rig.proxy import proxied, status

OURS = shipped("certmerge")
LOOSE = loose_crd(CERT_MERGE, status=False)
TARGET = new(SECRET, "gateway", "edge")


def prepare(cluster, reconcile, crd=OURS, **settings):
    """Sets up the CRD, two namespaces and the configuration, and gives the source edge/a."""
    cluster.serve(crd)
    for name in ("edge", "shop"):
        cluster.namespace(name)
    reconcile.configure({"cert-merge": settings or None})
    return cluster.create(tls_secret("a", "edge", issue("a"), labels={"gateway": ""}))


def merge(name="gateway", **spec):
    return new(CERT_MERGE, name, "edge", spec=spec or {"secretlist": [{"name": "a"}]})


def test_the_operators_faults_do_not_happen(cluster, reconcile):
    """The operator took other namespaces' keys, misread Exists, overwrote strangers and kept deleted sources."""
    prepare(cluster, reconcile)
    leaving = cluster.create(tls_secret("b", "edge", issue("b"), labels={"gateway": ""}))
    cluster.create(tls_secret("theirs", "shop", issue("theirs"), labels={"gateway": ""}))
    stranger = cluster.create(new(SECRET, "database", "edge", data={"password": b64("hunter2")}))
    exists = {"labelselector": {"matchExpressions": [{"key": "gateway", "operator": "Exists"}]}}
    cluster.create_all([merge(selector=[exists]), merge("database")])
    assert reconcile.once("--adopt", code=1).reasons == ["Conflict"]
    assert set(cluster.fresh(TARGET)["data"]) == {"a.crt", "a.key", "b.crt", "b.key"}
    assert cluster.fresh(stranger) == stranger
    cluster.delete(leaving)
    reconcile.once(code=1)
    assert set(cluster.fresh(TARGET)["data"]) == {"a.crt", "a.key"}
    reconcile.settled(code=1)


def test_the_garbage_collector_takes_only_the_target_whose_cert_merge_is_gone(cluster, reconcile):
    prepare(cluster, reconcile, trustedNamespaces=["edge"])
    near, far = cluster.create_all([merge(), merge("far", namespace="shop", secretlist=[{"name": "a"}])])
    reconcile.once()
    cluster.collect_garbage()
    reconcile.settled()
    for gone in (near, far):
        cluster.delete(gone)
    wait_for(lambda: not cluster.fresh(TARGET))
    assert reconcile.once().changes == [("delete", "done", "shop", "far")]


def test_a_target_that_cannot_be_written_is_never_ready_and_the_old_one_stays(cluster, reconcile):
    prepare(cluster, reconcile)
    gateway = cluster.create(merge())
    reconcile.once()
    full = {"count/secrets": "0"}
    quota = new(Kind("v1", "ResourceQuota"), "full", "edge", spec={"hard": full}, status={"hard": full, "used": full})
    cluster.create(quota)
    cluster.patch(gateway, {"spec": {"name": "next"}})
    result = reconcile.once(code=1)
    assert result.reasons == ["WriteFailed"]
    assert "quota" in result.stdout
    assert ("delete", "held", "edge", "gateway") in result.changes
    assert cluster.fresh(gateway)["status"]["uptodate"] is False
    assert cluster.fresh(TARGET)


def test_a_target_in_a_missing_namespace_is_an_error(cluster, reconcile):
    prepare(cluster, reconcile, trustedNamespaces=["*"])
    cluster.create(merge(namespace="later", secretlist=[{"name": "a"}]))
    assert "the namespace later does not exist" in reconcile.once(code=1).stdout


def test_a_target_in_a_terminating_namespace_is_skipped(cluster, reconcile):
    prepare(cluster, reconcile, trustedNamespaces=["*"])
    cluster.create(merge(namespace="later", secretlist=[{"name": "a"}]))
    reconcile.once(code=1)  # this writes the status, while the namespace is still missing
    cluster.delete(cluster.namespace("later"))
    reconcile.settled()


def test_requests_do_not_grow_and_no_other_secret_is_downloaded(cluster, reconcile):
    prepare(cluster, reconcile)
    release = b64("a Helm release")
    cluster.create(new(SECRET, "m0", "edge", type="helm.sh/release.v1", data={"release": release}))
    cluster.create_all(merge(f"m{number}") for number in range(12))
    with proxied(reconcile, cluster) as proxy:
        assert reconcile.once(code=1).report["summary"]["create"] == 11
    assert not any(release.encode() in answer.body for answer in proxy.answers)
    cluster.delete(merge("m0"))
    assert len(reconcile.settled().requests) == 4


@pytest.mark.parametrize("crd", [OURS, LOOSE], ids=["ours", "loose"])
def test_the_status_settles_and_kubectl_can_wait_for_it(cluster, reconcile, crd):
    prepare(cluster, reconcile, crd)
    gateway = cluster.create(merge())
    reconcile.once()
    cluster.plane.kubectl("-n", "edge", "wait", "--for=condition=Ready", "certmerge/gateway", "--timeout=20s")
    status = cluster.fresh(gateway)["status"]
    assert (status["uptodate"], status["items"]) == (True, ["edge/a"])
    assert ("Merged" in cluster.plane.kubectl("-n", "edge", "get", "certmerges")) == (crd is OURS)
    reconcile.settled()


def test_a_spec_nested_thousands_deep_troubles_only_its_own_cert_merge(cluster, reconcile):
    prepare(cluster, reconcile, LOOSE)
    cluster.create(merge())
    body = json.dumps(merge("deep", secretlist="DEEP")).replace('"DEEP"', "[" * 3000 + '"]\\""' + "]" * 3000)
    url = cluster.url(CERT_MERGE, namespace="edge")
    cluster.http.post(url, content=body, headers={"Content-Type": "application/json"}).raise_for_status()
    try:
        problems = reconcile.once(code=1).report["problems"]
    finally:
        cluster.http.delete(f"{url}/deep")
    assert {problem["name"] for problem in problems} == {"deep"}
    assert problems[0]["reason"] == "InvalidSpec"
    assert cluster.fresh(TARGET)


def condition(cluster):
    [ready] = cluster.fresh(merge())["status"]["conditions"]
    return ready["status"], ready["reason"]


@pytest.mark.parametrize("reviewed", [False, True], ids=["unreviewed", "with an expected plan"])
def test_the_status_is_true_throughout_a_renewal_and_says_at_once_if_that_fails(cluster, reconcile, reviewed):
    def renew():
        """Renews the source, and gives the flags for the run that follows."""
        cluster.patch(source, {"data": tls_secret("a", "edge", issue("a"))["data"]})
        return ["--expect-plan", reconcile.dry_run().report["plan"]] if reviewed else []

    def refuse_patches_of_secrets(request):
        if request.method == "PATCH" and "/secrets/" in request.path:
            return status(403)
        return None

    source = prepare(cluster, reconcile)
    cluster.create(merge())
    reconcile.once()
    assert reconcile.once(*renew()).writes == [("patch", "secrets")]

    flags = renew()
    with proxied(reconcile, cluster, refuse_patches_of_secrets):
        reconcile.once(*flags, code=1)
        assert condition(cluster) == ("False", "WriteFailed")
        assert reconcile.once(code=1).writes == []
    [event] = cluster.list(EVENT, fieldSelector="involvedObject.kind=CertMerge")
    assert "403" in event["message"]
    reconcile.once(*renew())
    assert condition(cluster) == ("True", "Merged")


@pytest.mark.parametrize(
    "entry",
    [
        {"labelselector": {"matchLabels": {"gateway": ""}}, "namespaces": ["shop"]},
        {"labelselector": {"matchLabels": {"gateway": ""}, "matchExpression": [{"key": "a", "operator": "Exists"}]}},
    ],
    ids=["namespaces for namespace", "matchExpression for matchExpressions"],
)
def test_our_crd_does_not_prune_a_mistyped_entry_into_a_wider_one(cluster, reconcile, entry):
    prepare(cluster, reconcile)
    cluster.create(merge(selector=[entry]))
    assert (reconcile.once(code=1).reasons, cluster.fresh(TARGET)) == (["InvalidSpec"], None)


def test_a_thousand_refused_entries_give_twenty_events(cluster, reconcile):
    prepare(cluster, reconcile)
    cluster.create(merge(secretlist=[{"namespace": "shop", "name": f"s{number}"} for number in range(1000)]))
    assert len(reconcile.once(code=1).reasons) == len(cluster.list(EVENT, fieldSelector="type=Warning")) == 20
    reconcile.settled(code=1)


def test_a_target_that_is_full_of_long_names_can_still_be_stored(cluster, reconcile):
    prepare(cluster, reconcile, trustedNamespaces=["edge"])
    lender = "n" * 63
    pair = Pair("c" * 20, "k")
    sources = [tls_secret(f"{number:0249}", lender, pair, labels={"many": ""}) for number in range(2500)]
    gateway = cluster.create(merge(selector=[{"labelselector": {"matchLabels": {"many": ""}}}]))
    result = plan_for("cert-merge", {"trustedNamespaces": ["edge"]}, Snapshot([gateway, *sources], SERVED))
    assert [problem.reason for problem in result.problems if problem.severity == "error"] == ["TooLarge"]
    target, status_change = result.changes
    assert len(cluster.create(target.body)["data"]) > 4000
    cluster.patch(gateway, status_change.payload, "/status")
