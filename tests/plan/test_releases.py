"""The key `released`, for each reconciler. In memory."""

import pytest

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.builtin.ssh_key_owner import PROJECT, SSH_KEY
from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, ROLE, ROLE_BINDING, Ref, new, owners_of
from reconcilers.model.patterns import RefPatterns
from reconcilers.model.problems import BadInput
from reconcilers.plan.diff import patched
from reconcilers.plan.secrecy import shown
from tests.rig.command import root_ca
from tests.rig.findings import blamed, notes, results
from tests.rig.memory import team_policy
from tests.rig.mirroring import holder, pushing, rule
from tests.rig.objects import ACCOUNT, PAUSED, tls_secret
from tests.rig.scenario import pair_of

THEIRS = {"apiVersion": "v1", "kind": "Pod", "name": "theirs", "uid": "1"}
GENERATE = {"kinds": ["v1/ConfigMap"], "rules": [{"name": "team", "templates": ["team.yaml"]}]}
CASES = {
    "ConfigMap shop/company-ca": root_ca(labels={"tier": "trust"}, compare="metadata"),
    "Secret shop/company-ca": root_ca(kind="Secret"),
    "Secret shop/merged": {"cert-merge": None},
    "RoleBinding shop/acme:robot": team_policy(),
    "ConfigMap shop/team": {"generate": GENERATE},
    "Secret shop/registry": {"mirror": {"rules": [rule("registry", namespaces={})]}},
    "Secret shop/pushed": {"mirror": {"reflector": {"from": ["ops"]}}},
}


def entry(title):
    kind, _, path = title.partition(" ")
    return {"kind": kind, "name": path.rpartition("/")[2]} | ({"namespace": path.split("/")[0]} if "/" in path else {})


@pytest.fixture
def world(world):
    world.files.write("team.yaml", new(CONFIG_MAP, "team", data={"a": "b"}))
    world.put(holder("ops/registry"), holder("ops/pushed", annotations=pushing("shop")))
    world.put(
        tls_secret("www", "shop", pair_of("www")), new(ACCOUNT, "robot", "shop", meta={"labels": {"team": "blue"}})
    )
    world.put(new(CERT_MERGE, "merged", "shop", spec={"secretlist": [{"name": "www"}]}))
    return world


@pytest.mark.parametrize("title", CASES)
def test_just_our_marks_come_off_and_then_nothing_is_done_or_said(world, title):
    world.configure(CASES[title])
    world.settle()
    theirs = {"ownerReferences": [*owners_of(world.get(title)), THEIRS], "annotations": {"reconcile/share-with": "x"}}
    world.edit(title, {"metadata": theirs, "data": {"edited": "eA=="}})
    before = world.get(title)
    world.configure(CASES[title], released=[entry(title)])
    revoking = any("revoke it any more" in note for note in notes(world.dry_run(), title))
    assert revoking == (not title.startswith("ConfigMap"))

    assert world.settle().problems == []
    labels = dict.fromkeys(("app.kubernetes.io/managed-by", "reconcile/owner"))
    ours = {
        key: None for key in before["metadata"]["annotations"] if key.startswith("reconcile/") and "share" not in key
    }
    assert world.get(title) == patched(
        before, {"metadata": {"labels": labels, "annotations": ours, "ownerReferences": [THEIRS]}}
    )
    for _ in ("as it is", "deleted"):
        report = world.dry_run(adopt=True)
        assert (report.problems, report.differs) == ([], False)
        world.clusters["default"].pop(Ref.of(before), None)


def test_pausing_holds_a_release_and_the_record_is_not_shown(world):
    world.configure({"generate": GENERATE})
    world.settle()
    world.edit("ConfigMap shop/team", {"metadata": PAUSED})
    world.configure({"generate": GENERATE | {"rules": []}}, released=[entry("ConfigMap s*/team")])
    report = world.dry_run()
    assert (results(report)["ConfigMap shop/team"], blamed(report)) == (
        ("update", "held"),
        [("Paused", "ConfigMap shop/team")],
    )
    record = world.get("ConfigMap shop/team")["metadata"]["annotations"]["reconcile/record"]
    assert record not in [edit.before for _, outcome in report.outcomes for edit in shown(outcome.change)]


