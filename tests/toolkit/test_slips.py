"""The guard holds what looks like a slip in a choice, and lets a deliberate edit through."""

import pytest

from reconcilers.model.objects import CONFIG_MAP, SECRET, new
from tests.rig.command import root_ca
from tests.rig.findings import blamed, messages
from tests.rig.keeping import BY_SOURCE, ORDERS, generate, load_plugin, order, ours, relabel, rule, section, teams
from tests.rig.mirroring import holder, pushing
from tests.rig.objects import ACCOUNT, DATABASE, POLICY

MADE = (CONFIG_MAP, SECRET, POLICY, ACCOUNT)
ALL_FOUR = ["generate", "mine", "mirror", "root-ca"]
WIDE = "unit, env in (prod,stage,lab)"
LISTING = """
reads = ["v1/Namespace"]
manages = ["v1/ConfigMap"]
lists: dict[str, str] = {}

async def reconcile(self, view):
    await view.list("v1/Namespace", labels="frozen")
    for labels, name in self.lists.items():
        for n in await view.list("v1/Namespace", labels=labels):
            yield Want(within(n, "ConfigMap", name), source=n)
"""


@pytest.fixture
def choose(world):
    """Has root-ca, mirror, generate and a plugin make one choice among eight teams, and gives what is held."""
    teams(world, 8)
    world.put(holder("ops/registry"))
    load_plugin(
        world,
        """
        reads = ["v1/Namespace"]
        manages = ["v1/ServiceAccount"]
        choices: dict[str, list[Namespaces]]

        async def reconcile(self, view):
            for name, [choice] in self.choices.items():
                for n in filter(choice.chooses, await view.list("v1/Namespace")):
                    yield Want(within(n, "ServiceAccount", name), source=n)
        """,
    )

    def choose(**namespaces):
        mirror = {"rules": [{"secret": {"namespace": "ops", "name": "registry"}, "namespaces": namespaces}]}
        others = {"mirror": mirror, "mine": {"choices": {"ci": [namespaces]}}}
        policy = rule(world, "team", new(POLICY, "deny"), namespaces=namespaces)
        world.configure(root_ca(namespaces=namespaces) | section(policy) | others)
        return {problem.reconciler: problem.message for problem in world.settle().problems}

    assert choose(selector=WIDE) == {}
    return choose


def counts(world):
    return {len(ours(world, kind)) for kind in MADE}


@pytest.mark.parametrize(
    ("choice", "named", "edit"),
    [
        ({"selector": "env in (prd,stage)"}, '"prd" for the label env', "drop the entry"),
        ({"include": ["team-0", "taem-*"]}, '"taem-*" under include', "drop the entry"),
        ({"include": ["team-0", "taem-*"], "selector": "env in (prd,stage)"}, '"prd" for the label env, "t', "exclude"),
        ({"selector": "env=prd"}, 'now chooses nothing (nothing here matches "prd"', "--max-deletes 8"),
        ({"selector": "uint"}, "now chooses nothing", "--max-deletes 8"),
    ],
)
def test_a_slip_is_held_and_named(world, choose, choice, named, edit):
    held = choose(**choice)
    assert (sorted(held), counts(world)) == (ALL_FOUR, {8})
    assert all(named in message and edit in message for message in held.values()), held


@pytest.mark.parametrize(
    ("choice", "left"),
    [
        pytest.param({"selector": "env in (stage)"}, 1, id="fewer values"),
        pytest.param({"include": ["team-0", "team-1"]}, 2, id="fewer names"),
        pytest.param({"selector": "env in (stage,lab)", "exclude": ["team-[1-7]"]}, 1, id="excluded"),
        pytest.param({"include": ["team-0"], "selector": "env in (stage,lab)"}, 1, id="a sound list is missed too"),
        pytest.param({"include": ["team-[0-4]", "lab-*"]}, 5, id="only three"),
    ],
)
def test_a_deliberate_edit_goes_through(world, choose, choice, left):
    assert (choose(**choice), counts(world)) == ({}, {left})


@pytest.mark.parametrize("label", ["unit", "env"])
def test_offboarding_goes_through_beside_an_entry_that_matches_nothing(world, choose, label):
    relabel(world, range(1, 6), **{label: None})
    assert (choose(selector=WIDE), counts(world)) == ({}, {3})


def test_offboarding_goes_on_while_a_slip_is_held(world, choose):
    relabel(world, [7], env=None)
    assert (sorted(choose(selector="env in (prd,stage)")), counts(world)) == (ALL_FOUR, {7})


def test_a_plugins_second_choice_that_chooses_nothing_is_held(world, choose):
    for selector in ("unit", "uint"):
        world.configure({"mine": {"choices": {"ci": [{"selector": "unit"}], "cd": [{"selector": selector}]}}})
        report = world.settle()
    assert messages(report, "TooManyDeletes")[0].startswith("its setting choices.cd[0] chooses nothing")
    assert len(ours(world, ACCOUNT)) == 16


