"""Collects the rights that a configuration needs on one cluster, and boils them down to RBAC rules."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from reconcilers.clusters.identities import MARKER
from reconcilers.config.file import Config
from reconcilers.model.objects import EVENT, LEASE, NAMESPACE, Kind, Obj, Resource
from reconcilers.plan.changes import Job
from reconcilers.toolkit import READING, Right


class Permission(NamedTuple):
    """One verb on one resource."""

    namespace: str
    group: str
    plural: str
    name: str
    status: bool
    verb: str


def _to_reconcile(cluster: str, config: Config, jobs: Iterable[Job]) -> Iterator[Right]:
    for job in jobs:
        for right in config.rights_of(job):
            if (right.cluster or job.cluster) == cluster:
                releasing = "delete" in right.verbs and right.kind.name in config.topology.released_on(cluster).kinds
                yield dataclasses.replace(right, verbs=(*right.verbs, "patch")) if releasing else right
            if job.cluster == cluster and "create" in right.verbs and right.kind.namespaced is not False:
                yield Right(NAMESPACE, ("list",))  # to skip those that are terminating
    if cluster == config.topology.home:
        yield from config.rights_to_connect()
    if config.discover:
        yield Right(NAMESPACE, ("list",), name=MARKER)  # whose uid tells a cluster from the others


def _bookkeeping(cluster: str, config: Config, jobs: Iterable[Job], shards: Iterable[int | None]) -> Iterator[Right]:
    """What the engine needs beyond a dry run."""
    if any(job.cluster == cluster for job in jobs):
        yield Right(EVENT, ("list", "create"))
    if cluster == config.topology.home:
        for lease in filter(None, map(config.lease_of, shards)):
            yield Right(LEASE, ("get", "create", "update"), namespace=lease.namespace, name=lease.name)


def needed(
    cluster: str, config: Config, jobs: list[Job], shards: Iterable[int | None], *, read_only: bool
) -> list[Right]:
    rights = list(_to_reconcile(cluster, config, jobs))
    if not read_only:
        return [*rights, *_bookkeeping(cluster, config, jobs, shards)]
    return [
        dataclasses.replace(right, verbs=tuple(verb for verb in right.verbs if verb in READING)) for right in rights
    ]


def permissions(rights: Iterable[Right], served: Mapping[Kind, Resource]) -> list[Permission]:
    """Leaves out each permission that a wider one covers."""
    found = {
        Permission(
            right.namespace if served[right.kind].namespaced else "",
            right.kind.group,
            served[right.kind].plural,
            "" if verb == "create" else right.name,
            right.status,
            verb,
        )
        for right in rights
        if right.kind in served
        for verb in right.verbs
    }
    return sorted(p for p in found if not found & _wider(p) - {p})


def _wider(permission: Permission) -> set[Permission]:
    return {
        permission._replace(namespace=ns, name=name)
        for ns in ("", permission.namespace)
        for name in ("", permission.name)
    }


def rules(granted: Iterable[Permission]) -> dict[str, list[Obj]]:
    """The rules for each namespace, with "" for the whole cluster."""
    granted = list(granted)
    verbs: dict[Permission, list[str]] = defaultdict(list)
    for permission in granted:
        verbs[permission._replace(verb="")].append(permission.verb)
    names: dict[tuple[Permission, tuple[str, ...]], list[str]] = defaultdict(list)
    for target, allowed in verbs.items():
        names[target._replace(name="*" if target.name else ""), tuple(allowed)].append(target.name)

    by_namespace: dict[str, list[Obj]] = defaultdict(list)
    for (target, its_verbs), its_names in names.items():
        resources = [target.plural]
        if target.status:  # offline, it is not known whether the CRD has the subresource
            plain = target._replace(name=its_names[0], status=False, verb=its_verbs[0])
            resources = [*([] if _wider(plain) & set(granted) else resources), f"{target.plural}/status"]
        limit = {"resourceNames": its_names} if target.name else {}
        rule = {"apiGroups": [target.group], "resources": resources, **limit, "verbs": list(its_verbs)}
        by_namespace[target.namespace].append(rule)
    return by_namespace
