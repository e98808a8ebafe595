"""cert-merge as state in, plan out."""

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from hypothesis import given
from hypothesis import strategies as st

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.model.names import label_value
from reconcilers.model.objects import SECRET, Ref, new, owners_of
from reconcilers.plan.plans import Plan
from reconcilers.sandbox.pki import Pair, issue
from tests.rig.findings import actions, reasons
from tests.rig.memory import Failing, plan_for
from tests.rig.merging import (
    BY_LABEL,
    OLDER,
    PROD,
    SERVED,
    SHARED,
    after,
    merge,
    plan,
    ready,
    secret_actions,
    stems,
    target,
    tls,
)
from tests.rig.objects import DELETING, PAUSED, b64, stored


def test_the_target_holds_exactly_the_pairs_and_inherits_nothing():
    source = tls("edge/a", labels={"env": "prod"}, annotations={"note": "x"})
    source["data"]["ca.crt"] = b64("ca")
    made = target(source, stored(new(CERT_MERGE, "gateway", "edge", spec={"secretlist": [{"name": "a"}]})))
    assert (Ref.of(made).path, made["type"]) == ("edge/gateway", "Opaque")
    assert made["data"] == {"a.crt": source["data"]["tls.crt"], "a.key": source["data"]["tls.key"]}
    assert made["metadata"]["labels"] == {
        "certmerge": "gateway",
        "creator": "certmerge-operator",
        "app.kubernetes.io/managed-by": "reconcile",
        "reconcile/owner": "default.cert-merge",
    }
    assert made["metadata"]["annotations"] == {"reconcile/source": "CertMerge.certmerge.lecentre.net/edge/gateway"}
    assert [(r["uid"], r["controller"]) for r in owners_of(made)] == [("uid-edge/gateway", True)]


def test_long_names_get_distinct_valid_labels():
    long = ("a" * 51 + ".b" * 20 + end for end in "xy")
    labels = {target(tls("edge/a"), merge("edge/a", called=name))["metadata"]["labels"]["certmerge"] for name in long}
    assert len(set(map(label_value, labels))) == 2


@pytest.mark.parametrize(
    ("operators", "values", "taken"),
    [
        (["In", "in", "=", "=="], ["1"], ["one"]),
        (["NotIn", "notin", "!="], ["1"], ["none", "two"]),
        (["Exists", "exists"], None, ["one", "two"]),
        (["DoesNotExist", "!"], [], ["none"]),
        (["gt"], ["1"], ["two"]),
        (["lt"], ["2"], ["one"]),
    ],
)
def test_operators_work_in_both_spellings(operators, values, taken):
    secrets = [tls("edge/one", labels={"n": "1"}), tls("edge/two", labels={"n": "2"}), tls("edge/none")]
    for operator in operators:
        expression = {"key": "n", "operator": operator, "values": values}
        assert stems(target(*secrets, merge(selector=[{"labelselector": {"matchExpressions": [expression]}}]))) == taken


def test_a_selector_sees_only_tls_secrets_in_its_namespace_and_any_entry_may_match():
    secrets = [tls("a/x", **PROD), tls("b/y", **PROD), tls("c/z", **PROD), tls("a/no", **PROD) | {"type": "Opaque"}]
    selectors = [BY_LABEL[0] | {"namespace": name} for name in "ab"]
    assert stems(target(*secrets, merge(selector=selectors), trusted=["edge"])) == ["x", "y"]


def test_another_namespaces_key_needs_sharing_or_trust():
    secrets = [tls("edge/own", **PROD), tls("shop/shared", **PROD, **SHARED), tls("shop/private", **PROD)]
    result = plan(*secrets, merge(selector=BY_LABEL))
    assert (result.problems, "private" in str([change.payload for change in result.changes])) == ((), False)
    assert stems(target(*secrets, merge(selector=BY_LABEL))) == ["own", "shared"]
    assert stems(target(*secrets, merge(selector=BY_LABEL), trusted=["ed*"])) == ["own", "private", "shared"]


def test_unshared_and_missing_foreign_sources_read_the_same():
    state = [tls("edge/a"), merge("edge/a", "shop/web")]
    missing, unshared = plan(*state), plan(*state, tls("shop/web", annotations={"reconcile/share-with": "edge-2"}))
    assert (reasons(missing), missing.problems) == (["NotAllowed"], unshared.problems)
    assert stems(target(*state)) == ["a"]


def test_withdrawn_consent_takes_even_the_last_keys_but_creates_no_empty_target():
    old = target(tls("shop/web", **SHARED), merge("shop/web"))
    assert stems(after(plan(tls("shop/web"), merge("shop/web"), old), old)) == []
    assert secret_actions(plan(tls("shop/web"), merge("shop/web"))) == []


