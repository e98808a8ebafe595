"""What counts as left over, and what prune plans for it. In memory."""

import pytest

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.model.objects import CONFIG_MAP, CRD, NAMESPACE, SECRET, new, owner_reference
from reconcilers.model.ownership import Claim
from tests.rig.command import root_ca
from tests.rig.findings import blamed, notes, results
from tests.rig.memory import CA, team_policy
from tests.rig.mirroring import holder, pushing, rule
from tests.rig.objects import ACCOUNT, DELETING, PAUSED, namespace, tls_secret
from tests.rig.scenario import pair_of

TEAMS = {"selector": "team"}
OLD = ["ConfigMap blog/old", "ConfigMap shop/old"]


def left_by(reconciler, obj, instance="default"):
    labels = obj["metadata"].get("labels", {}) | Claim(f"{instance}.{reconciler}").marks
    return obj | {"metadata": obj["metadata"] | {"labels": labels}}


@pytest.fixture
def renamed(world):
    """The bundle was called old, and is now company-ca."""
    for name in ("old", "company-ca"):
        world.configure(root_ca(name=name, namespaces=TEAMS))
        world.settle()
    return world


def test_only_what_nothing_wants_keeps_or_would_delete_is_left_over(renamed):
    renamed.put(left_by("root-ca", new(CONFIG_MAP, "company-ca", "ops")))  # which a pass deletes
    renamed.put(left_by("root-ca", new(CONFIG_MAP, "theirs", "ops"), instance="staging"))
    renamed.put(left_by("root-ca", new(CONFIG_MAP, "going", "ops", meta=DELETING)))
    renamed.put(namespace("closing", **DELETING), left_by("root-ca", new(CONFIG_MAP, "old", "closing")))
    inventory = renamed.inventory()
    assert (len(inventory.objects), inventory.finder.marks["default"].others) == (7, {"staging": 1})
    assert renamed.leftovers() == OLD
    assert results(renamed.prune()) == dict.fromkeys(OLD, ("delete", "planned"))


def test_a_retired_bundle_and_one_that_yields_leave_nothing_over(renamed):
    theirs = {"annotations": {"kubernetes.io/description": "Kubernetes' own"}}
    renamed.put(*(left_by("root-ca", new(CONFIG_MAP, "kube-root-ca.crt", n, meta=theirs)) for n in ("ops", "shop")))
    [ours] = root_ca(name="company-ca", namespaces=TEAMS)["root-ca"]["bundles"]
    [kubernetes] = root_ca(name="kube-root-ca.crt", namespaces=TEAMS)["root-ca"]["bundles"]
    renamed.configure({"root-ca": {"bundles": [ours, kubernetes], "retired": ["old"]}})
    assert renamed.leftovers() == []


def test_any_error_of_a_job_spares_its_objects_and_no_others(renamed):
    renamed.put(new(CONFIG_MAP, "company-ca", "ops"), left_by("mirror", holder("ops/copy")))
    renamed.configure(root_ca() | {"mirror": None})
    report = renamed.prune()
    assert (results(report), blamed(report)) == (
        {"Secret ops/copy": ("delete", "planned")},
        [("Conflict", "ConfigMap ops/company-ca")],
    )


def test_a_reconciler_that_is_not_configured_is_pruned_only_by_name(renamed):
    renamed.configure({"mirror": None})
    assert len(renamed.leftovers()) == 4
    report = renamed.prune()
    assert (results(report), blamed(report)) == ({}, [("Leftover", None)])
    assert "--only root-ca" in report.problems[0].message
    assert len(results(renamed.prune(only=["root-ca"]))) == 4


SOURCE = left_by(
    "generate", tls_secret("www", "ops", pair_of("www"), labels={"use": "yes"}, annotations=pushing("shop"))
)
BY_NAME = {"namespace": "ops", "key": "tls.crt", "name": "www"}
BY_LABEL = {"namespace": "ops", "key": "tls.crt", "selector": "use"}
READERS = {
    "a bundle, by name": root_ca(sources=[{"secret": BY_NAME}]),
    "a bundle, by selector": root_ca(sources=[{"secret": BY_LABEL}]),
    "a rule": {"mirror": {"rules": [rule("www", namespaces={"include": ["none"]})]}},
    "reflector": {"mirror": {"reflector": {"from": ["ops"]}}},
    "a CertMerge": {"cert-merge": None},
    "the signing key": {
        "cluster-info": {"namespace": "ops", "signingKey": {"secret": {"namespace": "ops", "name": "www"}}}
    },
}


