"""These tests check that what one tenant writes costs only that tenant."""

from datetime import UTC, datetime, timedelta

import pytest

from reconcilers.builtin.cert_merge import choosing, sharing
from reconcilers.builtin.cert_merge.spec import CERT_MERGE, MAX_SOURCES
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import annotations_of, new
from reconcilers.sandbox.pki import Pair
from tests.rig.findings import reasons
from tests.rig.memory import created, plan_for
from tests.rig.merging import (
    BY_LABEL,
    OLDER,
    PROD,
    SERVED,
    SHARED,
    after,
    merge,
    pair_of,
    plan,
    ready,
    secret_actions,
    stems,
    target,
    tls,
)
from tests.rig.objects import DELETING, b64, namespace, stored

GATEWAY = merge(selector=BY_LABEL)
SHOP = tls("shop/web", **PROD, **SHARED)


def blob(kib, letter="x"):
    return Pair(letter * kib * 1024, "k")


def offered(path, patterns, pair=None):
    return tls(path, pair, **PROD, annotations={"reconcile/share-with": patterns})


def theirs(name, meta=None, **spec):
    """Gives a CertMerge of another tenant, in the namespace blog."""
    return stored(new(CERT_MERGE, name, "blog", spec=spec), **(meta or {}))


def errors(result):
    return sorted((problem.reason, problem.about.path) for problem in result.problems if problem.severity == "error")


def within(budget, *state):
    """Gives the plan with a budget of so many MiB for each namespace."""
    return plan_for("cert-merge", {"namespaceBudget": budget}, Snapshot(state, SERVED))


@pytest.mark.parametrize(
    "patterns",
    ["[" * 200_000, "edge," + "a," * 20_000, "edge," + "[" * 300, "edge," + ",".join(f"{n}*" for n in range(501))],
    ids=["brackets", "long", "one long pattern", "wildcards"],
)
def test_a_share_with_past_a_limit_shares_nothing(patterns):
    result = plan(GATEWAY, SHOP, offered("blog/odd", patterns))
    assert (errors(result), stems(created(result)[0])) == ([("BadAnnotation", "blog/odd")], ["web"])


def test_a_namespaces_older_secrets_use_its_allowance_first(monkeypatch):
    monkeypatch.setattr(sharing, "MAX_ENTRIES", 3)
    result = plan(GATEWAY, SHOP, offered("blog/a", "edge,x"), stored(offered("blog/b", "edge,y"), **OLDER))
    assert (errors(result), stems(created(result)[0])) == ([("BadAnnotation", "blog/a")], ["b", "web"])


def errors_when_shared_with(patterns):
    return errors(plan(merge("shop/web"), offered("shop/web", patterns), theirs("other", selector=BY_LABEL)))


@pytest.mark.parametrize("patterns", ["*", "edge", "e*e", "?dge", "[a-f]dge", "*ge", "Not a name, edge,", "edge*"])
def test_a_pattern_that_matches_the_namespace_shares_the_secret(patterns):
    assert ("NotAllowed", "edge/gateway") not in errors_when_shared_with(patterns)


@pytest.mark.parametrize(
    "patterns", ["edg", "edges", "e[", "edge blog", "^edge$", "[0-\uffee]dge", "[!e]*", ",", "edge?"]
)
def test_any_other_pattern_does_not_share_the_secret(patterns):
    assert ("NotAllowed", "edge/gateway") in errors_when_shared_with(patterns)


def problems_of_a_list(key, length):
    """Gives the problems of a CertMerge with so many entries under a key, of which none finds a source."""
    if key == "secretlist":
        entries = [{"name": f"s{number}", "namespace": "shop"} for number in range(length)]
    else:
        entries = BY_LABEL * length
    return plan(theirs("greedy", **{key: entries})).problems


@pytest.mark.parametrize("key", ["secretlist", "selector"])
def test_a_long_list_gives_few_problems(key):
    problems = problems_of_a_list(key, MAX_SOURCES)
    assert len(problems) == 20
    assert "more problems" in problems[-1].message


@pytest.mark.parametrize("key", ["secretlist", "selector"])
def test_a_list_past_the_limit_gives_one_problem(key):
    [problem] = problems_of_a_list(key, MAX_SOURCES + 1)
    assert problem.reason == "InvalidSpec"
    assert "2,500" in problem.message


