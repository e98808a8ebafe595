"""generate as state in, plan out."""

import pytest

from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, ROLE, ROLE_BINDING, SECRET, Kind, new, owners_of
from tests.rig.findings import actions, reasons
from tests.rig.generating import WIDGET, manifest
from tests.rig.memory import created
from tests.rig.objects import DELETING, namespace, stored

CLAIM = Kind("v1", "PersistentVolumeClaim")
BY_APP = manifest(CONFIG_MAP, meta="name: '${{ source.metadata.labels.app }}'")
SHARED = manifest(CONFIG_MAP, "data: {app: '${{ source.metadata.labels.app }}'}", "name: shared, namespace: default")
FOR_WIDGETS = {"for": str(WIDGET)}
FOR_CLUSTER_ROLES = {"for": f"{ROLE.api_version}/ClusterRole"}
EDIT_ROLE = stored(new(Kind(ROLE.api_version, "ClusterRole"), "edit"))


def team(name, app="web", **meta):
    return namespace(name, labels={"app": app}, **meta)


def widget(name, in_namespace="shop", app="web", **fields):
    return stored(new(WIDGET, name, in_namespace, **fields), labels={"app": app})


def test_a_rule_chooses_by_namespace_selector_and_when_and_repeats_for_each_item(plan):
    objects = [
        team("shop"),
        team("bank", "other"),
        widget("a"),
        widget("b", app="no"),
        widget("c", "bank"),
        widget("d"),
    ]
    rule = FOR_WIDGETS | {
        "namespaces": {"selector": "app=web"},
        "selector": "app notin (no),!x",
        "when": "source.metadata.name != 'd' and cluster.name == 'main'",
        "each": "['x', 'y']",
    }
    text = manifest(CONFIG_MAP, meta="name: '${{ source.metadata.name }}-${{ item }}'")
    assert actions(plan(objects, (text, rule))) == [("create", "shop/a-x"), ("create", "shop/a-y")]


def test_only_a_single_source_that_may_legally_own_an_object_does(plan):
    text = "".join(
        [
            manifest(CONFIG_MAP, meta="name: '${{ source.metadata.name }}'"),
            manifest(CONFIG_MAP, meta="name: '${{ source.metadata.name }}', namespace: elsewhere"),
            manifest(CONFIG_MAP, meta="name: both"),
            manifest(CLAIM, meta="name: '${{ source.metadata.name }}'"),
            manifest(NAMESPACE, meta="name: '${{ source.metadata.name }}', namespace: passed-over"),
        ]
    )
    result = plan([widget("a"), widget("b")], (text, FOR_WIDGETS), kinds=[CONFIG_MAP, CLAIM, NAMESPACE])
    owned = {str(c.ref): [o["name"] for o in owners_of(c.body)] for c in result.changes if owners_of(c.body)}
    assert (len(result.changes), owned) == (9, {"ConfigMap shop/a": ["a"], "ConfigMap shop/b": ["b"]})


def test_a_template_with_no_namespace_needs_a_source_that_has_one(plan):
    result = plan([EDIT_ROLE], (manifest(CONFIG_MAP), FOR_CLUSTER_ROLES))
    assert "needs metadata.namespace" in result.problems[0].message


def test_a_rule_cannot_choose_namespaces_for_sources_that_are_in_none(plan):
    rule = FOR_CLUSTER_ROLES | {"namespaces": {"include": ["a"]}}
    assert reasons(plan([EDIT_ROLE], (manifest(CONFIG_MAP), rule))) == ["BadTemplate"]


def test_a_secret_is_a_source_without_its_values_and_annotations(plan):
    secret = stored(new(SECRET, "a", "shop", data={"key": "aHVudGVyMg=="}), annotations={"copy": "hunter2"})
    [obj] = created(plan([secret], (manifest(CONFIG_MAP, "data: {all: 'is ${{ source }}'}"), {"for": "v1/Secret"})))
    assert '"name": "a"' in obj["data"]["all"]
    assert [word for word in ("hunter2", "aHVudGVyMg") if word in obj["data"]["all"]] == []


