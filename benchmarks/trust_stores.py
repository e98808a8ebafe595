"""Mozilla's roots and one private root, as PEM and as an encrypted store for Java, in each namespace."""

from cryptography.hazmat.primitives.serialization import pkcs12

from benchmarks.loops import print_memory, settled_pass
from benchmarks.measuring import Table, bench
from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, data_keys, data_value, new
from reconcilers.sandbox.pki import issue
from tests.rig.command import root_ca
from tests.rig.proxy import proxied
from tests.rig.scenario import run_here


def stores_opened(b):
    """In a settled run, which must write nothing."""
    opened, load = [], pkcs12.load_pkcs12
    pkcs12.load_pkcs12 = lambda *arguments: opened.append(arguments) or load(*arguments)
    try:
        assert not list(run_here(b.reconcile).outcomes)
    finally:
        pkcs12.load_pkcs12 = load
    return len(opened)


def trust_stores():
    bundle = {"sources": [{"publicRoots": True}, {"inline": issue("Root").certificate}]}
    bundle["pkcs12"] = {"password": "changeit"}
    with bench() as b:
        b.floor([new(NAMESPACE, f"team-{number}") for number in range(996)])
        table = Table("Public roots and a store in 1,000 namespaces")
        b.reconcile.configure(root_ca(**bundle, compare="metadata"))
        first = b.ours("--once")
        for _ in b.rounds():
            table.add("settled `--once`, `compare: metadata`", b.ours("--once"))
        with proxied(b.reconcile, b.cluster) as proxy:
            b.reconcile.once()
        copy = b.cluster.get(CONFIG_MAP, "company-ca", "default")
        read, size = (sum(len(a.body) for a in proxy.answers), sum(len(data_value(copy, k)) for k in data_keys(copy)))

        b.reconcile.configure(root_ca(**bundle))
        b.ours("--once")
        for _ in b.rounds():
            table.add("a settled pass of the loop, `compare: content`", settled_pass(b, 2))
        table.add("from nothing (once)", first)
        table.print()
        print(f"\nA copy holds {size // 1024} KiB. With `compare: metadata`, a settled pass reads {read / 1e6:.2f} MB")
        print(f"uncompressed: {read / (1000 * size):.2%} of the copies. Without, stores opened: {stores_opened(b)}.")
        b.reconcile.configure(root_ca(**bundle, compare="metadata"))
        b.ours("--once")
        print_memory(b)
