"""project-rbac with the Kubermatic preset, as state in, plan out. The home cluster, "main", is the master."""

import pytest

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, Ref, labels_of, name_of, new, owners_of
from reconcilers.model.problems import Unreachable
from reconcilers.plan.diff import patched
from tests.rig.findings import reasons
from tests.rig.kubermatic import FINALIZER, SERVED, member, project, user_cluster
from tests.rig.memory import Failing, created, plan_for
from tests.rig.objects import DELETING, PAUSED, stored

MAPLE = user_cluster("maple", "apollo", mla={"loggingEnabled": True})
OWNERS = "kubermatic:cluster-maple:owners-apollo"
SHARED = "kubermatic:clusters:owners"
SHARED_BINDING = Ref.of(new(CLUSTER_ROLE_BINDING, SHARED))
PROJECTS = [project("b"), project("a", labels={"worker-name": "dev"}), project("c", **DELETING)]


def state(objects, failing=()):
    return Failing(map(stored, objects), SERVED, plurals=failing)


def plan(*objects, failing=(), **options):
    """With no other cluster, the master is its own seed."""
    return plan_for("project-rbac", {}, state(objects, failing), **options)


def granted(*sources):
    return created(plan(*sources))


def find(objects, kind, name):
    [found] = [obj for obj in objects if (obj["kind"], name_of(obj)) == (kind, name)]
    return found


def altered(objects, kind, name, patch):
    old = find(objects, kind, name)
    return [patched(obj, patch) if obj is old else obj for obj in objects]


def rbac(result):
    return [change for change in result.changes if "Role" in change.ref.kind]


def moves(result, action):
    return {(c.ref.kind, c.ref.name) for c in rbac(result) if c.action == action and not c.held}


def subjects(binding):
    return [subject["name"] for subject in binding.get("subjects", [])]


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        pytest.param({}, 41, id="plain"),
        pytest.param({"mla": {"monitoringEnabled": True}}, 59, id="with monitoring"),
        pytest.param({"mla": {"loggingEnabled": True}}, 59, id="with logging"),
        pytest.param({"mla": {"loggingEnabled": False}, "namespace": ""}, 6, id="with no namespace"),
    ],
)
def test_how_many_roles_and_bindings_a_cluster_gives(spec, count):
    assert len(granted(user_cluster("a", "p", **spec))) == count


def test_the_shape_of_a_grant():
    objects = granted(MAPLE)
    role = find(objects, "ClusterRole", OWNERS)
    binding = find(objects, "ClusterRoleBinding", OWNERS)
    scope = {"apiGroups": ["kubermatic.k8c.io"], "resources": ["clusters"], "resourceNames": ["maple"]}
    assert role["rules"] == [scope | {"verbs": ["get", "update", "patch", "delete"]}]
    assert binding["subjects"] == [{"kind": "Group", "apiGroup": "rbac.authorization.k8s.io", "name": "owners-apollo"}]
    assert labels_of(role)["authz.k8c.io/role"] == "owners-apollo"
    assert "authz.k8c.io/role" not in labels_of(binding)
    owner = {"apiVersion": "kubermatic.k8c.io/v1", "kind": "Cluster", "name": "maple", "uid": "uid-maple"}
    assert owners_of(role) == owners_of(binding) == [owner]


def test_a_cluster_does_not_own_the_grants_in_its_namespace():
    assert owners_of(find(granted(MAPLE), "Role", "kubermatic:addon:owners")) == []


def test_the_first_project_owner_beats_the_label_and_the_spec_is_ignored():
    def owner(api_version, name):
        return {"apiVersion": api_version, "kind": "Project", "name": name, "uid": name}

    owners = [owner("x/v1", "x"), owner("kubermatic.k8c.io/v1", "a"), owner("kubermatic.k8c.io/v1", "b")]
    key = stored(member("UserSSHKey", "k", "label", spec={"project": "spec"}), ownerReferences=owners)
    assert {name_of(obj).rpartition("-")[2] for obj in granted(key)} == {"a"}


