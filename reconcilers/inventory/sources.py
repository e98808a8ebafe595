"""Tells from the rights alone where the configuration may have sources. Leftovers and cascades are judged by it."""

import dataclasses
from collections.abc import Iterator

from reconcilers.config.file import Config
from reconcilers.model.objects import NAMESPACE
from reconcilers.plan.changes import Job
from reconcilers.toolkit import Right


def source_rights(config: Config) -> Iterator[Right]:
    """Gives the rights to read all jobs' sources, and the keys to other clusters. Each right names its cluster."""
    for right in config.rights_to_connect():
        yield dataclasses.replace(right, cluster=config.topology.home)
    for job in config.jobs:
        yield from source_rights_of(job, config)


def source_rights_of(job: Job, config: Config) -> Iterator[Right]:
    """Gives the rights to read one job's sources, among which no Namespace counts. Each right names its cluster."""
    for right in config.rights_of(job):
        if right.only_reads and right.kind != NAMESPACE:
            yield dataclasses.replace(right, cluster=right.cluster or job.cluster)
