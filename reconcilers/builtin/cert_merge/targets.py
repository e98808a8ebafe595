"""Reads the Secrets that CertMerges write to, and no others, and settles who gets each."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from reconcilers.builtin.cert_merge.merging import holds
from reconcilers.builtin.cert_merge.spec import CREATOR, seniority, target_labels
from reconcilers.toolkit import ClusterError, Problem, View, error
from reconcilers.toolkit.objects import OWNER, SECRET, Obj, Ref, labels_of, marked_owner, source_mark, source_of, weight

FEW = 5  # namespaces, each of which gets a list of its own


class Targets:
    def __init__(self, view: View, budget: int) -> None:
        self.live: dict[Ref, Obj] = {}
        self.unread: set[str] = set()  # the namespaces that are past the budget
        self._view, self._budget = view, budget
        self._fetched: Counter[str] = Counter()  # bytes, by namespace

    async def read_ours(self) -> None:
        await self._list(f"{OWNER}={self._view.claim.owner}")

    async def read_others(self, namespaces: Collection[str]) -> None:
        """The operator's and other instances'. For a list of all namespaces, the server may read every Secret."""
        labels = f"{'='.join(CREATOR)},{OWNER}!={self._view.claim.owner}"
        await asyncio.gather(*(self._list(labels, name) for name in (namespaces if len(namespaces) <= FEW else [""])))

    async def _list(self, labels: str, namespace: str = "") -> None:
        found = await self._view.list_within(self._budget, SECRET, labels=labels, namespace=namespace)
        self.live = {Ref.of(secret): secret for secret in found.objects} | self.live
        self.unread |= found.unread

    async def find_occupants(self, names: Collection[Ref]) -> dict[Ref, Obj | Problem]:
        """What has the names that no known target has, if it looks like a target. Other values are not downloaded."""
        glimpses = await asyncio.gather(*(self._get(ref, metadata_only=True) for ref in names))
        found: dict[Ref, Obj | Problem] = {}
        for ref, glimpse in zip(names, glimpses, strict=True):
            if isinstance(glimpse, Problem):
                found[ref] = glimpse
            elif glimpse and (marked_owner(glimpse) or CREATOR in labels_of(glimpse).items()):
                if self._fetched[ref.namespace] > self._budget / 4:
                    found[ref] = error("Conflict", "it exists and is not ours", glimpse)
                elif whole := await self._get(ref, metadata_only=False):
                    found[ref] = whole
                    self._fetched[ref.namespace] += weight(whole)
        return found

    async def _get(self, ref: Ref, *, metadata_only: bool) -> Obj | Problem | None:
        try:
            return await self._view.get(SECRET, ref.name, ref.namespace, metadata_only=metadata_only)
        except ClusterError as failure:
            return failure.problem


class Holders:
    """Finds the CertMerges that a Secret was made for, without a look at each."""

    def __init__(self, merges: Iterable[Obj]) -> None:
        self.by_mark = {source_mark(Ref.of(merge)): merge for merge in merges}
        self._by_label: dict[str, list[Obj]] = defaultdict(list)
        for merge in self.by_mark.values():
            self._by_label[target_labels(merge)["certmerge"]].append(merge)

    def first_of(self, target: Obj) -> Obj | None:
        if marked_owner(target) and source_of(target):
            return self.by_mark.get(source_of(target))
        named = self._by_label.get(labels_of(target).get("certmerge", ""), ())
        return next((merge for merge in named[:1] if holds(merge, target)), None)

    def entitled(self, rivals: Sequence[Obj], live: Obj | None) -> Obj:
        """The CertMerge that gets a target: the one that holds it, or else the oldest that wants it.

        A holder that now names another target keeps this one too, until it is safe to delete.
        """
        wanting = sorted(rivals, key=seniority)
        holder = live and (next((merge for merge in wanting if holds(merge, live)), None) or self.first_of(live))
        return holder or wanting[0]
