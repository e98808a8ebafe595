"""Secrets and bindings on a cluster that their reconciler no longer chooses."""

import asyncio
import re
import threading

import httpx2
import pytest

from reconcilers.engine.scope import Scope
from reconcilers.inventory.strays import all_strays
from reconcilers.model.objects import CONFIG_MAP, SECRET, new
from reconcilers.sandbox.processes import free_port
from tests.rig.cluster import wait_for
from tests.rig.crds import shipped
from tests.rig.keeping import binding, rule, section
from tests.rig.memory import Failing
from tests.rig.objects import b64, namespace
from tests.rig.proxy import proxied, status

PROD = {"selector": "env=prod"}
TEAMS = {"selector": "team"}
TOKEN = new(SECRET, "registry", "default", type="Opaque", data={"token": b64("a-token")})


def mirror(home, clusters=PROD):
    copying = {"secret": {"cluster": home, "namespace": "default", "name": "registry"}, "namespaces": TEAMS}
    return {"mirror": {"clusters": clusters, "rules": [copying]}}


def labelled(**envs):
    return {name: {"context": name, "labels": {"env": env}} for name, env in envs.items()}


@pytest.fixture
def relabel(world):
    """mirror and generate have served eu. It gives a function that configures the clusters' labels anew."""
    world.put(TOKEN)
    world.put(namespace("shop", labels={"team": "shop"}), on="eu")
    team = rule(world, "team", binding("devs"), new(CONFIG_MAP, "note"), namespaces=TEAMS)
    reconcilers = mirror("default") | section(team, clusters=PROD)

    def configure(default="prod", eu="sandbox", **settings):
        world.configure(reconcilers, clusters=labelled(default=default, eu=eu), home="default", **settings)

    configure(eu="prod")
    world.settle()
    return configure


def strays(world, readers=None, **scope):
    whole = Scope(world.config, (), **{"clusters": world.config.topology.names} | scope)
    return asyncio.run(all_strays(whole, readers or world.readers()))


def named(problems):
    assert all(problem.reason == "NotRevoked" for problem in problems)
    return sorted((problem.cluster, problem.reconciler, str(problem.about)) for problem in problems)


BINDING = ("eu", "generate", "RoleBinding shop/devs")
KEY = ("eu", "mirror", "Secret shop/registry")


def test_a_chosen_cluster_has_no_strays(world, relabel):
    assert strays(world) == []


def test_secrets_and_bindings_are_strays_and_other_kinds_are_not(world, relabel):
    relabel()
    assert named(strays(world)) == [BINDING, KEY]
    assert "reconcile prune --cluster eu" in strays(world)[0].message


def test_the_flags_narrow_the_search_as_they_do_a_job(world, relabel):
    relabel()
    assert named(strays(world, only=["mirror"])) == [KEY]
    assert strays(world, clusters=["default"]) == []


def test_a_released_object_is_no_stray(world, relabel):
    relabel(released=[{"kind": "Secret", "namespace": "shop", "name": "registry", "cluster": "eu"}])
    assert named(strays(world)) == [BINDING]


def test_another_instances_object_is_no_stray(world, relabel):
    relabel(instance="other")
    assert strays(world) == []


def test_a_list_that_fails_says_nothing_and_hides_no_other_kind(world, relabel):
    relabel()
    world.failing = ("secrets",)
    assert named(strays(world)) == [BINDING]


def test_a_second_entry_for_a_chosen_cluster_does_not_count(world, relabel):
    relabel()
    readers = world.readers()
    assert strays(world, readers | {"eu": readers["default"]}) == []


def test_an_object_that_a_pass_deletes_meanwhile_does_not_make_strays_of_a_second_entry(world, relabel):
    class Changing:
        async def list(self, resource, query):
            listing = await world.readers()["default"].list(resource, query)
            if listing.objects and world.get("Secret blog/registry"):
                world.edit("Secret blog/registry", None)
            return listing

    relabel()
    assert strays(world, {"default": Changing(), "eu": Changing()}, only=["mirror"]) == []


def test_nothing_is_said_while_no_chosen_cluster_can_tell_whether_it_is_this_one(world, relabel):
    relabel()
    down = Failing([], plurals=["secrets", "rolebindings"])
    assert strays(world, world.readers() | {"default": down}) == []


def test_one_chosen_cluster_that_is_down_hides_no_stray(world, relabel):
    world.configure(mirror("default"), clusters=labelled(default="prod", eu="sandbox", us="prod"), home="default")
    assert named(strays(world, world.readers() | {"us": Failing([], plurals=["secrets"])})) == [KEY]


