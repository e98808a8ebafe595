"""The kinds that a cluster serves, and which of them a word means to kubectl."""

import asyncio
from collections.abc import Iterable, Sequence

from reconcilers.model.objects import Resource
from reconcilers.model.problems import ClusterError, Problem
from reconcilers.model.queries import Reader


async def served_kinds(reader: Reader, problems: list[Problem]) -> list[Resource]:
    """Each once, in the version that the server prefers. A group that does not answer adds a problem."""

    async def of(api_version: str) -> Sequence[Resource]:
        try:
            return await reader.resources(api_version)
        except ClusterError as failure:
            problems.append(failure.problem)
            return ()

    try:
        versions = await reader.api_versions()
    except ClusterError as failure:
        problems.append(failure.problem)
        versions = []
    preferred: dict[tuple[str, str], Resource] = {}
    for resources in await asyncio.gather(*map(of, ("v1", *versions))):
        for resource in resources:
            preferred.setdefault((resource.kind.group, resource.plural), resource)
    return list(preferred.values())


def meant_by(word: str, resources: Iterable[Resource]) -> Resource | None:
    """Takes a kind, a plural or a short name, in any case, and perhaps with its group: deploy, deployments.v1.apps."""
    name, _, suffix = word.lower().partition(".")
    fitting = [each for each in resources if not suffix or suffix in _suffixes(each)]
    proper = (each for each in fitting if name in (each.kind.name.lower(), each.plural))
    return next(proper, None) or next((each for each in fitting if name in each.aliases), None)


def _suffixes(resource: Resource) -> tuple[str, ...]:
    group, _, version = resource.kind.api_version.rpartition("/")
    return group, f"{version}.{group}", group.removesuffix(".k8s.io"), group.partition(".")[0]