def test_no_rule_feeds_on_our_objects_but_a_namespace_gets_those_of_other_rules(plan):
    rules = (
        manifest(NAMESPACE, meta="name: '${{ source.metadata.name }}-ci'"),
        manifest(CONFIG_MAP),
        (manifest(CONFIG_MAP, meta="name: '${{ source.metadata.name }}-copy'"), {"for": "v1/ConfigMap"}),
    )
    state = [team("shop"), *created(plan([team("shop")], *rules))]
    assert actions(plan(state, *rules)) == [("create", "shop-ci/web")]


@pytest.mark.parametrize("renamed", [{}, {"name": "renamed"}])
def test_a_source_that_fails_keeps_only_its_own_objects_of_that_rule(plan, renamed):
    other = manifest(CONFIG_MAP, meta="name: other")
    ours = created(plan([team("bad"), team("gone"), team("moved")], BY_APP, other))
    result = plan([namespace("bad"), team("moved", "new"), *ours], (BY_APP, renamed), "")
    assert reasons(result) == ["BadTemplate"]
    deleted = [path for action, path in actions(result) if action == "delete"]
    assert deleted == ["bad/other", "gone/other", "gone/web", "moved/other", "moved/web"]


def test_an_object_of_several_sources_stays_shared_while_one_of_them_fails(plan):
    ours = created(plan([team("a"), team("b")], SHARED))
    for sources in ([team("a"), namespace("b")], [namespace("b")]):
        assert plan([*sources, *ours], SHARED).changes == ()
    [change] = plan([team("a"), *ours], SHARED).changes
    assert [str(note) for note in change.notes] == ["will be deleted along with Namespace a"]


def test_sources_that_disagree_are_a_conflict_that_names_both(plan):
    result = plan([team("a"), team("b", "other"), *created(plan([team("a")], SHARED))], SHARED)
    assert (result.changes, reasons(result)) == ((), ["Conflict"])
    assert "rule-0 for Namespace a and the rule rule-0 for Namespace b" in result.problems[0].message


@pytest.mark.parametrize(
    ("failing", "paths"),
    [
        pytest.param("widgets", ["shop/b", "shop/web"], id="a rule's sources"),
        pytest.param("persistentvolumeclaims", ["shop/b"], id="a managed kind"),
    ],
)
def test_a_failed_list_costs_only_its_rule_or_its_kind(plan, failing, paths):
    rules = ((BY_APP, FOR_WIDGETS), manifest(CLAIM) + manifest(CONFIG_MAP, meta="name: b"))
    kinds = [CONFIG_MAP, CLAIM]
    ours = created(plan([widget("a")], *rules, kinds=kinds))
    result = plan([team("shop"), widget("a"), *ours], *rules, kinds=kinds, failing=[failing])
    assert actions(result) == [("create", path) for path in paths]
    assert reasons(result) == ["ReadFailed"]


def test_a_rule_that_is_renamed_and_mistyped_at_once_keeps_what_it_may_have_made(plan):
    mine, other = manifest(CONFIG_MAP), manifest(CONFIG_MAP, meta="name: other")
    state = [team("a"), *created(plan([team("a")], mine, other))]
    result = plan(state, (mine, {"name": "renamed", "for": "v1/Namespaces"}))
    assert (actions(result), reasons(result)) == ([("delete", "a/other")], ["MissingKind"])


def test_a_source_is_never_adopted_as_its_own_object(plan):
    text = manifest(CONFIG_MAP)
    itself = manifest(NAMESPACE, meta="name: '${{ source.metadata.name }}'")
    result = plan([team("a"), *created(plan([team("a")], text))], text + itself, adopt=True)
    assert (result.changes, reasons(result)) == ((), ["BadTemplate"])


def test_items_that_disagree_are_a_conflict_that_says_why(plan):
    [problem] = plan([team("a")], (manifest(CONFIG_MAP, "data: {a: '${{ item }}'}"), {"each": "['a', 'b']"})).problems
    assert "its name does not depend on item" in problem.message


def test_a_kind_that_is_not_served_is_an_error_only_where_it_is_wanted(plan):
    unserved = Kind("mesh.example/v1", "Sidecar")
    text = manifest(unserved, "spec: {a: '${{ source.metadata.name }}'}")
    teams = [team("a"), team("b")]
    assert reasons(plan(teams, text, kinds=[unserved])) == ["MissingKind"]
    assert reasons(plan(teams, (text, {"when": "cluster.labels.mesh is defined"}), kinds=[unserved])) == []


