"""cluster-info: copies the API server's address and CA into a status where login clients look for them."""

import asyncio
import base64
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from reconcilers.toolkit import (
    Answer,
    ClusterError,
    Intent,
    Patch,
    Problem,
    Reconciler,
    Right,
    Topology,
    View,
    error,
    warning,
)
from reconcilers.toolkit.certificates import find_certificates, holds_private_key, inspect_pair, read_certificates
from reconcilers.toolkit.objects import (
    CONFIG_MAP,
    NAMESPACE,
    SECRET,
    Kind,
    Obj,
    Ref,
    data_value,
    dig,
    entry_of,
    new,
    with_entry,
)
from reconcilers.toolkit.settings import (
    From,
    Invalid,
    NamespaceName,
    ObjectName,
    Reference,
    Settings,
    SpelledKind,
    exactly_one,
)
from reconcilers.toolkit.text import decode_text, parse_kubeconfig

PINNIPED = Kind("crd.pinniped.dev/v1alpha1", "CredentialIssuerConfig", "credentialissuerconfigs", namespaced=True)
STRATEGY = "KubeClusterSigningCertificate"

Finding = tuple[Obj | None, Problem | None]  # what to publish, and what to report


def _url(text: Any) -> str:
    try:
        url = urlsplit(text) if isinstance(text, str) and text.isprintable() and " " not in text else None
        if url and text.startswith(("https://", "http://")) and url.hostname and url.port != 0:
            return str(text)
    except ValueError:
        pass
    raise ValueError("the server must be a URL that starts with https:// or http://")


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
            if not (secret := await view.get(SECRET, self.secret.name, self.secret.namespace)):
                raise ValueError(f"{where} does not exist")
            pair = inspect_pair(data_value(secret, "tls.crt") or b"", data_value(secret, "tls.key") or b"")
        elif self.files:
            # Only the names: the folder differs between a laptop and the pod, and the status must not.
            where = f"{self.files.certificate.name} and {self.files.key.name}"
            pair = inspect_pair(_read(self.files.certificate, view), _read(self.files.key, view))
        if pair.verdict != "sound":
            raise ValueError(f"{where}: {pair.cause}")


def _read(path: Path, view: View) -> bytes:
    try:
        return decode_text(view.read_file(path)).encode()
    except ValueError as cause:
        raise ValueError(f"{path.name}: {cause}") from None


