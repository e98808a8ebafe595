"""Plurals, scopes and short names of kinds, for commands that have no cluster to ask."""

import re
from collections.abc import Iterable
from contextlib import suppress

from reconcilers.api.forms import as_kind
from reconcilers.model.objects import BUILT_IN, Kind, Resource
from reconcilers.model.problems import BadInput, Misuse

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
    with suppress(LoadResourceError, Misuse, AttributeError, ValueError):
        if (known := as_kind(resource_registry.load(kind.api_version, kind.name))) == kind:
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
