"""Tells which objects of ours are left over: nothing configured wants, keeps or reads them, or would delete them.

It has no rules of its own about what is wanted. It plans each job as a dry run would, and listens.
"""

import asyncio
import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from reconcilers.config.file import Config
from reconcilers.engine.passes import Pass
from reconcilers.engine.planning import plan_job, terminating_namespaces
from reconcilers.inventory.marks import Marked, Marks
from reconcilers.model.objects import NAMESPACE, Ref
from reconcilers.model.problems import MissingKind, Problem, placed
from reconcilers.plan.changes import Change, Job
from reconcilers.toolkit import Intent, Keep, Patch, Right, Uses, View, Want

RELEASED = "it is released"  # and still has our marks, as no reconciler reads it


class LeftoverFinder:
    """The marks must be listed before any job reads, or what a loop makes in between would look unwanted."""

    def __init__(self, shared: Pass, marks: Iterable[Marks]) -> None:
        self.marks = {each.cluster: each for each in marks}
        self.errors: dict[Job, list[Problem]] = {}
        self.doubts: dict[Job, str] = {}  # why some of its objects may or may not be left over
        self._shared, self._config = shared, shared.scope.config
        self.withheld: dict[str, Change] = {}  # by uid, the deletions that a pass leaves to prune
        self.pinned: set[tuple[str, str]] = set()  # the namespaces, by cluster, in which the configuration has sources
        self.blind: list[Job] = []  # those that could not read all that they needed, or that a typo may keep away
        self._in_hand: set[tuple[Job, Ref]] = set()  # what a pass would change
        self._by_uid: dict[str, list[Marked]] = defaultdict(list)  # two entries may lead to one cluster
        for marked in self.objects():
            self._by_uid[marked.uid].append(marked)

    def objects(self) -> Iterator[Marked]:
        return (marked for each in self.marks.values() for marked in each.objects.values())

    async def judge(self, jobs: Collection[Job]) -> None:
        """Plans these jobs. For each other one of the configuration, all that it could use as a source is spared."""
        topology = self._config.topology
        released = [m for m in self.objects() if not m.spared and m.ref in topology.released_on(m.job.cluster).surely]
        await asyncio.gather(*map(self._listen_to, jobs))
        for marked in released:
            marked.spared = "a pass releases it" if (marked.job, marked.ref.unversioned) in self._in_hand else RELEASED
        for right in (right for right in source_rights(self._config) if right.name):
            ref = Ref(right.kind.api_version, right.kind.name, right.namespace, right.name)
            self._spare(str(right.cluster), ref, "the configuration names it as a source")
        unmatched = {problem.reconciler for problem in self._config.unmatched}
        for marked in self.objects():
            if self.errors.get(marked.job):
                marked.needed = True
                marked.spared = marked.spared or "its job has an error, so what is wanted is not known"
            if marked.job.reconciler in unmatched:
                marked.needed = True
                marked.spared = marked.spared or "its reconciler's selector of clusters matches none"
        self._spare_for_an_unsure_fleet()
        for job in self._config.jobs:
            if job not in jobs or any(map(_hides_sources, self.errors[job])):
                self._spare_possible_sources(job)
        self.blind = [job for job in jobs if any(map(_hides_sources, self.errors[job]))]
        self.blind += {marked.job for marked in self.objects() if marked.job.reconciler in unmatched}
        self._spare_under_every_name()
        await asyncio.gather(*map(self._spare_those_that_are_going, self.marks.values()))

    def clusters_with(self, uid: str) -> list[str]:
        """Gives the entries through which an object was listed. Two may lead to one cluster."""
        return [marked.job.cluster for marked in self._by_uid[uid]]

    def _spare_under_every_name(self) -> None:
        for twins in self._by_uid.values():
            if any(marked.spared for marked in twins):
                for marked in twins:
                    marked.spared = marked.spared or "it is no leftover under another entry for this cluster"

    async def _listen_to(self, job: Job) -> None:
        view = replace(self._shared.view(job), for_prune=True)
        reconciler = self._config.reconcilers[job.reconciler]
        plan = await plan_job(reconciler, view, self._shared.scope.guard, partial(self._hear, job, view))
        withheld = {change.uid: change for change in plan.withheld}
        self.withheld |= withheld
        for change in plan.changes:
            if change.uid not in withheld:  # whose marks a pass may mend, but which it never deletes
                self._spare_as_read(view, change.ref, "a pass sees to it")
                self._in_hand.add((job, change.ref.unversioned))
        # The error that a leftover is still in force is no reason to spare it.
        errors = [problem for problem in plan.problems if problem.severity == "error" and problem.uid not in withheld]
        self.errors[job] = placed(errors, *job)

    def _hear(self, job: Job, view: View, intent: Intent) -> None:
        match intent:
            case Want() | Patch() | Keep():
                ref = Ref.of(intent.obj)
                self._spare_as_read(view, ref, "it is wanted")
                marked = self._marked(view.cluster, ref)
                if marked:
                    marked.needed = True
                    marked.is_local = isinstance(intent, Want) and intent.origin == (NAMESPACE.name, ref.namespace)
                if isinstance(intent, Want) and intent.source:
                    self._spare_sources(job, view.on(intent.source_cluster), [Ref.of(intent.source)])
            case Uses():
                sources = list(intent.sources)
                there = view.on(intent.cluster)
                self._spare_sources(job, there, sources)
                if intent.pins_namespace:
                    self.pinned.update((there.cluster, ref.namespace) for ref in sources)

    def _marked(self, cluster: str, ref: Ref) -> Marked | None:
        return self.marks[cluster].objects.get(ref.unversioned) if cluster in self.marks else None

    def _spare_sources(self, job: Job, view: View, sources: Iterable[Ref]) -> None:
        """Every Namespace is the source of what goes into it, which is no reason to keep it."""
        for ref in sources:
            if ref.kind != NAMESPACE.name or ref.api_version != NAMESPACE.api_version:
                self._spare_as_read(view, ref, f"{job.reconciler} reads it as a source")

    def _spare_as_read(self, view: View, ref: Ref, why: str) -> None:
        """By its uid too, as one object may be served under several names."""
        self._spare(view.cluster, ref, why)
        if live := view.observed[view.cluster].objects.get(ref):
            for marked in self._by_uid.get(live["metadata"].get("uid", ""), ()):
                marked.spared = marked.spared or why

    def _spare(self, cluster: str, ref: Ref, why: str) -> None:
        if marked := self._marked(cluster, ref):
            marked.spared = marked.spared or why

    def _spare_for_an_unsure_fleet(self) -> None:
        """A cluster that has not said which it is may be this one, under a name or with labels that choose it."""
        topology, jobs = self._config.topology, set(self._config.jobs)
        elsewhere = {job.reconciler: job.cluster for job in jobs if job.cluster in topology.unidentified}
        releasing = [name for name in topology.unidentified if topology.released_on(name).kinds]
        for marked in (marked for marked in self.objects() if not marked.spared):
            twin = next((name for name in releasing if marked.ref in topology.released_on(name)), None)
            twin = twin or (None if marked.job in jobs else elsewhere.get(marked.job.reconciler))
            if not topology.complete:
                marked.spared = "the fleet is only partly known, and so is what is wanted"
            elif twin:
                marked.spared = self.doubts[marked.job] = (
                    f"{twin} has not said which cluster it is, and may be this one"
                )

    def _spare_possible_sources(self, job: Job) -> None:
        why = f"{job.reconciler} on {job.cluster} may use it as a source, and {_not_heard(job, self.errors)}"
        for right in _source_rights(self._config, job):
            marks = self.marks.get(str(right.cluster))
            for marked in marks.objects.values() if marks else ():
                if not marked.spared and right.covers(marked.ref):
                    marked.spared = self.doubts[marked.job] = why

    async def _spare_those_that_are_going(self, marks: Marks) -> None:
        """Reconcilers pass over a terminating namespace."""
        if left := [marked for marked in marks.objects.values() if marked.ref.namespace and not marked.spared]:
            terminating = await terminating_namespaces(self._shared.view(left[0].job))
            for marked in (marked for marked in left if marked.ref.namespace in terminating):
                marked.spared = "its namespace is being deleted"


def _not_heard(job: Job, planned: Mapping[Job, object]) -> str:
    return "could not read all that it needs" if job in planned else "is not looked at"


def _hides_sources(problem: Problem) -> bool:
    return problem.reason == "TooLarge" or (problem.cuts_short and problem.reason != MissingKind.__name__)


def source_rights(config: Config) -> Iterator[Right]:
    """Where the configuration may have sources, or the keys to other clusters. Each names its cluster."""
    yield from (dataclasses.replace(right, cluster=config.topology.home) for right in config.rights_to_connect())
    for job in config.jobs:
        yield from _source_rights(config, job)


def _source_rights(config: Config, job: Job) -> Iterator[Right]:
    for right in config.rights_of(job):
        if right.only_reads and right.kind != NAMESPACE:
            yield dataclasses.replace(right, cluster=right.cluster or job.cluster)
