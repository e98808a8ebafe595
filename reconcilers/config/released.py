"""Declares the settings under the key `released`, which names the objects that are handed over to another tool."""

import re
from collections.abc import Iterable
from typing import Annotated

from reconcilers.model.patterns import Pattern
from reconcilers.model.text import quoted
from reconcilers.toolkit.settings import ClusterName, From, NamespacePattern, Settings


def _kind(text: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]*", text):
        raise ValueError(f"{quoted(text)} is not a kind: write it as in the object's manifest, such as ConfigMap")
    return text


def _name(text: str) -> str:
    if not text.strip() or "/" in text:
        raise ValueError(f"{quoted(text)} is not a name or a pattern: a namespace goes under the key namespace")
    return text


class Released(Settings):
    """Objects that lose our marks, and are then neither created, changed nor deleted."""

    kind: Annotated[str, From(str, _kind), "As in its manifest."]
    name: Annotated[str, From(str, _name), "A name or a pattern."]
    namespace: Annotated[NamespacePattern | None, "A name or a pattern. Omitted: cluster-scoped objects."] = None
    cluster: Annotated[ClusterName | None, "Default: every cluster."] = None

    @property
    def pattern(self) -> Pattern:
        return self.kind, self.namespace or "", self.name

    def near_miss(self, kinds: Iterable[str]) -> str:
        """Gives the kind that was probably meant, if the entry has its plural or its name in another case, or else "".

        Such an entry would match nothing, and nobody would be told.
        """
        meant = [kind for kind in kinds if _resembles(self.kind, kind)]
        if not meant or self.kind in meant:
            return ""
        return meant[0]


def _resembles(written: str, kind: str) -> bool:
    singular = kind.lower()
    return written.lower() in (singular, f"{singular}s", f"{singular}es")
