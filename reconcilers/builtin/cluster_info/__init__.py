"""cluster-info: copies the API server's address and CA into a status where login clients look for them.

The status has two parts, and each is published even if the other cannot be: the address and the CA (`connection.py`),
and the health of a signing key (`signing_key.py`). `status.py` puts them together.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Annotated

from reconcilers.builtin.cluster_info.connection import read_connection, server_url
from reconcilers.builtin.cluster_info.explain import answer
from reconcilers.builtin.cluster_info.signing_key import SigningKey, read_strategy
from reconcilers.builtin.cluster_info.status import target_status
from reconcilers.toolkit import Intent, Patch, Reconciler, Right, Topology, View, error
from reconcilers.toolkit.objects import CONFIG_MAP, SECRET, Kind, Ref, dig, new
from reconcilers.toolkit.settings import From, Invalid, NamespaceName, ObjectName, SpelledKind

PINNIPED = Kind("crd.pinniped.dev/v1alpha1", "CredentialIssuerConfig", "credentialissuerconfigs", namespaced=True)


class ClusterInfo(Reconciler):
    """Publishes how to reach the cluster."""

    key = "cluster-info"
    crds = {PINNIPED: Path(__file__).with_name("crd.yaml")}
    starter = Path(__file__).with_name("starter")

    namespace: Annotated[NamespaceName | None, "The target's. Required if its kind is namespaced."] = None
    name: ObjectName = "pinniped-config"
    api_version: str = PINNIPED.api_version
    kind: str | SpelledKind = PINNIPED.name
    server_override: Annotated[Annotated[str, From(str, server_url)] | None, "Published in place of the server."] = None
    signing_key: SigningKey | None = None

    def __post_init__(self) -> None:
        try:
            self.target_kind()
        except ValueError as cause:
            faulty_key = "apiVersion" if self.kind == PINNIPED.name else "kind"
            raise Invalid(str(cause), faulty_key) from None

    def target_kind(self) -> Kind:
        if isinstance(self.kind, SpelledKind):
            return self.kind.resolve()
        written = self.kind if "/" in self.kind else f"{self.api_version}/{self.kind}"
        kind = Kind.parse(written)
        return PINNIPED if kind == PINNIPED else kind  # the constant also knows its plural and its scope

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        kind = self.target_kind()
        namespace = self.namespace or ""
        yield Right(CONFIG_MAP, ["get"], namespace="kube-public", name="cluster-info")
        yield Right(kind, ["get", "create"], namespace=namespace, name=self.name)
        yield Right(kind, ["patch"], namespace=namespace, name=self.name, status=True)
        if self.signing_key and (secret := self.signing_key.secret):
            yield Right(SECRET, ["get"], namespace=secret.namespace, name=secret.name)

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        kind = self.target_kind()
        resource = await view.discover(kind)
        namespace = ""
        if resource.namespaced:
            if not self.namespace:
                yield error("NoNamespace", f"{kind.name} is namespaced here: set namespace under cluster-info")
                return
            namespace = self.namespace
        live, connection, strategy = await asyncio.gather(
            view.get(kind, self.name, namespace),
            read_connection(view, self.server_override),
            read_strategy(view, self.signing_key),
        )

        for part in (connection, strategy):
            if part.problem:
                yield part.problem
        target = live or new(kind, self.name, namespace)
        if view.asked:
            yield answer(view.asked, Ref.of(target), connection, strategy)
        is_first_publication = connection.fields and not dig(live, ("status", "kubeConfigInfo"))
        if is_first_publication and await view.drops(kind, "status", "kubeConfigInfo"):
            yield error("BadTarget", f"the schema of {kind} would drop status.kubeConfigInfo: name another kind")
        elif connection.fields or strategy.fields:
            yield Patch(target, {"status": target_status(live, connection, strategy, view.now)}, create=True)
