"""root-ca: publishes CA bundles as a ConfigMap in every chosen namespace."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain
from typing import Annotated

from reconcilers.core.certificates import Certificate, read_certificates
from reconcilers.core.intents import Intent, Keep, Prune, Want
from reconcilers.core.names import MAX_DATA, matches_any
from reconcilers.core.objects import (
    CONFIG_MAP,
    NAMESPACE,
    SECRET,
    Kind,
    Obj,
    annotations_of,
    data_value,
    is_deleting,
    labels_of,
    name_of,
    namespace_of,
    new,
    owner_reference,
)
from reconcilers.core.problems import ClusterError, Problem, error, warning
from reconcilers.core.reconciler import OnEveryCluster
from reconcilers.core.rights import MANAGING, Right
from reconcilers.core.selectors import Selector
from reconcilers.core.settings import (
    CertificateFile,
    ClusterName,
    DataKey,
    Invalid,
    LabelKey,
    LabelSelector,
    LabelValue,
    NamespaceName,
    NamespacePattern,
    ObjectName,
    Settings,
    exactly_one,
)
from reconcilers.core.text import counted
from reconcilers.core.view import Topology, View

KUBERNETES_BUNDLE = "kube-root-ca.crt"
KUBERNETES_MARK = "kubernetes.io/description"
EXPIRES_SOON = timedelta(days=30)


class DataSource(Settings, frozen=True):
    """One key of a Secret or a ConfigMap."""

    namespace: NamespaceName
    name: ObjectName
    key: DataKey = "ca.crt"
    cluster: Annotated[ClusterName | None, "Where to read it. Default: the cluster being reconciled."] = None

    async def read(self, kind: Kind, view: View) -> bytes:
        obj = await view.on(self.cluster).get(kind, self.name, self.namespace)
        if obj is None:
            raise ValueError("it does not exist")
        if (content := data_value(obj, self.key)) is None:
            raise ValueError("it has no such key")
        return content

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}{f' on {self.cluster}' if self.cluster else ''}, key {self.key}"


class Source(Settings, frozen=True):
    """Certificates in PEM, DER or PKCS#7 form. Give exactly one key."""

    file: CertificateFile | None = None
    secret: DataSource | None = None
    config_map: DataSource | None = None
    inline: str | None = None

    def __post_init__(self) -> None:
        exactly_one(self, "file", "secret", "config_map", "inline")

    async def read(self, view: View) -> bytes:
        if self.file:
            return view.read_file(self.file)
        if self.secret:
            return await self.secret.read(SECRET, view)
        if self.config_map:
            return await self.config_map.read(CONFIG_MAP, view)
        return (self.inline or "").encode()

    def __str__(self) -> str:
        if self.file:
            return f"file {self.file}"
        if self.secret:
            return f"Secret {self.secret}"
        return f"ConfigMap {self.config_map}" if self.config_map else "inline"


class Namespaces(Settings, frozen=True):
    """A namespace is chosen if it is included, is not excluded, and matches the selector."""

    include: tuple[NamespacePattern, ...] = ("*",)
    exclude: tuple[NamespacePattern, ...] = ()
    selector: LabelSelector = Selector()

    def chooses(self, namespace: Obj) -> bool:
        name = name_of(namespace)
        return (
            matches_any(name, self.include)
            and not matches_any(name, self.exclude)
            and self.selector.matches(labels_of(namespace))
        )


class Bundle(Settings, frozen=True):
    """Certificates that are published together."""

    sources: Annotated[tuple[Source, ...], "Joined in this order; each certificate appears once."]
    name: Annotated[ObjectName, "The ConfigMap's name."] = KUBERNETES_BUNDLE
    key: DataKey = "ca.crt"
    namespaces: Namespaces = Namespaces()
    labels: Annotated[dict[LabelKey, LabelValue], "Put on each copy."] = {}
    drop_expired: Annotated[bool, "Leave expired certificates out."] = False

    def __post_init__(self) -> None:
        if not self.sources:
            raise Invalid("a bundle needs at least one source", "sources")


class RootCA(OnEveryCluster, frozen=True):
    """A CA bundle in every namespace."""

    bundles: tuple[Bundle, ...] = ()
    retired: Annotated[tuple[ObjectName, ...], "Former bundles, whose copies are to be deleted."] = ()

    def __post_init__(self) -> None:
        names = [bundle.name for bundle in self.bundles]
        for index, name in enumerate(names):
            if name in names[:index]:
                raise Invalid(f"another bundle is already named {name}", "bundles", index, "name")
            if name in self.retired:
                raise Invalid(f"{name} is still the name of a bundle", "retired", self.retired.index(name))

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        for name in self.retired:
            yield Right(CONFIG_MAP, ("get", "list", "delete"), name=name)
        for bundle in self.bundles:
            yield Right(NAMESPACE, ("list",))
            yield Right(CONFIG_MAP, MANAGING, name=bundle.name)
            for source in bundle.sources:
                if data := source.secret or source.config_map:
                    kind = SECRET if source.secret else CONFIG_MAP
                    yield Right(kind, ("get",), data.namespace, data.name, cluster=data.cluster)

    async def reconcile(self, view: View) -> Iterable[Intent]:
        return chain.from_iterable(
            await asyncio.gather(
                *(_publish(bundle, view) for bundle in self.bundles), *(_retire(name, view) for name in self.retired)
            )
        )


