"""Reads a rule's source, and makes the copy that the rule offers."""

from base64 import b64encode
from collections.abc import Collection, Iterable, Mapping, Set

from msgspec.structs import replace

from reconcilers.builtin.mirror.offers import NEVER_COPIED, Offer, copy_of, data_of
from reconcilers.builtin.mirror.rules import Rule
from reconcilers.builtin.mirror.takeover import BY_A_RULE
from reconcilers.toolkit import ClusterError, Configured, Presentation, Problem, View, Want, error, stood_in_for
from reconcilers.toolkit.objects import (
    REFLECTOR_PREFIX,
    Obj,
    Ref,
    annotations_of,
    is_mark,
    labels_of,
    matches_any,
    name_of,
    new,
)
from reconcilers.toolkit.text import some

# The server takes a Secret of such a type only if it has one of these sets of keys.
DEMANDS = {
    "kubernetes.io/tls": [{"tls.crt", "tls.key"}],
    "kubernetes.io/dockerconfigjson": [{".dockerconfigjson"}],
    "kubernetes.io/dockercfg": [{".dockercfg"}],
    "kubernetes.io/ssh-auth": [{"ssh-privatekey"}],
    "kubernetes.io/basic-auth": [{"username"}, {"password"}],
}
# All but the first contain a copy of the whole object.
_NEVER_INHERITED = (
    REFLECTOR_PREFIX,
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
)
# Argo CD takes an object with one of these for part of an application, and prunes it because it is not in Git.
_INHERITED_ONLY_BY_NAME = (
    "app.kubernetes.io/instance",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
)


async def offer_of(rule: Rule, view: View, namespaces: Iterable[Obj], problems: list[Problem]) -> Offer:
    """Gives a rule's offer. If the source cannot be used, the offer is stalled and the cause is added to `problems`."""
    ref = Ref(rule.kind.api_version, rule.kind.name, rule.source.namespace, rule.source.name)
    is_local = view.on(rule.source.cluster) is view
    cluster = "" if is_local else str(rule.source.cluster)

    chosen = {name_of(namespace) for namespace in namespaces if rule.namespaces.chooses(namespace)}
    if not cluster and rule.copy_name == ref.name:
        chosen.discard(ref.namespace)  # the copy there would be the source itself

    offer = Offer(ref, rule.copy_name, chosen, want=None, cluster=cluster, choice=rule.namespaces)
    if absence := rule.absence(view.cluster, view.topology):
        return replace(offer, absence=absence, serves_others=is_local and bool(rule.source.cluster))
    if rule.secret and view.on(cluster).needs_stand_ins:
        problems.append(stood_in_for(str(offer)))
        return replace(offer, want=_copy(rule, _stand_in(rule, str(offer)), cluster))
    try:
        source = await view.on(cluster).get(rule.kind, ref.name, ref.namespace)
        offer = replace(offer, source_is_absent=source is None)
        return replace(offer, want=_copy(rule, source, cluster))
    except ValueError as cause:
        problems.append(error("BadSource", f"{offer} {cause}, so its copies named {offer.name} stay as they are"))
        return replace(offer, fault=str(cause))
    except ClusterError as failure:
        problems.append(failure.problem)
        return offer


def _stand_in(rule: Rule, title: str) -> Obj:
    """Makes up a rule's Secret, with the keys that the rule takes. Each value depends only on where it comes from."""
    data = {key: b64encode(f"{key} of {title}".encode()).decode() for key in rule.keys or ["stand-in"]}
    return new(rule.kind, rule.source.name, rule.source.namespace, meta={"uid": title}, type="Opaque", data=data)


def _copy(rule: Rule, source: Obj | None, cluster: str) -> Want:
    """Builds a rule's copy, or raises a ValueError that says what is wrong with the source."""
    if source is None:
        raise ValueError("does not exist")
    if source.get("type") in NEVER_COPIED:
        raise ValueError(f"has the type {source['type']}, which is never copied")
    inherited_annotations = _inherited(annotations_of(source), rule.inherit.annotations)
    inherited_labels = _inherited(labels_of(source), rule.inherit.labels)
    return replace(
        copy_of(source, rule.copy_name, _content(rule, source), cluster=cluster),
        configured=Configured(inherited_labels | rule.labels, inherited_annotations | rule.annotations),
        takeover=BY_A_RULE,
        presentation=Presentation(secret_annotations=inherited_annotations.keys() - rule.annotations.keys()),
    )


def _content(rule: Rule, source: Obj) -> Obj:
    """Gives the data of a rule's copy, and its type if it is a Secret."""
    content = data_of(source)
    if rule.keys:
        content = _with_only(rule.keys, content)
    if rule.secret:
        content["type"] = _type_of_copy(source["type"], content["data"].keys())
    return content


def _with_only(new_names: Mapping[str, str], content: Obj) -> Obj:
    """Gives only the keys that have a new name, each under that name. It raises ValueError if one is missing."""
    missing = [key for key in new_names if not any(key in data for data in content.values())]
    if missing:
        raise ValueError(f"lacks {some(missing)}")
    renamed = {}
    for part, data in content.items():
        renamed[part] = {new_names[key]: value for key, value in data.items() if key in new_names}
    return renamed


def _type_of_copy(source_type: str, keys: Set[str]) -> str:
    if source_type not in DEMANDS:
        return source_type
    meets_a_demand = any(demanded <= keys for demanded in DEMANDS[source_type])
    return source_type if meets_a_demand else "Opaque"


def _inherited(texts: Mapping[str, str], patterns: Collection[str]) -> dict[str, str]:
    """Gives those of a source's labels or annotations that match a pattern and may be inherited."""
    return {key: text for key, text in texts.items() if _is_inherited(key, patterns)}


def _is_inherited(key: str, patterns: Collection[str]) -> bool:
    if is_mark(key) or key.startswith(_NEVER_INHERITED):
        return False
    if key in _INHERITED_ONLY_BY_NAME:
        return key in patterns
    return matches_any(key, patterns)
