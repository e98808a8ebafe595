"""The writing half of a pass: carries out one job's changes, side by side and in a safe order."""

import asyncio
from collections.abc import Iterator

from msgspec.structs import replace

from reconcilers.core.changes import Change, Result
from reconcilers.core.objects import Kind, Obj, Ref, Resource
from reconcilers.core.problems import ClusterError, Problem, Unreachable
from reconcilers.core.text import unexpected
from reconcilers.core.view import View
from reconcilers.engine.planning import known_namespaces
from reconcilers.engine.pulse import Pulse
from reconcilers.kube.client import Client, NamespaceMissing, NamespaceTerminating, Stale, WriteTimedOut
from reconcilers.kube.gate import Stopped


class Applier:
    def __init__(self, client: Client, view: View, pulse: Pulse, concurrency: int) -> None:
        self.changes: list[Change] = []  # with their results, less those that were stale or skipped
        self.problems: list[Problem] = []
        self.stale: list[Ref] = []
        self.unmade: set[Ref] = set()  # not as wanted, so whatever waits for them is held
        self.timed_out: dict[Ref, Problem] = {}
        self._client, self._view, self._pulse = client, view, pulse
        self._concurrency = concurrency
        self._namespaces: dict[str, bool] | None = None

    async def apply(self, changes: list[Change]) -> None:
        """What others wait for goes first."""
        self._pulse.planned += len(changes)
        for stage in ([c for c in changes if not c.after], [c for c in changes if c.after]):
            queue = iter(stage)
            await asyncio.gather(*(self._work(queue) for _ in range(min(self._concurrency, len(stage)))))

    async def _work(self, queue: Iterator[Change]) -> None:
        for change in queue:
            result = "held" if change.after in self.unmade else await self._attempt(change)
            if result != "done":
                self.unmade.add(change.ref)
            if result:
                self.changes.append(replace(change, result=result))
            self._pulse.written += 1

    async def _attempt(self, change: Change) -> Result | None:
        try:
            resource = await self._view.discover(Kind(change.ref.api_version, change.ref.kind))
            await _write(self._client, resource, change)
        except Stopped:
            return "held"
        except Stale:
            self.stale.append(change.ref)
            return None
        except NamespaceTerminating:
            return None
        except NamespaceMissing:
            if await self._has_just_gone(change.ref.namespace):
                return None
            self._fail(change, "WriteFailed", f"the namespace {change.ref.namespace} does not exist")
        except WriteTimedOut as failure:
            self.timed_out[change.ref] = self._fail(change, "WriteFailed", str(failure))
        except Unreachable as failure:
            self.problems.append(failure.problem)
        except ClusterError as failure:
            self._fail(change, "WriteFailed", str(failure))
        except Exception as bug:
            self._fail(change, "InternalError", unexpected(bug))
        else:
            return "done"
        return "failed"

    def _fail(self, change: Change, reason: str, message: str) -> Problem:
        self.problems.append(Problem("error", reason, message, change.ref, change.uid))
        return self.problems[-1]

    async def _has_just_gone(self, namespace: str) -> bool:
        if self._namespaces is None:
            self._namespaces = await known_namespaces(self._view)
        return namespace in self._namespaces


async def _write(client: Client, resource: Resource, change: Change) -> None:
    ref, version = change.ref, change.resource_version
    if change.action == "delete":
        await client.delete(resource, ref, change.uid, version)
        return

    # With a status subresource, a create or an ordinary patch drops the status silently.
    rest: Obj = dict(change.payload)
    status = rest.pop("status", None) if resource.has_status else None
    if change.action == "replace":
        await client.validate(resource, rest)
        await client.delete(resource, ref, change.uid, version)
    if change.action != "update":
        version = _version(await client.create(resource, rest, finishing=change.action == "replace"))
    if status:
        version = _version(await client.patch(resource, ref, version, {"status": status}, status=True))
    if change.action == "update" and rest:  # last, as releasing a finalizer may end the object
        await client.patch(resource, ref, version, rest)


def _version(obj: Obj) -> str:
    return str(obj["metadata"].get("resourceVersion", ""))
