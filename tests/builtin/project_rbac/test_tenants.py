"""Other tools' objects, careless tenants, and policies that do not say what they mean."""

import pytest

from reconcilers.model.objects import owner_reference
from tests.rig.findings import actions, reasons
from tests.rig.items import ITEM, SHARED, binding, item, names_in, policy
from tests.rig.memory import created, plan_for
from tests.rig.objects import DELETING, PAUSED, namespace, stored

ACCOUNT = {"kind": "ServiceAccount", "namespace": "{data.space}", "name": "{data.account}"}
SOURCE = stored(item())
REPLACE = ("replace", "default/acme:item-a")


def plan(*objects, grants=(), adopt=False, **options):
    return plan_for("project-rbac", policy(*grants, **options), list(map(stored, objects)), adopt=adopt)


def binding_actions(result):
    return [change.action for change in result.changes if change.ref.kind == "RoleBinding"]


@pytest.mark.parametrize(
    ("meta", "tool"),
    [
        ({"labels": {"app.kubernetes.io/managed-by": "kyverno"}}, "kyverno"),
        ({"labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}}, "Kubernetes"),
        ({"annotations": {"argocd.argoproj.io/tracking-id": "x"}}, "Argo CD"),
        ({"ownerReferences": [owner_reference(stored(item("b")), controller=True)]}, "ConfigMap item-b"),
    ],
    ids=["another manager", "built in", "tracked by Argo CD", "another controller"],
)
def test_what_another_tool_claims_is_not_even_emptied_without_adopt(meta, tool):
    result = plan(SOURCE, binding(**meta))
    assert [problem.message for problem in result.problems] == [f"it belongs to {tool}; --adopt takes it over"]
    assert binding_actions(result) == []
    assert REPLACE in actions(plan(SOURCE, binding(**meta), adopt=True))


@pytest.mark.parametrize(
    "meta",
    [
        {"ownerReferences": [owner_reference(stored(item("b")))]},
        {"ownerReferences": [owner_reference(SOURCE, controller=True)]},
        {"labels": {"app.kubernetes.io/managed-by": "reconcile"}},
    ],
    ids=["an owner that is no controller", "controlled by its source", "managed by reconcile"],
)
def test_what_no_other_tool_claims_is_taken_over_with_or_without_adopt(meta):
    result = plan(SOURCE, binding(**meta))
    assert result.problems == ()
    assert binding_actions(result) == ["replace"]
    assert REPLACE in actions(plan(SOURCE, binding(**meta), adopt=True))


@pytest.mark.parametrize(
    ("space", "account"),
    [("default", "Build Bot"), ("default", "a" * 254), ("No Space", "bot"), ("default", "a:b")],
    ids=["a space in the name", "a long name", "a space in the namespace", "a colon in the name"],
)
def test_an_invalid_subject_is_left_out_of_a_shared_binding(space, account):
    grant = SHARED | {"subjects": [ACCOUNT, {"kind": "Group", "name": "{tenant}"}]}
    result = plan(item(space="ci", account="bot"), item("b", team="red", space=space, account=account), grants=[grant])
    assert [(problem.reason, problem.about.name) for problem in result.problems] == [("BadGrant", "item-b")]
    assert names_in(created(result)[1]) == ["blue", "bot", "red"]


def test_a_subject_cannot_be_long_enough_to_burst_a_shared_binding():
    grant = SHARED | {"subjects": [{"kind": "User", "name": "{data.user}"}]}
    result = plan(item(user="ada"), item("b", user="x" * 900_000), grants=[grant])
    assert (reasons(result), names_in(created(result)[1])) == (["BadGrant"], ["ada"])


def test_owners_are_matched_by_group_and_kind():
    def owned_by(api_version):
        owner = {"apiVersion": api_version, "kind": "Team", "name": "red", "uid": "1"}
        return names_in(created(plan(stored(item(), ownerReferences=[owner]), tenant="acme.example/v1/Team"))[1])

    assert owned_by("acme.example/v1beta1") == ["red"]
    assert owned_by("other.example/v1") == ["blue"]


def test_access_that_stays_in_force_is_an_error_even_in_a_terminating_namespace():
    role, bound = created(plan(item()))
    result = plan(namespace("default", **DELETING), role, stored(bound, **PAUSED))
    assert (reasons(result), actions(result)) == (["NotRevoked", "Paused"], [("delete", "default/acme:item-a")])


def test_a_grant_that_cannot_do_what_it_seems_to_is_suspect_and_still_made(cluster, reconcile):
    sound = [
        {"resource": "deployments.apps"},
        {"resource": "pods/log"},
        {"resource": "*.apps", "verbs": {"admins": ["*"]}},
        {"resource": "users", "verbs": {"admins": ["impersonate"]}},
        {"resource": "podsecuritypolicies.policy", "verbs": {"admins": ["use"]}},
        {"resource": "widgets.optional.example"},
    ]
    suspect = {
        "deployments": {"resource": "deployments"},
        '"app"': {"resource": "deployments.app"},
        "secret": {"resource": "{data.resource}"},
        "describe": {"verbs": {"readers": ["get", "describe"]}},
        "pods,services": {"resource": "pods,services"},
        "deployments.apps/scale": {"resource": "deployments.apps/scale"},
        "spec.finalizers": {
            "for": "v1/Namespace",
            "when": [{"metadata.name": "default"}],
            "resourceName": "{spec.finalizers}",
        },
    }
    grants = [ITEM | keys | {"name": f"acme:{number}"} for number, keys in enumerate([*sound, *suspect.values()])]
    reconcile.configure({"project-rbac": policy(*grants, partialGroups=["optional.example"])})
    cluster.create(item(resource="secret"))
    result = reconcile.dry_run()
    assert result.reasons == ["SuspectGrant"] * len(suspect)
    assert [word for word in suspect if not any(word in p["message"] for p in result.report["problems"])] == []
    assert len(result.changes) == 2 * (len(grants) - 1)
