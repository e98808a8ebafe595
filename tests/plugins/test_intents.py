import enum
from secrets import token_hex

import pytest
from lightkube.generic_resource import create_namespaced_resource
from lightkube.models.meta_v1 import ObjectMeta
from lightkube.resources.core_v1 import ConfigMap, Namespace, Secret

from reconcilers.api import Keep, Namespaces, Patch, Right, Want, error, warning
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import (
    NAMESPACE,
    ROLE,
    ROLE_BINDING,
    SECRET,
    Kind,
    annotations_of,
    name_of,
    new,
    owner_reference,
)
from reconcilers.testing import run
from tests.rig.findings import fingerprint
from tests.rig.memory import plan_of
from tests.rig.objects import PAUSED, b64, namespace, stored
from tests.rig.plugins import config_map, mine, yielding

TEAMS = [namespace("blog"), namespace("shop")]
TEAM = Kind("acme.example/v1", "Team")


def for_each_namespace(broken=None, *, sourced=True):
    async def reconcile(view):
        for each in await view.list(Namespace):
            if name_of(each) == "shop" and broken:
                yield broken(each)
            elif not broken:
                yield Want(config_map(name_of(each), a="1"), source=each if sourced else None)
        yield Want(config_map("ops"))

    return mine(reconcile)


@pytest.mark.parametrize(
    ("broken", "sourced", "deleted"),
    [
        (lambda shop: error("Bad", "it is", shop), True, ["blog"]),
        (lambda shop: error("Bad", "it is", shop), False, []),
        (lambda shop: error("Bad", "it is"), True, []),
        (lambda shop: error("Bad", "it is", config_map("blog")), True, ["shop"]),
        (lambda shop: warning("Odd", "it is", shop), True, ["blog", "shop"]),
        (lambda shop: Keep({"kind": "ConfigMap", "metadata": {"name": "made", "namespace": "shop"}}), True, ["blog"]),
    ],
)
def test_what_is_not_named_is_deleted_unless_an_error_may_be_why(broken, sourced, deleted):
    before = run(for_each_namespace(sourced=sourced), [*TEAMS, config_map("shop", "theirs")]).objects
    assert run(for_each_namespace(broken), before).changes == [f"delete ConfigMap {name}/made" for name in deleted]


def test_a_reconciler_that_suddenly_wants_nothing_is_held_and_no_namespace_is_ever_deleted():
    wants = [Want(obj) for name in "abcd" for obj in (new(NAMESPACE, name), config_map(name))]
    before = run(yielding(*wants, manages=[Namespace, ConfigMap])).objects
    result = run(yielding(manages=[Namespace, ConfigMap]), before)
    assert (result.changes, len(result.held)) == ([], 4)
    assert {problem.reason for problem in result.problems} == {"Leftover", "TooManyDeletes"}


def test_lightkubes_models_and_pythons_own_types_are_as_good_as_json():
    widget = create_namespaced_resource("acme.example", "v1", "Goose", "geese")
    spec = {"ports": (1, 2), "tier": enum.Enum("Tier", {"GOLD": "gold"}).GOLD}
    meta = ObjectMeta(name="a", namespace="shop")
    reconciler = yielding(
        Want(ConfigMap(metadata=meta, data={"k": "v"})),
        Want(widget(metadata=meta, spec=spec)),
        Want({"apiVersion": "v1", "kind": "Secret", "metadata": meta, "stringData": {"k": "v"}}),
        manages=[ConfigMap, widget, Secret],
    )
    result = run(reconciler)
    assert result.get(ConfigMap, "a", "shop")["data"] == {"k": "v"}
    assert result.get(widget, "a", "shop")["spec"] == {"ports": [1, 2], "tier": "gold"}
    assert result.get(Secret, "a", "shop")["data"] == {"k": b64("v")}
    assert run(reconciler, result.objects).changes == []


