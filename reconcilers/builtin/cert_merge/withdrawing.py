"""Takes the keys whose share has been withdrawn out of a target that is otherwise left as it is.

The receiver decides what state its CertMerge is in, so no such state may let it keep another namespace's key.
"""

from collections.abc import Sequence

from reconcilers.builtin.cert_merge.previous import BORROWED, PARTS, Previous, borrowed_mark, receiver_of
from reconcilers.builtin.cert_merge.reading import Reading
from reconcilers.builtin.cert_merge.spec import ALL_NAMESPACES, Search
from reconcilers.toolkit import Patch
from reconcilers.toolkit.objects import Obj, Ref


def withdrawal(target: Obj, reading: Reading, searches: Sequence[Search]) -> Patch | None:
    """Gives the patch for a target of ours, if it needs one. `searches` are its CertMerge's, if that was admitted."""
    receiver = receiver_of(target)
    previous = Previous(receiver, target)
    borrowed = {ref for ref in previous.stems if ref.namespace != receiver}
    if not borrowed or reading.is_trusted(receiver):
        return None
    unshared = borrowed - reading.sources.shares.open_to(receiver)
    withdrawn = {ref for ref in unshared if not _may_be_shared_still(ref, reading, searches)}
    if not withdrawn:
        return None

    keys = []
    for ref in sorted(withdrawn):
        keys += [f"{previous.stems[ref]}.{part}" for part in PARTS]
    annotations = {BORROWED: borrowed_mark(borrowed - withdrawn)}
    return Patch(target, {"metadata": {"annotations": annotations}, "data": dict.fromkeys(keys)})


def _may_be_shared_still(source: Ref, reading: Reading, searches: Sequence[Search]) -> bool:
    """A selected Secret that is missing may be about to be issued again, and an empty target takes a gateway down."""
    if source.namespace in reading.sources.unread:
        return True
    is_missing = source not in reading.sources.by_ref
    return is_missing and any(search.namespace in (ALL_NAMESPACES, source.namespace) for search in searches)
