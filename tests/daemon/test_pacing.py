"""Each job goes at its own pace. A slow cluster here is one that waits for an Event, so nothing is timed."""

import asyncio
import json
import resource
import subprocess
import threading
from contextlib import contextmanager
from itertools import chain

import pytest

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.config.file import select_jobs
from reconcilers.config.reading import read_config
from reconcilers.engine.scheduling import Run
from reconcilers.engine.scope import Scope
from reconcilers.kube.gate import Gate
from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, new
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.doors import Door
from tests.rig.items import binding, item, policy
from tests.rig.objects import stored
from tests.rig.proxy import Answer, proxied


@contextmanager
def stalled(reconcile, cluster):
    go = threading.Event()
    with proxied(reconcile, cluster, lambda request: go.wait() and None) as proxy:
        try:
            yield go, proxy
        finally:
            go.set()


def jobs(report):
    return [(job["cluster"], job["reconciler"]) for job in report["jobs"]]


def test_the_loop_serves_one_cluster_while_another_is_silent_and_starts_no_job_twice(cluster, seed, reconcile, ca):
    reconcile.configure(root_ca(), interval="100ms", timeout="5m")
    with stalled(reconcile, seed) as (go, proxy), reconcile.started("-o", "json"):
        for name in ("first", "second"):
            cluster.namespace(name)
            wait_for(lambda name=name: name in cluster.copies() and name in reconcile.stdout())
        assert set(chain.from_iterable(map(jobs, reconcile.runs()))) == {("master", "root-ca")}
        assert len(proxy.requests) == len({request.target for request in proxy.requests}) == 2
        go.set()
        wait_for(lambda: any(len(jobs(report)) == 2 for report in reconcile.runs()))


def test_once_settles_each_cluster_at_its_own_pace_and_prints_one_line(cluster, seed, reconcile, ca):
    reconcile.configure(root_ca(), timeout="5m")
    reconcile.new_requests()
    with stalled(reconcile, seed) as (go, _), reconcile.started("--once", "-o", "json", "-vv") as once:
        wait_for(lambda: "a pass of root-ca on master\n" in reconcile.stderr())
        go.set()
        assert once.wait() == 0
    assert list(map(jobs, reconcile.runs())) == [[("master", "root-ca"), ("seed", "root-ca")]]


def test_only_a_cluster_that_moved_and_those_that_read_it_get_another_pass(cluster, seed, reconcile, ca):
    def lists_on_the_seed():
        cluster.namespace(f"team-{len(cluster.copies())}")
        with proxied(reconcile, seed) as proxy:
            reconcile.once()
        return sum(request.path.endswith("/configmaps") for request in proxy.requests)

    reconcile.once()
    assert lists_on_the_seed() == 1
    cluster.create(new(CONFIG_MAP, "root", "default", data={"ca.crt": ca}))
    reconcile.configure(root_ca(sources=[{"configMap": {"namespace": "default", "name": "root", "cluster": "master"}}]))
    assert lists_on_the_seed() == 2


@pytest.fixture
def two_intervals(reconcile, ca):
    """root-ca runs every 50 ms, and project-rbac every hour."""
    quick = {"root-ca": root_ca()["root-ca"] | {"interval": "50ms"}}
    reconcile.configure(quick | {"project-rbac": policy()}, interval="1h")


def test_a_reconciler_with_its_own_interval_leaves_the_others_as_they_last_reported(cluster, reconcile, two_intervals):
    door = Door()
    reconcile.once()
    cluster.create(item("orphan", team=""))
    with reconcile.started("-o", "json", "--listen", door.address):
        wait_for(lambda: "project-rbac" in reconcile.stdout())
        cluster.create(item())
        seen = len(reconcile.runs())
        wait_for(lambda: len(reconcile.runs()) > seen + 3)
        assert (jobs(reconcile.runs()[-1]), cluster.fresh(binding())) == ([("default", "root-ca")], None)
        assert [labels["reason"] for labels, _ in door.samples("reconcile_problems")] == ["NoProject"]
        assert len(door.samples("reconcile_job_complete")) == 2
        assert reconcile.stderr().count("NoProject") == 1


def test_the_flag_overrides_every_interval(cluster, reconcile, two_intervals):
    with reconcile.started("--interval", "50ms"):
        for name in "bc":
            cluster.create(item(name))
            wait_for(lambda name=name: cluster.fresh(binding(name)))


@pytest.fixture
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, before[1]), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_200_clusters_of_which_half_are_silent_need_fewer_than_1024_files(cluster, reconcile, ca, many_files):
    """They are made up, behind one gateway: only the client's sockets are under test."""
    names = [f"c{number:03}" for number in range(200)]
    release = threading.Event()
    healthy = set()

    def gateway(request):
        _, name, rest = request.path.split("/", 2)
        if name >= "c100":
            healthy.add(request.target)
        else:
            release.wait(120)
        items = [stored(new(NAMESPACE, "default"))] if rest.endswith("/namespaces") else []
        return Answer(200, json.dumps({"kind": "List", "items": items}).encode())

    bundles = [{"name": f"ca-{number}", "sources": [{"file": "ca.pem"}]} for number in range(8)]
    reconcile.configure({"root-ca": {"bundles": bundles}}, timeout="5m", clusters={n: {"context": n} for n in names})
    with proxied(reconcile, cluster, gateway) as proxy:
        config = reconcile.log_in()
        [door] = config["clusters"]
        [user] = config["users"]
        config["clusters"] = [{"name": n, "cluster": door["cluster"] | {"server": f"{proxy.url}/{n}"}} for n in names]
        config["contexts"] = [{"name": n, "context": {"cluster": n, "user": user["name"]}} for n in names]
        reconcile.write("kubeconfig", config)
        command = ["bash", "-c", 'ulimit -n 1024; exec "$0" --dry-run -o json', reconcile.executable]
        with subprocess.Popen(command, cwd=reconcile.folder, env=reconcile.env, stdout=subprocess.PIPE) as process:
            wait_for(lambda: len(healthy) == 100 * 10)
            release.set()
            report = json.load(process.stdout)
    assert (report["problems"], report["summary"]["create"]) == ([], 200 * 8)


def test_a_report_taken_the_moment_that_its_job_ends_counts_the_pass(reconcile, ca):
    """As when a pass is longer than the interval, so that the next beat is overdue."""
    config = read_config(reconcile.folder / "config.yaml").config
    scope = Scope(config, select_jobs(config, ()))
    run = Run(scope, Gate(dry_run=False))
    client = Snapshot([])
    client.was_throttled = False

    async def take_over():
        settling = asyncio.create_task(run.settle({"default": client}))
        while run.busy and not settling.done():
            await asyncio.sleep(0)
        return run.hand_over(scope.jobs), await settling

    assert [len(report.pass_seconds) for report in asyncio.run(take_over())] == [1, 0]
