import signal
import threading

import pytest

from reconcilers.daemon.schedule import Schedule
from reconcilers.model.objects import CONFIG_MAP, new
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.proxy import proxied


def test_the_beat_is_jittered_and_never_longer_than_the_interval():
    schedule = Schedule()
    pauses = set()
    for _ in range(50):
        schedule.begin(30, 0)
        schedule.begin(3600, 0)
        pauses.add(schedule.pause([30, 3600], 2))
    assert len(pauses) > 1
    assert all(25 <= pause <= 28 for pause in pauses)
    assert schedule.is_due(30, now=100)
    assert not schedule.is_due(3600, now=100)
    assert schedule.pause([30, 3600], now=100) == 3


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_loop_follows_namespaces_and_sources(cluster, reconcile, ca, stop):
    with reconcile.started("--interval", "100ms", "-o", "json") as loop:
        wait_for(reconcile.runs)
        cluster.namespace("late")
        rotated = issue("Next").certificate
        reconcile.write("ca.pem", rotated)
        wait_for(lambda: list(cluster.copies().values()) == [{"ca.crt": rotated}] * 5)
        loop.send_signal(stop)
        assert loop.wait() == 0
    assert reconcile.runs()[0]["summary"]["create"] == 4


def test_the_loop_logs_each_change_and_each_problem_once(cluster, reconcile, ca):
    cluster.create(new(CONFIG_MAP, "company-ca", "default"))
    with reconcile.started("--interval", "50ms", "-o", "json"):
        wait_for(lambda: len(reconcile.runs()) >= 3)
    lines = [line.split(" ", 1)[1] for line in reconcile.stderr().splitlines()]
    assert len(lines) == 4
    assert lines[0] == "info created ConfigMap kube-node-lease/company-ca (root-ca on default)"
    assert lines[3].startswith("error Conflict (root-ca on default): ConfigMap default/company-ca: ")


@pytest.mark.parametrize(("mode", "code"), [pytest.param((), 0, id="loop"), pytest.param(("--once",), 1, id="once")])
def test_sigterm_finishes_the_write_under_way_and_starts_no_other(cluster, reconcile, ca, mode, code):
    reconcile.configure(root_ca(), concurrency=1)
    release = threading.Event()

    def delay(request):
        if request.method == "POST":
            release.wait()

    with proxied(reconcile, cluster, delay) as proxy, reconcile.started(*mode, "-vv", "-o", "json") as process:
        wait_for(lambda: proxy.sent("POST"))
        process.terminate()
        wait_for(lambda: "stopping" in reconcile.stderr())
        release.set()
        assert process.wait() == code
    assert len(proxy.sent("POST")) == len(cluster.copies()) == 1
    assert reconcile.runs()[0]["summary"]["create"] == 1


def test_sigterm_does_not_wait_for_a_read(cluster, reconcile, ca):
    reconcile.configure(root_ca(), timeout="1h")
    with proxied(reconcile, cluster, lambda request: request.hang()) as proxy, reconcile.started() as loop:
        wait_for(lambda: proxy.requests)
        loop.terminate()
        assert loop.wait(60) == 0
    assert "error" not in reconcile.stderr()