def test_files_with_no_uids_do_not_make_two_clusters_one(reconcile):
    marks = {"app.kubernetes.io/managed-by": "reconcile", "reconcile/owner": "default.mirror"}
    copy = new(SECRET, "registry", "shop", meta={"labels": marks})
    reconcile.write("dump.yaml", {"apiVersion": "v1", "kind": "List", "items": [TOKEN, copy]})
    reconcile.configure(mirror("hub"), clusters=labelled(hub="prod", eu="sandbox"), home="hub")
    assert "NotRevoked" in reconcile.dry_run("--from", "hub=dump.yaml", "--from", "eu=dump.yaml", code=1).reasons


def test_a_bug_in_the_search_is_reported_and_not_raised(world, relabel):
    relabel()
    [problem] = strays(world, {"eu": None}, only=["mirror"])
    assert (problem.reason, problem.cluster) == ("InternalError", "eu")


def test_a_selector_that_matches_nothing_gets_other_advice(world, relabel):
    relabel(default="sandbox")
    found = strays(world, only=["mirror"])
    assert {problem.cluster for problem in found} == {"default", "eu"}
    assert "correct that, or remove mirror" in found[0].message


@pytest.fixture
def relabelled(cluster, seed, reconcile):
    """The seed has a copy of the Secret, and is no longer chosen."""
    cluster.create(TOKEN)
    seed.namespace("shop", team="shop")
    reconcile.configure(mirror("master"), clusters=labelled(master="prod", seed="prod"))
    reconcile.once()
    reconcile.configure(mirror("master"), clusters=labelled(master="prod", seed="sandbox"))


def test_a_stray_fails_every_run_until_it_is_pruned_and_is_never_downloaded(seed, reconcile, relabelled):
    with proxied(reconcile, seed) as proxy:
        for result in (reconcile.once(code=1), reconcile("--check", "-o", "json", code=1)):
            assert (result.reasons, result.writes) == (["NotRevoked"], [])
    assert {request.query["fieldSelector"] for request in proxy.requests} == {"metadata.name=registry"}
    assert not any(b64("a-token").encode() in answer.body for answer in proxy.answers)
    reconcile("prune", "--yes", "--cluster", "seed")
    assert reconcile.settled().reasons == []


def test_a_cluster_that_refuses_the_list_is_no_error(seed, reconcile, relabelled):
    with proxied(reconcile, seed, lambda _: status(403)):
        assert reconcile.once().reasons == []


def test_a_search_that_hangs_costs_another_reconcilers_job_nothing(cluster, seed, reconcile, relabelled):
    """The job's first list is held until the search has timed out, so that its next read of Secrets comes later."""
    cluster.serve(shipped("certmerge"))
    seed.namespace("blog", team="blog")
    reconcilers = mirror("master", clusters=["seed"]) | {"cert-merge": {"clusters": ["master"]}}
    reconcile.configure(reconcilers, timeout="3s")
    timed_out = threading.Event()

    def meddle(request):
        if request.query.get("labelSelector", "").endswith("cert-merge"):
            return request.hang()
        if request.path == "/version":
            timed_out.set()
        if request.path == "/api/v1/namespaces" and not timed_out.wait(1):
            return status(429)
        return None

    with proxied(reconcile, seed, meddle):
        assert reconcile.once().changes == [("create", "done", "blog", "registry")]


def test_the_loop_has_a_stray_in_its_metrics_until_it_is_gone(seed, reconcile, relabelled):
    address = f"127.0.0.1:{free_port()}"

    def is_in_metrics():
        text = httpx2.get(f"http://{address}/metrics", trust_env=False).text
        return re.search(r'reconcile_problems\{cluster="seed",reason="NotRevoked",reconciler="mirror"', text)

    with reconcile.started("--interval", "100ms", "--listen", address):
        wait_for(lambda: "NotRevoked" in reconcile.stderr())
        wait_for(is_in_metrics)
        seed.delete(new(SECRET, "registry", "shop"))
        wait_for(lambda: not is_in_metrics())
    assert reconcile.stderr().count("error NotRevoked") == 1


def test_a_silent_cluster_that_is_not_chosen_delays_no_job_and_is_asked_once(seed, reconcile, relabelled):
    reconcile.configure(mirror("master"), clusters=labelled(master="prod", seed="sandbox"), timeout="1h")
    with proxied(reconcile, seed, lambda request: request.hang()) as proxy:
        with reconcile.started("--interval", "50ms", "-o", "json") as loop:
            wait_for(lambda: proxy.requests and len(reconcile.runs()) >= 5)
            loop.terminate()
            assert loop.wait(60) == 0
        assert len(proxy.requests) == 1
