"""How soon a new namespace is served with `interval: auto`, and the example plugin beside the same operator in kopf."""

import random
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measuring import CA, ROUNDS, Table, bench, cpu_of, memory_of
from benchmarks.plugin import install_example
from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, Kind, new
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca

KOPF = "kopf==1.45.2"
OPERATOR = Path(__file__).with_name("kopf_operator.py")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
TEAMS = 1000
NEWCOMERS = 21
WINDOW = 20  # seconds, over which the share of a core is taken


def team(name):
    return new(NAMESPACE, name, meta={"labels": {"acme.example/team": name}})


def shares_of_a_core(b, pid=None):
    """Gives the server's share, and that of the process."""

    def work():
        before = cpu_of(pid) if pid else 0
        time.sleep(WINDOW)
        return WINDOW, cpu_of(pid) - before if pid else 0, 0

    sample = b.measure(work)
    return sample.server_cpu / WINDOW, sample.cpu / WINDOW


def waits_of_newcomers(b, prefix, kind, name):
    """Each namespace comes after a pause of its own length, so that it may meet any moment of a rest."""
    pauses = random.Random(0)
    waits = []
    for number in range(NEWCOMERS):
        time.sleep(pauses.uniform(0, 2.5))
        namespace = f"{prefix}-{number}"
        b.cluster.create(team(namespace))
        made = time.perf_counter()
        wait_for(lambda namespace=namespace: b.cluster.get(kind, name, namespace))
        waits.append(time.perf_counter() - made)
    return f"{statistics.median(waits):.2f} s (median), and at most {max(waits):.2f} s"


def reaction():
    with bench() as b:
        b.floor([team(f"team-{number}") for number in range(TEAMS)])
        b.reconcile.write("ca.pem", CA)
        b.reconcile.configure(root_ca(), interval="auto")
        b.ours("--once")
        b.wait_until_idle()
        idle, _ = shares_of_a_core(b)
        with b.reconcile.started("-o", "json") as process:
            wait_for(b.reconcile.runs)
            server, ours = shares_of_a_core(b, process.pid)
            waits = waits_of_newcomers(b, "new", CONFIG_MAP, "company-ca")
    print(f"\n`root-ca` in 1,000 namespaces, `interval: auto`: a new one has its copy after {waits}.")
    print(f"Settled, we use {ours:.1%} of a core, and the server {server:.1%}, or {idle:.1%} without us.", flush=True)


@contextmanager
def kopf_started(b):
    """Gives the process once it has served every team."""
    environment = b.reconcile.env | {"PYTHONPATH": str(b.reconcile.folder / "kopf")}
    command = [sys.executable, "-m", "kopf", "run", "--standalone", "--all-namespaces", "--quiet", OPERATOR]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            for _ in range(TEAMS):
                assert process.stdout.readline().startswith("served")
            yield process
        finally:
            process.kill()


def run_kopf(b):
    def work():
        started = time.perf_counter()
        with kopf_started(b) as process:
            return time.perf_counter() - started, cpu_of(process.pid), memory_of(process.pid)

    return b.measure(work)


def kopf():
    with bench() as b:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", b.reconcile.folder / "kopf", KOPF]
        subprocess.run(install, check=True, capture_output=True)
        install_example(b)
        b.floor([team(f"team-{number}") for number in range(TEAMS)])
        b.reconcile.configure({"deployer": None}, interval="auto")
        cold = Table("The example plugin, 1,000 namespaces, from nothing")
        restarted = Table("The same, after a restart")
        for _ in range(ROUNDS):
            for table in (cold, restarted):
                table.add("`reconcile --once`", b.ours("--once"))
            b.wipe("serviceaccounts/")
            for table in (cold, restarted):
                table.add("kopf", run_kopf(b))
            b.wipe("serviceaccounts/")
        cold.print()
        restarted.print()

        with kopf_started(b):
            theirs = waits_of_newcomers(b, "theirs", SERVICE_ACCOUNT, "deployer")
        b.wipe("serviceaccounts/")
        with b.reconcile.started("-o", "json"):
            wait_for(b.reconcile.runs)
            ours = waits_of_newcomers(b, "ours", SERVICE_ACCOUNT, "deployer")
    print(f"\nA new namespace has its account after {ours}; with kopf after {theirs}.", flush=True)
