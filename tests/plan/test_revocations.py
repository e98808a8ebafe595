"""What counts as a revocation, and that a pause which holds one back is an error. In memory."""

import pytest

from reconcilers.model.intents import Grounds, Patch, Presentation, Prune, Trust, Want
from reconcilers.model.objects import CLUSTER_ROLE, CONFIG_MAP, ROLE, SECRET, Ref, new
from reconcilers.model.ownership import Claim
from reconcilers.plan.draft import Draft
from reconcilers.plan.observed import Observed
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import kind_of
from tests.rig.command import root_ca
from tests.rig.findings import blamed, reasons, results
from tests.rig.keeping import binding, generate, load_plugin
from tests.rig.objects import PAUSED, POLICY, b64, stored, tls_secret

CLAIM = Claim("default.test")
OLD_ROOT = issue("Old Root")
NEW_ROOT = issue("New Root")
LEAF = issue("web", hosts=["web.example"], issuer=OLD_ROOT)
RENEWED = issue("web", hosts=["web.example"], issuer=NEW_ROOT)


def devs(*groups, **more):
    return binding(*groups, in_namespace="shop", **more)


def role(*verbs):
    return new(ROLE, "reader", "shop", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": list(verbs)}])


def aggregate(*labels):
    selectors = [{"matchLabels": {label: "true"}} for label in labels]
    return new(CLUSTER_ROLE, "all", aggregationRule={"clusterRoleSelectors": selectors})


def policy(meta=None, **spec):
    return new(POLICY, "deny", "shop", meta=meta or {}, spec={"podSelector": {}, **spec})


def secret(**data):
    return new(SECRET, "keys", "shop", type="Opaque", data={key: b64(text) for key, text in data.items()})


def config_map(**data):
    return new(CONFIG_MAP, "note", "shop", data=data)


def with_issuer(pair, root):
    obj = tls_secret("web", "shop", pair)
    return obj | {"data": obj["data"] | {"ca.crt": b64(root.certificate)}}


def plan(live, *intents):
    observed = Observed()
    for obj in live:
        observed.add(kind_of(obj), [obj], metadata_only=False)
    draft = Draft(observed, CLAIM)
    for intent in intents:
        draft.add(intent)
    return draft.finish()


def paused(obj):
    return stored(obj, labels=CLAIM.marks, **PAUSED)


REVOKING_UPDATES = {
    "a subject goes": (devs("a", "b"), devs("a")),
    "a subject gives way to another": (devs("a"), devs("b")),
    "the role changes": (devs("a"), devs("a", role="view")),
    "a verb goes": (role("get", "list"), role("get")),
    "a wildcard is narrowed": (role("*"), role("get")),
    "an aggregated role goes": (aggregate("a", "b"), aggregate("a")),
    "a policy is narrowed": (policy(ingress=[{}]), policy()),
    "a policy is widened": (policy(), policy(ingress=[{}])),
    "a key goes": (secret(a="1", b="2"), secret(a="1")),
    "a root leaves a ConfigMap": (config_map(ca=OLD_ROOT.certificate), config_map(ca=NEW_ROOT.certificate)),
    "a root leaves a Secret": (secret(bundle=OLD_ROOT.certificate), secret(bundle=NEW_ROOT.certificate)),
    "a root leaves, and the pair beside it stays": (with_issuer(LEAF, OLD_ROOT), with_issuer(LEAF, NEW_ROOT)),
}
OTHER_UPDATES = {
    "a subject comes": (devs("a"), devs("a", "b")),
    "a verb comes": (role("get"), role("get", "list")),
    "a verb gives way to a wildcard": (role("get"), role("*")),
    "a policy gets a label": (policy(), policy({"labels": {"tier": "base"}})),
    "a value is rotated": (secret(a="1"), secret(a="2")),
    "a certificate is renewed": (tls_secret("web", "shop", LEAF), tls_secret("web", "shop", RENEWED)),
    "a certificate is renewed by another issuer": (with_issuer(LEAF, OLD_ROOT), with_issuer(RENEWED, NEW_ROOT)),
    "a ConfigMap's leaf is renewed": (config_map(crt=LEAF.certificate), config_map(crt=RENEWED.certificate)),
    "a self-signed pair is renewed": (tls_secret("web", "shop", OLD_ROOT), tls_secret("web", "shop", NEW_ROOT)),
    "a root comes": (config_map(ca=OLD_ROOT.certificate), config_map(ca=OLD_ROOT.certificate + NEW_ROOT.certificate)),
    "a root moves to another key": (config_map(a=OLD_ROOT.certificate), config_map(b=OLD_ROOT.certificate)),
    "a ConfigMap loses a key": (config_map(a="1", b="2"), config_map(a="1")),
}


@pytest.mark.parametrize("name", REVOKING_UPDATES)
def test_a_paused_update_that_revokes_is_an_error(name):
    live, wanted = REVOKING_UPDATES[name]
    assert reasons(plan([paused(live)], Want(wanted, verbatim=True))) == ["NotRevoked", "Paused"]


@pytest.mark.parametrize("name", OTHER_UPDATES)
def test_any_other_paused_update_is_a_warning(name):
    live, wanted = OTHER_UPDATES[name]
    assert reasons(plan([paused(live)], Want(wanted, verbatim=True))) == ["Paused"]


@pytest.mark.parametrize(
    "obj",
    [devs("a"), role("get"), policy(), secret(a="1"), config_map(ca=OLD_ROOT.certificate)],
    ids=lambda obj: obj["kind"],
)
def test_a_paused_deletion_of_access_or_keys_is_an_error(obj):
    live = paused(obj)
    assert reasons(plan([live], Prune([live], "gone"))) == ["NotRevoked", "Paused"]


def test_a_paused_deletion_of_anything_else_is_a_warning():
    live = paused(config_map(text="hello"))
    assert reasons(plan([live], Prune([live], "gone"))) == ["Paused"]


def test_a_ca_copy_counts_although_its_content_was_not_read():
    live = paused(config_map())
    assert "NotRevoked" in reasons(plan([live], Prune([live], "gone", grounds=Grounds(holds_roots=True))))


def test_in_a_bundle_any_certificate_counts_as_a_root():
    wanted = Want(config_map(ca=NEW_ROOT.certificate), verbatim=True, presentation=Presentation(trust=Trust()))
    assert "NotRevoked" in reasons(plan([paused(config_map(ca=LEAF.certificate))], wanted))


def test_a_patch_of_somebody_elses_binding_counts_too():
    live = stored(devs("a", "b"), **PAUSED)
    assert "NotRevoked" in reasons(plan([live], Patch(live, {"subjects": devs("a")["subjects"]})))


def test_a_revocation_that_waits_for_a_paused_object_names_that_object():
    old = stored(secret(a="1"), labels=CLAIM.marks)
    successor = paused(config_map(text="old"))
    result = plan(
        [old, successor],
        Want(config_map(text="new"), verbatim=True),
        Prune([old], "renamed", after=(Ref.of(successor),)),
    )
    [error] = [problem for problem in result.problems if problem.reason == "NotRevoked"]
    assert error.about == Ref.of(old)
    assert "ConfigMap shop/note" in error.message


def test_a_generated_binding_that_loses_a_subject_under_a_pause_is_an_error(world):
    generate(world, binding("${{ source.metadata.labels.team }}"), namespaces={"selector": "team"})
    world.edit("RoleBinding shop/devs", {"metadata": PAUSED})
    world.edit("Namespace shop", {"metadata": {"labels": {"team": "others"}}})
    assert ("NotRevoked", "RoleBinding shop/devs") in blamed(world.dry_run())


def test_a_plugins_paused_policy_that_is_no_longer_wanted_is_an_error(world):
    load_plugin(
        world,
        """
        reads = ["v1/Namespace"]
        manages = ["networking.k8s.io/v1/NetworkPolicy"]

        async def reconcile(self, view):
            for namespace in await view.list("v1/Namespace", labels="team"):
                obj = within(namespace, "NetworkPolicy", "deny", "networking.k8s.io/v1", spec={"podSelector": {}})
                yield Want(obj, source=namespace)
        """,
    )
    world.configure({"mine": None})
    world.settle()
    world.edit("NetworkPolicy shop/deny", {"metadata": PAUSED})
    world.edit("Namespace shop", {"metadata": {"labels": {"team": None}}})
    assert ("NotRevoked", "NetworkPolicy shop/deny") in blamed(world.dry_run())


def test_one_pause_does_not_stop_prune(world):
    world.configure(root_ca(name="former-ca"))
    world.settle()
    world.configure(root_ca())
    world.settle()
    world.edit("ConfigMap shop/company-ca", {"metadata": PAUSED})
    world.configure(root_ca(namespaces={"exclude": ["shop"]}))
    assert ("NotRevoked", "ConfigMap shop/company-ca") in blamed(world.dry_run())
    assert results(world.prune())["ConfigMap blog/former-ca"] == ("delete", "planned")