def test_a_selector_is_charged_only_for_secrets_that_it_may_read_and_little_for_those_it_rules_out(monkeypatch):
    monkeypatch.setattr(choosing, "MAX_MATCHES", 10)
    not_dev = [{"labelselector": {"matchExpressions": [{"key": "env", "operator": "NotIn", "values": ["dev"] * 9}]}}]
    private = [tls(f"blog/private-{number}", pair_of("web"), **PROD) for number in range(100)]
    shared = [tls(f"blog/dev-{number}", pair_of("web"), labels={"env": "dev"}, **SHARED) for number in range(100)]
    result = plan(merge(selector=not_dev * 3), SHOP, *private, *shared)
    assert (errors(result), stems(created(result)[0])) == ([], ["web"])


def test_past_the_limit_of_matches_only_that_namespace_selects_nothing_new_and_it_still_renews(monkeypatch):
    old = theirs("old", OLDER, selector=BY_LABEL * 5)
    newer = theirs("newer", selector=BY_LABEL)
    lent = offered("shop/lent", "blog")
    web = tls("blog/web", **PROD)
    made = created(plan(lent, web, old, newer))
    monkeypatch.setattr(choosing, "MAX_MATCHES", 9)
    renewed = tls("blog/web", pair_of("new"), **PROD)
    result = plan(GATEWAY, SHOP, tls("shop/lent", **PROD), renewed, tls("blog/late", **PROD), old, newer, *made)
    assert errors(result) == [("TooLarge", "blog/newer")]
    assert [stems(after(result, each)) for each in made] == [["web"], ["late", "web"]]
    assert after(result, made[0])["data"]["web.key"] == renewed["data"]["tls.key"]


def test_a_lender_that_fills_the_borrowers_room_stops_no_renewal_and_no_withdrawal():
    merges = [merge(called=f"g{number}", name=f"g{number}", selector=BY_LABEL) for number in range(4)]
    made = created(plan(*merges, SHOP, offered("blog/grows", "edge"), offered("lab/leaves", "edge")))
    renewed = offered("shop/web", "edge", pair_of("new"))
    result = within(6, *merges, *made, renewed, offered("blog/grows", "edge", blob(900)), tls("lab/leaves", **PROD))
    assert errors(result) == [("TooLarge", "edge/g2"), ("TooLarge", "edge/g3")]
    for old in made:
        updated = after(result, old)
        assert stems(updated) == ["grows", "web"]
        assert updated["data"]["web.key"] == renewed["data"]["tls.key"]


def test_a_borrower_past_its_budget_still_loses_what_is_withdrawn():
    own = tls("edge/own", **PROD)
    made = target(GATEWAY, SHOP, own)
    flood = [tls(f"edge/flood-{n}", blob(500)) for n in range(2)]
    result = within(1, GATEWAY, tls("shop/web", **PROD), own, made, *flood)
    assert (errors(result), stems(after(result, made))) == ([("TooLarge", "edge/gateway")], ["own"])
    assert [expiry.name for expiry in result.expiries] == ["edge/own"]


def test_targets_are_made_only_as_far_as_they_can_be_read_again_and_those_that_exist_go_first():
    large = tls("blog/large", blob(900))
    merges = [theirs(f"m{n}", secretlist=[{"name": "large"}]) for n in range(5)]
    existing = target(large, merges[-1])
    result = within(6, GATEWAY, SHOP, large, *merges, existing)
    assert secret_actions(result) == [("create", "blog/m0"), ("create", "edge/merged")]
    assert errors(result) == [("TooLarge", f"blog/m{number}") for number in (1, 2, 3)]
    assert errors(within(6, GATEWAY, SHOP, large, *merges, existing, *created(result))) == errors(result)


def test_a_namespace_with_too_many_secrets_is_unread_and_loses_nothing():
    lent = offered("blog/lent", "edge")
    own = theirs("own", secretlist=[{"name": "lent"}])
    state = [GATEWAY, lent, own, *created(plan(GATEWAY, SHOP, lent, own))]
    flood = [tls(f"blog/flood-{n}", blob(500)) for n in range(2)]
    renewed = offered("shop/web", "edge", pair_of("new"))
    result = within(1, *state, renewed, *flood)
    assert (errors(result), secret_actions(result)) == ([("TooLarge", "blog/own")], [("update", "edge/merged")])
    assert (stems(after(result, state[-1])), ready(result, GATEWAY)) == (["lent", "web"], (True, "Merged"))


def test_a_namespace_with_too_many_cert_merges_keeps_its_targets():
    source = tls("blog/web")
    own = theirs("own", secretlist=[{"name": "web"}])
    flood = [theirs(f"flood-{n}", {"annotations": {"note": "x" * 100_000}}) for n in range(3)]
    result = within(1, GATEWAY, SHOP, source, own, target(source, own), *flood)
    assert (errors(result), secret_actions(result)) == ([("TooLarge", "blog")], [("create", "edge/merged")])


