"""A template that fails for a source costs only what it could have made. In memory."""

import pytest

from reconcilers.model.objects import CONFIG_MAP, new
from tests.rig.findings import blamed
from tests.rig.keeping import binding, bound, generate, ours
from tests.rig.objects import POLICY, namespace

SIZE = "${{ values.sizes[source.metadata.labels.size] }}"
FIXED_NAME = new(CONFIG_MAP, "limits", data={"size": SIZE})
COMPUTED_NAME = new(CONFIG_MAP, f"size-{SIZE}")
NOTE = new(CONFIG_MAP, "note", data={"team": "${{ source.metadata.labels.team }}"})
DEVS = binding("${{ source.metadata.labels.team }}")
DENY = new(POLICY, "deny", spec={"podSelector": {}})
SETTINGS = {"namespaces": {"selector": "size"}, "values": {"sizes": {"small": "s"}}}


def label_shop(world, **labels):
    world.edit("Namespace shop", {"metadata": {"labels": labels}})


@pytest.fixture
def small_shop(world):
    label_shop(world, size="small")


def test_the_other_templates_are_kept_up_and_the_former_team_loses_access(world, small_shop):
    generate(world, FIXED_NAME, DEVS, **SETTINGS)
    label_shop(world, size="huge", team="others")
    assert blamed(world.settle()) == [("BadTemplate", "Namespace shop")]
    assert bound(world) == {"shop/devs": ["others"]}
    assert world.get("ConfigMap shop/limits")["data"] == {"size": "s"}


def test_a_new_source_gets_the_objects_of_the_other_templates(world):
    world.put(namespace("new", labels={"size": "huge"}))
    generate(world, FIXED_NAME, DENY, **SETTINGS)
    assert ours(world, POLICY) == ["new/deny"]


@pytest.mark.parametrize(
    ("failing", "staying"),
    [(FIXED_NAME, ["shop/limits"]), (COMPUTED_NAME, ["shop/note", "shop/size-s"])],
    ids=["its name is written out", "its name is computed"],
)
def test_of_its_kind_only_what_could_have_its_name_stays(world, small_shop, failing, staying):
    generate(world, failing, NOTE, DEVS, **SETTINGS)
    label_shop(world, size="huge")
    generate(world, failing, **SETTINGS)
    assert ours(world, CONFIG_MAP) == staying
    assert bound(world) == {}


def test_an_object_of_its_kind_that_another_template_makes_is_kept_up(world, small_shop):
    generate(world, COMPUTED_NAME, NOTE, **SETTINGS)
    label_shop(world, size="huge", team="others")
    world.settle()
    assert world.get("ConfigMap shop/note")["data"] == {"team": "others"}


def test_a_shared_object_of_another_kind_is_deleted_all_the_same(world, small_shop):
    world.put(namespace("new", labels={"size": "small"}))
    generate(world, FIXED_NAME, binding("all", in_namespace="ops"), **SETTINGS)
    label_shop(world, size="huge")
    generate(world, FIXED_NAME, **SETTINGS)
    assert bound(world) == {}


def test_a_template_that_fails_for_every_item_is_one_error(world, small_shop):
    label_shop(world, size="huge")
    numbered = new(CONFIG_MAP, f"size-{SIZE}-${{{{ item }}}}")
    assert len(generate(world, numbered, each="range(50)", **SETTINGS).problems) == 1


@pytest.mark.parametrize(
    ("templates", "settings"),
    [
        pytest.param([], {"when": "source.spec.missing"}, id="when"),
        pytest.param([], {"each": "source.spec.missing"}, id="each"),
        pytest.param([new(CONFIG_MAP, "large", data={"a": "${{ 'a' * 10 ** 12 }}"})], {}, id="a limit"),
    ],
)
def test_some_failures_cost_the_whole_source(world, small_shop, templates, settings):
    generate(world, DEVS, **SETTINGS)
    label_shop(world, team="others")
    assert blamed(generate(world, DEVS, *templates, **SETTINGS, **settings)) == [("BadTemplate", "Namespace shop")]
    assert bound(world) == {"shop/devs": ["shop"]}
