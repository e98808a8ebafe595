"""The first release's configuration and marks mean today what they meant then."""

from reconcilers.model.objects import NAMESPACE, new


def fields_of(result, name):
    [change] = (change for change in result.report["changes"] if change["name"] == name)
    return {tuple(path) for path in change["fields"]}


def errors_of(result):
    return {(p["reason"], p["namespace"], p["name"]) for p in result.report["problems"] if p["severity"] == "error"}


def restore(cluster, obj):
    """The server gives a new object its own uid, and makes its creator the manager of every field."""
    meta = {key: value for key, value in obj["metadata"].items() if key not in ("uid", "resourceVersion")}
    created = cluster.create(obj | {"metadata": meta})
    if "managedFields" in meta:
        cluster.patch(created, {"metadata": {"managedFields": meta["managedFields"]}})


def test_the_stored_state_needs_no_change(stored):
    result = stored.diff("--check")
    assert (result.changes, result.report["summary"]["unchanged"]) == ([], 17)


def test_the_alternative_keys_need_no_change_either(stored):
    result = stored.diff("--config", "alternatives.yaml")
    assert (result.changes, result.report["summary"]["unchanged"]) == ([], 1)


def test_what_has_both_labels_is_deleted_once_it_is_unwanted(stored):
    stored.config["reconcilers"]["root-ca"] = {"clusters": ["main"], "retired": ["partner-ca", "partner-root"]}
    del stored["CertMerge pki/mirror"], stored["Secret shop/robot-ci"]
    assert set(stored.diff().changes) == {
        ("delete", "planned", "shop", "partner-ca"),
        ("delete", "planned", "shop", "mirrored"),
        ("delete", "planned", "pki", "platform:roots:readers"),
        ("delete", "planned", "pki", "platform:robots:readers"),
    }


def test_what_lacks_a_label_or_has_another_instances_is_not_ours(stored):
    del stored["ConfigMap shop/company-ca"]["metadata"]["labels"]["app.kubernetes.io/managed-by"]
    stored["ConfigMap shop/partner-ca"]["metadata"]["labels"]["reconcile/owner"] = "stage.root-ca"
    result = stored.diff(code=1)
    assert result.changes == []
    assert errors_of(result) == {("Conflict", "shop", "company-ca"), ("Conflict", "shop", "partner-ca")}


def test_a_dropped_label_leaves_and_somebody_elses_stays(stored):
    del stored.bundle("company-ca")["labels"]["team"]
    del stored["Namespace edge"], stored["ConfigMap edge/company-ca"]
    stored["ConfigMap shop/company-ca"]["metadata"]["labels"]["theirs"] = "yes"
    labels = {path[2] for path in fields_of(stored.diff(), "company-ca") if path[:2] == ("metadata", "labels")}
    assert labels == {"team"}


def test_a_paused_copy_is_held_while_the_other_is_deleted(stored):
    stored.bundle("company-ca")["namespaces"]["include"] = ["none"]
    result = stored.diff(code=1)
    assert result.changes == [("delete", "held", "edge", "company-ca"), ("delete", "planned", "shop", "company-ca")]
    assert {"Paused", "NotRevoked"} <= set(result.reasons)


def test_a_withdrawn_share_takes_its_keys(stored):
    stored["Secret shop/store"]["metadata"]["annotations"]["reconcile/share-with"] = "gateway-*"
    keys = {path[1] for path in fields_of(stored.diff(), "gateway-certs") if path[0] == "data"}
    assert keys == {"store.crt", "store.key"}


def test_with_no_source_left_only_the_borrowed_keys_leave(stored):
    del stored["Secret shop/store"]["metadata"]["annotations"]
    stored["Secret edge/www"]["metadata"]["labels"] = {}
    result = stored.diff(code=1)
    assert {path[1] for path in fields_of(result, "gateway-certs") if path[0] == "data"} == {"store.crt", "store.key"}
    assert errors_of(result) == {("NoSources", "edge", "gateway")}


def test_the_source_mark_finds_a_renamed_target(stored):
    stored["CertMerge edge/gateway"]["spec"]["name"] = "renamed"
    assert set(stored.diff().changes) == {
        ("create", "planned", "edge", "renamed"),
        ("delete", "planned", "edge", "gateway-certs"),
    }


def test_the_source_mark_keeps_a_grant_while_its_source_is_being_deleted(stored):
    stored.objects["eu"]["Database data/orders"]["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    assert stored.diff().changes == []


def test_source_kinds_say_which_shared_grants_a_failed_list_protects(cluster, stored):
    """The cluster does not serve Teams, so their grant stays. It serves Secrets and has none, so theirs goes."""
    cluster.namespace("pki")
    for name, obj in stored.objects["main"].items():
        if " platform:" in name or "/platform:" in name:
            restore(cluster, obj)
    result = stored.live_diff("--only", "project-rbac", code=1)
    assert errors_of(result) == {("MissingKind", None, None)}
    assert set(result.changes) == {
        ("delete", "planned", "pki", "platform:roots:readers"),
        ("delete", "planned", "pki", "platform:robots:readers"),
    }


def test_the_content_hash_and_managed_fields_spare_the_download_of_a_copy(cluster, stored):
    """This needs a server, because --from ignores managedFields."""
    shop, _ = cluster.create_all(new(NAMESPACE, name) for name in ("shop", "pki"))
    stored["ConfigMap shop/partner-ca"]["metadata"]["ownerReferences"][0]["uid"] = shop["metadata"]["uid"]
    for name in ("ConfigMap shop/partner-ca", "ConfigMap pki/partner-root", "Secret pki/partner-root"):
        restore(cluster, stored[name])
    stored.config["reconcilers"]["root-ca"]["bundles"] = [stored.bundle("partner-ca")]
    result = stored.live_diff("--only", "root-ca")
    assert (result.changes, result.report["summary"]["unchanged"]) == ([], 1)
    assert [request["verb"] for request in result.requests if "partner-ca" in request["requestURI"]] == ["list"]
