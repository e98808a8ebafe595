"""Runs the built image as its Deployment would. `make test-image` names this file, as it needs a container engine.

The container shares the host's network, to reach the sandbox on loopback.
"""

import json
import os
import random
import signal
import subprocess
from contextlib import contextmanager, suppress

import httpx2

from reconcilers import __version__
from reconcilers.sandbox.pki import issue
from reconcilers.sandbox.processes import free_port
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.pods import install, mount, pod_of, variables_in_a_pod

ENGINE = os.environ["ENGINE"]
IMAGE = os.environ["IMAGE"]
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"

FIND_UNCOMPILED = """
import importlib.util, pathlib, sysconfig
for folder in (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")):
    for file in pathlib.Path(folder).rglob("*.py"):
        print(pathlib.Path(importlib.util.cache_from_source(file)).exists(), file)
"""


def engine(*arguments):
    return subprocess.run([ENGINE, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def in_a_container(command, *options):
    """Gives the engine's command line. As on OpenShift, the user is one that the image does not know."""
    options = ["--network", "host", "--user", f"{random.randrange(10_000, 60_000)}:0", "--cap-drop", "ALL", *options]
    if ENGINE != "buildah":
        program, *arguments = command
        yield [ENGINE, "run", "--rm", "--read-only", *options, "--entrypoint", program, IMAGE, *arguments]
        return
    container = engine("from", "--pull-never", IMAGE).strip()
    try:
        yield [ENGINE, "run", *options, container, "--", *command]
    finally:
        engine("rm", container)


def terminate(pod):
    """Sends SIGTERM to the container's process. docker and podman pass it on, but buildah would kill the process."""
    if ENGINE != "buildah":
        pod.terminate()
        return
    pid = pod.pid
    while children := children_of(pid):
        [pid] = children
    os.kill(int(pid), signal.SIGTERM)


def children_of(pid):
    return subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, text=True).stdout.split()


def answers(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(url, trust_env=False).is_success
    return False


def test_the_workloads_own_command_line_serves_probes_follows_its_config_map_and_stops(cluster, reconcile, ca):
    reconcile.configure(root_ca(), interval="1s")
    objects = install(cluster, reconcile)
    mount(cluster, reconcile, objects)
    [container] = pod_of(objects)["containers"]
    [volume] = container["volumeMounts"]
    address = f"127.0.0.1:{free_port()}"
    command = [word.replace(":8080", address) for word in (*container["command"], *container["args"])]
    options = [
        f"--volume={reconcile.folder}/pod/mount:{volume['mountPath']}:ro",
        f"--volume={reconcile.folder}/pod/account:{ACCOUNT}:ro",
        *(f"--env={name}={value}" for name, value in variables_in_a_pod(cluster).items()),
    ]

    with in_a_container(command, *options) as line, subprocess.Popen(line, stdin=subprocess.DEVNULL) as pod:
        try:
            wait_for(lambda: answers(f"http://{address}{container['readinessProbe']['httpGet']['path']}"))
            assert answers(f"http://{address}{container['livenessProbe']['httpGet']['path']}")
            assert cluster.copies()["ops"] == {"ca.crt": ca}

            both = ca + issue("Next Root").certificate
            reconcile.write("ca.pem", both)
            mount(cluster, reconcile, install(cluster, reconcile))
            wait_for(lambda: cluster.copies()["ops"] == {"ca.crt": both})
        finally:
            terminate(pod)
    assert pod.returncode == 0
    assert not answers(f"http://{address}/healthz")


def test_all_its_code_is_compiled():
    with in_a_container(["python", "-c", FIND_UNCOMPILED]) as line:
        lines = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    assert [line for line in lines if not line.startswith("True ")] == []
    for module in ("asyncio/tasks.py", "reconcilers/testing.py"):
        assert any(line.endswith(module) for line in lines)


def test_it_has_a_numeric_user_and_is_labelled_with_its_version():
    if ENGINE == "buildah":
        config = json.loads(engine("inspect", "--type", "image", IMAGE))["OCIv1"]["config"]
    else:
        config = json.loads(engine("image", "inspect", IMAGE))[0]["Config"]
    assert config["User"] == "65532:65532"
    assert config["Labels"]["org.opencontainers.image.version"] == __version__
