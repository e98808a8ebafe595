"""A deletion can take more along: what lies in a Namespace, the objects of a CRD, and whatever it owns.

`reconcile prune` holds such a deletion if any of that must stay, or cannot be seen.
"""

import asyncio
from collections.abc import Sequence
from functools import cached_property

from reconcilers.engine.marks import Marks
from reconcilers.model.objects import CRD, NAMESPACE, Obj, Ref, Resource, holds_data, owners_of
from reconcilers.model.problems import ClusterError
from reconcilers.model.text import some
from reconcilers.plan.changes import Change
from reconcilers.plan.ownership import is_paused
from reconcilers.toolkit import Right, View
from reconcilers.toolkit.view import Query


def what_goes_too(ref: Ref) -> str:
    if ref.of_kind == NAMESPACE:
        return "all in it goes too, whoever made it"
    if ref.of_kind.is_like(CRD):
        return "all objects of its kind go too, whoever made them"
    return "the data in it may go too" if holds_data(ref.api_version, ref.kind) else ""


class Cascades:
    """On one cluster."""

    def __init__(self, marks: Marks, sources: Sequence[Right], view: View) -> None:
        self._marks, self._view = marks, view
        self._sources = [right for right in sources if right.cluster == marks.cluster]

    async def obstacle(self, deletion: Change) -> str:
        ref = deletion.ref
        if owned := self._staying_by_owner.get(deletion.uid):
            return f"it still owns what is paused or released: {some(owned)}"
        if ref.of_kind == NAMESPACE:
            if read := [right for right in self._sources if right.namespace == ref.name]:
                return f"the configuration reads {read[0].kind.name}s in it"
            return await self._inside([each for each in self._marks.kinds if each.namespaced], ref.name)
        if ref.of_kind.is_like(CRD):
            kinds = [each for each in self._marks.kinds if f"{each.plural}.{each.kind.group}" == ref.name]
            if any(each.kind.is_like(right.kind) for each in kinds for right in self._sources):
                return "the configuration reads objects of its kind"
            return await self._inside(kinds, "")
        return ""

    @cached_property
    def _staying(self) -> list[Obj]:
        """Of those that have our marks."""
        lives = (marked.live for marked in self._marks.objects.values())
        return [live for live in lives if is_paused(live) or Ref.of(live) in self._view.claim.released]

    @cached_property
    def _staying_by_owner(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for live in self._staying:
            for owner in owners_of(live):
                found.setdefault(owner["uid"], []).append(str(Ref.of(live)))
        return found

    async def _inside(self, kinds: Sequence[Resource], namespace: str) -> str:
        if self._marks.problems:
            return "not every kind could be listed, so it may hold something that is paused or released"
        within, released = {each.kind for each in kinds}, self._view.claim.released
        refs = map(Ref.of, filter(is_paused, self._staying))
        if paused := sorted(str(ref) for ref in refs if ref.of_kind in within and namespace in ("", ref.namespace)):
            return f"it would take along what is paused: {some(paused)}"
        reader, query = self._view.reader(self._view.cluster), Query(namespace, metadata_only=True, sweeping=True)
        try:
            lists = await asyncio.gather(*(reader.list(k, query) for k in kinds if k.kind.name in released.kinds))
        except ClusterError as failure:
            return f"it may hold something that is released: {failure}"
        found = sorted(str(ref) for each in lists for ref in map(Ref.of, each.objects) if ref in released)
        return f"it would take along what is released: {some(found)}" if found else ""
