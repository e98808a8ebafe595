"""Restarts on the real server, beside Kubernetes' own controllers. The test plays the kubelet.

`make churn` runs the seeded test for longer.
"""

import json
import os
import random
import threading
from collections import Counter

import pytest

from reconcilers.builtin.restart.rollouts import DEPLOYMENT, WORKLOADS
from reconcilers.model.objects import RESTARTED_AT, Kind, Ref, annotations_of, labels_of, namespace_of, new
from tests.rig.cluster import wait_for
from tests.rig.mirroring import holder
from tests.rig.objects import ACCOUNT, b64
from tests.rig.proxy import proxied, status
from tests.rig.scenario import run_here
from tests.rig.workloads import key_of, restarted_at, workload

IS_LONG = os.environ.get("CHURN") == "long"
AT_ONCE = 2
POD = Kind("v1", "Pod")
MADE_BY_CONTROLLERS = (POD, Kind("apps/v1", "ReplicaSet"), Kind("apps/v1", "ControllerRevision"))
CONTROLLERS = ("deployment-controller", "replicaset-controller", "statefulset-controller", "daemonset-controller")
RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


class Site:
    """Four namespaces have a workload each, and the first has two. Each uses the key k of a Secret of its own name."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.paths = ["team-0/a", "team-0/b", "team-1/a", "team-2/a", "team-3/a"]
        self.changes = Counter()
        self.restarts = Counter()
        self.faults = []
        self._rolling = {}  # the restartedAt of each workload, until all its pods are ready with it
        self._loaded = {}  # by the uid of each pod that has started, the value that it read
        self._lock = threading.Lock()

        for kind in MADE_BY_CONTROLLERS:
            cluster.track(kind)
        cluster.create_all(new(Kind("v1", "Node"), name) for name in ("left", "right"))
        for name in sorted({path.split("/")[0] for path in self.paths}):
            cluster.namespace(name)
            cluster.create(new(ACCOUNT, "default", name))
        pod = {"tolerations": [{"operator": "Exists"}]}
        for number, path in enumerate(self.paths):
            uses = key_of(path.split("/")[1], "k")
            cluster.create_all([holder(path), workload(path, uses, kind=WORKLOADS[number % 3], pod=pod)])
        cluster.plane.start_controllers(*CONTROLLERS, flags=["--kube-api-qps=1000", "--kube-api-burst=1000"])

    def _pods(self):
        by_path = {path: [] for path in self.paths}
        for pod in self.cluster.list(POD):
            by_path[f"{namespace_of(pod)}/{labels_of(pod)['app']}"].append(pod)
        return by_path

    def _value(self, path):
        return self.cluster.fresh(holder(path))["data"]["k"]

    def start_pods(self):
        for path, pods in self._pods().items():
            for pod in pods:
                if pod["metadata"]["uid"] not in self._loaded:
                    self._loaded[pod["metadata"]["uid"]] = self._value(path)
                    url = f"{self.cluster.url_of(pod)}/status"
                    headers = {"Content-Type": "application/merge-patch+json"}
                    self.cluster.http.patch(url, json={"status": RUNNING}, headers=headers)  # it may be gone already

    def is_up_to_date(self):
        self.start_pods()
        for path, pods in self._pods().items():
            if [self._loaded.get(pod["metadata"]["uid"]) for pod in pods] != [self._value(path)] * 2:
                return False
        return True

    def disturb(self, chance):
        """Changes what a workload uses, or what it does not. That of the last workload is never changed."""
        path = chance.choice(self.paths)
        value = b64(str(chance.random()))
        if chance.random() < 0.5 and path != self.paths[-1]:
            self.changes[path] += 1
            self.cluster.patch(holder(path), {"data": {"k": value}})
        else:
            self.cluster.patch(holder(path), {"data": {"unused": value}, "metadata": {"annotations": {"at": value}}})

    def judge(self, request):
        """Forwards each restart, and judges it by the pods, which the reconciler never sees."""
        moment = restarted_at(json.loads(request.body)) if request.method == "PATCH" else None
        if not moment:
            return None
        *_, namespace, _, name = request.path.split("/")
        path = f"{namespace}/{name}"
        with self._lock:
            pods = self._pods()
            self._rolling = {each: at for each, at in self._rolling.items() if not self._all_have(at, pods[each])}
            answer = request.forward()
            if answer.code == 200:
                self.restarts[path] += 1
                if self.restarts[path] > self.changes[path]:
                    self.faults.append(f"{path} is restarted without cause")
                if len(self._rolling) >= AT_ONCE or any(each.startswith(f"{namespace}/") for each in self._rolling):
                    self.faults.append(f"{path} is restarted beside {sorted(self._rolling)}")
                self._rolling[path] = moment
        return answer

    def _all_have(self, moment, pods):
        have = [annotations_of(pod).get(RESTARTED_AT) for pod in pods if pod["metadata"]["uid"] in self._loaded]
        return len(pods) == 2 and have == [moment] * 2


@pytest.mark.parametrize("seed_number", range(5 if IS_LONG else 1))
def test_each_last_content_is_rolled_out_in_turn_however_often_the_process_is_killed(cluster, reconcile, seed_number):
    chance = random.Random(seed_number)
    site = Site(cluster)
    reconcile.configure({"restart": {"atOnce": AT_ONCE}}, interval="50ms")
    wait_for(site.is_up_to_date)
    run_here(reconcile)

    with proxied(reconcile, cluster, site.judge) as proxy:
        for _ in range(20 if IS_LONG else 7):  # in these rounds, the seed changes each workload's input
            with reconcile.started():
                for _ in range(chance.randint(4, 9)):
                    site.disturb(chance)
                    site.disturb(chance)
                    enough = len(proxy.requests) + chance.randint(1, 9)
                    wait_for(lambda enough=enough: len(proxy.requests) >= enough)
                    site.start_pods()
        with reconcile.started():
            wait_for(site.is_up_to_date)
    assert site.faults == []
    assert site.restarts.keys() == site.changes.keys() == set(site.paths[:-1])


def test_a_workload_that_cannot_be_written_leaves_its_turn_to_the_next(cluster, reconcile):
    def refuse_the_first(request):
        return status(403) if request.method == "PATCH" and request.path.endswith("/a") else None

    paths = ["default/a", "default/b", "default/c"]
    cluster.create_all([*map(holder, paths), *map(workload, paths)])
    reconcile.configure({"restart": None})
    run_here(reconcile)
    for path in paths:
        cluster.patch(holder(path), {"data": {"k": b64("renewed")}})
    with proxied(reconcile, cluster, refuse_the_first) as proxy:
        report = run_here(reconcile)
    assert [Ref.of(obj).path for obj in cluster.list(DEPLOYMENT) if restarted_at(obj)] == ["default/b"]
    assert [(problem.reason, problem.about.name) for problem in report.problems] == [
        ("WriteFailed", "a"),
        ("Waiting", "c"),
    ]
    assert len(proxy.sent("PATCH")) == 2


def test_a_settled_pass_reads_only_the_metadata_of_secrets(cluster, reconcile):
    ignored = holder("default/theirs", "never read", annotations={"reloader.stakater.com/ignore": "true"})
    cluster.create_all([holder("default/web", "read once"), ignored])
    cluster.create(workload("default/web", annotations={"secret.reloader.stakater.com/reload": ".*"}))
    reconcile.configure({"restart": {"reloader": True}})

    def values_read():
        with proxied(reconcile, cluster) as proxy:
            run_here(reconcile)
        answers = b"".join(answer.body for answer in proxy.answers)
        return [value for value in ("read once", "never read") if b64(value).encode() in answers]

    assert values_read() == ["read once"]
    assert values_read() == []
