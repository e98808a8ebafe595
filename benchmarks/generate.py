"""The team baseline of examples/: a NetworkPolicy, a quota and a binding in each namespace."""

import json
import shutil
from pathlib import Path

import yaml

from benchmarks.loops import settled_pass
from benchmarks.measuring import Table, bench
from reconcilers.model.objects import NAMESPACE, ROLE_BINDING, Kind, new
from reconcilers.model.ownership import RULES
from reconcilers.sandbox.programs import program

BASELINE = Path(__file__).parent.parent / "examples" / "team-baseline"
KINDS = Kind("networking.k8s.io/v1", "NetworkPolicy"), Kind("v1", "ResourceQuota"), ROLE_BINDING
STORED = "networkpolicies/", "resourcequotas/", "rolebindings/team-"


def with_teams(b, count):
    shutil.copytree(BASELINE, b.reconcile.folder, dirs_exist_ok=True)
    sections = yaml.safe_load((BASELINE / "config.yaml").read_text())["reconcilers"]
    b.reconcile.configure(sections)
    labels = ({"acme.example/team": f"t{n}", "size": "small" if n % 3 else "large"} for n in range(count))
    b.floor([new(NAMESPACE, f"team-{n}", meta={"labels": each}) for n, each in enumerate(labels)])
    return sections


def from_nothing(b):
    b.wipe(*STORED)
    return b.ours("--once")


def made(b):
    """Our objects, as one would give them to kubectl."""
    objects = [obj for kind in KINDS for obj in b.cluster.list(kind, labelSelector="reconcile/owner")]
    for obj in objects:
        assert RULES in obj["metadata"]["annotations"]
        obj["metadata"] = {key: obj["metadata"][key] for key in ("name", "namespace", "labels", "ownerReferences")}
        obj.pop("status", None)
    return objects


def generate():
    with bench() as b:
        with_teams(b, 1000)
        b.ours("--once")
        objects = made(b)
        assert len(objects) == 3000
        b.reconcile.write("all.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        cold, settled = Table("`generate`, 3 templates in 1,000 namespaces, from nothing"), Table("The same, settled")
        for with_peers in b.rounds():
            cold.add("`reconcile --once`", from_nothing(b))
            settled.add("`reconcile --check`", b.ours("--check"))
            settled.add("a pass of the loop", settled_pass(b, 3, "2s"))
            if not with_peers:
                continue
            b.wipe(*STORED)
            for table, verb in ((cold, "apply"), (settled, "diff")):
                sample = b.run(program("kubectl"), verb, "--server-side", "-f", "all.json")
                table.add(f"`kubectl {verb} --server-side`", sample)
            b.wipe(*STORED)
            cold.add("floor", b.floor(objects))
        cold.print()
        settled.print()


def generate_ten_thousand():
    with bench() as b:
        with_teams(b, 10_000)
        table = Table("`generate`, 3 templates in 10,000 namespaces")
        for _ in b.rounds():
            table.add("`reconcile --once`, from nothing", from_nothing(b))
            table.add("`reconcile --check`, settled", b.ours("--check"))
        assert len(made(b)) == 30_000
        table.print()
