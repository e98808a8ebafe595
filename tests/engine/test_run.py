"""The engine's contract, seen through root-ca on a real API server."""

import gc
from unittest.mock import ANY

from reconcilers.model.objects import CONFIG_MAP, EVENT, NAMESPACE, SECRET, Kind, new
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import INITIAL_NAMESPACES, wait_for
from tests.rig.command import root_ca
from tests.rig.objects import b64
from tests.rig.proxy import proxied, status
from tests.rig.scenario import arrange, run_here

COPY = new(CONFIG_MAP, "company-ca", "default")


def test_diff_check_apply_and_silence(cluster, reconcile, ca):
    report = reconcile.dry_run().report
    assert len(report["changes"][0].pop("id")) == 32
    assert report["changes"][0] == {
        "cluster": "default",
        "reconciler": "root-ca",
        "action": "create",
        "result": "planned",
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "namespace": "default",
        "name": "company-ca",
        "fields": [
            ["data", "ca.crt"],
            ["metadata", "ownerReferences"],
            ["metadata", "labels", "app.kubernetes.io/managed-by"],
            ["metadata", "labels", "reconcile/owner"],
        ],
        "notes": [ANY, "will be deleted along with Namespace default"],
    }
    assert (report["version"], report["dryRun"], report["problems"]) == (1, True, [])
    assert reconcile("--check", code=3).writes == reconcile("--once", "--dry-run").writes == []

    applied = reconcile.once()
    assert applied.writes == [("create", "configmaps")] * 4
    counts = {"create": 4, "update": 0, "replace": 0, "delete": 0, "unchanged": 0, "errors": 0, "warnings": 0}
    assert applied.report["summary"] == counts
    assert cluster.copies() == {name: {"ca.crt": ca} for name in INITIAL_NAMESPACES}
    assert reconcile.settled().report["summary"]["unchanged"] == 4
    assert reconcile("--check").stdout == "Dry run: no changes, 4 unchanged.\n"


def test_a_repair_keeps_other_peoples_labels_annotations_and_owners(cluster, reconcile, ca):
    reconcile.once()
    owner = {"apiVersion": "v1", "kind": "Secret", "name": "theirs", "uid": "1"}
    theirs = {"labels": {"team": "a"}, "annotations": {"note": "b"}, "ownerReferences": [owner]}
    cluster.patch(COPY, {"metadata": theirs, "data": {"ca.crt": None, "x": ""}, "binaryData": {"ca.crt": "AA=="}})
    assert reconcile.once().writes == [("patch", "configmaps")]
    repaired = cluster.fresh(COPY)
    assert (repaired["data"], repaired.get("binaryData")) == ({"ca.crt": ca}, None)
    meta = repaired["metadata"]
    assert (meta["labels"]["team"], meta["annotations"]) == ("a", {"note": "b"})
    assert [reference["kind"] for reference in meta["ownerReferences"]] == ["Secret", "Namespace"]
    reconcile.settled()


def test_the_garbage_collector_accepts_our_owner_reference(cluster, reconcile, ca):
    reconcile.once()
    cluster.collect_garbage()
    reconcile.settled()


def test_a_conflict_is_an_error_with_one_event_until_it_is_adopted(cluster, reconcile, ca):
    theirs = cluster.create(COPY | {"data": {"mine": "x"}})
    assert reconcile.dry_run(code=1).reasons == ["Conflict"]
    assert reconcile("--check", code=1).writes == []
    assert len(reconcile.once(code=1).changes) == 3
    [event] = cluster.list(EVENT, fieldSelector="reason=ReconcilingError")
    assert (event["type"], event["involvedObject"]["uid"]) == ("Warning", theirs["metadata"]["uid"])
    assert "--adopt" in event["message"]
    reconcile.settled(code=1)
    assert cluster.fresh(COPY) == theirs
    reconcile.once("--adopt")
    assert cluster.copies()["default"] == {"ca.crt": ca}


def test_an_event_that_cannot_be_written_changes_nothing_else(cluster, reconcile, ca):
    cluster.create(COPY)
    cluster.grant({"apiGroups": [""], "resources": ["namespaces", "configmaps"], "verbs": ["list", "create"]})
    reconcile.log_in("limited")
    assert reconcile.once(code=1).reasons == ["Conflict"]