@pytest.mark.parametrize(
    ("obj", "count"),
    [
        pytest.param(member("Secret", "credentials-x", "p", "kubeone-abc"), 4, id="KubeOne's credentials"),
        pytest.param(member("Secret", "sa-token", "p", "kubermatic"), 4, id="a token"),
        pytest.param(member("Secret", "sa-token", None, "kubermatic-2"), 0, id="a token in another namespace"),
        pytest.param(member("Secret", "my-sa-token", None, "kubermatic"), 0, id="a Secret of another name"),
        pytest.param(
            member("ClusterBackupStorageLocation", "b", None, "default"), 0, id="a location in another namespace"
        ),
        pytest.param(member("User", "ada", None), 0, id="a person"),
        pytest.param(member("User", "serviceaccount-ci", "p"), 4, id="a service account"),
    ],
)
def test_what_is_not_covered_gets_nothing_and_is_no_problem(obj, count):
    result = plan(obj)
    assert (len(result.changes), result.problems) == (count, ())


def test_each_kind_counts_only_on_its_own_clusters():
    objects = [MAPLE, member("UserSSHKey", "k", "apollo"), project("apollo")]

    def names(on):
        result = plan_for("project-rbac", {}, state(objects), others={"eu": state(objects)}, on=on)
        return {change.ref.name for change in rbac(result)}

    assert {OWNERS, SHARED} <= names("eu") - names("main")
    assert {"kubermatic:usersshkey-k:owners-apollo", "kubermatic:users:owners"} <= names("main") - names("eu")


def test_a_move_revokes_the_old_project_and_rebinds_the_launcher():
    result = plan(user_cluster("maple", "borealis", mla={"loggingEnabled": True}), *granted(MAPLE))
    assert len(moves(result, "delete")) == 7
    assert all(name.endswith("-apollo") for _, name in moves(result, "delete"))
    assert {name.rpartition(":")[2] for _, name in moves(result, "replace")} == {"etcd-launcher"}
    assert not any("apollo" in str(change.payload) for change in result.changes)


def test_switching_mla_off_revokes_its_grants():
    assert len(moves(plan(user_cluster("maple", "apollo"), *granted(MAPLE)), "delete")) == 18


def test_losing_the_cluster_revokes_all_its_grants():
    assert len(moves(plan(*granted(MAPLE)), "delete")) == 59


def test_an_object_with_no_project_loses_what_it_had_and_holds_up_no_other():
    result = plan(user_cluster("maple", None), user_cluster("birch", "p"), *granted(MAPLE))
    assert (reasons(result), result.problems[0].severity) == (["NoProject"], "warning")
    assert (len(moves(result, "delete")), len(moves(result, "create"))) == (59, 41)


def test_an_object_being_deleted_gains_nothing_and_loses_nothing():
    moved = stored(user_cluster("maple", "borealis"), **DELETING)
    assert plan(moved).changes == plan(moved, *granted(MAPLE)).changes == ()


def test_the_heir_to_a_namespace_waits_until_the_old_cluster_is_gone():
    moved = stored(user_cluster("maple", "borealis"), **DELETING)
    heir = plan(moved, user_cluster("heir", "borealis", namespace="cluster-maple"), *granted(MAPLE))
    assert ({change.ref.namespace for change in heir.changes}, set(reasons(heir))) == ({""}, {"Waiting"})


@pytest.mark.parametrize(
    ("kind", "damage"),
    [
        pytest.param(
            "ClusterRole", {"rules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}]}, id="rules widened"
        ),
        pytest.param(
            "ClusterRole",
            {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}},
            id="aggregation added",
        ),
        pytest.param("ClusterRole", {"metadata": {"labels": {"authz.k8c.io/role": "x"}}}, id="label changed"),
        pytest.param(
            "ClusterRole",
            {"metadata": {"labels": {"reconcile/owner": None, "app.kubernetes.io/managed-by": None}}},
            id="marks removed",
        ),
        pytest.param("ClusterRoleBinding", {"subjects": [{"kind": "User", "name": "mallory"}]}, id="subjects changed"),
        pytest.param("ClusterRoleBinding", {"metadata": {"ownerReferences": None}}, id="owner removed"),
    ],
)
def test_an_edit_is_repaired_and_an_unmarked_grant_is_adopted(kind, damage):
    good = altered(granted(MAPLE), kind, OWNERS, {"metadata": {"labels": {"theirs": "kept"}}})
    bad = altered(good, kind, OWNERS, damage)
    [change] = plan(MAPLE, *bad).changes
    assert patched(find(bad, kind, OWNERS), change.payload) == find(good, kind, OWNERS)


def test_an_owner_with_a_new_uid_is_repaired():
    changes = plan(stored(MAPLE, uid="new"), *granted(MAPLE)).changes
    assert {tuple(r["uid"] for r in change.payload["metadata"]["ownerReferences"]) for change in changes} == {("new",)}


