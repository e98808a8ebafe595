"""Where a bundle's certificates come from."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated

from msgspec import Struct

from reconcilers.toolkit import ClusterError, Problem, Right, Uses, View, error, warning
from reconcilers.toolkit.certificates import Certificate, read_certificates
from reconcilers.toolkit.objects import (
    CONFIG_MAP,
    NAMESPACE,
    SECRET,
    Kind,
    Obj,
    Ref,
    data_keys,
    data_value,
    is_deleting,
    labels_of,
    marked_owner,
    matches_any,
    name_of,
)
from reconcilers.toolkit.settings import (
    CertificateFile,
    ClusterName,
    DataKeyPattern,
    Invalid,
    LabelSelector,
    NamespaceName,
    ObjectName,
    Settings,
    exactly_one,
)

TRUST_MANAGER_LABEL = "trust.cert-manager.io/bundle"


def is_trust_managers(copy: Obj) -> bool:
    return labels_of(copy).get(TRUST_MANAGER_LABEL) == name_of(copy)


class DataSource(Settings):
    """Keys of Secrets or ConfigMaps. Give exactly one of name and selector."""

    namespace: NamespaceName
    name: ObjectName | None = None
    selector: LabelSelector | None = None
    key: Annotated[DataKeyPattern, "One key, or a pattern such as *.crt."] = "ca.crt"
    cluster: Annotated[ClusterName | None, "Where to read it. Default: the cluster being reconciled."] = None

    def __post_init__(self) -> None:
        exactly_one(self, "name", "selector")
        if self.selector and not self.selector.requirements:
            raise Invalid("it is blank, and would trust every object in the namespace: name a label", "selector")

    def right(self, kind: Kind) -> Right:
        verb = "get" if self.name else "list"
        return Right(kind, (verb,), namespace=self.namespace, name=self.name or "", cluster=self.cluster)

    def keys_of(self, obj: Obj) -> list[str]:
        return sorted(key for key in data_keys(obj) if key == self.key or self._takes_by_pattern(key))

    def _takes_by_pattern(self, key: str) -> bool:
        return key != "tls.key" and matches_any(key, [self.key])

    def place(self, kind: Kind, name: str = "", key: str = "") -> str:
        objects = f"{kind.name} {self.namespace}/{name or self.name}"
        if not (name or self.name):
            objects = f"{kind.name}s in {self.namespace} with {self.selector}"
        return f"{objects}{f' on {self.cluster}' if self.cluster else ''}, key {key or self.key}"


class Source(Settings):
    """Certificates in PEM, DER or PKCS#7 form. Give exactly one key."""

    file: CertificateFile | None = None
    secret: DataSource | None = None
    config_map: DataSource | None = None
    inline: str | None = None
    public_roots: Annotated[bool | None, "Mozilla's roots, from the package certifi."] = None

    def __post_init__(self) -> None:
        exactly_one(self, "file", "secret", "config_map", "inline", "public_roots")

    @property
    def kind(self) -> Kind:
        return SECRET if self.secret else CONFIG_MAP

    @property
    def data(self) -> DataSource | None:
        return self.secret or self.config_map

    def __str__(self) -> str:
        if self.data:
            return self.data.place(self.kind)
        return f"file {self.file}" if self.file else "publicRoots" if self.inline is None else "inline"


class GatheredCertificates(Struct):
    """All that one bundle's sources give."""

    title: str  # of the bundle
    certificates: list[Certificate] = []
    chosen: set[Certificate] = set()  # those that are there for another reason than being public roots
    originals: set[Ref] = set()  # the objects that were read on the cluster being reconciled
    used: list[Uses] = []  # those on any cluster
    problems: list[Problem] = []

    async def gather(self, sources: Sequence[Source], view: View) -> None:
        for number, source in enumerate(sources, 1):
            if source.public_roots:
                self.certificates += _public_roots()
            elif source.data:
                await self._read_objects(number, source.data, source.kind, view)
            elif source.public_roots is None:
                try:
                    self._add(view.read_file(source.file) if source.file else (source.inline or "").encode())
                except ValueError as cause:
                    self._blame(number, source, cause)

    async def _read_objects(self, number: int, source: DataSource, kind: Kind, view: View) -> None:
        there = view.on(source.cluster)
        if source.name:
            objects = list(filter(None, [await there.get(kind, source.name, source.namespace)]))
        else:
            selected = await there.list(kind, namespace=source.namespace, labels=str(source.selector))
            objects = sorted(self._less_copies(selected, view), key=name_of)
        if not objects and source.name:
            self._blame(number, source.place(kind), "it does not exist")
        elif not objects and await _lacks_namespace(there, source.namespace):
            self._blame(number, source.place(kind), f"the namespace {source.namespace} does not exist")
        elif not objects:
            message = f"{self.title}, source {number} ({source.place(kind)}): no object matches, so it adds nothing"
            self.problems.append(warning("NoMatch", message))
        self.used.append(Uses(refs := list(map(Ref.of, objects)), there.cluster))
        self.originals.update(refs if there.cluster == view.cluster else ())
        for obj in objects:
            if not (keys := source.keys_of(obj)):
                self._blame(number, source.place(kind, name_of(obj)), "it has no such key")
            for key in keys:
                try:
                    self._add(data_value(obj, key) or b"")
                except ValueError as cause:
                    self._blame(number, source.place(kind, name_of(obj), key), cause)

    def _less_copies(self, objects: Sequence[Obj], view: View) -> Iterator[Obj]:
        """A bundle that fed on its own copies could never lose a root."""
        for obj in objects:
            if not (is_trust_managers(obj) or view.claim.is_same_reconciler(marked_owner(obj))):
                yield obj

    def _add(self, content: bytes) -> None:
        self.certificates += (found := read_certificates(content))
        self.chosen.update(found)

    def _blame(self, number: int, place: object, cause: object) -> None:
        self.problems.append(error("BadSource", f"{self.title}, source {number} ({place}): {cause}"))


async def _lacks_namespace(view: View, name: str) -> bool:
    """A list in a namespace that does not exist is just empty.

    A pod may not list the Namespaces of another cluster. But its right to the source lies in that namespace, so there
    a mistyped name has been refused already. Only files can have no Namespace at all.
    """
    try:
        namespaces = await view.list(NAMESPACE, metadata_only=True)
    except ClusterError as failure:
        if failure.code == 403:
            return False
        raise
    return bool(namespaces) and not any(name_of(each) == name and not is_deleting(each) for each in namespaces)


@cache  # they come with the installation
def _public_roots() -> Sequence[Certificate]:
    import certifi

    return read_certificates(certifi.contents().encode())
