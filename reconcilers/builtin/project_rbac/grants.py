"""Interprets one rule for one object. A grant is a role with one rule, and a binding to it."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from reconcilers.builtin.project_rbac.policy import Rule, Subject, Tenant
from reconcilers.builtin.project_rbac.templates import allows
from reconcilers.toolkit.objects import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    RBAC,
    ROLE,
    ROLE_BINDING,
    Field,
    Obj,
    Ref,
    Resource,
    as_text,
    labels_of,
    name_of,
    namespace_name,
    namespace_of,
    object_name,
    owners_of,
)

MAX_SUBJECT = 1024


class Grant(Struct, frozen=True):
    """A grant is what one rule of the policy gives for one source and one role name."""

    source: Obj
    policy_rule: Rule
    is_shared: bool
    role: Ref
    role_rule: Obj  # the one item in the role's `rules`
    labels: dict[str, str]  # the role's
    binding: Ref
    subjects: list[Obj]


def covers(rule: Rule, obj: Obj) -> bool:
    """Tells whether any alternative of a rule's `when` holds for an object."""
    return any(_holds(alternative, obj) for alternative in rule.when)


def _holds(alternative: Mapping[Field, tuple[str, ...]], obj: Obj) -> bool:
    for path, patterns in alternative.items():
        value = path.of(obj)
        if not any(allows(pattern, value) for pattern in patterns):
            return False
    return True


def tenant_of(obj: Obj, tenant: Tenant) -> str:
    """Gives the name of an object's tenant, or empty text. The spec is never consulted, and no tenant need exist."""
    if tenant.kind.includes(obj):
        return name_of(obj)
    owners = (owner["name"] for owner in owners_of(obj) if tenant.kind.includes(owner))
    return next(owners, None) or labels_of(obj).get(tenant.label, "")


def empty_fields(rule: Rule, obj: Obj) -> list[str]:
    """Gives the fields that a rule's templates need and for which an object has no text."""
    return [name for name, path in rule.placeholders.items() if not as_text(path.of(obj))]


def grants_of(rule: Rule, obj: Obj, tenant: str, served: Resource) -> Iterator[Grant]:
    """Gives one grant for each role name that has verbs, or none while a field that the rule needs is empty.

    Raises ValueError if a field would widen a grant.
    """
    values = {name: as_text(path.of(obj)) for name, path in rule.placeholders.items()}
    if not all(values.values()):
        return
    values |= {"tenant": tenant, "kind": obj["kind"].lower()}
    for role, verbs in rule.verbs.items():
        if not verbs:
            continue
        values["role"] = role
        namespace = rule.namespace.render(values) if rule.namespace else namespace_of(obj)
        role_kind, binding_kind = (ROLE, ROLE_BINDING) if namespace else (CLUSTER_ROLE, CLUSTER_ROLE_BINDING)
        name = rule.name.render(values)
        binding_name = rule.binding_name.render(values) if rule.binding_name else name
        yield Grant(
            source=obj,
            policy_rule=rule,
            is_shared=rule.shared_on is not None,
            role=Ref(role_kind.api_version, role_kind.name, namespace, name),
            role_rule={"verbs": list(verbs), **_scope(rule, obj, served, values)},
            labels={key: template.render(values) for key, template in rule.labels.items()},
            binding=Ref(binding_kind.api_version, binding_kind.name, namespace, binding_name),
            subjects=[_subject(subject, values) for subject in rule.subjects],
        )


def check_subject(subject: Obj, binding: Ref) -> None:
    """Raises ValueError for a subject that would have the server refuse the whole binding."""
    if not 0 < len(subject["name"]) <= MAX_SUBJECT:
        raise ValueError(f"its name must have 1 to {MAX_SUBJECT:,} characters")
    if subject["kind"] == "ServiceAccount":
        object_name(subject["name"])
        namespace = subject.get("namespace") or binding.namespace
        if not namespace:
            raise ValueError("in a ClusterRoleBinding it needs a namespace")
        namespace_name(namespace)


def _scope(rule: Rule, obj: Obj, served: Resource, values: Mapping[str, str]) -> Obj:
    """Gives the fields of a role's rule that say what its verbs apply to. By default, that is the source itself."""
    names = [rule.resource_name.render(values)] if rule.resource_name else []
    if not rule.resource:
        return {
            "apiGroups": [served.kind.group],
            "resources": [served.plural],
            "resourceNames": names or [name_of(obj)],
        }
    resource = rule.resource.render(values)
    if resource.count("*") > rule.resource.text.count("*"):
        raise ValueError(f"it puts a * into the resource {rule.resource.text}, which would grant far more than meant")
    plural, _, group = resource.partition(".")
    scope = {"apiGroups": [group], "resources": [plural]}
    if names:
        scope["resourceNames"] = names
    return scope


def _subject(subject: Subject, values: Mapping[str, str]) -> Obj:
    """Gives a subject exactly as the server stores it, so that it compares equal."""
    name = subject.name.render(values)
    if subject.kind != "ServiceAccount":
        return {"kind": subject.kind, "apiGroup": RBAC, "name": name}
    if subject.namespace:
        return {"kind": subject.kind, "name": name, "namespace": subject.namespace.render(values)}
    return {"kind": subject.kind, "name": name}
