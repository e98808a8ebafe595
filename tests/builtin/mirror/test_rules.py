import pytest

from reconcilers.builtin.mirror.annotations import REFLECTS
from reconcilers.builtin.mirror.offers import NEVER_COPIED
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import CONFIG_MAP, SECRET
from reconcilers.model.ownership import LAST_APPLIED
from reconcilers.model.problems import BadInput
from tests.rig.findings import actions, reasons
from tests.rig.memory import Failing, after, decoded, plan_for
from tests.rig.mirroring import MARKS, NAMESPACES, annotated, at, blamed, edited, existing, mirrored, rule, settled
from tests.rig.objects import DELETING, b64, namespace

SOURCE = existing("ops/s")
COPIES = ["team-a/s", "team-b/s"]
TLS = {"type": "kubernetes.io/tls", "data": {"tls.crt": b64("c"), "tls.key": b64("k"), "ca.crt": b64("a")}}
FAR = rule("s", secret={"namespace": "ops", "name": "s", "cluster": "main"})


def only(name):
    return {"include": [name]}


def test_a_copy_has_the_sources_data_and_type_and_nothing_else_of_it():
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "issuer", "uid": "1"}
    meta = {"labels": {"a": "b"}, "annotations": {"c": "d"}, "ownerReferences": [owner]}
    plan = mirrored([existing("ops/s", body=TLS | {"immutable": True}, **meta)], rule("s", name="copy"))
    marks = {"labels": MARKS, "annotations": {"reconcile/source": "Secret/ops/s"}}
    assert [change.body for change in plan.changes] == [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "copy", "namespace": team, **marks}, **TLS}
        for team in ("team-a", "team-b")
    ]


def test_data_is_made_equal_and_other_changes_write_nothing():
    state = settled([SOURCE], rule("s"))
    state = edited(state, "ops/s", {"metadata": {"resourceVersion": "2", "labels": {"a": "b"}}})
    state = edited(state, "team-a/s", {"metadata": {"annotations": {"theirs": "1"}}})
    assert mirrored(state, rule("s")).changes == ()
    [change] = mirrored(edited(state, "team-b/s", {"data": {"k": b64("x"), "extra": b64("y")}}), rule("s")).changes
    assert change.payload == {"data": {"k": b64("v"), "extra": None}}


def test_a_key_may_move_between_text_and_bytes():
    copying = rule("c", "configMap", keys={"k": "renamed"})
    state = settled([existing("ops/c", kind=CONFIG_MAP)], copying)
    state = settled(edited(state, "ops/c", {"data": None, "binaryData": {"k": "/w=="}}), copying)
    copy = at("team-a/c", state)
    assert (copy.get("data") or {}, copy["binaryData"]) == ({}, {"renamed": "/w=="})


@pytest.mark.parametrize(
    ("keys", "of_type"),
    [
        ({"ca.crt": "ca.pem"}, "Opaque"),
        ({"tls.crt": "tls.crt"}, "Opaque"),
        ({"tls.crt": "cert", "tls.key": "key"}, "Opaque"),
        ({"ca.crt": "tls.crt", "tls.key": "tls.key"}, "kubernetes.io/tls"),
    ],
)
def test_a_copy_keeps_the_type_only_with_the_keys_that_it_demands(keys, of_type):
    copy = at("team-a/s", settled([existing("ops/s", body=TLS)], rule("s", keys=keys)))
    assert (copy["type"], copy["data"]) == (of_type, {new: TLS["data"][old] for old, new in keys.items()})


def test_labels_and_annotations_come_and_go():
    never = {LAST_APPLIED: "x", "kapp.k14s.io/original-diff-md5": "x", "reconcile/paused": "true"}
    never |= annotated(reflection_allowed="true")
    labels = {"a/one": "1", "a/two": "1", "b": "1", "app.kubernetes.io/managed-by": "Helm"}
    source = existing("ops/s", labels=labels, annotations=never | {"contact": "ops"})
    inherit = {"labels": ["a*"], "annotations": ["*"]}
    state = settled([source], rule("s", inherit=inherit, labels={"a/two": "2"}, annotations={"why": "so"}))
    meta = at("team-a/s", state)["metadata"]
    assert meta["labels"] == MARKS | {"a/one": "1", "a/two": "2"}
    assert meta["annotations"] == {
        "contact": "ops",
        "why": "so",
        "reconcile/source": "Secret/ops/s",
        "reconcile/labels": "a/one,a/two",
        "reconcile/annotations": "contact,why",
    }

    state = edited(state, "team-a/s", {"metadata": {"labels": {"theirs": "1"}, "annotations": {"theirs": "1"}}})
    meta = at("team-a/s", settled(state, rule("s")))["metadata"]
    assert meta["labels"] == MARKS | {"theirs": "1"}
    assert meta["annotations"] == {"theirs": "1", "reconcile/source": "Secret/ops/s"}


