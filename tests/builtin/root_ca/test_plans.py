"""root-ca as state in, plan out."""

import pytest

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import CONFIG_MAP, SECRET, new
from reconcilers.sandbox.pki import issue
from tests.rig.bundles import OTHER, ROOT, SPACES, bundle, plan, published
from tests.rig.command import root_ca
from tests.rig.findings import actions, reasons
from tests.rig.memory import Failing, created
from tests.rig.objects import DELETING, b64, namespace, stored
from tests.rig.proxy import proxied

DESCRIBED = {"annotations": {"kubernetes.io/description": ""}}


def test_a_copy_holds_exactly_the_bundle_and_is_owned_by_its_namespace():
    [change] = plan(SPACES[:1], bundle(key="root.pem", labels={"team": "pki"})).changes
    assert change.body["data"] == {"root.pem": ROOT.certificate}
    assert change.body["metadata"]["labels"] == {
        "team": "pki",
        "app.kubernetes.io/managed-by": "reconcile",
        "reconcile/owner": "default.root-ca",
    }
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": "shop", "uid": "uid-shop"}
    assert change.body["metadata"]["ownerReferences"] == [owner | {"controller": True, "blockOwnerDeletion": False}]


@pytest.mark.parametrize(
    ("text", "differs"),
    [
        pytest.param(OTHER, True, id="another root"),
        pytest.param(OTHER + ROOT.certificate, False, id="ours among others"),
        pytest.param("", True, id="empty"),
    ],
)
def test_a_yielded_copy_is_a_difference_while_it_lacks_one_of_the_certificates(text, differs):
    theirs = stored(new(CONFIG_MAP, "kube-root-ca.crt", "shop", data={"ca.crt": text}), **DESCRIBED)
    [problem] = plan([SPACES[0], theirs], bundle(name="kube-root-ca.crt")).problems
    assert (problem.reason, problem.differs) == ("Yielded", differs)


def test_only_a_bundle_that_is_still_configured_and_chooses_nothing_is_held():
    spaces = [namespace(f"team-{number}") for number in range(5)]
    state = spaces + created(plan(spaces, bundle(), bundle(name="old")))
    result = plan(state, bundle(namespaces={"selector": "env=prdo"}), retired=["old"])
    assert ({path.partition("/")[2] for _, path in actions(result)}, reasons(result)) == ({"old"}, ["TooManyDeletes"])
    assert len(actions(plan(state, bundle(namespaces={"include": ["team-0"]})))) == 4


def test_a_conflict_in_a_terminating_namespace_is_no_error():
    theirs = stored(new(CONFIG_MAP, "ca", "shop"))
    assert [reasons(plan([namespace("shop", **meta), theirs])) for meta in ({}, DELETING)] == [["Conflict"], []]


def test_published_copies_need_nothing():
    result = plan(published())
    assert (result.changes, result.problems, len(result.unchanged)) == ((), (), 3)


@pytest.mark.parametrize(
    ("namespaces", "chosen"),
    [
        ({}, ["kube-x", "lab", "shop"]),
        ({"include": ["s*", "lab"]}, ["lab", "shop"]),
        ({"exclude": ["kube-*"]}, ["lab", "shop"]),
        ({"selector": "env in (prod,stage)"}, ["shop"]),
        ({"selector": "!env"}, ["kube-x"]),
        ({"include": ["l*", "s*"], "exclude": ["shop"], "selector": "env"}, ["lab"]),
    ],
)
def test_namespaces_are_chosen_and_the_others_lose_their_copy(namespaces, chosen):
    assert actions(plan(SPACES, bundle(namespaces=namespaces))) == [("create", f"{name}/ca") for name in chosen]
    unchosen = sorted({"kube-x", "lab", "shop"} - set(chosen))
    assert actions(plan(published(), bundle(namespaces=namespaces))) == [("delete", f"{n}/ca") for n in unchosen]


@pytest.mark.parametrize(
    ("damage", "meta", "field"),
    [
        pytest.param({"data": {"ca.crt": "junk"}}, {}, ("data", "ca.crt"), id="edited"),
        pytest.param({"data": {"ca.crt": ROOT.certificate, "extra": ""}}, {}, ("data", "extra"), id="added key"),
        pytest.param({"binaryData": {"extra": "AA=="}}, {}, ("binaryData", "extra"), id="added binary key"),
        pytest.param({}, {"ownerReferences": None}, ("metadata", "ownerReferences"), id="lost owner"),
    ],
)
def test_a_damaged_copy_is_repaired(damage, meta, field):
    [copy] = created(plan(SPACES[:1]))
    [change] = plan([SPACES[0], stored(copy | damage, **meta)]).changes
    assert (change.action, [edit.path for edit in change.fields()]) == ("update", [field])


