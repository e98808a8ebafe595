"""The View that a reconciler of the short form is given. No failed read escapes notice, whoever catches it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from typing import NamedTuple, TypeVar

from msgspec import to_builtins

from reconcilers import toolkit
from reconcilers.api import View, Want
from reconcilers.api.view import Objects, Preview
from reconcilers.model.names import namespace_name, path_segment
from reconcilers.model.objects import Kind, Obj, Ref, dig
from reconcilers.model.problems import Misuse, ReadFailed
from reconcilers.model.selectors import Selector
from reconcilers.plugins.declarations import Declarations
from reconcilers.toolkit.forms import AnyKind, as_kind

T = TypeVar("T")


class SelectedList(NamedTuple):
    """A list with a label selector, which a slip may have narrowed."""

    cluster: str
    kind: Kind
    namespace: str
    labels: str
    selector: Selector
    is_empty: bool


class Reads:
    """Those of one job, on all clusters."""

    def __init__(self, cluster: str) -> None:
        self.cluster = cluster
        self.failures: list[Exception] = []
        self.started = self.ended = 0
        self._over: dict[str, bool] = {}  # for each different read, whether it has ended once
        self.whole: set[Kind] = set()  # read with more than their metadata
        self.selected: dict[SelectedList, None] = {}  # in the order in which they ended

    @asynccontextmanager
    async def one(self, *what: object) -> AsyncIterator[None]:
        """Each lets the other jobs have the thread, even if its answer is there already."""
        self.started += 1
        self._over.setdefault(key := repr(what), False)
        try:
            await asyncio.sleep(0)
            yield
        except asyncio.CancelledError:
            self.failures.append(self.abandoned())
            raise
        except Exception as failure:
            self.failures.append(failure)
            raise
        finally:
            self.ended += 1
            self._over[key] = True

    @property
    def pending(self) -> bool:
        return self.started > self.ended

    @property
    def progress(self) -> int | None:
        """How many different reads there were, as polling is no progress. None while it waits for a new one."""
        return len(self._over) if all(self._over.values()) else None

    def abandoned(self) -> ReadFailed:
        return ReadFailed(self.cluster, "it did not wait for the end of a read")


class CheckedView:
    def __init__(
        self, view: toolkit.View, declared: Declarations, reads: Reads, preview: Callable[[Want], Awaitable[Preview]]
    ) -> None:
        self._view, self._declared, self._reads, self._preview = view, declared, reads, preview
        self._other = view.cluster if view.cluster != reads.cluster else None

    @property
    def cluster(self) -> str:
        return self._view.cluster

    @property
    def now(self) -> datetime:
        return self._view.now

    async def list(
        self, kind: AnyKind, *, namespace: str = "", labels: str = "", fields: str = "", metadata_only: bool = False
    ) -> Objects:
        """One that follows another read is no older than that, so it shares no request with other jobs."""
        anew = self._reads.ended > 0
        async with self._reads.one(self.cluster, kind, namespace, labels, fields, metadata_only):
            if not (_is_valid(labels, Selector.parse) and isinstance(fields, str)):
                raise Misuse('selectors are text as for kubectl, such as labels="team,tier in (web,db)"')
            kind, namespace = await self._admitted("list", as_kind(kind), namespace, "")
            found = await self._view.list(
                kind, namespace=namespace, labels=labels, fields=fields, metadata_only=metadata_only, anew=anew
            )
            self._reads.whole.update(() if metadata_only else [kind])
            if labels:
                selected = SelectedList(self.cluster, kind, namespace, labels, Selector.parse(labels), not found)
                self._reads.selected[selected] = None
            return _copied([*found])

    async def get(self, kind: AnyKind, name: str, namespace: str = "") -> Obj | None:
        async with self._reads.one(self.cluster, kind, namespace, name):
            if not isinstance(name, str):
                raise Misuse(f"a name is text, not {type(name).__name__}")
            if not _is_valid(name, path_segment):  # it may be a tenant's, who must not be able to fail the job
                return None
            kind, namespace = await self._admitted("get", as_kind(kind), namespace, name)
            self._reads.whole.add(kind)
            if namespace and not _is_valid(namespace, namespace_name):
                return None
            return _copied(await self._view.get(kind, name, namespace))

    async def _admitted(self, verb: str, kind: Kind, namespace: str, name: str) -> tuple[Kind, str]:
        if not isinstance(namespace, str) or not (name or not namespace or _is_valid(namespace, namespace_name)):
            raise Misuse("this is not a namespace's name; to list in all, give none")
        self._declared.check_read(verb, Ref(kind.api_version, kind.name, namespace, name), self._other, self._view)
        resource = await self._view.discover(kind)
        if name and resource.namespaced and not namespace and not resource.kind.guessable:
            raise Misuse(f"to get a {kind.name}, give its namespace too")
        return kind, namespace if resource.namespaced else ""

    async def is_namespaced(self, kind: AnyKind) -> bool:
        async with self._reads.one(self.cluster, kind):
            return (await self._view.discover(as_kind(kind))).namespaced

    async def preview(self, want: Want) -> Preview:
        async with self._reads.one("preview", dig(getattr(want, "obj", None), ["metadata"])):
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