def test_name_and_role_label_prove_nothing():
    lookalike = new(CLUSTER_ROLE, "kubermatic:cluster-x:owners-p", meta={"labels": {"authz.k8c.io/role": "owners-p"}})
    assert plan(lookalike).changes == ()


@pytest.mark.parametrize("sources", [[], [MAPLE]], ids=["unwanted", "wanted"])
def test_a_binding_held_by_a_finalizer_is_emptied(sources):
    held = altered(granted(MAPLE), "ClusterRoleBinding", OWNERS, {"metadata": DELETING})
    [change] = [c for c in plan(*sources, *held).changes if c.ref == Ref.of(find(held, "ClusterRoleBinding", OWNERS))]
    assert (change.action, change.payload) == ("update", {"subjects": []})


def with_paused_binding():
    return altered(granted(MAPLE), "ClusterRoleBinding", OWNERS, {"metadata": PAUSED})


def test_a_paused_grant_that_is_right_is_no_problem():
    assert reasons(plan(MAPLE, *with_paused_binding())) == []


def test_a_paused_grant_that_is_unwanted_is_an_error():
    assert reasons(plan(*with_paused_binding())) == ["NotRevoked", "Paused"]


def test_a_paused_grant_that_was_altered_is_an_error():
    stranger = {"kind": "User", "name": "mallory"}
    widened = altered(with_paused_binding(), "ClusterRoleBinding", OWNERS, {"subjects": [stranger]})
    assert reasons(plan(MAPLE, *widened)) == ["NotRevoked", "Paused"]


def test_nobody_is_bound_to_a_role_that_cannot_be_put_right_but_revocation_goes_on():
    projects = [project("apollo"), project("borealis")]
    stuck = altered(granted(*projects), "ClusterRole", SHARED, {"metadata": PAUSED, "rules": [{"verbs": ["*"]}]})

    def binding(state):
        [change] = [c for c in plan(projects[0], project("new"), *state).changes if c.ref == SHARED_BINDING]
        return change

    revocation = binding(stuck)
    assert (revocation.held, subjects(revocation.payload)) == (False, ["owners-apollo"])
    assert str(revocation.notes[0]) == f"the rest waits for ClusterRole {SHARED}"
    rest = binding(altered(stuck, "ClusterRoleBinding", SHARED, revocation.payload))
    assert (rest.held, subjects(rest.payload)) == (True, ["owners-apollo", "owners-new"])


def test_a_binding_to_the_wrong_role_is_emptied_while_the_right_one_is_not_there():
    objects = altered(granted(MAPLE), "ClusterRoleBinding", OWNERS, {"roleRef": {"name": "cluster-admin"}})
    objects.remove(find(objects, "ClusterRole", OWNERS))
    _, replacement = plan(MAPLE, *objects).changes
    assert (replacement.action, replacement.revocation) == ("replace", None)  # it grants nothing
    role, replacement = plan(MAPLE, new(CLUSTER_ROLE, "cluster-admin"), *objects).changes
    assert (replacement.action, replacement.after) == ("replace", (role.ref,))
    assert (replacement.revocation.payload, replacement.revocation.after) == ({"subjects": []}, ())


def test_shared_subjects_are_exactly_the_live_projects_in_order():
    binding = find(granted(*PROJECTS), "ClusterRoleBinding", SHARED)
    assert subjects(binding) == ["owners-a", "owners-b"]


def test_a_shared_grant_belongs_to_no_project():
    objects = granted(*PROJECTS)
    assert owners_of(find(objects, "ClusterRoleBinding", SHARED)) == []
    assert labels_of(find(objects, "ClusterRole", SHARED))["authz.k8c.io/role"] == "owners"


def test_shared_subjects_in_another_order_are_left_alone():
    objects = granted(*PROJECTS)
    binding = find(objects, "ClusterRoleBinding", SHARED)
    reordered = altered(objects, "ClusterRoleBinding", SHARED, {"subjects": binding["subjects"][::-1]})
    assert rbac(plan(*PROJECTS, *reordered)) == []


def test_a_stranger_is_taken_out_of_a_shared_binding():
    stranger = {"kind": "User", "name": "mallory"}
    crowded = altered(granted(*PROJECTS), "ClusterRoleBinding", SHARED, {"subjects": [stranger]})
    assert [subjects(change.payload) for change in rbac(plan(*PROJECTS, *crowded))] == [["owners-a", "owners-b"]]


