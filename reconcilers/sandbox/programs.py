"""Finds etcd, kube-apiserver, kube-controller-manager and kubectl, and installs them on first use.

The download runs in a process of its own, with this module as its script.
"""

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
from typing import NoReturn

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
    """The sandbox or the demo cannot go on. The message is meant for the user."""


class NoPrograms(SandboxError):
    """No control plane can be had on this machine."""


def program(name: str) -> Path:
    """Gives the path of one of the control plane's programs: from KUBEBUILDER_ASSETS if that is set, or else ours."""
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    if not assets:
        return _installed(f"kubernetes-{KUBERNETES}", f"Kubernetes {KUBERNETES} and etcd", PACKAGES) / name
    path = Path(assets, name).absolute()
    if not os.access(path, os.X_OK):
        raise SandboxError(f"KUBEBUILDER_ASSETS is {assets}, and there is no program {name} in it")
    return path


def common_program(name: str, package: str) -> Path:
    """Gives the path of a program that tests compare us with. Many machines have it, so the PATH comes first."""
    if found := shutil.which(name):
        return Path(found)
    return packaged_program(name, package)


def packaged_program(name: str, package: str) -> Path:
    """Gives the path of a program from conda-forge. The package may have a version, as in `kustomize=5`."""
    return _installed(package.replace("=", "-"), package, [package]) / name


def _installed(folder: str, title: str, packages: Sequence[str]) -> Path:
    """Gives the folder with some packages' programs, after installing them into the user's cache if need be."""
    has_extra = importlib.util.find_spec("rattler") and importlib.util.find_spec("platformdirs")
    if not has_extra:
        raise NoPrograms(f"the sandbox needs its extra. {INSTALL_EXTRA}. Or: {ADVICE}")
    from platformdirs import user_cache_path

    prefix = user_cache_path("reconcile") / folder
    if not prefix.exists():
        _install(prefix, title, packages)
    return prefix / "bin"


def _install(prefix: Path, title: str, packages: Sequence[str]) -> None:
    print(f"Installing {title} from conda-forge into {prefix}", file=sys.stderr)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    # It is renamed into place when whole, so that an interrupted install is never taken for a finished one.
    with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
        staged = Path(scratch, "prefix")
        # The download gets a process of its own, because rattler's native threads cannot be interrupted.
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


def _download_and_exit(prefix: Path, packages: Sequence[str]) -> NoReturn:
    """Runs in the download's process. If it fails, it prints the cause as one line for `_install` to quote."""
    try:
        asyncio.run(_download(prefix, packages))
    except (Exception, KeyboardInterrupt) as failure:
        cause = " ".join(str(failure).split())[:300]
        print(cause or type(failure).__name__, flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    _download_and_exit(Path(sys.argv[1]), sys.argv[2:])
