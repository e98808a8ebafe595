"""Measures the loop's passes, by its own metrics."""

import time
from contextlib import contextmanager

import httpx2

from benchmarks.measuring import PASSES, cpu_of, memory_of
from reconcilers.sandbox.processes import free_port
from tests.rig.cluster import wait_for


@contextmanager
def loop(b, interval="1ms"):
    """By default it does not rest. Gives its process, and a function for its passes so far and their seconds."""
    address = f"127.0.0.1:{free_port()}"
    with (
        b.reconcile.started("--interval", interval, "--listen", address) as process,
        httpx2.Client(trust_env=False) as http,
    ):

        def passes():
            time.sleep(0.2)
            try:
                lines = http.get(f"http://{address}/metrics").text.splitlines()
            except httpx2.ConnectError:
                return 0, 0
            found = dict(line.split() for line in lines if line.startswith("reconcile_pass_duration_seconds_"))
            return [float(found[f"reconcile_pass_duration_seconds_{name}"]) for name in ("count", "sum")]

        yield process, passes


def settled_pass(b, repeats=4, interval="1ms"):
    """Several jobs need an interval that is longer than a pass, or each would take its passes alone."""
    with loop(b, interval) as (process, passes):
        wait_for(lambda: passes()[0] >= 1)
        (count, seconds), cpu, done = passes(), cpu_of(process.pid), []

        def work():
            wait_for(lambda: passes()[0] >= count + repeats, 600)
            count_after, seconds_after = passes()
            done.append(count_after - count)
            return (seconds_after - seconds) / done[0], (cpu_of(process.pid) - cpu) / done[0], memory_of(process.pid)

        sample = b.measure(work)
    return sample._replace(**{key: getattr(sample, key) / done[0] for key in ("requests", "read_mb", "server_cpu")})


def print_memory(b, jobs=1):
    """The peak so far, as what is resident depends on where in a pass the loop is. Each job takes its own."""
    if not PASSES:
        return
    peaks = []
    with loop(b) as (process, passes):
        for mark in (PASSES // 10, PASSES // 2, PASSES):
            wait_for(lambda mark=mark: passes()[0] >= mark * jobs, 3600)
            peaks.append(f"{memory_of(process.pid):.1f} MB after {passes()[0] / jobs:.0f}")
    print(f"\nThe loop's peak memory, by passes: {', '.join(peaks)}.", flush=True)
