"""A webhook or a list that does not answer costs a few waits, and delays no revocation."""

import asyncio
from collections import Counter

import pytest

from reconcilers.engine.applying import Progress, apply_plan
from reconcilers.engine.outcomes import Outcome
from reconcilers.engine.silences import ENOUGH
from reconcilers.model.objects import CONFIG_MAP, EVENT, NAMESPACE, ROLE_BINDING, SECRET, Ref, name_of, new
from reconcilers.plan.changes import Change
from reconcilers.plan.guard import Guard
from reconcilers.plan.plans import Plan
from reconcilers.sandbox.pki import issue
from tests.rig.generating import Generating, manifest
from tests.rig.objects import POLICY, tls_secret
from tests.rig.proxy import proxied, status
from tests.rig.silent import HOOKED, silent_webhook

DENY = manifest(POLICY, "spec: {podSelector: {}}")
DEVS = manifest(ROLE_BINDING, "roleRef: {kind: ClusterRole, name: edit}\nsubjects: [{kind: Group, name: devs}]")


class Writer:
    """Stands in for the server. The writes of which `is_hooked` holds get no answer, and take longer."""

    def __init__(self, is_hooked):
        self.tried = []
        self._is_hooked = is_hooked

    async def make(self, change):
        self.tried.append(change)
        if not self._is_hooked(change):
            return [Outcome(change, "done")]
        await asyncio.sleep(0)
        return [Outcome(change, "failed", unanswered=True)]


def changes(namespaces, each=1, kind=CONFIG_MAP, action="create", **more):
    refs = [Ref.to(kind, f"object-{number}", namespace) for namespace in namespaces for number in range(each)]
    return [Change(action, ref, **more) for ref in refs]


def apply(planned, is_hooked, concurrency=4):
    writer = Writer(is_hooked)
    outcomes = asyncio.run(apply_plan(Plan(tuple(planned)), writer, Guard(10**9), concurrency, Progress()))
    return writer.tried, outcomes


MANY = [f"team-{number}" for number in range(60)]


@pytest.mark.parametrize("concurrency", [1, 4, 16])
def test_no_write_starts_once_enough_have_had_no_answer(concurrency):
    tried, outcomes = apply(changes(MANY), lambda _: True, concurrency)
    assert len(tried) == max(ENOUGH, concurrency - 1)
    assert Counter(outcome.result for outcome in outcomes) == {"failed": 60}
    assert len({outcome.problem for outcome in outcomes if outcome.problem}) == 1


def test_other_kinds_and_other_actions_go_on():
    others = [*changes(MANY, kind=SECRET), *changes(["a", "b"], each=10, action="update")]
    _, outcomes = apply([*changes(MANY), *others], lambda change: change not in others)
    assert [outcome.change for outcome in outcomes if outcome.result == "done"] == others


def test_one_namespaces_webhook_costs_only_that_namespace():
    _, outcomes = apply(changes(["a", "hooked", "z"], each=30), lambda change: change.ref.namespace == "hooked")
    done = Counter(outcome.change.ref.namespace for outcome in outcomes if outcome.result == "done")
    assert done == {"a": 30, "z": 30}
    [problem] = {outcome.problem for outcome in outcomes if outcome.problem}
    assert "in the namespace hooked" in problem.message


def test_every_revocation_is_tried():
    tried, _ = apply(changes(MANY, action="update", revokes=True), lambda _: True)
    assert len(tried) == 60


def test_over_many_passes_every_namespace_has_its_turn():
    tried = set()
    for _ in range(500):  # one that is left out by chance has odds below 1 in 10^17
        tried.update(change.ref.namespace for change in apply(changes(MANY), lambda _: True)[0])
    assert tried == set(MANY)


@pytest.fixture
def hooked(cluster):
    names = [f"team-{number}" for number in range(25)]
    cluster.create_all(new(NAMESPACE, name, meta={"labels": {"team": name, **HOOKED}}) for name in names)
    return names


def test_a_write_behind_a_silent_webhook_gets_one_try(cluster, reconcile, hooked):
    Generating(cluster, reconcile).configure(DENY)
    with silent_webhook(cluster, "networkpolicies"):
        result = reconcile.once(code=1)
    tries = [request["objectRef"] for request in result.requests if request["verb"] == "create"]
    namespaces = [ref["namespace"] for ref in tries if ref["resource"] == "networkpolicies"]
    assert len(set(namespaces)) == len(namespaces) < len(hooked)
    assert Counter(change[1] for change in result.changes) == {"failed": len(hooked)}
    assert result.reasons == ["WriteFailed"] * (len(namespaces) + 1)


def test_renewals_of_a_secret_are_no_revocations_and_the_webhook_is_named(cluster, reconcile, hooked):
    source = cluster.create(tls_secret("web", "default", issue("web")))
    copying = {"secret": {"namespace": "default", "name": "web"}, "namespaces": {"selector": "team"}}
    reconcile.configure({"mirror": {"rules": [copying]}})
    reconcile.once()
    cluster.patch(source, {"data": tls_secret("web", "default", issue("web"))["data"]})
    with silent_webhook(cluster, "secrets", ["UPDATE"]):
        result = reconcile.once(code=1)
    assert result.writes.count(("patch", "secrets")) < len(hooked)
    assert "the admission webhook silent.example.com did not answer" in result.stdout


def test_an_error_whose_port_varies_makes_no_second_event(cluster, reconcile):
    cluster.namespace("shop", team="shop", **HOOKED)
    Generating(cluster, reconcile).configure(DENY)
    with silent_webhook(cluster, "networkpolicies", seconds=10, resets=True):
        first, second = reconcile.once(code=1), reconcile.once(code=1)
    assert first.report["problems"] != second.report["problems"]
    assert len(cluster.list(EVENT, labelSelector="reconcile/owner")) == 1


DEAD_CONVERTER = status(500, "conversion webhook for networking.k8s.io/v1, Kind=NetworkPolicy failed: timeout")


@pytest.mark.parametrize("trouble", [lambda request: request.hang(), lambda _: DEAD_CONVERTER], ids=["hangs", "fails"])
def test_a_kind_that_cannot_be_listed_costs_one_wait_and_holds_back_no_other(cluster, reconcile, trouble):
    gone = cluster.namespace("gone", team="gone")
    cluster.namespace("stays", team="stays")
    Generating(cluster, reconcile).configure(DENY + DEVS)
    reconcile.once()
    cluster.patch(gone, {"metadata": {"labels": {"team": None}}})
    reconcile.write("config.yaml", (reconcile.folder / "config.yaml").read_text() + "timeout: 3s\n")

    with proxied(reconcile, cluster, lambda r: trouble(r) if r.path.endswith("/networkpolicies") else None) as proxy:
        result = reconcile.once(code=1)
    assert result.reasons == ["ReadFailed"]
    assert result.changes == [("delete", "done", "gone", "web")]
    assert sum(request.path.endswith("/networkpolicies") for request in proxy.requests) == 1
    assert list(map(name_of, cluster.list(POLICY))) == ["web", "web"]
