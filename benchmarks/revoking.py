"""Measures how long a revocation waits while the same job's creates hang in an admission webhook."""

import statistics
import time

from benchmarks.measuring import ROUNDS, bench
from reconcilers.model.objects import NAMESPACE, ROLE_BINDING, new
from tests.rig.cluster import wait_for
from tests.rig.generating import Generating, manifest
from tests.rig.objects import POLICY
from tests.rig.silent import HOOKED, silent_webhook

WEBHOOK_TIMEOUT = 10  # seconds, which is Kubernetes' default
NEW_NAMESPACES = 60
DENY = manifest(POLICY, "spec: {podSelector: {}}")
DEVS = manifest(ROLE_BINDING, "roleRef: {kind: ClusterRole, name: edit}\nsubjects: [{kind: Group, name: devs}]")


def revocation():
    """Each team is offboarded at the worst moment: just after a pass has read, and has begun to write."""
    waits = []
    with bench() as b:
        leaving = [f"leaving-{number}" for number in range(ROUNDS)]
        for name in ("lasting", *leaving):
            b.cluster.namespace(name, team=name)
        Generating(b.cluster, b.reconcile).configure(DENY + DEVS)
        b.reconcile.once()
        labels = {"team": "new", **HOOKED}
        b.cluster.create_all(new(NAMESPACE, f"new-{n}", meta={"labels": labels}) for n in range(NEW_NAMESPACES))

        with (
            silent_webhook(b.cluster, "networkpolicies", seconds=WEBHOOK_TIMEOUT) as calls,
            b.reconcile.started("--interval", "1s"),
        ):
            for name in leaving:
                _wait_for_first_call_of_a_pass(calls)
                b.cluster.patch(new(NAMESPACE, name), {"metadata": {"labels": {"team": None}}})
                offboarded = time.perf_counter()
                wait_for(lambda name=name: not b.cluster.get(ROLE_BINDING, "web", name), 600)
                waits.append(time.perf_counter() - offboarded)
    print(
        f"\nBeside {NEW_NAMESPACES} new namespaces whose creates wait {WEBHOOK_TIMEOUT} s for a webhook, at "
        f"`interval: 1s`, {len(waits)} revocations waited {statistics.median(waits):.1f} s (median), and at most "
        f"{max(waits):.1f} s, which is {max(waits) / WEBHOOK_TIMEOUT:.2f} timeouts.",
        flush=True,
    )


def _wait_for_first_call_of_a_pass(calls):
    """The calls of one pass come within half a timeout, so the first one after a longer lull starts a pass."""
    seen = len(calls)
    lull_began = time.perf_counter() if seen else 0
    while True:
        wait_for(lambda seen=seen: len(calls) > seen, 600)
        if time.perf_counter() - lull_began > WEBHOOK_TIMEOUT / 2:
            return
        seen = len(calls)
        lull_began = time.perf_counter()
