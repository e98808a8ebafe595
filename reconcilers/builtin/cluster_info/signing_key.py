"""Checks the signing certificate and key that the settings name, and words the result as one of the strategies."""

from pathlib import Path
from typing import Annotated

from reconcilers.builtin.cluster_info.status import StatusPart
from reconcilers.toolkit import ClusterError, View, warning
from reconcilers.toolkit.certificates import inspect_pair
from reconcilers.toolkit.objects import SECRET, data_value
from reconcilers.toolkit.settings import Reference, Settings, exactly_one
from reconcilers.toolkit.text import decode_text

STRATEGY = "KubeClusterSigningCertificate"


class KeyFiles(Settings):
    certificate: Path
    key: Path


class SigningKey(Settings):
    """The pair whose health is reported. Give exactly one key."""

    secret: Annotated[Reference | None, "It has tls.crt and tls.key."] = None
    files: KeyFiles | None = None

    def __post_init__(self) -> None:
        exactly_one(self, "secret", "files")

    async def check(self, view: View) -> None:
        """Raises ValueError, with no key material in it, unless the pair is usable."""
        if self.secret:
            where = f"Secret {self.secret.path}"
            secret = await view.get(SECRET, self.secret.name, self.secret.namespace)
            if not secret:
                raise ValueError(f"{where} does not exist")
            certificate = data_value(secret, "tls.crt") or b""
            key = data_value(secret, "tls.key") or b""
        elif self.files:
            # Only the names are given: the folder differs between a laptop and the pod, and the status must not.
            where = f"{self.files.certificate.name} and {self.files.key.name}"
            certificate = _read(self.files.certificate, view)
            key = _read(self.files.key, view)
        pair = inspect_pair(certificate, key)
        if pair.verdict != "sound":
            raise ValueError(f"{where}: {pair.cause}")


def _read(path: Path, view: View) -> bytes:
    try:
        return decode_text(view.read_file(path)).encode()
    except ValueError as cause:
        raise ValueError(f"{path.name}: {cause}") from None


async def read_strategy(view: View, signing_key: SigningKey | None) -> StatusPart:
    """Gives our entry of `status.strategies`. There is none if no key is configured, or if a request fails."""
    if not signing_key:
        return StatusPart()
    try:
        await signing_key.check(view)
    except ClusterError as failure:
        return StatusPart(problem=failure.problem)
    except ValueError as cause:
        entry = {"type": STRATEGY, "status": "Error", "reason": "CouldNotFetchKey", "message": str(cause)}
        return StatusPart(entry, warning("CouldNotFetchKey", f"the signing key is not usable: {cause}"))
    message = "the signing certificate and key can be read, and belong together"
    return StatusPart({"type": STRATEGY, "status": "Success", "reason": "FetchedKey", "message": message})
