"""Two reconcilers that want one object, in a dry run. In memory."""

import pytest

from reconcilers.model.objects import CONFIG_MAP, new
from tests.rig.findings import blamed, messages
from tests.rig.keeping import rule, section

NOTE = new(CONFIG_MAP, "note", data={"text": "from generate"})


def mirror(*namespaces):
    copying = {"configMap": {"namespace": "ops", "name": "note"}, "namespaces": {"include": list(namespaces)}}
    return {"mirror": {"rules": [copying]}}


@pytest.fixture
def generating(world):
    world.put(new(CONFIG_MAP, "note", "ops", data={"text": "from mirror"}))
    return section(rule(world, "team", NOTE, namespaces={"include": ["shop"]}))


def outcomes(report):
    return sorted((job.reconciler, outcome.change.ref.path, outcome.result) for job, outcome in report.outcomes)


def test_both_creations_are_held_and_the_error_names_both_reconcilers(world, generating):
    world.configure(generating | mirror("shop", "blog"))
    report = world.dry_run()
    assert outcomes(report) == [
        ("generate", "shop/note", "held"),
        ("mirror", "blog/note", "planned"),
        ("mirror", "shop/note", "held"),
    ]
    assert set(blamed(report)) == {("Conflict", "ConfigMap shop/note")}
    assert all("generate and mirror" in message for message in messages(report, "Conflict"))


def test_adopting_takes_nothing_from_a_reconciler_that_still_wants_it(world, generating):
    world.configure(generating)
    world.settle()
    world.configure(generating | mirror("shop"))
    report = world.dry_run(adopt=True)
    assert outcomes(report) == [("mirror", "shop/note", "held")]
    assert blamed(report) == [("Conflict", "ConfigMap shop/note")]


def test_adopting_from_a_reconciler_that_is_gone_is_no_conflict(world, generating):
    world.configure(generating)
    world.settle()
    world.configure(mirror("shop"))
    assert outcomes(world.dry_run(adopt=True)) == [("mirror", "shop/note", "planned")]


def test_one_name_on_two_clusters_is_no_conflict(world, generating):
    world.put(*world.clusters["default"].values(), on="eu")
    generating["generate"]["clusters"] = ["default"]
    copying = mirror("shop")
    copying["mirror"]["clusters"] = ["eu"]
    world.configure(generating | copying, clusters={"default": {}, "eu": {}})
    assert blamed(world.dry_run()) == []
