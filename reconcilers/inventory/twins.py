"""Two entries of the configuration may lead to one cluster, at different addresses.

Through one of them, all that is wanted under the other would look left over. So before anything counts as a leftover,
the entries that `--cluster` or `--shard` leave out are asked which cluster they are.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from reconcilers.clusters.identities import uid_of
from reconcilers.engine.passes import Pass
from reconcilers.inventory.leftovers import LeftoverFinder
from reconcilers.inventory.marks import Marked
from reconcilers.model.problems import ClusterError
from reconcilers.plan.changes import Job


async def spare_for_twins(finder: LeftoverFinder, shared: Pass) -> None:
    config = shared.scope.config
    topology = config.topology
    jobs = set(config.jobs)
    busy = {job.cluster for job in jobs} | {name for name in topology.names if topology.released_on(name).kinds}
    left_out = sorted(busy.intersection(config.clusters) - finder.marks.keys())
    due = [marked for marked in finder.objects() if not marked.spared]
    if not due or not left_out:
        return

    uids = await _uids({*left_out, *(marked.job.cluster for marked in due)}, shared)
    for other in left_out:
        for marked in due:
            own = marked.job.cluster
            if own in uids and other in uids:
                if uids[own] == uids[other]:
                    _spare(finder, marked, f"the entry {other} leads to this cluster too: leave --cluster out")
                continue
            only_there = Job(other, marked.job.reconciler) in jobs and marked.job not in jobs
            if only_there or marked.ref in topology.released_on(other):
                _spare(finder, marked, f"it is not known whether the entry {other} leads to this cluster too")


async def _uids(clusters: Iterable[str], shared: Pass) -> dict[str, str]:
    """Gives the uid of each cluster that tells it."""
    uids = {}

    async def ask(cluster: str) -> None:
        with suppress(ClusterError):
            if uid := await uid_of(shared.reader(cluster)):
                uids[cluster] = uid

    await asyncio.gather(*map(ask, clusters))
    return uids


def _spare(finder: LeftoverFinder, marked: Marked, why: str) -> None:
    if not marked.spared:
        marked.spared = why
        finder.doubts[marked.job] = why
