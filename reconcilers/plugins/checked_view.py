"""Implements the View that a plugin is given, on top of the engine's. `api/view.py` says what each method does.

Each read is checked against the plugin's declarations and entered in its `Reads`, and gives a copy.
"""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import TypeVar

from msgspec import to_builtins

from reconcilers import toolkit
from reconcilers.api import View, Want
from reconcilers.api.view import Objects, Preview
from reconcilers.model.names import namespace_name, path_segment
from reconcilers.model.objects import Kind, Obj, Ref, dig
from reconcilers.model.problems import Misuse
from reconcilers.model.selectors import Selector
from reconcilers.plugins.declarations import Declarations
from reconcilers.plugins.reads import Reads, SelectedList
from reconcilers.toolkit.forms import AnyKind, as_kind

T = TypeVar("T")

_BAD_NAMESPACE = "this is not a namespace's name; to list in all, give none"


class CheckedView:
    def __init__(
        self, view: toolkit.View, declared: Declarations, reads: Reads, preview: Callable[[Want], Awaitable[Preview]]
    ) -> None:
        self._view = view
        self._declared = declared
        self._reads = reads
        self._preview = preview
        self._other_cluster = None if view.cluster == reads.cluster else view.cluster

    @property
    def cluster(self) -> str:
        return self._view.cluster

    @property
    def now(self) -> datetime:
        return self._view.now

    async def list(
        self, kind: AnyKind, *, namespace: str = "", labels: str = "", fields: str = "", metadata_only: bool = False
    ) -> Objects:
        # A list that follows another read must be no older than that, so it shares no request with other jobs.
        anew = self._reads.ended > 0
        async with self._reads.tracking(self.cluster, kind, namespace, labels, fields, metadata_only):
            if not _is_valid(labels, Selector.parse) or not isinstance(fields, str):
                raise Misuse('selectors are text as for kubectl, such as labels="team,tier in (web,db)"')
            kind = as_kind(kind)
            if namespace != "" and not _is_valid(namespace, namespace_name):
                raise Misuse(_BAD_NAMESPACE)
            namespace = await self._admit("list", kind, namespace)
            found = await self._view.list(
                kind, namespace=namespace, labels=labels, fields=fields, metadata_only=metadata_only, anew=anew
            )

            if not metadata_only:
                self._reads.kinds_read_whole.add(kind)
            if labels:
                selector = Selector.parse(labels)
                selected = SelectedList(self.cluster, kind, namespace, labels, selector, is_empty=not found)
                self._reads.selected[selected] = None
            return _copied([*found])

    async def get(self, kind: AnyKind, name: str, namespace: str = "") -> Obj | None:
        """A name that no object can have gives None. It may be a tenant's, who must not be able to fail the job."""
        async with self._reads.tracking(self.cluster, kind, namespace, name):
            if not isinstance(name, str):
                raise Misuse(f"a name is text, not {type(name).__name__}")
            if not _is_valid(name, path_segment):
                return None
            kind = as_kind(kind)
            if not isinstance(namespace, str):
                raise Misuse(_BAD_NAMESPACE)
            namespace = await self._admit("get", kind, namespace, name)
            self._reads.kinds_read_whole.add(kind)
            if namespace and not _is_valid(namespace, namespace_name):
                return None
            return _copied(await self._view.get(kind, name, namespace))

    async def _admit(self, verb: str, kind: Kind, namespace: str, name: str = "") -> str:
        """Raises unless the plugin may make this read. Gives the namespace, which a cluster-scoped kind loses."""
        ref = Ref.to(kind, name, namespace)
        self._declared.check_read(verb, ref, self._other_cluster, self._view)
        resource = await self._view.discover(kind)
        if not resource.namespaced:
            return ""
        is_scope_certain = not resource.kind.guessable
        if name and not namespace and is_scope_certain:
            raise Misuse(f"to get a {kind.name}, give its namespace too")
        return namespace

    async def is_namespaced(self, kind: AnyKind) -> bool:
        async with self._reads.tracking(self.cluster, kind):
            resource = await self._view.discover(as_kind(kind))
            return resource.namespaced

    async def preview(self, want: Want) -> Preview:
        metadata = dig(getattr(want, "obj", None), ["metadata"])  # nothing has checked yet that this is a Want
        async with self._reads.tracking("preview", metadata):
            return await self._preview(want)

    def on(self, cluster: str | None) -> View:
        return CheckedView(self._view.on(cluster), self._declared, self._reads, self._preview)

    def owns(self, obj: Obj) -> bool:
        return self._view.claim.owns(obj)

    def is_released(self, obj: Obj) -> bool:
        return Ref.of(obj) in self._view.claim.released


def _copied(value: T) -> T:
    copy: T = to_builtins(value)  # a deep copy, in a tenth of deepcopy's time
    return copy


def _is_valid(text: object, parse: Callable[[str], object]) -> bool:
    if not isinstance(text, str):
        return False
    try:
        parse(text)
    except ValueError:
        return False
    return True
