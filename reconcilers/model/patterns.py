"""A set of objects that is given by kind, and by patterns for the namespace and the name."""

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
        """`perhaps` are in it too, but not in `surely`."""
        entries = list(entries)
        self._surely = RefPatterns(entries) if perhaps else None
        self.kinds: set[str] = set()
        self._exact: set[Pattern] = set()
        self._wild: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for kind, namespace, name in (*entries, *perhaps):
            self.kinds.add(kind)
            if _WILDCARD.search(namespace + name):
                self._wild[kind].append((namespace, name))
            else:
                self._exact.add((kind, namespace, name))

    @property
    def surely(self) -> "RefPatterns":
        return self._surely or self

    def __contains__(self, ref: object) -> bool:
        if not isinstance(ref, Ref) or ref.kind not in self.kinds:
            return False
        return ref[1:] in self._exact or any(
            bool(namespace) == bool(ref.namespace)
            and fnmatchcase(ref.namespace, namespace)
            and fnmatchcase(ref.name, name)
            for namespace, name in self._wild[ref.kind]
        )
