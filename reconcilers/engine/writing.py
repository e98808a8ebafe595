"""Turns one change into requests, and whatever comes of them into outcomes."""

from collections.abc import Iterable

from msgspec.structs import replace

from reconcilers.engine.fights import fight
from reconcilers.engine.history import alike
from reconcilers.engine.outcomes import Outcome
from reconcilers.engine.planning import known_namespaces
from reconcilers.engine.trials import Trials
from reconcilers.kube.client import Client, Urgency, WriteFailed
from reconcilers.kube.connection import Manner
from reconcilers.kube.faults import Cause
from reconcilers.model.objects import Obj, Ref, Resource, holds_data, is_deleting
from reconcilers.model.problems import ClusterError, Problem, Stopped, internal_error
from reconcilers.plan.changes import Change
from reconcilers.plan.decisions import being_deleted
from reconcilers.plan.secrecy import without_credentials_of
from reconcilers.toolkit import View


class Writer:
    """For one job in one pass."""

    def __init__(self, client: Client, view: View, earlier: Iterable[Outcome]) -> None:
        self._client, self._view = client, view
        self._trials = Trials(client)
        self._last = {outcome.change.ref: outcome for outcome in earlier}
        self._versions: dict[Ref, str] = {}  # as our own writes left them, for a change that takes several
        self._deleted: set[Ref] = set()  # in order to be replaced
        self._namespaces: dict[str, bool] | None = None

    async def make(self, change: Change) -> list[Outcome]:
        """The last outcome is the change's own. One before it tells of a part that was done all the same."""
        outcome = await self._repeat(change) or await self._attempt(change)
        if outcome.result == "done":
            return [outcome]
        if change.ref in self._deleted:
            gone = Outcome(replace(change, action="delete", edits=(), body=None, notes=change.losses), "done")
            if outcome.result == "stale" and change.live and change.live["metadata"].get("finalizers"):
                return [gone, Outcome(change, "skipped", being_deleted(change.live))]
            return [gone, _adding(outcome, "the old one was already deleted, so it is gone for now")]
        if outcome.result != "failed":
            return [outcome]
        if change.revocation and change.ref not in self._versions:
            await self._attempt(change.revocation)
        if change.action == "replace" and (change.ref in self._versions or not (change.live or {}).get("subjects")):
            return [_adding(outcome, "meanwhile it is emptied, so that it gives nobody the wrong role")]
        return [
            _adding(outcome, "those who lose access are out all the same") if change.ref in self._versions else outcome
        ]

    async def _repeat(self, change: Change) -> Outcome | None:
        """What stands in for a write that must not be sent again. An object that was made anew starts afresh."""
        if not (last := self._last.get(change.ref)):
            return None
        again = alike(last.change, change) and (last.change.uid, last.change.source) == (change.uid, change.source)
        if last.final and (again or last.result == "failed"):
            return replace(last, change=change)
        if again and last.result == "done":
            return Outcome(change, "skipped", await fight(change, last.version, self._client, self._view), final=True)
        return None

    async def _attempt(self, change: Change) -> Outcome:
        try:
            resource = await self._view.discover(change.ref.of_kind)
            try:
                version = await self._write(change, resource)
            except WriteFailed as failure:
                return await self._refused(change, resource, failure)
        except Stopped:
            return Outcome(change, "held")
        except ClusterError as failure:
            return Outcome(change, "failed", failure.problem)
        except Exception as bug:
            return Outcome(change, "failed", replace(internal_error(bug), about=change.ref, uid=change.uid))
        self._versions[change.ref] = version
        return Outcome(change, "done", version=version)

    async def _refused(self, change: Change, resource: Resource, failure: WriteFailed) -> Outcome:
        if failure.cause is Cause.STALE:
            return Outcome(change, "stale", gone=failure.code == 404)
        if change.ref.namespace and self._namespaces is None:
            # One in which an object was read has existed, even if it was gone by the time of the list.
            read = self._view.observed[self._view.cluster].objects
            listed = {name: is_deleting(obj) for name, obj in (await known_namespaces(self._view)).items()}
            self._namespaces = {ref.namespace: False for ref in read} | listed
        terminating = (self._namespaces or {}).get(change.ref.namespace)
        missing = failure.cause is Cause.NO_NAMESPACE
        leaving = terminating or failure.cause is Cause.TERMINATING or (missing and terminating is not None)
        emptied = change.action == "replace" and (change.ref in self._versions or not change.revocation)
        if leaving and (emptied or not change.takes_away):
            return Outcome(change, "skipped")
        message = f"the namespace {change.ref.namespace} does not exist" if missing else str(failure)
        message = without_credentials_of(change, message)
        problem = Problem("error", "WriteFailed", message, change.ref, change.uid, source=change.source)
        if await self._trials.is_immutable(change, resource, failure):
            advice = "delete it by hand"
            if holds_data(change.ref.api_version, change.ref.kind):
                advice = "change what is wanted, or ignore the field: deleting it would lose all that it holds"
            message = f"only a new object can have this, so {advice}; {message}"
            problem = replace(problem, reason="Immutable", message=message)
        return Outcome(change, "failed", problem, final=failure.cause is Cause.TIMEOUT)  # it may have landed

    async def _write(self, change: Change, resource: Resource) -> str:
        client, ref, rest = self._client, change.ref, dict(change.payload)
        version = self._versions.get(ref, change.resource_version)
        urgency = Urgency.REVOKING if change.takes_away else Urgency.NONE
        # With a status subresource, a create or an ordinary patch drops the status silently.
        status = rest.pop("status", None) if resource.has_status else None

        async def send(body: Obj, manner: Manner) -> Obj:
            if change.action == "update":
                return await client.patch(resource, ref, version, body, manner, urgency)
            return await client.create(resource, body, manner, urgency)

        async def store() -> str:
            if change.recorded:
                return _version(await self._trials.write(change, resource, send, urgency))
            return _version(await send(rest, Manner.PLAIN))

        match change.action:
            case "delete":
                await client.delete(resource, ref, change.uid, version)
            case "create":
                version = await store()
            case "replace":
                await client.validate(resource, rest)
                await client.delete(resource, ref, change.uid, version, missing_ok=True)  # an answer may have been lost
                self._deleted.add(ref)
                urgency = Urgency.FINISHING
                version = await store()
        if status:
            version = _version(await client.patch(resource, ref, version, {"status": status}, status=True))
        if change.action == "update" and (rest or change.recorded):  # last, as releasing a finalizer may end the object
            version = await store()
        return version


def _version(obj: Obj) -> str:
    return str(obj["metadata"].get("resourceVersion", ""))


def _adding(outcome: Outcome, words: str) -> Outcome:
    problem = outcome.problem
    if not problem or not problem.about or words in problem.message:
        return outcome
    return replace(outcome, problem=replace(problem, message=f"{problem.message}; {words}"))
