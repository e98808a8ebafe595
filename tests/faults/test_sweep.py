"""Fails each request of the scenario in turn, in each way.

`make sweep` runs all of it. Otherwise it runs a sample that the commit seeds, or that SWEEP_SEED does.
"""

import json
import os
import random
import re
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from reconcilers.builtin.root_ca.published import KEPT_ROOTS
from reconcilers.config import catalog
from reconcilers.formats.certificates import find_certificates
from reconcilers.kube import retrying
from reconcilers.model.objects import CONFIG_MAP, ROLE, new
from reconcilers.report.json import render_json
from tests.rig.objects import ACCOUNT
from tests.rig.proxy import DROP, Answer, proxied, status
from tests.rig.scenario import RECONCILERS, arrange, leave_behind, rights, run_here, state

WHOLE = os.environ.get("SWEEP") == "all"
PLUGIN = """
from reconcilers.api import Patch, Reconciler, Want

class Badges(Reconciler):
    key = "badges"
    manages = ["v1/ConfigMap"]
    patches = ["v1/Namespace"]

    async def reconcile(self, view):
        for namespace in await view.list("v1/Namespace", labels="ca"):
            metadata = {"name": "badge", "namespace": namespace["metadata"]["name"]}
            data = {"ca": namespace["metadata"]["labels"]["ca"]}
            badge = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
            yield Want(badge, source=namespace)
            yield Patch(namespace, {"metadata": {"annotations": {"badge": data["ca"]}}}, after=[badge])
"""
WITH_PLUGIN = RECONCILERS | {"badges": {"clusters": ["master"]}}


@cache
def sample_seed():
    """Each commit tries other faults, and one commit always tries the same."""
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=Path(__file__).parent, capture_output=True, text=True)
    return os.environ.get("SWEEP_SEED", head.stdout.strip())


@pytest.fixture
def plugin(reconcile):
    catalog.RECONCILERS.load([reconcile.write("badges.py", PLUGIN)])
    yield
    catalog.RECONCILERS.load([])


def lose_the_answer(request):
    request.forward()
    return DROP


FAULTS = {
    "500": lambda request: status(500),
    "403": lambda request: status(403),
    "dropped connection": lambda request: DROP,
    "200 with HTML": lambda request: Answer(200, b"<html>Sign in</html>", {"Content-Type": "text/html"}),
    "200 that is no list": lambda request: Answer(200, b'{"items": [], "message": "sign in"}'),
    "lost answer": lose_the_answer,
}


@contextmanager
def watched(reconcile, clusters, victim=None, fault=None):
    """Gives the requests seen, each as (what it is, how often it has been sent).

    From the victim on, each request like it fails, or the retries would hide the fault.
    """
    seen, counts, lock = [], Counter(), threading.Lock()

    def meddler(cluster):
        def meddle(request):
            what = (cluster.name, request.method, request.target, request.name)
            with lock:
                counts[what] += 1
                seen.append((what, counts[what]))
            return fault(request) if victim and what == victim[0] and counts[what] >= victim[1] else None

        return meddle

    master, seed = clusters
    with proxied(reconcile, master, meddler(master)), proxied(reconcile, seed, meddler(seed)):
        yield seen


def revoked(before, final):
    """A binding whose change failed, once those who lose access are out."""
    same_role = final and final["roleRef"] == before["roleRef"]
    staying = [subject for subject in before["subjects"] if same_role and subject in final["subjects"]]
    return {key: value for key, value in before.items() if key != "subjects"} | (
        {"subjects": staying} if staying else {}
    )


def roots_in(copy):
    return set(find_certificates(copy["data"]["ca.crt"].encode())) if copy else set()


def deletions(requests):
    return {what for what, _ in requests if what[1] == "DELETE"}


def once(reconcile):
    return {}


def reviewed(reconcile):
    """Every fourth change is struck out of the review."""
    report = json.loads(render_json(run_here(reconcile, dry_run=True)))
    del report["changes"][::4]
    return {"reviewed": reconcile.write("plan.json", json.dumps(report))}


def prune(reconcile):
    leave_behind(reconcile)
    return {"leftovers": True, "only": list(WITH_PLUGIN)}


def victims_among(clean, mode, fault):
    victims = sorted(request for request in clean if fault != "lost answer" or request[0][1] != "GET")
    if mode is prune:  # it lists and discovers some ninety kinds and groups alike, most of which hold nothing of ours
        victims = [v for v in victims if v[0][1] != "GET" or re.search(OF_INTEREST, v[0][2])]
    return victims if WHOLE else random.Random(f"{sample_seed()} {fault}").sample(victims, 2 if mode is once else 1)


OF_INTEREST = r"^/apis$|^/api/v1$|rbac|certmerge|/(namespaces|configmaps|secrets|pods)\b"
ACTIONS = {once: {"create", "update", "replace", "delete"}, prune: {"update", "delete"}}
ACTIONS[reviewed] = ACTIONS[once]


