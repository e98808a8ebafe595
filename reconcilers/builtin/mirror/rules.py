"""A rule's settings, and the copy that it makes of its source."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from reconcilers.builtin.mirror.annotations import AUTO_REFLECTS, PREFIX, REFLECTS
from reconcilers.builtin.mirror.offers import NEVER_COPIED, Offer, copy_of, data_of
from reconcilers.toolkit import ClusterError, Configured, Presentation, Problem, View, Want, error
from reconcilers.toolkit.objects import (
    CONFIG_MAP,
    SECRET,
    Kind,
    Obj,
    Ref,
    annotations_of,
    is_mark,
    labels_of,
    matches_any,
    name_of,
)
from reconcilers.toolkit.settings import (
    AnnotationKey,
    DataKey,
    Explicit,
    Invalid,
    LabelKey,
    LabelValue,
    Namespaces,
    ObjectName,
    RemoteReference,
    Settings,
    exactly_one,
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
# All but the first hold a copy of the whole object.
_NEVER_INHERITED = (
    PREFIX,
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
)


class Inherit(Settings):
    """Patterns for the source's labels and annotations that each copy gets too."""

    labels: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()


class Rule(Settings):
    """Give exactly one of secret and configMap."""

    namespaces: Annotated[Namespaces, Explicit("say which namespaces get a copy, or write namespaces: {} for all")]
    secret: RemoteReference | None = None
    config_map: RemoteReference | None = None
    name: Annotated[ObjectName | None, "Of the copies. Default: the source's."] = None
    keys: Annotated[dict[DataKey, DataKey] | UnsetType, "Only these, each under its new name. Default: all."] = UNSET
    labels: Annotated[dict[LabelKey, LabelValue], "Put on each copy."] = {}
    annotations: Annotated[dict[AnnotationKey, str], "Put on each copy."] = {}
    inherit: Inherit = Inherit()

    def __post_init__(self) -> None:
        exactly_one(self, "secret", "config_map")
        if self.keys == {}:
            raise Invalid("name at least one key, as in ca.crt: ca.crt, or leave keys out to copy all", "keys")
        first: dict[str, str] = {}
        for key, renamed in (self.keys or {}).items():
            if first.setdefault(renamed, key) != key:
                raise Invalid(f"{first[renamed]} is copied to {renamed} already", "keys", key)
        for key in sorted(self.annotations.keys() & {REFLECTS, AUTO_REFLECTS}):
            raise Invalid("a rule's copies cannot have this, or reflector would write to them", "annotations", key)

    @property
    def kind(self) -> Kind:
        return SECRET if self.secret else CONFIG_MAP

    @property
    def source(self) -> RemoteReference:
        source = self.secret or self.config_map
        assert source
        return source

    @property
    def copy_name(self) -> str:
        return self.name or self.source.name

    async def offer(self, view: View, namespaces: Iterable[Obj], problems: list[Problem]) -> Offer:
        ref = Ref(self.kind.api_version, self.kind.name, self.source.namespace, self.source.name)
        cluster = "" if view.on(self.source.cluster) is view else str(self.source.cluster)
        chosen = {name_of(namespace) for namespace in namespaces if self.namespaces.chooses(namespace)}
        if not cluster and self.copy_name == ref.name:
            chosen.discard(ref.namespace)
        offer = Offer(ref, self.copy_name, chosen, None, cluster, choice=self.namespaces)
        try:
            source = await view.on(cluster).get(self.kind, ref.name, ref.namespace)
            offer = replace(offer, absent=source is None)
            return replace(offer, want=self._copy(source, cluster))
        except ValueError as cause:
            problems.append(error("BadSource", f"{offer} {cause}, so its copies named {offer.name} stay as they are"))
            offer = replace(offer, fault=str(cause))
        except ClusterError as failure:
            problems.append(failure.problem)
        return offer

    def _copy(self, source: Obj | None, cluster: str) -> Want:
        if source is None:
            raise ValueError("does not exist")
        if source.get("type") in NEVER_COPIED:
            raise ValueError(f"has the type {source['type']}, which is never copied")
        inherited = _inherited(annotations_of(source), self.inherit.annotations)
        labels = _inherited(labels_of(source), self.inherit.labels) | self.labels
        return replace(
            copy_of(source, self.copy_name, self._content(source), cluster=cluster),
            configured=Configured(labels, inherited | self.annotations),
            presentation=Presentation(secret_annotations=inherited.keys() - self.annotations.keys()),
        )

    def _content(self, source: Obj) -> Obj:
        content = data_of(source)
        if keys := self.keys:
            if missing := [key for key in keys if not any(key in data for data in content.values())]:
                raise ValueError(f"lacks {some(missing)}")
            content = {part: {keys[k]: v for k, v in data.items() if k in keys} for part, data in content.items()}
        if self.secret:
            demands = DEMANDS.get(source["type"], [set()])
            content["type"] = source["type"] if any(keys <= content["data"].keys() for keys in demands) else "Opaque"
        return content


def _inherited(texts: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    return {
        key: text
        for key, text in texts.items()
        if matches_any(key, patterns) and not is_mark(key) and not key.startswith(_NEVER_INHERITED)
    }
