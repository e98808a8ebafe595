"""`explain`, `inventory` and `prune` beside `--check`, on a bundle in 10,000 namespaces."""

from benchmarks.measuring import Table, bench
from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, new
from reconcilers.sandbox.pki import issue
from tests.rig.command import root_ca


def day_two():
    with bench() as b:
        b.floor([new(NAMESPACE, f"team-{number}") for number in range(9_996)])
        b.reconcile.write("ca.pem", issue("Root").certificate)
        b.reconcile.configure(root_ca())
        b.ours("--once")
        b.cluster.patch(new(CONFIG_MAP, "company-ca", "team-1"), {"data": {"stray": "x"}})
        b.wait_until_idle()
        table = Table("10,000 namespaces, with one copy edited")
        for _ in b.rounds():
            table.add("`reconcile explain`, of that copy", b.ours("explain", "cm/company-ca", "-n", "team-1"))
            table.add("`reconcile --check`", b.ours("--check", code=3))
            table.add("`reconcile inventory -o json`", b.ours("inventory", "-o", "json"))
        b.reconcile.configure({"root-ca": None})
        for _ in b.rounds():
            table.add("the same, with all left over", b.ours("inventory", "-o", "json"))
            table.add("`reconcile prune` of those, as a dry run", b.ours("prune", "--max-deletes", "10000"))
        table.print()
