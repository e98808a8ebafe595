"""Defines the format of a policy, which says who the tenants are and which grants each object gives.

Each entry under `grants` is read as `GrantSettings`, and becomes a `Rule` once the defaults are filled in.
"""

from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import asdict

from reconcilers.builtin.project_rbac.templates import Template
from reconcilers.toolkit.objects import RBAC, SECRET, Field, Kind, kind_mark, label_key
from reconcilers.toolkit.settings import FieldPath, From, Invalid, KindName, LabelKey, Settings

# These are the attributes that every rule needs, each with its key in a policy.
_REQUIRED = {"source": "for", "verbs": "verbs", "name": "name", "subjects": "subjects"}
_CLUSTER_WIDE = Template.parse("")


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("this cannot be empty")
    return text


def _verb(text: str) -> str:
    if not text or any(character in text for character in " ,"):
        raise ValueError("write each verb as an item of its own: [get, list]")
    return text


def _as_tuple(written: tuple[str, ...] | str) -> tuple[str, ...]:
    return (written,) if isinstance(written, str) else written


Where = Literal["master", "seeds"]
Word = Annotated[str, From(str, _filled)]
Verb = Annotated[str, From(str, _verb)]
Text = Annotated[Template, From(str, Template.parse)]
Name = Annotated[Template, From(Word, Template.parse)]
Allowed = Annotated[tuple[str, ...], From(tuple[str, ...] | str, _as_tuple)]


class Phase(Settings):
    """A status field that tells clients when a tenant's access is in place, and its three values."""

    field: FieldPath
    pending: Word
    ready: Word
    deleting: Word

    def __post_init__(self) -> None:
        is_under_status = self.field.keys[0] == "status" and len(self.field.keys) > 1
        if not is_under_status:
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
        is_account = self.kind == "ServiceAccount"
        if self.namespace and not is_account:
            raise Invalid("only a ServiceAccount has a namespace", "namespace")
        implied_group = "" if is_account else RBAC
        if self.api_group not in (None, implied_group):
            raise Invalid("leave this out: it follows from the kind", "apiGroup")


class GrantSettings(Settings):
    """Gives one grant for each matching object and each role. A key with no value clears the default."""

    source: KindName | UnsetType | None = field(name="for", default=UNSET)
    listed_on: Where | UnsetType | None = field(name="from", default=UNSET)
    when: tuple[dict[FieldPath, Allowed], ...] | UnsetType | None = UNSET
    verbs: dict[Word, tuple[Verb, ...]] | UnsetType | None = UNSET
    name: Name | UnsetType | None = UNSET
    binding_name: Name | UnsetType | None = UNSET
    namespace: Text | UnsetType | None = UNSET
    resource: Name | UnsetType | None = UNSET
    resource_name: Name | UnsetType | None = UNSET
    subjects: tuple[Subject, ...] | UnsetType | None = UNSET
    labels: dict[LabelKey, Text] | UnsetType | None = UNSET
    shared_on: Where | UnsetType | None = UNSET


class Rule(Struct, frozen=True, dict=True):
    """A rule is one entry of the policy's `grants`, with the defaults filled in."""

    source: Kind
    verbs: dict[str, tuple[str, ...]]
    name: Template
    subjects: tuple[Subject, ...]
    listed_on: Where = "master"
    when: tuple[dict[Field, tuple[str, ...]], ...] = ({},)
    binding_name: Template | None = None
    namespace: Template | None = None  # with no template, the grant is in its source's namespace
    resource: Template | None = None
    resource_name: Template | None = None
    labels: dict[str, Template] = {}
    shared_on: Where | None = None

    @cached_property
    def placeholders(self) -> dict[str, Field]:
        """Gives the fields that an object must have before this rule applies to it."""
        templates = [self.name, self.binding_name, self.namespace, self.resource, self.resource_name]
        templates += self.labels.values()
        for subject in self.subjects:
            templates += [subject.name, subject.namespace]
        return {str(path): path for template in filter(None, templates) for path in template.fields}

    @property
    def fields(self) -> set[Field]:
        """Gives every field of a source that this rule looks at."""
        in_conditions = (path for alternative in self.when for path in alternative)
        return {*self.placeholders.values(), *in_conditions}

    @property
    def source_kind_mark(self) -> str:
        return kind_mark(self.source.api_version, self.source.name)


class Policy(Settings, dict=True):
    """Who may do what to whose objects."""

    tenant: Tenant
    grants: tuple[GrantSettings, ...]
    defaults: Annotated[GrantSettings, "Keys that every grant starts from."] = GrantSettings()
    partial_groups: Annotated[tuple[Word, ...], "API groups in which a resource may be missing with no warning."] = ()

    def __post_init__(self) -> None:
        if self.tenant.kind == SECRET and self.tenant.phase:
            raise Invalid("a Secret has no status", "tenant", "phase")
        self.rules  # noqa: B018 (a faulty entry is found now, while its place is known)

    @cached_property
    def rules(self) -> list[Rule]:
        defaults = _given_keys(self.defaults)
        return [_rule(defaults | _given_keys(entry), index) for index, entry in enumerate(self.grants)]

    def needs_whole(self, kind: Kind) -> bool:
        """Tells whether anything beyond the metadata of this kind's objects is looked at."""
        if kind == self.tenant.kind and self.tenant.phase:
            return True
        rules = (rule for rule in self.rules if rule.source == kind)
        return not all(path.in_metadata for rule in rules for path in rule.fields)


def _given_keys(settings: GrantSettings) -> dict[str, Any]:
    return {key: value for key, value in asdict(settings).items() if value is not UNSET}


def _rule(keys: dict[str, Any], index: int) -> Rule:
    """Makes a rule of the keys of the entry at an index of `grants`, or raises Invalid."""
    for key, written in _REQUIRED.items():
        if not keys.get(key):
            raise Invalid(f"the key {written} is missing or empty, here and in defaults", "grants", index)
    if keys.get("when") == ():
        raise Invalid("with no alternative this never holds: for always, give no value", "grants", index, "when")
    if "namespace" in keys:
        keys["namespace"] = keys["namespace"] or _CLUSTER_WIDE
    rule = Rule(**{key: value for key, value in keys.items() if value is not None})
    if rule.source == SECRET:
        unseen = [path for path in rule.fields if path.is_annotation or not path.in_metadata]
        if unseen:
            message = f"Secrets are listed without values and annotations, so {unseen[0]} is never seen"
            raise Invalid(message, "grants", index)
    return rule
