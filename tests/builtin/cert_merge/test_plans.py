"""These tests give cert-merge some objects, and check its plan."""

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

GOOD = issue("good")
OTHER = issue("other", key=rsa.generate_private_key(65537, 2048))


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
    assert [(owner["uid"], owner["controller"]) for owner in owners_of(made)] == [("uid-edge/gateway", True)]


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
    ids=["in", "not in", "exists", "does not exist", "greater", "less"],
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
    assert result.problems == ()
    assert "private" not in str([change.payload for change in result.changes])
    assert stems(target(*secrets, merge(selector=BY_LABEL))) == ["own", "shared"]
    assert stems(target(*secrets, merge(selector=BY_LABEL), trusted=["ed*"])) == ["own", "private", "shared"]


def test_unshared_and_missing_foreign_sources_read_the_same():
    state = [tls("edge/a"), merge("edge/a", "shop/web")]
    missing = plan(*state)
    unshared = plan(*state, tls("shop/web", annotations={"reconcile/share-with": "edge-2"}))
    assert (reasons(missing), missing.problems) == (["NotAllowed"], unshared.problems)
    assert stems(target(*state)) == ["a"]


def test_withdrawn_consent_takes_even_the_last_keys():
    old = target(tls("shop/web", **SHARED), merge("shop/web"))
    assert stems(after(plan(tls("shop/web"), merge("shop/web"), old), old)) == []


def test_a_source_without_consent_creates_no_empty_target():
    assert secret_actions(plan(tls("shop/web"), merge("shop/web"))) == []


def test_a_foreign_target_needs_trust():
    result = plan(tls("edge/a"), merge("edge/a", namespace="shop"))
    assert (secret_actions(result), reasons(result)) == ([], ["NotAllowed"])


def test_a_foreign_target_gets_no_owner():
    assert owners_of(target(tls("edge/a"), merge("edge/a", namespace="shop"), trusted=["edge"])) == []


@pytest.mark.parametrize(
    "b",
    [[], [tls("edge/b") | {"type": "Opaque"}], [tls("edge/b", **DELETING)]],
    ids=["missing", "not TLS", "being deleted"],
)
def test_a_listed_source_that_is_unusable_is_skipped_and_its_keys_leave(b):
    state = [tls("edge/a"), merge("edge/a", "edge/b")]
    old = target(*state, tls("edge/b"))
    result = plan(*state, *b, old)
    assert (stems(after(result, old)), reasons(result)) == (["a"], ["SourceSkipped"])


@pytest.mark.parametrize(
    "b", [tls("edge/b"), tls("edge/b", **PROD, **DELETING)], ids=["label removed", "being deleted"]
)
def test_a_source_that_is_no_longer_selected_leaves_silently(b):
    state = [tls("edge/a", **PROD), merge(selector=BY_LABEL)]
    old = target(*state, tls("edge/b", **PROD))
    result = plan(*state, b, old)
    assert (stems(after(result, old)), result.problems) == (["a"], ())


each_bad_pair = pytest.mark.parametrize(
    "bad",
    [
        pytest.param(Pair("", GOOD.key), id="no certificate"),
        pytest.param(Pair(GOOD.certificate, ""), id="no key"),
        pytest.param(Pair(GOOD.certificate, OTHER.key), id="the wrong key"),
    ],
)


@each_bad_pair
def test_a_bad_pair_never_replaces_a_good_one(bad):
    state = [tls("edge/a"), merge("edge/a", "edge/b")]
    old = target(*state, tls("edge/b", OTHER))
    result = plan(*state, tls("edge/b", bad), old)
    assert (secret_actions(result), reasons(result)) == ([], ["BadPair"])


@each_bad_pair
def test_a_bad_pair_is_left_out_of_a_new_target(bad):
    assert stems(target(tls("edge/a"), tls("edge/b", bad), merge("edge/a", "edge/b"))) == ["a"]


@each_bad_pair
def test_the_last_good_pair_stays_when_keys_become_qualified(bad):
    old = target(tls("edge/a"), tls("edge/b", OTHER), merge("edge/a", "edge/b"))
    requalified = plan(tls("edge/b", bad), merge("edge/b", qualifyKeys=True), old)
    assert after(requalified, old)["data"]["edge_b.key"] == b64(OTHER.key)


