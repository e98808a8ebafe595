"""project-rbac on a master and a seed, judged by the real authorizer."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from reconcilers.model.objects import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE_BINDING, new
from tests.rig.cluster import wait_for
from tests.rig.kubermatic import CRDS, FINALIZER, KINDS, member, project, user_cluster
from tests.rig.objects import b64
from tests.rig.proxy import proxied, status

# What access should be, written down apart from the preset. Columns are ROLES.
ROLES = ("owners", "editors", "viewers", "projectmanagers")
VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
ALL = "get update patch delete"
STORE = "get list create patch update delete"
MANAGE = "get list create update delete"
ON_MASTER = {
    "Project": (ALL, "get update patch", "get", ALL),
    "UserSSHKey": (ALL, ALL, "get", ALL),
    "UserProjectBinding": (ALL, "", "", ALL),
    "GroupProjectBinding": (ALL, "", "", ALL),
    "User": (ALL, "", "", ALL),
    "ExternalCluster": (ALL, ALL, "get", ""),
    "ResourceQuota": ("get", "get", "get", "get"),
    "Secret": ("get update delete", "", "", "get update delete"),
    "ClusterBackupStorageLocation": (STORE, STORE, "get list", STORE),
}
ON_SEED = {"Cluster": (ALL, ALL, "get", ""), "ClusterTemplateInstance": (ALL, ALL, "get", "")}
MAY_CREATE = {
    **dict.fromkeys(["Cluster", "ClusterTemplateInstance", "UserSSHKey", "ExternalCluster"], ("owners", "editors")),
    **dict.fromkeys(["ResourceQuota", "GroupProjectBinding"], ("owners", "editors")),
    **dict.fromkeys(["UserProjectBinding", "User", "Secret"], ("owners", "projectmanagers")),
    "ClusterBackupStorageLocation": ("owners", "editors", "projectmanagers"),
}
IN_NAMESPACE = {  # plural, name, and whether it needs MLA
    **{
        (p, "x", False): (MANAGE, MANAGE, "get list", "")
        for p in ("addons", "constraints", "etcdbackupconfigs", "etcdrestores")
    },
    ("rulegroups", "x", True): (MANAGE, MANAGE, "get list", ""),
    ("alertmanagers", "alertmanager", True): ("get update", "get update", "get", ""),
    ("secrets", "alertmanager", True): ("get update delete", "get update delete", "get", ""),
    ("alertmanagers", "other", False): ("", "", "", ""),
    ("secrets", "other", False): ("", "", "", ""),
}
PROJECTS = ("apollo", "borealis")
GROUPS = {"secrets": "", "pods": "", "configmaps": "", "statefulsets": "apps"}


@pytest.fixture(autouse=True)
def platform(cluster, seed, reconcile):
    for each in (cluster, seed):
        each.serve(*CRDS)
    cluster.namespace("kubermatic")
    for name in PROJECTS:
        seed.namespace(f"cluster-{name}")
    reconcile.configure({"project-rbac": None, "ssh-key-owner": None})


def place(kind, of):
    """Gives the plural, name and namespace of a project's one object of a kind."""
    prefix = {"User": "serviceaccount-", "Secret": "sa-token-"}.get(kind, "")
    namespace = "kubermatic" if kind in ("Secret", "ClusterBackupStorageLocation") else ""
    return KINDS[kind].plural if kind in KINDS else "secrets", prefix + of, namespace


def allowed(cluster, who, plural, name="", namespace="", verbs=VERBS):
    subject = {"user": who} if ":" in who else {"user": "someone", "groups": [who]}
    target = {
        "group": GROUPS.get(plural, "kubermatic.k8c.io"),
        "resource": plural,
        "name": name,
        "namespace": namespace,
    }
    return {verb for verb in verbs if cluster.allows(subject | {"resourceAttributes": target | {"verb": verb}})}


