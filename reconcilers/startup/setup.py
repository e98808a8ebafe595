"""Puts flags, configuration and kubeconfigs together. All bad input is found here, before any request."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.clusters.configured import local_endpoints
from reconcilers.clusters.fleet import not_found, socket_budget
from reconcilers.config.catalog import BUILT_IN_KEYS
from reconcilers.config.file import Config, select_jobs
from reconcilers.config.reading import ConfigFile, find_config, read_config
from reconcilers.engine.scope import Scope
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.kubeconfig import usual_kubeconfigs
from reconcilers.model.durations import AUTO, Interval, longest_wait
from reconcilers.model.objects import Ref
from reconcilers.model.problems import BadInput, Problem, Unreachable, parsed
from reconcilers.model.reasons import known_reason
from reconcilers.model.topology import Topology
from reconcilers.plan.changes import Job
from reconcilers.plan.review import Review
from reconcilers.startup.options import Options


class Setup(Struct, frozen=True, dict=True):
    """A setup is all that a command knows before it reads a cluster.

    With `discover`, it has only the configured clusters and their jobs, until `on_fleet` adds those that were found.
    """

    options: Options
    source: ConfigFile
    endpoints: dict[str, Endpoint]  # less those that come from Secrets
    review: Review | None = None
    discovery_problems: Sequence[Problem] = ()
    base: "Setup | None" = None  # for --base

    def on_fleet(self, topology: Topology, discovery_problems: Sequence[Problem] = ()) -> Self:
        """Gives this setup with the clusters that discovery has found."""
        if not self.config.discover:
            return self
        source = self.source._replace(config=self.config.on(topology))
        return replace(self, source=source, discovery_problems=discovery_problems)

    @property
    def config(self) -> Config:
        return self.source.config

    @property
    def named_clusters(self) -> frozenset[str]:
        """Gives the clusters that the configuration or `--cluster` asks for by name."""
        return self.source.clusters.union(self.options.clusters)

    def takes(self, cluster: str) -> bool:
        """Tells whether `--cluster` and `--shard` leave a cluster to this process."""
        if cluster in self.config.topology.out_of_service:  # no process has work there, even if it is named
            return False
        options = self.options
        resolve = self.config.topology.resolve
        name = resolve(cluster)
        if options.clusters and name not in map(resolve, options.clusters):
            return False
        return not options.shard or options.shard.takes(name)

    @cached_property
    def jobs(self) -> list[Job]:
        options = self.options
        jobs = select_jobs(self.config, options.only, options.clusters, or_removed=options.leftovers)
        return [job for job in jobs if self.takes(job.cluster)]

    @cached_property
    def remarks(self) -> list[Problem]:
        """Gives what discovery has to say to this process, which is all but the errors of other processes' clusters."""
        problems = (*self.discovery_problems, *self._errors_of_missing_clusters(), *self.unmatched)
        return [problem for problem in problems if self._is_for_this_process(problem)]

    def _errors_of_missing_clusters(self) -> list[Problem]:
        """A missing cluster gets its error only once, so one whose jobs report it is left out."""
        topology = self.config.topology
        without_jobs = topology.missing - {job.cluster for job in self.jobs}
        return [Unreachable(name, not_found(name, topology)).problem for name in without_jobs]

    def _is_for_this_process(self, problem: Problem) -> bool:
        return problem.severity == "warning" or not problem.cluster or self.takes(problem.cluster)

    @property
    def unmatched(self) -> list[Problem]:
        """Gives the problems of the selectors that match no cluster, less those of reconcilers that --only omits."""
        only = self.options.only
        return [problem for problem in self.config.unmatched if not only or problem.reconciler in only]

    def interval_of(self, reconciler: str) -> Interval:
        return self.options.interval or self.config.interval_of(reconciler)

    @property
    def intervals(self) -> set[Interval]:
        """Gives the intervals of the jobs, and of any job that a cluster would bring if it joined."""
        reconcilers: Iterable[str]
        if self.config.discover:
            reconcilers = self.options.only or self.config.reconcilers
        else:
            reconcilers = {job.reconciler for job in self.jobs}
        intervals = set(map(self.interval_of, reconcilers))
        return intervals or {self.options.interval or self.config.interval}

    @property
    def fixed_intervals(self) -> set[float]:
        return {interval for interval in self.intervals if interval != AUTO}

    @property
    def paced_jobs(self) -> list[Job]:
        """Gives the jobs that have `interval: auto`."""
        return [job for job in self.jobs if self.interval_of(job.reconciler) == AUTO]

    @property
    def shortest_interval(self) -> float:
        return min(map(longest_wait, self.intervals))

    @property
    def scope(self) -> Scope:
        options = self.options
        return Scope(
            self.config,
            self.jobs,
            adopt=options.adopt,
            max_deletes=options.max_deletes,
            expected=options.expect_plan,
            review=self.review,
            clusters=list(filter(self.takes, self.config.topology.names)),
            only=options.only,
        )

    @property
    def input_files(self) -> list[Path]:
        """Gives the files that the command reads, which a report must not replace."""
        configured = (self.source.root.file, *(file.path for file in self.source.files))
        listed, default = usual_kubeconfigs()
        kubeconfigs = (self.options.kubeconfig, *listed, default)
        paths = (*configured, *kubeconfigs, *_possible_paths(self.options.dumps), *self.options.plugins)
        of_base = self.base.input_files if self.base else []
        return [path for path in (*paths, *of_base) if path]

    @property
    def lease(self) -> Ref | None:
        shard = self.options.shard
        return self.config.lease_of(shard.number if shard else None)


