"""`interval: auto`. The rests are checked on a made-up clock, so nothing is timed."""

import asyncio
import math

import pytest

from reconcilers.clusters.fleet import Fleet, Recall
from reconcilers.daemon.pace import FleetPace, JobPaces, Pace
from reconcilers.engine.job_pass import Effort
from reconcilers.engine.scheduling import Run
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.gate import Gate
from reconcilers.model.objects import CONFIG_MAP, new
from reconcilers.plan.changes import Job
from reconcilers.startup.options import Options
from reconcilers.startup.setup import prepare
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.fleets import ARGO, argo
from tests.rig.proxy import Answer, proxied, status

CA = Job("eu", "root-ca")
MIRROR = Job("eu", "mirror")


@pytest.mark.parametrize(
    ("efforts", "rest"),
    [
        pytest.param([Effort(0.01)], 2, id="a small cluster"),
        pytest.param([Effort(0.5)], 10, id="twenty passes"),
        pytest.param([Effort(4)], 30, id="a large cluster"),
        pytest.param([Effort(0.5), Effort(None)], 10, id="a pass that writes says nothing"),
        pytest.param([Effort(0.01, is_strained=True)], 30, id="a failed read"),
        pytest.param([Effort(0.5), Effort(9, is_strained=True), Effort(None)], 10, id="after a failed read"),
    ],
)
def test_the_rest_follows_the_last_pass_that_wrote_nothing(efforts, rest):
    pace = Pace()
    for effort in efforts:
        pace.note(effort, now=100)
    assert pace.due_at == 100 + rest


def paces_after(ca_seconds, mirror_seconds):
    paces = JobPaces()
    paces.follow([CA, MIRROR])
    paces.note(CA, Effort(ca_seconds), now=0)
    paces.note(MIRROR, Effort(mirror_seconds), now=0)
    return paces


def test_jobs_that_are_nearly_due_start_together():
    paces = paces_after(ca_seconds=0.5, mirror_seconds=0.6)
    assert paces.due(set(), now=9) == set()
    assert paces.due(set(), now=10) == {CA, MIRROR}


def test_a_quick_job_does_not_hurry_a_slow_one():
    assert paces_after(ca_seconds=0.1, mirror_seconds=1).due(set(), now=16) == {CA}


def test_another_clusters_job_starts_none_early_and_comes_half_a_second_later_at_the_soonest():
    elsewhere = Job("us", "root-ca")
    paces = JobPaces()
    paces.follow([CA, elsewhere])
    paces.note(CA, Effort(0.01), now=0)
    paces.note(elsewhere, Effort(0.01), now=0.25)
    assert paces.begin_due(set(), now=2) == {CA}
    assert paces.pause({CA}, now=2) == 0.5
    assert paces.begin_due({CA}, now=2.25) == set()
    assert paces.begin_due({CA}, now=2.5) == {elsewhere}


def test_a_job_in_a_pass_is_not_due():
    assert paces_after(ca_seconds=0.1, mirror_seconds=1).due({CA}, now=16) == set()


def test_a_job_that_is_gone_is_forgotten():
    paces = paces_after(ca_seconds=0.1, mirror_seconds=1)
    paces.follow([])
    assert paces.pause(set(), now=0) == math.inf


def test_the_registries_are_read_at_their_own_pace_and_all_entries_asked_at_the_longest():
    pace = FleetPace()
    assert pace.recall(now=1) is Recall.NOTHING
    pace.note_finding(Recall.NOTHING, Effort(0.25), now=1)
    assert [pace.recall(now) for now in (5, 6, 31)] == [Recall.ENTRIES, Recall.IDENTITIES, Recall.NOTHING]


def efforts_of_a_run(reconcile):
    setup = prepare(Options(config=reconcile.folder / "config.yaml", kubeconfig=reconcile.folder / "kubeconfig"))
    gate = Gate(dry_run=False)
    efforts = []

    async def run():
        fleet = Fleet(Logins())
        async with fleet.for_run(setup.config, setup.endpoints, gate, set(), patient=True) as clusters:
            await Run(setup.scope, gate, on_pass=lambda _, effort: efforts.append(effort)).settle(clusters.clients)
        await fleet.aclose()

    asyncio.run(run())
    return efforts


def test_only_a_pass_that_writes_nothing_is_measured_and_a_conflict_is_no_strain(cluster, reconcile, ca):
    cluster.create(new(CONFIG_MAP, "company-ca", "default", data={"ca.crt": "a tenant's own"}))
    writing, settled = efforts_of_a_run(reconcile)
    assert writing == Effort(None, is_strained=False)
    assert settled.seconds > 0
    assert not settled.is_strained


@pytest.mark.parametrize("answer", [status(403), Answer(429, b"{}", {"Retry-After": "0"})], ids=["refused", "429"])
def test_a_failed_read_or_a_request_to_slow_down_is_a_strain(cluster, reconcile, ca, answer):
    reconcile.once()
    answers = [answer]
    with proxied(reconcile, cluster, lambda _: answers.pop() if answers else None):
        [effort] = efforts_of_a_run(reconcile)
    assert effort.is_strained


def test_the_loop_serves_a_new_namespace_and_says_nothing_new_while_settled(cluster, reconcile, ca):
    cluster.create(new(CONFIG_MAP, "company-ca", "default", data={"ca.crt": "a tenant's own"}))
    reconcile.configure(root_ca(), interval="auto")
    with reconcile.started("-o", "json"):
        wait_for(reconcile.runs)
        cluster.namespace("shop")
        wait_for(lambda: "shop" in reconcile.stdout())
        logged = reconcile.stderr()
        seen = len(reconcile.runs())
        reconcile.new_requests()
        wait_for(lambda: len(reconcile.runs()) > seen)
        assert reconcile.stderr() == logged
        assert {request["verb"] for request in reconcile.new_requests()} == {"list"}


def test_a_cluster_that_joins_is_served(cluster, seed, reconcile, ca):
    reconcile.configure(root_ca(), clusters={"main": {}}, discover=[ARGO], interval="auto")
    cluster.namespace("argocd")
    with reconcile.started("-o", "json"):
        wait_for(reconcile.runs)
        cluster.create(argo("eu", seed))
        wait_for(seed.copies)
    assert seed.copies().keys() >= {"default", "kube-system"}


def test_a_cron_job_takes_auto_for_every_minute(reconcile, ca):
    reconcile.configure(root_ca(), interval="auto")
    assert "schedule: '* * * * *'" in reconcile("manifests", "--mode", "cronjob").stdout


@pytest.mark.parametrize("slip", [{"interval": "automatic"}, {"timeout": "auto"}])
def test_only_an_interval_can_be_auto(reconcile, ca, slip):
    reconcile.configure(root_ca(), **slip)
    assert next(iter(slip)) in reconcile("manifests", code=2).stderr
