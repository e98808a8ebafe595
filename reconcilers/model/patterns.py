"""Describes a set of objects, such as the released ones, by kind and by patterns for the namespace and the name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from reconcilers.model.objects import Ref

Pattern = tuple[str, str, str]  # kind, namespace and name

_WILDCARD = re.compile(r"[*?\[]")


class RefPatterns:
    """An empty namespace stands for cluster-scoped objects, which no other pattern matches."""

    def __init__(self, entries: Iterable[Pattern] = (), perhaps: Sequence[Pattern] = ()) -> None:
        """The patterns in `perhaps` belong to the set too, but `surely` leaves them out."""
        entries = list(entries)
        self._surely = RefPatterns(entries) if perhaps else None
        self.kinds: set[str] = set()
        self._exact: set[Pattern] = set()
        self._with_wildcards: dict[str, list[tuple[str, str]]] = defaultdict(list)  # namespaces and names, by kind
        for kind, namespace, name in (*entries, *perhaps):
            self.kinds.add(kind)
            if _WILDCARD.search(namespace + name):
                self._with_wildcards[kind].append((namespace, name))
            else:
                self._exact.add((kind, namespace, name))

    @property
    def surely(self) -> "RefPatterns":
        return self._surely or self

    def __contains__(self, ref: object) -> bool:
        if not isinstance(ref, Ref) or ref.kind not in self.kinds:
            return False
        if (ref.kind, ref.namespace, ref.name) in self._exact:
            return True
        for namespace, name in self._with_wildcards[ref.kind]:
            has_same_scope = bool(namespace) == bool(ref.namespace)
            if has_same_scope and fnmatchcase(ref.namespace, namespace) and fnmatchcase(ref.name, name):
                return True
        return False
