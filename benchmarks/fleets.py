"""Clusters that are found in Argo CD's Secrets. Each is a door to one real server, and gives a uid of its own."""

import re
import time
from pathlib import Path

from benchmarks.generate import with_teams
from benchmarks.measuring import PASSES, Table, bench, memory_of
from reconcilers.install.workloads import FLEET_ENV
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.doors import Door
from tests.rig.fleets import ARGO, argo
from tests.rig.proxy import proxied

LIMITED = ("/bin/bash", "-c", 'ulimit -n 1024; exec "$0" "$@"')
TURNOVER, TURNS = 20, 15  # so many clusters leave and join, so many times


def door(request):
    _, name, path = request.target.split("/", 2)
    request.target = f"/{path}"
    answer = request.forward()
    if "kube-system" in request.query.get("fieldSelector", ""):
        return answer._replace(body=answer.body.replace(b'"uid":"', f'"uid":"{name}-'.encode()))
    return answer


def fleets():
    with bench("master", "seed") as b:
        home, seed = b.clusters
        b.reconcile.write("ca.pem", issue("Root").certificate)
        b.reconcile.configure(root_ca())
        b.ours("--once")
        b.reconcile.configure(root_ca(), clusters={"main": {}}, discover=[ARGO])
        with proxied(b.reconcile, seed, door) as proxy:

            def register(numbers):
                return home.create_all(argo(f"c{n}", seed, server=f"{proxy.url}/c{n}") for n in numbers)

            table, entries = Table("A settled `--once`, under 1,024 open files"), register(range(20))
            for _ in b.rounds():
                more = register(range(20, 200))
                table.add("200 found clusters", b.run(*LIMITED, b.reconcile.executable, "--once"))
                list(map(home.delete, more))
                table.add("20 found clusters", b.run(*LIMITED, b.reconcile.executable, "--once"))
            table.print()
            if PASSES:
                print_turnover(b, proxy, entries + register(range(20, 200)), register)


def large_fleet():
    with bench("master", "seed") as b:
        home, seed = b.clusters
        b.cluster = seed
        sections = with_teams(b, 500)
        b.ours("--once", "--cluster", "seed")
        b.reconcile.configure(sections, clusters={"main": {}}, discover=[ARGO])
        with proxied(b.reconcile, seed, door) as proxy:
            home.create_all(argo(f"c{n}", seed, server=f"{proxy.url}/c{n}") for n in range(80))
            table = Table("`generate`, 80 found clusters of 1,500 objects, settled")
            for _ in b.rounds():
                for flag in ("--once", "--check"):
                    table.add(f"`reconcile {flag}`", b.ours(flag))
                    assert len(proxy.sent("GET")) == len(proxy.requests) > 80 * 4
                    proxy.requests.clear()
                    proxy.answers.clear()
            table.print()


def print_turnover(b, proxy, entries, register):
    metrics, figures, most_files = Door(), [], 0

    def serves_just_those():
        nonlocal most_files
        time.sleep(0.5)
        most_files = max(most_files, len(list(Path(f"/proc/{process.pid}/fd").iterdir())))
        served = {labels["cluster"] for labels, _ in metrics.samples("reconcile_last_success_timestamp_seconds")}
        return served == {"main", *(entry["metadata"]["name"] for entry in entries)}

    b.reconcile.env |= FLEET_ENV
    b.reconcile.executable, *arguments = *LIMITED, b.reconcile.executable, "--listen", metrics.address
    with b.reconcile.started(*arguments, "--interval", "3s") as process:
        for turn in range(1, TURNS + 1):
            list(map(b.cluster.delete, entries[:TURNOVER]))
            entries = entries[TURNOVER:] + register(range(1000 * turn, 1000 * turn + TURNOVER))
            wait_for(serves_just_those, 300)
            proxy.requests.clear()
            proxy.answers.clear()
            if turn % (TURNS // 3) == 0:
                series = len(re.findall(r"^reconcile_", metrics.get("/metrics").text, re.MULTILINE))
                figures.append(f"{memory_of(process.pid):.0f} MB and {series:,} series after {turn * TURNOVER}")
    print(f"\nThe loop's peak memory and its series, by clusters replaced: {'; '.join(figures)}.")
    print(f"It was seen with at most {most_files} open files.", flush=True)