def test_one_huge_cert_merge_is_an_error_for_itself():
    source = tls("blog/web")
    own = theirs("own", secretlist=[{"name": "web"}])
    result = within(1, source, own, theirs("huge", secretlist=[{}] * 5000))
    assert (errors(result), secret_actions(result)) == ([("TooLarge", "blog/huge")], [("create", "blog/own")])


OLDER_NAMESAKE = stored(offered("blog/web", "edge"), **OLDER)


def test_a_served_source_keeps_its_place_against_an_older_one():
    result = plan(GATEWAY, SHOP, OLDER_NAMESAKE, target(GATEWAY, SHOP))
    assert (secret_actions(result), reasons(result)) == ([], ["KeyCollision"])


@pytest.mark.parametrize(
    ("rival", "gateway"),
    [
        pytest.param(tls("edge/web", **PROD), GATEWAY, id="in the owner's namespace"),
        pytest.param(OLDER_NAMESAKE, merge("blog/web", selector=BY_LABEL), id="listed by the owner"),
    ],
)
def test_a_served_source_gives_way_to_the_owners_choice(rival, gateway):
    made = target(GATEWAY, SHOP)
    assert after(plan(gateway, SHOP, rival, made), made)["data"]["web.key"] == rival["data"]["tls.key"]


def test_a_source_that_outgrows_the_room_keeps_its_last_pair_and_displaces_none():
    small = stored(offered("blog/a", "edge", blob(100)), **OLDER)
    other = offered("shop/b", "edge", blob(600))
    made = target(GATEWAY, small, other)
    grown = stored(offered("blog/a", "edge", blob(600)), **OLDER)
    result = plan(GATEWAY, grown, offered("shop/b", "edge", blob(600, "y")), made)
    data = after(result, made)["data"]
    assert (data["a.crt"], data["b.crt"]) == (made["data"]["a.crt"], b64(blob(600, "y").certificate))
    assert errors(result) == [("TooLarge", "edge/gateway")]
    assert "with their last pair: blog/a" in result.problems[0].message


def test_the_most_sources_with_long_names_fit_the_annotation_and_are_told_apart_later():
    lender = "n" * 63
    tiny = Pair("c", "k")
    many = [offered(f"{lender}/{number:0200}", "edge", tiny) for number in range(MAX_SOURCES + 1)]
    result = plan(GATEWAY, *many)
    [made] = created(result)
    assert (len(stems(made)), errors(result)) == (MAX_SOURCES, [("TooLarge", "edge/gateway")])
    assert sum(len(key + value) for key, value in annotations_of(made).items()) < 256 * 1024
    withdrawn = [stored(secret, annotations=None) for secret in many[:2]]
    assert stems(after(plan(GATEWAY, *withdrawn, made), made)) == stems(made)[2:]


def test_an_entry_that_matches_nothing_is_named_in_the_same_words_whatever_others_have():
    gateway = merge(selector=[*BY_LABEL, {"labelselector": {"matchLabels": {"env": "stgae"}}}])
    [problem] = plan(gateway, SHOP).problems
    assert (problem.severity, problem.reason) == ("warning", "NoMatch")
    assert "entry 2" in problem.message
    assert plan(gateway, SHOP, tls("blog/private", labels={"env": "stgae"})).problems == (problem,)


def test_a_merged_certificate_that_ends_soon_gets_a_warning():
    [expiry] = plan(GATEWAY, SHOP).expiries
    assert expiry.expires > datetime.now(UTC) + timedelta(days=31)
    assert reasons(plan(GATEWAY, SHOP, now=expiry.expires - timedelta(days=29))) == ["ExpiresSoon"]


TERMINATING = namespace("edge", **DELETING)


def test_in_a_terminating_namespace_a_lost_source_is_no_error():
    assert errors(plan(TERMINATING, GATEWAY, target(GATEWAY, SHOP))) == []


def test_in_a_terminating_namespace_an_unshared_key_is_still_taken_away():
    made = target(GATEWAY, SHOP)
    unshared = tls("shop/web", **PROD)
    assert stems(after(plan(TERMINATING, GATEWAY, unshared, made), made)) == []


def test_in_a_terminating_namespace_a_key_that_cannot_be_taken_away_is_an_error():
    immutable = target(GATEWAY, SHOP) | {"immutable": True}
    unshared = tls("shop/web", **PROD)
    assert errors(plan(TERMINATING, GATEWAY, unshared, immutable)) == [("Immutable", "edge/merged")]