def test_a_foreign_target_needs_trust_and_gets_no_owner():
    state = [tls("edge/a"), merge("edge/a", namespace="shop")]
    assert (secret_actions(plan(*state)), reasons(plan(*state))) == ([], ["NotAllowed"])
    assert owners_of(target(*state, trusted=["edge"])) == []


@pytest.mark.parametrize("b", [[], [tls("edge/b") | {"type": "Opaque"}], [tls("edge/b", **DELETING)]])
def test_a_listed_source_that_is_unusable_is_skipped_and_its_keys_leave(b):
    state = [tls("edge/a"), merge("edge/a", "edge/b")]
    old = target(*state, tls("edge/b"))
    result = plan(*state, *b, old)
    assert (stems(after(result, old)), reasons(result)) == (["a"], ["SourceSkipped"])


@pytest.mark.parametrize("b", [tls("edge/b"), tls("edge/b", **PROD, **DELETING)])
def test_a_source_that_is_no_longer_selected_leaves_silently(b):
    state = [tls("edge/a", **PROD), merge(selector=BY_LABEL)]
    old = target(*state, tls("edge/b", **PROD))
    result = plan(*state, b, old)
    assert (stems(after(result, old)), result.problems) == (["a"], ())


GOOD, OTHER = issue("good"), issue("other", key=rsa.generate_private_key(65537, 2048))


@pytest.mark.parametrize("bad", [Pair("", GOOD.key), Pair(GOOD.certificate, ""), Pair(GOOD.certificate, OTHER.key)])
def test_a_bad_pair_never_replaces_a_good_one(bad):
    state = [tls("edge/a"), merge("edge/a", "edge/b")]
    old = target(*state, tls("edge/b", OTHER))
    result = plan(*state, tls("edge/b", bad), old)
    assert (secret_actions(result), reasons(result)) == ([], ["BadPair"])
    assert stems(target(*state, tls("edge/b", bad))) == ["a"]
    requalified = plan(tls("edge/b", bad), merge("edge/b", qualifyKeys=True), old)
    assert after(requalified, old)["data"]["edge_b.key"] == b64(OTHER.key)


def test_a_bad_pair_neither_evicts_a_namesake_nor_is_lost_in_a_rename():
    served, empty = tls("shop/web", **PROD, **SHARED), tls("edge/web", Pair("", ""), **PROD)
    old = target(served, merge(selector=BY_LABEL))
    assert secret_actions(plan(served, empty, merge(selector=BY_LABEL), old)) == []
    half_renewed = tls("shop/web", Pair("", ""), **PROD, **SHARED)
    assert target(half_renewed, merge(selector=BY_LABEL, name="next"), old)["data"] == old["data"]


def test_a_bad_pair_does_not_keep_a_namesakes_key():
    old = target(tls("shop/web", **SHARED), merge("shop/web"))
    result = plan(tls("edge/a"), tls("edge/web", Pair("", "")), merge("edge/a", "edge/web"), old)
    assert stems(after(result, old)) == ["a"]


@pytest.mark.parametrize(
    ("pair", "reason"),
    [(Pair("junk", GOOD.key), "NotPEM"), (Pair(GOOD.certificate, "junk"), "NotPEM"), (issue("x", days=-1), "Expired")],
)
def test_odd_content_is_copied_with_a_warning(pair, reason):
    state = [tls("edge/a", pair), merge("edge/a")]
    assert target(*state)["data"] == {"a.crt": b64(pair.certificate), "a.key": b64(pair.key)}
    assert [(p.severity, p.reason) for p in plan(*state).problems] == [("warning", reason)]


def test_a_chain_is_judged_by_its_first_certificate():
    assert plan(tls("edge/a", Pair(GOOD.certificate + OTHER.certificate, GOOD.key)), merge("edge/a")).problems == ()


@pytest.mark.parametrize(
    ("first", "second", "listed"),
    [
        (tls("b/web"), tls("edge/web", **PROD, **OLDER), ["b/web"]),
        (tls("edge/web", **PROD), tls("a/web", **PROD, **OLDER), ["edge/web", "a/web"]),
        (tls("b/web", **PROD, **OLDER), tls("a/web", **PROD), []),
        (tls("a/web", **PROD), tls("b/web", **PROD), []),
    ],
    ids=["listed", "own namespace", "older", "by name"],
)
def test_the_first_in_rank_wins_a_collision(first, second, listed):
    state = [first, second, merge(*listed, selector=BY_LABEL)]
    assert target(*state, trusted=["*"])["data"]["web.key"] == first["data"]["tls.key"]
    [problem] = plan(*state, trusted=["*"]).problems
    assert problem.reason == "KeyCollision"
    assert all(word in problem.message for word in (Ref.of(first).path, Ref.of(second).path, "qualifyKeys"))