def test_a_bad_pair_does_not_evict_a_namesake():
    served = tls("shop/web", **PROD, **SHARED)
    old = target(served, merge(selector=BY_LABEL))
    empty = tls("edge/web", Pair("", ""), **PROD)
    assert secret_actions(plan(served, empty, merge(selector=BY_LABEL), old)) == []


def test_the_last_good_pair_moves_to_a_renamed_target():
    old = target(tls("shop/web", **PROD, **SHARED), merge(selector=BY_LABEL))
    half_renewed = tls("shop/web", Pair("", ""), **PROD, **SHARED)
    assert target(half_renewed, merge(selector=BY_LABEL, name="next"), old)["data"] == old["data"]


def test_a_bad_pair_does_not_keep_a_namesakes_key():
    old = target(tls("shop/web", **SHARED), merge("shop/web"))
    result = plan(tls("edge/a"), tls("edge/web", Pair("", "")), merge("edge/a", "edge/web"), old)
    assert stems(after(result, old)) == ["a"]


@pytest.mark.parametrize(
    ("pair", "reason"),
    [(Pair("junk", GOOD.key), "NotPEM"), (Pair(GOOD.certificate, "junk"), "NotPEM"), (issue("x", days=-1), "Expired")],
    ids=["junk for a certificate", "junk for a key", "expired"],
)
def test_odd_content_is_copied_with_a_warning(pair, reason):
    state = [tls("edge/a", pair), merge("edge/a")]
    assert target(*state)["data"] == {"a.crt": b64(pair.certificate), "a.key": b64(pair.key)}
    assert [(problem.severity, problem.reason) for problem in plan(*state).problems] == [("warning", reason)]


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


def test_with_no_source_no_target_is_made():
    result = plan(merge(selector=BY_LABEL))
    assert (secret_actions(result), reasons(result)) == ([], ["NoMatch", "NoSources"])
    assert "reconcile/share-with" in result.problems[0].message


@pytest.fixture
def with_own_and_shared_keys():
    return target(tls("edge/own", **PROD), tls("shop/web", **PROD, **SHARED), merge(selector=BY_LABEL))


def test_with_no_source_left_the_target_keeps_its_keys(with_own_and_shared_keys):
    assert secret_actions(plan(merge(selector=BY_LABEL), with_own_and_shared_keys)) == []


def test_with_no_source_left_the_target_still_loses_what_is_no_longer_shared(with_own_and_shared_keys):
    renewed_and_unshared = tls("shop/web", GOOD, **PROD)
    namesake = tls("stranger/own", **PROD)
    result = plan(merge(selector=BY_LABEL), with_own_and_shared_keys, renewed_and_unshared, namesake)
    assert stems(after(result, with_own_and_shared_keys)) == ["own"]
    assert reasons(result) == ["NoMatch", "NoSources"]


