"""Writes an object of any kind: tries the write first, so that it can carry a record of what the server makes of it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress

from reconcilers.kube.client import Client, Urgency, WriteFailed
from reconcilers.kube.connection import Manner
from reconcilers.kube.faults import Cause
from reconcilers.model.objects import Obj, Resource
from reconcilers.model.problems import ClusterError, Stopped
from reconcilers.plan.any_kind.content import Content
from reconcilers.plan.any_kind.forecasts import Forecast, sort_of
from reconcilers.plan.changes import Change

Send = Callable[[Obj, Manner], Awaitable[Obj]]


class Trials:
    """For one job in one pass."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._first_tried: dict[Hashable, asyncio.Event] = {}
        self._forecasts: dict[Hashable, Forecast] = {}

    async def write(self, change: Change, resource: Resource, send: Send, urgency: Urgency) -> Obj:
        """Gives the object as it is stored."""
        content = change.content
        forecast = await self._forecast(change, content, send)
        record = forecast.record(change.ref, content)
        stored = await send(record.put_into(change.payload), Manner.STRICT)
        if not forecast.came_true(content, stored, record):
            correction = Forecast(content, stored).record(change.ref, content).put_into({})
            with suppress(ClusterError, Stopped):  # the change is made, and the next pass sees to its record
                return await self._client.amend(resource, stored, correction, urgency)
        return stored

    async def _forecast(self, change: Change, content: Content, send: Send) -> Forecast:
        """The first write of each sort is tried while the others wait. If that fails, they try their own."""
        sort = sort_of(change, content)
        if sort in self._first_tried:
            await self._first_tried[sort].wait()
        if (shared := self._forecasts.get(sort)) and shared.covers(content):
            return shared
        tried = self._first_tried.setdefault(sort, asyncio.Event())
        try:
            self._forecasts[sort] = Forecast(content, await send(change.payload, Manner.TRIAL))
            return self._forecasts[sort]
        finally:
            tried.set()

    async def is_immutable(self, change: Change, resource: Resource, refusal: WriteFailed) -> bool:
        """Servers word it in many ways. What they share is that a new object could have what this one cannot get."""
        if not (change.recorded and change.wanted and change.action == "update" and refusal.cause is Cause.INVALID):
            return False
        try:
            await self._client.validate(resource, change.wanted)
        except WriteFailed as failure:
            # A quota is checked after the content. A Service can clash with its own old port or address.
            return failure.cause is Cause.REFUSED or bool(re.search("is immutable|may not change", str(refusal)))
        return True