def test_a_certmerge_whose_target_is_released_is_not_ready(world):
    world.configure({"cert-merge": None}, released=[entry("Secret shop/merged")])
    world.settle()
    [ready] = world.get("CertMerge shop/merged")["status"]["conditions"]
    assert (ready["status"], ready["reason"], world.get("Secret shop/merged")) == ("False", "Released", None)


def test_nobody_new_is_bound_to_a_released_role_that_differs_and_revoking_goes_on(world):
    binding, released = "RoleBinding shop/acme:robot", [entry("Role shop/acme:robot")]
    world.configure(team_policy())
    world.settle()
    world.configure(team_policy(), released=released)
    world.edit(binding, None)
    world.settle()
    assert world.get(binding)["subjects"]

    world.edit("Role shop/acme:robot", {"rules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}]})
    world.edit("ServiceAccount shop/robot", {"metadata": {"labels": {"team": "red"}}})
    report = world.settle()
    assert (results(report), blamed(report)) == ({binding: ("update", "held")}, [("Waiting", binding)])
    assert world.get(binding)["subjects"] == []


@pytest.mark.parametrize(("verb", "result"), [("get", "planned"), ("delete", "held")])
def test_a_template_builds_on_a_released_namespace_and_only_on_the_right_role(world, verb, result):
    role = new(ROLE, "r", "stage", rules=[{"verbs": ["get"], "apiGroups": [""], "resources": ["pods"]}])
    binding = new(
        ROLE_BINDING, "b", "stage", roleRef={"kind": "Role", "name": "r"}, subjects=[{"kind": "User", "name": "u"}]
    )
    for number, obj in enumerate((new(NAMESPACE, "stage"), role, binding)):
        world.files.write(f"stage/{number}.yaml", obj)
    world.put(new(NAMESPACE, "stage"), role | {"rules": [role["rules"][0] | {"verbs": [verb]}]})
    stage = {"name": "stage", "namespaces": {"include": ["shop"]}, "templates": ["stage"]}
    generate = {"kinds": list(map(str, (NAMESPACE, ROLE, ROLE_BINDING))), "rules": [stage]}
    world.configure({"generate": generate}, released=[entry("Namespace stage"), entry("Role stage/r")])
    assert results(world.dry_run()) == {"RoleBinding stage/b": ("create", result)}


def test_a_released_object_of_somebody_else_is_not_patched(world):
    world.put(new(PROJECT, "apollo"), *(new(SSH_KEY, name, spec={"project": "apollo"}) for name in "ab"))
    world.configure({"ssh-key-owner": None}, released=[entry("UserSSHKey a")])
    assert list(results(world.dry_run())) == ["UserSSHKey b"]


def test_an_entry_counts_only_on_its_cluster(world):
    world.put(new(NAMESPACE, "shop"), on="eu")
    released = [entry("ConfigMap */company-ca") | {"cluster": "default"}]
    world.configure(root_ca(), clusters={"default": {}, "eu": {}}, released=released)
    assert [job.cluster for job, _ in world.dry_run().outcomes] == ["eu"]


def test_no_namespace_means_cluster_scoped_and_a_star_means_namespaced():
    refs = [Ref("v1", "Widget", namespace, "a") for namespace in ("", "shop")]
    for namespace, expected in (("", [True, False]), ("*", [False, True]), ("shop", [False, True])):
        for name in ("a", "*"):
            assert [ref in RefPatterns([("Widget", namespace, name)]) for ref in refs] == expected


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"kind": "configmap"}, "as in the object's manifest"),
        ({"kind": "Configmap"}, "manifest: ConfigMap"),
        ({"kind": "Secrets"}, "manifest: Secret"),
        ({"kind": "v1/ConfigMap"}, "such as ConfigMap"),
        ({"name": "shop/a"}, "under the key namespace"),
        ({"name": None}, "name: expected"),
        ({"cluster": "eu"}, "no cluster named"),
    ],
)
def test_an_entry_that_could_match_nothing_is_refused(world, wrong, words):
    with pytest.raises(BadInput, match=words):
        world.configure(root_ca(), released=[entry("ConfigMap shop/a") | wrong])
