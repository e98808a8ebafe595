"""Lists the kinds that a cluster serves, for the inventory, and finds the one that a word means, for `explain`."""

import asyncio
from collections.abc import Iterable, Sequence

from reconcilers.model.objects import Resource
from reconcilers.model.problems import ClusterError, Problem
from reconcilers.model.queries import Reader


async def served_kinds(reader: Reader, problems: list[Problem]) -> list[Resource]:
    """Gives each kind once, in the version that the server prefers. A group that does not answer adds a problem."""

    async def kinds_of(api_version: str) -> Sequence[Resource]:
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
    for resources in await asyncio.gather(*map(kinds_of, ("v1", *versions))):
        for resource in resources:
            preferred.setdefault((resource.kind.group, resource.plural), resource)
    return list(preferred.values())


def meant_by(word: str, resources: Iterable[Resource]) -> Resource | None:
    """Finds the kind that a word means to kubectl.

    The word is a kind, a plural or a short name, in any case, and perhaps with its group: deploy, deployments.v1.apps.
    """
    name, _, suffix = word.lower().partition(".")
    candidates = [resource for resource in resources if not suffix or suffix in _suffixes(resource)]
    for resource in candidates:
        if name in (resource.kind.name.lower(), resource.plural):
            return resource
    return next((resource for resource in candidates if name in resource.aliases), None)


def _suffixes(resource: Resource) -> tuple[str, ...]:
    """Gives the ways in which a kind's group may be written after its name."""
    group, _, version = resource.kind.api_version.rpartition("/")
    first_word, _, _ = group.partition(".")
    return group, f"{version}.{group}", group.removesuffix(".k8s.io"), first_word
