"""Turns grants into the roles and bindings that are wanted. Several grants may land on one name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from reconcilers.builtin.project_rbac.grants import Grant
from reconcilers.toolkit import Origin
from reconcilers.toolkit.objects import (
    RBAC,
    SOURCE_KINDS,
    Obj,
    Ref,
    kind_mark,
    namespace_of,
    owner_reference,
    same,
    subject_key,
)

_WITHOUT_SOURCE_KINDS = {SOURCE_KINDS: None}


class Agreed(Struct, frozen=True):
    """All the grants that land on one name agree on this role or binding."""

    obj: Obj
    grants: list[Grant]
    sole_source: Obj | None  # if there is exactly one source, and no grant is shared

    @property
    def origin(self) -> Origin | None:
        first = self.grants[0]
        return Origin(first.source["kind"]) if first.is_shared else None


class Contested(Struct, frozen=True):
    """The grants that land on one name disagree, so the object of that name stays as it is."""

    grants: list[Grant]


Wanted = Agreed | Contested


def wanted_objects(grants: Iterable[Grant]) -> dict[Ref, Wanted]:
    by_name: dict[Ref, list[Grant]] = defaultdict(list)
    for grant in grants:
        by_name[grant.role].append(grant)
        by_name[grant.binding].append(grant)
    return {ref: _combine(ref, grants_of_name) for ref, grants_of_name in by_name.items()}


def _combine(ref: Ref, grants: list[Grant]) -> Wanted:
    """Makes one role or binding of the grants that land on its name."""
    first = grants[0]
    content: Obj
    if ref == first.role:
        if not _agree_on_role(grants):
            return Contested(grants)
        # An aggregation rule would have a controller overwrite the rules with other roles'.
        content = {"rules": [first.role_rule], "aggregationRule": None}
    else:
        if not _agree_on_binding(grants):
            return Contested(grants)
        role_ref = {"apiGroup": RBAC, "kind": first.role.kind, "name": first.role.name}
        content = {"subjects": _sorted_subjects(grants), "roleRef": role_ref}

    sources = {Ref.of(grant.source): grant.source for grant in grants}
    is_any_shared = any(grant.is_shared for grant in grants)
    has_sole_source = len(sources) == 1 and not is_any_shared
    annotations = _WITHOUT_SOURCE_KINDS if has_sole_source else {SOURCE_KINDS: _kinds_of(sources)}
    metadata: Obj = {"name": ref.name, "annotations": annotations}
    if ref.namespace:
        metadata["namespace"] = ref.namespace
    # If even one source cannot be an owner, the garbage collector must not take the object away with the others.
    can_be_owned = not is_any_shared and all(namespace_of(grant.source) == ref.namespace for grant in grants)
    if can_be_owned:
        metadata["ownerReferences"] = [owner_reference(source) for source in sources.values()]
    obj = {"apiVersion": ref.api_version, "kind": ref.kind, "metadata": metadata, **content}
    return Agreed(obj, grants, sole_source=first.source if has_sole_source else None)


def _agree_on_role(grants: Sequence[Grant]) -> bool:
    first, *others = grants
    return all(same(other.role_rule, first.role_rule) and other.labels == first.labels for other in others)


def _agree_on_binding(grants: Sequence[Grant]) -> bool:
    """Tells whether grants name the same role and subjects. If all are shared, their subjects may differ."""
    first, *others = grants
    if all(grant.is_shared for grant in grants):
        return all(other.role == first.role for other in others)
    return all(other.role == first.role and same(other.subjects, first.subjects) for other in others)


def _sorted_subjects(grants: Iterable[Grant]) -> list[Obj]:
    unique = {subject_key(subject): subject for grant in grants for subject in grant.subjects}
    return [unique[key] for key in sorted(unique)]


def _kinds_of(sources: Iterable[Ref]) -> str:
    marks = {kind_mark(source.api_version, source.kind) for source in sources}
    return ",".join(sorted(marks))
