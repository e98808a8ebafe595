from itertools import chain

import pytest
import yaml

from reconcilers.install.workloads import schedule
from reconcilers.model.objects import CLUSTER_ROLE, CONFIG_MAP, EVENT, SECRET, Kind, name_of, new
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import kind_of, wait_for
from tests.rig.command import root_ca
from tests.rig.objects import b64
from tests.rig.pods import install, one, pod_of, start_as_pod
from tests.rig.scenario import POLICY, RECONCILERS, arrange, rehearsed, state

LEASE = {"namespace": "ops"}
POD = Kind("v1", "Pod")


def manifests(reconcile, *arguments):
    result = reconcile("manifests", "--namespace", "ops", *arguments)
    assert result.requests == []
    return list(yaml.safe_load_all(result.stdout))


def kinds_of(objects):
    return {obj["kind"] for obj in objects}


def rules_of(objects):
    return list(chain.from_iterable(obj.get("rules", []) for obj in objects))


def test_the_pods_own_command_line_and_rights_do_the_whole_job(cluster, seed, reconcile):
    expected = rehearsed(cluster, seed, reconcile)
    reconcile.write("rbac/policy.yaml", POLICY)
    reconcile.configure(RECONCILERS | {"project-rbac": {"policy": "rbac/policy.yaml"}}, lease=LEASE, interval="200ms")
    objects = install(cluster, reconcile)
    on_seed = install(seed, reconcile, "--cluster", "seed")
    assert kinds_of(on_seed) == {"ServiceAccount", "ClusterRole", "ClusterRoleBinding"}
    stored = reconcile.log_in("pod") | {"current-context": "seed"}
    cluster.create(new(SECRET, "reconcile-kubeconfig-seed", "ops", data={"kubeconfig": b64(yaml.safe_dump(stored))}))
    reconcile.new_requests()
    with start_as_pod(cluster, reconcile, objects) as pod:
        try:
            wait_for(lambda: expected.items() <= state(cluster, seed).items())
            cluster.patch(new(CONFIG_MAP, "company-ca", "shop"), {"immutable": True, "data": {"ca.crt": "x"}})
            wait_for(lambda: cluster.list(EVENT, fieldSelector="reason=ReconcilingError"))
        finally:
            pod.terminate()
    requests = reconcile.new_requests()
    assert {request["user"]["username"] for request in requests} == {"system:serviceaccount:ops:reconcile"}
    forbidden = [request for request in requests if request.get("responseStatus", {}).get("code") == 403]
    # The search for strays lists both of our labels, on clusters for which `manifests` gives a reconciler no right.
    assert [
        request["requestURI"] for request in forbidden if "reconcile%2Creconcile" not in request["requestURI"]
    ] == []
    assert pod.returncode == 0


def test_the_doctor_notices_any_one_rule_that_is_taken_away(cluster, seed, reconcile):
    arrange(cluster, seed, reconcile)
    reconcile.clusters.remove(seed)
    reconcile.configure(RECONCILERS, lease=LEASE, clusters={"master": None})
    roles = [obj for obj in install(cluster, reconcile) if "rules" in obj]
    for rule in rules_of(roles):
        assert not {"*", "watch"} & set(chain.from_iterable(rule.values()))
    reconcile.log_in("pod")
    assert "system:serviceaccount:ops:reconcile" in reconcile("doctor").stdout
    reconcile.env["COLUMNS"] = "200"
    for role in roles:
        for rule in role["rules"]:
            cluster.patch(role, {"rules": [other for other in role["rules"] if other is not rule]})
            gaps = [line for line in reconcile("doctor", code=1).stdout.splitlines() if " gap " in line]
            assert gaps
            plurals = [name.removesuffix("/status") for name in rule["resources"]]
            for gap in gaps:
                assert any(plural in gap for plural in plurals), rule
        cluster.patch(role, {"rules": role["rules"]})