async def _retire(name: str, view: View) -> Iterable[Intent]:
    try:
        copies = await view.list(CONFIG_MAP, fields=f"metadata.name={name}", metadata_only=True)
    except ClusterError as failure:
        return [failure.problem]
    return [Prune([copy for copy in copies if not _is_kubernetes_own(copy)], f"the bundle {name} is retired")]


async def _publish(bundle: Bundle, view: View) -> Iterable[Intent]:
    try:
        namespaces, copies, (text, findings) = await asyncio.gather(
            view.list(NAMESPACE, metadata_only=True),
            view.list(CONFIG_MAP, fields=f"metadata.name={bundle.name}"),
            _assemble(bundle, view),
        )
    except ClusterError as failure:
        return [failure.problem]
    if text is None:
        return [*findings, Keep(copies)]
    return chain(findings, _distribute(bundle, text, namespaces, copies, view))


async def _assemble(bundle: Bundle, view: View) -> tuple[str | None, Sequence[Intent]]:
    """The bundle as clean PEM, or None if it must not be published."""
    certificates: list[Certificate] = []
    problems: list[Problem] = []
    for number, source in enumerate(bundle.sources, 1):
        try:
            certificates += read_certificates(await source.read(view))
        except ValueError as cause:
            problems.append(error("BadSource", f"bundle {bundle.name}, source {number} ({source}): {cause}"))
    if problems:
        return None, problems

    kept = [c for c in dict.fromkeys(certificates) if not (bundle.drop_expired and c.expires < view.now)]
    if not kept:
        sources = "; ".join(map(str, bundle.sources))
        return None, [error("BadSource", f"bundle {bundle.name} ({sources}): every certificate has expired")]
    text = "".join(certificate.pem for certificate in kept)
    if len(text) > MAX_DATA:
        message = f"bundle {bundle.name} has {len(text):,} bytes, and a ConfigMap holds {MAX_DATA:,}: split it"
        return None, [error("TooLarge", message)]
    return text, [*_expiry_warnings(bundle, kept, view.now), *(c.expiry(bundle.name) for c in kept)]


def _expiry_warnings(bundle: Bundle, certificates: list[Certificate], now: datetime) -> Iterator[Problem]:
    for certificate in certificates:
        which, day = f"bundle {bundle.name}: {certificate.subject}", certificate.expires.date()
        if certificate.expires < now:
            yield warning("Expired", f"{which} expired on {day}; dropExpired would leave it out")
        elif certificate.expires < now + EXPIRES_SOON:
            yield warning("ExpiresSoon", f"{which} expires on {day}")


def _distribute(
    bundle: Bundle, text: str, namespaces: Sequence[Obj], copies: Sequence[Obj], view: View
) -> Iterator[Intent]:
    by_namespace = {namespace_of(copy): copy for copy in copies}
    originals = _originals(bundle, view.cluster)
    data, unchosen, yielded = {bundle.key: text}, [], 0
    for namespace in namespaces:
        name = name_of(namespace)
        copy, chosen = by_namespace.get(name), bundle.namespaces.chooses(namespace)
        if is_deleting(namespace) or name in originals:
            continue
        if copy and _is_kubernetes_own(copy):
            yielded += chosen
        elif chosen:
            owner = owner_reference(namespace, controller=True, blockOwnerDeletion=False)
            wanted = new(CONFIG_MAP, bundle.name, name, meta={"ownerReferences": [owner]}, data=data, binaryData={})
            yield Want(wanted, copy, labels=bundle.labels, legacy=bundle.name == KUBERNETES_BUNDLE)
        elif copy:
            unchosen.append(copy)
    yield Prune(unchosen, f"the bundle {bundle.name} no longer chooses the namespace")
    if yielded:
        yield warning(
            "Yielded",
            f"Kubernetes' own publisher holds {bundle.name} in {counted(yielded, 'namespace')}, "
            "and those are left alone: give the bundle another name, such as company-ca",
        )


def _originals(bundle: Bundle, cluster: str) -> set[str]:
    """Namespaces in which a copy would overwrite one of the bundle's own sources."""
    sources = (source.config_map for source in bundle.sources if source.config_map)
    return {s.namespace for s in sources if s.name == bundle.name and s.cluster in (None, cluster)}


def _is_kubernetes_own(copy: Obj) -> bool:
    """kube-controller-manager would revert any change to it within a second."""
    return name_of(copy) == KUBERNETES_BUNDLE and KUBERNETES_MARK in annotations_of(copy)
