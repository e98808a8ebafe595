"""Ownership, adoption, pausing, pruning and order."""

from itertools import pairwise

import pytest

from reconcilers.model.intents import Configured, Keep, Patch, Prune, Takeover, Want
from reconcilers.model.objects import CONFIG_MAP, ROLE_BINDING, SECRET, Ref, new
from reconcilers.model.ownership import Claim
from reconcilers.plan.draft import Draft
from reconcilers.plan.observed import Observed
from reconcilers.plan.secrecy import shown
from tests.rig.findings import actions, reasons
from tests.rig.objects import DELETING, PAUSED, namespace, stored

CLAIM = Claim("default.test")
OTHERS = Claim("other.test").marks


def wanted(name="a", kind=CONFIG_MAP, **fields):
    return new(kind, name, "ns", **({"data": {"k": "new"}} | fields))


def ours(name="a", kind=CONFIG_MAP, meta=None, **fields):
    return stored(stored(wanted(name, kind, **({"data": {"k": "old"}} | fields)), labels=CLAIM.marks), **(meta or {}))


def plan(live, *intents, adopt=False, terminating=()):
    draft = Draft(Observed(live), CLAIM._replace(adopt=adopt))
    for intent in intents:
        draft.add(intent)
    return draft.finish({name: namespace(name, **DELETING) for name in terminating})


@pytest.mark.parametrize(
    ("kind", "labels", "options", "unasked", "with_adopt"),
    [
        (CONFIG_MAP, {}, {}, False, True),
        (CONFIG_MAP, OTHERS, {}, False, True),
        (CONFIG_MAP, {"reconcile/owner": CLAIM.owner}, {}, False, True),
        (CONFIG_MAP, {}, {"is_theirs": True}, True, True),
        (CONFIG_MAP, OTHERS, {"is_theirs": True}, False, True),
        (SECRET, {}, {}, False, False),
        (SECRET, OTHERS, {}, False, True),
        (SECRET, {}, {"is_theirs": True}, True, True),
        (SECRET, {}, {"is_theirs": True, "caveat": "keys would go"}, False, True),
    ],
)
def test_adoption(kind, labels, options, unasked, with_adopt):
    want, live = Want(wanted(kind=kind), takeover=Takeover(**options)), stored(wanted(kind=kind), labels=labels)
    for adopt, taken in ((False, unasked), (True, with_adopt)):
        result = plan([live], want, adopt=adopt)
        assert (actions(result), reasons(result)) == (([("update", "ns/a")], []) if taken else ([], ["Conflict"]))


def test_only_what_is_ours_unnamed_and_not_yet_leaving_is_pruned():
    named, kept, leaving, unwanted = ours("named"), ours("kept"), ours("leaving", meta=DELETING), ours("unwanted")
    foreign = [stored(wanted("plain")), stored(wanted("theirs"), labels=OTHERS)]
    prune = Prune([named, kept, leaving, unwanted, *foreign], "test")
    result = plan(prune.objects, prune, prune, Want(wanted("named")), Keep(kept), adopt=True)
    assert actions(result) == [("delete", "ns/unwanted"), ("update", "ns/named")]


def test_a_paused_object_is_held_whatever_the_change():
    live = ours(meta=PAUSED)
    for intent in (Want(wanted()), Prune([live], "test"), Patch(live, {"data": {"k": "new"}})):
        result = plan([live], intent)
        assert ([change.held for change in result.changes], reasons(result)) == ([True], ["Paused"])
    assert plan([live], Want(wanted(data={"k": "old"}))).problems == ()


def test_a_wanted_object_that_is_being_deleted_is_waited_for():
    result = plan([ours(meta=DELETING)], Want(wanted()))
    assert (result.changes, reasons(result), result.problems[0].differs) == ((), ["Waiting"], True)


def test_immutable_data_and_another_type_are_errors_but_labels_can_change():
    assert reasons(plan([ours(immutable=True)], Want(wanted(), verbatim=True))) == ["Immutable"]
    assert reasons(
        plan([ours(kind=SECRET, type="other")], Want(wanted(kind=SECRET, type="Opaque"), verbatim=True))
    ) == ["Immutable"]
    relabel = Want(wanted(data={"k": "old"}), configured=Configured({"a": "b"}), verbatim=True)
    assert actions(plan([ours(immutable=True)], relabel)) == [("update", "ns/a")]


def test_another_role_ref_is_a_replace_that_keeps_foreign_labels():
    live = ours(kind=ROLE_BINDING, roleRef={"kind": "Role", "name": "old"}, meta={"labels": {"team": "a"}})
    [change] = plan([live], Want(wanted(kind=ROLE_BINDING, roleRef={"kind": "Role", "name": "new"}))).changes
    assert (change.action, change.body["roleRef"]) == ("replace", {"kind": "Role", "name": "new"})
    assert change.body["metadata"] == {"name": "a", "namespace": "ns", "labels": CLAIM.marks | {"team": "a"}}


