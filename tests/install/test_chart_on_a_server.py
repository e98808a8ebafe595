"""Real Helm installs the chart on a real API server, and the command runs with the rights that it got."""

import pytest
import yaml

from reconcilers.model.objects import CLUSTER_ROLE, SECRET, Kind, data_value, new
from tests.rig.cluster import kind_of, wait_for
from tests.rig.command import root_ca
from tests.rig.objects import ACCOUNT, STATEFUL_SET, b64
from tests.rig.pods import install, issue_token, mount, one, start_as_pod
from tests.rig.shipping import CHART, make_values, tool

DEPLOYMENT = Kind("apps/v1", "Deployment")
MIRROR = {"mirror": {"rules": [{"secret": {"namespace": "pki", "name": "pull"}, "namespaces": {"include": ["ops"]}}]}}


@pytest.fixture(autouse=True)
def namespaces(cluster):
    for kind in (ACCOUNT, DEPLOYMENT, STATEFUL_SET):
        cluster.track(kind)
    cluster.namespace("ops", **{"pod-security.kubernetes.io/enforce": "restricted"})
    cluster.namespace("pki")
    cluster.create(new(SECRET, "pull", "pki", data={"token": b64("made up")}))


def helm(reconcile, *arguments, fails=False):
    return tool(reconcile, "helm", *arguments, "-n", "ops", fails=fails)


def ship(reconcile, *helm_flags, flags=()):
    """Installs or upgrades the release, and gives its objects."""
    make_values(reconcile, *flags)
    helm(reconcile, "upgrade", "--install", "release", CHART, "-f", "values.yaml", *helm_flags)
    return list(filter(None, yaml.safe_load_all(helm(reconcile, "get", "manifest", "release"))))


def test_an_upgrade_reaches_the_running_pod_and_an_uninstall_leaves_its_work(cluster, reconcile, ca):
    reconcile.configure(root_ca(), interval="200ms")
    objects = ship(reconcile)
    issue_token(cluster, objects)
    with start_as_pod(cluster, reconcile, objects) as pod:
        try:
            wait_for(lambda: len(cluster.copies()) == 6)
            reconcile.configure(root_ca() | MIRROR, interval="200ms")
            objects = ship(reconcile)
            mount(cluster, reconcile, objects)
            wait_for(lambda: cluster.get(SECRET, "pull", "ops"))
        finally:
            pod.terminate()
    assert cluster.fresh(one(objects, "Deployment"))["metadata"]["generation"] == 1

    helm(reconcile, "uninstall", "release")
    assert [kind_of(obj) for obj in objects if cluster.fresh(obj)] == []
    assert cluster.copies()["ops"] == {"ca.crt": ca}
    assert data_value(cluster.get(SECRET, "pull", "ops"), "token") == b"made up"


def test_an_upgrade_takes_away_the_rights_and_the_workload_that_are_no_longer_needed(cluster, reconcile, ca):
    reconcile.configure(root_ca() | MIRROR, lease={"namespace": "ops"})
    before = ship(reconcile)
    reconcile.configure(root_ca())
    assert cluster.fresh(one(ship(reconcile), "Deployment"))["spec"]["strategy"] == {"type": "Recreate"}
    ship(reconcile, flags=["--shards", "2"])
    gone = sorted(obj["kind"] for obj in before if not cluster.fresh(obj))
    assert gone == ["Deployment", "Role", "RoleBinding"]
    assert "secrets" not in str(cluster.get(CLUSTER_ROLE, "reconcile")["rules"])


def take_over(cluster, reconcile, *helm_flags):
    """Checks that Helm gets the very objects that kubectl has made, and that no pod would restart."""
    applied = [cluster.fresh(obj) for obj in install(cluster, reconcile)]
    make_values(reconcile)
    assert "ownership" in helm(reconcile, "install", "release", CHART, "-f", "values.yaml", fails=True)
    ship(reconcile, "--take-ownership", *helm_flags)
    for obj in applied:
        taken = cluster.fresh(obj)
        assert (taken["metadata"]["uid"], taken.get("spec")) == (obj["metadata"]["uid"], obj.get("spec"))


def test_after_a_client_side_take_over_plain_upgrades_leave_nothing_of_kubectls(cluster, reconcile, ca):
    reconcile.configure(root_ca() | MIRROR, lease={"namespace": "ops"})
    take_over(cluster, reconcile, "--server-side=false")
    reconcile.configure(MIRROR)
    objects = ship(reconcile)
    assert cluster.fresh(one(objects, "ConfigMap"))["data"].keys() == {"config.yaml"}
    assert cluster.fresh(one(objects, "Deployment"))["spec"]["strategy"] == {"type": "Recreate"}
    helm(reconcile, "uninstall", "release")
    assert [kind_of(obj) for obj in objects if cluster.fresh(obj)] == []


def test_after_a_server_side_take_over_upgrades_have_to_force_conflicts(cluster, reconcile, ca):
    reconcile.configure(root_ca() | MIRROR)
    take_over(cluster, reconcile, "--force-conflicts")
    reconcile.configure(root_ca())
    make_values(reconcile)
    assert "conflict" in helm(reconcile, "upgrade", "release", CHART, "-f", "values.yaml", fails=True)
    config_map = one(ship(reconcile, "--force-conflicts"), "ConfigMap")
    assert cluster.fresh(config_map)["data"] == config_map["data"]
    assert "secrets" not in str(cluster.get(CLUSTER_ROLE, "reconcile")["rules"])