@pytest.mark.usefixtures("plugin")
@pytest.mark.parametrize("mode", [once, reviewed, prune])
@pytest.mark.parametrize("faults", [[fault] for fault in FAULTS] if WHOLE else [list(FAULTS)], ids="/".join)
def test_no_fault_loses_anything_or_grants_too_much(cluster, seed, reconcile, monkeypatch, mode, faults):
    monkeypatch.setattr(retrying, "FIRST_BACKOFF", 0)
    clusters = cluster, seed

    def finished():
        """A review holds back for good, so a plain run ends its work."""
        assert run_here(reconcile, **({} if mode is reviewed else options)).problems == []
        return state(*clusters)

    arrange(*clusters, reconcile, WITH_PLUGIN)
    before, options = state(*clusters), mode(reconcile)
    with watched(reconcile, clusters) as clean:
        report = run_here(reconcile, **options)
    final, settled, usual = state(*clusters), finished(), {problem.reason for problem in report.problems}
    assert usual == ({"NotReviewed", "NoProject"} if mode is reviewed else set())
    assert len({job.reconciler for job, _ in report.outcomes}) == (5 if mode is prune else len(WITH_PLUGIN))
    assert {outcome.change.action for _, outcome in report.outcomes} == ACTIONS[mode]
    lasting = {key for key in before.keys() & final.keys() if before[key].get("roleRef") == final[key].get("roleRef")}

    cases = [(fault, victim) for fault in faults for victim in victims_among(clean, mode, fault)]
    for case in cases:
        fault, victim = case
        for each in clusters:
            each.reset()
        arrange(*clusters, reconcile, WITH_PLUGIN)
        options = mode(reconcile)
        with watched(reconcile, clusters, victim, FAULTS[fault]) as seen:
            report = run_here(reconcile, **options)
        during, reasons = state(*clusters), {problem.reason for problem in report.problems}
        assert victim in seen or victim[1] > 1  # how many passes a job takes depends on who else is faster
        assert "InternalError" not in reasons, case
        assert report.failed or during == final or "NotListed" in reasons, case
        assert deletions(seen) <= deletions(clean), case
        assert lasting <= during.keys(), case
        for key, obj in during.items():
            if KEPT_ROOTS in (obj["metadata"]["annotations"] or {}):  # it is not known whether an old root is in use
                assert "kubernetes.io%2Ftls" in victim[0][2], (case, key)
                assert roots_in(obj) == roots_in(before.get(key)) | roots_in(final[key]), (case, key)
                continue
            possible = [each[key] | {"status": None} for each in (before, final) if key in each]
            if "subjects" in before.get(key, ()):
                possible.append(revoked(before[key], final.get(key)) | {"status": None})
            assert obj | {"status": None} in possible, (case, key)
        assert rights(during) <= rights(before) | rights(final), case
        assert finished() == settled, case
    print(f"{mode.__name__}, {'/'.join(faults)}: {len(cases)} requests failed in turn")


def slipped(cluster, reconcile):
    """Settles some stateful objects. Then one source goes, one loses its label, and a selector gets a typo."""

    def configure(selector, *rules, **more):
        orders = {"name": "orders", "for": "v1/ServiceAccount", "selector": "order", "templates": ["orders.yaml"]}
        teams = {"name": "teams", "selector": selector, "templates": ["teams.yaml"]}
        section = {"kinds": ["v1/ConfigMap"], "rules": [orders | {"ignore": ["data"]}, teams, *rules], **more}
        reconcile.configure({"generate": section | {"clusters": ["master"]}})

    for number in range(5):
        cluster.namespace(f"team-{number}", env="prod" if number else "stage")
    order = {"labels": {"order": "db"}}
    deleted, unlabelled, _ = cluster.create_all(new(ACCOUNT, name, "team-0", meta=order) for name in "abc")
    cluster.create(new(ROLE, "former", "team-0", meta=order))
    reconcile.write("orders.yaml", new(CONFIG_MAP, "${{ source.metadata.name }}"))
    reconcile.write("teams.yaml", new(CONFIG_MAP, "team"))
    former = {"name": "former", "for": str(ROLE), "selector": "order", "templates": ["orders.yaml"], "ignore": ["data"]}
    configure("env in (prod,stage)", former)
    assert run_here(reconcile).problems == []
    cluster.delete(deleted)
    cluster.patch(unlabelled, {"metadata": {"labels": None}})
    configure("env in (prd,stage)", retired=["former"])


def test_no_fault_in_looking_for_a_source_deletes_more(cluster, seed, reconcile, monkeypatch):
    def planned_deletions(report):
        due = (outcome.change for _, outcome in report.outcomes if outcome.result == "planned")
        return {change.ref.path for change in due if change.action == "delete"}

    monkeypatch.setattr(retrying, "FIRST_BACKOFF", 0)
    slipped(cluster, reconcile)
    with watched(reconcile, (cluster, seed)) as clean:
        report = run_here(reconcile, dry_run=True)
    assert planned_deletions(report) == {"team-0/a"}
    assert [problem.reason for problem in report.problems] == ["TooManyDeletes", "Leftover", "Leftover"]
    unselected = {urlsplit(target).path for (_, _, target, _), _ in clean if "labelSelector" not in target}
    assert {"/api/v1/serviceaccounts", "/api/v1/namespaces", f"/apis/{ROLE.api_version}/roles"} <= unselected

    cases = [(fault, victim) for fault in FAULTS if fault != "lost answer" for victim in sorted(clean)]
    for fault, victim in cases:
        with watched(reconcile, (cluster, seed), victim, FAULTS[fault]):
            report = run_here(reconcile, dry_run=True)
        assert planned_deletions(report) <= {"team-0/a"}, (fault, victim)
        assert report.failed, (fault, victim)
        assert "InternalError" not in {problem.reason for problem in report.problems}, (fault, victim)
    print(f"looking for sources: {len(cases)} requests failed in turn")
