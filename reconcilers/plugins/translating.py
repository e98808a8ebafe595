"""Checks one intent of the short form, and puts it into the full form. No message holds a value from an object."""

import re
from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any

from msgspec.structs import replace

from reconcilers import toolkit
from reconcilers.api import Keep, Patch, Problem, Want, error
from reconcilers.model.names import namespace_name, path_segment
from reconcilers.model.objects import (
    SECRET,
    Kind,
    Obj,
    Ref,
    Resource,
    dig,
    is_metadata_only,
    new,
    with_data,
)
from reconcilers.model.ownership import MANAGED_BY, OWNER, PAUSED, is_our_annotation
from reconcilers.model.problems import Misuse
from reconcilers.model.reasons import FORM
from reconcilers.model.shapes import check_metadata, check_shape
from reconcilers.plan.any_kind.content import SERVERS_METADATA
from reconcilers.plan.deletion import Deletion, usual_deletion
from reconcilers.plan.diff import patched
from reconcilers.plugins.declarations import Declarations
from reconcilers.plugins.reads import Reads
from reconcilers.toolkit.forms import AnyObject, as_object
from reconcilers.toolkit.keeper.wishes import UNNAMED, Wish

_FIXED = ("name", "namespace", *SERVERS_METADATA)


class BadName(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Translator:
    def __init__(
        self, view: toolkit.View, declared: Declarations, reads: Reads, served: Mapping[Kind, Resource]
    ) -> None:
        self._view, self._declared, self._reads = view, declared, reads
        known = (resource for resource in served.values() if not resource.kind.guessable)
        self._namespaced = {(each.kind.api_version, each.kind.name): each.namespaced for each in known}
        self._by_uid: dict[str, tuple[str, Obj]] = {}
        self._indexed = 0  # how many reads had ended by then

    def wish(self, want: Want) -> Wish:
        obj = as_object(want.obj)
        try:
            check_shape(obj)
        except ValueError as cause:
            raise Misuse(f"it wants an object that is not valid: {cause}") from None
        cluster, source = self._as_read(want.source, "source") if want.source is not None else ("", None)
        ref = self._placed(obj, source)
        self._declared.check_want(ref)
        if "uid" in obj["metadata"]:
            self._disinherit(obj["metadata"], ref)
        for field in ("labels", "annotations"):
            if entries := obj["metadata"].get(field):
                obj["metadata"][field] = {key: text for key, text in entries.items() if not _is_ours(key)}
        ignored = _ignored(want.ignore, obj) if want.ignore else frozenset()
        return Wish(
            obj,
            source,
            rules=(UNNAMED,),
            ignored=ignored,
            deletion=Deletion.WHEN_UNWANTED if want.disposable else usual_deletion(obj, ignored),
            source_cluster="" if cluster == self._view.cluster else cluster,
            after=self._refs(want.after) if want.after else (),
            confidential=True,
        )

    def _disinherit(self, metadata: Obj, ref: Ref) -> None:
        """A copy of an object that was read must not have its owners, which would get it deleted, or its finalizers."""
        cluster, original = self._find(ref, metadata["uid"]) or ("", None)
        if original and (cluster, Ref.of(original)) != (self._view.cluster, ref):
            for field in metadata.keys() & {"ownerReferences", "finalizers"}:
                inherited = original["metadata"].get(field) or ()
                metadata[field] = [item for item in metadata[field] or () if item not in inherited]

    def keep(self, keep: Keep) -> Ref:
        ref = self.ref(keep.obj)
        self._declared.check_want(ref)
        return ref

    def patch(self, patch: Patch) -> toolkit.Patch:
        if isinstance(patch.live, Mapping) and "uid" not in patch.live.get("metadata", {}):
            self._declared.check_patch(self.ref(patch.live), status=False)
        cluster, live = self._as_read(patch.live, "what a Patch is for")
        if cluster != self._view.cluster:
            raise Misuse(f"it patches an object of {cluster}, and can write only to the cluster that it reconciles")
        ref, fields = Ref.of(live), as_object(patch.fields)
        for status in {key == "status" for key in fields} or {False}:
            self._declared.check_patch(ref, status=status)
        if fields.keys() - {"metadata"} and ref.of_kind not in self._reads.whole:
            raise Misuse(f"it patches more than the metadata of {ref}, but read it with metadata_only")
        try:
            (check_metadata if is_metadata_only(live) else check_shape)(after := patched(live, fields))
        except ValueError as cause:
            raise Misuse(f"its Patch would make {ref} invalid: {cause}") from None
        if _untouchable(after) != _untouchable(live):
            raise Misuse(f"its Patch of {ref} changes which object it is, or the marks of reconcile")
        fields = with_data(fields) if SECRET.includes(live) else fields
        return toolkit.Patch(live, fields, after=self._refs(patch.after), ordered=True)

    def problem(self, problem: Problem) -> Problem:
        """It goes to the cluster on which its object was read."""
        if not (isinstance(problem.reason, str) and re.fullmatch(FORM, problem.reason)):
            raise Misuse("a reason is one word of up to 64 letters and digits, with a capital first, such as BadTeam")
        if not isinstance(problem.message, str):
            raise Misuse(f"a message is text, not {type(problem.message).__name__}")
        if problem.about and (found := self._find(problem.about, problem.uid)):
            return replace(problem, cluster=found[0], about=Ref.of(found[1]))
        return problem

    def ref(self, written: AnyObject) -> Ref:
        """For where a kind, a namespace and a name are enough."""
        obj = as_object(written)
        versions = (right.kind.api_version for right in self._declared.rights if right.kind.name == obj.get("kind"))
        parts: list[Any] = [
            obj.get("apiVersion") or next(versions, "v1"),
            obj.get("kind"),
            dig(obj, ("metadata", "name")),
        ]
        if not all(isinstance(part, str) for part in parts):
            raise Misuse("it names an object that lacks kind or metadata.name")
        return self._placed(new(Kind(parts[0], parts[1]), parts[2], dig(obj, ("metadata", "namespace"))))

    def _refs(self, objects: Collection[AnyObject]) -> tuple[Ref, ...]:
        if isinstance(objects, Mapping | str) or not isinstance(objects, Collection):
            raise Misuse("after is a list of objects")
        return tuple(map(self.ref, objects))

    def _placed(self, obj: Obj, source: Obj | None = None) -> Ref:
        """A cluster-scoped object loses its namespace, as with kubectl."""
        namespaced, metadata = self._namespaced.get((obj["apiVersion"], obj["kind"])), obj["metadata"]
        if namespaced is False:
            metadata.pop("namespace", None)
        ref = Ref.of(obj)
        if namespaced and not ref.namespace:
            raise Misuse(f"it names a {ref.kind} that lacks metadata.namespace")
        try:
            path_segment(ref.name)
            if ref.namespace:
                namespace_name(ref.namespace)
        except ValueError as cause:
            if source:  # which may be a tenant's, and must not stop the others
                raise BadName(error("BadSource", f"no {ref.kind} can be made for it: {cause}", source)) from None
            raise Misuse(f"it names a {ref.kind} whose name or namespace is not valid") from None
        return ref

    def _as_read(self, obj: Obj, role: str) -> tuple[str, Obj]:
        """The original, and its cluster. The reconciler may have changed its copy, even the name."""
        uid = dig(obj, ("metadata", "uid"))
        if not (isinstance(uid, str) and (found := self._find(Ref.of(obj), uid))):
            raise Misuse(f"{role} must be an object that the view gave, with its uid")
        return found

    def _find(self, ref: Ref, uid: str) -> tuple[str, Obj] | None:
        own, observed = self._view.cluster, self._view.observed
        for cluster in chain([own], observed):
            if (live := observed[cluster].objects.get(ref)) and live["metadata"]["uid"] == uid:
                return cluster, live
        if uid and self._indexed != self._reads.ended:
            self._indexed = self._reads.ended
            self._by_uid = {
                o["metadata"]["uid"]: (name, o) for name in observed for o in observed[name].objects.values()
            }
        return self._by_uid.get(uid)


def _ignored(paths: Collection[str], obj: Obj) -> frozenset[str]:
    if isinstance(paths, str) or not all(isinstance(path, str) and "[" not in path for path in paths):
        raise Misuse('ignore is a list of dotted paths with no brackets, such as ["spec.replicas", "data.tls.key"]')
    for keys in (path.split(".") for path in paths):
        if any(isinstance(dig(obj, keys[:length]), list) for length in range(len(keys))):
            raise Misuse("a path under ignore cannot lead into a list: ignore the whole list")
    return frozenset(re.sub(r"^stringData\b", "data", path) if SECRET.includes(obj) else path for path in paths)


def _is_ours(key: str) -> bool:
    return key in (MANAGED_BY, OWNER, PAUSED) or is_our_annotation(key)


def _untouchable(obj: Obj) -> object:
    """Others' objects have managed-by too, which only counts as a mark beside the owner label."""
    metadata = obj["metadata"]
    entries = {**(metadata.get("labels") or {}), **(metadata.get("annotations") or {})}
    marks = {key: text for key, text in entries.items() if _is_ours(key) and (key != MANAGED_BY or OWNER in entries)}
    return obj["apiVersion"], obj["kind"], [metadata.get(key) for key in _FIXED], marks
