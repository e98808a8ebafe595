"""One name for each cluster, and what follows from a fleet that is only partly known. In memory."""

import json
from types import SimpleNamespace

import pytest

from reconcilers.clusters import argo_cd
from reconcilers.clusters.census import Census, Identity
from reconcilers.clusters.registries import Entry, Undialled
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.model.objects import CLUSTER_ROLE_BINDING, CONFIG_MAP, new
from reconcilers.model.problems import BadInput
from reconcilers.model.topology import Topology
from tests.rig.command import root_ca
from tests.rig.findings import results
from tests.rig.fleets import ARGO, secret
from tests.rig.mirroring import holder, rule
from tests.rig.objects import ACCOUNT, DELETING, namespace

HOME = Topology(("main",), "main", {"main": {"env": "prod"}})
DOWN = Identity(failure="no answer")


def census(*entries):
    """Each is a name, what it says of itself, and its labels."""
    made = [Entry(name, labels, f"#{n}", Endpoint(f"https://{n}")) for n, (name, _, labels) in enumerate(entries)]
    said = {
        made[n].key: Identity(uid) if isinstance(uid, str) else uid
        for n, (_, uid, _) in enumerate(entries)
        if uid is not None
    }
    return Census(HOME, made, {"main": Identity("home"), **said})


def test_twins_are_served_once_under_the_first_name_with_the_labels_of_both():
    found = census(
        ("self", "home", {"env": "test", "a": "1"}), ("eu", "1", {"b": "1"}), ("europe", "1", {"b": "2", "c": "3"})
    )
    topology = found.topology(["europe", "asia"], complete=True)
    assert topology.labels == {"main": {"env": "prod", "a": "1"}, "eu": {"b": "1", "c": "3"}}
    assert (topology.aliases, topology.missing, found.problems) == ({"self": "main", "europe": "eu"}, {"asia"}, [])


@pytest.mark.parametrize(
    ("first", "second", "reasons"),
    [
        ("1", "1", []),
        ("1", "2", ["SameName"]),
        ("1", "", ["SameName"]),
        ("1", None, ["Skipped"]),
        (DOWN, "2", ["Skipped"]),
        ("1", DOWN, ["Unreachable"]),
    ],
)
def test_the_first_keeps_a_name(first, second, reasons):
    found = census(("eu", first, {}), ("eu", second, {}))
    assert (found.members["eu"].door.origin, [problem.reason for problem in found.problems]) == ("#0", reasons)
    assert found.topology([], complete=True).complete == (reasons in ([], ["SameName"]))


def test_a_cluster_keeps_its_name_while_its_first_source_or_entry_is_silent():
    later = Entry("europe", {"b": "2"}, "later", Endpoint("https://later"))
    for way, identity in ((Undialled.DORMANT, Identity("1")), (Endpoint("https://first"), Identity("1", "down"))):
        first = Entry("eu", {"b": "1"}, "first", way)
        member = Census(HOME, [first, later], {first.key: identity, later.key: Identity("1")}).members["eu"]
        assert (member.labels, member.door) == ({"b": "1"}, later)
    assert Census(HOME, [Entry("eu", {}, "first", Undialled.DORMANT)], {}).topology([], complete=False).names == (
        "main",
    )


def argo_endpoint(config, programs=(), server="https://eu.example\n"):
    text = config if isinstance(config, str) else json.dumps(config)
    return argo_cd.endpoint_of(secret("eu", {}, server=server, config=text), "Secret eu", programs)


def test_argo_cds_config_is_read_as_go_reads_it(tmp_path, monkeypatch):
    plain = argo_endpoint(
        '\ufeff{"BearerToken": "t", "tlsClientConfig": null, "disableCompression": true}\r\n', server="eu.example:6443"
    )
    assert (plain.server, plain.credential.authorization) == ("https://eu.example:6443", "Bearer t")
    lax = argo_endpoint(
        {
            "username": "u",
            "password": "p",
            "proxyUrl": "socks5://p:1",
            "tlsClientConfig": {"insecure": True, "serverName": "n"},
        }
    )
    assert (lax.credential.authorization, lax.proxy, lax.insecure, lax.server_name) == (
        "Basic dTpw",
        "socks5://p:1",
        True,
        "n",
    )

    (tmp_path / "argocd-k8s-auth").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    aws = argo_endpoint(
        {"bearerToken": "t", "awsAuthConfig": {"clusterName": "c", "roleArn": "r"}}, ["argocd-k8s-auth"]
    ).plugin
    assert (aws.command, aws.arguments) == (
        f"{tmp_path}/argocd-k8s-auth",
        ("aws", "--cluster-name", "c", "--role-arn", "r"),
    )
    login = {"command": "argocd-k8s-auth", "env": {"PATH": "/elsewhere"}, "apiVersion": aws.api_version}
    plugin = argo_endpoint({"execProviderConfig": login}, ["argocd-k8s-auth"]).plugin
    assert (plugin.command, plugin.environment, plugin.interactive_mode) == (
        aws.command,
        (("PATH", "/elsewhere"),),
        "Never",
    )
    for command, words in ((aws.command, "allowExec does not name"), ("absent", "not installed")):
        with pytest.raises(BadInput, match=words):
            argo_endpoint({"execProviderConfig": login | {"command": command}}, ["argocd-k8s-auth", "absent"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"discover": [{"argoCD": {}}]}, "the key namespace is missing"),
        ({"discover": [{"argoCD": None}]}, "exactly one of argoCD, clusterAPI"),
        ({"discover": [{"secrets": {"namespace": "ops"}}]}, "every Secret in the namespace"),
        ({"discover": [{"argoCD": {"namespace": "a", "allowExec": ["aws eks"]}}]}, "with no arguments"),
        ({"discover": [ARGO], "clusters": {"a": {}, "b": {}}}, "needs a home cluster"),
        ({"discover": [ARGO], "home": "found"}, "never a found one"),
    ],
)
def test_bad_settings(world, settings, words):
    with pytest.raises(BadInput, match=words):
        world.configure(root_ca(), **settings)


