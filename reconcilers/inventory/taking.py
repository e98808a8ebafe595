"""`reconcile inventory`: all that is ours on the chosen clusters, and which of it is left over."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import Config
from reconcilers.engine.passes import Pass
from reconcilers.inventory.leftovers import LeftoverFinder
from reconcilers.inventory.marks import Marked, Marks
from reconcilers.inventory.twins import spare_for_twins
from reconcilers.model.problems import BadInput, Problem, error, in_order, placed, warning
from reconcilers.model.text import quoted, suggestion


class Inventory(NamedTuple):
    """Less what `--only` leaves out."""

    objects: Sequence[Marked]
    problems: Sequence[Problem]
    finder: LeftoverFinder  # with nothing left out


async def take_inventory(shared: Pass, *, ask_other_entries: bool = True) -> Inventory:
    """Reconcilers that `--only` leaves out are planned all the same, as they may use what the others have left."""
    scope = shared.scope
    found = [Marks(cluster, scope.config.instance) for cluster in scope.clusters]
    await asyncio.gather(*(marks.read(shared.readers[marks.cluster]) for marks in found))
    known = {*RECONCILERS, *(marked.job.reconciler for marks in found for marked in marks.objects.values())}
    for name in (name for name in scope.only if name not in known):
        raise BadInput(
            f"--only: {quoted(name)} is no reconciler, and no object has its marks; {suggestion(name, known)}"
        )
    misspelt = [problem for marks in found for problem in _misspelt_releases(marks, scope.config)]
    finder = LeftoverFinder(shared, found)
    await finder.judge([job for job in scope.config.jobs if job.cluster in scope.clusters])
    if ask_other_entries:
        await spare_for_twins(finder, shared)

    problems = [*misspelt, *(problem for marks in found for problem in marks.problems)]
    for job in filter(scope.covers, finder.errors):
        problems += finder.errors[job]
    for job in filter(scope.covers, finder.doubts):
        problems += placed([warning("Leftover", f"what may be left over does not count: {finder.doubts[job]}")], *job)
    objects = sorted((marked for marked in finder.objects() if scope.covers(marked.job)), key=lambda m: (m.job, m.ref))
    return Inventory(objects, in_order(problems), finder)


def _misspelt_releases(marks: Marks, config: Config) -> Iterator[Problem]:
    """Only the cluster knows a kind that no reconciler names any more. What the entry meant to keep is spared."""
    for entry in config.released:
        if meant := entry.near_miss([resource.kind.name for resource in marks.kinds]):
            yield error("BadConfig", f"released has the kind {entry.kind}: write it as {meant}").on(marks.cluster)
            for marked in (marked for marked in marks.objects.values() if marked.ref.kind == meant):
                marked.spared = marked.spared or "it may be meant to be released"
