"""Reads the Secrets that CertMerges write to, and downloads no others.

Every pass lists the targets that are ours. `deciding.py` asks for more only while some wanted target is not among them.
"""

import asyncio
from collections import Counter
from collections.abc import Collection

from reconcilers.builtin.cert_merge.budget import Budget
from reconcilers.builtin.cert_merge.spec import ALL_NAMESPACES, CREATOR, CREATOR_LABEL
from reconcilers.toolkit import ClusterError, Problem, View, error
from reconcilers.toolkit.objects import OWNER, SECRET, Obj, Ref, labels_of, marked_owner, weight

FEW_NAMESPACES = 5  # up to this many, each namespace gets a list of its own


class Targets:
    """These are the targets that one pass has read so far."""

    def __init__(self, view: View, budget: Budget) -> None:
        self.live: dict[Ref, Obj] = {}
        self.unread: set[str] = set()  # the namespaces that are past the budget
        self._view = view
        self._budget = budget
        self._fetched: Counter[str] = Counter()  # the bytes of occupants, by namespace

    async def read_ours(self) -> None:
        await self._list(f"{OWNER}={self._view.claim.owner}", ALL_NAMESPACES)

    async def read_others(self, namespaces: Collection[str]) -> None:
        """Lists the operator's and other instances' targets in some namespaces.

        A few namespaces are listed one by one, because for a list of all namespaces the server may read every Secret.
        """
        labels = f"{CREATOR_LABEL}={CREATOR},{OWNER}!={self._view.claim.owner}"
        scopes = namespaces if len(namespaces) <= FEW_NAMESPACES else [ALL_NAMESPACES]
        await asyncio.gather(*(self._list(labels, scope) for scope in scopes))

    async def _list(self, labels: str, namespace: str) -> None:
        found = await self._view.list_within(self._budget.targets, SECRET, labels=labels, namespace=namespace)
        self.live = {Ref.of(secret): secret for secret in found.objects} | self.live
        self.unread |= found.unread

    async def find_occupants(self, names: Collection[Ref]) -> dict[Ref, Obj | Problem]:
        """Gives the Secrets that have these names and look like targets, or the problem that kept one from being read.

        Of any other Secret with such a name, only the metadata is downloaded.
        """
        lookups = await asyncio.gather(*(self._get(ref, metadata_only=True) for ref in names))
        occupants: dict[Ref, Obj | Problem] = {}
        for ref, found in zip(names, lookups, strict=True):
            if isinstance(found, Problem):
                occupants[ref] = found
            elif found and _looks_like_target(found):
                if self._fetched[ref.namespace] > self._budget.occupants:
                    occupants[ref] = error("Conflict", "it exists and is not ours", found)
                elif whole := await self._get(ref, metadata_only=False):
                    occupants[ref] = whole
                    self._fetched[ref.namespace] += weight(whole)
        return occupants

    async def _get(self, ref: Ref, *, metadata_only: bool) -> Obj | Problem | None:
        try:
            return await self._view.get(SECRET, ref.name, ref.namespace, metadata_only=metadata_only)
        except ClusterError as failure:
            return failure.problem


def _looks_like_target(secret: Obj) -> bool:
    return bool(marked_owner(secret)) or labels_of(secret).get(CREATOR_LABEL) == CREATOR