def test_a_label_that_leaves_the_configuration_leaves_the_copies():
    [copy] = created(plan(SPACES[:1], bundle(labels={"a": "1", "b": "2"})))
    [change] = plan([SPACES[0], stored(copy, labels={"theirs": "3"})], bundle(labels={"b": "2"})).changes
    assert change.payload["metadata"]["labels"] == {"a": None}


def test_it_yields_to_the_kubernetes_publisher_with_one_warning_even_with_adopt():
    theirs = [stored(new(CONFIG_MAP, "kube-root-ca.crt", name), **DESCRIBED) for name in ("shop", "lab")]
    result = plan(SPACES + theirs, bundle(name=None), adopt=True)
    assert actions(result) == [("create", "kube-x/kube-root-ca.crt")]
    [warning] = result.problems
    assert warning.reason == "Yielded"
    assert "2 namespaces" in warning.message


def test_a_copy_that_the_kubernetes_publisher_took_over_is_never_deleted():
    taken = [stored(copy, **DESCRIBED) for copy in created(plan(SPACES, bundle(name=None)))]
    assert plan(SPACES + taken, bundle(name=None, namespaces={"include": []})).changes == ()
    assert actions(plan(published() + taken, retired=["kube-root-ca.crt"])) == []


@pytest.mark.parametrize(
    ("name", "changes", "problems"),
    [
        pytest.param("kube-root-ca.crt", 1, [], id="Kubernetes' name"),
        pytest.param("ca", 0, ["Conflict"], id="another name"),
    ],
)
def test_only_an_unmarked_kube_root_ca_is_adopted_unasked(name, changes, problems):
    result = plan([SPACES[0], stored(new(CONFIG_MAP, name, "shop"))], bundle(name=name))
    assert (len(result.changes), reasons(result)) == (changes, problems)


def test_a_terminating_namespace_gets_nothing_and_loses_nothing():
    leaving = [stored(space, **DELETING) for space in SPACES]
    assert plan(leaving).changes == ()
    assert plan(leaving + created(plan(SPACES)), bundle(namespaces={"include": []})).changes == ()


def test_a_copy_in_a_namespace_that_was_not_listed_stays():
    assert plan(created(plan(SPACES))).changes == ()


def test_a_bundle_that_is_gone_stays_and_a_retired_one_goes():
    state = published(bundle(), bundle(name="old"))
    assert actions(plan(state)) == []
    assert actions(plan(state, retired=["old"])) == [("delete", f"{n}/old") for n in ("kube-x", "lab", "shop")]


def test_sources_of_every_sort_are_joined_in_order_without_repeats(tmp_path):
    one, two, three = (issue(name).certificate for name in "123")
    (tmp_path / "ca.pem").write_text(one)
    secret = stored(new(SECRET, "root", "pki", data={"ca.crt": b64(two + one)}))
    remote = stored(new(CONFIG_MAP, "root", "pki", binaryData={"old": b64(three)}))
    sources = [
        {"inline": OTHER},
        {"secret": {"namespace": "pki", "name": "root"}},
        {"file": str(tmp_path / "ca.pem")},
        {"configMap": {"namespace": "pki", "name": "root", "key": "old", "cluster": "eu"}},
    ]
    [change] = plan([SPACES[0], secret], bundle(sources=sources), others={"eu": Snapshot([remote])}).changes
    assert change.body["data"] == {"ca.crt": OTHER + two + one + three}


def test_a_source_is_never_overwritten_by_its_own_bundle():
    original = stored(new(CONFIG_MAP, "ca", "shop", data={"ca.crt": OTHER, "notes": "keep"}))
    settings = bundle(sources=[{"configMap": {"namespace": "shop", "name": "ca"}}])
    assert actions(plan([*SPACES, original], settings, adopt=True)) == [("create", "kube-x/ca"), ("create", "lab/ca")]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"file": "absent.pem"}, "file absent.pem): it does not exist"),
        ({"file": "."}, "is a directory"),
        ({"secret": {"namespace": "pki", "name": "absent"}}, "Secret pki/absent, key ca.crt): it does not exist"),
        ({"secret": {"namespace": "pki", "name": "root", "key": "typo"}}, "no such key"),
        ({"secret": {"namespace": "pki", "name": "root"}}, "private key"),
        ({"inline": " "}, "empty"),
    ],
)
def test_a_bad_source_freezes_its_bundle_and_no_other(source, words):
    secret = stored(new(SECRET, "root", "pki", data={"ca.crt": b64(ROOT.key)}))
    broken = bundle(sources=[{"inline": OTHER}, source], namespaces={"include": ["shop"]})
    result = plan([*published(), secret], broken, bundle(name="next", namespaces={"include": ["lab"]}))
    assert (actions(result), reasons(result)) == ([("create", "lab/next")], ["BadSource"])
    assert words in result.problems[0].message


