"""Turns grants into the roles and bindings that are wanted. Several grants may land on one name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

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

_ONE_SOURCE = {SOURCE_KINDS: None}


class Wanted(NamedTuple):
    obj: Obj | None  # None: the grants disagree
    grants: list[Grant]
    source: Obj | None = None  # if there is exactly one, and it is not shared

    @property
    def origin(self) -> Origin | None:
        return Origin(self.grants[0].source["kind"]) if self.grants[0].shared else None


def wanted_objects(grants: Iterable[Grant]) -> dict[Ref, Wanted]:
    by_name: dict[Ref, list[Grant]] = defaultdict(list)
    for grant in grants:
        by_name[grant.role].append(grant)
        by_name[grant.binding].append(grant)
    return {ref: _wanted(ref, claims) for ref, claims in by_name.items()}


def _wanted(ref: Ref, grants: list[Grant]) -> Wanted:
    first, *others = grants
    shared = all(grant.shared for grant in grants)
    content: Obj
    if ref == first.role:
        agree = all(same(other.rule, first.rule) and other.labels == first.labels for other in others)
        # An aggregation rule would have a controller overwrite the rules with other roles'.
        content = {"rules": [first.rule], "aggregationRule": None}
    else:
        agree = all(other.role == first.role and (shared or same(other.subjects, first.subjects)) for other in others)
        role = {"apiGroup": RBAC, "kind": first.role.kind, "name": first.role.name}
        content = {"subjects": _sorted(subject for grant in grants for subject in grant.subjects), "roleRef": role}
    if not agree:
        return Wanted(None, grants)

    sources = {Ref.of(grant.source): grant for grant in grants}
    only = first.source if len(sources) == 1 and not any(grant.shared for grant in grants) else None
    kinds = None if only else ",".join(sorted({kind_mark(source.api_version, source.kind) for source in sources}))
    metadata: Obj = {"name": ref.name, "annotations": {SOURCE_KINDS: kinds} if kinds else _ONE_SOURCE}
    if ref.namespace:
        metadata["namespace"] = ref.namespace
    # If even one source cannot be an owner, the garbage collector must not take it away with the others.
    if all(not grant.shared and namespace_of(grant.source) == ref.namespace for grant in grants):
        metadata["ownerReferences"] = [owner_reference(grant.source) for grant in sources.values()]
    return Wanted({"apiVersion": ref.api_version, "kind": ref.kind, "metadata": metadata, **content}, grants, only)


def _sorted(subjects: Iterator[Obj]) -> list[Obj]:
    unique = {subject_key(subject): subject for subject in subjects}
    return [unique[key] for key in sorted(unique)]
