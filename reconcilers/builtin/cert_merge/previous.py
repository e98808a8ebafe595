"""Reads what a CertMerge's target has before the pass, and which source each pair of keys came from.

A source gives the keys `<stem>.crt` and `<stem>.key`. The stem is the source's name, and with `qualifyKeys` it is
`<namespace>_<name>`. Choosing and merging need the previous pairs, since a source that is being served keeps its place
and can fall back on its last pair.
"""

import hashlib
from collections.abc import Collection

from reconcilers.builtin.cert_merge.spec import secret_ref
from reconcilers.toolkit.objects import Obj, Ref, annotations_of, marked_owner, namespace_of, origin_of

# This annotation of a target lists the sources from other namespaces than the CertMerge's. Key names alone do not say.
BORROWED = "reconcile/borrowed"
MAX_PLAIN_MARK = 128 * 1024  # half of what the server allows for all annotations
PARTS = ("crt", "key")


def stem_of(ref: Ref, qualified: bool) -> str:
    return f"{ref.namespace}_{ref.name}" if qualified else ref.name


def borrowed_mark(refs: Collection[Ref]) -> str | None:
    """Gives the value of the annotation BORROWED, which has `<namespace>/<name>` for each source, or None for none.

    If that is too long, each name gives way to its digest, as the keys still have the name.
    """
    plain = ",".join(sorted(ref.path for ref in refs))
    if len(plain) > MAX_PLAIN_MARK:
        return ",".join(sorted(f"{ref.namespace}/{_digest(ref.name)}" for ref in refs))
    return plain or None


def receiver_of(target: Obj) -> str:
    """Gives the namespace of the CertMerge for which a target of ours was made."""
    origin = origin_of(target)
    return origin.path.partition("/")[0] if origin else namespace_of(target)


def _lenders_of(target: Obj) -> dict[str, str]:
    """Gives the namespace of each borrowed source, by the source's name or the digest of that."""
    lenders = {}
    for entry in annotations_of(target).get(BORROWED, "").split(","):
        namespace, _, name = entry.partition("/")
        lenders[name] = namespace
    return lenders


def _digest(name: str) -> str:
    return f"#{hashlib.sha256(name.encode()).hexdigest()[:16]}"


class Previous:
    """These are the pairs that a CertMerge's target has before the pass. With no target, there are none."""

    def __init__(self, namespace: str, target: Obj | None) -> None:
        """The namespace is the CertMerge's."""
        self.data: dict[str, str] = {}
        self.stems: dict[Ref, str] = {}  # by source
        self._namespace = namespace
        self._records_lenders = False
        if target:
            self.data = target.get("data") or {}
            self.stems = self._stems_by_source(_lenders_of(target))
            self._records_lenders = bool(marked_owner(target))  # the operator kept no record

    def _stems_by_source(self, lenders: dict[str, str]) -> dict[Ref, str]:
        stems = {}
        for key in self.data:
            stem = key.removesuffix(".crt")
            if key.endswith(".crt") and f"{stem}.key" in self.data:
                namespace, _, name = stem.rpartition("_")
                if not namespace:
                    namespace = lenders.get(name) or lenders.get(_digest(name)) or self._namespace
                stems[secret_ref(namespace, name)] = stem
        return stems

    def pair_of(self, ref: Ref) -> list[str]:
        """Gives the two values that came from a source, under either naming, or an empty list if there are none."""
        stem = self.stems.get(ref)
        if not stem and not self._records_lenders:
            # With no record, a pair under a plain name was put down to the CertMerge's namespace, but may be from any.
            namesake = secret_ref(self._namespace, ref.name)
            if self.stems.get(namesake) == ref.name:
                stem = ref.name
        if not stem:
            return []
        return [self.data[f"{stem}.{part}"] for part in PARTS]