def test_two_instances_leave_each_other_alone(cluster, reconcile, ca):
    reconcile.once()
    reconcile.configure(root_ca(namespaces={"include": ["default"]}), instance="second")
    assert reconcile.once(code=1).reasons == ["Conflict"]
    assert reconcile.once("--adopt").changes == [("update", "done", "default", "company-ca")]
    assert set(cluster.copies()) == INITIAL_NAMESPACES


def test_mass_deletion_waits_for_a_person_while_the_rest_goes_on(cluster, reconcile, ca):
    reconcile.once()
    cluster.patch(COPY, {"data": {"ca.crt": "junk"}})
    reconcile.configure(root_ca(namespaces={"include": ["default"]}), maxDeletes=2)
    held = reconcile.once(code=1)
    assert (held.reasons, held.writes) == (["TooManyDeletes"], [("patch", "configmaps")])
    assert "--max-deletes 3" in held.stdout
    reconcile.once("--max-deletes", "3")
    assert cluster.copies() == {"default": {"ca.crt": ca}}


def test_creations_that_fail_do_not_offset_deletions(cluster, reconcile, ca):
    reconcile.once()
    renamed = root_ca(name="next")
    renamed["root-ca"]["retired"] = ["company-ca"]
    reconcile.configure(renamed, maxDeletes=1)
    with proxied(reconcile, cluster, lambda request: request.method == "POST" and status(403)):
        assert "TooManyDeletes" in reconcile.once(code=1).reasons
    assert len(cluster.copies()) == 4
    reconcile.once()
    assert (cluster.copies(), len(cluster.copies("next"))) == ({}, 4)


def test_an_event_goes_to_its_own_cluster_only(cluster, seed, reconcile, ca):
    cluster.create(COPY)
    seed.create(new(CONFIG_MAP, "company-ca", "kube-public"))
    reconcile.once(code=1)
    events = [each.list(EVENT, fieldSelector="reason=ReconcilingError") for each in (cluster, seed)]
    assert [[event["metadata"]["namespace"] for event in found] for found in events] == [["default"], ["kube-public"]]


def test_a_paused_or_immutable_copy_stays_as_it_is(cluster, reconcile, ca):
    reconcile.once()
    cluster.patch(cluster.pause(COPY), {"data": {"ca.crt": "on trial"}})
    reconcile("--check", code=3)
    held = reconcile.once()
    assert (held.changes, held.reasons, held.writes) == ([("update", "held", "default", "company-ca")], ["Paused"], [])
    cluster.patch(COPY, {"immutable": True, "metadata": {"annotations": None}})
    assert reconcile.once(code=1).reasons == ["Immutable"]
    assert cluster.copies()["default"] == {"ca.crt": "on trial"}


def test_reading_is_enough_for_a_dry_run(cluster, reconcile, ca):
    cluster.grant({"apiGroups": [""], "resources": ["namespaces", "configmaps"], "verbs": ["list"]})
    reconcile.log_in("limited")
    assert len(reconcile.dry_run().changes) == 4
    refused = reconcile.once(code=1)
    assert refused.reasons == ["WriteFailed"] * 4
    assert {result for _, result, _, _ in refused.changes} == {"failed"}


def test_requests_grow_with_pages_not_objects(cluster, reconcile, ca):
    cluster.create_all(new(NAMESPACE, f"team-{number}") for number in range(520))
    reconcile.once()
    assert len(cluster.copies()) == 524
    assert len(reconcile.settled().requests) == 4


def test_equal_reads_are_sent_once(cluster, reconcile):
    cluster.create(new(SECRET, "root", "default", data={"ca.crt": b64(issue("Root").certificate)}))
    sources = [{"secret": {"namespace": "default", "name": "root"}}]
    reconcile.configure({"root-ca": {"bundles": [{"name": name, "sources": sources} for name in "ab"]}})
    read = sorted(request["objectRef"]["resource"] for request in reconcile.dry_run().requests)
    assert read == ["configmaps", "configmaps", "namespaces", "secrets"]


