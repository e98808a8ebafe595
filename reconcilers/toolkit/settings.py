"""Has the types and markers with which settings are declared. `config/decoding.py` reads a file against them.

A setting is an annotated field of a `Settings` class. A string in its `Annotated` describes it in `reconcile schema`,
as does the docstring of its class. A marker in its `Annotated`, such as `From`, tells the decoder how to read it.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NewType, TypeVar, dataclass_transform

from msgspec import Struct, StructMeta, field

from reconcilers.formats.manifests import Manifest
from reconcilers.model import names
from reconcilers.model.durations import Interval, parse_duration, parse_interval
from reconcilers.model.fields import Field
from reconcilers.model.objects import Kind, Obj, is_deleting, labels_of, name_of
from reconcilers.model.ownership import unreserved_annotation, unreserved_label
from reconcilers.model.selectors import Selector
from reconcilers.model.topology import Topology

Number = TypeVar("Number", int, float)


def _annotations_in(body: dict[str, Any]) -> Mapping[str, Any]:
    """Gives the annotations in the body of a class that is yet to be made. From Python 3.14 on, they are lazy."""
    if sys.version_info >= (3, 14):
        import annotationlib

        if annotate := annotationlib.get_annotate_from_class_namespace(body):
            return annotationlib.call_annotate_function(annotate, annotationlib.Format.FORWARDREF)
    annotations: Mapping[str, Any] = body.get("__annotations__", {})
    return annotations


class _Lenient(StructMeta):
    """This metaclass lets fields come in any order, and have a list, a set or a dict as their default."""

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any], /, **options: Any) -> "_Lenient":
        for key, hint in _annotations_in(body).items():
            is_mutable = isinstance(body.get(key), list | set | dict)
            if is_mutable and "ClassVar" not in str(hint):
                body[key] = field(default_factory=partial(deepcopy, body[key]))
        return super().__new__(cls, name, bases, body, kw_only=True, **options)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
class Settings(Struct, metaclass=_Lenient, frozen=True, rename="camel"):
    """A mapping with fixed keys. `__post_init__` may check them together, and raise ValueError."""


class Invalid(ValueError):
    """The settings have a fault. `at` leads from the mapping that was checked to the key at fault."""

    def __init__(self, message: str, *at: str | int) -> None:
        super().__init__(message)
        self.at = at


class From(NamedTuple):
    """The setting is written as another type, and converted. The conversion may raise ValueError."""

    written: Any
    convert: Callable[[Any], Any]


class Keyed(NamedTuple):
    """The setting is a mapping in which each key has its own type of settings. Converting one may raise ValueError."""

    types: Mapping[str, type[Settings]]
    convert: Callable[[Any], Any]
    advice: str  # for a key that is not known


class Included(NamedTuple):
    """These settings may also be written as the name of a preset, or as the path of a file that contains them."""

    presets: Mapping[str, Path]
    default: str


class Holds(NamedTuple):
    """Says what is in the file that a setting names, which decides whether the file may be copied into a ConfigMap.

    A file with no such marker is taken to be a key.
    """

    content: Literal["certificates", "settings", "manifests", "key"]


class Confidential(NamedTuple):
    """The setting is text that is never printed.

    It needs a sibling with File at the end of its key, which names a file that has the text instead.
    """

    well_known: tuple[str, ...] = ()  # values that are no secret


class Explicit(NamedTuple):
    """The setting must be spelled out where it is written, because its default would reach too far.

    Neither the setting nor a key in it may lack a value. If it has only one key, that must not be blank either.
    """

    advice: str


class NotBlank(NamedTuple):
    """The setting may be left out, but not be left blank. Nor may a key in it, unless another key makes a choice."""

    choosing: tuple[str, ...]  # the keys that make a choice
    advice: str


class Placed(NamedTuple):
    """This text may prove faulty only later, so it comes with the file and line that it is on."""

    text: str
    place: str


def between(low: Number, high: Number) -> From:
    """Gives the marker for a number that must lie in this range, which includes both ends."""

    def check(number: Number) -> Number:
        if not low <= number <= high:
            raise ValueError(f"it must be between {low:,} and {high:,}")
        return number

    return From(type(low), check)


def exactly_one(settings: Settings, *fields: str) -> None:
    """Raises Invalid unless exactly one of these fields has a value."""
    given = [name for name in fields if getattr(settings, name) is not None]
    if len(given) != 1:
        keys = dict(zip(settings.__struct_fields__, settings.__struct_encode_fields__, strict=True))
        raise Invalid(f"give exactly one of {', '.join(keys[name] for name in fields)}")


NamedCluster = NewType("NamedCluster", str)  # a key of `clusters`, or with `discover` any name
Manifests = NewType("Manifests", tuple[Manifest, ...])  # written as the path of a file, or of a folder of files

ClusterName = Annotated[str, From(NamedCluster, str)]
CertificateFile = Annotated[Path, Holds("certificates")]
KeyFile = Annotated[Path, Holds("key")]
Duration = Annotated[float, From(str, parse_duration)]
DurationOrAuto = Annotated[Interval, From(str, parse_interval)]
ObjectName = Annotated[str, From(str, names.object_name)]
NamespaceName = Annotated[str, From(str, names.namespace_name)]
NamespacePattern = Annotated[str, From(str, names.namespace_pattern)]
NamePattern = Annotated[str, From(str, names.name_pattern)]
DataKey = Annotated[str, From(str, names.data_key)]
DataKeyPattern = Annotated[str, From(str, names.data_key_pattern)]
LabelKey = Annotated[str, From(str, unreserved_label)]
AnnotationKey = Annotated[str, From(str, unreserved_annotation)]
LabelValue = Annotated[str, From(str, names.label_value)]
FieldPath = Annotated[Field, From(str, Field.parse)]
LabelSelector = Annotated[Selector, From(str, Selector.parse)]


class SpelledKind(Settings):
    """A kind with what discovery would say of it, for commands that work offline."""

    kind: Annotated[Kind, From(str, Kind.parse)]
    plural: ObjectName
    namespaced: bool

    def resolve(self) -> Kind:
        return Kind(self.kind.api_version, self.kind.name, self.plural, self.namespaced)


def _resolve_kind(written: str | SpelledKind) -> Kind:
    return Kind.parse(written) if isinstance(written, str) else written.resolve()


KindName = Annotated[Kind, From(str | SpelledKind, _resolve_kind)]


class Reference(Settings):
    """A Secret or a ConfigMap."""

    namespace: NamespaceName
    name: ObjectName

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"


class RemoteReference(Reference):
    cluster: Annotated[ClusterName | None, "Where to read it. Default: the cluster being reconciled."] = None

    def __str__(self) -> str:
        return f"{self.path} on {self.cluster}" if self.cluster else self.path


class ClusterSelector(Settings):
    """The clusters whose labels match."""

    selector: LabelSelector


Clusters = tuple[ClusterName, ...] | ClusterSelector


def chosen_clusters(choice: Clusters, topology: Topology) -> list[str]:
    """Gives the name of each cluster that a setting chooses, once."""
    if isinstance(choice, ClusterSelector):
        return topology.matching(choice.selector)
    return list(dict.fromkeys(map(topology.resolve, choice)))


def require_home(topology: Topology) -> str:
    """Gives the name of the home cluster, or raises Invalid if there is none."""
    if topology.home is None:
        raise Invalid("with several clusters this needs a home cluster: name one with the top-level key home")
    return topology.home


class Namespaces(Settings, dict=True):
    """A namespace is chosen if it is included, is not excluded, and matches the selector."""

    include: Sequence[NamespacePattern] = ("*",)
    exclude: Sequence[NamespacePattern] = ()
    selector: Annotated[str, From(LabelSelector, str)] = ""

    def __post_init__(self) -> None:
        if isinstance(self.include, str) or isinstance(self.exclude, str):
            raise ValueError("include and exclude are lists of patterns")

    @cached_property
    def parsed_selector(self) -> Selector:
        return Selector.parse(self.selector)

    def chooses(self, namespace: Obj) -> bool:
        return not self.objection(namespace)

    def excludes(self, namespace: Obj) -> bool:
        return names.matches_any(name_of(namespace), self.exclude)

    def exclusion(self, name: str) -> str:
        """Says which pattern excludes the namespace of that name. The text is empty if none does."""
        for pattern in self.exclude:
            if fnmatchcase(name, pattern):
                return f'it matches the pattern "{pattern}" of exclude'
        return ""

    def objection(self, namespace: Obj) -> str:
        """Says why a namespace is not chosen. The text is empty if it is chosen."""
        name = name_of(namespace)
        if not names.matches_any(name, self.include):
            return "it matches no pattern of include"
        if exclusion := self.exclusion(name):
            return exclusion
        if unmet := self.parsed_selector.unmet(labels_of(namespace)):
            return f"it does not match {unmet}"
        return ""

    def why_not(self, name: str, namespaces: Iterable[Obj]) -> str:
        """Says why nothing new goes into the namespace of that name. The text is empty if nothing is against it."""
        namespace = next((each for each in namespaces if name_of(each) == name), None)
        if not namespace:
            return "it does not exist"
        if is_deleting(namespace):
            return "it is being deleted"
        return self.objection(namespace)


ChosenNamespaces = Annotated[
    Namespaces, NotBlank(("include", "selector"), "say which namespaces are meant, or write namespaces: {} for all")
]