@pytest.mark.parametrize("reader", READERS)
def test_a_source_is_no_leftover_even_if_only_leaves_its_reader_out(world, reader):
    world.put(
        SOURCE,
        left_by("generate", holder("ops/unused")),
        new(CERT_MERGE, "m", "ops", spec={"secretlist": [{"name": "www"}]}),
    )
    world.configure(READERS[reader])
    assert world.leftovers(only=["generate"]) == ["Secret ops/unused"]


def test_a_reader_that_fails_or_is_not_looked_at_spares_all_that_it_could_use(world):
    world.configure(root_ca(sources=[{"secret": BY_LABEL | {"cluster": "hub"}}]), clusters={"hub": {}, "eu": {}})
    world.put(SOURCE, left_by("generate", holder("ops/unused")), left_by("generate", holder("shop/far")), on="hub")
    assert world.leftovers() == ["Secret ops/unused", "Secret shop/far"]
    narrowed = world.prune(clusters=["hub"], only=["generate"])
    assert (list(results(narrowed)), blamed(narrowed)) == (["Secret shop/far"], [("Leftover", None)])
    world.failing = ["namespaces"]
    assert world.leftovers() == ["Secret shop/far"]


def test_an_object_that_is_wanted_through_another_entry_or_version_is_no_leftover(renamed):
    renamed.configure(
        {"root-ca": root_ca(namespaces=TEAMS)["root-ca"] | {"clusters": ["default"]}},
        clusters={"default": {}, "alias": {}},
    )
    renamed.clusters["alias"] = renamed.clusters["default"]
    assert renamed.leftovers() == sorted(OLD * 2)


def test_mirror_leaves_the_copies_of_a_removed_rule_over_beside_reflector(world):
    world.put(holder("ops/registry"))
    world.configure({"mirror": {"rules": [rule("registry", namespaces=TEAMS)]}})
    world.settle()
    world.configure({"mirror": {"reflector": {"from": ["ops"]}}})
    assert (results(world.dry_run()), world.leftovers()) == ({}, ["Secret blog/registry", "Secret shop/registry"])


@pytest.fixture
def revoked(world):
    """Two Roles and their bindings are left over. The Role acme:b is paused, and the guard allows no deletion."""
    world.put(*(new(ACCOUNT, name, "shop", meta={"labels": {"team": "blue"}}) for name in "ab"))
    world.configure(team_policy())
    world.settle()
    world.edit("Role shop/acme:b", {"metadata": PAUSED})
    world.configure({"mirror": None}, maxDeletes=0)
    return world


def test_prune_obeys_the_guard(revoked):
    assert {result for _, result in results(revoked.prune(only=["project-rbac"])).values()} == {"held"}


def test_prune_obeys_pausing(revoked):
    report = revoked.prune(only=["project-rbac"], max_deletes=3)
    assert (report.summary["delete"], blamed(report)) == (3, [("Paused", "Role shop/acme:b")])


def test_prune_says_who_loses_access(revoked):
    report = revoked.prune(only=["project-rbac"], max_deletes=3)
    loss = "Group blue-readers loses get on serviceaccounts named a in namespace shop"
    assert loss in notes(report, "RoleBinding shop/acme:a")