def test_a_patched_object_gets_its_field_and_no_mark():
    theirs = stored(wanted())
    [change] = plan([theirs], Patch(theirs, {"status": {"phase": "Active"}})).changes
    assert change.payload == {"status": {"phase": "Active"}}
    [change] = plan([], Patch(wanted(), {"status": {"phase": "Active"}}, create=True)).changes
    assert change.body == wanted(status={"phase": "Active"})


def reference(kind, name, uid="1", **flags):
    return {"apiVersion": "v1", "kind": kind, "name": name, "uid": uid, **flags}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([reference("Owner", "a", "stale")], [reference("Owner", "a", controller=True)]),
        ([reference("Owner", "b", controller=True)], [reference("Owner", "a", controller=True)]),
        ([reference("Owner", "b")], [reference("Owner", "b"), reference("Owner", "a", controller=True)]),
        ([reference("Boss", "b", controller=True)], [reference("Boss", "b", controller=True), reference("Owner", "a")]),
    ],
)
def test_our_owner_reference_replaces_only_its_own_predecessor(before, after):
    obj = wanted(meta={"ownerReferences": [reference("Owner", "a", controller=True)]})
    [change] = plan([ours(meta={"ownerReferences": before})], Want(obj)).changes
    assert change.payload["metadata"]["ownerReferences"] == after


def chain(*names):
    """Each waits for the one before it."""
    return [Want(wanted(name), after=(Ref.of(wanted(before)),)) for before, name in pairwise(names)]


def test_changes_are_ordered_by_what_they_wait_for_however_deep():
    result = plan([], *reversed(chain(*"abcde")), Want(wanted("a")))
    assert [(change.ref.name, change.held) for change in result.changes] == [(name, False) for name in "abcde"]


@pytest.mark.parametrize("obstacle", [stored(wanted("a")), ours("a", meta=PAUSED)], ids=["contested", "paused"])
def test_all_that_waits_for_an_object_which_is_not_put_right_is_held(obstacle):
    result = plan([obstacle], *chain(*"abcd"), Want(wanted("a")), Want(wanted("free")))
    assert actions(result) == [("create", "ns/free")]
    assert {change.ref.name for change in result.changes} >= set("bcd")


def test_changes_that_wait_for_each_other_are_held_and_named():
    result = plan([], *chain(*"abca"), Want(wanted("free")))
    assert actions(result) == [("create", "ns/free")]
    assert [(problem.reason, problem.about.name) for problem in result.problems] == [("Conflict", n) for n in "abc"]


def test_a_create_in_a_terminating_namespace_is_left_out():
    assert plan([], Want(wanted()), terminating={"ns"}).changes == ()


def test_two_intents_for_one_object_are_merged_if_they_agree():
    live = ours()
    assert actions(plan([live], Want(wanted()), Want(wanted()))) == [("update", "ns/a")]
    [change] = plan([live], Patch(live, {"data": {"x": "1", "k": None}}), Patch(live, {"data": {"y": "2"}})).changes
    assert change.payload == {"data": {"k": None, "x": "1", "y": "2"}}


@pytest.mark.parametrize(
    "intents",
    [
        (Want(wanted()), Want(wanted(data={"k": "other"}))),
        (Want(wanted()), Want(wanted(data={"k": "old"}))),
        (Want(wanted()), Patch(ours(), {"data": {"x": "1"}})),
        (Patch(ours(), {"data": {"k": "old"}}), Patch(ours(), {"data": {"k": None}})),
    ],
)
def test_two_intents_that_disagree_are_a_conflict_in_either_order(intents):
    for ordered in (intents, intents[::-1]):
        result = plan([ours()], *ordered, Prune([ours()], "test"))
        assert (result.changes, reasons(result), result.unchanged) == ((), ["Conflict"], set())


def test_a_patch_falls_back_at_once_if_what_it_waits_for_cannot_be_written():
    owner = stored(wanted("owner"))
    patch = Patch(owner, {"status": {"ok": True}}, after=(Ref.of(wanted()),), otherwise={"status": {"ok": False}})
    for live, planned, in_reserve in (([], True, [False]), ([ours(meta=PAUSED)], False, [])):
        result = plan([owner, *live], Want(wanted()), patch)
        assert [c.payload["status"]["ok"] for c in result.changes if c.ref.name == "owner"] == [planned]
        assert [change.payload["status"]["ok"] for change in result.fallbacks] == in_reserve


def test_no_intent_or_change_prints_its_content():
    want = Want(wanted(kind=SECRET, data={"k": "c2VjcmV0"}))
    result = plan([ours(kind=SECRET)], want)
    assert "c2VjcmV0" not in repr([want, result, result.changes[0].edits, *(e.after for e in shown(result.changes[0]))])
