"""Interprets one rule for one object. A grant is a role with one rule, and a binding to it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reconcilers.builtin.project_rbac.policy import Rule, Subject, Tenant
from reconcilers.builtin.project_rbac.templates import allows
from reconcilers.toolkit.objects import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    RBAC,
    ROLE,
    ROLE_BINDING,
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


class Grant(NamedTuple):
    source: Obj
    shared: bool
    role: Ref
    binding: Ref
    rule: Obj
    labels: dict[str, str]
    subjects: list[Obj]
    entry: Rule  # of the policy


def covers(rule: Rule, obj: Obj) -> bool:
    return any(
        all(any(allows(pattern, path.of(obj)) for pattern in allowed) for path, allowed in alternative.items())
        for alternative in rule.when
    )


def tenant_of(obj: Obj, tenant: Tenant) -> str:
    """The spec is never consulted, and the tenant need not exist."""
    if tenant.kind.includes(obj):
        return name_of(obj)
    owners = (owner["name"] for owner in owners_of(obj) if tenant.kind.includes(owner))
    return next(owners, None) or labels_of(obj).get(tenant.label, "")


def empty_fields(rule: Rule, obj: Obj) -> list[str]:
    return [name for name, path in rule.placeholders.items() if not as_text(path.of(obj))]


def grants_of(rule: Rule, obj: Obj, tenant: str, served: Resource) -> Iterator[Grant]:
    """Gives nothing while a field that the rule needs is empty. Raises ValueError if one would widen it."""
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
            obj,
            rule.shared_on is not None,
            Ref(role_kind.api_version, role_kind.name, namespace, name),
            Ref(binding_kind.api_version, binding_kind.name, namespace, binding_name),
            {"verbs": list(verbs), **_scope(rule, obj, served, values)},
            {key: template.render(values) for key, template in rule.labels.items()},
            [_subject(subject, values) for subject in rule.subjects],
            rule,
        )


def check_subject(subject: Obj, binding: Ref) -> None:
    """Raises ValueError for one that would have the server refuse the whole binding."""
    if not 0 < len(subject["name"]) <= MAX_SUBJECT:
        raise ValueError(f"its name must have 1 to {MAX_SUBJECT:,} characters")
    if subject["kind"] == "ServiceAccount":
        object_name(subject["name"])
        if not (namespace := subject.get("namespace") or binding.namespace):
            raise ValueError("in a ClusterRoleBinding it needs a namespace")
        namespace_name(namespace)


def _scope(rule: Rule, obj: Obj, served: Resource, values: Mapping[str, str]) -> Obj:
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
    return {"apiGroups": [group], "resources": [plural], **({"resourceNames": names} if names else {})}


def _subject(subject: Subject, values: Mapping[str, str]) -> Obj:
    """Exactly as the server stores it, so that it compares equal."""
    if subject.kind != "ServiceAccount":
        return {"kind": subject.kind, "apiGroup": RBAC, "name": subject.name.render(values)}
    namespace = {"namespace": subject.namespace.render(values)} if subject.namespace else {}
    return {"kind": subject.kind, "name": subject.name.render(values), **namespace}