def test_editing_what_a_read_gave_changes_neither_the_next_read_nor_the_diff():
    async def edit(view):
        [obj] = await view.list(ConfigMap)
        obj["data"]["a"] = "2"
        (await view.get(ConfigMap, "made", "ops"))["metadata"]["labels"].clear()
        assert await view.list(ConfigMap) == before
        yield Want(obj)

    before = run(yielding(Want(config_map("ops", a="1")))).objects
    result = run(mine(edit), before)
    assert (result.changes, result.objects[0]["data"]) == (["update ConfigMap ops/made"], {"a": "2"})


def test_one_dict_may_be_read_edited_and_wanted_again_and_again():
    async def copy(view):
        original = await view.get(ConfigMap, "made", "ops")
        for name in ("blog", "shop"):
            original["metadata"]["namespace"], original["data"]["for"] = name, name
            yield Want(original, source=original)

    result = run(
        mine(copy),
        [
            stored(
                config_map("ops", a="1"),
                **PAUSED,
                finalizers=["acme.example/x"],
                ownerReferences=[owner_reference(TEAMS[0])],
            )
        ],
    )
    blog = result.get(ConfigMap, "made", "blog")
    assert (blog["data"], result.get(ConfigMap, "made", "ops")["data"]) == ({"a": "1", "for": "blog"}, {"a": "1"})
    assert annotations_of(blog)["reconcile/source"] == "ConfigMap/ops/made"
    assert "reconcile/paused" not in annotations_of(blog)
    assert not blog["metadata"].keys() & {"finalizers", "ownerReferences"}
    assert run(mine(copy), result.objects).changes == []


def test_an_object_that_several_want_has_no_source_and_one_that_they_dispute_stays():
    def shared(value):
        async def reconcile(view):
            for each in await view.list(Namespace):
                yield Want(config_map("ops", a=value(each)), source=each)

        return mine(reconcile)

    agreed = run(shared(lambda _: "1"), TEAMS)
    assert "reconcile/source" not in annotations_of(agreed.get(ConfigMap, "made", "ops"))
    disputed = run(shared(name_of), agreed.objects)
    assert (disputed.changes, [problem.reason for problem in disputed.problems]) == ([], ["Conflict"])


def test_an_error_about_a_namespace_spares_what_is_in_it_and_what_it_shares():
    def copying(broken=None):
        async def reconcile(view):
            original = await view.get(ConfigMap, "made", "ops")
            for each in await view.list(Namespace):
                if name_of(each) == broken:
                    yield error("Bad", "it is", each)
                else:
                    yield Want(config_map(name_of(each)), source=original)
                    yield Want(config_map("ops", "shared"), source=each)

        return mine(reconcile)

    result = run(copying("shop"), run(copying(), [*TEAMS, config_map("ops")]).objects)
    assert result.changes == []
    without_blog = [obj for obj in result.objects if name_of(obj) != "blog"]
    assert run(copying("shop"), without_blog).changes == ["delete ConfigMap blog/made"]


def test_a_name_that_cannot_be_costs_only_its_source():
    async def reconcile(view):
        for team in await view.list(TEAM):
            yield Want(config_map(name_of(team)), source=team)

    result = run(mine(reconcile, reads=[str(TEAM)]), [new(TEAM, "web.eu"), new(TEAM, "shop")])
    assert result.changes == ["create ConfigMap shop/made"]
    assert [(problem.reason, str(problem.about)) for problem in result.problems] == [("BadSource", "Team web.eu")]


def test_a_random_value_that_is_ignored_is_written_once_and_can_be_reviewed():
    async def reconcile(view):
        yield Want(new(SECRET, "db", "shop", stringData={"password": token_hex()}), ignore=["stringData.password"])

    reconciler = mine(reconcile, manages=[Secret])
    assert run(reconciler, run(reconciler, TEAMS).objects).changes == []
    assert len({fingerprint(plan_of(reconciler, {"main": Snapshot(TEAMS)}).changes) for _ in range(2)}) == 1


