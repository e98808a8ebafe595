"""The policy format: who the tenants are, and which grants each object gives."""

from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import asdict

from reconcilers.builtin.project_rbac.templates import Template
from reconcilers.toolkit.objects import RBAC, SECRET, Field, Kind, label_key
from reconcilers.toolkit.settings import FieldPath, From, Invalid, KindName, LabelKey, Settings


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("this cannot be empty")
    return text


def _verb(text: str) -> str:
    if not text or any(character in text for character in " ,"):
        raise ValueError("write each verb as an item of its own: [get, list]")
    return text


Where = Literal["master", "seeds"]
Word = Annotated[str, From(str, _filled)]
Text = Annotated[Template, From(str, Template.parse)]
Name = Annotated[Template, From(Word, Template.parse)]
Allowed = Annotated[tuple[str, ...], From(tuple[str, ...] | str, lambda v: (v,) if isinstance(v, str) else v)]


class Phase(Settings):
    """A status field that tells clients when a tenant's access is in place, and its three values."""

    field: FieldPath
    pending: Word
    ready: Word
    deleting: Word

    def __post_init__(self) -> None:
        if self.field.keys[0] != "status" or len(self.field.keys) < 2:
            raise Invalid("this must be a field under status, such as status.phase", "field")
        if self.ready in (self.pending, self.deleting):
            raise Invalid("this must differ from pending and deleting", "ready")


class Tenant(Settings):
    kind: Annotated[KindName, "Listed on the master."]
    label: Annotated[str, From(str, label_key), "Names the tenant of an object that no tenant owns."]
    phase: Phase | None = None
    drop_finalizer: Annotated[Word | None, "Released from a deleted tenant once its subjects are gone."] = None


class Subject(Settings):
    kind: Literal["Group", "User", "ServiceAccount"]
    name: Name
    namespace: Name | None = None
    api_group: str | None = None

    def __post_init__(self) -> None:
        account = self.kind == "ServiceAccount"
        if self.namespace and not account:
            raise Invalid("only a ServiceAccount has a namespace", "namespace")
        if self.api_group not in (None, "" if account else RBAC):
            raise Invalid("leave this out: it follows from the kind", "apiGroup")


class Entry(Settings):
    """Gives one grant for each matching object and each role. A key with no value clears the default."""

    source: KindName | UnsetType | None = field(name="for", default=UNSET)
    listed_on: Where | UnsetType | None = field(name="from", default=UNSET)
    when: tuple[dict[FieldPath, Allowed], ...] | UnsetType | None = UNSET
    verbs: dict[Word, tuple[Annotated[str, From(str, _verb)], ...]] | UnsetType | None = UNSET
    name: Name | UnsetType | None = UNSET
    binding_name: Name | UnsetType | None = UNSET
    namespace: Text | UnsetType | None = UNSET
    resource: Name | UnsetType | None = UNSET
    resource_name: Name | UnsetType | None = UNSET
    subjects: tuple[Subject, ...] | UnsetType | None = UNSET
    labels: dict[LabelKey, Text] | UnsetType | None = UNSET
    shared_on: Where | UnsetType | None = UNSET


class Rule(Struct, frozen=True, dict=True):
    """An entry with the defaults filled in."""

    source: Kind
    verbs: dict[str, tuple[str, ...]]
    name: Template
    subjects: tuple[Subject, ...]
    listed_on: Where = "master"
    when: tuple[dict[Field, tuple[str, ...]], ...] = ({},)
    binding_name: Template | None = None
    namespace: Template | None = None  # None: the object's; empty: cluster-wide
    resource: Template | None = None
    resource_name: Template | None = None
    labels: dict[str, Template] = {}
    shared_on: Where | None = None

    @cached_property
    def placeholders(self) -> dict[str, Field]:
        """The fields that an object must have before this applies to it."""
        templates = [self.name, self.binding_name, self.namespace, self.resource, self.resource_name]
        templates += [
            *self.labels.values(),
            *(t for subject in self.subjects for t in (subject.name, subject.namespace)),
        ]
        return {str(path): path for template in templates if template for path in template.fields}

    @property
    def fields(self) -> set[Field]:
        return {*self.placeholders.values(), *(path for alternative in self.when for path in alternative)}


class Policy(Settings, dict=True):
    """Who may do what to whose objects."""

    tenant: Tenant
    grants: tuple[Entry, ...]
    defaults: Annotated[Entry, "Keys that every grant starts from."] = Entry()
    partial_groups: Annotated[tuple[Word, ...], "API groups in which a resource may be missing with no warning."] = ()

    def __post_init__(self) -> None:
        if self.tenant.kind == SECRET and self.tenant.phase:
            raise Invalid("a Secret has no status", "tenant", "phase")
        self.rules  # noqa: B018 (a faulty entry is found now, while its place is known)

    @cached_property
    def rules(self) -> list[Rule]:
        return [_rule(_given(self.defaults) | _given(entry), index) for index, entry in enumerate(self.grants)]

    def needs_whole(self, kind: Kind) -> bool:
        """Whether anything beyond the metadata of this kind's objects is looked at."""
        fields = (path for rule in self.rules if rule.source == kind for path in rule.fields)
        return bool(kind == self.tenant.kind and self.tenant.phase) or not all(path.in_metadata for path in fields)


def _given(entry: Entry) -> dict[str, Any]:
    return {key: value for key, value in asdict(entry).items() if value is not UNSET}


def _rule(keys: dict[str, Any], index: int) -> Rule:
    for key, written in (("source", "for"), ("verbs", "verbs"), ("name", "name"), ("subjects", "subjects")):
        if not keys.get(key):
            raise Invalid(f"the key {written} is missing or empty, here and in defaults", "grants", index)
    if keys.get("when") == ():
        raise Invalid("with no alternative this never holds: for always, give no value", "grants", index, "when")
    if "namespace" in keys:
        keys["namespace"] = keys["namespace"] or Template.parse("")
    rule = Rule(**{key: value for key, value in keys.items() if value is not None})
    if rule.source == SECRET and (unseen := [f for f in rule.fields if f.is_annotation or not f.in_metadata]):
        message = f"Secrets are listed without values and annotations, so {unseen[0]} is never seen"
        raise Invalid(message, "grants", index)
    return rule