def test_a_namespace_that_floods_its_sources_keeps_its_objects_and_stops_nobody(plan):
    rule = (BY_APP, FOR_WIDGETS)
    ours = created(plan([widget("a", "flood"), widget("a", "calm")], rule))
    flood = [widget(f"w{n}", "flood", "new", spec={"text": "x" * 2**20}) for n in range(33)]
    result = plan([*flood, *ours], rule)
    assert (actions(result), reasons(result)) == ([("delete", "calm/web")], ["TooLarge"])


def test_each_has_a_limit_of_items(plan):
    text = manifest(CONFIG_MAP, meta="name: '${{ source.metadata.name }}-${{ item }}'")
    rule = (text, FOR_WIDGETS | {"each": "range(source.spec.n)"})
    [problem] = plan([widget("a", spec={"n": 1001})], rule).problems
    assert "config.yaml:" in problem.message
    assert "range(source.spec.n): it gives more than the limit of 1,000 items" in problem.message


def test_the_sources_in_one_namespace_share_a_limit_of_data(plan):
    rule = (manifest(CONFIG_MAP, "data: {a: '${{ \"x\" * 2000000 }}'}"), FOR_WIDGETS)
    result = plan([*(widget(f"w{n}", "busy") for n in range(20)), widget("a", "calm")], rule)
    assert {problem.about.namespace for problem in result.problems} == {"busy"}
    assert all("64 MiB of data for one namespace" in problem.message for problem in result.problems)
    assert ("create", "calm/web") in actions(result)


def test_a_source_that_is_being_deleted_gets_repairs_but_nothing_new(plan):
    rule = (manifest(CONFIG_MAP, "data: {a: b}"), FOR_WIDGETS)
    [ours] = created(plan([widget("a")], rule))
    leaving = stored(widget("a"), **DELETING)
    assert actions(plan([leaving], rule)) == []
    assert actions(plan([leaving, ours | {"data": {"a": "edited"}}], rule)) == [("update", "shop/web")]


def test_what_holds_data_is_left_over_and_an_empty_choice_is_held(plan):
    text = manifest(CONFIG_MAP) + manifest(CLAIM)
    kinds = [CONFIG_MAP, CLAIM]
    teams = [team(f"t{n}") for n in range(4)]
    state = [*teams, *created(plan(teams, text, kinds=kinds))]
    mistyped = plan(state, (text, {"selector": "ap=web"}), kinds=kinds)
    assert (actions(mistyped), set(reasons(mistyped))) == ([], {"Leftover", "TooManyDeletes"})


def test_nothing_is_put_into_a_namespace_or_bound_to_a_role_that_is_somebody_elses(plan):
    inside = "name: web, namespace: ci"
    text = (
        manifest(ROLE_BINDING, "roleRef: {kind: Role, name: web}\nsubjects: [{kind: User, name: a}]", inside)
        + manifest(ROLE, meta=inside)
        + manifest(NAMESPACE, meta="name: ci")
    )
    rule = (text, {"selector": "app"})
    kinds = [ROLE_BINDING, ROLE, NAMESPACE]
    assert [c.ref.kind for c in plan([team("a")], rule, kinds=kinds).changes] == ["Namespace", "Role", "RoleBinding"]
    assert actions(plan([team("a"), namespace("ci")], rule, kinds=kinds)) == []
    taken = [stored(new(kind, "web", "ci", roleRef={"kind": "Role", "name": "x"})) for kind in (ROLE, ROLE_BINDING)]
    for theirs in taken:
        result = plan([team("a"), theirs], rule, kinds=kinds)
        assert "RoleBinding" not in [c.ref.kind for c in result.changes if not c.held]
        assert reasons(result) == ["Conflict"]


def test_an_object_with_too_many_fields_for_its_record_is_refused_in_the_plan(plan):
    text = manifest(CONFIG_MAP, "data:\n" + "".join(f"  k{n}: v\n" for n in range(30_001)))
    assert reasons(plan([team("a")], text)) == ["TooLarge"]
