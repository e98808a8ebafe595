"""Measures one program against one sandbox, and prints medians. It reads /proc, so it needs Linux."""

import base64
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx2
from cryptography.hazmat.primitives.asymmetric import rsa

from reconcilers.model.objects import namespace_of
from reconcilers.sandbox.control_plane import sandbox
from reconcilers.sandbox.pki import issue
from reconcilers.sandbox.programs import program
from tests.rig.cluster import Cluster, kind_of
from tests.rig.command import EXECUTABLE, Command

ROUNDS = int(os.environ.get("ROUNDS", "3"))
PASSES = int(os.environ.get("PASSES", "500"))  # of the loop, to see whether its memory is flat
EARLIER = os.environ.get("EARLIER")  # the command of an earlier release, to be measured in turn with this one
CA = issue("Root", key=rsa.generate_private_key(65537, 2048)).certificate
# A child starts with the peak memory of the process that forked it, so a small one does the forking.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
"""


class Sample(NamedTuple):
    seconds: float
    cpu: float
    peak_mb: float
    requests: float
    read_mb: float
    server_cpu: float
    of_earlier: bool = False


def cpu_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_of(pid):
    """The peak so far, in MB."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = (
        subprocess.check_output([program(name), "--version"], text=True).splitlines()[0]
        for name in ("kube-apiserver", "etcd")
    )
    cores = f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"
    return "; ".join([cores, f"Python {platform.python_version()}", *versions])


class Bench:
    def __init__(self, clusters, folder):
        self.clusters, self.cluster = clusters, clusters[0]
        self.reconcile = Command(folder, clusters)

    def rounds(self, count=ROUNDS):
        """Yields whether the round is this release's, which alone needs the peers. EARLIER gets every other round."""
        for _ in range(count):
            yield True
            if EARLIER:
                self.reconcile.executable = EARLIER
                yield False
                self.reconcile.executable = EXECUTABLE

    @property
    def is_earlier(self):
        return self.reconcile.executable == EARLIER

    def _traffic(self):
        """Requests and the bytes of read answers, as the servers count them, less the servers' own leases."""
        text = "".join(cluster.http.get("/metrics").text for cluster in self.clusters)
        return [
            sum(
                float(n)
                for labels, n in re.findall(rf"^{name}(\S*) (\S+)$", text, re.M)
                if not re.search('leases|/readyz|/metrics|"WATCH"', labels)
            )
            for name in ("apiserver_request_total", "apiserver_response_sizes_sum")
        ]

    def _server_cpu(self):
        return sum(cpu_of(c.plane.processes[name].pid) for c in self.clusters for name in ("etcd", "kube-apiserver"))

    def measure(self, work):
        """`work` gives its seconds, CPU seconds and peak memory."""
        (requests, read), server = self._traffic(), self._server_cpu()
        figures = work()
        server = self._server_cpu() - server
        requests_after, read_after = self._traffic()
        return Sample(*figures, requests_after - requests, (read_after - read) / 1e6, server, self.is_earlier)

    def run(self, *command, own_clock=False, code=0):
        """A whole process. With `own_clock`, the time is the one that it prints."""

        def work():
            launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
            done = subprocess.run(
                launch, cwd=self.reconcile.folder, env=self.reconcile.env, capture_output=True, text=True
            )
            status, seconds, cpu, peak = map(float, done.stderr.splitlines()[-1].split())
            assert os.waitstatus_to_exitcode(int(status)) == code, done.stdout[-2000:] + done.stderr[-2000:]
            return float(done.stdout) if own_clock else seconds, cpu, peak * 1024 / 1e6

        return self.measure(work)

    def ours(self, *arguments, code=0):
        return self.run(self.reconcile.executable, *arguments, code=code)

    def floor(self, *stages, own_clock=False):
        """Each stage is a list of objects to create, or a tuple of (path, metadata only) to list."""
        plane, url = self.cluster.plane, self.cluster.url
        job = {"port": plane.port, "authority": plane.authority.certificate, "token": plane.tokens["reconcile"]}
        job["stages"] = [
            {"lists": stage}
            if isinstance(stage, tuple)
            else {"posts": [(url(kind_of(o), namespace=namespace_of(o)), json.dumps(o)) for o in stage]}
            for stage in stages
        ]
        path = self.reconcile.write("job.json", json.dumps(job))
        return self.run(sys.executable, Path(__file__).with_name("floor.py"), path, own_clock=own_clock)

    def wipe(self, *prefixes):
        """Straight from etcd, as deleting through the API would take as long as the benchmark."""
        for cluster in self.clusters:
            for prefix in prefixes:
                key = f"/registry/{prefix}".encode()
                span = {"key": base64.b64encode(key).decode(), "range_end": base64.b64encode(key + b"\xff").decode()}
                url = f"http://127.0.0.1:{cluster.plane.etcd_port}/v3/kv/deleterange"
                httpx2.post(url, json=span, trust_env=False, verify=False, timeout=60).raise_for_status()
        self.wait_until_idle()

    def wait_until_idle(self):
        while True:
            before = self._server_cpu()
            time.sleep(0.25)
            if self._server_cpu() - before < 0.05 * len(self.clusters):
                return


@contextmanager
def bench(*names):
    with sandbox(*names or ["master"], audit=False) as planes, tempfile.TemporaryDirectory() as folder:
        clusters = [Cluster(plane) for plane in planes]
        yield Bench(clusters, Path(folder))
        for cluster in clusters:
            cluster.http.close()


class Table:
    """The first contender is the one that the ratios are for."""

    def __init__(self, title):
        self.title, self.samples = title, defaultdict(list)

    def add(self, contender, sample):
        self.samples[f"{contender} (earlier)" if sample.of_earlier else contender].append(sample)

    def median(self, contender):
        return Sample(*map(statistics.median, zip(*self.samples[contender], strict=True)))

    def print(self):
        ours = self.median(next(iter(self.samples))).seconds
        print(f"\n| {self.title} | Seconds (range) | Ours ÷ it | CPU s | Peak MB | Requests | MB read | Server CPU s |")
        print("|---|" + "---:|" * 7)
        for contender, samples in self.samples.items():
            m, times = self.median(contender), [sample.seconds for sample in samples]
            print(
                f"| {contender} | {m.seconds:.2f} ({min(times):.2f}-{max(times):.2f}) | {ours / m.seconds:.2f} "
                f"| {m.cpu:.2f} | {m.peak_mb:.0f} | {m.requests:,.0f} | {m.read_mb:.1f} | {m.server_cpu:.2f} |",
                flush=True,
            )