def test_the_source_and_a_terminating_namespace_are_skipped():
    plan = mirrored([SOURCE, namespace("leaving", **DELETING)], rule("s", namespaces={}))
    assert (actions(plan), plan.problems) == ([("create", path) for path in ("shop/s", *COPIES)], ())


def test_a_source_with_our_marks_is_never_deleted():
    source = existing("ops/s", labels=MARKS)
    assert actions(mirrored([source], rule("s"))) == [("create", path) for path in COPIES]
    assert actions(mirrored([source], rule("s", name="t", namespaces=only("shop")), retired=["s"])) == [
        ("create", "shop/t")
    ]


def test_a_source_is_never_adopted_as_another_rules_copy():
    state = [existing(f"ops/{name}", kind=CONFIG_MAP) for name in "ab"]
    rules = rule("a", "configMap", name="b", namespaces=only("ops")), rule("b", "configMap", namespaces=only("shop"))
    plan = mirrored(state, *rules, options={"adopt": True})
    assert (actions(plan), blamed(plan)) == ([("create", "shop/b")], [("Conflict", "ops/b")])


def test_one_rules_copy_may_be_anothers_source_from_the_start():
    first = rule("s", name="x", namespaces=only("ops"))
    state = after(mirrored([SOURCE], first, rule("x")), [SOURCE])
    plan = mirrored(state, first, rule("x"))
    assert (actions(plan), plan.problems) == ([("create", "team-a/x"), ("create", "team-b/x")], ())


@pytest.mark.parametrize(("owner", "taken"), [("former.mirror", True), ("default.cert-merge", False)])
def test_a_secret_is_adopted_only_from_the_same_reconciler(owner, taken):
    theirs = existing("team-a/s", labels=MARKS | {"reconcile/owner": owner})
    plan = mirrored([SOURCE, theirs], rule("s"), options={"adopt": True})
    assert (("update", "team-a/s") in actions(plan), reasons(plan)) == (taken, [] if taken else ["Conflict"])


def test_copies_go_with_their_namespaces_choice_or_a_retired_name_but_not_with_their_rule():
    state = settled([SOURCE, existing("ops/s", kind=CONFIG_MAP)], rule("s"), rule("s", "configMap"))
    state.append(existing("shop/s"))
    assert actions(mirrored(state, rule("s", namespaces=only("team-a")))) == [("delete", "team-b/s")]
    assert actions(mirrored(state, retired=["s"])) == sorted([("delete", path) for path in COPIES] * 2)
    for settings in ({"retired": ["other"]}, {"reflector": {"from": ["*"]}}):
        plan = mirrored(state, **settings)
        assert (plan.changes, plan.problems) == ((), ())


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (None, "Secret ops/s does not exist"),
        ({"data": {"k": None}}, "Secret ops/s lacks k"),
        *(({"type": name}, f"Secret ops/s has the type {name}") for name in NEVER_COPIED),
    ],
)
def test_a_bad_source_keeps_its_copies_from_deletion_and_from_rivals(patch, cause):
    state = edited(settled([SOURCE, existing("ops/t", "other")], rule("s", keys={"k": "k"})), "ops/s", patch)
    rival = rule("t", name="s", namespaces={"include": ["team-a", "shop"]})
    plan = mirrored(state, rule("s", keys={"k": "k"}, namespaces=only("team-a")), rival)
    assert actions(plan) == [("create", "shop/s")]
    assert blamed(plan) == [("BadSource", ""), ("Conflict", "team-a/s")]
    assert plan.problems[0].message.startswith(cause)


def test_a_mistyped_source_costs_no_copy():
    plan = mirrored(settled([SOURCE], rule("s")), rule("typo", name="s", namespaces=only("team-a")))
    assert (plan.changes, reasons(plan)) == ((), ["BadSource"])


def test_a_new_source_for_a_name_updates_its_copies():
    state = settled([SOURCE, existing("ops/t", "other")], rule("s"))
    plan = mirrored(state, rule("t", name="s"))
    assert (actions(plan), plan.problems) == ([("update", path) for path in COPIES], ())


@pytest.mark.parametrize(
    ("kind", "key", "adopt", "taken"),
    [
        (SECRET, "secret", False, False),
        (SECRET, "secret", True, False),
        (CONFIG_MAP, "configMap", False, False),
        (CONFIG_MAP, "configMap", True, True),
    ],
)
def test_only_a_config_map_can_be_adopted(kind, key, adopt, taken):
    state = [existing("ops/s", kind=kind), existing("team-a/s", "theirs", kind=kind)]
    plan = mirrored(state, rule("s", key), options={"adopt": adopt})
    assert (("update", "team-a/s") in actions(plan), reasons(plan)) == (taken, [] if taken else ["Conflict"])


