"""Finds all that carries our marks on one cluster, in any kind, from the metadata alone."""

import asyncio
from collections import Counter
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from reconcilers.inventory.kinds import served_kinds
from reconcilers.model.objects import EVENT, Obj, Ref, Resource, annotations_of, is_deleting, labels_of
from reconcilers.model.ownership import MANAGED_BY, MANAGER, OWNER, PAUSED, is_our_annotation, marked_owner
from reconcilers.model.problems import ClusterError, Problem, warning
from reconcilers.model.queries import Query, Reader
from reconcilers.plan.any_kind.managers import inherited_our_marks
from reconcilers.plan.changes import Job

MARKED = Query(labels=f"{MANAGED_BY}={MANAGER},{OWNER}", metadata_only=True, managers=True, sweeping=True)


class Marked(Struct, gc=False):
    """One object of this instance. There may be hundreds of thousands, so its metadata is kept packed."""

    job: Job
    ref: Ref
    uid: str
    packed: bytes
    spared: str = ""  # why it is no leftover
    needed: bool = False  # its reconciler wants it, or may
    is_local: bool = False  # it has several sources, and each is its Namespace or lies in it

    @property
    def live(self) -> Obj:
        return {"apiVersion": self.ref.api_version, "kind": self.ref.kind, "metadata": msgspec.json.decode(self.packed)}


class Marks:
    """Of one cluster."""

    def __init__(self, cluster: str, instance: str) -> None:
        self.cluster, self._instance = cluster, instance
        self.objects: dict[Ref, Marked] = {}  # by unversioned ref
        self.others: Counter[str] = Counter()  # how many objects each other instance has
        self.kinds: list[Resource] = []
        self.problems: list[Problem] = []  # with any, there may be more objects than these
        self._uids: set[str] = set()
        self._jobs: dict[str, Job] = {}

    async def read(self, reader: Reader) -> None:
        """A kind that cannot be listed costs only its own objects."""
        refused: list[str] = []

        async def read_kind(resource: Resource) -> None:
            try:
                self.add((await reader.list(resource, MARKED)).objects)
            except ClusterError as failure:
                if failure.code == 403:
                    refused.append(".".join(filter(None, (resource.plural, resource.kind.group))))
                else:
                    self.problems.append(failure.problem)

        try:
            await reader.confirm()
        except ClusterError as failure:
            self.problems.append(failure.problem)
            return
        served = await served_kinds(reader, self.problems)
        self.kinds = [resource for resource in served if resource.stored and not _is_event(resource)]
        await asyncio.gather(*map(read_kind, self.kinds))
        if refused:
            plurals = ", ".join(sorted(refused))
            message = f"this user may not list these, so any objects of ours among them are missed: {plurals}"
            self.problems.append(warning("NotListed", message).on(self.cluster))

    def add(self, objects: Iterable[Obj]) -> None:
        """An object that two API groups serve counts once."""
        for obj in objects:
            instance, _, reconciler = (marked_owner(obj) or "").partition(".")
            if (uid := obj["metadata"]["uid"]) in self._uids or not reconciler:
                continue
            self._uids.add(uid)
            if instance != self._instance:
                self.others[instance] += 1
                continue
            job = self._jobs.setdefault(reconciler, Job(self.cluster, reconciler))
            marked = Marked(job, Ref.of(obj), uid, _packed(obj))
            if is_deleting(obj):
                marked.spared = "it is being deleted"
            elif inherited_our_marks(obj):
                marked.spared = "somebody else gave it our labels"
            self.objects[marked.ref.unversioned] = marked


def _is_event(resource: Resource) -> bool:
    return resource.kind.name == EVENT.name and resource.kind.group in ("", "events.k8s.io")


def _packed(obj: Obj) -> bytes:
    """All that deleting or releasing it takes."""
    kept = ("name", "namespace", "uid", "resourceVersion", "deletionTimestamp", "ownerReferences")
    metadata = {key: value for key, value in obj["metadata"].items() if key in kept}
    metadata["labels"] = {key: labels_of(obj)[key] for key in (MANAGED_BY, OWNER)}
    metadata["annotations"] = {k: v for k, v in annotations_of(obj).items() if is_our_annotation(k) or k == PAUSED}
    return msgspec.json.encode(metadata)
