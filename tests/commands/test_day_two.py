"""`explain`, `inventory`, `prune` and the options for CI, where they depend on a real server or on the process."""

import json
import re
import shlex

import yaml

from reconcilers.model.objects import CONFIG_MAP, SECRET, Kind, new
from tests.rig.command import root_ca
from tests.rig.findings import blamed, results
from tests.rig.proxy import proxied, status
from tests.rig.scenario import run_here

ENDPOINTS = Kind("v1", "Endpoints")


def test_the_inventory_covers_any_kind_quietly_and_goes_on_past_one_that_fails(cluster, reconcile, ca):
    cluster.track(ENDPOINTS)
    cluster.create(new(CONFIG_MAP, "company-ca", "default"))  # whose Conflict leaves an Event with our marks
    reconcile.write("ends.yaml", new(ENDPOINTS, "ours"))
    rule = {"name": "r", "namespaces": {"include": ["default"]}, "templates": ["ends.yaml"]}
    reconcile.configure(root_ca() | {"generate": {"kinds": [str(ENDPOINTS)], "rules": [rule]}})
    run_here(reconcile)
    marks = cluster.get(ENDPOINTS, "ours", "default")["metadata"]["labels"]
    cluster.create(new(ENDPOINTS, "heir", "default", meta={"labels": marks}))
    reconcile.configure({"mirror": None})

    failures = {"/api/v1/secrets": 403, "/api/v1/pods": 404, "/apis/batch/v1": 401}
    with proxied(reconcile, cluster, lambda r: status(failures[r.path]) if r.path in failures else None) as proxy:
        result = reconcile("inventory", "-o", "json", code=1)
    found = [(obj["kind"], obj["name"], obj["leftover"]) for obj in result.report["objects"]]
    assert found == [
        ("Endpoints", "heir", False),
        ("Endpoints", "ours", True),
        *[("ConfigMap", "company-ca", True)] * 3,
    ]
    assert (sorted(result.reasons), result.stderr) == (["NotListed", "ReadFailed", "ReadFailed"], "")
    assert {request.method for request in proxy.requests} == {"GET"}
    assert all("PartialObjectMetadata" in r.headers["Accept"] for r in proxy.requests if "labelSelector" in r.target)
    assert re.search(r"note +leftovers +1 object of generate, 3 objects of root-ca", reconcile("doctor").stdout)


def test_prune_deletes_only_what_it_listed_and_one_that_is_gone_is_no_error(cluster, reconcile, ca):
    run_here(reconcile)
    reconcile.configure({"root-ca": None})

    def meddle(request):
        copy = new(CONFIG_MAP, "company-ca", request.path.split("/")[4]) if request.method == "DELETE" else None
        if copy and "/default/" in request.path:
            cluster.pause(copy)
        elif copy and "/kube-public/" in request.path:
            cluster.delete(copy)

    with proxied(reconcile, cluster, meddle):
        report = run_here(reconcile, leftovers=True)
    assert (len(results(report)), blamed(report)) == (2, [("PlanChanged", "ConfigMap default/company-ca")])
    assert set(cluster.copies()) == {"default"}


def test_a_secret_that_is_read_as_metadata_loses_all_our_marks(cluster, reconcile, ca):
    reconcile.configure(root_ca(kind="Secret", labels={"tier": "trust"}, namespaces={"include": ["default"]}))
    run_here(reconcile)
    released = [{"kind": "Secret", "namespace": "default", "name": "company-ca"}]
    reconcile.configure({"root-ca": {"retired": ["secret/company-ca"]}}, released=released)
    rules = next(d for d in yaml.safe_load_all(reconcile("manifests").stdout) if d["kind"] == "ClusterRole")["rules"]
    cluster.grant(*rules)
    reconcile.log_in("limited")
    assert run_here(reconcile).problems == []
    metadata = cluster.get(SECRET, "company-ca", "default")["metadata"]
    assert (metadata["labels"], {"annotations", "ownerReferences"} & metadata.keys()) == ({"tier": "trust"}, set())


def test_explain_takes_the_contexts_namespace_or_a_dump(cluster, reconcile, ca):
    kubeconfig = reconcile.log_in()
    kubeconfig["contexts"][0]["context"]["namespace"] = "kube-public"
    reconcile.write("kubeconfig", kubeconfig)
    result = reconcile("explain", "cm/company-ca")
    assert result.stdout.splitlines()[0] == "ConfigMap kube-public/company-ca on default: differing"
    assert result.writes == []
    reconcile.write("dump.yaml", cluster.plane.kubectl("get", "ns", "-o", "yaml"))
    offline = reconcile("explain", "cm/company-ca", "-n", "kube-public", "--from", "dump.yaml").stdout
    assert set(offline.splitlines()) >= {*result.stdout.splitlines(), "  The files have no ConfigMap for this cluster."}


def test_a_review_its_record_and_the_hint_work_as_they_are_given(cluster, reconcile, ca):
    cluster.create(new(CONFIG_MAP, "company-ca", "default"))
    (reconcile.folder / "config.yaml").rename(reconcile.folder / "it's `eu`.yaml")
    options = ("-c", "it's `eu`.yaml", "--allow", "Conflict", "--shard", "0/1")
    reconcile.env |= {"FORCE_COLOR": "1", "COLUMNS": "40"}
    shown = reconcile("--check", *options, *(f"--report={f}=plan.{f}" for f in ("json", "text", "markdown")), code=3)
    [hint] = re.findall(r"To apply exactly this: (.*)", (reconcile.folder / "plan.text").read_text())
    assert hint in shown.stdout
    assert f"\n{hint}\n" in (reconcile.folder / "plan.markdown").read_text()
    assert shlex.split(hint)[:3] == ["reconcile", "--once", "--expect-plan"]
    assert sorted(shlex.split(hint)[4:]) == sorted(options)

    cluster.namespace("late")
    reconcile("--once", "--reviewed", "plan.json", "--report", "json=plan.json", *options)
    record = json.loads((reconcile.folder / "plan.json").read_text())
    assert sorted(change["result"] for change in record["changes"]) == ["done"] * 3 + ["held"]
    assert "late" not in cluster.copies()
    assert (
        "cannot write /dev/full: no space" in reconcile("--dry-run", *options, "--report=text=/dev/full", code=2).stderr
    )
