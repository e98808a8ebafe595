"""A run that is under way obeys a change of the configuration or of the fleet."""

import threading
from contextlib import contextmanager

import pytest

from reconcilers.model.objects import SECRET, new
from tests.rig.cluster import wait_for
from tests.rig.fleets import kubeconfig_of, secret
from tests.rig.objects import b64
from tests.rig.proxy import proxied

FLEET = {
    "clusters": {"hub": {"context": "master"}},
    "discover": [{"secrets": {"namespace": "default", "selector": "fleet"}}],
}


def source(name, token):
    return new(SECRET, name, "default", data={"token": b64(token)})


def mirror(name, of_cluster=None, **settings):
    place = {"namespace": "default", "name": name} | ({"cluster": of_cluster} if of_cluster else {})
    return {"mirror": {"rules": [{"secret": place, "namespaces": {"include": ["shop"]}}], **settings}}


def copy_in(cluster, name="registry"):
    copy = cluster.get(SECRET, name, "shop")
    return copy["data"] if copy else None


@contextmanager
def holding(reconcile, cluster, is_held):
    """Gives the proxy, the event that is set once a request is held, and the event that lets it go."""
    reached, go_on = threading.Event(), threading.Event()

    def hold(request):
        if is_held(request):
            reached.set()
            go_on.wait()

    with proxied(reconcile, cluster, hold) as proxy:
        try:
            yield proxy, reached, go_on
        finally:
            go_on.set()


def is_a_create(request):
    return request.method == "POST" and request.path.endswith("/secrets")


def is_the_list_of_copies(request):
    return request.method == "GET" and request.path.endswith("/secrets")


@pytest.mark.parametrize(
    ("is_held", "left_behind"),
    [(is_a_create, {"token": b64("old")}), (is_the_list_of_copies, None)],
    ids=["while it writes", "while it reads"],
)
def test_a_removed_rule_copies_no_later_key_although_its_job_was_the_only_one(cluster, reconcile, is_held, left_behind):
    cluster.namespace("shop")
    cluster.create_all([source("registry", "old"), source("successor", "old")])
    reconcile.configure(mirror("registry"), interval="100ms", timeout="5m")
    with holding(reconcile, cluster, is_held) as (_, reached, go_on), reconcile.started():
        assert reached.wait(60)
        reconcile.configure(mirror("successor"), interval="100ms", timeout="5m")
        wait_for(lambda: "loaded the changed configuration" in reconcile.stderr())
        cluster.patch(source("registry", ""), source("registry", "new"))
        go_on.set()
        wait_for(lambda: copy_in(cluster, "successor"))
    assert copy_in(cluster) == left_behind


def test_a_job_that_an_edit_cuts_short_does_not_wait_for_its_interval(cluster, reconcile):
    cluster.namespace("shop")
    cluster.create(source("registry", "old"))
    reconcilers = mirror("registry", interval="1h") | {"root-ca": None}
    reconcile.configure(reconcilers, interval="100ms", timeout="5m")
    with holding(reconcile, cluster, is_the_list_of_copies) as (_, reached, go_on), reconcile.started():
        assert reached.wait(60)
        reconcile.configure(reconcilers, interval="100ms", timeout="5m", maxDeletes=7)
        wait_for(lambda: "loaded the changed configuration" in reconcile.stderr())
        go_on.set()
        assert wait_for(lambda: copy_in(cluster)) == {"token": b64("old")}


@pytest.mark.parametrize("change", [{"fleet": None}, {"env": "sandbox"}], ids=["it leaves", "it is relabelled"])
def test_a_cluster_that_is_no_longer_served_gets_no_later_key(cluster, seed, reconcile, change):
    seed.namespace("shop")
    cluster.create(source("registry", "old"))
    reconcile.configure(mirror("registry", "hub", clusters={"selector": "env!=sandbox"}), **FLEET, timeout="5m")
    with holding(reconcile, seed, is_a_create) as (proxy, reached, go_on):
        entry = cluster.create(secret("eu", {"fleet": "yes"}, kubeconfig=kubeconfig_of(seed, proxy.url)))
        with reconcile.started("--interval", "100ms", "-o", "json"):

            def wait_for_runs():
                enough = len(reconcile.runs()) + 5
                wait_for(lambda: len(reconcile.runs()) >= enough)

            assert reached.wait(60)
            cluster.patch(entry, {"metadata": {"labels": change}})
            wait_for_runs()
            cluster.patch(source("registry", ""), source("registry", "new"))
            go_on.set()
            wait_for(lambda: "created Secret shop/registry" in reconcile.stderr())
    assert copy_in(seed) == {"token": b64("old")}