def expectations(cluster, seed):
    """Gives arguments for `allowed`, each with the verbs that it should answer."""
    for (column, role), own, of in product(enumerate(ROLES), PROJECTS, PROJECTS):
        who = f"{role}-{own}"
        for here, there, table in ((cluster, seed, ON_MASTER), (seed, cluster, ON_SEED)):
            for kind, row in table.items():
                shared = {"create"} if role in MAY_CREATE.get(kind, ()) else set()
                yield (here, who, *place(kind, of)), shared | set(row[column].split() if own == of else ())
                if own == of == "apollo":
                    yield (there, who, *place(kind, of)), set()
        for (plural, name, needs_mla), row in IN_NAMESPACE.items():
            applies = own == of and (of == "apollo" or not needs_mla)
            yield (seed, who, plural, name, f"cluster-{of}"), set(row[column].split() if applies else ())
    for account, of in product(("cluster-apollo:etcd-launcher", "kube-system:etcd-launcher-apollo"), PROJECTS):
        who = f"system:serviceaccount:{account}"
        own = of == "apollo"
        for plural in ("etcdrestores", "secrets", "pods", "statefulsets"):
            yield (seed, who, plural, "x", f"cluster-{of}"), {"get", "list"} if own else set()
        yield (seed, who, "clusters", of), {"get"} if own else set()
        yield (seed, who, "configmaps", f"cluster-{of}-ca-bundle", "kube-system"), {"get"} if own else set()
        yield (seed, "viewers-apollo", "configmaps", f"cluster-{of}-ca-bundle", "kube-system"), set()


def test_each_role_can_do_exactly_what_the_tables_say(cluster, seed, reconcile):
    members = [(kind, of, *place(kind, of)[1:]) for kind in list(ON_MASTER)[1:] for of in PROJECTS]
    cluster.create_all(
        [*map(project, PROJECTS), *(member(k, name, of, ns, **_spec(k, of)) for k, of, name, ns in members)]
    )
    clusters = [user_cluster("apollo", "apollo", mla={"monitoringEnabled": True}), user_cluster("borealis", "borealis")]
    seed.create_all([*clusters, *(member("ClusterTemplateInstance", of, of) for of in PROJECTS)])
    reconcile.once()
    assert [obj["status"]["phase"] for obj in cluster.list(KINDS["Project"])] == ["Active", "Active"]
    assert {request["verb"] for request in reconcile.settled().requests} == {"list", "get"}

    questions, expected = zip(*expectations(cluster, seed), strict=True)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda question: allowed(*question), questions)
    assert [(q[1:], got, want) for q, got, want in zip(questions, answers, expected, strict=True) if got != want] == []


def _spec(kind, of):
    return {"spec": {"project": of}} if kind == "UserSSHKey" else {}


def test_a_move_takes_all_access_from_the_old_project_even_past_a_finalizer(cluster, seed, reconcile):
    maple = seed.create(user_cluster("maple", "apollo", namespace="cluster-apollo"))
    reconcile.once()
    for name in ("owners-apollo", "etcd-launcher"):
        binding = new(CLUSTER_ROLE_BINDING, f"kubermatic:cluster-maple:{name}")
        seed.patch(binding, {"metadata": {"finalizers": ["a.example/slow"]}})
    seed.patch(maple, {"metadata": {"labels": {"project-id": "borealis"}}})
    assert "replace" in {action for action, *_ in reconcile.once().changes}
    assert "subjects" not in seed.fresh(binding)
    assert "subjects" not in seed.get(CLUSTER_ROLE_BINDING, "kubermatic:cluster-maple:owners-apollo")
    wait_for(lambda: allowed(seed, "owners-borealis", "addons", "", "cluster-apollo") == set(MANAGE.split()))
    assert allowed(seed, "owners-apollo", "clusters", "maple") == set()
    assert allowed(seed, "owners-apollo", "addons", "", "cluster-apollo") == set()
    seed.patch(binding, {"metadata": {"finalizers": None}})
    reconcile.once()
    assert seed.fresh(binding)["roleRef"]["name"] == "kubermatic:cluster-maple:viewers-borealis"


def test_a_replacement_that_would_be_refused_deletes_nothing(cluster, seed, reconcile):
    maple = seed.create(user_cluster("maple", "apollo", namespace="cluster-apollo"))
    reconcile.once()
    seed.patch(maple, {"metadata": {"labels": {"project-id": "borealis"}}})
    with proxied(reconcile, seed, lambda request: b"etcd-launcher" in request.body and status(403)):
        assert set(reconcile.once(code=1).reasons) == {"WriteFailed"}
    assert seed.get(CLUSTER_ROLE_BINDING, "kubermatic:cluster-maple:etcd-launcher")


