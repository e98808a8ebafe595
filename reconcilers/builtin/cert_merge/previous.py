"""What a CertMerge's target holds now, and which source each pair of keys came from."""

import hashlib
from collections.abc import Collection

from reconcilers.builtin.cert_merge.spec import secret_ref
from reconcilers.toolkit.objects import Obj, Ref, annotations_of, marked_owner, namespace_of

# On a target: which sources came from other namespaces than the CertMerge's. Key names alone do not say.
BORROWED = "reconcile/borrowed"
MAX_PLAIN = 128 * 1024  # half of what the server allows for all annotations
PARTS = ("crt", "key")


def stem_of(ref: Ref, qualified: bool) -> str:
    return f"{ref.namespace}_{ref.name}" if qualified else ref.name


def borrowed_mark(refs: Collection[Ref]) -> str | None:
    """namespace/name for each. If that is too long, each name gives way to its digest, as the keys still have it."""
    plain = ",".join(sorted(ref.path for ref in refs))
    if len(plain) > MAX_PLAIN:
        return ",".join(sorted(f"{ref.namespace}/{_digest(ref.name)}" for ref in refs))
    return plain or None


def _digest(name: str) -> str:
    return f"#{hashlib.sha256(name.encode()).hexdigest()[:16]}"


class Previous:
    def __init__(self, merge: Obj, target: Obj | None) -> None:
        self.data: dict[str, str] = (target and target.get("data")) or {}
        self.stems: dict[Ref, str] = {}  # by source
        self._own = namespace_of(merge)
        self._recorded = bool(target and marked_owner(target))  # the operator kept no record
        entries = annotations_of(target).get(BORROWED, "").split(",") if target else ()
        lenders = {name: namespace for namespace, _, name in (entry.partition("/") for entry in entries)}
        for stem in (key.removesuffix(".crt") for key in self.data if key.endswith(".crt")):
            if f"{stem}.key" in self.data:
                namespace, _, name = stem.rpartition("_")
                namespace = namespace or lenders.get(name) or lenders.get(_digest(name)) or self._own
                self.stems[secret_ref(namespace, name)] = stem

    def pair_of(self, ref: Ref) -> list[str]:
        """The two values that came from this source, under either naming, if they are there."""
        stem = self.stems.get(ref)
        if not (stem or self._recorded) and self.stems.get(secret_ref(self._own, ref.name)) == ref.name:
            stem = ref.name
        return [self.data[f"{stem}.{part}"] for part in PARTS] if stem else []

    def without(self, refs: Collection[Ref]) -> tuple[dict[str, str], set[Ref]]:
        """The data and the sources that are left once these sources are taken out."""
        keys = {f"{self.stems[ref]}.{part}" for ref in refs for part in PARTS}
        return {key: value for key, value in self.data.items() if key not in keys}, self.stems.keys() - refs
