"""What reconcilers do on a fleet with aliases, or on one that is only partly known. In memory."""

from types import SimpleNamespace

import pytest

from reconcilers.model.objects import CLUSTER_ROLE_BINDING, CONFIG_MAP, new
from reconcilers.model.topology import Topology
from tests.rig.command import root_ca
from tests.rig.findings import results
from tests.rig.fleets import ARGO
from tests.rig.mirroring import holder, rule
from tests.rig.objects import ACCOUNT, DELETING, namespace


@pytest.fixture
def fleet(world):
    """`default` is home, and eu was found. `become` changes what is known of them."""

    def become(**facts):
        world.config = world.config.on(Topology(**{"names": ("default", "eu"), "home": "default"} | facts))
        world.clusters.setdefault("eu", {})

    def configure(reconcilers, **settings):
        world.configure(reconcilers, discover=[ARGO], **settings)

    return SimpleNamespace(become=become, configure=configure)


def test_an_alias_works_in_lists_sources_and_releases(world, fleet):
    world.put(holder("ops/registry"))
    source = {"secret": {"namespace": "ops", "name": "registry", "cluster": "self"}, "namespaces": {}}
    released = [{"kind": "Secret", "namespace": "shop", "name": "*", "cluster": "self"}]
    fleet.configure(
        {"mirror": {"clusters": ["self", "default"], "rules": [rule("registry") | source]}}, released=released
    )
    fleet.become(aliases={"self": "default"})
    assert results(world.dry_run()) == {"Secret blog/registry": ("create", "planned")}


@pytest.mark.parametrize(
    ("doubt", "leftovers"),
    [({}, 3), ({"complete": False}, 0), ({"unidentified": {"eu"}}, 0)],
    ids=["all is known", "a registry is silent", "an entry is silent"],
)
def test_nothing_is_left_over_that_an_unknown_part_of_the_fleet_might_choose(world, fleet, doubt, leftovers):
    fleet.configure({"root-ca": root_ca()["root-ca"] | {"clusters": {"selector": "env=prod"}}})
    fleet.become(labels={"default": {"env": "prod"}})
    world.settle()
    fleet.become(labels={"eu": {"env": "prod"}}, **doubt)
    assert len(world.leftovers()) == leftovers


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
    "doubt",
    [{"complete": False}, {"seeds": {"eu"}, "unidentified": {"eu"}}, {"unidentified": {"eu"}}],
    ids=["a registry is silent", "a seed is silent", "another entry is silent"],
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


@pytest.mark.parametrize("labels", ["cluster.labels", "(cluster).labels"])
def test_labels_and_names_that_a_failed_list_hides_cost_no_object(world, fleet, labels):
    world.files.write("t.yaml", new(CONFIG_MAP, "team"))
    team = {"name": "team", "when": f"{labels}.env | default('') == 'prod'", "templates": ["t.yaml"]}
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
    assert world.get("Namespace new")["status"] == {"phase": "Pending"}
    assert world.get("Namespace old")["metadata"]["finalizers"]
    assert [subject["name"] for subject in world.get(f"{CLUSTER_ROLE_BINDING.name} pooled")["subjects"]] == ["blue"]