def test_qualified_keys_do_not_collide_and_a_source_reached_twice_counts_once():
    state = [tls("a/web", **PROD), tls("b/web"), merge("a/web", "a/web", "b/web", selector=BY_LABEL, qualifyKeys=True)]
    assert (stems(target(*state, trusted=["*"])), plan(*state, trusted=["*"]).problems) == (["a_web", "b_web"], ())


def test_with_no_source_left_the_target_keeps_all_but_what_is_no_longer_shared():
    gateway = merge(selector=BY_LABEL)
    assert (secret_actions(plan(gateway)), reasons(plan(gateway))) == ([], ["NoMatch", "NoSources"])
    assert "reconcile/share-with" in plan(gateway).problems[0].message
    old = target(tls("edge/own", **PROD), tls("shop/web", **PROD, **SHARED), gateway)
    assert secret_actions(plan(gateway, old)) == []
    renewed_and_unshared, namesake = tls("shop/web", GOOD, **PROD), tls("stranger/own", **PROD)
    result = plan(gateway, old, renewed_and_unshared, namesake)
    assert (stems(after(result, old)), reasons(result)) == (["own"], ["NoMatch", "NoSources"])


@pytest.mark.parametrize(
    "spec",
    [
        {"selector": [{}]},
        {"selector": [{"labelselector": {"matchLabels": {}}}]},
        {"selector": [{"labelSelector": {"matchLabels": {"a": "b"}}}]},
        {"selector": [{"labelselector": {"matchExpressions": [{"key": "a", "operator": "Like"}]}}]},
        {"selector": [{"labelselector": {"matchExpressions": [{"key": "a", "operator": "NotIn"}]}}]},
        {"name": "../x"},
        {"namespace": "Shop"},
        {"secretlist": "a"},
        {"qualifyKeys": "yes"},
    ],
)
def test_an_invalid_spec_is_an_error_and_the_target_stays(spec):
    broken = merge("edge/a", **spec)
    result = plan(tls("edge/a"), broken, target(tls("edge/a"), merge("edge/a")))
    assert (secret_actions(result), reasons(result)) == ([], ["InvalidSpec"])
    assert ready(result, broken) == (False, "InvalidSpec")


WORDS = st.sampled_from(
    [
        *("name", "namespace", "secretlist", "selector", "qualifyKeys", "labelselector", "matchLabels"),
        *("matchExpressions", "key", "operator", "values", "In", "gt", "a", "edge", "", "conditions", "type", "Ready"),
    ]
)
ANYTHING = st.recursive(
    WORDS | st.text(max_size=5) | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)
NEARLY_VALID = st.one_of(
    st.fixed_dictionaries({"secretlist": st.lists(st.fixed_dictionaries({"name": ANYTHING, "namespace": ANYTHING}))}),
    st.fixed_dictionaries({"key": WORDS, "operator": WORDS, "values": ANYTHING}).map(
        lambda expression: {"selector": [{"labelselector": {"matchExpressions": [expression]}}]}
    ),
)


@given(ANYTHING | NEARLY_VALID, ANYTHING)
def test_any_spec_or_status_troubles_only_its_own_cert_merge(spec, status):
    odd = stored(new(CERT_MERGE, "odd", "elsewhere", spec=spec, status=status))
    result = plan(tls("edge/a"), merge("edge/a"), odd)
    assert secret_actions(result) == [("create", "edge/merged")]
    assert {problem.about for problem in result.problems} == {Ref.of(odd)}
    assert after(result, odd)["status"]["uptodate"] is False
    assert Ref.of(odd) in plan(after(result, odd)).unchanged


def test_sources_that_do_not_fit_are_left_out_in_rank():
    def sized(path, size, **meta):
        return tls(path, Pair("x" * size, "y"), **PROD, **meta)

    exact = (1 << 20) - 600_001 - 1
    secrets = [sized("edge/z", 600_000, **OLDER), sized("edge/a", exact + 1), sized("edge/b", exact)]
    state = [*secrets, tls(f"edge/{'n' * 250}", **PROD), merge(selector=BY_LABEL)]
    assert stems(target(*state)) == ["b", "z"]
    long_name, too_big = (problem.message for problem in plan(*state).problems if problem.reason == "TooLarge")
    assert "254 characters of 253" in long_name
    assert "1048576" in too_big
    assert too_big.endswith("left out: edge/a")


def operators_target(*keys, namespace="edge", certmerge="gateway", **meta):
    meta |= {"labels": {"certmerge": certmerge, "creator": "certmerge-operator"}}
    return stored(new(SECRET, "merged", namespace, type="Opaque", data=dict.fromkeys(keys, b64("old"))), **meta)


