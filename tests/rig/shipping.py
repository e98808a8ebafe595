"""Runs the tools that users ship with: Helm, kustomize and actionlint. Each comes from conda-forge on first use."""

import subprocess
from pathlib import Path

from reconcilers.sandbox.programs import packaged_program, program

CHART = Path(__file__).parents[2] / "deploy/chart"
PACKAGES = {"helm": "kubernetes-helm=4", "kustomize": "kustomize=5", "actionlint": "actionlint=1"}


def path_of(name):
    return packaged_program(name, PACKAGES[name])


def path_with_tools(reconcile):
    """Gives the PATH of a reader of the manual, who has the command, kubectl and Helm."""
    folders = (reconcile.executable.parent, program("kubectl").parent, path_of("helm").parent)
    return ":".join([*map(str, folders), reconcile.env["PATH"]])


def tool(reconcile, name, *arguments, fails=False):
    """Gives what it prints, or its complaint if it has to fail."""
    options = {"cwd": reconcile.folder, "env": reconcile.env, "stdin": subprocess.DEVNULL, "timeout": 180}
    done = subprocess.run([path_of(name), *arguments], capture_output=True, **options)
    assert bool(done.returncode) == fails, (done.stderr + done.stdout).decode()
    return (done.stderr if fails else done.stdout).decode()


def make_values(reconcile, *flags):
    result = reconcile("manifests", "-n", "ops", "--helm-values", *flags)
    reconcile.write("values.yaml", result.stdout)
    return result