def test_a_new_type_is_immutable():
    plan = mirrored(edited(settled([SOURCE], rule("s")), "ops/s", TLS), rule("s"))
    assert (plan.changes, blamed(plan)) == ((), [("Immutable", path) for path in COPIES])


def test_the_holder_wins_then_the_older_source_then_the_first_rule():
    def winners(state, *sources):
        plan = mirrored(state, *(rule(source, name="x") for source in sources))
        assert blamed(plan) == [("Conflict", "team-a/x"), ("Conflict", "team-b/x")]
        return [at(f"team-{team}/x", after(plan, state))["data"]["k"] for team in "ab"]

    state = [existing("ops/one", "1"), existing("ops/two", "2")]
    state.append(existing("ops/old", "0", creationTimestamp="2020-01-01T00:00:00Z"))
    assert winners(state, "two", "one") == [b64("2")] * 2
    assert winners(state, "one", "old") == [b64("0")] * 2
    held = settled(state, rule("one", name="x", namespaces=only("team-a")))
    assert winners(held, "old", "one") == [b64("1"), b64("0")]


def test_two_rules_with_one_source_are_no_conflict():
    plan = mirrored([SOURCE], rule("s", namespaces=only("team-a"), labels={"first": ""}), rule("s"))
    assert (["first" in c.body["metadata"]["labels"] for c in plan.changes], plan.problems) == ([True, False], ())


def test_a_source_on_another_cluster_is_copied_to_its_own_name_too():
    settings = {"rules": [FAR | {"namespaces": only("ops")}]}
    [change] = plan_for("mirror", settings, [SOURCE], others={"eu": Snapshot(NAMESPACES)}, on="eu").changes
    assert (change.ref.path, change.body["metadata"]["annotations"]["reconcile/source-cluster"]) == ("ops/s", "main")
    assert str(change.notes[0]) == "copies Secret ops/s on main"


def test_a_source_that_cannot_be_read_keeps_its_copies_and_stops_no_other_rule():
    here = [existing("ops/t"), existing("shop/s", labels=MARKS, annotations={"reconcile/source": "Secret/ops/s"})]
    others = {"eu": Snapshot([*NAMESPACES, *here])}
    plan = plan_for("mirror", {"rules": [FAR, rule("t")]}, Failing([], plurals=["secrets"]), others=others, on="eu")
    assert (actions(plan), reasons(plan)) == ([("create", "team-a/t"), ("create", "team-b/t")], ["ReadFailed"])


def test_a_kind_that_cannot_be_read_stops_only_its_own_rules():
    state = Failing([*NAMESPACES, SOURCE], plurals=["configmaps"])
    plan = plan_for("mirror", {"rules": [rule("c", "configMap"), rule("s")], "reflector": {"from": ["ops"]}}, state)
    assert (actions(plan), reasons(plan)) == ([("create", path) for path in COPIES], ["ReadFailed"])


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 2, "namespaces"),
        ("  namespaces:", 3, "write namespaces: {} for all"),
        ("  namespaces:\n    selector:", 4, "it has no value"),
        ("  namespaces: {selector: ' '}", 3, "it has no value"),
        ("  namespaces: {}\nreflector:", 4, "the key from is missing"),
        ("  namespaces: {}\n  keys:", 4, "keys"),
        ("  namespaces: {}\n  keys: {}", 4, "name at least one key"),
        ("  namespaces: {}\n  keys:\n    a: x\n    b: x", 6, "a is copied to x already"),
        ("  namespaces: {}\n  keys: {a: a/b}", 4, "a/b"),
        ("  namespaces: {}\n  configMap: {namespace: a, name: b}", 2, "exactly one of"),
        ("  namespaces: {}\n  labels: {reconcile/owner: x}", 4, "cannot be set"),
        ("  namespaces: {}\n  annotations: {reconcile/paused: x}", 4, "cannot be set"),
        (f"  namespaces: {{}}\n  annotations: {{{REFLECTS}: a/b}}", 4, "reflector would write to them"),
        ("  namespaces: {}\nretired: [s]", 4, "s is still the name"),
        ("  namespaces: {}\nreflector: {}", 4, "from"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(text, line, cause):
    with pytest.raises(BadInput) as raised:
        decoded("mirror", f"rules:\n- secret: {{namespace: ops, name: s}}\n{text}\n")
    assert f"config.yaml:{line}:" in str(raised.value)
    assert cause in str(raised.value)
