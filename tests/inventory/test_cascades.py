"""prune takes nothing along that is still wanted, under whichever entry of the cluster."""

import pytest

from reconcilers.model.objects import CONFIG_MAP, CRD, NAMESPACE, new
from tests.rig.command import root_ca
from tests.rig.findings import blamed, messages, results
from tests.rig.keeping import ORDERS, load_plugin, order, rule, section, teams
from tests.rig.memory import SERVED, Failing
from tests.rig.mirroring import holder, pushing
from tests.rig.objects import DATABASE, POLICY, namespace

MAIN_AND_TUNNEL = {"default": {}, "tunnel": {}}


@pytest.fixture
def left(world):
    """The Namespace data and the CRD of Databases are left over."""
    teams(world, 1)
    homes = rule(world, "homes", new(NAMESPACE, "data"), new(CRD, "databases.acme.example"))
    world.configure(section(homes))
    world.settle()
    return world


def held_by_prune(world, reconcilers, **settings):
    world.configure(section(retired=["homes"]) | reconcilers, **settings)
    world.settle()
    outcomes = results(world.prune())
    assert len(outcomes) == 2
    return [title for title, (_, result) in outcomes.items() if result == "held"]


def test_an_object_that_is_wanted_for_a_source_outside_holds_its_namespace_and_its_crd(left):
    inside = rule(left, "inside", new(DATABASE, "db", "data"))
    assert len(held_by_prune(left, section(inside))) == 2
    assert all("wanted or held: Database data/db" in message for message in messages(left.prune(), "Leftover"))


def test_what_a_namespace_has_for_its_own_sake_does_not_hold_it(left):
    left.put(order("a", "data"), order("b", "data"))
    each = rule(left, "each", new(POLICY, "deny"), namespaces={})
    shared = rule(left, "shared", new(CONFIG_MAP, "shared"), **ORDERS)
    assert held_by_prune(left, section(each, shared) | root_ca()) == []


def test_an_object_that_is_shared_with_a_source_outside_holds_its_namespace(left):
    left.put(order("a", "data"), order("b"))
    shared = rule(left, "shared", new(CONFIG_MAP, "shared", "data"), **ORDERS)
    assert held_by_prune(left, section(shared)) == ["Namespace data"]


def test_a_plugins_object_holds_its_namespace_even_while_the_plugin_fails(left):
    load_plugin(
        left,
        """
        manages = ["v1/ConfigMap"]
        failing: bool = False

        async def reconcile(self, view):
            yield error("Bad", "no") if self.failing else Want(within({"metadata": {"name": "data"}}, "ConfigMap", "a"))
        """,
    )
    for failing in (False, True):
        assert held_by_prune(left, {"mine": {"failing": failing}}) == ["Namespace data"]


@pytest.mark.parametrize(
    ("annotations", "held"),
    [pytest.param({}, [], id="no source"), pytest.param(pushing(), ["Namespace data"], id="a source")],
)
def test_a_namespace_that_reflector_from_names_is_held_if_it_has_a_source(left, annotations, held):
    left.put(holder("data/registry", annotations=annotations))
    assert held_by_prune(left, {"mirror": {"reflector": {"from": ["data"]}}}) == held


def test_the_crd_of_state_that_a_slip_has_left_over_is_held_with_it(left):
    teams(left, 5)
    for selector in ("env in (prod,stage)", "env in (prd)"):
        state = rule(left, "state", new(DATABASE, "db"), namespaces={"selector": selector})
        left.configure(section(state, retired=["homes"]))
        left.settle()
    assert [title for title, (_, result) in results(left.prune()).items() if result == "planned"] == ["Namespace data"]


@pytest.mark.parametrize("slip", [{"reflector": {"from": ["dta"]}}, {"clusters": {"selector": "nowhere"}}])
def test_a_slip_in_mirror_does_not_cost_the_namespace_of_its_source(left, slip):
    left.put(holder("data/registry", annotations=pushing()))
    mirror = {"reflector": {"from": ["data"]}}
    held_by_prune(left, {"mirror": mirror})
    left.configure(section(retired=["homes"]) | {"mirror": mirror | slip})
    assert results(left.prune())["Namespace data"] == ("delete", "held")


@pytest.fixture
def tunnelled(world):
    """The entries default and tunnel lead to one cluster, and only the first is chosen."""
    world.put(namespace("kube-system"))
    chosen = {"root-ca": root_ca()["root-ca"] | {"clusters": ["default"]}}
    world.configure(chosen, clusters=MAIN_AND_TUNNEL, home="default")
    world.settle()
    world.clusters["tunnel"] = world.clusters["default"]
    return world


def test_nothing_is_pruned_through_a_second_entry_for_a_cluster(tunnelled):
    report = tunnelled.prune(clusters=["tunnel"])
    assert results(report) == {}
    assert "the entry default leads to this cluster too" in messages(report, "Leftover")[0]
    assert tunnelled.explain("cm/company-ca", "shop", on="tunnel").startswith("no reconciler wants it")


def test_a_cluster_that_is_another_is_pruned(tunnelled):
    tunnelled.clusters["tunnel"] = dict(tunnelled.clusters["default"])
    tunnelled.put(namespace("kube-system"), on="tunnel")
    assert tunnelled.prune(clusters=["tunnel"]).summary["delete"] == 4


def test_an_entry_that_does_not_answer_may_be_the_same_cluster(tunnelled, monkeypatch):
    readers = tunnelled.readers() | {"default": Failing([], SERVED, plurals=["namespaces"])}
    monkeypatch.setattr(tunnelled, "readers", lambda: readers)
    assert results(tunnelled.prune(clusters=["tunnel"])) == {}


def test_what_a_job_with_an_error_spares_is_spared_under_every_entry(tunnelled):
    tunnelled.failing = ["namespaces"]
    assert results(tunnelled.prune()) == {}


@pytest.mark.parametrize(
    ("more", "severity"), [({}, "error"), ({"discover": [{"argoCD": {"namespace": "a"}}]}, "warning")]
)
def test_a_selector_that_matches_no_cluster_is_reported_and_leaves_nothing_over(world, more, severity):
    for selector in ("env=prod", "env=prd"):
        chosen = {"root-ca": root_ca()["root-ca"] | {"clusters": {"selector": selector}}}
        world.configure(chosen, clusters={"default": {"labels": {"env": "prod"}}}, **more)
        world.settle()
    assert [(problem.severity, problem.reason) for problem in world.config.unmatched] == [(severity, "NoMatch")]
    assert (len(world.inventory().objects), world.leftovers(), blamed(world.prune())) == (3, [], [])