@pytest.mark.parametrize(
    ("right", "wrong"), [("unit", "uint"), ("env=prod", "env=prd"), ("env=prod", "env in (prd,stage)")]
)
def test_a_slip_in_one_of_a_plugins_lists_is_held(world, right, wrong):
    teams(world, 6)
    load_plugin(world, LISTING)
    lists = {"unit": "a", "env=prod": "b", "env=stage": "b"}
    for each in (lists, {wrong if labels == right else labels: name for labels, name in lists.items()}):
        world.configure({"mine": {"lists": each}})
        report = world.settle()
    assert any(wrong in message for message in messages(report, "TooManyDeletes"))
    assert len(ours(world, CONFIG_MAP)) == 12


def test_a_plugins_list_that_is_empty_for_good_reason_delays_no_offboarding(world):
    teams(world, 6)
    load_plugin(world, LISTING)
    world.configure({"mine": {"lists": {"unit": "a"}}})
    world.settle()
    relabel(world, range(1, 6), unit=None)
    assert (blamed(world.settle()), ours(world, CONFIG_MAP)) == ([], ["team-0/a"])


@pytest.mark.parametrize("selector", ["odrer", "order in (bd,web)"])
def test_the_guard_counts_the_sources_in_one_namespace_while_they_exist(world, selector):
    teams(world, 1)
    world.put(*map(order, "abcd"), order("web", labels={"order": "web"}))
    generate(world, new(CONFIG_MAP, BY_SOURCE), **ORDERS)
    assert blamed(generate(world, **ORDERS | {"selector": selector})) == [("TooManyDeletes", None)]
    for name in "abcd":
        world.edit(f"ServiceAccount team-0/{name}", None)
    assert blamed(world.settle()) == []


def test_objects_that_several_sources_share_are_held_by_their_namespaces(world):
    teams(world, 5)
    world.put(*(order(name, f"team-{number}") for name in "ab" for number in range(5)))
    generate(world, new(POLICY, "shared"), **ORDERS)
    report = generate(world, **ORDERS | {"namespaces": {"selector": "env in (prd,stage)"}})
    assert (blamed(report), len(ours(world, POLICY))) == ([("TooManyDeletes", None)], 5)


def test_state_that_stays_counts_towards_the_reach_of_a_slip(world):
    teams(world, 4)
    for selector in ("unit", "uint"):
        generate(world, new(DATABASE, "db"), new(POLICY, "deny", "ops"), namespaces={"selector": selector})
    assert ours(world, POLICY) == ["ops/deny"]


def test_prune_holds_the_state_that_a_slip_has_left_over(world):
    teams(world, 5)
    for selector in ("env in (prod,stage)", "env in (prd,stage)"):
        generate(world, new(DATABASE, "db"), namespaces={"selector": selector})
    assert '"prd"' in messages(world.prune(), "TooManyDeletes")[0]
    assert (world.prune().summary["delete"], world.prune(max_deletes=4).summary["delete"]) == (0, 4)


def test_a_rule_that_is_gone_is_held_until_it_is_retired(world):
    teams(world, 4)
    generate(world, new(POLICY, "deny"))
    world.configure(section())
    [message] = messages(world.settle(), "TooManyDeletes")
    assert message.startswith("the rule team is gone")
    assert "add its name to generate.retired" in message
    world.configure(section(retired=["team"]))
    assert (blamed(world.settle()), ours(world, POLICY)) == ([], [])


def test_a_renamed_rule_loses_nothing(world):
    teams(world, 4)
    generate(world, new(POLICY, "deny"), new(DATABASE, "db"))
    world.configure(section(rule(world, "team") | {"name": "renamed"}))
    report = world.dry_run()
    assert (report.problems, {outcome.change.action for _, outcome in report.outcomes}) == ([], {"update"})


@pytest.mark.parametrize(
    ("trusted", "pushed_to", "left"),
    [(["opps", "shop"], "team-.*", 6), (["opps"], "team-[0-3]", 4), (["opps"], "none", 0), (["shop"], "team-.*", 0)],
    ids=["mistyped", "partly withdrawn", "withdrawn", "deliberate"],
)
def test_a_slip_in_reflector_from_holds_the_copies_for_which_there_is_consent(world, trusted, pushed_to, left):
    teams(world, 6)
    world.put(holder("ops/registry", annotations=pushing()))
    world.configure({"mirror": {"reflector": {"from": ["ops"]}}})
    world.settle()
    world.put(holder("ops/registry", annotations=pushing(pushed_to)))
    world.configure({"mirror": {"reflector": {"from": trusted}}})
    held = messages(world.settle(), "TooManyDeletes")
    assert len(ours(world, SECRET)) == left
    assert ['"opps" under reflector.from' in message for message in held] == [True] * bool(left)
