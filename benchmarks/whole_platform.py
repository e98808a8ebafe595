"""Four reconcilers in one process, with the rules of examples/, for 1,000 teams."""

import shutil

import yaml

from benchmarks.generate import BASELINE
from benchmarks.loops import print_memory, settled_pass
from benchmarks.measuring import CA, Table, bench
from reconcilers.builtin.project_rbac.reading import RBAC_KINDS
from reconcilers.model.objects import NAMESPACE, new
from tests.rig.command import root_ca
from tests.rig.mirroring import holder

# Each object once. The list of all RoleBindings has those of generate too.
LISTS = (
    ("/api/v1/namespaces?", False),
    ("/api/v1/configmaps?fieldSelector=metadata.name%3Dcompany-ca", False),
    ("/api/v1/secrets?labelSelector=reconcile/owner%3Ddefault.mirror", False),
    ("/api/v1/resourcequotas?labelSelector=reconcile/owner%3Ddefault.generate", False),
    ("/apis/networking.k8s.io/v1/networkpolicies?labelSelector=reconcile/owner%3Ddefault.generate", False),
    *((f"/apis/{kind.api_version}/{kind.plural}?", False) for kind in RBAC_KINDS),
)


def configure_platform(b):
    sections = root_ca()
    b.reconcile.write("ca.pem", CA)
    for name in ("mirror", "team-baseline", "namespace-tenants"):
        shutil.copytree(BASELINE.with_name(name), b.reconcile.folder, dirs_exist_ok=True)
        sections |= yaml.safe_load((b.reconcile.folder / "config.yaml").read_text())["reconcilers"]
    b.reconcile.configure(sections)


def namespaces_of_teams():
    labels = ({"acme.example/team": f"t{n}", "example.com/self-service": "true"} for n in range(1000))
    teams = [new(NAMESPACE, f"team-{n}", meta={"labels": each}) for n, each in enumerate(labels)]
    return [new(NAMESPACE, "ops"), *teams]


def with_platform(b):
    configure_platform(b)
    b.floor(namespaces_of_teams(), [holder("ops/registry")])


def whole_platform():
    with bench() as b:
        with_platform(b)
        first = b.ours("--once")
        objects = b.reconcile.once().report["summary"]["unchanged"]
        table = Table(f"A whole platform: four reconcilers, 1,000 namespaces, {objects:,} objects")
        for _ in b.rounds():
            b.wait_until_idle()
            table.add("a settled pass of the loop", settled_pass(b, 2, "3s"))
            b.wait_until_idle()
            table.add("floor: nine lists", b.floor(LISTS, own_clock=True))
        table.add("`reconcile --once`, from nothing (once)", first)
        table.print()
        print_memory(b, jobs=4)
