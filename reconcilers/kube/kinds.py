"""Tells what can be known of a kind with no cluster to ask.

That is the kind which a lightkube class or a plugin's text names, and the plural, scope and short name that discovery
would give. lightkube is slow to load, so it is imported only where it is needed.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from importlib import import_module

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


@lru_cache(maxsize=256)
def kind_named(written: type | str) -> Kind | None:
    """Gives the kind that code names by a lightkube class or by text such as "v1/Secret", or None if it names none."""
    return _kind_of_text(written) if isinstance(written, str) else _kind_of_class(written)


def _kind_of_text(text: str) -> Kind | None:
    try:
        kind = Kind.parse(text)
    except ValueError:
        return None
    return Kind(kind.api_version, kind.name, guessable=True)


def _kind_of_class(resource_class: type) -> Kind | None:
    from lightkube.core.resource import GlobalResource, NamespacedResource, api_info

    if not issubclass(resource_class, GlobalResource | NamespacedResource):
        return None
    info = api_info(resource_class)
    if info.parent:  # it is a subresource, such as a Deployment's status
        return None
    namespaced = issubclass(resource_class, NamespacedResource)
    return Kind(info.resource.api_version, info.resource.kind, info.plural, namespaced)


def is_built_into_kubernetes(kind: Kind) -> bool:
    return kind.name in _names_in_lightkube(kind)


def rightly_spelled(kind: Kind) -> Kind | None:
    """Gives the one of Kubernetes' own kinds from which a kind differs only in capitals."""
    return kind.spelled_as_in(Kind(kind.api_version, name) for name in _names_in_lightkube(kind))


def _names_in_lightkube(kind: Kind) -> list[str]:
    """Gives the names of Kubernetes' own kinds in the API version of this one."""
    group = kind.group.removesuffix(".k8s.io").replace(".", "_") or "core"
    version = kind.api_version.rpartition("/")[2]
    try:
        module = import_module(f"lightkube.resources.{group}_{version}")
    except ImportError:
        return []
    return [name for name in dir(module) if name[0].isupper()]


def with_short_names(resource: Resource) -> Resource:
    name = _SHORT_NAMES.get(resource.kind.name)
    return resource._replace(aliases=(name,)) if name else resource


def resolve_offline(kinds: Iterable[Kind], known: Iterable[Kind] = ()) -> dict[Kind, Resource]:
    """Gives what discovery would say of each kind. It is enough for a kind's plural and scope to be written once."""
    kinds = list(kinds)
    spelled_out = {kind: _as_spelled_out(kind) for kind in (*BUILT_IN, *known, *kinds) if kind.plural}
    return {kind: spelled_out.get(kind) or _looked_up(kind) for kind in kinds}


def _as_spelled_out(kind: Kind) -> Resource:
    return Resource(kind, str(kind.plural), bool(kind.namespaced), has_status=None)


def _looked_up(kind: Kind) -> Resource:
    """Asks lightkube about a kind. If lightkube does not know it, a guess has to do where the user cannot help."""
    from lightkube import LoadResourceError
    from lightkube.codecs import resource_registry

    # lightkube raises the last two for a name that only looks like one of its own.
    with suppress(LoadResourceError, AttributeError, ValueError):
        resource_class: type = resource_registry.load(kind.api_version, kind.name)
        known = kind_named(resource_class)
        if known and known == kind:
            return _as_spelled_out(known)
    if meant := rightly_spelled(kind):
        raise BadInput(f"there is no kind {kind}; did you mean {meant}?")
    if kind.guessable:
        return Resource(kind, usual_plural(kind), namespaced=True, has_status=None)
    raise BadInput(
        f"with no cluster to ask, the plural and scope of {kind} are unknown: "
        f"write it as {{kind: {kind}, plural: ..., namespaced: true or false}}"
    )


def usual_plural(kind: Kind) -> str:
    name = kind.name.lower()
    if re.search("[^aeiou]y$", name):
        return f"{name[:-1]}ies"
    if name.endswith(("s", "x", "z", "ch", "sh")):
        return f"{name}es"
    return f"{name}s"
