"""Settings that would quietly do something else than they say are refused, or reported."""

import pytest

from reconcilers.model.objects import CONFIG_MAP, SYSTEM_NAMESPACES, new
from reconcilers.model.problems import BadInput
from tests.rig.command import root_ca
from tests.rig.findings import blamed, messages
from tests.rig.keeping import BY_SOURCE, ORDERS, generate, order, ours, rule, section, teams
from tests.rig.objects import POLICY, STATEFUL_SET, namespace

TEMPLATES = (
    new(STATEFUL_SET, "web", spec={"replicas": 1, "maxReplicas": 3}),
    new(CONFIG_MAP, "web", meta={"labels": {"acme.example/tier": "a"}}, data={"level": "info", "key1": "a"}),
)


@pytest.mark.parametrize(
    "blank",
    [None, {"selector": None}, {"selector": " "}, {"include": None}, {"exclude": ["kube-*"], "selector": None}],
    ids=str,
)
def test_a_blank_choice_of_namespaces_is_refused(world, blank):
    for reconcilers in (section(rule(world, "team", *TEMPLATES, namespaces=blank)), root_ca(namespaces=blank)):
        with pytest.raises(BadInput, match=r"namespaces.*: it has no value: .* write namespaces: \{\} for all"):
            world.configure(reconcilers)


@pytest.mark.parametrize("blank", [None, ""])
def test_a_rules_blank_selector_is_refused_only_if_it_is_the_only_choice(world, blank):
    with pytest.raises(BadInput, match="selector: it has no value"):
        generate(world, *TEMPLATES, namespaces=..., selector=blank)
    for choice in ({"include": ["shop"]}, {"include": ["shop"], "selector": blank, "exclude": None}):
        generate(world, namespaces=choice, selector=blank)
        assert ours(world, CONFIG_MAP) == ["shop/web"]


def test_a_rules_selector_with_no_value_is_refused_beside_mere_exclusions(world):
    with pytest.raises(BadInput, match="selector: it has no value"):
        generate(world, *TEMPLATES, namespaces={"exclude": ["ops"]}, selector=None)


def test_what_a_rule_loses_in_the_systems_namespaces_counts_for_the_guard(world):
    world.put(*map(namespace, SYSTEM_NAMESPACES))
    generate(world, new(POLICY, "deny"), namespaces={})
    assert len(messages(generate(world, namespaces=..., when="false"), "TooManyDeletes")) == 1
    assert len(ours(world, POLICY)) == 6


def test_a_name_cannot_be_retired_while_a_rule_has_it(world):
    with pytest.raises(BadInput, match=r"retired\[1\]: team is still the name of a rule"):
        world.configure(section(rule(world, "team", *TEMPLATES), retired=["other", "team"]))


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("spec.replica", "spec.replicas"),
        ("spec.replicass", "spec.replicas"),
        ("spec.repilcas", "spec.replicas"),
        ("spec.Replicas", "spec.replicas"),
        ("dta.level", "data.level"),
        ("data/level", "data.level"),
        ("/spec/replicas", "spec.replicas"),
        ("/spec/paused", "spec.paused"),
        ("metadata.labels/acme.example/tier", "labels"),
    ],
)
def test_a_mistyped_path_under_ignore_is_refused(world, path, meant):
    with pytest.raises(BadInput, match=rf"ignore\[0\]: .*{meant}"):
        generate(world, *TEMPLATES, ignore=[path])


@pytest.mark.parametrize("path", ["spec.paused", "spec.minReplicas", "data.key2", "data.key", "data.key12", "data"])
def test_another_absent_path_is_legal(world, path):
    assert blamed(generate(world, *TEMPLATES, ignore=[path])) == []


def test_a_path_that_an_expression_may_give_is_legal(world):
    filled = new(CONFIG_MAP, "filled", data="${{ {'levels': 'a'} }}")
    assert blamed(generate(world, *TEMPLATES, filled, ignore=["data.levels"])) == []


@pytest.mark.parametrize("text", ["false", "No", "OFF", "0"])
@pytest.mark.parametrize(
    "form", ["{}", "{} and true", "false or {}", "not {}", "true if {} else false", "{} | default('')"]
)
def test_a_condition_refuses_text_that_says_no(world, text, form):
    world.put(namespace("team-0", labels={"unit": "x", "admins": text}))
    report = generate(world, new(POLICY, "deny"), when=form.format("source.metadata.labels.admins"))
    assert ["compare the text" in message for message in messages(report, "BadTemplate")] == [True]
    assert ours(world, POLICY) == []


@pytest.mark.parametrize(
    ("text", "form", "holds"),
    [
        ("true", "{}", True),
        ("north", "{}", True),
        ("", "{}", False),
        ("false", "{} == 'true'", False),
        ("0", "{} | int", False),
        ("0", "({} or 'a') == '0'", True),
        ("false", "true or {}", True),
    ],
)
def test_a_condition_takes_any_other_value(world, text, form, holds):
    world.put(namespace("team-0", labels={"unit": "x", "admins": text}))
    report = generate(world, new(POLICY, "deny"), when=form.format("source.metadata.labels.admins"))
    assert (blamed(report), bool(ours(world, POLICY))) == ([], holds)


@pytest.mark.parametrize(
    ("choice", "reaches"),
    [
        pytest.param({"namespaces": ...}, False, id="no choice"),
        pytest.param({"namespaces": {}}, True, id="all namespaces"),
        pytest.param({"namespaces": ..., "selector": "!a"}, True, id="only a selector"),
    ],
)
def test_only_a_rule_with_no_choice_leaves_out_the_systems_namespaces(world, choice, reaches):
    world.put(*map(namespace, (*SYSTEM_NAMESPACES, "kube-flannel")))
    generate(world, new(POLICY, "deny"), **choice)
    assert len(ours(world, POLICY)) == (7 if reaches else 4)
    assert ("neither namespaces nor selector" in world.explain("netpol/deny", "kube-system")) != reaches


def test_what_was_made_for_the_systems_namespaces_is_left_over_wherever_it_is(world):
    teams(world, 1)
    world.put(namespace("kube-system"), order("a", "kube-system"), order("b", "kube-system"), order("c"), order("d"))
    templates = new(POLICY, BY_SOURCE, "ops"), new(CONFIG_MAP, "${{ source.metadata.namespace }}", "ops")
    generate(world, *templates, **ORDERS)
    world.edit("ServiceAccount team-0/d", None)
    report = generate(world, **ORDERS | {"namespaces": ..., "selector": ...})
    left = ["ConfigMap ops/kube-system", "NetworkPolicy ops/a", "NetworkPolicy ops/b"]
    assert (sorted(about for _, about in blamed(report)), world.leftovers()) == (left, left)
    assert ours(world, POLICY) == ["ops/a", "ops/b", "ops/c"]
    assert "give the rule namespaces: {}" in report.problems[0].message