def prepare(options: Options) -> Setup:
    """Reads the configuration and whatever else the options name, and raises BadInput if any of it is wrong."""
    setup = Setup(options, read_config(find_config(options.config)), endpoints={})
    _check_allowed_reasons(setup)
    _check_open_files(setup)
    if options.reviewed:
        from reconcilers.report.reviewed import read_review

        setup = replace(setup, review=read_review(options.reviewed))
    if options.dumps:
        from reconcilers.clusters.offline.files import offline_topology

        setup = setup.on_fleet(offline_topology(options.dumps, setup.config, setup.named_clusters))
        return replace(setup, base=_prepare_base(options.base, setup)) if options.base else setup
    return replace(setup, endpoints=local_endpoints(setup.config, options.kubeconfig, options.context))


def _prepare_base(path: Path, present: Setup) -> Setup:
    """No flag applies to the base, which stands for what runs now. It may discover any of the present clusters."""
    from reconcilers.clusters.offline.files import offline_topology

    try:
        base = Setup(Options(), read_config(path), endpoints={})
    except BadInput as fault:
        raise BadInput(f"--base: {fault}") from None
    named = base.named_clusters | present.named_clusters
    return base.on_fleet(offline_topology(present.options.dumps, base.config, named))


def _check_allowed_reasons(setup: Setup) -> None:
    has_plugins = bool(setup.config.reconcilers.keys() - BUILT_IN_KEYS)
    for reason in setup.options.allowed:
        parsed("--allow", reason, partial(known_reason, plugins=has_plugins))


def _check_open_files(setup: Setup) -> None:
    count = len({job.cluster for job in setup.jobs})  # even with --from, as choosing the jobs checks the flags
    if count > socket_budget() and not setup.options.dumps:
        raise BadInput(f"{count:,} clusters need more open files than are allowed: raise ulimit -n, or use --shard")


def _possible_paths(dumps: Iterable[str]) -> Iterator[Path]:
    """`--from` takes FILE or CLUSTER=FILE, and a file's name may hold an equals sign, so both readings count."""
    for dump in dumps:
        _, _, after_cluster = dump.partition("=")
        if dump:
            yield Path(dump)
        if after_cluster:
            yield Path(after_cluster)
