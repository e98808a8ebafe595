"""Parses a kubeconfig, wherever it comes from.

Nothing that it names is opened, run or contacted here. `kube/auth/kubeconfig.py` makes an endpoint of one context.
"""

from typing import Any

from reconcilers.formats.kubectl_yaml import first_document
from reconcilers.formats.text import decode_text
from reconcilers.model.objects import Obj, Redacted, dig
from reconcilers.model.text import quoted


class Kubeconfig(Redacted, frozen=True):
    """The entries are as they were written, and unchecked: a broken one does no harm unless it is used."""

    current_context: Any
    entries: dict[str, Obj]  # by "cluster", "user" or "context", and then by name


def parse_kubeconfig(content: bytes) -> Kubeconfig:
    """Raises ValueError, which quotes nothing but a name."""
    document = first_document(decode_text(content))
    if not isinstance(document, dict | None):
        raise ValueError("this is not a kubeconfig: it has no clusters and no contexts")
    entries = {what: _by_name(document, what) for what in ("cluster", "user", "context")}
    return Kubeconfig(dig(document, ["current-context"]), entries)


def _by_name(document: Any, what: str) -> Obj:
    entries = dig(document, [f"{what}s"]) or []
    if not isinstance(entries, list):
        raise ValueError(f"{what}s: this must be a list")
    found: Obj = {}
    for entry in entries:
        name = dig(entry, ["name"]) or ""
        if not isinstance(name, str):
            continue
        if name in found:
            raise ValueError(f"two {what}s are named {quoted(name)}: remove or rename one")
        found[str(name)] = dig(entry, [what])
    return found
