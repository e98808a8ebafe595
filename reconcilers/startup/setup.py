"""Puts flags, configuration and kubeconfigs together. All bad input is found here, before any request."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.clusters.configured import local_endpoints
from reconcilers.clusters.fleet import not_found, socket_budget
from reconcilers.config.catalog import BUILT_IN_KEYS
from reconcilers.config.file import Config, ConfigFile, find_config, read_config, select_jobs
from reconcilers.engine.scope import Scope
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.kubeconfig import usual_kubeconfigs
from reconcilers.model.objects import Ref
from reconcilers.model.problems import BadInput, Problem, Unreachable, parsed
from reconcilers.model.reasons import known_reason
from reconcilers.model.topology import Topology
from reconcilers.plan.changes import Job
from reconcilers.plan.review import Review
from reconcilers.startup.options import Options


class Setup(Struct, frozen=True, dict=True):
    """With `discover`, its clusters and jobs are only the configured ones until it is put `on` a fleet."""

    options: Options
    source: ConfigFile
    endpoints: dict[str, Endpoint]  # less those that come from Secrets
    review: Review | None = None
    findings: Sequence[Problem] = ()  # of discovery

    def on(self, topology: Topology, findings: Sequence[Problem] = ()) -> Self:
        if not self.config.discover:
            return self
        return replace(self, source=self.source._replace(config=self.config.on(topology)), findings=findings)

    @property
    def named(self) -> frozenset[str]:
        """The clusters that are asked for by name."""
        return self.source.clusters.union(self.options.clusters)

    def takes(self, cluster: str) -> bool:
        """Whether --cluster and --shard leave it in."""
        options, resolve = self.options, self.config.topology.resolve
        chosen = not options.clusters or resolve(cluster) in map(resolve, options.clusters)
        return chosen and (not options.shard or options.shard.takes(resolve(cluster)))

    @cached_property
    def jobs(self) -> list[Job]:
        options = self.options
        jobs = select_jobs(self.config, options.only, options.clusters, or_removed=options.leftovers)
        return [job for job in jobs if self.takes(job.cluster)]

    @cached_property
    def remarks(self) -> list[Problem]:
        """What discovery has to say to this process. A cluster that is missing gets its error once."""
        topology, with_jobs = self.config.topology, {job.cluster for job in self.jobs}
        missing = (Unreachable(name, not_found(name, topology)).problem for name in topology.missing - with_jobs)
        problems = (*self.findings, *missing, *self.unmatched)
        return [p for p in problems if p.severity == "warning" or not p.cluster or self.takes(p.cluster)]

    @property
    def unmatched(self) -> list[Problem]:
        """Gives the problems of the selectors that match no cluster, less those of reconcilers that --only omits."""
        only = self.options.only
        return [problem for problem in self.config.unmatched if not only or problem.reconciler in only]

    @property
    def config(self) -> Config:
        return self.source.config

    def interval_of(self, reconciler: str) -> float:
        return self.options.interval or self.config.interval_of(reconciler)

    @property
    def intervals(self) -> set[float]:
        """Those of its jobs, and of any that a cluster which joins would bring."""
        chosen = self.options.only or self.config.reconcilers
        reconcilers = chosen if self.config.discover else {job.reconciler for job in self.jobs}
        return set(map(self.interval_of, reconcilers)) or {self.options.interval or self.config.interval}

    @property
    def shortest_interval(self) -> float:
        return min(self.intervals)

    @property
    def scope(self) -> Scope:
        options = self.options
        return Scope(
            self.config,
            self.jobs,
            options.adopt,
            options.max_deletes,
            options.expect_plan,
            self.review,
            list(filter(self.takes, self.config.topology.names)),
            options.only,
        )

    @property
    def inputs(self) -> list[Path]:
        """The files that it reads, and that a report must not replace."""
        dumps = (Path(part) for dump in self.options.dumps for part in (dump, dump.partition("=")[2]) if part)
        listed, default = usual_kubeconfigs()
        kubeconfigs = (self.options.kubeconfig, *listed, default)
        named = (self.source.root.file, *(file.path for file in self.source.files), *kubeconfigs, *dumps)
        return [*filter(None, named), *self.options.plugins]

    @property
    def lease(self) -> Ref | None:
        return self.config.lease_of(self.options.shard.number if self.options.shard else None)


def prepare(options: Options) -> Setup:
    setup = Setup(options, read_config(find_config(options.config)), {})
    for reason in options.allowed:
        parsed("--allow", reason, partial(known_reason, plugins=bool(setup.config.reconcilers.keys() - BUILT_IN_KEYS)))
    if (count := len({job.cluster for job in setup.jobs})) > socket_budget() and not options.dumps:
        raise BadInput(f"{count:,} clusters need more open files than are allowed: raise ulimit -n, or use --shard")
    if options.reviewed:
        from reconcilers.report.reviewed import read_review

        setup = replace(setup, review=read_review(options.reviewed))
    if not options.dumps:
        return replace(setup, endpoints=local_endpoints(setup.config, options.kubeconfig, options.context))
    from reconcilers.clusters.offline.files import offline_topology

    return setup.on(offline_topology(options.dumps, setup.config, setup.named))