def test_namespaces_that_leave_during_the_pass_are_skipped(cluster, reconcile, ca):
    leaving = {"terminating": cluster.delete, "gone": cluster.destroy}
    spaces = {name: cluster.namespace(name) for name in leaving}

    def remove_first(request):
        if request.method == "POST" and (name := request.path.split("/")[4]) in leaving:
            leaving[name](spaces[name])
            probe = cluster.url(CONFIG_MAP, namespace=name) + "?dryRun=All"
            wait_for(lambda: cluster.http.post(probe, json=new(CONFIG_MAP, "probe")).is_error)

    with proxied(reconcile, cluster, remove_first):
        result = reconcile.once()
    assert (result.reasons, {namespace for _, _, namespace, _ in result.changes}) == ([], INITIAL_NAMESPACES)


def test_a_refusing_namespace_holds_up_no_other(cluster, reconcile, ca):
    full = {"count/configmaps": "0"}
    quota = new(Kind("v1", "ResourceQuota"), "full", "default", spec={"hard": full})
    cluster.create(quota | {"status": {"hard": full, "used": full}})
    result = reconcile.once(code=1)
    [problem] = result.report["problems"]
    assert (problem["reason"], problem["namespace"]) == ("WriteFailed", "default")
    assert "exceeded quota" in problem["message"]
    assert [outcome for _, outcome, _, _ in result.changes] == ["failed", "done", "done", "done"]


def test_a_rival_that_reverts_us_is_named_and_not_fought(cluster, reconcile, ca):
    reconcile.once()
    cluster.patch(COPY, {"data": {"ca.crt": "theirs"}})

    def revert(request):
        if request.method == "PATCH":
            answer = request.forward()
            cluster.patch(COPY, {"data": {"ca.crt": "theirs"}})
            return answer
        return None

    with proxied(reconcile, cluster, revert) as proxy:
        result = reconcile.once(code=1)
    assert (result.reasons, len(proxy.sent("PATCH")), len(result.changes)) == (["Fight"], 1, 1)
    assert "a-colleague" in result.stdout


def test_endless_conflicts_end_after_five_passes(cluster, reconcile, ca):
    with proxied(reconcile, cluster, lambda request: request.method == "POST" and status(409)) as proxy:
        result = reconcile.once(code=1)
    assert (result.reasons, result.changes, len(proxy.sent("POST"))) == (["NotSettled"], [], 5 * 4)


def test_cluster_limits_writes_and_not_reads(cluster, seed, reconcile):
    certificate = issue("Root").certificate
    cluster.create(new(CONFIG_MAP, "root", "default", data={"ca.crt": certificate}))
    reconcile.configure(root_ca(sources=[{"configMap": {"namespace": "default", "name": "root", "cluster": "master"}}]))
    reconcile.once("--cluster", "seed")
    assert (cluster.copies(), seed.copies()["default"]) == ({}, {"ca.crt": certificate})
    assert {change["cluster"] for change in reconcile.once().report["changes"]} == {"master"}


def test_a_job_whose_source_is_on_a_cluster_that_is_down_is_not_complete(cluster, seed, reconcile):
    reconcile.configure(root_ca(sources=[{"configMap": {"namespace": "default", "name": "a", "cluster": "master"}}]))
    assert [job.complete for job in run_here(reconcile).jobs.values()] == [True, True]
    with proxied(reconcile, cluster, lambda request: status(503)):
        assert [job.complete for job in run_here(reconcile).jobs.values()] == [False, False]


def test_creates_run_side_by_side_and_leave_one_slot_free(cluster, reconcile, ca):
    reconcile.configure(root_ca(), concurrency=3)
    under_way, most = set(), []

    def overlap(request):
        if request.method != "POST":
            return None
        under_way.add(request)
        most.append(len(under_way))
        wait_for(lambda: max(most) >= 2)
        answer = request.forward()
        under_way.remove(request)
        return answer

    with proxied(reconcile, cluster, overlap):
        reconcile.once()
    assert max(most) == 2


def test_a_run_leaves_nothing_of_ours_to_the_cycle_collector(cluster, seed, reconcile):
    """What waits for the collector makes the loop's memory creep, and may hold keys long after their pass."""
    arrange(cluster, seed, reconcile)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        run_here(reconcile)
        gc.collect()
        left = {type(obj).__qualname__ for obj in gc.garbage if type(obj).__module__.startswith("reconcilers")}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert left == set()
