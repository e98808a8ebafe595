"""`make bench`: us and the peers, in turn, on the sandbox. Name workloads to run only those."""

import json
import sys
import time
from functools import partial

import yaml
from cryptography.hazmat.primitives.asymmetric import rsa

from benchmarks.busy import many_tenants, silent_cluster, worst_namespace
from benchmarks.day_two import day_two
from benchmarks.fleets import fleets, large_fleet
from benchmarks.generate import generate, generate_ten_thousand
from benchmarks.loops import print_memory, settled_pass
from benchmarks.measuring import CA, ROUNDS, Table, bench, cpu_of, machine, memory_of
from benchmarks.mirror import helm_releases, mirror, print_releases_read
from benchmarks.patch import patch, patch_ten_thousand
from benchmarks.plugin import install_example, plugin
from benchmarks.previews import preview
from benchmarks.reaction import kopf, reaction
from benchmarks.restart import restart, restart_twenty_thousand
from benchmarks.revoking import revocation
from benchmarks.trust_stores import trust_stores
from benchmarks.whole_platform import whole_platform
from benchmarks.within_namespaces import within_namespaces
from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.builtin.project_rbac.reading import RBAC_KINDS
from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, name_of, new, owner_reference
from reconcilers.sandbox.pki import issue
from reconcilers.sandbox.processes import interrupt_on_termination
from reconcilers.sandbox.programs import program
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.crds import shipped
from tests.rig.kubermatic import CRDS, project, user_cluster
from tests.rig.objects import tls_secret
from tests.rig.proxy import proxied

TWO_LISTS = (("/api/v1/namespaces?", True), ("/api/v1/configmaps?fieldSelector=metadata.name%3Dcompany-ca", False))
SECRET_LISTS = (
    ("/api/v1/secrets?fieldSelector=type%3Dkubernetes.io/tls", False),
    ("/api/v1/secrets?labelSelector=reconcile/owner%3Ddefault.cert-merge", False),
)


def with_namespaces(b, count, certificates=CA, **bundle):
    """Gives the copies that root-ca is about to make."""
    b.floor([new(NAMESPACE, f"team-{number}") for number in range(count - 4)])
    b.reconcile.write("ca.pem", certificates)
    b.reconcile.configure(root_ca(**bundle))
    labels = {"app.kubernetes.io/managed-by": "reconcile", "reconcile/owner": "default.root-ca"}
    owners = ([owner_reference(n, controller=True, blockOwnerDeletion=False)] for n in b.cluster.list(NAMESPACE))
    return [
        new(CONFIG_MAP, "company-ca", o[0]["name"], meta={"labels": labels, "ownerReferences": o}, data={"ca.crt": CA})
        for o in owners
    ]


def publisher(b, count, *flags):
    """From the start of kube-controller-manager until every namespace has its copy."""

    def published():
        time.sleep(0.05)
        page = b.cluster.http.get("/api/v1/configmaps?limit=1").json()
        return page["metadata"].get("remainingItemCount", 0) + 1 >= count

    def work():
        started, plane = time.perf_counter(), b.cluster.plane
        ca = f"--root-ca-file={b.reconcile.folder}/ca.pem"
        plane.start_controllers("root-ca-certificate-publisher-controller", flags=[ca, *flags])
        wait_for(published, 3600)
        seconds, pid = time.perf_counter() - started, plane.processes["kube-controller-manager"].pid
        figures = seconds, cpu_of(pid), memory_of(pid)
        plane.kill("kube-controller-manager")
        return figures

    b.wipe("configmaps/")
    return b.measure(work)


def from_nothing(b, count, copies, *, with_kubectl=False):
    table = Table(f"`root-ca`, {count:,} namespaces, from nothing")
    for with_peers in b.rounds():
        b.wipe("configmaps/")
        table.add("`reconcile --once`", b.ours("--once"))
        assert len(b.cluster.copies()) == count
        if not with_peers:
            continue
        table.add("publisher, unthrottled", publisher(b, count, "--kube-api-qps=100000", "--kube-api-burst=100000"))
        if with_kubectl:
            b.wipe("configmaps/")
            table.add(
                "`kubectl apply --server-side`", b.run(program("kubectl"), "apply", "--server-side", "-f", "all.yaml")
            )
        b.wipe("configmaps/")
        table.add("floor", b.floor(TWO_LISTS, copies))
    return table


