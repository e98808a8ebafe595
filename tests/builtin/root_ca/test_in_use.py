"""Which served certificates keep a root from leaving a bundle."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from reconcilers.builtin.root_ca import in_use
from reconcilers.model.objects import CONFIG_MAP, SECRET, new
from reconcilers.sandbox.pki import Pair, issue
from tests.rig.bundles import SPACES, bundle, plan, published
from tests.rig.command import root_ca
from tests.rig.findings import reasons
from tests.rig.objects import b64, stored, tls_secret
from tests.rig.proxy import proxied, status
from tests.rig.scenario import run_here

KEY = ec.generate_private_key(ec.SECP256R1())
OLD, NEW = issue("Old", key=KEY), issue("New")
MIDDLE = issue("Middle", issuer=OLD)
LAPSED = issue("Lapsed", issuer=OLD, days=-1)


def leaf(issuer, **more):
    return issue("web", hosts=["web.example"], issuer=issuer, **more)


def serving(*chain, name="web"):
    return stored(tls_secret(name, "shop", Pair("".join(link.certificate for link in chain), "")))


def guarded(*pairs, **settings):
    return bundle(*(pair.certificate for pair in pairs), guardInUse=True, **settings)


@pytest.mark.parametrize(
    ("chain", "remaining", "stays"),
    [
        pytest.param([leaf(OLD)], [], True, id="signed by the root"),
        pytest.param([leaf(MIDDLE), MIDDLE], [], True, id="signed by an intermediate"),
        pytest.param([leaf(MIDDLE), OLD, NEW, MIDDLE], [], True, id="chain out of order"),
        pytest.param([leaf(MIDDLE)], [], False, id="intermediate is missing"),
        pytest.param([leaf(NEW), OLD], [], False, id="root is only appended"),
        pytest.param([leaf(issue("Old"))], [], False, id="signed by a namesake"),
        pytest.param([leaf(OLD, days=-1)], [], False, id="leaf has expired"),
        pytest.param([leaf(LAPSED), LAPSED], [], False, id="intermediate has expired"),
        pytest.param([leaf(no_ca := leaf(OLD)), no_ca], [], False, id="intermediate is no CA"),
        pytest.param([MIDDLE], [], False, id="a CA's own Secret"),
        pytest.param([Pair("junk", "")], [], False, id="no certificate"),
        pytest.param([leaf(OLD)], [issue("Old", key=KEY)], False, id="root is reissued"),
        pytest.param([leaf(OLD)], [issue("Old", key=KEY, days=-1)], True, id="reissued root has expired"),
        pytest.param([leaf(OLD)], [issue("Old")], True, id="successor has another key"),
        pytest.param([leaf(OLD)], [issue("Old", key=KEY, hosts=["no.ca"])], True, id="successor is no CA"),
        pytest.param([issue("client", group="no host names", issuer=OLD)], [], True, id="client certificate"),
        pytest.param([pinned := leaf(OLD)], [pinned], False, id="leaf is in the bundle"),
        pytest.param([leaf(OLD)], [issue("Renamed", key=KEY)], True, id="successor has another name"),
        pytest.param([leaf(MIDDLE), MIDDLE], [MIDDLE], False, id="intermediate is in the bundle"),
        pytest.param([leaf(OLD), issue("Old", key=KEY, issuer=NEW)], [], False, id="root is cross-signed"),
    ],
)
def test_a_root_stays_only_while_a_served_certificate_has_no_other(chain, remaining, stays):
    result = plan([*published(guarded(OLD, NEW)), serving(*chain)], guarded(NEW, *remaining))
    texts = {change.wanted["data"]["ca.crt"] for change in result.changes}
    assert ("InUse" in reasons(result)) == stays
    assert [OLD.certificate in text for text in texts] == [stays]


def test_a_successor_that_is_not_valid_yet_does_not_serve():
    early = datetime.now(UTC) - timedelta(days=2)
    state = [*published(guarded(OLD)), serving(leaf(OLD))]
    assert reasons(plan(state, guarded(issue("Old", key=KEY)), now=early)) == ["InUse"]


@pytest.mark.parametrize("adopt", [False, True])
def test_objects_that_will_not_be_ours_do_not_outnumber_the_copies(adopt):
    shop = {"include": ["shop"]}
    label = {"trust.cert-manager.io/bundle": "ca"}
    state = [*published(guarded(OLD, namespaces=shop)), serving(leaf(OLD))]
    state += (stored(new(CONFIG_MAP, "ca", name, data=None), labels=label) for name in ("lab", "kube-x"))
    assert reasons(plan(state, guarded(NEW, namespaces=shop), adopt=adopt)) == ["InUse"]


def test_renaming_the_instance_drops_no_root_that_is_in_use():
    former = [stored(c, labels={"reconcile/owner": "old.root-ca"}) for c in published(guarded(OLD, kind="Secret"))[3:]]
    assert reasons(plan([*SPACES, *former, serving(leaf(OLD))], guarded(NEW, kind="Secret"), adopt=True)) == ["InUse"]


def test_moving_over_from_trust_manager_drops_no_root_that_is_in_use():
    marks = {"reconcile/owner": None, "trust.cert-manager.io/bundle": "ca"}
    theirs = [stored(copy, labels=marks) for copy in published(guarded(OLD, kind="Secret"))[3:]]
    assert reasons(plan([*SPACES, *theirs, serving(leaf(OLD))], guarded(NEW, kind="Secret"))) == ["InUse"]


def test_a_namespace_that_is_too_large_to_check_keeps_the_root(monkeypatch):
    monkeypatch.setattr(in_use, "BUDGET", 100)
    result = plan([*published(guarded(OLD)), serving(leaf(NEW))], guarded(NEW))
    assert reasons(result) == ["TooLarge"]
    assert {change.wanted["data"]["ca.crt"] for change in result.changes} == {NEW.certificate + OLD.certificate}


def test_a_rotation_on_a_server_downloads_only_tls_secrets_and_its_own_copies(cluster, reconcile):
    def configure(*pairs):
        reconcile.configure(root_ca(kind="Secret", guardInUse=True, sources=[{"inline": p.certificate} for p in pairs]))

    web = cluster.create(tls_secret("web", "default", leaf(OLD)))
    cluster.create(new(SECRET, "company-ca", "kube-public", data={"password": b64("a stranger's")}))
    with proxied(reconcile, cluster) as proxy:
        configure(OLD, NEW)
        run_here(reconcile)
        configure(NEW)
        result = reconcile.once(code=1)
    assert sorted(result.reasons) == ["Conflict", "InUse"]
    assert cluster.get(SECRET, "company-ca", "default")["data"] == {"ca.crt": b64(NEW.certificate + OLD.certificate)}
    assert not [answer for answer in proxy.answers if b64("a stranger's").encode() in answer.body]
    cluster.patch(web, {"data": tls_secret("web", "default", leaf(NEW))["data"]})
    run_here(reconcile)
    assert cluster.get(SECRET, "company-ca", "default")["data"] == {"ca.crt": b64(NEW.certificate)}


def test_a_run_reports_a_root_that_went_unchecked_in_its_first_pass(cluster, reconcile):
    reconcile.configure(root_ca(sources=[{"inline": OLD.certificate}, {"inline": NEW.certificate}]))
    run_here(reconcile)
    reconcile.configure(root_ca(sources=[{"inline": NEW.certificate}]))
    with proxied(reconcile, cluster, lambda request: status(403) if request.path.endswith("/secrets") else None):
        report = run_here(reconcile)
    assert [(problem.severity, problem.reason) for problem in report.problems] == [("warning", "NotChecked")]
    assert cluster.copies()["default"] == {"ca.crt": NEW.certificate}
