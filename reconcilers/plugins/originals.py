"""Finds the object that the engine has read, for a copy of it that a plugin hands back in an intent.

The plugin may have changed its copy, even the name, so only the uid tells for sure which object it is.
"""

from itertools import chain

from reconcilers import toolkit
from reconcilers.model.objects import Obj, Redacted, Ref, dig
from reconcilers.model.problems import Misuse
from reconcilers.plugins.reads import Reads


class Original(Redacted, frozen=True):
    cluster: str
    obj: Obj


class Originals:
    def __init__(self, view: toolkit.View, reads: Reads) -> None:
        self._view = view
        self._reads = reads
        self._by_uid: dict[str, Original] = {}
        self._reads_indexed = 0  # how many reads had ended when `_by_uid` was made

    def require(self, copy: Obj, role: str) -> Original:
        """Gives the original of a copy, or raises Misuse. `role` says in the message what the copy was given as."""
        uid = dig(copy, ("metadata", "uid"))
        original = self.find(Ref.of(copy), uid) if isinstance(uid, str) else None
        if original is None:
            raise Misuse(f"{role} must be an object that the view gave, with its uid")
        return original

    def find(self, ref: Ref, uid: str) -> Original | None:
        """Looks under the name first, starting on the job's own cluster. Only if that fails is an index made."""
        observed = self._view.observed
        for cluster in chain([self._view.cluster], observed):
            live = observed[cluster].objects.get(ref)
            if live and live["metadata"]["uid"] == uid:
                return Original(cluster, live)
        if uid and self._reads_indexed != self._reads.ended:
            self._index_by_uid()
        return self._by_uid.get(uid)

    def _index_by_uid(self) -> None:
        self._reads_indexed = self._reads.ended
        self._by_uid = {}
        for cluster, observed in self._view.observed.items():
            for live in observed.objects.values():
                self._by_uid[live["metadata"]["uid"]] = Original(cluster, live)
