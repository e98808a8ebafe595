"""The example plugin beside root-ca. Each keeps one object in each of 10,000 namespaces."""

from pathlib import Path

from benchmarks.loops import settled_pass
from benchmarks.measuring import CA, Table, bench
from reconcilers.model.objects import NAMESPACE, new
from tests.rig.command import root_ca

EXAMPLE = Path(__file__).parent.parent / "examples" / "deployer.py"


def install_example(b):
    b.reconcile.write("site/acme-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    b.reconcile.write("site/acme-1.dist-info/entry_points.txt", "[reconcile.reconcilers]\ndeployer = acme:Deployer\n")
    b.reconcile.write("site/acme.py", EXAMPLE.read_text())
    b.reconcile.env["PYTHONPATH"] = str(b.reconcile.folder / "site")


def plugin():
    contenders = (
        ("`deployer`", {"deployer": None}, "serviceaccounts/"),
        ("`root-ca`", root_ca(), "configmaps/"),
    )
    with bench() as b:
        install_example(b)
        b.reconcile.write("ca.pem", CA)
        b.floor([new(NAMESPACE, f"team-{n}", meta={"labels": {"acme.example/team": f"t{n}"}}) for n in range(10_000)])
        cold = Table("A plugin, 10,000 namespaces, from nothing")
        once, loop = Table("The same, a settled `--once`"), Table("The same, a settled pass of the loop")
        for _ in b.rounds():
            for name, section, stored in contenders:
                b.reconcile.configure(section)
                cold.add(name, b.ours("--once"))
                b.wait_until_idle()
                once.add(name, b.ours("--once"))
                loop.add(name, settled_pass(b))
                b.wipe(stored)
        for table in (cold, once, loop):
            table.print()