@pytest.fixture
def fleet(world):
    """`default` is home, and eu was found. `become` changes what is known of them."""

    def become(**facts):
        world.config = world.config.on(Topology(**{"names": ("default", "eu"), "home": "default"} | facts))
        world.clusters.setdefault("eu", {})

    return SimpleNamespace(become=become, configure=lambda r, **more: world.configure(r, discover=[ARGO], **more))


def test_an_alias_works_in_lists_sources_and_releases(world, fleet):
    world.put(holder("ops/registry"))
    source = {"secret": {"namespace": "ops", "name": "registry", "cluster": "self"}, "namespaces": {}}
    released = [{"kind": "Secret", "namespace": "shop", "name": "*", "cluster": "self"}]
    fleet.configure(
        {"mirror": {"clusters": ["self", "default"], "rules": [rule("registry") | source]}}, released=released
    )
    fleet.become(aliases={"self": "default"})
    assert results(world.dry_run()) == {"Secret blog/registry": ("create", "planned")}


def test_nothing_is_left_over_that_an_unknown_part_of_the_fleet_might_choose(world, fleet):
    fleet.configure({"root-ca": root_ca()["root-ca"] | {"clusters": {"selector": "env=prod"}}})
    fleet.become(labels={"default": {"env": "prod"}})
    world.settle()
    for facts, number in (({}, 3), ({"complete": False}, 0), ({"unidentified": {"eu"}}, 0)):
        fleet.become(labels={"eu": {"env": "prod"}}, **facts)
        assert len(world.leftovers()) == number


def policy(*grants, **tenant):
    defaults = {
        "for": "v1/ServiceAccount",
        "verbs": {"r": ["get"]},
        "subjects": [{"kind": "Group", "name": "{tenant}"}],
    }
    return {
        "project-rbac": {
            "policy": {
                "tenant": {"kind": "v1/Namespace", "label": "team"} | tenant,
                "defaults": defaults,
                "grants": list(grants),
            }
        }
    }


def account(name, team):
    return new(ACCOUNT, name, "shop", meta={"labels": {"team": team}})


@pytest.mark.parametrize(
    "doubt", [{"complete": False}, {"seeds": {"eu"}, "unidentified": {"eu"}}, {"unidentified": {"eu"}}]
)
def test_the_masters_grants_as_a_seed_wait_while_that_is_in_doubt_and_its_others_do_not(world, fleet, doubt):
    fleet.configure(policy({"name": "master:{metadata.name}"}, {"name": "seed:{metadata.name}", "from": "seeds"}))
    world.put(account("old", "blue"))
    fleet.become(seeds={"default"})
    world.settle()
    world.put(account("new", "blue"))
    fleet.become(**doubt)
    assert list(results(world.dry_run())) == ["Role shop/master:new", "RoleBinding shop/master:new"]
    fleet.become(seeds={"eu"})
    assert results(world.dry_run())["RoleBinding shop/seed:old"] == ("delete", "planned")


def test_no_cluster_is_taken_for_a_mere_seed_while_the_master_cannot_be_found(world, fleet):
    fleet.configure({"project-rbac": policy({"name": "a"})["project-rbac"] | {"master": "in-cluster"}})
    fleet.become(missing={"in-cluster"}, unidentified={"in-cluster"}, complete=False)
    assert [job.cluster for job in world.config.jobs] == ["in-cluster"]


def test_labels_and_names_that_a_failed_list_hides_cost_no_object(world, fleet):
    world.files.write("t.yaml", new(CONFIG_MAP, "team"))
    team = {"name": "team", "when": "cluster.labels.env | default('') == 'prod'", "templates": ["t.yaml"]}
    released = [{"kind": "ConfigMap", "namespace": "*", "name": "company-ca", "cluster": "self"}]
    fleet.configure({"generate": {"kinds": ["v1/ConfigMap"], "rules": [team]}} | root_ca(), released=released)
    world.put(namespace("shop"), on="eu")
    fleet.become(labels={"default": {"env": "prod"}}, aliases={"self": "default"})
    world.settle()
    fleet.become(missing={"self"}, complete=False)
    assert [*results(world.dry_run()).values()] == [("delete", "held")] * 3


def test_what_rests_on_the_whole_fleet_stands_still_after_a_failed_list(world, fleet):
    phase = {"field": "status.phase", "pending": "Pending", "ready": "Ready", "deleting": "Leaving"}
    pooled = {"name": "pooled", "from": "seeds", "sharedOn": "master", "namespace": "", "resource": "pods"}
    fleet.configure(policy(pooled, phase=phase, dropFinalizer="acme.example/rbac"))
    world.put(account("a", "blue"), on="eu")
    fleet.become()
    world.settle()
    world.put(namespace("new"), namespace("old", finalizers=["acme.example/rbac"], **DELETING))
    fleet.become(names=("default",), complete=False)
    world.settle()
    assert (world.get("Namespace new")["status"], bool(world.get("Namespace old")["metadata"]["finalizers"])) == (
        {"phase": "Pending"},
        True,
    )
    assert [subject["name"] for subject in world.get(f"{CLUSTER_ROLE_BINDING.name} pooled")["subjects"]] == ["blue"]