def test_read_only_rights_are_enough_for_a_diff_and_nothing_else(cluster, seed, reconcile):
    arrange(cluster, seed, reconcile)
    diff = reconcile.dry_run().changes
    objects = install(cluster, reconcile, "--read-only") + install(seed, reconcile, "--read-only", "--cluster", "seed")
    assert set(chain.from_iterable(rule["verbs"] for rule in rules_of(objects))) == {"get", "list"}
    assert not {"ConfigMap", "Deployment"} & kinds_of(objects)
    reconcile.log_in("pod")
    assert reconcile.dry_run().changes == diff
    reconcile("doctor", "--read-only")


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ([], "Deployment"),
        (["--shards", "3"], "StatefulSet"),
        (["--mode", "cronjob"], "CronJob"),
        (["--mode", "cronjob", "--shards", "3"], "CronJob"),
    ],
)
def test_each_workload_is_valid_and_restricted(cluster, reconcile, ca, arguments, kind):
    reconcile.configure(root_ca(), instance="2024", lease=LEASE)
    objects = install(cluster, reconcile, "--image", "example.com/reconcile:1", *arguments)
    assert objects[-1]["kind"] == kind
    assert not {"Namespace", "CustomResourceDefinition", "Secret"} & kinds_of(objects)
    pod = new(POD, "trial", "ops", spec=pod_of(objects))
    cluster.plane.kubectl("create", "--dry-run=server", "-f", "-", stdin=yaml.safe_dump(pod))
    is_sharded = "--shards" in arguments
    assert ("$(SHARD)/3" in pod["spec"]["containers"][0]["args"]) == is_sharded
    assert ("reconcile-2024-shard-2" in str(one(objects, "Role"))) == is_sharded


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        pytest.param(30, "* * * * *", id="at most every minute"),
        pytest.param(300, "*/5 * * * *", id="minutes"),
        pytest.param(7200, "0 */2 * * *", id="hours"),
        pytest.param(10**6, "0 0 * * *", id="at least every day"),
    ],
)
def test_the_schedule_follows_the_interval(seconds, expected):
    assert schedule(seconds) == expected


def test_the_config_map_has_the_certificates_and_never_a_key_or_a_kubeconfig(reconcile):
    one_ca = issue("One")
    other_ca = issue("Other")
    signer = issue("Signer")
    reconcile.write("a/ca.pem", f"# CANARY\r\n{one_ca.certificate}".encode("utf-16"))
    reconcile.write("b/ca.pem", other_ca.certificate)
    reconcile.write("signer.pem", signer.certificate + signer.key)
    reconcile.write("eu.yaml", "token: CANARY")
    signing = {"namespace": "a", "signingKey": {"files": {"certificate": "signer.pem", "key": "signer.pem"}}}
    bundles = root_ca(sources=[{"file": "a/ca.pem"}, {"file": "b/ca.pem"}], dropExpired=True)
    clusters = {"master": {"context": "laptop"}, "eu": {"kubeconfig": "eu.yaml"}}
    reconcile.configure(bundles | {"cluster-info": signing}, clusters=clusters, qps=2.5)
    result = reconcile("manifests", "-n", "ops")
    assert not any(words in result.output for words in ("PRIVATE", "CANARY", "laptop", str(reconcile.folder)))
    assert "reconcile-files --from-file=signer.pem=" in result.stderr
    assert "reconcile-kubeconfig-eu" in result.stderr
    data = one(yaml.safe_load_all(result.stdout), "ConfigMap")["data"]
    packed = yaml.safe_load(data.pop("config.yaml"))
    [bundle] = packed["reconcilers"]["root-ca"]["bundles"]
    assert [data.pop(source["file"][2:]) for source in bundle["sources"]] == [one_ca.certificate, other_ca.certificate]
    assert data == {}
    assert packed["qps"] == 2.5
    assert bundle["dropExpired"] is True

    for sources in ([{"file": "signer.pem"}], [{"inline": signer.key}], [{"file": "eu.yaml"}]):
        reconcile.configure(root_ca(sources=sources))
        assert reconcile("manifests", code=2).stdout == ""


def test_the_right_to_read_every_secret_is_warned_of(reconcile, ca):
    reconcile.configure(root_ca() | {"cert-merge": None})
    assert "every Secret" in reconcile("manifests").stderr


def test_only_narrows_the_rights_and_the_configuration(reconcile, ca):
    reconcile.configure(root_ca() | {"cert-merge": None})
    narrow = reconcile("manifests", "--only", "root-ca")
    assert not any(word in narrow.output for word in ("ecrets", "Secret", "cert-merge"))
    rules = one(yaml.safe_load_all(narrow.stdout), CLUSTER_ROLE.name)["rules"]
    on_any_config_map = [rule for rule in rules if rule["resources"] == ["configmaps"] and "resourceNames" not in rule]
    assert [rule["verbs"] for rule in on_any_config_map] == [["create"]]