def thousand():
    with bench() as b:
        copies = with_namespaces(b, 1000)
        b.reconcile.write(
            "all.yaml", yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": json.loads(json.dumps(copies))})
        )
        table = from_nothing(b, 1000, copies, with_kubectl=True)
        table.add("publisher, default limit (once)", publisher(b, 1000))
        table.print()

        b.wipe("configmaps/")
        b.run(program("kubectl"), "apply", "--server-side", "-f", "all.yaml")
        table = Table("Settled, 1,000 namespaces")
        for with_peers in b.rounds():
            table.add("`reconcile --check`", b.ours("--check"))
            table.add("a pass of the loop", settled_pass(b, 20))
            if not with_peers:
                continue
            table.add(
                "`kubectl diff --server-side`", b.run(program("kubectl"), "diff", "--server-side", "-f", "all.yaml")
            )
        table.print()
        print_memory(b)


def ten_thousand():
    with bench() as b:
        from_nothing(b, 10_000, with_namespaces(b, 10_000)).print()
        table = Table("Settled, 10,000 namespaces")
        for _ in b.rounds():
            table.add("a pass of the loop", settled_pass(b))
            table.add("floor: the two lists", b.floor(TWO_LISTS, own_clock=True))
        table.print()
        print_memory(b)


def large_bundle():
    certificates = ""
    while len(certificates) < 200 * 1024:
        certificates += issue(f"Root {len(certificates)}").certificate
    with bench() as b:
        with_namespaces(b, 1000, certificates, compare="metadata")
        table, first = Table("A 200 KiB bundle in 1,000 namespaces"), b.ours("--once")
        for _ in b.rounds():
            table.add("settled `--once`, `compare: metadata`", b.ours("--once"))
        table.add("from nothing (once)", first)
        table.print()
        with proxied(b.reconcile, b.cluster) as proxy:
            b.reconcile.once()
        read = sum(len(answer.body) for answer in proxy.answers)
        share = read / (1000 * len(certificates))
        print(f"\nA settled pass reads {read / 1e6:.2f} MB uncompressed: {share:.2%} of the copies.")
        print_memory(b)


def project_rbac():
    with bench("master", "seed") as b:
        master, seed = b.clusters
        for cluster in b.clusters:
            cluster.serve(*CRDS)
        master.namespace("kubermatic")
        master.create_all(project(f"p{number}") for number in range(20))
        seed.create_all(new(NAMESPACE, f"cluster-c{number}") for number in range(200))
        seed.create_all(user_cluster(f"c{number}", f"p{number % 20}") for number in range(200))
        b.reconcile.configure({"project-rbac": None})
        b.cluster, table, settled = seed, Table("`project-rbac`, 200 Clusters, 8,208 objects on the seed"), []
        for with_peers in b.rounds():
            b.wipe(
                "roles/cluster-", "rolebindings/cluster-", "clusterroles/kubermatic", "clusterrolebindings/kubermatic"
            )
            table.add("`reconcile --once`", b.ours("--once"))
            settled.append(settled_pass(b, 2, "5s"))
            if not with_peers:
                continue
            made = [obj for kind in RBAC_KINDS for obj in seed.list(kind) if name_of(obj).startswith("kubermatic:")]
            assert len(made) == 8208
            for obj in made:
                for key in ("uid", "resourceVersion", "managedFields", "creationTimestamp"):
                    del obj["metadata"][key]
            b.wipe(
                "roles/cluster-", "rolebindings/cluster-", "clusterroles/kubermatic", "clusterrolebindings/kubermatic"
            )
            table.add(
                "floor (the seed alone)", b.floor(tuple((f"{seed.url(kind)}?", False) for kind in RBAC_KINDS), made)
            )
        for sample in settled:
            table.add("a settled pass of the loop", sample)
        table.print()
        print_memory(b)


