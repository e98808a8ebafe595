"""`reconcile demo`: a tour on a real control plane. Each command that it shows is really run."""

import json
import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from rich.console import Console

from reconcilers.core.objects import Obj
from reconcilers.core.text import counted
from reconcilers.sandbox import samples
from reconcilers.sandbox.control_plane import ControlPlane, kubeconfig, sandbox
from reconcilers.sandbox.processes import interrupt_on_termination
from reconcilers.sandbox.programs import KUBERNETES, SandboxError, program


def run_demo(console: Console, *, keep: bool) -> None:
    interrupt_on_termination()
    program("etcd")  # an install has its own progress bar
    console.print(f"Starting two Kubernetes {KUBERNETES} control planes on loopback. Your kubeconfig is not read.")
    with sandbox("master", "seed") as planes:
        tour = _Tour(console, planes)
        tour.arrange()
        tour.show()
        if keep:
            tour.hand_over()
    console.print("\nThe sandbox is gone." + ("" if keep else " `reconcile demo --keep` leaves it running."))


def _populate(plane: ControlPlane, objects: list[Obj]) -> None:
    create = ("create", "--validate=false", "-f", "-")
    plane.kubectl(*create, stdin="\n".join(map(json.dumps, samples.definitions())))
    plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    plane.kubectl(*create, stdin="\n".join(map(json.dumps, objects)))


class _Tour:
    def __init__(self, console: Console, planes: list[ControlPlane]) -> None:
        self._console, self._planes = console, planes
        self._home = planes[0]
        self._folder = self._home.folder.parent
        self._steps = 0

    def arrange(self) -> None:
        files = {**samples.files(), "kubeconfig": yaml.safe_dump(kubeconfig(self._planes, "reconcile"))}
        for name, content in files.items():
            (self._folder / name).write_text(content)
        with ThreadPoolExecutor() as pool:
            list(pool.map(_populate, self._planes, (samples.master_objects(self._home), samples.seed_objects())))

    def show(self) -> None:
        self._step("See what would change")
        self._reconcile("--dry-run")
        self._step("Apply it")
        self._reconcile("--once")
        self._step("Run it again: settled means silent")
        self._reconcile("--once")
        self._step("Somebody edits a copy by hand")
        self._kubectl("-n", "shop", "patch", "configmap", "company-ca", "-p", '{"data":{"ca.crt":"oops"}}')
        self._step("The next pass repairs that one field")
        self._reconcile("--once")

    def hand_over(self) -> None:
        kubeconfig_file, config = self._folder / "kubeconfig", self._folder / "config.yaml"
        flags = shlex.join(["--kubeconfig", str(kubeconfig_file)])
        command = f"{shlex.quote(str(Path(sys.argv[0]).absolute()))} {flags} -c {shlex.quote(str(config))}"
        self._step("Your turn")
        self._console.print(f"kubeconfig:    {kubeconfig_file}\nconfiguration: {config}\n\n{samples.CONFIG}")
        self._console.print("In another terminal, try:")
        self._console.print(f"  {shlex.quote(str(program('kubectl')))} {flags} create namespace mine", style="cyan")
        self._console.print(f"  {command} --dry-run\n  {command} --interval 2s", style="cyan")
        self._console.print("\nPress Ctrl-C here to stop the sandbox and remove it.")
        try:
            signal.pause()
        except KeyboardInterrupt:
            return

    def _step(self, title: str) -> None:
        self._steps += 1
        self._console.print(f"\n{self._steps}. {title}", style="bold reverse")

    def _kubectl(self, *arguments: str) -> None:
        self._console.print(f"$ kubectl {shlex.join(arguments)}", style="cyan")
        self._console.print(self._home.kubectl(*arguments), end="")

    def _reconcile(self, *arguments: str) -> None:
        self._console.print(f"$ reconcile {shlex.join(arguments)}", style="cyan")
        environment = {**os.environ, "KUBECONFIG": "kubeconfig", "RECONCILE_CONFIG": "config.yaml"}
        done = subprocess.run([sys.executable, "-P", "-m", "cli", *arguments], cwd=self._folder, env=environment)
        if done.returncode:
            raise SandboxError(f"reconcile {shlex.join(arguments)} ended with exit code {done.returncode}")
        verbs = [request["verb"] for plane in self._planes for request in plane.new_requests()]
        reads = sum(verb in ("get", "list") for verb in verbs)
        self._console.print(
            f"The audit log shows {counted(reads, 'read')} and {counted(len(verbs) - reads, 'write')}.", style="dim"
        )