def test_a_kind_that_only_discovery_knows_must_be_spelled_out(reconcile):
    reconcile.configure({"ssh-key-owner": {"dependent": "acme.example/v1/Mouse", "owner": "apps/v1/Deployment"}})
    assert "{kind: acme.example/v1/Mouse, plural:" in reconcile("manifests", code=2).stderr
    reconcile.configure(
        {"ssh-key-owner": {"dependent": {"kind": "acme.example/v1/Mouse", "plural": "mice", "namespaced": True}}}
    )
    assert "mice" in str(manifests(reconcile))


def test_crds_come_on_their_own_and_need_no_configuration(reconcile):
    assert [obj["kind"] for obj in manifests(reconcile, "--crds")] == ["CustomResourceDefinition"] * 2


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client-side", "server-side"])
def test_new_manifests_apply_over_old_ones_whichever_way_the_lease_changed(cluster, reconcile, ca, flags):
    cluster.namespace("ops")
    for lease, strategy in ((LEASE, "RollingUpdate"), (None, "Recreate"), (LEASE, "RollingUpdate")):
        reconcile.configure(root_ca(), lease=lease)
        objects = manifests(reconcile)
        for obj in objects:
            cluster.track(kind_of(obj))
        cluster.plane.kubectl("apply", *flags, "-f", "-", stdin=yaml.safe_dump_all(objects))
        assert cluster.fresh(objects[-1])["spec"]["strategy"]["type"] == strategy
    assert pod_of(objects)["securityContext"].keys() == {"runAsNonRoot", "seccompProfile"}


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        pytest.param({}, ["SHARD"], id="configured"),
        pytest.param(
            {"discover": [{"argoCD": {"namespace": "argocd"}}]}, ["SHARD", "MALLOC_MMAP_THRESHOLD_"], id="discovered"
        ),
    ],
)
def test_only_a_pod_that_discovers_clusters_gets_the_setting_for_its_heap(reconcile, settings, variables):
    reconcile.configure({"cert-merge": None}, **settings)
    objects = list(yaml.safe_load_all(reconcile("manifests", "--shards", "2").stdout))
    [container] = pod_of(objects)["containers"]
    assert [variable["name"] for variable in container["env"]] == variables


def test_each_long_instance_gets_a_stateful_set_of_its_own_that_has_pods(cluster, reconcile, ca):
    cluster.plane.start_controllers("statefulset-controller")
    for kind in (POD, Kind("apps/v1", "ControllerRevision")):
        cluster.track(kind)
    names = []
    for instance in ("a" * 42, "a" * 48 + "1", "a" * 48 + "2"):
        reconcile.configure(root_ca(), instance=instance)
        names.append(name_of(one(install(cluster, reconcile, "--shards", "2"), "StatefulSet")))
    assert names[0] == "reconcile-" + "a" * 42
    wait_for(lambda: len(cluster.list(POD)) == 6)


@pytest.mark.parametrize(("shards", "length"), [(1, 52), (10, 52), (11, 51), (100, 51), (101, 50), (1000, 50)])
def test_a_cron_jobs_name_leaves_room_for_the_number_of_its_last_shard(cluster, reconcile, ca, shards, length):
    reconcile.configure(root_ca(), instance="a" * 49)
    cron_job = one(manifests(reconcile, "--mode", "cronjob", "--shards", str(shards)), "CronJob")
    assert len(name_of(cron_job)) == length
    # The controller names each Job after the minute for which it is due.
    job = new(Kind("batch/v1", "Job"), f"{name_of(cron_job)}-29000000", "default", **cron_job["spec"]["jobTemplate"])
    cluster.plane.kubectl("create", "--dry-run=server", "-f", "-", stdin=yaml.safe_dump(job))


@pytest.mark.parametrize(
    ("instance", "shards", "name"),
    [
        pytest.param("a" * 49, "10", "a" * 42, id="cut"),
        pytest.param("a" * 41 + "-europe", "11", "a" * 41, id="cut at a dash"),
        pytest.param("a" * 40, "101", "a" * 40, id="whole"),
    ],
)
def test_a_cron_job_keeps_a_name_that_could_always_have_pods(reconcile, ca, instance, shards, name):
    reconcile.configure(root_ca(), instance=instance)
    cron_job = one(manifests(reconcile, "--mode", "cronjob", "--shards", shards), "CronJob")
    assert name_of(cron_job) == f"reconcile-{name}"
