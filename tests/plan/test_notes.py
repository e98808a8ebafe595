"""The notes on changes, and the fingerprint of a plan."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.formats.certificates import read_certificates
from reconcilers.model.objects import ROLE_BINDING, Resource, name_of, new, owner_reference
from reconcilers.plan.changes import change_to
from reconcilers.plan.diff import Edit, patched
from reconcilers.sandbox.pki import issue
from tests.rig.findings import fingerprint
from tests.rig.kubermatic import SERVED, member, project, user_cluster
from tests.rig.memory import created, plan_for
from tests.rig.objects import namespace, stored, tls_secret

OLD, NEW, KEPT = issue("Old"), issue("New", hosts=["a.example", "192.0.2.1"]), issue("Kept")
MAPLE = user_cluster("maple", "apollo")
OWNERS = "kubermatic:cluster-maple:owners-apollo"
ON_MAPLE = "on clusters.kubermatic.k8c.io named maple"


def notes(plan, kind, name):
    [change] = [change for change in plan.changes if change.ref[1::2] == (kind, name)]
    return [str(note) for note in change.notes]


def described(pair, names=""):
    [c] = read_certificates(pair.certificate.encode())
    return f"certificate {c.subject}{names}, expires {c.expires.date()}, SHA-256 {c.fingerprint}"


def bundle(state, *pairs, **settings):
    sources = [{"inline": pair.certificate} for pair in pairs]
    return plan_for("root-ca", {"bundles": [{"name": "ca", "sources": sources} | settings]}, [namespace("a"), *state])


def merged(pair, *state, now=None, **meta):
    merge = stored(new(CERT_MERGE, "m", "a", spec={"secretlist": [{"name": "web"}]}), **meta)
    objects = [merge, stored(tls_secret("web", "a", pair)), *state]
    return plan_for("cert-merge", {}, Snapshot(objects, [Resource(CERT_MERGE, "certmerges", True, True)]), now=now)


def rbac(*objects):
    return plan_for("project-rbac", {}, Snapshot(map(stored, objects), SERVED))


def test_a_rotation_names_just_the_certificates_that_come_and_go():
    before = created(bundle([], OLD, KEPT))
    assert notes(bundle(before, KEPT, NEW), "ConfigMap", "ca") == [
        f"removes {described(OLD)}",
        f"adds {described(NEW, ', for a.example, 192.0.2.1')}",
    ]
    why, *_ = notes(bundle(before, OLD, namespaces={"include": []}), "ConfigMap", "ca")
    assert why == "no longer wanted: the bundle ca no longer chooses the namespace"


def test_in_a_secret_a_key_is_only_added_changed_or_removed():
    [target] = created(merged(OLD))
    assert notes(merged(OLD), "Secret", "m")[1:] == ["web.key: added", "will be deleted along with CertMerge m"]
    assert notes(merged(KEPT, patched(target, {"data": {"x.key": target["data"]["web.crt"]}})), "Secret", "m") == [
        f"web.crt: removes {described(OLD)}",
        f"web.crt: adds {described(KEPT)}",
        "web.key: changed",
        "x.key: removed",
    ]


def test_access_is_told_as_who_gains_or_loses_what():
    result = rbac(user_cluster("maple", "borealis"), *created(rbac(MAPLE)))
    assert notes(result, "RoleBinding", "kubermatic:addon:viewers") == [
        f"Group viewers-{who} get, list on addons.kubermatic.k8c.io in namespace cluster-maple"
        for who in ("apollo loses", "borealis gains")
    ]
    assert notes(result, "ClusterRoleBinding", OWNERS) == [
        "no longer wanted: the policy no longer gives it for Cluster maple, which is in Project borealis",
        f"Group owners-apollo loses get, update, patch, delete {ON_MAPLE}",
    ]
    assert notes(result, "ClusterRoleBinding", "kubermatic:cluster-maple:etcd-launcher") == []


def test_mending_a_role_or_a_binding_tells_only_the_difference():
    def mended(kind, damage):
        objects = [patched(o, damage) if (o["kind"], name_of(o)) == (kind, OWNERS) else o for o in created(rbac(MAPLE))]
        return notes(rbac(MAPLE, *objects), kind, OWNERS)

    wider = {"verbs": ["get", "list", "update"], "apiGroups": ["kubermatic.k8c.io"], "resources": ["clusters"]}
    assert mended("ClusterRole", {"rules": [wider | {"resourceNames": ["maple"]}]}) == [
        f"Group owners-apollo loses list {ON_MAPLE}",
        f"Group owners-apollo gains patch, delete {ON_MAPLE}",
    ]
    lost, _ = mended("ClusterRoleBinding", {"roleRef": {"name": "cluster-admin"}})
    assert lost == "Group owners-apollo loses whatever ClusterRole cluster-admin allows"


def test_a_new_owner_is_told_as_a_lifetime():
    old, apollo = stored(project("old")), stored(project("apollo"))
    key = stored(member("UserSSHKey", "k", None, spec={"project": "apollo"}), ownerReferences=[owner_reference(old)])
    assert notes(plan_for("ssh-key-owner", {}, Snapshot([apollo, key], SERVED)), "UserSSHKey", "k") == [
        "will be deleted along with Project apollo",
        "will no longer be deleted along with Project old",
    ]


def test_the_fingerprint_ignores_versions_our_times_order_and_what_is_held():
    changes = merged(OLD).changes
    later = merged(OLD, now=datetime.now(UTC).replace(hour=0, second=0), resourceVersion="2").changes
    assert changes[1].payload != later[1].payload or changes[1].resource_version != later[1].resource_version
    assert fingerprint(changes) == fingerprint([*later[::-1], replace(later[0], held=True)])


@pytest.mark.parametrize("action", ["update", "replace", "delete"])
def test_the_fingerprint_covers_who_loses_access_and_not_other_peoples_labels(action):
    def revoking(name, **meta):
        live = stored(new(ROLE_BINDING, "b", "ns", subjects=[{"kind": "User", "name": name}]), **meta)
        return fingerprint(
            [change_to(live, action, (Edit(("subjects",), live["subjects"], []),) * (action != "delete"))]
        )

    assert revoking("intern") == revoking("intern", labels={"seen": "today"}) != revoking("oncall")


def test_the_fingerprint_covers_keys_and_cannot_be_made_without_the_uids():
    variants = [merged(OLD), merged(KEPT), merged(OLD, uid="other")]
    secrets = [plan.changes[0] for plan in variants]
    secrets.append(replace(secrets[0], source=None))
    assert len({fingerprint(secrets[:1], "eu"), *(fingerprint([change]) for change in secrets)}) == 5
