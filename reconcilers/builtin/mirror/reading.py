"""Reads the objects of one kind that mirror has to do with. Of a stranger, it reads at most the metadata."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from typing import Any

from reconcilers.builtin.mirror.annotations import PREFIX
from reconcilers.builtin.mirror.offers import NEVER_COPIED
from reconcilers.toolkit import ClusterError, Problem, View, error
from reconcilers.toolkit.objects import NAMESPACE, OWNER, SECRET, Kind, Obj, Ref, new, weight

BUDGET = 32 * 1024 * 1024  # of memory, for what one namespace adds to one read
AT_ONCE = 8  # objects of one namespace


class State:
    def __init__(self, kind: Kind, view: View) -> None:
        self.kind, self.claim, self._view = kind, view.claim, view
        self.objects: dict[Ref, Obj] = {}  # ours, and those with reflector's annotations
        self.whole: set[Ref] = set()  # of the others, only the metadata is here
        self.problems: list[Problem] = []
        self._names: dict[str, bool] = {}  # those that are read one by one, and whether that worked
        self._all_read = False
        self._unread: set[str] = set()  # the namespaces in which only those names are known
        self._failed: set[Ref] = set()

    def ref(self, namespace: str, name: str) -> Ref:
        return Ref(self.kind.api_version, self.kind.name, namespace, name)

    def knows(self, ref: Ref) -> bool:
        """Whether what is here of an object, or that it is not here, can be relied on."""
        return ref not in self._failed and self._names.get(ref.name, self.knows_all_of(ref.namespace))

    def knows_all_of(self, namespace: str) -> bool:
        return self._all_read and namespace not in self._unread

    async def read(self, names: Collection[str], *, others: bool) -> None:
        """Where all of ours may not or cannot be listed, each name has a list that rights limited by name allow."""
        if others:
            await self._read_all()
        if self._unread or not self._all_read:
            await asyncio.gather(*map(self._read_name, names))

    async def _read_name(self, name: str) -> None:
        self._names[name] = await self._list(labels=f"{OWNER}={self.claim.owner}", fields=f"metadata.name={name}")

    async def _read_all(self) -> None:
        copiable = ",".join(f"type!={name}" for name in NEVER_COPIED if self.kind == SECRET)
        ours = self._list(BUDGET, labels=f"{OWNER}={self.claim.owner}")
        theirs = self._list(
            BUDGET, labels=f"{OWNER}!={self.claim.owner}", fields=copiable, annotated=PREFIX, metadata_only=True
        )
        self._all_read = all(await asyncio.gather(ours, theirs))

    async def read_annotated(self, name: str, wanted: Iterable[Ref]) -> None:
        """Makes sure that those with reflector's annotations are here, among the wanted objects that are not ours."""
        if not all(self.knows_all_of(ref.namespace) for ref in wanted):
            self._names[name] = await self._list(fields=f"metadata.name={name}", annotated=PREFIX, metadata_only=True)

    async def look_for(self, wanted: Set[Ref]) -> None:
        """Has the engine see whatever else is in the way of these."""

        async def look(refs: Set[Ref]) -> None:
            try:
                await self._view.look_for(self.kind, refs)
            except ClusterError as failure:
                self.problems.append(failure.problem)
                self._failed |= refs

        groups = defaultdict(set)
        for ref in wanted:
            groups[ref.name if ref.name in self._names else ""].add(ref)
        await asyncio.gather(*map(look, groups.values()))

    async def fetch(self, refs: Iterable[Ref]) -> None:
        """Reads listed objects whole."""
        by_namespace = defaultdict(list)
        for ref in sorted(set(refs) - self.whole):
            by_namespace[ref.namespace].append(ref)
        await asyncio.gather(*map(self._fetch_within_budget, by_namespace.values()))

    async def _fetch_within_budget(self, refs: Sequence[Ref]) -> None:
        spent = 0
        for start in range(0, len(refs), AT_ONCE):
            if spent > BUDGET:
                self._failed.update(refs[start:])
                self._too_large(refs[0].namespace, "some of them are not read")
                return
            spent += sum(await asyncio.gather(*map(self._get, refs[start : start + AT_ONCE])))

    async def _get(self, ref: Ref) -> int:
        try:
            obj = await self._view.get(self.kind, ref.name, ref.namespace)
        except ClusterError as failure:
            self.problems.append(failure.problem)
            obj = None
        if obj is None:  # if it has just been deleted, the next pass will see that
            self._failed.add(ref)
            return 0
        self.objects[ref] = obj
        self.whole.add(ref)
        return weight(obj)

    async def _list(self, budget: int = 0, **query: Any) -> bool:
        try:
            found = await self._view.list_within(budget, self.kind, **query)
        except ClusterError as failure:
            self.problems.append(failure.problem)
            return False
        objects = {ref: obj for obj in found.objects if (ref := Ref.of(obj)) not in self.whole}
        self.objects |= objects
        self.whole.update(() if query.get("metadata_only") else objects)
        self._unread |= found.unread
        for namespace in sorted(found.unread):
            self._too_large(namespace, "reflector's annotations there are passed over")
        return True

    def _too_large(self, namespace: str, consequence: str) -> None:
        what = f"its {self.kind.name}s that are copies or have reflector's annotations"
        message = f"{what} take more than {BUDGET >> 20} MiB of memory, so {consequence}"
        self.problems.append(error("TooLarge", message, new(NAMESPACE, namespace)))
