"""Which certificates a change adds or removes. Of anything else in a Secret, only the key's name is told."""

import base64
from collections.abc import Iterator
from functools import cache
from typing import Any

from reconcilers.formats.certificates import Certificate, find_certificates
from reconcilers.model.notes import CertificateNote, KeyNote, Note, PublicRootsNote
from reconcilers.model.objects import is_secret
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import compare, leaves
from reconcilers.plan.secrecy import PEM_CERTIFICATE


class ContentNotes:
    def __init__(self) -> None:
        self._certificates = cache(_certificates)  # one bundle goes into thousands of namespaces

    def of(self, change: Change) -> Iterator[Note]:
        secret, before, after = is_secret(change.ref), change.live or {}, change.body or {}
        if change.action == "update":
            edits = [edit for edit in change.edits if edit.path[0] != "metadata"]
        else:
            edits = [edit for key in ("data", "status") for edit in compare((key,), before.get(key), after.get(key))]
        for edit in leaves(edits):
            key, found = edit.path[-1], []
            if change.presentation.trust or not secret or key.endswith(".crt"):
                public = change.presentation.trust.public if change.presentation.trust else frozenset()
                found = self._certificates(key if secret else "", _text(edit.before), _text(edit.after), public)
            yield from found
            if secret and edit.path[0] == "data" and not found:
                yield KeyNote("+" if edit.before is None else "-" if edit.after is None else "~", key)


def _certificates(key: str, before: str, after: str, public: frozenset[str]) -> list[Note]:
    old, new = _found(before), _found(after)
    counted = {c: c.subject for c in new if c not in old and c.fingerprint in public}
    named = (
        CertificateNote(added, key, c.subject, tuple(c.names()), c.expires.date(), c.fingerprint)
        for added, these, others in ((False, old, new), (True, new, old | counted))
        for c in these
        if c not in others
    )
    return [*named, *([PublicRootsNote(tuple(counted.values()))] if counted else [])]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _found(text: str) -> dict[Certificate, None]:
    """The certificates in PEM text, or in the base64 of some."""
    try:
        content = text.encode() if PEM_CERTIFICATE in text else base64.b64decode(text)
    except ValueError:
        return {}
    return dict.fromkeys(find_certificates(content))