class ClusterInfo(Reconciler):
    """Publishes how to reach the cluster."""

    key = "cluster-info"
    crds = {PINNIPED: Path(__file__).with_name("crd.yaml")}
    starter = Path(__file__).with_name("starter")

    namespace: Annotated[NamespaceName | None, "The target's. Required if its kind is namespaced."] = None
    name: ObjectName = "pinniped-config"
    api_version: str = PINNIPED.api_version
    kind: str | SpelledKind = PINNIPED.name
    server_override: Annotated[Annotated[str, From(str, _url)] | None, "Published in place of the server."] = None
    signing_key: SigningKey | None = None

    def __post_init__(self) -> None:
        try:
            self.target_kind()
        except ValueError as cause:
            raise Invalid(str(cause), "apiVersion" if self.kind == PINNIPED.name else "kind") from None

    def target_kind(self) -> Kind:
        if isinstance(self.kind, SpelledKind):
            return self.kind.resolve()
        kind = Kind.parse(self.kind if "/" in self.kind else f"{self.api_version}/{self.kind}")
        return PINNIPED if kind == PINNIPED else kind

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        yield Right(CONFIG_MAP, ["get"], namespace="kube-public", name="cluster-info")
        yield Right(self.target_kind(), ["get", "create"], namespace=self.namespace or "", name=self.name)
        yield Right(self.target_kind(), ["patch"], namespace=self.namespace or "", name=self.name, status=True)
        if self.signing_key and (secret := self.signing_key.secret):
            yield Right(SECRET, ["get"], namespace=secret.namespace, name=secret.name)

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        kind = self.target_kind()
        namespaced = (await view.discover(kind)).namespaced
        if namespaced and not self.namespace:
            yield error("NoNamespace", f"{kind.name} is namespaced here: set namespace under cluster-info")
            return
        namespace = self.namespace if namespaced and self.namespace else ""
        live, (info, info_problem), (strategy, key_problem) = await asyncio.gather(
            view.get(kind, self.name, namespace), self._connection(view), self._strategy(view)
        )

        for problem in filter(None, (info_problem, key_problem)):
            yield problem
        target = live or new(kind, self.name, namespace)
        doing = "copies the address and the CA from" if info else "has no address and CA to copy from"
        cause = f": {info_problem.message}" if info_problem else " into its status"
        if view.asked:
            is_target = view.asked == Ref.of(target)
            text = (
                f"it {doing} ConfigMap kube-public/cluster-info{cause}" if is_target else "it does not name the object"
            )
            sure = not any(problem.cuts_short for problem in (info_problem, key_problem) if problem)
            yield Answer(text, [Ref.to(NAMESPACE, view.asked.namespace)], sure=sure)
        status: Obj = {} if dig(live, ["status"]) else {"strategies": []}  # which Pinniped's schema requires
        if info:
            published = dig(live, ("status", "kubeConfigInfo"))
            if not published and await view.drops(kind, "status", "kubeConfigInfo"):
                yield error("BadTarget", f"the schema of {kind} would drop status.kubeConfigInfo: name another kind")
                return
            status["kubeConfigInfo"] = dict.fromkeys(published if isinstance(published, dict) else ()) | info
        if strategy:
            strategies = dig(live, ("status", "strategies"))
            entry = entry_of(strategies, STRATEGY) | strategy
            status["strategies"] = with_entry(strategies, entry, "lastUpdateTime", view.now, since=strategy)
        if info or strategy:
            yield Patch(target, {"status": status}, create=True)

    async def _connection(self, view: View) -> Finding:
        try:
            source = await view.get(CONFIG_MAP, "cluster-info", "kube-public")
        except ClusterError as failure:
            return None, failure.problem
        if not source or (kubeconfig := data_value(source, "kubeconfig")) is None:
            return None, warning("Waiting", "there is no ConfigMap kube-public/cluster-info with the key kubeconfig")
        try:
            server, authority = _server_and_authority(kubeconfig)
        except ValueError as cause:
            return None, error("BadSource", f"its kubeconfig cannot be used: {cause}", source)
        return {"server": self.server_override or server, "certificateAuthorityData": authority}, None

    async def _strategy(self, view: View) -> Finding:
        if not self.signing_key:
            return None, None
        try:
            await self.signing_key.check(view)
        except ClusterError as failure:
            return None, failure.problem
        except ValueError as cause:
            entry = {"type": STRATEGY, "status": "Error", "reason": "CouldNotFetchKey", "message": str(cause)}
            return entry, warning("CouldNotFetchKey", f"the signing key is not usable: {cause}")
        message = "the signing certificate and key can be read, and belong together"
        return {"type": STRATEGY, "status": "Success", "reason": "FetchedKey", "message": message}, None


def _server_and_authority(content: bytes) -> tuple[str, str]:
    """The kubeconfig is only parsed: no address in it is contacted, no path opened and no plugin run."""
    kubeconfig = parse_kubeconfig(content)
    clusters, contexts = kubeconfig.entries["cluster"], kubeconfig.entries["context"]
    if not clusters:
        raise ValueError("it has no cluster")
    current = str(kubeconfig.current_context or "")
    chosen = str(dig(contexts[current], ["cluster"]) or "") if current and current in contexts else None
    found = set(map(_connection_of, [clusters[chosen]] if chosen in clusters else clusters.values()))
    if len(found) > 1:
        raise ValueError("it has several clusters that differ, and no current context that chooses one")
    return found.pop()


def _connection_of(cluster: Any) -> tuple[str, str]:
    server, encoded = _url(dig(cluster, ["server"])), dig(cluster, ["certificate-authority-data"])
    if not isinstance(encoded, str) or not encoded.strip():
        raise ValueError("it has no embedded CA (certificate-authority-data)")
    try:
        authority = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise ValueError("its certificate-authority-data is not base64") from None
    try:
        # Clients pass over a bad block. Without --raw, `kubectl config view` writes DATA+OMITTED, which is base64 too.
        if holds_private_key(authority) or not any(find_certificates(authority)):
            read_certificates(authority)
    except ValueError as cause:
        raise ValueError(f"its certificate-authority-data is no CA: {cause}") from None
    return server, base64.b64encode(authority).decode()