def test_the_operators_target_is_adopted_unless_keys_would_go():
    state = [tls("edge/a"), merge("edge/a")]
    assert secret_actions(plan(*state, operators_target("a.crt"))) == [("update", "edge/merged")]
    fuller = operators_target("a.crt", "b.crt", "b.key")
    [conflict] = plan(*state, fuller).problems
    assert (conflict.reason, "b.crt, b.key; --adopt" in conflict.message) == ("Conflict", True)
    assert stems(after(plan(*state, fuller, adopt=True), fuller)) == ["a"]


def test_adoption_removes_the_operators_reference_across_namespaces():
    fatal = {"apiVersion": CERT_MERGE.api_version, "kind": "CertMerge", "name": "gateway", "uid": "uid-edge/gateway"}
    old = operators_target(namespace="shop", ownerReferences=[fatal])
    assert owners_of(after(plan(tls("edge/a"), merge("edge/a", namespace="shop"), old, trusted=["*"]), old)) == []


@pytest.mark.parametrize(
    "occupant", [stored(new(SECRET, "merged", "edge")), tls("edge/merged"), operators_target(certmerge="another")]
)
def test_any_other_secret_is_a_conflict_even_with_adopt(occupant):
    gateway = merge("edge/a")
    result = plan(tls("edge/a"), gateway, occupant, adopt=True)
    assert (secret_actions(result), reasons(result), ready(result, gateway)) == ([], ["Conflict"], (False, "Conflict"))


def test_a_contested_target_goes_to_its_holder_or_else_to_the_older():
    young, old = merge("edge/a", called="a-young"), merge("edge/b", called="z-old", meta=OLDER)
    state = [tls("edge/a"), tls("edge/b"), old]
    assert stems(target(*state, young)) == ["b"]
    held = target(tls("edge/a"), young)
    for holder in (young, stored(young, **DELETING), young | {"spec": 1}, young | {"spec": {"name": "next"}}):
        result = plan(*state, holder, held)
        assert (secret_actions(result), ready(result, old)) == ([], (False, "Conflict"))
    inherited = after(plan(*state, held), held)
    assert (stems(inherited), [owner["name"] for owner in owners_of(inherited)]) == (["b"], ["z-old"])


@pytest.mark.parametrize(
    ("now", "deleted"),
    [
        ([], True),
        ([merge("edge/a", name="next")], True),
        ([merge("edge/a", meta=DELETING)], False),
        ([merge("edge/a", "shop/x", name="next")], False),
        ([merge("edge/a", name="next"), stored(new(SECRET, "next", "edge"))], False),
        ([merge(name="next")], False),
    ],
    ids=["gone", "renamed", "being deleted", "with an error", "name taken", "no sources"],
)
def test_the_old_target_goes_only_when_nothing_is_in_doubt(now, deleted):
    old = target(tls("edge/a"), merge("edge/a"))
    assert (("delete", "edge/merged") in actions(plan(tls("edge/a"), old, *now))) == deleted


def test_one_cert_merges_error_does_not_hold_back_anothers_deletion():
    assert ("delete", "edge/merged") in actions(plan(target(tls("edge/a"), merge("edge/a")), merge(called="x", name=1)))


def test_a_missing_crd_or_a_failed_list_deletes_nothing():
    old = target(tls("edge/a"), merge("edge/a"))
    result = plan_for("cert-merge", {}, [old])
    assert (result.changes, reasons(result)) == ((), ["MissingKind"])
    assert "manifests --crds" in result.problems[0].message
    result = plan_for("cert-merge", {}, Failing([old], SERVED, plurals=["certmerges"]))
    assert (result.changes, reasons(result)) == ((), ["ReadFailed"])


def test_the_status_is_written_after_the_target_and_says_if_that_fails():
    secrets, gateway = [tls("edge/b"), tls("edge/a")], merge("edge/b", "edge/a", "edge/absent")
    made = target(*secrets, gateway)
    first = plan(*secrets, gateway)
    assert (ready(first, gateway), first.changes[1].after) == ((True, "Merged"), (Ref.of(made),))
    assert ready(Plan(first.fallbacks), gateway) == (False, "WriteFailed")
    assert ready(plan(*secrets, gateway, stored(made, **PAUSED) | {"data": {}}), gateway) == (False, "Paused")
    result = plan(*secrets, gateway, made)
    assert (ready(result, gateway), after(result, gateway)["status"]["items"]) == (
        (True, "Merged"),
        ["edge/a", "edge/b"],
    )
    assert plan(*secrets, after(result, gateway), made).changes == ()
