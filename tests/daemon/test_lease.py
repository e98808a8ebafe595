import signal
import threading

from reconcilers.builtin.root_ca import RootCA
from reconcilers.model.objects import LEASE, NAMESPACE, new
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.proxy import proxied, status
from tests.rig.scenario import run_here

HELD = new(LEASE, "reconcile-default", "default", spec={"holderIdentity": "the-pod", "leaseDurationSeconds": 3600})


def configure(reconcile, duration, **settings):
    settings |= {"interval": "100ms", "lease": {"namespace": "default", "duration": duration}}
    reconcile.configure(root_ca(), **settings)
    reconcile.write("standby.yaml", settings | {"reconcilers": root_ca(name="standby-ca")})


def holder(cluster):
    return (cluster.fresh(HELD) or {"spec": {}})["spec"].get("holderIdentity")


def wait_for_renewals(cluster, *, more_than, seen):
    def has_seen_enough():
        seen.add(cluster.fresh(HELD)["spec"]["renewTime"])
        return len(seen) > more_than

    wait_for(has_seen_enough)


def test_only_the_leader_writes_and_a_standby_takes_over_from_a_dead_one(cluster, reconcile, ca):
    configure(reconcile, "4s")
    with reconcile.started(name="leader") as leader:
        wait_for(lambda: len(cluster.copies()) == 4)
        with reconcile.started("-c", "standby.yaml"):
            wait_for(lambda: f"is held by {holder(cluster)}" in reconcile.stderr())
            wait_for_renewals(cluster, more_than=8, seen=set())
            assert cluster.copies("standby-ca") == {}
            leader.kill()
            wait_for(lambda: len(cluster.copies("standby-ca")) == 4)
    assert cluster.fresh(HELD)["spec"]["leaseTransitions"] == 1


def test_a_leader_that_was_frozen_past_its_lease_carries_on(cluster, reconcile, ca):
    configure(reconcile, "3s")
    with reconcile.started() as leader:
        wait_for(lambda: len(cluster.copies()) == 4)
        leader.send_signal(signal.SIGSTOP)
        reconcile.once("-c", "standby.yaml")
        leader.send_signal(signal.SIGCONT)
        cluster.namespace("late")
        wait_for(lambda: "late" in cluster.copies())


def test_sigterm_and_the_end_of_once_release_the_lease(cluster, reconcile, ca):
    configure(reconcile, "1h")
    with reconcile.started() as leader:
        wait_for(lambda: holder(cluster))
        leader.terminate()
        assert (leader.wait(), holder(cluster)) == (0, "")
    assert ("update", "leases") in reconcile.once().writes
    assert (len(cluster.copies()), holder(cluster)) == (4, "")


def test_once_names_the_holder_and_a_dry_run_ignores_it(cluster, reconcile, ca):
    cluster.create(HELD)
    configure(reconcile, "15s", timeout="2s")
    refused = reconcile.once(code=1)
    assert (refused.reasons, refused.writes, "the-pod" in refused.stdout) == (["LeaseHeld"], [], True)
    assert all(request["objectRef"]["resource"] != "leases" for request in reconcile.dry_run().requests)


def test_once_waits_out_a_dead_holder_and_names_a_lease_that_it_cannot_have(cluster, reconcile, ca):
    cluster.create(HELD | {"spec": HELD["spec"] | {"leaseDurationSeconds": 1}})
    configure(reconcile, "6s")
    assert reconcile.once().report["summary"]["create"] == 4
    reconcile.configure(root_ca(), lease={"namespace": "absent"}, timeout="2s")
    assert "its namespace does not exist" in reconcile.once(code=1).stdout


def test_planning_that_holds_the_thread_does_not_starve_the_lease(cluster, reconcile, ca, monkeypatch):
    configure(reconcile, "3s")
    plan = RootCA.reconcile
    renewals = set()  # over all passes, so that only the first is slow

    def slow(self, view):
        wait_for_renewals(cluster, more_than=7, seen=renewals)
        return plan(self, view)

    monkeypatch.setattr(RootCA, "reconcile", slow)
    assert (run_here(reconcile).problems, len(cluster.copies())) == ([], 4)


def test_a_leader_that_cannot_renew_stops_writing(cluster, reconcile, ca):
    cluster.create_all(new(NAMESPACE, f"team-{number}") for number in range(10))
    configure(reconcile, "3s", concurrency=1)
    writing = threading.Event()
    refusals = []

    def cut_off_the_lease(request):
        if request.method == "POST" and "configmaps" in request.path:
            writing.set()
            wait_for(lambda: len(refusals) > 5)  # polls come every sixth of the duration, so it has run out by then
        elif writing.is_set() and "leases" in request.path:
            refusals.append(request)
            return status(403)
        return None

    with proxied(reconcile, cluster, cut_off_the_lease):
        assert reconcile.once(code=1).reasons == ["LeaseLost"]
    assert len(cluster.copies()) == 1
