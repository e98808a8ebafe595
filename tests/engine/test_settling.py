"""What counts as settled on a cluster where others are at work too."""

import itertools

import pytest

from reconcilers.model.objects import CONFIG_MAP, ROLE, new
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.items import SHARED, item, policy
from tests.rig.proxy import proxied

COPY = new(CONFIG_MAP, "company-ca", "default")


def lists(request, plural):
    return request.method == "GET" and request.path.endswith(f"/{plural}")


def test_new_work_in_every_pass_is_no_error(cluster, reconcile, ca):
    numbers = itertools.count()

    def arrive(request):
        if lists(request, "namespaces"):
            name = cluster.namespace(f"preview-{next(numbers)}")["metadata"]["name"]
            cluster.create(item(namespace=name, team=name))

    reconcile.configure(root_ca() | {"project-rbac": policy(SHARED)})
    with proxied(reconcile, cluster, arrive):
        result = reconcile.once()
    assert (result.reasons, "preview-3" in cluster.copies()) == ([], True)


def test_a_namespace_that_ends_between_two_lists_is_no_error(cluster, reconcile):
    doomed = [cluster.namespace("brief"), cluster.create(item(namespace="brief"))]

    def end_it(request):
        while lists(request, "namespaces") and doomed:
            cluster.destroy(doomed.pop())
            probe = cluster.url(CONFIG_MAP, namespace="brief") + "?dryRun=All"
            wait_for(
                lambda probe=probe: doomed or cluster.http.post(probe, json=new(CONFIG_MAP, "a")).status_code == 404
            )

    reconcile.configure({"project-rbac": policy()})
    with proxied(reconcile, cluster, end_it) as proxy:
        assert reconcile.once().reasons == []
    assert proxy.sent("POST")


def test_a_new_object_that_goes_along_with_its_namespace_is_no_fight(cluster, reconcile):
    """The source is still listed, as it would be if the namespace ended just after that list."""
    namespace = cluster.namespace("brief")
    cluster.create(item(namespace="brief"))

    def end_it(request):
        if lists(request, "roles") and (role := next(iter(cluster.list(ROLE, labelSelector="reconcile/owner")), None)):
            cluster.destroy(role)
            cluster.destroy(namespace)

    reconcile.configure({"project-rbac": policy()})
    with proxied(reconcile, cluster, end_it):
        assert reconcile.once().reasons == []
    assert cluster.fresh(namespace) is None


def test_an_object_that_somebody_made_anew_is_repaired_and_no_fight(cluster, reconcile, ca):
    reconcile.once()
    wrong, restored = cluster.patch(COPY, {"data": {"ca.crt": "old"}}), []

    def restore(request):
        if lists(request, "configmaps") and cluster.copies()["default"] == {"ca.crt": ca} and not restored:
            cluster.delete(COPY)
            meta = {key: wrong["metadata"][key] for key in ("name", "namespace", "labels", "ownerReferences")}
            restored.append(cluster.create(wrong | {"metadata": meta}))

    with proxied(reconcile, cluster, restore):
        assert reconcile.once().reasons == []
    assert (len(restored), cluster.copies()["default"]) == (1, {"ca.crt": ca})


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"extra": "x"}, "the field manager a-colleague added data.extra"),
        ({"ca.crt": "x"}, "the field manager a-colleague changed data.ca.crt"),
        ({"ca.crt": None}, "another writer dropped data.ca.crt"),
    ],
)
def test_a_fight_says_what_became_of_the_field_and_blames_no_bystander(cluster, reconcile, ca, data, words):
    def rival(request):
        if lists(request, "configmaps"):
            cluster.patch(COPY, {"data": data})

    reconcile.once()
    cluster.plane.kubectl("label", "configmap", "company-ca", "team=a", "--field-manager=bystander")
    with proxied(reconcile, cluster, rival):
        [problem] = reconcile.once(code=1).report["problems"]
    assert (problem["reason"], words in problem["message"]) == ("Fight", True)


def test_check_fails_while_a_finalizer_holds_a_deleted_copy(cluster, reconcile, ca):
    reconcile.once()
    cluster.delete(cluster.patch(COPY, {"metadata": {"finalizers": ["a.example/hold"]}}))
    result = reconcile("--check", "-o", "json", code=3)
    assert (result.changes, result.reasons) == ([], ["Waiting"])
