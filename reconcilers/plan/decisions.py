"""Decides what one intent comes to: nothing, a change, or a problem. The rules of ownership live here."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from reconcilers.model.intents import Origin, Patch, Want
from reconcilers.model.notes import Remark
from reconcilers.model.objects import (
    Identity,
    Obj,
    Ref,
    annotations_of,
    group_of,
    is_deleting,
    is_secret,
    labels_of,
    owners_of,
)
from reconcilers.model.ownership import (
    ANNOTATIONS,
    DELETION,
    LABELS,
    SOURCE,
    SOURCE_CLUSTER,
    Claim,
    kind_mark,
    marked_owner,
    names_source,
    source_mark,
    source_of,
)
from reconcilers.model.problems import Problem, error, warning
from reconcilers.plan import rbac
from reconcilers.plan.any_kind.comparison import Comparison, is_settled
from reconcilers.plan.any_kind.content import Content, marks_of, writable
from reconcilers.plan.any_kind.record import MAX_FIELDS, Record
from reconcilers.plan.changes import Change, change_to
from reconcilers.plan.diff import Edit, combined, compare, merge_patch, patched

_IDENTITY = ("apiVersion", "kind", "metadata")
_UNLESS_WANTED: dict[str, str | None] = dict.fromkeys((SOURCE, SOURCE_CLUSTER, LABELS, ANNOTATIONS, DELETION))


class Decision(NamedTuple):
    """With neither part, the object is as wanted."""

    change: Change | None = None
    problem: Problem | None = None


AS_WANTED = Decision()


def decide_patch(patch: Patch, live: Obj | None) -> Decision:
    if live is None and patch.create:
        change = Change("create", Ref.of(patch.obj), body=patched(patch.obj, patch.fields))
    else:
        assert live, "only an object that was read can be patched"
        if not (edits := tuple(compare((), live, patched(live, patch.fields), ordered=patch.ordered))):
            return AS_WANTED
        if problem := _immutability(live, edits):
            return Decision(problem=problem)
        change = change_to(live, "update", edits)
    return Decision(replace(change, wanted=patch.fields, after=patch.after, notes=patch.notes))


def decide_want(want: Want, live: Obj | None, claim: Claim) -> Decision:
    if not want.verbatim:
        want = replace(want, obj=writable(want.obj))
    if live is None:
        return _for(want, claim, Change("create", Ref.of(want.obj), body=_body(want, claim)))
    if not claim.owns(live) and (objection := _objection(want, live, claim)):
        return Decision(problem=error("Conflict", objection, live))
    if is_deleting(live):
        return Decision(rbac.while_deleting(live, want.obj), being_deleted(live))
    return _verbatim(want, live, claim) if want.verbatim else _kept(want, live, claim)


def _kept(want: Want, live: Obj, claim: Claim) -> Decision:
    """Only the server can say what is immutable in any kind, so that is left to the write."""
    content, record = Content.of(want.obj, want.ignore), Record.of(live)
    marking = _edits(replace(want, obj=marks_of(want.obj)), live, claim)
    if not marking and is_settled(content, live, record):
        return AS_WANTED
    comparison = Comparison(content, live, record)
    handwritten = not record.content and not live["metadata"].get("managedFields")  # a manifest, given to --from
    if not (edits := (*comparison.edits, *marking)) and (handwritten or not comparison.outdated):
        return AS_WANTED
    patch = combined(comparison.patch, merge_patch(marking))
    if rbac.is_binding(Ref.of(live)) and rbac.role_of(live) != rbac.role_of(want.obj):  # which can never be patched
        change = change_to(live, "replace", edits, _successor(patched(live, patch)))
    else:
        change = change_to(live, "update", edits, patch=patch)
    notes = () if edits else (Remark("no value changes: only our record of its fields is brought up to date"),)
    return _for(want, claim, replace(change, notes=notes))


def _verbatim(want: Want, live: Obj, claim: Claim) -> Decision:
    edits = tuple(_edits(want, live, claim))
    if not edits:
        return AS_WANTED
    if problem := _immutability(live, edits):
        return Decision(problem=problem)
    if any(edit.path[0] == "roleRef" for edit in edits):  # which can never be patched
        return _for(want, claim, change_to(live, "replace", edits, _successor(patched(live, merge_patch(edits)))))
    return _for(want, claim, change_to(live, "update", edits))


def being_deleted(live: Obj) -> Problem:
    message = "it is being deleted, and is made again once its finalizers let it go"
    return warning("Waiting", message, live, differs=True)


def _immutability(live: Obj, edits: tuple[Edit, ...]) -> Problem | None:
    if retyped := next((edit for edit in edits if edit.path == ("type",) and is_secret(Ref.of(live))), None):
        obstacle = f"its type is {retyped.before} and cannot become {retyped.after}"
    elif live.get("immutable") and any(edit.path[0] in ("data", "binaryData") for edit in edits):
        obstacle = "it is immutable and its data differs"
    else:
        return None
    unrevoked = change_to(live, "update", edits).takes_away
    return error("Immutable", f"{obstacle}: delete it by hand", live, unrevoked=unrevoked)


def _for(want: Want, claim: Claim, change: Change) -> Decision:
    wanted = want.obj if want.verbatim else change.body if change.action == "create" else _body(want, claim)
    change = replace(change, wanted=wanted, recorded=not want.verbatim, ignored=want.ignore)
    if change.recorded and change.content.size > MAX_FIELDS:
        message = f"it has more than the limit of {MAX_FIELDS:,} fields: split it"
        return Decision(problem=error("TooLarge", message, change.live or want.obj))
    source = Identity(Ref.of(want.source), want.source["metadata"]["uid"], want.source_cluster) if want.source else None
    origin = Origin(source.ref.kind, source.ref.path) if source else want.origin
    return Decision(
        replace(
            change,
            held=change.held or want.held,
            after=want.after,
            origin=origin,
            source=source,
            notes=(*want.notes, *change.notes),
            inherited=want.inherited,
            trust=want.trust,
            stand_ins=want.stand_ins,
        )
    )


def _objection(want: Want, live: Obj, claim: Claim) -> str:
    """Why an object that is not ours cannot be taken over, if it cannot."""
    owner = marked_owner(live)
    if want.legacy and not owner:
        reason = want.caveat
    elif not claim.could_adopt(live):
        whose = f"belongs to {owner}" if owner else "is not ours"
        return f"a Secret of that name exists and {whose}, so it is never taken over: choose another name"
    elif owner:
        reason = f"it belongs to {owner}, not to {claim.owner}"
    else:
        reason = "it exists and is not ours"
    return f"{reason}; --adopt takes it over" if reason and not claim.adopt else ""


def _labels(want: Want, claim: Claim) -> dict[str, str]:
    return {**labels_of(want.obj), **want.labels, **claim.marks}


def _annotations(want: Want) -> dict[str, str]:
    annotations = {**annotations_of(want.obj), **want.annotations}
    if want.source:
        annotations[SOURCE] = source_mark(Ref.of(want.source))
    if want.source_cluster:
        annotations[SOURCE_CLUSTER] = want.source_cluster
    if want.labels:
        annotations[LABELS] = ",".join(sorted(want.labels))
    if want.annotations:
        annotations[ANNOTATIONS] = ",".join(sorted(want.annotations))
    return annotations


def _body(want: Want, claim: Claim) -> Obj:
    metadata = {**want.obj["metadata"], "labels": _shared(*_labels(want, claim).items())}
    metadata.pop("annotations", None)
    if annotations := {key: value for key, value in _annotations(want).items() if value is not None}:
        metadata["annotations"] = annotations
    return {key: value for key, value in want.obj.items() if value or not want.verbatim} | {"metadata": metadata}


@lru_cache(maxsize=64)
def _shared(*labels: tuple[str, str]) -> dict[str, str]:
    """Thousands of objects have the same labels, and a run holds each body to its end."""
    return dict(labels)


def _successor(obj: Obj) -> Obj:
    """A create that carries a resourceVersion fails, so only what a client may set is carried over."""
    kept = ("name", "namespace", "labels", "annotations", "ownerReferences")
    return obj | {"metadata": {key: obj["metadata"][key] for key in kept if key in obj["metadata"]}}


def _edits(want: Want, live: Obj, claim: Claim) -> list[Edit]:
    """A settled pass spends its time here, so equal values are passed over before anything is built for them."""
    edits: list[Edit] = []
    for key, value in want.obj.items():
        if key not in _IDENTITY and live.get(key) != value:
            edits += compare((key,), live.get(key), value)
    labels, annotations = labels_of(live), annotations_of(live)
    wanted_labels: Mapping[str, str | None] = _labels(want, claim)
    if LABELS in annotations:
        wanted_labels = {**dict.fromkeys(annotations[LABELS].split(",")), **wanted_labels}
    wanted_annotations: Mapping[str, str | None] = _UNLESS_WANTED | _annotations(want)
    if ANNOTATIONS in annotations:
        wanted_annotations = {**dict.fromkeys(annotations[ANNOTATIONS].split(",")), **wanted_annotations}
    for field, present, wanted in (("labels", labels, wanted_labels), ("annotations", annotations, wanted_annotations)):
        for key, value in wanted.items():
            if present.get(key) != value:
                edits.append(Edit(("metadata", field, key), present.get(key), value))
    if owners_of(live) != owners_of(want.obj):
        edits += compare(("metadata", "ownerReferences"), owners_of(live), _owners(want, live))
    return edits


def _owners(want: Want, live: Obj) -> list[Obj]:
    """Other people's owner references and then ours, since a merge patch replaces the whole list."""
    ours = owners_of(want.obj)
    sources = (source_of(live), source_mark(Ref.of(want.source)) if want.source else "")
    theirs = [
        reference
        for reference in owners_of(live)
        if not any(_supersedes(wanted, reference) for wanted in ours)
        and kind_mark(reference["apiVersion"], reference["kind"]) not in want.former_owners
        and not any(names_source(reference, source) for source in sources)
    ]
    if any(reference.get("controller") for reference in theirs):  # the server allows only one controller
        ours = [{key: value for key, value in wanted.items() if key != "controller"} for wanted in ours]
    return theirs + ours


def _supersedes(wanted: Obj, live: Obj) -> bool:
    if (group_of(wanted["apiVersion"]), wanted["kind"]) != (group_of(live["apiVersion"]), live["kind"]):
        return False
    return bool(wanted["name"] == live["name"] or (wanted.get("controller") and live.get("controller")))
