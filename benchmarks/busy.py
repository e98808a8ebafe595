"""Workloads of busy, shared clusters: a silent neighbour, many tenants, and one tenant at its worst."""

import random
import statistics
import time

from benchmarks.loops import settled_pass
from benchmarks.measuring import Table, bench
from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, SECRET, new
from reconcilers.model.ownership import MANAGED_BY, MANAGER, OWNER
from reconcilers.sandbox.pki import Pair, issue
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.crds import shipped
from tests.rig.objects import b64, tls_secret
from tests.rig.proxy import proxied

PROD = {"env": "prod"}
SELECTOR = {"selector": [{"labelselector": {"matchLabels": PROD}}]}


def silent_cluster():
    delays = []
    with bench("master", "seed") as b:
        b.reconcile.write("ca.pem", issue("Root").certificate)
        b.reconcile.configure(root_ca(), interval="1s")
        with proxied(b.reconcile, b.clusters[1], lambda request: request.hang()), b.reconcile.started():
            wait_for(b.cluster.copies)
            for number in range(40):  # longer than the timeout, so the silent cluster is given up and tried again
                time.sleep(random.random())
                b.cluster.namespace(name := f"team-{number}")
                made = time.perf_counter()
                wait_for(lambda name=name: b.cluster.get(CONFIG_MAP, "company-ca", name))
                delays.append(time.perf_counter() - made)
    print(
        f"\nBeside a silent cluster, at `interval: 1s`, {len(delays)} new namespaces got their copy after "
        f"{statistics.median(delays):.2f} s (median), and at most {max(delays):.2f} s.",
        flush=True,
    )


def many_tenants():
    table, pair = Table("`cert-merge`, a settled pass; each tenant selects from all namespaces"), issue("web")
    with bench() as b:
        b.cluster.serve(shipped("certmerge"))
        b.reconcile.configure({"cert-merge": None})
        for start, count in ((0, 250), (250, 2500)):
            names = [f"team-{number}" for number in range(start, count)]
            shared = ({"labels": PROD, "annotations": {"reconcile/share-with": f"{name}-*"}} for name in names)
            b.floor(
                [new(NAMESPACE, name) for name in names],
                [tls_secret("web", name, pair, **meta) for name, meta in zip(names, shared, strict=True)],
                [new(CERT_MERGE, "gateway", name, spec=SELECTOR) for name in names],
            )
            b.ours("--once")
            for _ in b.rounds():
                table.add(f"{count:,} tenants", settled_pass(b, 25_000 // count))
    table.print()
    few, many = (table.median(contender).cpu for contender in ("250 tenants", "2,500 tenants"))
    print(f"\nTen times the tenants take {many / few:.1f} times the CPU.", flush=True)


def large_secrets(letter):
    """All three lists of Secrets as full as the budget allows, and far more targets wanted than it does."""
    chain = ""
    while len(chain) < 1_040_000:  # each certificate is a line of the diff
        chain += issue(f"{letter}{len(chain)}").certificate
    megabyte = Pair(chain, "k")
    sources = [tls_secret(f"s{n}", "greedy", megabyte) for n in range(23)]
    data = {"x.crt": b64(chain)}
    marks = [{"creator": "certmerge-operator"}] * 23 + [{MANAGED_BY: MANAGER, OWNER: "default.cert-merge"}] * 12
    strangers = [new(SECRET, f"other-{n}", "greedy", meta={"labels": m}, data=data) for n, m in enumerate(marks)]
    specs = [{"secretlist": [{"name": f"s{n % 23}"}]} for n in range(220)]
    return sources + strangers, specs


def small_secrets(letter):
    """As many keys as can be, each of which is a line of the diff."""
    return [tls_secret(f"s{n}", "greedy", Pair(letter, letter), labels=PROD) for n in range(2500)], [SELECTOR] * 220


def many_problems(letter):
    """As many CertMerges as can be, each with the most errors."""
    refused = {"secretlist": [{"name": f"{letter}{n}", "namespace": "default"} for n in range(20)]}
    return [], [refused] * 650


def past_the_budget(letter):
    return [tls_secret(f"s{n}", "greedy", Pair(letter * 1_040_000, "k")) for n in range(300)], [SELECTOR]


def worst_namespace():
    table = Table("`cert-merge`, one namespace at its worst")
    with bench() as b:
        b.cluster.serve(shipped("certmerge"))
        b.cluster.namespace("greedy")
        b.reconcile.configure({"cert-merge": None})
        for worst in (large_secrets, small_secrets, many_problems, past_the_budget):
            b.wipe("secrets/greedy/", "events/greedy/", CERT_MERGE.group)
            name, (secrets, specs) = worst.__name__.replace("_", " "), worst("x")
            b.floor(secrets, [new(CERT_MERGE, f"m{n}", "greedy", spec=spec) for n, spec in enumerate(specs)])
            table.add(f"{name}, from nothing", b.ours("--once", "-o", "json", code=1))
            for letter, output in (("y", "text"), ("z", "json")) if worst in (large_secrets, small_secrets) else ():
                b.wipe("secrets/greedy/s", "secrets/greedy/other-")
                b.floor(worst(letter)[0])
                table.add(f"{name}, all renewed, as {output}", b.ours("--once", "-o", output, code=1))
    table.print()
