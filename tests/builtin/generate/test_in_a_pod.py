"""generate as it is installed: its rights, its packed templates and its loop."""

import pytest
import yaml

from reconcilers.model.objects import CLUSTER_ROLE_BINDING, CONFIG_MAP, NAMESPACE, ROLE, ROLE_BINDING, Kind
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import wait_for
from tests.rig.generating import Generating, manifest


def binding(role, kind=ROLE_BINDING):
    return manifest(kind, f"roleRef: {{{role}}}\nsubjects: [{{kind: User, name: ada}}]")


def wide_rights(manifests):
    """Gives the rights to bind, escalate and delete that the manifests grant, each as verb, resource and any name."""
    [role] = (obj for obj in yaml.safe_load_all(manifests) if obj["kind"] == "ClusterRole")
    granted = set()
    for rule in role["rules"]:
        for verb in {"bind", "escalate", "delete"}.intersection(rule["verbs"]):
            granted.add((verb, rule["resources"][0], *rule.get("resourceNames", ())))
    return granted


@pytest.mark.parametrize(
    ("template", "kinds", "rights", "warns"),
    [
        pytest.param(
            binding("kind: ClusterRole, name: edit"),
            [ROLE_BINDING, NAMESPACE],
            {("bind", "clusterroles", "edit"), ("delete", "rolebindings")},
            False,
            id="a binding to a named role",
        ),
        pytest.param(
            binding("kind: ClusterRole, name: '${{ item }}'", CLUSTER_ROLE_BINDING),
            [CLUSTER_ROLE_BINDING],
            {("bind", "clusterroles"), ("delete", "clusterrolebindings")},
            True,
            id="a binding to any role",
        ),
        pytest.param(manifest(ROLE), [ROLE], {("escalate", "roles"), ("delete", "roles")}, True, id="a role"),
    ],
)
def test_rights_reach_only_as_far_as_the_templates_do(reconcile, template, kinds, rights, warns):
    reconcile.write("a.yaml", template)
    rule = {"name": "a", "templates": ["a.yaml"]}
    reconcile.configure({"generate": {"kinds": list(map(str, kinds)), "rules": [rule]}})
    result = reconcile("manifests", "-n", "ops")
    assert wide_rights(result.stdout) == rights
    assert ("cluster-admin" in result.stderr) == warns


def test_the_pod_gets_folders_values_and_labels_and_makes_the_same_plan(reconcile):
    data = "data: {a: 'is ${{ values }} ${{ cluster.labels.env }}'}"
    for name in ("one/a", "one/b", "two/a", "c"):
        reconcile.write(f"{name}.yaml", manifest(CONFIG_MAP, data, f"name: {name.replace('/', '-')}"))
    reconcile.write("dump.yaml", manifest(NAMESPACE))
    reconcile.write(
        "config.yaml",
        """
        clusters: {main: {labels: {env: prod}}}
        reconcilers:
          generate:
            kinds: [v1/ConfigMap]
            rules: [{name: a, templates: [one/, c.yaml, two], values: {a: [y, "y", 010, "+1e3", 1.10, ~, "", 0o7]}}]
        """,
    )
    [packed] = (obj for obj in yaml.safe_load_all(reconcile("manifests", "-n", "ops").stdout) if "data" in obj)
    for key, text in packed["data"].items():
        reconcile.write(f"pod/{key}", text)
    here, there = (
        reconcile("--dry-run", "--from", "dump.yaml", "-c", c).stdout for c in ("config.yaml", "pod/config.yaml")
    )
    assert here == there.replace("-c pod/", "-c ")
    assert here.count('is {"a": [true, "y", 8, "+1e3", 1.1, null, "", 7]} prod') == 4

    reconcile.write("c.yaml", manifest(CONFIG_MAP, f"data: {{key: {issue('a').key!r}}}"))
    assert "holds a private key" in reconcile("manifests", "-n", "ops", code=2).stderr


def test_the_generated_rights_can_move_a_binding_to_another_role(cluster, reconcile):
    def install():
        text = reconcile("manifests", "-n", "shop").stdout
        for kind in (Kind("v1", "ServiceAccount"), Kind("apps/v1", "Deployment")):
            cluster.track(kind)
        cluster.plane.kubectl("apply", "-f", "-", stdin=text)
        cluster.plane.tokens["pod"] = cluster.plane.kubectl("-n", "shop", "create", "token", "reconcile").strip()
        reconcile.log_in("pod")
        wait_for(lambda: reconcile("doctor", code=None).code == 0)

    cluster.namespace("shop", team="shop")
    for role, action in (("edit", "create"), ("view", "replace")):
        Generating(cluster, reconcile).configure(binding(f"kind: ClusterRole, name: {role}"))
        install()
        assert reconcile.once().changes == [(action, "done", "shop", "web")]


def test_the_loop_follows_its_templates_and_outlives_a_broken_one(cluster, reconcile):
    cluster.namespace("shop", team="shop")
    Generating(cluster, reconcile).configure(manifest(CONFIG_MAP, "data: {a: first}"))
    with reconcile.started("--interval", "100ms"):
        wait_for(lambda: cluster.copies("web") == {"shop": {"a": "first"}})
        reconcile.write("objects.yaml", manifest(CONFIG_MAP, "data: {a: '${{ 1 + }}'}"))
        wait_for(lambda: "BadConfig: objects.yaml:5" in reconcile.stderr())
        reconcile.write("objects.yaml", manifest(CONFIG_MAP, "data: {a: second}"))
        wait_for(lambda: cluster.copies("web") == {"shop": {"a": "second"}})
