"""`reconcile demo` gives a tour, on real control planes or else on files. Each command that it shows is really run.

The tour's configuration and objects are in `samples.py`.
"""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from reconcilers.sandbox import samples
from reconcilers.sandbox.control_plane import sandbox
from reconcilers.sandbox.demo_clusters import FileClusters, LiveClusters
from reconcilers.sandbox.processes import interrupt_on_termination
from reconcilers.sandbox.programs import KUBERNETES, NoPrograms, SandboxError, program


def run_demo(console: Console, *, keep: bool, offline: bool) -> None:
    interrupt_on_termination()
    if offline or not _can_have_control_planes(console, required=keep):
        _tour_on_files(console)
    else:
        _tour_on_control_planes(console, keep=keep)


def _can_have_control_planes(console: Console, *, required: bool) -> bool:
    """Installs the programs if need be. If they cannot be had, it says why, or raises if they are required."""
    try:
        program("etcd")  # an install has its own progress bar
    except NoPrograms as cause:
        if required:
            raise
        console.print(f"{cause}\n", style="yellow")
        return False
    return True


def _tour_on_files(console: Console) -> None:
    console.print("With no control plane, this tour diffs against files.")
    with tempfile.TemporaryDirectory(prefix="reconcile-") as folder:
        Tour(console, FileClusters(Path(folder))).show_offline()


def _tour_on_control_planes(console: Console, *, keep: bool) -> None:
    console.print(f"Starting two Kubernetes {KUBERNETES} control planes on loopback. Your kubeconfig is not read.")
    with sandbox("master", "seed") as planes:
        tour = Tour(console, LiveClusters(planes))
        tour.show()
        if keep:
            tour.hand_over()
    advice = "" if keep else " `reconcile demo --keep` leaves it running."
    console.print(f"\nThe sandbox is gone.{advice}")


class Tour:
    def __init__(self, console: Console, clusters: LiveClusters | FileClusters) -> None:
        self._console = console
        self._clusters = clusters
        self._folder = clusters.folder
        self._steps = 0

    def show(self) -> None:
        self._step("See what would change")
        self._reconcile("--dry-run")
        self._step("Apply it")
        self._reconcile("--once", last_line_only=True)
        self._step("Run it again: settled means silent")
        self._reconcile("--once")
        self._step("Somebody edits a copy by hand, and the next pass repairs that one field")
        self._edit(samples.TAMPERING)
        self._reconcile("--once")
        self._renew()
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
        self._renew()
        self._show_command("(the new copies are put into master.yaml)")
        self._clusters.take_in_changes(passes=1)
        self._reconcile("--dry-run")
        self._clusters.take_in_changes()
        self._explain()
        self._change_template()
        self._clusters.take_in_changes()
        self._mistype("--dry-run")
        self._review()

    def hand_over(self) -> None:
        """Says how to use the sandbox from another terminal, and waits for Ctrl-C."""
        kubeconfig = self._folder / "kubeconfig"
        config = self._folder / "config.yaml"
        executable = Path(sys.argv[0]).absolute()
        reconcile = shlex.join([str(executable), "--kubeconfig", str(kubeconfig), "-c", str(config)])
        self._step("Your turn")
        self._console.print(f"kubeconfig:    {kubeconfig}\nconfiguration: {config}\n\n{samples.CONFIG}")
        self._console.print("In another terminal, try:")
        kubectl = shlex.join([str(program("kubectl")), "--kubeconfig", str(kubeconfig)])
        self._show_command(f"  {kubectl} create namespace mine")
        self._show_command(f"  {reconcile} --dry-run")
        self._show_command(f"  {reconcile}")
        try:
            self._console.print("\nPress Ctrl-C here to stop the sandbox and remove it.")
            signal.pause()
        except KeyboardInterrupt:
            return

    def _renew(self) -> None:
        self._step("A certificate is renewed: its copies follow, and the workload that mounts one is restarted")
        self._clusters.edit(*samples.renewal())  # whose command would show the private key
        self._show_command("(the Secret edge/www gets a new certificate and key)")

    def _explain(self) -> None:
        self._step("Ask why a namespace has no copy")
        self._reconcile("explain", "cm/company-ca", "-n", "kubermatic", "--cluster", "master")

    def _change_template(self) -> None:
        self._step("A template changes: see its whole effect, on every namespace, before it is applied")
        self._show_command("$ sed -i 's/pods: 10/pods: 20/' quota.yaml")
        (self._folder / "quota.yaml").write_text(samples.QUOTA.replace("pods: 10", "pods: 20"))
        self._reconcile("--dry-run")

    def _mistype(self, mode: str) -> None:
        config = self._folder / "config.yaml"
        self._step("A letter goes missing from a selector: the deletions are held, and the error names the typo")
        self._show_command("$ sed -i 's/prod,/prd,/' config.yaml")
        config.write_text(samples.CONFIG.replace("prod,", "prd,"))
        self._reconcile(mode, expected_code=1)
        self._show_command("$ sed -i 's/prd,/prod,/' config.yaml")
        config.write_text(samples.CONFIG)

    def _review(self) -> None:
        self._step("The root CA is rotated and a cluster moves to another project: review what that means")
        self._show_command("$ cp next-ca.pem ca.pem")
        (self._folder / "ca.pem").write_bytes((self._folder / "next-ca.pem").read_bytes())
        self._edit(samples.MOVE)
        self._reconcile("--dry-run")

    def _step(self, title: str) -> None:
        self._steps += 1
        self._console.print(f"\n{self._steps}. {title}", style="bold reverse")

    def _show_command(self, command: str) -> None:
        self._console.print(command, style="cyan")

    def _edit(self, edit: samples.HandEdit) -> None:
        command = self._clusters.edit(edit.cluster, edit.obj, edit.patch)
        self._show_command(command)

    def _reconcile(self, *arguments: str, last_line_only: bool = False, expected_code: int = 0) -> None:
        """Shows a command, runs it, and says which requests it has sent."""
        arguments = (*arguments, *self._clusters.flags)
        command = f"reconcile {shlex.join(arguments)}"
        self._show_command(f"$ {command} | tail -1" if last_line_only else f"$ {command}")
        done = subprocess.run(
            [sys.executable, "-P", "-m", "cli", *arguments],
            cwd=self._folder,
            env={**os.environ, "KUBECONFIG": "kubeconfig", "RECONCILE_CONFIG": "config.yaml"},
            stdout=subprocess.PIPE if last_line_only else None,
            text=True,
        )
        if done.stdout:
            last_line = done.stdout.splitlines()[-1]
            self._console.print(last_line if done.returncode == 0 else done.stdout)
        if done.returncode != expected_code:
            raise SandboxError(f"{command} ended with exit code {done.returncode}")
        if traffic := self._clusters.traffic():
            self._console.print(traffic, style="dim")