def test_namespaces_can_be_chosen_from_python():
    choice = Namespaces(include=["s*", "blog"], selector="team")
    labelled = [namespace(name, labels={"team": "a"}) for name in ("shop", "ops")]
    assert [name_of(each) for each in (*labelled, namespace("blog")) if choice.chooses(each)] == ["shop"]
    with pytest.raises(ValueError, match="lists of patterns"):
        Namespaces(include="team-*")


def test_a_taken_name_is_a_conflict_that_holds_what_waits_for_it():
    role = new(ROLE, "r", "shop", rules=[])
    binding = new(ROLE_BINDING, "b", "shop", roleRef={"kind": "Role", "name": "r"})
    wants = Want(config_map("shop"), after=[binding]), Want(binding), Want(role)
    reconciler = yielding(*wants, manages=[ConfigMap, ROLE, ROLE_BINDING])
    result = run(reconciler, [role])
    assert (result.changes, result.held) == ([], ["create ConfigMap shop/made", "create RoleBinding shop/b"])
    assert len(run(reconciler, [role], adopt=True).changes) == 3


def patching(fields, kind=TEAM):
    async def reconcile(view):
        for live in await view.list(kind):
            yield Patch(live, fields)

    return mine(reconcile, patches=[str(kind)])


@pytest.mark.parametrize(
    ("fields", "spec"),
    [
        ({"args": ["b", "a"]}, {"args": ["b", "a"], "n": 1}),
        ({"n": None}, {"args": ["a", "b"]}),
        ({"n": 1, "gone": None, "empty": []}, None),
    ],
)
def test_a_patch_is_a_merge_patch_that_leaves_no_mark(fields, spec):
    result = run(patching({"spec": fields}), [new(TEAM, "t", spec={"args": ["a", "b"], "n": 1})])
    assert result.changes == (["update Team t"] if spec else [])
    assert result.objects[0]["spec"] == (spec or {"args": ["a", "b"], "n": 1})
    assert "labels" not in result.objects[0]["metadata"]


def test_a_patch_of_string_data_settles():
    reconciler = patching({"stringData": {"new": "v", "old": None}}, SECRET)
    result = run(reconciler, [new(SECRET, "s", "shop", data={"old": b64("x"), "other": b64("y")})])
    assert result.objects[0]["data"] == {"new": b64("v"), "other": b64("y")}
    assert run(reconciler, result.objects).changes == []


def test_a_preview_says_what_would_come_of_a_want():
    before = run(yielding(Want(config_map("same", a="1")), Want(config_map("other", a="2")))).objects
    seen = {}

    async def reconcile(view):
        for name in ("same", "other", "new", "taken"):
            seen[name] = await view.preview(want := Want(config_map(name, a="1")))
            yield want

    run(mine(reconcile), [*before, config_map("taken")])
    assert seen == {"same": "unchanged", "other": "update", "new": "create", "taken": "blocked"}


def test_a_source_on_another_cluster_is_recorded_and_gets_its_own_errors():
    def copying(broken):
        async def reconcile(view):
            source = await view.on("hub").get(Secret, "token", "vault")
            yield error("Bad", "it is", source) if broken else Want(config_map("apps"), source=source)

        rights = [Right(Secret, ["get"], namespace="vault", cluster="hub"), *yielding().rights()]
        return mine(reconcile, rights=rights)

    others = {"hub": [new(SECRET, "token", "vault")]}
    made = run(copying(broken=False), others=others)
    assert annotations_of(made.objects[0])["reconcile/source-cluster"] == "hub"
    result = run(copying(broken=True), made.objects, others=others)
    assert (result.changes, [problem.cluster for problem in result.problems]) == ([], ["hub"])


def test_narrower_rights_narrow_what_is_deleted():
    before = run(yielding(Want(config_map("blog")), Want(config_map("shop")))).objects
    narrow = [Right(ConfigMap, ["get", "list", "create", "patch", "delete"], namespace="shop")]
    assert run(yielding(rights=narrow), before).changes == ["delete ConfigMap shop/made"]
