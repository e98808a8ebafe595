"""A Namespace of ours that is left over earns no binding. In memory."""

import pytest

from reconcilers.model.objects import NAMESPACE, new
from tests.rig.findings import blamed, notes, reasons
from tests.rig.keeping import BY_SOURCE, binding, bound, load_plugin, order, ours, rule, section
from tests.rig.objects import POLICY

TEAMS = ["a", "b", "c", "d", "e"]
HOME = new(NAMESPACE, BY_SOURCE, meta={"labels": {"unit": "x"}})
DENY = new(POLICY, "deny", spec={"podSelector": {}})


def configure(world, *templates, home=HOME, selector="order", more_rules=()):
    """Each ServiceAccount with the label `order` gets a Namespace, and each such Namespace gets the templates."""
    homes = rule(world, "home", home, selector=selector, namespaces={}, **{"for": "v1/ServiceAccount"})
    team = rule(world, "team", *templates or (binding(BY_SOURCE), DENY))
    world.configure(section(homes, team, *more_rules))
    return world.settle()


@pytest.fixture
def everybody(world):
    world.put(*(order(name, "ops") for name in TEAMS))
    configure(world)
    assert len(bound(world)) == len(TEAMS)
    return bound(world)


def test_its_binding_goes_and_its_other_objects_are_kept_up(world, everybody):
    world.edit("ServiceAccount ops/a", None)
    world.edit("NetworkPolicy a/deny", None)
    assert "Namespace a, is left over" in notes(world.dry_run(), "RoleBinding a/devs")[0]
    assert blamed(world.settle()) == [("Leftover", "Namespace a")]
    assert bound(world).keys() == everybody.keys() - {"a/devs"}
    assert "a/deny" in ours(world, POLICY)
    assert "earns no binding" in world.explain("rolebinding/devs", "a")


def test_its_binding_comes_back_with_its_source(world, everybody):
    world.edit("ServiceAccount ops/a", None)
    world.settle()
    world.put(order("a", "ops"))
    world.settle()
    assert bound(world) == everybody


def test_a_slip_in_the_namespaces_rule_holds_the_deletions(world, everybody):
    assert "TooManyDeletes" in reasons(configure(world, selector="ordre"))
    assert bound(world) == everybody


def test_a_failed_list_of_its_sources_costs_no_binding(world, everybody):
    world.failing = ("serviceaccounts",)
    assert reasons(world.settle()) == ["ReadFailed"]
    assert bound(world) == everybody


def test_an_error_of_another_rule_holds_nothing_back(world, everybody):
    world.edit("ServiceAccount ops/a", None)
    failing = rule(world, "failing", binding("${{ source.spec.missing }}", name="other"))
    assert "BadTemplate" in reasons(configure(world, more_rules=[failing]))
    assert "a/devs" not in bound(world)


def test_a_released_namespace_is_not_left_over(world, everybody):
    world.edit("ServiceAccount ops/a", None)
    config = (world.files.folder / "config.yaml").read_text()
    world.files.write("config.yaml", config + "released: [{kind: Namespace, name: a}]\n")
    world.load()
    world.settle()
    assert bound(world) == everybody


def test_a_binding_that_another_source_wants_too_stays_for_that_one(world):
    world.put(order("a", "ops"), order("b", "ops"))
    configure(world, binding("teams", in_namespace="ops"))
    world.edit("ServiceAccount ops/a", None)
    world.settle()
    assert world.get("RoleBinding ops/devs")["metadata"]["annotations"]["reconcile/source"] == "Namespace/b"
    world.edit("ServiceAccount ops/b", None)
    world.settle()
    assert bound(world) == {}


def test_a_plugins_namespace_earns_none_either(world):
    load_plugin(
        world,
        """
        reads = ["v1/Namespace", "v1/ServiceAccount"]
        manages = ["v1/Namespace", "rbac.authorization.k8s.io/v1/RoleBinding"]

        async def reconcile(self, view):
            for account in await view.list("v1/ServiceAccount"):
                metadata = {"name": account["metadata"]["name"], "labels": {"unit": "x"}}
                yield Want({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, source=account)
            for namespace in await view.list("v1/Namespace", labels="unit"):
                role = {"kind": "ClusterRole", "name": "edit"}
                version = "rbac.authorization.k8s.io/v1"
                subjects = [{"kind": "Group", "name": "devs"}]
                obj = within(namespace, "RoleBinding", "devs", version, roleRef=role, subjects=subjects)
                yield Want(obj, source=namespace)
        """,
    )
    world.put(order("a", "ops"), order("b", "ops"))
    world.configure({"mine": None})
    world.settle()
    world.edit("ServiceAccount ops/a", None)
    world.settle()
    assert list(bound(world)) == ["b/devs"]
