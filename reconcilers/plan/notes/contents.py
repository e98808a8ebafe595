"""Works out the notes that say which certificates a change adds or removes.

Of anything else in a Secret, a note tells only the name of the key.
"""

import base64
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from reconcilers.model.notes import CertificateNote, KeyNote, Note, PublicRootsNote, Sign
from reconcilers.model.objects import is_secret
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import Edit, compare, leaves
from reconcilers.plan.secrecy import PEM_CERTIFICATE

if TYPE_CHECKING:
    from reconcilers.formats.certificates import Certificate


class ContentNotes:
    """Gives the notes for the changes of one plan."""

    def __init__(self) -> None:
        self._certificate_notes = cache(_certificate_notes)  # one bundle goes into thousands of namespaces

    def of(self, change: Change) -> Iterator[Note]:
        in_secret = is_secret(change.ref)
        trust = change.presentation.trust
        public_roots = trust.public if trust else frozenset()
        for edit in leaves(content_edits(change)):
            key = edit.path[-1]
            notes: list[Note] = []
            may_show_certificates = trust or not in_secret or key.endswith(".crt")
            if may_show_certificates:
                shown_key = key if in_secret else ""
                notes = self._certificate_notes(shown_key, _text(edit.before), _text(edit.after), public_roots)
            if notes:
                yield from notes
            elif in_secret and edit.path[0] == "data":
                yield KeyNote(_sign_of(edit), key)


def content_edits(change: Change) -> list[Edit]:
    """Gives an update's edits outside the metadata. For any other change, it compares the data and the status."""
    if change.action == "update":
        return [edit for edit in change.edits if edit.path[0] != "metadata"]
    before = change.live or {}
    after = change.body or {}
    edits: list[Edit] = []
    for field in ("data", "status"):
        edits += compare((field,), before.get(field), after.get(field))
    return edits


def _sign_of(edit: Edit) -> Sign:
    if edit.before is None:
        return "+"
    if edit.after is None:
        return "-"
    return "~"


def _certificate_notes(key: str, before: str, after: str, public_roots: frozenset[str]) -> list[Note]:
    """Gives a note for each certificate that goes or comes, except that the public roots that come share one."""
    old = certificates_in(before)
    new = certificates_in(after)
    notes: list[Note] = [_note_on(certificate, key, added=False) for certificate in old if certificate not in new]
    public_subjects = []
    for certificate in new:
        if certificate in old:
            continue
        if certificate.fingerprint in public_roots:
            public_subjects.append(certificate.subject)
        else:
            notes.append(_note_on(certificate, key, added=True))
    if public_subjects:
        notes.append(PublicRootsNote(tuple(public_subjects)))
    return notes


def _note_on(certificate: "Certificate", key: str, *, added: bool) -> CertificateNote:
    return CertificateNote(
        added=added,
        key=key,
        subject=certificate.subject,
        hosts=tuple(certificate.names()),
        expires=certificate.expires.date(),
        fingerprint=certificate.fingerprint,
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def certificates_in(text: str) -> dict["Certificate", None]:
    """Gives the certificates in PEM text or in the base64 of some, each once and in their order."""
    from reconcilers.formats.certificates import find_certificates  # loading cryptography is a tenth of a short run

    try:
        content = text.encode() if PEM_CERTIFICATE in text else base64.b64decode(text)
    except ValueError:
        return {}
    return dict.fromkeys(find_certificates(content))
