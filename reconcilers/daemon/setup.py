"""Puts flags, configuration and kubeconfigs together. All bad input is found here, before any request."""

from pathlib import Path

from msgspec import Struct

from reconcilers.clusters.configured import local_endpoints
from reconcilers.clusters.fleet import socket_budget
from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import Config, ConfigFile, find_config, read_config, select_jobs
from reconcilers.daemon.options import Options
from reconcilers.engine.passes import Scope
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.kubeconfig import usual_kubeconfigs
from reconcilers.model.objects import Ref
from reconcilers.model.problems import BadInput
from reconcilers.plan.changes import Job
from reconcilers.plan.review import Review


class Setup(Struct, frozen=True):
    options: Options
    source: ConfigFile
    jobs: list[Job]
    endpoints: dict[str, Endpoint]  # less those that come from Secrets
    review: Review | None = None

    @property
    def config(self) -> Config:
        return self.source.config

    @property
    def intervals(self) -> dict[Job, float]:
        return {job: self.options.interval or self.config.interval_of(job.reconciler) for job in self.jobs}

    @property
    def shortest_interval(self) -> float:
        return min(self.intervals.values(), default=self.options.interval or self.config.interval)

    @property
    def scope(self) -> Scope:
        options = self.options
        chosen = (name for name in self.config.topology.names if not options.clusters or name in options.clusters)
        return Scope(
            self.config,
            self.jobs,
            options.adopt,
            options.max_deletes,
            options.expect_plan,
            self.review,
            [name for name in chosen if not options.shard or options.shard.takes(name)],
            options.only,
        )

    @property
    def inputs(self) -> list[Path]:
        """The files that it reads, and that a report must not replace."""
        dumps = (Path(part) for dump in self.options.dumps for part in (dump, dump.partition("=")[2]) if part)
        listed, default = usual_kubeconfigs()
        kubeconfigs = (self.options.kubeconfig, *listed, default)
        named = (self.source.root.file, *(file.path for file in self.source.files), *kubeconfigs, *dumps)
        return list(filter(None, named))

    @property
    def lease(self) -> Ref | None:
        return self.config.lease_of(self.options.shard.number if self.options.shard else None)


def prepare(options: Options) -> Setup:
    source = read_config(find_config(options.config))
    config = source.config
    jobs = select_jobs(config, options.only, options.clusters, also=RECONCILERS if options.leftovers else ())
    share = [job for job in jobs if not options.shard or options.shard.takes(job.cluster)]
    if not options.dumps and (count := len({job.cluster for job in share})) > socket_budget():
        raise BadInput(f"{count:,} clusters need more open files than are allowed: raise ulimit -n, or use --shard")
    endpoints = {} if options.dumps else local_endpoints(config, options.kubeconfig, options.context)
    if not options.reviewed:
        return Setup(options, source, share, endpoints)
    from reconcilers.report.reviewed import read_review

    return Setup(options, source, share, endpoints, read_review(options.reviewed))
