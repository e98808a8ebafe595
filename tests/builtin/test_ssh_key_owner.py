import pytest

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import CONFIG_MAP, EVENT, SECRET, name_of, new, owner_reference, owners_of
from reconcilers.model.problems import BadInput
from tests.rig.cluster import wait_for
from tests.rig.findings import reasons
from tests.rig.kubermatic import SERVED, member, project
from tests.rig.memory import decoded, plan_for
from tests.rig.objects import DELETING, stored

APOLLO = stored(project("apollo"))
OLD = stored(project("old"))
BY_LABEL = {"dependent": "v1/Secret", "owner": "v1/ConfigMap", "field": "metadata.labels.a.example/owner"}


def key(of="apollo", **meta):
    return stored(member("UserSSHKey", "key", None, spec={"project": of}), **meta)


def plan(*objects, **settings):
    return plan_for("ssh-key-owner", settings, Snapshot(objects, SERVED))


def test_project_references_give_way_to_the_live_one_and_others_stay_sorted():
    first, last = ({"apiVersion": version, "kind": "Project", "name": "x", "uid": "1"} for version in ("a/v1", "v1"))
    stale = owner_reference(APOLLO, controller=True, blockOwnerDeletion=True) | {"uid": "stale"}
    former = owner_reference(OLD) | {"apiVersion": "kubermatic.k8c.io/v1beta1"}
    [change] = plan(APOLLO, key(ownerReferences=[last, stale, former, first])).changes
    assert change.payload == {"metadata": {"ownerReferences": [first, owner_reference(APOLLO), last]}}
    assert change.resource_version == "1"


@pytest.mark.parametrize(
    "untouched",
    [
        key(ownerReferences=[owner_reference(APOLLO)]),
        key(**DELETING),
        key("", **DELETING),
        key("unknown", ownerReferences=[owner_reference(OLD)]),
    ],
    ids=["already owned", "being deleted", "being deleted, with an empty field", "names no existing project"],
)
def test_keys_that_are_left_alone(untouched):
    result = plan(APOLLO, untouched)
    assert (result.changes, result.problems) == ((), ())


def test_an_owner_that_is_being_deleted_is_like_one_that_does_not_exist():
    result = plan(stored(APOLLO, **DELETING), key())
    assert (result.changes, result.problems) == ((), ())


@pytest.mark.parametrize("value", ["", None, ["apollo"]], ids=["empty", "null", "a list"])
def test_an_empty_field_is_an_error_for_that_key(value):
    result = plan(APOLLO, key(value), stored(key(), name="other"))
    assert (reasons(result), [change.ref.name for change in result.changes]) == (["NoOwner"], ["other"])


def test_a_namespaced_owner_of_a_cluster_scoped_dependent_is_refused():
    result = plan(key(), stored(new(CONFIG_MAP, "apollo", "default")), owner="v1/ConfigMap")
    assert (result.changes, reasons(result)) == ((), ["BadScope"])


def test_an_object_cannot_own_itself():
    assert reasons(plan(key("key"), owner="kubermatic.k8c.io/v1/UserSSHKey")) == ["NoOwner"]


def test_a_field_among_a_secrets_values_is_refused():
    with pytest.raises(BadInput, match="values are never read"):
        decoded("ssh-key-owner", {"dependent": "v1/Secret", "field": "data.owner"})


def test_a_namespaced_owner_counts_only_in_the_dependents_namespace(cluster, reconcile):
    owner = cluster.create(new(CONFIG_MAP, "boss", "default"))
    near, far, nameless = cluster.create_all(
        new(SECRET, name, namespace, meta={"labels": {"a.example/owner": value}})
        for name, namespace, value in (
            ("near", "default", "boss"),
            ("far", "kube-public", "boss"),
            ("x", "default", ""),
        )
    )
    reconcile.configure({"ssh-key-owner": BY_LABEL})
    assert reconcile.once(code=1).reasons == ["NoOwner"]
    [event] = cluster.list(EVENT, fieldSelector="reason=ReconcilingError")
    assert event["involvedObject"]["name"] == name_of(nameless)
    cluster.collect_garbage()
    reconcile.settled(code=1)
    assert (owners_of(cluster.fresh(near)), cluster.fresh(far)) == ([owner_reference(owner)], far)
    cluster.delete(owner)
    wait_for(lambda: not cluster.fresh(near))
    assert cluster.fresh(far)