def test_sigterm_does_not_cut_a_replace_in_half(cluster, seed, reconcile):
    maple = seed.create(user_cluster("maple", "apollo", namespace="cluster-apollo"))
    reconcile.once()
    seed.patch(maple, {"metadata": {"labels": {"project-id": "borealis"}}})

    def stop_on_delete(request):
        if request.method == "DELETE" and request.path.endswith("cluster-maple:etcd-launcher"):
            loop.terminate()
            wait_for(lambda: "stopping" in reconcile.stderr())

    with proxied(reconcile, seed, stop_on_delete), reconcile.started("-vv") as loop:
        assert loop.wait() == 0
    assert "borealis" in seed.get(CLUSTER_ROLE_BINDING, "kubermatic:cluster-maple:etcd-launcher")["roleRef"]["name"]


def test_roles_are_written_before_bindings_and_a_failed_write_abandons_nothing_else(cluster, seed, reconcile):
    long = "p" * 48  # "projectmanagers-" makes that one character too many for a label
    cluster.create(project(long))
    seed.create(user_cluster("homeless", "apollo", namespace="absent"))
    result = reconcile.once(code=1)
    assert set(result.reasons) == {"WriteFailed"}
    assert "the namespace absent does not exist" in result.stdout
    assert cluster.get(CLUSTER_ROLE_BINDING, f"kubermatic:project-{long}:owners-{long}")
    assert not cluster.get(CLUSTER_ROLE_BINDING, f"kubermatic:project-{long}:projectmanagers-{long}")
    assert seed.get(CLUSTER_ROLE_BINDING, "kubermatic:cluster-homeless:owners-apollo")
    assert cluster.fresh(project(long))["status"]["phase"] == "Inactive"
    made = [r["objectRef"] for r in result.requests if r.get("responseStatus", {}).get("code") == 201]
    order = [(ref["resource"], ref["name"]) for ref in made]
    for name in (f"kubermatic:project-{long}:owners-{long}", "kubermatic:cluster-homeless:owners-apollo"):
        assert order.index(("clusterroles", name)) < order.index(("clusterrolebindings", name))


def test_a_secrets_values_are_never_downloaded_and_its_grant_is_repaired(cluster, seed, reconcile):
    token = b64("a service account's token")
    cluster.create(member("Secret", "sa-token-ci", "apollo", "kubermatic", data={"token": token}))
    binding = new(ROLE_BINDING, "kubermatic:secret-sa-token-ci:owners-apollo", "kubermatic")
    with proxied(reconcile, cluster) as proxy:
        reconcile.once()
        cluster.delete(binding)
        assert reconcile.once().writes == [("create", "rolebindings")]
    assert not any(token.encode() in answer.body for answer in proxy.answers)


def test_a_seed_that_is_down_costs_one_error_and_holds_up_only_what_depends_on_it(cluster, seed, reconcile):
    leaving = cluster.create(project("apollo", finalizers=[FINALIZER]))
    reconcile.once()
    cluster.delete(leaving)
    late = cluster.create(project("borealis"))
    with proxied(reconcile, seed, lambda request: status(503)):
        [problem] = reconcile.once(code=1).report["problems"]
    assert (problem["reason"], problem["cluster"]) == ("Unreachable", "seed")
    assert cluster.get(CLUSTER_ROLE, "kubermatic:project-borealis:owners-borealis")
    assert [cluster.fresh(obj)["status"]["phase"] for obj in (leaving, late)] == ["Terminating", "Inactive"]
    reconcile.once()
    assert (cluster.fresh(leaving), cluster.fresh(late)["status"]["phase"]) == (None, "Active")
    assert "apollo" not in str(cluster.list(CLUSTER_ROLE_BINDING) + seed.list(CLUSTER_ROLE_BINDING))


def test_the_garbage_collector_keeps_keys_and_grants_until_their_project_goes(cluster, seed, reconcile):
    apollo, _, key = cluster.create_all(
        [*map(project, PROJECTS), member("UserSSHKey", "k", None, spec={"project": "apollo"})]
    )
    cluster.create(member("Secret", "sa-token-ci", "apollo", "kubermatic"))
    reconcile.once()
    role = cluster.get(CLUSTER_ROLE, "kubermatic:usersshkey-k:owners-apollo")
    cluster.collect_garbage()
    reconcile.settled()
    assert cluster.fresh(key)
    cluster.delete(apollo)
    wait_for(lambda: not cluster.fresh(key) and not cluster.fresh(role))
    assert cluster.get(ROLE_BINDING, "kubermatic:secret-sa-token-ci:owners-apollo", "kubermatic")
