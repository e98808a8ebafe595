"""Defines the kind CertMerge, and reads a CertMerge's spec into the form that the other modules work with.

Anyone may have written a spec, and with certmerge-operator's CRD nothing has validated it.
"""

import hashlib
from collections.abc import Sized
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
ALL_NAMESPACES = ""
MAX_SOURCES = 2500  # of one target, and so the most entries that a list needs

# The operator knew its targets by these two labels.
NAME_LABEL = "certmerge"
CREATOR_LABEL = "creator"
CREATOR = "certmerge-operator"


class _Written(Struct, forbid_unknown_fields=True, rename="camel"):
    """This is a part of a spec as it is written.

    A mistyped key is refused, because ignoring it could select more keys than were meant.
    """


class _ListEntry(_Written):
    name: str
    namespace: str | None = None


class _Expression(_Written):
    key: str
    operator: str
    values: list[str] | None = None


class _LabelSelector(_Written):
    match_labels: dict[str, str] | None = None
    match_expressions: list[_Expression] | None = None


class _SelectorEntry(_Written):
    labelselector: _LabelSelector | None = None
    namespace: str | None = None


class _WrittenSpec(_Written):
    name: str | None = None
    namespace: str | None = None
    secretlist: list[_ListEntry] | None = None
    selector: list[_SelectorEntry] | None = None
    qualify_keys: bool | None = None


class Search(Struct, frozen=True):
    """A search is one valid entry of `selector`."""

    namespace: str  # or ALL_NAMESPACES
    selector: Selector


class Spec(Struct, frozen=True):
    """This spec is valid, and has its defaults filled in."""

    target: Ref
    listed: tuple[Ref, ...]
    searches: tuple[Search, ...]
    qualify_keys: bool


def read_spec(merge: Obj) -> Spec:
    """Raises ValueError for any spec that is not valid."""
    written = _decode(merge.get("spec"))
    list_entries = written.secretlist or []
    selector_entries = written.selector or []
    _check_length("secretlist", list_entries)
    _check_length("selector", selector_entries)

    namespace = namespace_of(merge)
    target = _checked_ref(written.namespace or namespace, written.name or name_of(merge))
    listed = (_checked_ref(entry.namespace or namespace, entry.name) for entry in list_entries)
    return Spec(
        target=target,
        listed=tuple(dict.fromkeys(listed)),
        searches=tuple(map(_search, selector_entries)),
        qualify_keys=bool(written.qualify_keys),
    )


def _decode(spec: Any) -> _WrittenSpec:
    try:
        return msgspec.convert(spec, _WrittenSpec)
    except msgspec.ValidationError as fault:
        cause, _, path = str(fault).partition(" - at ")  # as in "Expected `str`, got `int` - at `$.name`"
        place = path.strip("`").replace("$", "spec", 1) or "spec"
        raise ValueError(f"{place}: {shorten(cause, 120)}") from None


def _check_length(key: str, entries: Sized) -> None:
    if len(entries) > MAX_SOURCES:
        raise ValueError(f"spec.{key} has {len(entries):,} entries, and the limit is {MAX_SOURCES:,}")


def secret_ref(namespace: str, name: str) -> Ref:
    return Ref(SECRET.api_version, SECRET.name, namespace, name)


def _checked_ref(namespace: str, name: str) -> Ref:
    return secret_ref(namespace_name(namespace), object_name(name))


def _search(entry: _SelectorEntry) -> Search:
    written = entry.labelselector or _LabelSelector()
    match_labels = written.match_labels or {}
    requirements = [Requirement(key, "in", (value,)) for key, value in match_labels.items()]
    requirements += map(_requirement, written.match_expressions or [])
    if not requirements:
        raise ValueError("an empty labelselector would take every key: give matchLabels or matchExpressions")
    namespace = namespace_name(entry.namespace) if entry.namespace else ALL_NAMESPACES
    return Search(namespace, Selector(tuple(requirements)))


def _requirement(expression: _Expression) -> Requirement:
    if expression.operator not in OPERATORS:
        raise ValueError(f"unknown operator {quoted(expression.operator)}: use In, NotIn, Exists or DoesNotExist")
    return Requirement(expression.key, OPERATORS[expression.operator], tuple(expression.values or ()))


def seniority(obj: Obj) -> tuple[str, Ref]:
    """Gives a key that sorts objects by age, the oldest first, and then by namespace and name."""
    return obj["metadata"].get("creationTimestamp") or "", Ref.of(obj)


def target_labels(merge: Obj) -> dict[str, str]:
    """Gives the two labels of a CertMerge's target. A name that is too long for a label is shortened with a hash."""
    name = name_of(merge)
    if len(name) > MAX_LABEL:
        suffix = f"-{hashlib.sha256(name.encode()).hexdigest()[:10]}"
        name = name[: MAX_LABEL - len(suffix)] + suffix
    return {NAME_LABEL: name, CREATOR_LABEL: CREATOR}
