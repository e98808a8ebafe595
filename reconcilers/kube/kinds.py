"""Plurals, scopes and short names of kinds, for commands that have no cluster to ask."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from reconcilers.model.objects import BUILT_IN, Kind, Resource
from reconcilers.model.problems import BadInput

# Only discovery has these. lightkube does not.
_SHORT_NAMES = {
    "ConfigMap": "cm",
    "CronJob": "cj",
    "CustomResourceDefinition": "crd",
    "DaemonSet": "ds",
    "Deployment": "deploy",
    "HorizontalPodAutoscaler": "hpa",
    "Ingress": "ing",
    "LimitRange": "limits",
    "Namespace": "ns",
    "NetworkPolicy": "netpol",
    "PersistentVolume": "pv",
    "PersistentVolumeClaim": "pvc",
    "Pod": "po",
    "PodDisruptionBudget": "pdb",
    "PriorityClass": "pc",
    "ResourceQuota": "quota",
    "Service": "svc",
    "ServiceAccount": "sa",
    "StatefulSet": "sts",
    "StorageClass": "sc",
}


def with_short_names(resource: Resource) -> Resource:
    name = _SHORT_NAMES.get(resource.kind.name)
    return resource._replace(aliases=(name,)) if name else resource


def resolve_offline(kinds: Iterable[Kind], known: Iterable[Kind] = ()) -> dict[Kind, Resource]:
    """What discovery would say of each kind. It is enough for a kind to be spelled out once."""
    kinds = list(kinds)
    spelled = {
        kind: Resource(kind, kind.plural, bool(kind.namespaced), None)
        for kind in (*BUILT_IN, *known, *kinds)
        if kind.plural
    }
    return {kind: spelled.get(kind) or _from_lightkube(kind) for kind in kinds}


def _from_lightkube(kind: Kind) -> Resource:
    from lightkube import LoadResourceError
    from lightkube.codecs import resource_registry

    # The last two are for a name that only looks like one of its own.
    with suppress(LoadResourceError, AttributeError, ValueError):
        resource_class: type = resource_registry.load(kind.api_version, kind.name)
        known = kind_named(resource_class)
        if known and known == kind:
            return Resource(known, str(known.plural), bool(known.namespaced), None)
    if kind.guessable:
        return Resource(kind, usual_plural(kind), True, None)
    raise BadInput(
        f"with no cluster to ask, the plural and scope of {kind} are unknown: "
        f"write it as {{kind: {kind}, plural: ..., namespaced: true or false}}"
    )


def usual_plural(kind: Kind) -> str:
    name = kind.name.lower()
    if re.search("[^aeiou]y$", name):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith(("s", "x", "z", "ch", "sh")) else f"{name}s"


@lru_cache(maxsize=256)
def kind_named(written: type | str) -> Kind | None:
    if isinstance(written, str):
        try:
            kind = Kind.parse(written)
        except ValueError:
            return None
        return Kind(kind.api_version, kind.name, guessable=True)
    from lightkube.core.resource import GlobalResource, NamespacedResource, api_info

    if not issubclass(written, GlobalResource | NamespacedResource) or (info := api_info(written)).parent:
        return None
    return Kind(info.resource.api_version, info.resource.kind, info.plural, issubclass(written, NamespacedResource))
