"""Runs a real etcd and kube-apiserver on loopback, with an audit log that shows what `reconcile` sent.

`sandbox()` is the way in: it starts control planes, and removes them afterwards.
"""

import base64
import json
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from reconcilers.model.objects import Obj
from reconcilers.sandbox.pki import issue
from reconcilers.sandbox.processes import free_port, spawn, uninterrupted
from reconcilers.sandbox.programs import SandboxError, program

# These are the users, each with its group.
# All that "admin" does stays out of the audit log. "limited" has no rights until some are bound.
USERS = {"admin": "system:masters", "reconcile": "system:masters", "limited": "limited"}
SERVER_NAME = "api.sandbox.test"
START_TIMEOUT = 120  # seconds

# A server counts as started once it answers for all of these.
_READY_PATHS = ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-node-lease")
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted"],
    "rules": [{"level": "None", "users": ["admin", "system:apiserver"]}, {"level": "Metadata"}],
}


class ControlPlane:
    def __init__(self, name: str, folder: Path, *, audit: bool = True) -> None:
        self.name = name
        self.folder = folder
        self.port = free_port()
        self.etcd_port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = issue(f"{name} CA")  # signs the server's certificate, and is trusted for clients'
        self.tokens = {user: secrets.token_hex(16) for user in USERS}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._audit = audit
        self._audit_bytes_read = 0

    def start(self) -> None:
        """Returns at once, so that several can start side by side. Call `wait` next."""
        self._write_files()
        self._start_etcd()
        self.start_apiserver()

    def _write_files(self) -> None:
        serving = issue(self.name, hosts=["127.0.0.1", SERVER_NAME], issuer=self.authority)
        accounts = issue("service accounts")
        files = {
            "ca.crt": self.authority.certificate,
            "server.pem": serving.certificate + serving.key,
            "accounts.pem": accounts.certificate + accounts.key,
            "tokens.csv": "".join(f"{self.tokens[user]},{user},{user},{group}\n" for user, group in USERS.items()),
            "audit.yaml": yaml.safe_dump(_AUDIT_POLICY),
            "audit.log": "",
            "admin.kubeconfig": yaml.safe_dump(kubeconfig([self], "admin")),
        }
        self.folder.mkdir(mode=0o700)
        for name, content in files.items():
            (self.folder / name).write_text(content)

    def _start_etcd(self) -> None:
        client = f"http://127.0.0.1:{self.etcd_port}"
        peer = f"http://127.0.0.1:{free_port()}"
        self._spawn(
            "etcd",
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )

    def start_apiserver(self) -> None:
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.folder}/server.pem",
            f"--tls-private-key-file={self.folder}/server.pem",
            f"--client-ca-file={self.folder}/ca.crt",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://127.0.0.1",
            f"--service-account-key-file={self.folder}/accounts.pem",
            f"--service-account-signing-key-file={self.folder}/accounts.pem",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            *self._audit_flags(),
        )

    def _audit_flags(self) -> list[str]:
        if not self._audit:
            return []
        return [
            f"--audit-policy-file={self.folder}/audit.yaml",
            f"--audit-log-path={self.folder}/audit.log",
            "--audit-log-maxsize=100000",
        ]

    def start_controllers(self, *controllers: str, flags: Sequence[str] = ()) -> None:
        """Runs some of Kubernetes' own controllers, such as garbage-collector-controller."""
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.folder}/admin.kubeconfig",
            f"--controllers={','.join(controllers)}",
            "--leader-elect=false",
            "--secure-port=0",
            *flags,
        )

    def wait(self) -> None:
        """Returns once the API server is ready. Raises SandboxError if a program ends, or the time is up."""
        deadline = time.monotonic() + START_TIMEOUT
        for path in _READY_PATHS:
            while not self._answers(path):
                for name, process in self.processes.items():
                    if process.poll() is not None:
                        raise self._failure_to_start(name)
                if time.monotonic() > deadline:
                    raise self._failure_to_start("kube-apiserver")
                time.sleep(0.2)

    def _answers(self, path: str) -> bool:
        return self._kubectl("get", "--raw", path, "--request-timeout=5s").returncode == 0

    def _failure_to_start(self, name: str) -> SandboxError:
        log = (self.folder / f"{name}.log").read_text(errors="replace")
        last_lines = log.splitlines()[-3:]
        return SandboxError(f"{name} did not start: {' '.join(last_lines)}")

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def stop(self) -> None:
        for name in reversed(list(self.processes)):
            self.kill(name)

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        """Runs kubectl as the administrator."""
        done = self._kubectl(*arguments, stdin=stdin)
        if done.returncode:
            raise SandboxError(f"kubectl {' '.join(arguments)} failed: {done.stderr.strip()}")
        return done.stdout

    def new_requests(self) -> list[Obj]:
        """Gives the latest audit event of each request that has arrived since the last call."""
        requests: dict[str, Obj] = {}
        for line in self._new_audit_lines():
            event = json.loads(line)
            if event["stage"] == "RequestReceived" or event["auditID"] in requests:
                requests[event["auditID"]] = event
        return list(requests.values())

    def _new_audit_lines(self) -> list[bytes]:
        """A line that the server is still writing is left for the next call."""
        with (self.folder / "audit.log").open("rb") as log:
            log.seek(self._audit_bytes_read)
            unread = log.read()
        whole_lines = unread[: unread.rfind(b"\n") + 1]
        self._audit_bytes_read += len(whole_lines)
        return whole_lines.splitlines()

    def _kubectl(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [str(program("kubectl")), f"--kubeconfig={self.folder}/admin.kubeconfig", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, env={"HOME": str(self.folder)})

    def _spawn(self, name: str, *flags: str) -> None:
        command = [str(program(name)), *flags]
        with uninterrupted():
            self.processes[name] = spawn(command, self.folder / f"{name}.log")


def kubeconfig(planes: Sequence[ControlPlane], user: str) -> Obj:
    """Gives a kubeconfig with a context for each control plane, under its name. The first is the current one."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": planes[0].name,
        "clusters": [{"name": plane.name, "cluster": _cluster_entry(plane)} for plane in planes],
        "users": [{"name": plane.name, "user": {"token": plane.tokens[user]}} for plane in planes],
        "contexts": [{"name": plane.name, "context": {"cluster": plane.name, "user": plane.name}} for plane in planes],
    }


def _cluster_entry(plane: ControlPlane) -> Obj:
    authority = base64.b64encode(plane.authority.certificate.encode()).decode()
    return {"server": plane.url, "certificate-authority-data": authority}


@contextmanager
def sandbox(*names: str, audit: bool = True) -> Iterator[list[ControlPlane]]:
    """Gives running control planes, in one temporary folder. The processes and the folder are gone afterwards."""
    folder = Path(tempfile.mkdtemp(prefix="reconcile-"))
    planes: list[ControlPlane] = []
    try:
        for name in names:
            plane = ControlPlane(name, folder / name, audit=audit)
            planes.append(plane)  # before it starts, so that it is stopped even if the start is cut short
            plane.start()
        for plane in planes:
            plane.wait()
        yield planes
    finally:
        with uninterrupted():
            for plane in planes:
                plane.stop()
            shutil.rmtree(folder)
