"""Plurals, scopes and short names of kinds, for commands that have no cluster to ask."""

from collections.abc import Iterable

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
    from lightkube.core.resource import NamespacedResource, api_info

    try:
        model = resource_registry.load(kind.api_version, kind.name)
    except (
        LoadResourceError,
        AttributeError,
        ValueError,
    ):  # the last two for a name that only looks like one of its own
        model = None
    if model is None or api_info(model).resource.api_version != kind.api_version or api_info(model).parent:
        raise BadInput(
            f"with no cluster to ask, the plural and scope of {kind} are unknown: "
            f"write it as {{kind: {kind}, plural: ..., namespaced: true or false}}"
        )
    return Resource(kind, api_info(model).plural, issubclass(model, NamespacedResource), None)
