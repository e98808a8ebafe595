"""Reads the certificates from a bundle's sources, and notes each source that is missing or refused."""

from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from reconcilers.builtin.root_ca.bundles import Bundle
from reconcilers.builtin.root_ca.sources import DataSource, Source
from reconcilers.builtin.root_ca.trust_manager import is_owned_by_a_bundle, is_trust_managers
from reconcilers.toolkit import ClusterError, Problem, Uses, View, error, stood_in_for, warning
from reconcilers.toolkit.certificates import Certificate, NoCertificate, find_certificates, read_certificates
from reconcilers.toolkit.objects import (
    NAMESPACE,
    SECRET,
    Kind,
    Obj,
    Ref,
    data_value,
    is_deleting,
    marked_owner,
    name_of,
)


class GatheredCertificates(Struct):
    """This is all that one bundle's sources give."""

    bundle: Bundle
    certificates: list[Certificate] = []
    explicit: set[Certificate] = set()  # those that are there for another reason than being public roots
    originals: set[Ref] = set()  # the objects on the cluster being reconciled that are sources
    used: list[Uses] = []  # the objects that were read on any cluster
    problems: list[Problem] = []

    async def gather(self, view: View) -> None:
        for number, source in enumerate(self.bundle.sources, 1):
            if source.public_roots:
                self.certificates += _public_roots()
            elif source.secret and view.on(source.secret.cluster).needs_stand_ins:
                self._add_stand_in(source.secret, view)
            elif source.data:
                await self._add_objects(number, source.data, source.kind, view)
            elif source.public_roots is None:  # `publicRoots: false` adds nothing
                self._add_file_or_inline(number, source, view)

    def _add_file_or_inline(self, number: int, source: Source, view: View) -> None:
        try:
            if source.file:
                self._add(view.read_file(source.file))
            else:
                self._add((source.inline or "").encode())
        except ValueError as cause:
            self._blame(number, str(source), str(cause))

    def _add_stand_in(self, source: DataSource, view: View) -> None:
        from reconcilers.builtin.root_ca.stand_ins import made_up_root

        cluster = view.on(source.cluster).cluster
        is_local = cluster == view.cluster
        self._add(made_up_root(source, "" if is_local else cluster))
        if source.name and is_local:
            self.originals.add(Ref.to(SECRET, source.name, source.namespace))
        self.problems.append(stood_in_for(source.place(SECRET)))

    async def _add_objects(self, number: int, source: DataSource, kind: Kind, view: View) -> None:
        there = view.on(source.cluster)
        objects = await _read_objects(self.bundle, source, kind, there)
        if not objects:
            await self._report_no_object(number, source, kind, there)

        refs = [Ref.of(obj) for obj in objects]
        self.used.append(Uses(refs, there.cluster))
        if there.cluster == view.cluster:
            self.originals.update(refs)
        for obj in objects:
            self._add_keys(number, source, kind, obj)
            if name_of(obj) == self.bundle.name and is_owned_by_a_bundle(obj):
                self.problems.append(_goes_with_its_owner(self.bundle, obj).on(there.cluster))

    async def _report_no_object(self, number: int, source: DataSource, kind: Kind, there: View) -> None:
        place = source.place(kind)
        if source.name:
            self._blame(number, place, "it does not exist")
        elif await _lacks_namespace(there, source.namespace):
            self._blame(number, place, f"the namespace {source.namespace} does not exist")
        else:
            message = f"{self.bundle}, source {number} ({place}): no object matches, so it adds nothing"
            self.problems.append(warning("NoMatch", message))

    def _add_keys(self, number: int, source: DataSource, kind: Kind, obj: Obj) -> None:
        keys = _keys_to_take(self.bundle, source, obj)
        if not keys:
            self._blame(number, source.place(kind, name_of(obj)), "it has no such key")
        faults: dict[str, ValueError] = {}
        for key in keys:
            try:
                self._add(data_value(obj, key) or b"")
            except ValueError as cause:
                faults[key] = cause

        has_certificates = len(faults) < len(keys)
        for key, fault in faults.items():
            is_passed_over = source.takes_every_key and has_certificates and isinstance(fault, NoCertificate)
            if not is_passed_over:
                self._blame(number, source.place(kind, name_of(obj), key), str(fault))

    def _add(self, content: bytes) -> None:
        found = read_certificates(content)
        self.certificates += found
        self.explicit.update(found)

    def _blame(self, number: int, place: str, cause: str) -> None:
        self.problems.append(error("BadSource", f"{self.bundle}, source {number} ({place}): {cause}"))


async def _read_objects(bundle: Bundle, source: DataSource, kind: Kind, view: View) -> list[Obj]:
    """Gives the object that a source names, or those that it selects, in order of name."""
    if source.name:
        obj = await view.get(kind, source.name, source.namespace)
        return [obj] if obj else []
    selected = await view.list(kind, namespace=source.namespace, labels=str(source.selector))
    # A bundle that fed on its own copies could never lose a root.
    return sorted((obj for obj in selected if not _is_only_a_copy(bundle, source, obj, view)), key=name_of)


def _is_only_a_copy(bundle: Bundle, source: DataSource, obj: Obj, view: View) -> bool:
    if view.claim.is_same_reconciler(marked_owner(obj)):
        return True
    if not is_trust_managers(obj):
        return False
    # trust-manager also writes its copy into a source that has the bundle's name, beside that source's own keys.
    own_content = b"\n".join(data_value(obj, key) or b"" for key in _keys_to_take(bundle, source, obj))
    is_also_a_source = name_of(obj) == bundle.name and any(find_certificates(own_content))
    return not is_also_a_source


def _keys_to_take(bundle: Bundle, source: DataSource, obj: Obj) -> list[str]:
    """Gives the keys that a source chooses. A selector never takes the one that holds trust-manager's copy."""
    keys = source.keys_of(obj)
    if source.selector and is_trust_managers(obj):
        return [key for key in keys if key != bundle.key]
    return keys


def _goes_with_its_owner(bundle: Bundle, source: Obj) -> Problem:
    message = (
        f"it is a source of the {bundle}, and would be deleted along with trust-manager's Bundle, which owns it: "
        "stop trust-manager, and then remove that owner reference"
    )
    return warning("OwnedSource", message, source, differs=True)


async def _lacks_namespace(view: View, name: str) -> bool:
    """Tells whether a namespace is known not to exist. A list in such a namespace is just empty.

    A pod may not list the Namespaces of another cluster. But its right to the source lies in that namespace, so there
    a mistyped name has been refused already.
    """
    try:
        if view.claim.confinement:  # the whole list may lack it, and would need rights in all the others
            by_name = await view.list(NAMESPACE, metadata_only=True, fields=f"metadata.name={name}")
            if by_name:
                return is_deleting(by_name[0])
        namespaces = await view.list(NAMESPACE, metadata_only=True)
    except ClusterError as failure:
        if failure.code == 403:
            return False
        raise
    if not namespaces:  # only files can have no Namespace at all
        return False
    return not any(name_of(namespace) == name and not is_deleting(namespace) for namespace in namespaces)


@cache  # they come with the installation
def _public_roots() -> Sequence[Certificate]:
    import certifi

    return read_certificates(certifi.contents().encode())