def test_a_source_that_cannot_be_read_freezes_its_bundle_and_no_other():
    unreadable = bundle(sources=[{"secret": {"namespace": "pki", "name": "root"}}], namespaces={"include": []})
    result = plan(Failing(published(), plurals=["secrets"]), unreadable, bundle(name="next"))
    assert ({action for action, _ in actions(result)}, reasons(result)) == ({"create"}, ["ReadFailed"])


def test_a_bundle_over_one_mebibyte_is_refused_once():
    huge = "".join(issue(f"Root {number}").certificate for number in range(2400))
    result = plan(SPACES, bundle(sources=[{"inline": huge}]))
    assert (result.changes, reasons(result)) == ((), ["TooLarge"])


@pytest.mark.parametrize(
    ("days", "drop", "kept", "problems"),
    [
        pytest.param(-1, False, True, ["Expired"], id="expired"),
        pytest.param(-1, True, False, [], id="expired and dropped"),
        pytest.param(29, True, True, ["ExpiresSoon"], id="expires in 29 days"),
        pytest.param(31, False, True, [], id="expires in 31 days"),
    ],
)
def test_a_certificate_near_or_past_its_expiry_is_a_warning_unless_it_is_dropped(days, drop, kept, problems):
    aging = issue("Aging", days=days).certificate
    result = plan(SPACES[:1], bundle(sources=[{"inline": OTHER + aging}], dropExpired=drop))
    assert result.changes[0].body["data"]["ca.crt"] == (OTHER + aging if kept else OTHER)
    assert reasons(result) == problems


def test_dropping_the_last_certificate_is_an_error_and_changes_nothing():
    result = plan(published(), bundle(sources=[{"inline": issue("Old", days=-1).certificate}], dropExpired=True))
    assert (result.changes, reasons(result)) == ((), ["BadSource"])


def test_a_large_bundle_gets_a_hint_unless_it_is_compared_by_metadata():
    large = [{"inline": "".join(issue(f"Root {number}").certificate for number in range(160))}]
    assert reasons(plan(SPACES, bundle(sources=large))) == ["LargeBundle"]
    assert reasons(plan(SPACES, bundle(sources=large, compare="metadata"))) == []


def test_comparing_metadata_downloads_no_copy_yet_repairs_every_edit(cluster, reconcile, ca):
    edits = {
        "edited": {"data": {"ca.crt": "junk"}},
        "added": {"data": {"more": ""}},
        "binary": {"binaryData": {"more": "AA=="}},
        "removed": {"data": {"ca.crt": None}},
        "untracked": {"data": {"ca.crt": "junk"}, "metadata": {"managedFields": [{}]}},
    }
    for name in (*edits, "labelled"):
        cluster.namespace(name)
    reconcile.once()
    reconcile.configure(root_ca(compare="metadata"))
    assert reconcile.once().report["summary"]["update"] == 10
    for name, edit in (edits | {"labelled": {"metadata": {"labels": {"a": "b"}}}}).items():
        cluster.patch(new(CONFIG_MAP, "company-ca", name), edit)
    assert {namespace for _, _, namespace, _ in reconcile.once().changes} == set(edits)
    assert list(cluster.copies().values()) == [{"ca.crt": ca}] * 10

    cluster.destroy(cluster.get(CONFIG_MAP, "company-ca", "untracked"))  # with no managedFields it is always fetched
    reconcile.once()
    with proxied(reconcile, cluster) as proxy:
        assert reconcile.settled().report["summary"]["unchanged"] == 10
    assert (len(proxy.answers), any(b"BEGIN" in answer.body for answer in proxy.answers)) == (2, False)
    reconcile.write("ca.pem", OTHER)
    assert "removes certificate CN=Test Root" in reconcile.once().stdout
    assert list(cluster.copies().values()) == [{"ca.crt": OTHER}] * 10
