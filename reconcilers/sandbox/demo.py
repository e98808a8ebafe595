"""`reconcile demo`: a tour, on real control planes or else on files. Each command that it shows is really run."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from reconcilers.model.objects import Obj
from reconcilers.sandbox import samples
from reconcilers.sandbox.control_plane import sandbox
from reconcilers.sandbox.demo_clusters import FileClusters, LiveClusters
from reconcilers.sandbox.processes import interrupt_on_termination
from reconcilers.sandbox.programs import KUBERNETES, NoPrograms, SandboxError, program


def run_demo(console: Console, *, keep: bool, offline: bool) -> None:
    interrupt_on_termination()
    try:
        if not offline:
            program("etcd")  # an install has its own progress bar
    except NoPrograms as cause:
        if keep:
            raise
        console.print(f"{cause}\n", style="yellow")
        offline = True
    if offline:
        console.print("With no control plane, this tour diffs against files.")
        with tempfile.TemporaryDirectory(prefix="reconcile-") as folder:
            Tour(console, FileClusters(Path(folder))).show_offline()
        return
    console.print(f"Starting two Kubernetes {KUBERNETES} control planes on loopback. Your kubeconfig is not read.")
    with sandbox("master", "seed") as planes:
        tour = Tour(console, LiveClusters(planes))
        tour.show()
        if keep:
            tour.hand_over()
    console.print("\nThe sandbox is gone." + ("" if keep else " `reconcile demo --keep` leaves it running."))


class Tour:
    def __init__(self, console: Console, clusters: LiveClusters | FileClusters) -> None:
        self._console, self._clusters = console, clusters
        self._steps = 0

    def show(self) -> None:
        self._step("See what would change")
        self._reconcile("--dry-run")
        self._step("Apply it")
        self._reconcile("--once", last_line_only=True)
        self._step("Run it again: settled means silent")
        self._reconcile("--once")
        self._step("Somebody edits a copy by hand, and the next pass repairs that one field")
        self._edit("master", *samples.HAND_EDIT)
        self._reconcile("--once")
        self._explain()
        self._change_template()
        self._reconcile("--once", last_line_only=True)
        self._mistype("--once")
        self._review()

    def show_offline(self) -> None:
        assert isinstance(self._clusters, FileClusters)
        self._step("See what would change")
        self._reconcile("--dry-run")
        self._step("With those changes put into the files, nothing differs")
        self._clusters.take_in_changes()
        self._reconcile("--dry-run")
        self._explain()
        self._change_template()
        self._clusters.take_in_changes()
        self._mistype("--dry-run")
        self._review()

    def hand_over(self) -> None:
        kubeconfig, config = self._clusters.folder / "kubeconfig", self._clusters.folder / "config.yaml"
        flags = shlex.join(["--kubeconfig", str(kubeconfig)])
        command = f"{shlex.quote(str(Path(sys.argv[0]).absolute()))} {flags} -c {shlex.quote(str(config))}"
        self._step("Your turn")
        self._console.print(f"kubeconfig:    {kubeconfig}\nconfiguration: {config}\n\n{samples.CONFIG}")
        self._console.print("In another terminal, try:")
        self._console.print(f"  {shlex.quote(str(program('kubectl')))} {flags} create namespace mine", style="cyan")
        self._console.print(f"  {command} --dry-run\n  {command} --interval 2s", style="cyan")
        try:
            self._console.print("\nPress Ctrl-C here to stop the sandbox and remove it.")
            signal.pause()
        except KeyboardInterrupt:
            return

    def _explain(self) -> None:
        self._step("Ask why a namespace has no copy")
        self._reconcile("explain", "cm/company-ca", "-n", "kubermatic", "--cluster", "master")

    def _change_template(self) -> None:
        self._step("A template changes: see its whole effect, on every namespace, before it is applied")
        self._console.print("$ sed -i 's/pods: 10/pods: 20/' quota.yaml", style="cyan")
        (self._clusters.folder / "quota.yaml").write_text(samples.QUOTA.replace("pods: 10", "pods: 20"))
        self._reconcile("--dry-run")

    def _mistype(self, mode: str) -> None:
        config = self._clusters.folder / "config.yaml"
        self._step("A letter goes missing from a selector: the deletions are held, and the error names the typo")
        self._console.print("$ sed -i 's/prod,/prd,/' config.yaml", style="cyan")
        config.write_text(samples.CONFIG.replace("prod,", "prd,"))
        self._reconcile(mode, expected_code=1)
        self._console.print("$ sed -i 's/prd,/prod,/' config.yaml", style="cyan")
        config.write_text(samples.CONFIG)

    def _review(self) -> None:
        self._step("The root CA is rotated and a cluster moves to another project: review what that means")
        self._console.print("$ cp next-ca.pem ca.pem", style="cyan")
        (self._clusters.folder / "ca.pem").write_bytes((self._clusters.folder / "next-ca.pem").read_bytes())
        self._edit("seed", *samples.MOVE)
        self._reconcile("--dry-run")

    def _step(self, title: str) -> None:
        self._steps += 1
        self._console.print(f"\n{self._steps}. {title}", style="bold reverse")

    def _edit(self, cluster: str, obj: Obj, patch: Obj) -> None:
        self._console.print(self._clusters.edit(cluster, obj, patch), style="cyan")

    def _reconcile(self, *arguments: str, last_line_only: bool = False, expected_code: int = 0) -> None:
        arguments = (*arguments, *self._clusters.flags)
        self._console.print(f"$ reconcile {shlex.join(arguments)}{' | tail -1' * last_line_only}", style="cyan")
        done = subprocess.run(
            [sys.executable, "-P", "-m", "cli", *arguments],
            cwd=self._clusters.folder,
            env={**os.environ, "KUBECONFIG": "kubeconfig", "RECONCILE_CONFIG": "config.yaml"},
            stdout=subprocess.PIPE if last_line_only else None,
            text=True,
        )
        if done.stdout:
            self._console.print(done.stdout if done.returncode else done.stdout.splitlines()[-1])
        if done.returncode != expected_code:
            raise SandboxError(f"reconcile {shlex.join(arguments)} ended with exit code {done.returncode}")
        if traffic := self._clusters.traffic():
            self._console.print(traffic, style="dim")