def cert_merge():
    key = rsa.generate_private_key(65537, 2048)
    with bench() as b:
        b.cluster.serve(shipped("certmerge"))
        b.cluster.namespace("helm")
        b.floor(
            [
                tls_secret(f"s{n}", "default", issue(f"s{n}", key=key), labels={"group": f"g{n // 10}"})
                for n in range(1000)
            ]
            + helm_releases()
        )
        selectors = ([{"labelselector": {"matchLabels": {"group": f"g{n}"}}}] for n in range(100))
        merges = [new(CERT_MERGE, f"merged-{n}", "default", spec={"selector": s}) for n, s in enumerate(selectors)]
        b.reconcile.configure({"cert-merge": None})
        table, settled = Table("`cert-merge`, 100 CertMerges of 10 RSA Secrets, beside 2,000 Helm releases"), []
        for _ in b.rounds():
            b.wipe("secrets/default/merged-", CERT_MERGE.group)
            b.floor(merges)
            b.wait_until_idle()
            table.add("`reconcile --once`", b.ours("--once"))
            settled.append(settled_pass(b, 2))
        for sample in settled:
            table.add("a settled pass of the loop", sample)
            table.add("floor: its two lists of Secrets", b.floor(SECRET_LISTS, own_clock=True))
        table.print()
        print_releases_read(b)
        print_memory(b)


def ten_clusters():
    with bench(*(f"c{number}" for number in range(10))) as b:
        for cluster in b.clusters:
            b.cluster = cluster
            with_namespaces(b, 300)
        table = Table("`root-ca`, 300 namespaces in each cluster, from nothing")
        for _ in b.rounds():
            for contender, flags in (("ten clusters", ()), ("one cluster", ("--cluster", "c0"))):
                b.wipe("configmaps/")
                table.add(contender, b.ours("--once", *flags))
        table.print()


def start_up():
    with bench() as b:
        b.wait_until_idle()
        install_example(b)
        table = Table("Start-up, with a plugin installed")
        for _ in b.rounds(ROUNDS * 3):
            table.add("`reconcile --help`", b.ours("--help"))
            table.add("importing lightkube", b.run(sys.executable, "-c", "import lightkube"))
        table.print()


def large_dump():
    with bench() as b:
        b.reconcile.write("ca.pem", CA)
        b.reconcile.configure(root_ca())
        b.cluster.create(new(CONFIG_MAP, "settings", "default", data={f"key-{n}": f"value {n}" for n in range(20)}))
        samples = json.loads(b.cluster.plane.kubectl("get", "cm/settings", "clusterrole/view", "ns/default", "-o=json"))
        table = Table("`--dry-run --from` a dump of 50 MB")
        for form, write in (("json", partial(json.dumps, indent=4)), ("yaml", partial(yaml.dump, Dumper=yaml.CDumper))):
            copies = 50_000_000 // len(write(samples))
            items = [
                o | {"metadata": o["metadata"] | {"name": f"n{n}"}} for n in range(copies) for o in samples["items"]
            ]
            b.reconcile.write(f"dump.{form}", write(json.loads(json.dumps(samples | {"items": items}))))
            for _ in b.rounds():
                table.add(f"{form}, {len(items):,} objects", b.ours("--dry-run", "--from", f"dump.{form}"))
        table.print()


WORKLOADS = [start_up, thousand, ten_thousand, project_rbac, cert_merge, large_bundle, ten_clusters]
WORKLOADS += [silent_cluster, many_tenants, worst_namespace, large_dump, generate, generate_ten_thousand]
WORKLOADS += [mirror, trust_stores, day_two, fleets, plugin, revocation, whole_platform, within_namespaces]
WORKLOADS += [patch, patch_ten_thousand]
WORKLOADS += [restart, restart_twenty_thousand, preview, large_fleet, reaction, kopf]

interrupt_on_termination()
by_name = {workload.__name__: workload for workload in WORKLOADS}
if unknown := set(sys.argv[1:]) - by_name.keys():
    sys.exit(f"unknown workload {', '.join(unknown)}; the choices are {', '.join(by_name)}")
print(machine(), flush=True)
for name in sys.argv[1:] or by_name:
    by_name[name]()
