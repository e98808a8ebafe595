"""Puts our marks on a wanted object, and finds where a live object differs from it to the letter.

Other people's labels, annotations and owner references stay.
"""

from collections.abc import Mapping
from functools import lru_cache

from reconcilers.model.intents import Want
from reconcilers.model.objects import Obj, Ref, annotations_of, group_of, labels_of, owners_of
from reconcilers.model.ownership import (
    ANNOTATIONS,
    DELETION,
    LABELS,
    SOURCE,
    SOURCE_CLUSTER,
    Claim,
    kind_mark,
    names_source,
    source_mark,
    source_of,
)
from reconcilers.plan.diff import Edit, compare

Entries = Mapping[str, str | None]  # labels or annotations. One that is None is to be removed.

_IDENTITY = ("apiVersion", "kind", "metadata")
_REMOVED_UNLESS_WANTED: dict[str, str | None] = dict.fromkeys((SOURCE, SOURCE_CLUSTER, LABELS, ANNOTATIONS, DELETION))


def marked_body(want: Want, claim: Claim) -> Obj:
    """Gives the whole object as it would be created."""
    metadata = {**want.obj["metadata"], "labels": _shared(*_labels(want, claim).items())}
    metadata.pop("annotations", None)
    annotations = {key: value for key, value in _annotations(want).items() if value is not None}
    if annotations:
        metadata["annotations"] = annotations
    fields = {key: value for key, value in want.obj.items() if value} if want.verbatim else want.obj
    return fields | {"metadata": metadata}


@lru_cache(maxsize=64)
def _shared(*labels: tuple[str, str]) -> dict[str, str]:
    """Thousands of objects have the same labels, and a run holds each body to its end."""
    return dict(labels)


def exact_edits(want: Want, live: Obj, claim: Claim) -> list[Edit]:
    """A settled pass spends its time here, so equal values are passed over before anything is built for them."""
    edits: list[Edit] = []
    for key, value in want.obj.items():
        if key not in _IDENTITY and live.get(key) != value:
            edits += compare((key,), live.get(key), value)

    annotations = annotations_of(live)
    edits += _entry_edits("labels", labels_of(live), _labels(want, claim), annotations.get(LABELS))
    wanted_annotations = _REMOVED_UNLESS_WANTED | _annotations(want)
    edits += _entry_edits("annotations", annotations, wanted_annotations, annotations.get(ANNOTATIONS))

    if owners_of(live) != owners_of(want.obj):
        edits += compare(("metadata", "ownerReferences"), owners_of(live), _owners(want, live))
    return edits


def _entry_edits(field: str, present: Entries, wanted: Entries, configured_before: str | None) -> list[Edit]:
    """`configured_before` lists the keys that we set last time. Those that are not wanted now are removed."""
    if configured_before is not None:
        wanted = {**dict.fromkeys(configured_before.split(",")), **wanted}
    edits = []
    for key, value in wanted.items():
        if present.get(key) != value:
            edits.append(Edit(("metadata", field, key), present.get(key), value))
    return edits


def _labels(want: Want, claim: Claim) -> dict[str, str]:
    return {**labels_of(want.obj), **want.configured.labels, **claim.marks}


def _annotations(want: Want) -> dict[str, str]:
    configured = want.configured
    annotations = {**annotations_of(want.obj), **configured.annotations}
    if want.source:
        annotations[SOURCE] = source_mark(Ref.of(want.source))
    if want.source_cluster:
        annotations[SOURCE_CLUSTER] = want.source_cluster
    if configured.labels:
        annotations[LABELS] = ",".join(sorted(configured.labels))
    if configured.annotations:
        annotations[ANNOTATIONS] = ",".join(sorted(configured.annotations))
    return annotations


def _owners(want: Want, live: Obj) -> list[Obj]:
    """Gives other people's owner references and then ours, since a merge patch replaces the whole list."""
    ours = owners_of(want.obj)
    theirs = [reference for reference in owners_of(live) if not _is_outdated(reference, want, live)]
    if any(reference.get("controller") for reference in theirs):  # the server allows only one controller
        ours = [_without_controller(reference) for reference in ours]
    return theirs + ours


def _is_outdated(reference: Obj, want: Want, live: Obj) -> bool:
    """Tells whether a live owner reference is ours, or the replaced controller's, and so is not kept as it is."""
    is_superseded = any(_supersedes(wanted, reference) for wanted in owners_of(want.obj))
    is_former = kind_mark(reference["apiVersion"], reference["kind"]) in want.takeover.former_owners
    names_old_source = names_source(reference, source_of(live))
    names_new_source = want.source is not None and names_source(reference, source_mark(Ref.of(want.source)))
    return is_superseded or is_former or names_old_source or names_new_source


def _supersedes(wanted: Obj, live: Obj) -> bool:
    same_kind = wanted["kind"] == live["kind"] and group_of(wanted["apiVersion"]) == group_of(live["apiVersion"])
    both_control = wanted.get("controller") and live.get("controller")
    return bool(same_kind and (wanted["name"] == live["name"] or both_control))


def _without_controller(reference: Obj) -> Obj:
    return {key: value for key, value in reference.items() if key != "controller"}