@pytest.mark.parametrize(
    ("inside", "failing", "cause"),
    [
        (new(CONFIG_MAP, "other", "stage", meta=PAUSED), [], None),
        (left_by("mirror", new(SECRET, "copy", "stage", meta=PAUSED)), [], "paused: Secret stage/copy"),
        (new(CONFIG_MAP, "argo", "stage"), [], "released: ConfigMap stage/argo"),
        (new(CONFIG_MAP, "other", "stage"), ["leases"], "not every kind could be listed"),
    ],
    ids=["paused but not ours", "paused and ours", "released", "a kind is not listed"],
)
def test_a_namespace_is_held_if_it_may_hold_what_must_stay(world, inside, failing, cause):
    world.put(left_by("generate", new(NAMESPACE, "stage")), inside, new(CONFIG_MAP, "argo", "shop"))
    world.configure(root_ca(), released=[{"kind": "ConfigMap", "namespace": "*", "name": "argo"}])
    world.failing = failing
    report = world.prune(only=["generate"])
    assert results(report) == {"Namespace stage": ("delete", "held" if cause else "planned")}
    assert "all in it goes too, whoever made it" in notes(report, "Namespace stage")
    warnings = [problem.message for problem in report.problems if problem.reason == "Leftover"]
    assert len(warnings) == (1 if cause else 0)
    assert all(cause in warning for warning in warnings)


def test_a_crd_is_held_for_a_paused_object_of_its_kind(world):
    world.put(left_by("generate", new(CRD, f"certmerges.{CERT_MERGE.group}")))
    world.configure({"mirror": None})
    assert [*results(world.prune(only=["generate"])).values()] == [("delete", "planned")]
    world.put(left_by("mirror", new(CERT_MERGE, "m", "ops", meta=PAUSED)))
    assert [*results(world.prune(only=["generate"])).values()] == [("delete", "held")]


def test_the_guard_holds_the_namespaces_of_a_rule_that_suddenly_chooses_nothing(world):
    world.put(*(namespace(name, labels={"team": name}) for name in "ab"))
    world.files.write("stage.yaml", new(NAMESPACE, "${{ source.metadata.name }}-stage"))
    for selector in ("team", "taem"):
        stage = {"name": "stage", "selector": selector, "templates": ["stage.yaml"]}
        world.configure({"generate": {"kinds": ["v1/Namespace"], "rules": [stage]}})
        world.settle()
    assert blamed(world.prune()) == [("TooManyDeletes", None)]
    assert "the rule stage no longer chooses its source" in notes(world.prune(), "Namespace a-stage")[0]
    assert world.prune(max_deletes=4).summary["delete"] == 4


def test_nothing_is_pruned_that_would_take_a_source_or_a_released_dependent_along(world):
    world.put(
        left_by("generate", new(NAMESPACE, "ops")), holder("ops/registry"), left_by("generate", holder("shop/owner"))
    )
    world.put(left_by("generate", new(CRD, f"certmerges.{CERT_MERGE.group}")))
    world.put(
        left_by("root-ca", holder("shop/kept", ownerReferences=[owner_reference(world.get("Secret shop/owner"))]))
    )
    reconcilers = {"mirror": {"rules": [rule("registry")]}, "cert-merge": None}
    world.configure(reconcilers, released=[{"kind": "Secret", "namespace": "shop", "name": "kept"}])
    assert [*results(world.prune(only=["generate"])).values()] == [("delete", "held")] * 3


def test_a_certmerge_that_is_refused_keeps_all_that_it_could_mean(world):
    world.put(SOURCE, left_by("generate", tls_secret("far", "shop", pair_of("www"))))
    world.put(new(CERT_MERGE, "m", "ops", spec={"name": "Not Valid", "secretlist": [{"name": "www"}]}))
    world.configure({"cert-merge": None})
    assert world.leftovers() == ["Secret shop/far"]


def test_a_misspelt_kind_under_released_is_an_error_and_not_a_deletion(world):
    world.put(left_by("generate", new(ACCOUNT, "robot", "shop")))
    world.configure(
        {"generate": {"kinds": []}}, released=[{"kind": "Serviceaccount", "namespace": "*", "name": "robot"}]
    )
    assert (results(world.prune()), blamed(world.prune())) == ({}, [("BadConfig", None)])


def test_prune_releases_just_what_no_pass_would(renamed):
    renamed.configure(root_ca(namespaces=TEAMS), released=[{"kind": "ConfigMap", "namespace": "shop", "name": "*"}])
    assert results(renamed.dry_run()) == {"ConfigMap shop/company-ca": ("update", "planned")}
    assert results(renamed.prune()) == {OLD[0]: ("delete", "planned"), OLD[1]: ("update", "planned")}
    assert renamed.get(OLD[1])["data"] == {"ca.crt": CA}
