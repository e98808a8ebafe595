"""Finds etcd, kube-apiserver, kube-controller-manager and kubectl, and installs them on first use."""

import asyncio
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

KUBERNETES = "1.34.3"
PACKAGES = (f"kubernetes-server=={KUBERNETES}", f"kubernetes-client=={KUBERNETES}", "etcd>=3.4")
INSTALL_EXTRA = (
    "In the checkout, run the one that you installed with: pipx install --force '.[sandbox]', "
    "uv tool install --force '.[sandbox]' or pip install '.[sandbox]'"
)
ADVICE = (
    "Set KUBEBUILDER_ASSETS to a folder that holds etcd, kube-apiserver and kubectl; "
    "with controller-runtime's setup-envtest: export KUBEBUILDER_ASSETS=$(setup-envtest use -p path)"
)


class SandboxError(Exception):
    pass


class NoPrograms(SandboxError):
    """No control plane can be had on this machine."""


def program(name: str) -> Path:
    if assets := os.environ.get("KUBEBUILDER_ASSETS"):
        if not os.access(path := Path(assets, name).absolute(), os.X_OK):
            raise SandboxError(f"KUBEBUILDER_ASSETS is {assets}, and there is no program {name} in it")
        return path
    return _installed(f"kubernetes-{KUBERNETES}", f"Kubernetes {KUBERNETES} and etcd", PACKAGES) / name


def common_program(name: str, package: str) -> Path:
    """One that tests compare us with, and that many machines already have."""
    return Path(shutil.which(name) or _installed(package, package, [package]) / name)


def _installed(folder: str, title: str, packages: Sequence[str]) -> Path:
    if not (importlib.util.find_spec("rattler") and importlib.util.find_spec("platformdirs")):
        raise NoPrograms(f"the sandbox needs its extra. {INSTALL_EXTRA}. Or: {ADVICE}")
    from platformdirs import user_cache_path

    if not (prefix := user_cache_path("reconcile") / folder).exists():
        _install(prefix, title, packages)
    return prefix / "bin"


def _install(prefix: Path, title: str, packages: Sequence[str]) -> None:
    print(f"Installing {title} from conda-forge into {prefix}", file=sys.stderr)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place when whole, so that an interrupted install is never taken for a finished one.
    with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
        staged = Path(scratch, "prefix")
        # In a process of its own, because rattler's native threads cannot be interrupted.
        command = [sys.executable, "-P", "-m", __name__, str(staged), *packages]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            system = f"{platform.system()} on {platform.machine()}"
            raise NoPrograms(f"{title} could not be installed for {system}: {done.stdout.strip()}. {ADVICE}")
        try:
            staged.rename(prefix)
        except OSError:
            if not prefix.exists():  # else another process was quicker
                raise


async def _download(prefix: Path, packages: Sequence[str]) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(_download(Path(sys.argv[1]), sys.argv[2:]))
    except (Exception, KeyboardInterrupt) as failure:
        print(" ".join(str(failure).split())[:300] or type(failure).__name__, flush=True)
        os._exit(1)
    os._exit(0)
