"""A root that is in use stays in the copies that have it, from one pass to the next."""

import pytest

from reconcilers.formats.certificates import find_certificates
from reconcilers.model.objects import data_value
from reconcilers.sandbox.pki import issue
from tests.rig.command import root_ca
from tests.rig.findings import blamed, results
from tests.rig.objects import namespace, tls_secret

OLD, IDLE, NEW, EVIL = map(issue, ("Old", "Idle", "New", "Evil"))
SERVED = tls_secret("web", "shop", issue("web", hosts=["web.example"], issuer=OLD))
IN_USE = [("InUse", None)]


def publish(world, *roots, **settings):
    world.configure(root_ca(sources=[{"inline": root.certificate} for root in roots], **settings))
    return world.settle()


def trusted(world):
    """Gives the names of the roots in each namespace's copy."""
    copies = {ref.namespace: obj for ref, obj in world.clusters["default"].items() if ref.name == "company-ca"}
    return {
        name: " ".join(root.subject.removeprefix("CN=") for root in find_certificates(data_value(copy, "ca.crt")))
        for name, copy in copies.items()
    }


def everywhere(world):
    [names] = set(trusted(world).values())
    return names


@pytest.fixture
def refused(world):
    world.failing = ["secrets"]
    world.failing_code = 403
    return world


@pytest.mark.parametrize("settings", [{}, {"kind": "Secret", "pkcs12": {}}, {"compare": "metadata"}])
def test_the_root_in_use_stays_beside_the_new_until_nothing_needs_it(world, settings):
    world.put(SERVED)
    publish(world, OLD, IDLE, **settings)
    assert (blamed(publish(world, NEW, **settings)), everywhere(world)) == (IN_USE, "New Old")
    world.edit("Secret shop/web", None)
    assert (blamed(world.settle()), everywhere(world)) == ([], "New")
    assert "kept-roots" not in str(world.clusters)


def test_a_kept_root_goes_into_no_other_copy_and_is_not_outnumbered(world):
    world.put(SERVED)
    publish(world, OLD)
    publish(world, NEW)
    world.put(*(namespace(f"late-{number}") for number in range(9)))
    [problem] = world.settle().problems
    assert {name for name, roots in trusted(world).items() if roots == "New Old"} == {"blog", "ops", "shop"}
    assert "A new namespace gets it only if" in problem.message
    assert "A pod needs guardInUse: true" in problem.message


def test_a_kept_root_outlasts_a_run_in_which_only_new_copies_were_written(world):
    world.put(SERVED)
    publish(world, OLD)
    old_copies = dict(world.clusters["default"])
    world.put(*(namespace(f"late-{number}") for number in range(9)))
    publish(world, NEW)
    world.clusters["default"] |= old_copies
    assert (blamed(world.settle()), trusted(world)["shop"]) == (IN_USE, "New Old")


def test_a_root_that_a_tenant_adds_is_removed_with_no_list_of_secrets(world):
    publish(world, OLD)
    world.put(tls_secret("evil", "shop", issue("evil", hosts=["evil.example"], issuer=EVIL)))
    world.edit("ConfigMap shop/company-ca", {"data": {"ca.crt": OLD.certificate + EVIL.certificate}})
    world.failing = ["secrets"]
    assert (blamed(world.settle()), everywhere(world)) == ([], "Old")


@pytest.mark.parametrize("failing", [[], ["secrets"]])
def test_a_tenants_forged_record_keeps_no_root(world, failing):
    publish(world, OLD)
    world.failing = failing
    world.failing_code = 403
    [evil] = find_certificates(EVIL.certificate.encode())
    forged = {"annotations": {"reconcile/kept-roots": evil.fingerprint}}
    world.put(tls_secret("evil", "shop", issue("evil", hosts=["evil.example"], issuer=EVIL)))
    world.edit("ConfigMap shop/company-ca", {"metadata": forged, "data": {"ca.crt": EVIL.certificate}})
    assert (blamed(world.settle()), everywhere(world)) == ([], "Old")


def test_an_intermediate_that_stays_keeps_its_root(world):
    middle = issue("Middle", issuer=OLD)
    world.put(tls_secret("web", "shop", issue("web", hosts=["web.example"], issuer=middle)))
    publish(world, OLD, middle, IDLE)
    publish(world, NEW)
    assert sorted(everywhere(world).split()) == ["Middle", "New", "Old"]


def test_false_removes_a_root_at_once_even_one_that_was_kept(world):
    world.put(SERVED)
    publish(world, OLD)
    publish(world, NEW)
    assert (blamed(publish(world, NEW, guardInUse=False)), everywhere(world)) == ([], "New")


def test_without_the_right_to_look_a_root_goes_with_a_warning_if_another_remains(refused):
    publish(refused, OLD, NEW)
    refused.configure(root_ca(sources=[{"inline": NEW.certificate}]))
    assert blamed(refused.dry_run()) == [("NotChecked", None)]
    assert (blamed(refused.settle()), everywhere(refused)) == ([], "New")


def test_without_the_right_to_look_the_last_root_stays_beside_the_new(refused):
    publish(refused, OLD)
    assert (blamed(publish(refused, NEW)), everywhere(refused)) == (IN_USE, "New Old")
    assert (blamed(publish(refused, OLD)), everywhere(refused)) == ([], "Old")


def test_an_expired_root_goes_with_no_list_of_secrets(world):
    publish(world, issue("Expired", days=-1))
    world.failing = ["secrets"]
    assert (blamed(publish(world, NEW)), everywhere(world)) == ([], "New")


@pytest.mark.parametrize(
    ("code", "guard"),
    [
        pytest.param(500, None, id="server error by default"),
        pytest.param(500, True, id="server error with the guard"),
        pytest.param(403, True, id="refused with the guard"),
    ],
)
def test_a_list_that_fails_keeps_the_root_and_publishes_the_rest(world, code, guard):
    publish(world, OLD, IDLE)
    world.failing = ["secrets"]
    world.failing_code = code
    assert blamed(publish(world, IDLE, NEW, guardInUse=guard)) == [("ReadFailed", None)]
    assert everywhere(world) == "Idle New Old"
    world.failing = []
    assert (blamed(world.settle()), everywhere(world)) == ([], "Idle New")


@pytest.mark.parametrize(("guard", "result"), [(None, "planned"), (True, "held")])
def test_only_the_outright_guard_holds_the_deletion_of_a_copy_with_a_root_in_use(world, guard, result):
    world.put(SERVED)
    publish(world, OLD)
    bundle = {"sources": [{"inline": NEW.certificate}], "namespaces": {"selector": "team"}, "guardInUse": guard}
    world.configure(root_ca(**bundle))
    assert results(world.dry_run())["ConfigMap ops/company-ca"] == ("delete", result)


def test_explain_sees_that_one_copy_keeps_its_root(world):
    world.put(SERVED)
    publish(world, OLD)
    publish(world, NEW)
    assert world.explain("cm/company-ca", "shop").startswith("as wanted")


@pytest.mark.parametrize(("source", "reason"), [("opps", "BadSource"), ("ops", "NoMatch")])
def test_a_selector_in_a_namespace_that_does_not_exist_removes_no_root(world, source, reason):
    publish(world, OLD, IDLE)
    world.configure(
        root_ca(sources=[{"inline": OLD.certificate}, {"configMap": {"namespace": source, "selector": "a"}}])
    )
    assert blamed(world.settle()) == [(reason, None)]
    assert everywhere(world) == ("Old Idle" if reason == "BadSource" else "Old")