def test_shared_grants_go_with_the_last_project():
    objects = granted(*PROJECTS)
    assert len(moves(plan(*objects), "delete")) == len(objects)


def test_two_projects_naming_one_namespace_is_one_conflict_that_changes_nothing_there():
    result = plan(MAPLE, user_cluster("rival", "borealis", namespace="cluster-maple"), *granted(MAPLE))
    assert reasons(result) == ["Conflict"]
    assert "Cluster maple, Cluster rival" in result.problems[0].message
    assert not [c for c in result.changes if c.ref.namespace and not c.ref.name.endswith("sa-etcd-launcher")]
    assert not [c for c in result.changes if c.ref.kind == "RoleBinding" or c.action == "delete"]
    assert ("ClusterRole", "kubermatic:cluster-rival:owners-borealis") in moves(result, "create")


@pytest.mark.parametrize(("plural", "spared"), [("clusters", 59), ("usersshkeys", 8), ("projects", 8 + 42)])
def test_a_failed_list_holds_back_only_its_own_grants(plural, spared):
    objects = granted(MAPLE, project("apollo"), member("UserSSHKey", "k", "apollo"))
    result = plan(*objects, failing=[plural])
    assert len(objects) - len(rbac(result)) == spared
    assert reasons(result) == ["ReadFailed"]


def test_a_missing_crd_holds_up_only_its_own_kind():
    served = [resource for resource in SERVED if resource.plural != "users"]
    objects = granted(member("User", "serviceaccount-a", "p"), project("gone"))
    result = plan_for("project-rbac", {}, Snapshot([stored(MAPLE), *objects], served))
    assert (len(moves(result, "create")), len(moves(result, "delete")), reasons(result)) == (59, 50, ["MissingKind"])


def test_a_grant_that_lost_its_annotations_is_revoked_only_after_complete_reads():
    orphan = stored(find(granted(MAPLE), "ClusterRole", OWNERS), annotations=None)
    assert len(plan(orphan).changes) == 1
    assert plan(orphan, failing=["users"]).changes == ()


class Down(Snapshot):
    async def list(self, *_):
        raise Unreachable("eu", "down")


def tenant_patch(tenant, master, seed):
    others = {"eu": seed if isinstance(seed, Snapshot) else state(seed)}
    result = plan_for("project-rbac", {}, state([tenant, *master]), others=others)
    return next((change.payload for change in result.changes if change.ref.kind == "Project"), None)


def test_a_project_becomes_active_only_once_its_access_is_in_place_everywhere():
    apollo = project("apollo")
    objects = granted(apollo)
    inactive = {"status": {"phase": "Inactive"}}
    assert tenant_patch(apollo, master=[], seed=objects) == inactive
    assert tenant_patch(apollo, master=objects, seed=[]) == inactive
    assert tenant_patch(apollo, master=objects, seed=Down([])) == inactive
    assert tenant_patch(apollo, master=objects[1:], seed=objects) == inactive
    assert tenant_patch(apollo, master=objects, seed=objects) == {"status": {"phase": "Active"}}


def test_an_active_project_stays_so_after_a_failure():
    active = project("apollo") | {"status": {"phase": "Active"}}
    assert tenant_patch(active, master=[], seed=Down([])) is None


def test_the_old_finalizer_is_released_only_when_the_subjects_are_gone_everywhere():
    with_apollo = granted(project("apollo"), project("b"))
    without_apollo = granted(project("b"))
    leaving = project("apollo", finalizers=["other", FINALIZER], **DELETING)
    terminating = {"status": {"phase": "Terminating"}}
    released = terminating | {"metadata": {"finalizers": ["other"]}}
    assert tenant_patch(leaving, master=with_apollo, seed=without_apollo) == terminating
    assert tenant_patch(leaving, master=without_apollo, seed=with_apollo) == terminating
    assert tenant_patch(leaving, master=without_apollo, seed=Down([])) == terminating
    assert tenant_patch(leaving, master=without_apollo, seed=without_apollo) == released
    assert tenant_patch(leaving, master=without_apollo, seed=[]) == released


def test_the_last_project_leaves_a_binding_that_was_never_adopted():
    theirs = stored(find(granted(project("apollo")), "ClusterRoleBinding", SHARED), labels=None, annotations=None)
    [change] = rbac(plan(project("apollo", finalizers=[FINALIZER], **DELETING), theirs))
    assert change.payload == {"subjects": []}
