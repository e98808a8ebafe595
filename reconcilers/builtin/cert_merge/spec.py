"""Reads a CertMerge's spec. Anyone may have written it, and with the operator's CRD nothing has validated it."""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from reconcilers.toolkit.objects import (
    MAX_LABEL,
    OPERATORS,
    SECRET,
    Kind,
    Obj,
    Ref,
    Requirement,
    Selector,
    name_of,
    namespace_name,
    namespace_of,
    object_name,
)
from reconcilers.toolkit.text import quoted, shorten

CERT_MERGE = Kind("certmerge.lecentre.net/v1alpha1", "CertMerge", "certmerges", namespaced=True)
CREATOR = ("creator", "certmerge-operator")
MAX_SOURCES = 2500  # of one target, and so the most entries that a list needs


class _Strict(Struct, forbid_unknown_fields=True, rename="camel"):
    """A mistyped key is refused, because ignoring it could select more keys than were meant."""


class _Listed(_Strict):
    name: str
    namespace: str | None = None


class _Expression(_Strict):
    key: str
    operator: str
    values: list[str] | None = None


class _LabelSelector(_Strict):
    match_labels: dict[str, str] | None = None
    match_expressions: list[_Expression] | None = None


class _Selector(_Strict):
    labelselector: _LabelSelector | None = None
    namespace: str | None = None


class _Spec(_Strict):
    name: str | None = None
    namespace: str | None = None
    secretlist: list[_Listed] | None = None
    selector: list[_Selector] | None = None
    qualify_keys: bool | None = None


class Search(Struct, frozen=True):
    namespace: str  # empty: all
    selector: Selector


class Spec(Struct, frozen=True):
    """A valid spec, with its defaults filled in."""

    target: Ref
    listed: tuple[Ref, ...]
    searches: tuple[Search, ...]
    qualify_keys: bool


def read_spec(merge: Obj) -> Spec:
    """Raises ValueError for any spec that is not valid."""
    written: Any = merge.get("spec")
    try:
        spec = msgspec.convert(written, _Spec)
    except msgspec.ValidationError as fault:
        problem, _, place = str(fault).partition(" - at ")
        raise ValueError(f"{place.strip('`').replace('$', 'spec', 1) or 'spec'}: {shorten(problem, 120)}") from None
    for key, entries in (("secretlist", spec.secretlist), ("selector", spec.selector)):
        if entries and len(entries) > MAX_SOURCES:
            raise ValueError(f"spec.{key} has {len(entries):,} entries, and the limit is {MAX_SOURCES:,}")
    own = namespace_of(merge)
    return Spec(
        _secret(spec.namespace or own, spec.name or name_of(merge)),
        tuple(dict.fromkeys(_secret(entry.namespace or own, entry.name) for entry in spec.secretlist or [])),
        tuple(map(_search, spec.selector or [])),
        bool(spec.qualify_keys),
    )


def secret_ref(namespace: str, name: str) -> Ref:
    return Ref(SECRET.api_version, SECRET.name, namespace, name)


def _secret(namespace: str, name: str) -> Ref:
    return secret_ref(namespace_name(namespace), object_name(name))


def _search(entry: _Selector) -> Search:
    labels = entry.labelselector or _LabelSelector()
    requirements = (
        *(Requirement(key, "in", (value,)) for key, value in (labels.match_labels or {}).items()),
        *map(_requirement, labels.match_expressions or []),
    )
    if not requirements:
        raise ValueError("an empty labelselector would take every key: give matchLabels or matchExpressions")
    return Search(namespace_name(entry.namespace) if entry.namespace else "", Selector(requirements))


def _requirement(expression: _Expression) -> Requirement:
    if expression.operator not in OPERATORS:
        raise ValueError(f"unknown operator {quoted(expression.operator)}: use In, NotIn, Exists or DoesNotExist")
    return Requirement(expression.key, OPERATORS[expression.operator], tuple(expression.values or ()))


def seniority(obj: Obj) -> tuple[str, Ref]:
    return obj["metadata"].get("creationTimestamp") or "", Ref.of(obj)


def target_labels(merge: Obj) -> dict[str, str]:
    """The two labels by which the operator knew its targets."""
    name = name_of(merge)
    if len(name) > MAX_LABEL:
        name = f"{name[: MAX_LABEL - 11]}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"
    return dict([("certmerge", name), CREATOR])
