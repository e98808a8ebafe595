"""Installs the workload, and does a kubelet's part for it, since the sandbox has no nodes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from reconcilers.model.objects import NAMESPACE
from reconcilers.sandbox.processes import free_port
from tests.rig.cluster import kind_of

# The command as a pod starts it, except for where the service account is mounted.
IN_POD = (
    "import pathlib, cli, reconcilers.kube.auth.kubeconfig as k;"
    "k.SERVICE_ACCOUNT = pathlib.Path('account').absolute(); cli.main()"
)


def one(objects, *kinds):
    [found] = [obj for obj in objects if obj["kind"] in kinds]
    return found


def template_of(objects):
    spec = one(objects, "Deployment", "StatefulSet", "CronJob")["spec"]
    if "jobTemplate" in spec:
        spec = spec["jobTemplate"]["spec"]
    return spec["template"]


def pod_of(objects):
    return template_of(objects)["spec"]


def install(cluster, reconcile, *arguments):
    """Applies the very text that is printed, and gives the objects. The account's token is that of the user "pod"."""
    if not cluster.get(NAMESPACE, "ops"):
        cluster.namespace("ops", **{"pod-security.kubernetes.io/enforce": "restricted"})
    text = reconcile("manifests", "--namespace", "ops", *arguments).stdout
    objects = list(yaml.safe_load_all(text))
    for obj in objects:
        cluster.track(kind_of(obj))
    cluster.plane.kubectl("apply", "-f", "-", stdin=text)
    issue_token(cluster, objects)
    return objects


def issue_token(cluster, objects):
    account = one(objects, "ServiceAccount")["metadata"]["name"]
    cluster.plane.tokens["pod"] = cluster.plane.kubectl("-n", "ops", "create", "token", account).strip()


def project(files, folder):
    """Lays a volume out as the kubelet does: each file is a link through `..data`, which is swapped in one step."""
    folder.mkdir(parents=True, exist_ok=True)
    edition = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for directory in (folder, edition):
        directory.chmod(0o755)
    for name, text in files.items():
        (edition / name).write_bytes(text.encode())
        (edition / name).chmod(0o644)
    (folder / "..next").symlink_to(edition.name)
    (folder / "..next").replace(folder / "..data")
    for name in files:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")


def mount(cluster, reconcile, objects):
    """Lays out the ConfigMap as it is now in pod/mount, and the account's files in pod/account."""
    project(cluster.fresh(one(objects, "ConfigMap"))["data"], reconcile.folder / "pod/mount")
    account = {"token": cluster.plane.tokens["pod"], "ca.crt": cluster.plane.authority.certificate, "namespace": "ops"}
    project(account, reconcile.folder / "pod/account")


def variables_in_a_pod(cluster):
    return {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.plane.port)}


def start_as_pod(cluster, reconcile, objects):
    """Starts the command with the container's own arguments, the ConfigMap's files and the account's token."""
    mount(cluster, reconcile, objects)
    [container] = pod_of(objects)["containers"]
    address = f"127.0.0.1:{free_port()}"
    arguments = [word.replace("/etc/reconcile", "mount").replace(":8080", address) for word in container["args"]]
    env = variables_in_a_pod(cluster) | {"HOME": "/nowhere"}
    return subprocess.Popen([sys.executable, "-c", IN_POD, *arguments], cwd=reconcile.folder / "pod", env=env)
