"""Entries that share a server, as behind Teleport or GitLab's agent."""

import threading
import time
from contextlib import contextmanager
from itertools import chain

import pytest
import yaml

from reconcilers.model.objects import SECRET, new
from reconcilers.sandbox.control_plane import kubeconfig
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.logins import contexts, entry_of
from tests.rig.objects import b64
from tests.rig.proxy import proxied, status

pytestmark = pytest.mark.usefixtures("ca")


@contextmanager
def gateway(reconcile, routes, meddle=lambda name, request: None, **settings):
    """One address. The token is the entry's name, and decides where a request goes."""

    def route(request):
        name = request.headers["Authorization"].removeprefix("Bearer ")
        del request.headers["Authorization"]
        return meddle(name, request) or request.forward(routes[name].http)

    first = reconcile.clusters[0]
    with proxied(reconcile, first, route) as proxy:
        entries = {name: (entry_of(first, server=proxy.url), {"token": name}) for name in routes}
        reconcile.configure(root_ca(), clusters=contexts(reconcile, **entries), **settings)
        yield proxy


def asks(request):
    return "kube-system" in request.query.get("fieldSelector", "") or request.path.endswith("/kube-system")


def problems(result):
    return {(problem["reason"], problem["cluster"]) for problem in result.report["problems"]}


def test_of_three_entries_at_one_address_only_the_two_for_one_cluster_get_nothing(cluster, seed, reconcile):
    with gateway(reconcile, {"a": cluster, "b": cluster, "c": seed}):
        assert problems(reconcile.once(code=1)) == {("SameCluster", "a"), ("SameCluster", "b")}
        assert problems(reconcile.once("--cluster", "b", code=1)) == {("SameCluster", "b")}
        by_shard = [problems(reconcile.once("--shard", f"{number}/3", code=None)) for number in range(3)]
        assert set().union(*by_shard) == {("SameCluster", "a"), ("SameCluster", "b")}
        assert "lead to one cluster" in " ".join(reconcile("doctor", code=1).stdout.split())
    assert (len(cluster.copies()), len(seed.copies())) == (0, 4)


def test_entries_with_servers_of_their_own_are_not_asked(cluster, seed, reconcile):
    assert not any("kube-system" in request["requestURI"] for request in reconcile.dry_run().requests)


def test_entries_that_are_equal_in_every_way_are_refused(cluster, reconcile):
    entries = {
        "a": (entry_of(cluster, server=cluster.plane.url), {"token": "t"}),
        "b": (entry_of(cluster, server=f"{cluster.plane.url}/"), {"token": "t"}),
    }
    reconcile.configure(root_ca(), clusters=contexts(reconcile, **entries))
    assert "a and b have the same server" in reconcile("--once", code=2).stderr


@pytest.mark.parametrize(
    ("code", "fails", "expected"),
    [
        (403, asks, set()),
        (403, lambda request: asks(request) and request.query, {("SameCluster", "a"), ("SameCluster", "b")}),
        (403, lambda request: asks(request) and not request.query, {("SameCluster", "a"), ("SameCluster", "b")}),
        (400, asks, {("ReadFailed", "b")}),
    ],
    ids=["no right", "only get", "only list", "another failure"],
)
def test_an_entry_that_does_not_say_which_cluster_it_is(cluster, reconcile, code, fails, expected):
    with gateway(reconcile, {"a": cluster, "b": cluster}, lambda name, r: name == "b" and fails(r) and status(code)):
        assert problems(reconcile.dry_run(code=1 if expected else 0)) == expected


def test_a_twin_in_a_secret_stops_writes_to_home_but_not_reads_from_it(cluster, seed, reconcile, ca):
    data = {"kubeconfig": b64(yaml.safe_dump(kubeconfig([cluster.plane], "admin"))), "ca.crt": b64(ca)}
    cluster.create(new(SECRET, "self", "default", data=data))
    stored = {"namespace": "default", "name": "self"}
    clusters = {"master": {}, "self": {"secret": stored}, "seed": {"context": "seed"}}
    reconcile.configure(root_ca(sources=[{"secret": stored | {"cluster": "master"}}]), clusters=clusters)
    assert problems(reconcile.once("--cluster", "master", code=1)) == {("SameCluster", "master")}
    assert problems(reconcile.once(code=1)) == {("SameCluster", "master"), ("SameCluster", "self")}
    assert (len(cluster.copies()), len(seed.copies())) == (0, 4)


def test_a_neighbour_that_falls_silent_delays_nobody_and_one_that_becomes_a_twin_is_noticed(cluster, seed, reconcile):
    routes = {"a": cluster, "b": seed}
    awake = threading.Event()
    awake.set()
    with (
        gateway(reconcile, routes, lambda name, _: name == "b" and awake.wait() and None, timeout="10m"),
        reconcile.started("--interval", "50ms", "-o", "json"),
    ):
        wait_for(lambda: len(seed.copies()) == len(cluster.copies()) == 4)
        awake.clear()
        try:
            for name in ("one", "two"):
                cluster.namespace(name)
                wait_for(lambda name=name: name in cluster.copies())
        finally:
            awake.set()
        routes["b"] = cluster
        wait_for(lambda: [problem["reason"] for problem in reconcile.runs()[-1]["problems"]] == ["SameCluster"] * 2)


def test_a_twin_that_is_not_chosen_is_heard_though_it_answers_only_after_the_run(cluster, reconcile):
    recovered = threading.Event()

    def late(name, request):
        if name == "b":
            if not recovered.is_set():
                return status(400)
            time.sleep(1)
        return None

    def reasons():
        return {problem["reason"] for problem in chain.from_iterable(run["problems"] for run in reconcile.runs())}

    with (
        gateway(reconcile, {"a": cluster, "b": cluster}, late),
        reconcile.started("--interval", "50ms", "--cluster", "a", "-o", "json"),
    ):
        wait_for(reconcile.runs)
        recovered.set()
        assert wait_for(reasons) == {"SameCluster"}