@pytest.mark.parametrize(
    "spec",
    [
        pytest.param({"selector": [{}]}, id="an empty entry"),
        pytest.param({"selector": [{"labelselector": {"matchLabels": {}}}]}, id="an empty selector"),
        pytest.param({"selector": [{"labelSelector": {"matchLabels": {"a": "b"}}}]}, id="a mistyped key"),
        pytest.param(
            {"selector": [{"labelselector": {"matchExpressions": [{"key": "a", "operator": "Like"}]}}]},
            id="an unknown operator",
        ),
        pytest.param(
            {"selector": [{"labelselector": {"matchExpressions": [{"key": "a", "operator": "NotIn"}]}}]}, id="no values"
        ),
        pytest.param({"name": "../x"}, id="an invalid name"),
        pytest.param({"namespace": "Shop"}, id="an invalid namespace"),
        pytest.param({"secretlist": "a"}, id="text for a list"),
        pytest.param({"qualifyKeys": "yes"}, id="text for a boolean"),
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

    room_left = (1 << 20) - 600_001  # after the oldest source, whose key takes one byte
    exact = room_left - 1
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


def test_the_operators_target_is_adopted_if_it_loses_no_key():
    result = plan(tls("edge/a"), merge("edge/a"), operators_target("a.crt"))
    assert secret_actions(result) == [("update", "edge/merged")]


def test_the_operators_target_needs_adopt_if_keys_would_go():
    fuller = operators_target("a.crt", "b.crt", "b.key")
    state = [tls("edge/a"), merge("edge/a"), fuller]
    [conflict] = plan(*state).problems
    assert conflict.reason == "Conflict"
    assert "b.crt, b.key; --adopt" in conflict.message
    assert stems(after(plan(*state, adopt=True), fuller)) == ["a"]


def test_adoption_removes_the_operators_reference_across_namespaces():
    fatal = {"apiVersion": CERT_MERGE.api_version, "kind": "CertMerge", "name": "gateway", "uid": "uid-edge/gateway"}
    old = operators_target(namespace="shop", ownerReferences=[fatal])
    assert owners_of(after(plan(tls("edge/a"), merge("edge/a", namespace="shop"), old, trusted=["*"]), old)) == []


@pytest.mark.parametrize(
    "occupant",
    [stored(new(SECRET, "merged", "edge")), tls("edge/merged"), operators_target(certmerge="another")],
    ids=["a plain Secret", "a TLS Secret", "the operator's for another CertMerge"],
)
def test_any_other_secret_is_a_conflict_even_with_adopt(occupant):
    gateway = merge("edge/a")
    result = plan(tls("edge/a"), gateway, occupant, adopt=True)
    assert (secret_actions(result), reasons(result), ready(result, gateway)) == ([], ["Conflict"], (False, "Conflict"))


YOUNG = merge("edge/a", called="a-young")
OLD = merge("edge/b", called="z-old", meta=OLDER)


def test_a_contested_new_target_goes_to_the_older_cert_merge():
    assert stems(target(tls("edge/a"), tls("edge/b"), OLD, YOUNG)) == ["b"]


@pytest.mark.parametrize(
    "maker",
    [
        pytest.param(YOUNG, id="unchanged"),
        pytest.param(stored(YOUNG, **DELETING), id="being deleted"),
        pytest.param(YOUNG | {"spec": 1}, id="invalid"),
        pytest.param(YOUNG | {"spec": {"name": "next"}}, id="naming another target"),
    ],
)
def test_a_contested_target_stays_with_its_maker(maker):
    made = target(tls("edge/a"), YOUNG)
    result = plan(tls("edge/a"), tls("edge/b"), OLD, maker, made)
    assert (secret_actions(result), ready(result, OLD)) == ([], (False, "Conflict"))


def test_a_contested_target_passes_on_once_its_maker_is_gone():
    made = target(tls("edge/a"), YOUNG)
    inherited = after(plan(tls("edge/a"), tls("edge/b"), OLD, made), made)
    assert stems(inherited) == ["b"]
    assert [owner["name"] for owner in owners_of(inherited)] == ["z-old"]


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
    orphan = target(tls("edge/a"), merge("edge/a"))
    invalid = merge(called="x", name=1)
    assert ("delete", "edge/merged") in actions(plan(orphan, invalid))


def test_a_missing_crd_deletes_nothing():
    old = target(tls("edge/a"), merge("edge/a"))
    result = plan_for("cert-merge", {}, [old])
    assert (result.changes, reasons(result)) == ((), ["MissingKind"])
    assert "manifests --crds" in result.problems[0].message


def test_a_failed_list_deletes_nothing():
    old = target(tls("edge/a"), merge("edge/a"))
    result = plan_for("cert-merge", {}, Failing([old], SERVED, plurals=["certmerges"]))
    assert (result.changes, reasons(result)) == ((), ["ReadFailed"])


LISTING = merge("edge/b", "edge/a", "edge/absent")
LISTED = [tls("edge/b"), tls("edge/a")]


def test_the_status_is_written_after_the_target():
    result = plan(*LISTED, LISTING)
    assert ready(result, LISTING) == (True, "Merged")
    assert result.changes[1].after == (Ref.of(target(*LISTED, LISTING)),)


def test_the_status_says_if_the_target_cannot_be_written():
    fallbacks = plan(*LISTED, LISTING).fallbacks
    assert ready(Plan(fallbacks), LISTING) == (False, "WriteFailed")


def test_the_status_says_if_an_outdated_target_is_paused():
    paused = stored(target(*LISTED, LISTING), **PAUSED) | {"data": {}}
    assert ready(plan(*LISTED, LISTING, paused), LISTING) == (False, "Paused")


def test_the_status_names_the_merged_sources_and_then_settles():
    made = target(*LISTED, LISTING)
    result = plan(*LISTED, LISTING, made)
    assert ready(result, LISTING) == (True, "Merged")
    with_status = after(result, LISTING)
    assert with_status["status"]["items"] == ["edge/a", "edge/b"]
    assert plan(*LISTED, with_status, made).changes == ()
