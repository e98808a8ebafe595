"""An offer is what one rule or one push would copy, and where to."""

from collections.abc import Set

from msgspec.structs import replace

from reconcilers.builtin.mirror.annotations import AUTO_REFLECTS, REFLECTS
from reconcilers.toolkit import CopyNote, Want
from reconcilers.toolkit.certificates import find_certificates
from reconcilers.toolkit.objects import (
    SECRET,
    SOURCE_CLUSTER,
    Obj,
    Redacted,
    Ref,
    annotations_of,
    data_value,
    dig,
    source_mark,
    source_of,
)
from reconcilers.toolkit.settings import Namespaces
from reconcilers.toolkit.text import shorten

PARTS = ("data", "binaryData")
# Each stands for something in its own namespace, and a token would give away an identity.
NEVER_COPIED = ("kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token", "helm.sh/release.v1")


class Offer(Redacted, frozen=True):
    source: Ref
    name: str  # of the copies
    namespaces: Set[str]
    want: Want | None  # in no namespace yet. None if the source is at fault, and its copies must stay as they are.
    cluster: str = ""  # of the source, if that is another one
    pushed: bool = False
    absent: bool = False  # the source is known not to exist
    choice: Namespaces = Namespaces()  # of a rule
    fault: str = ""  # of the source, if it could be read

    @property
    def mark(self) -> tuple[str, str]:
        return source_mark(self.source), self.cluster

    def __str__(self) -> str:
        return f"{self.source} on {self.cluster}" if self.cluster else str(self.source)


def mark_on(copy: Obj) -> tuple[str, str]:
    return source_of(copy), annotations_of(copy).get(SOURCE_CLUSTER, "")


def data_of(obj: Obj) -> Obj:
    return {part: obj.get(part) or {} for part in (PARTS[:1] if SECRET.includes(obj) else PARTS)}


def copy_of(source: Obj, name: str, content: Obj, *, cluster: str = "", pushed: bool = False) -> Want:
    """Only a pushed copy has the annotations by which reflector would take it back."""
    annotations = {REFLECTS: Ref.of(source).path if pushed else None, AUTO_REFLECTS: "True" if pushed else None}
    obj = {"apiVersion": source["apiVersion"], "kind": source["kind"], **content}
    obj["metadata"] = {"name": name, "annotations": annotations}
    return Want(obj, source, source_cluster=cluster, notes=(copy_note(source, content, cluster),), verbatim=True)


def placed(want: Want, namespace: str) -> Want:
    return replace(want, obj=want.obj | {"metadata": want.obj["metadata"] | {"namespace": namespace}})


def copy_note(source: Obj, content: Obj, cluster: str = "") -> CopyNote:
    words = f"{Ref.of(source)} on {cluster}" if cluster else str(Ref.of(source))
    if dig(source, ("data", "tls.crt")) in content["data"].values():
        leaf = next(find_certificates(data_value(source, "tls.crt") or b""), None)
        words += f" ({shorten(leaf.subject, 200)})" if leaf and leaf.subject else ""
    return CopyNote(words)
