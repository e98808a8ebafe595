"""Notes say what a change means. A plan attaches them to its changes, and they stay data until a report shows them.

A note whose sign is "-" is about something that is taken away, and is never folded out of sight.
"""

from datetime import date
from typing import Literal, NamedTuple

from reconcilers.model.text import counted, shorten, some

Sign = Literal["+", "-", "~", " "]

_DONE_TO_KEY = {"+": "added", "-": "removed"}


class Target(NamedTuple):
    resource: str
    name: str = ""


class AccessNote(NamedTuple):
    gains: bool
    subject: str
    verbs: tuple[str, ...]  # one empty verb if the role was not read
    target: Target
    namespace: str

    @property
    def sign(self) -> Sign:
        return "+" if self.gains else "-"

    def __str__(self) -> str:
        action = "gains" if self.gains else "loses"
        verbs = f"{', '.join(self.verbs)} on " if any(self.verbs) else ""
        named = f" named {self.target.name}" if self.target.name else ""
        where = f" in namespace {self.namespace}" if self.namespace else ""
        return f"{self.subject} {action} {verbs}{self.target.resource}{named}{where}"


class CertificateNote(NamedTuple):
    added: bool
    key: str  # only in a Secret
    subject: str
    hosts: tuple[str, ...]
    expires: date
    fingerprint: str

    @property
    def sign(self) -> Sign:
        return "+" if self.added else "-"

    def __str__(self) -> str:
        key = f"{self.key}: " if self.key else ""
        action = "adds" if self.added else "removes"
        hosts = f", for {some(self.hosts, 20)}" if self.hosts else ""
        which = f"{shorten(self.subject, 200)}{hosts}, expires {self.expires}, SHA-256 {self.fingerprint}"
        return f"{key}{action} certificate {which}"


class PublicRootsNote(NamedTuple):
    subjects: tuple[str, ...]
    sign: Sign = "+"

    def __str__(self) -> str:
        which = f": {'; '.join(self.subjects)}" if len(self.subjects) <= 3 else ""
        return f"adds {counted(len(self.subjects), 'public root')}{which}"


class KeyNote(NamedTuple):
    sign: Sign
    key: str

    def __str__(self) -> str:
        return f"{self.key}: {_DONE_TO_KEY.get(self.sign, 'changed')}"


class OwnerNote(NamedTuple):
    gained: bool
    kind: str
    name: str
    among_others: bool = False
    sign: Sign = " "

    def __str__(self) -> str:
        others = ", once its other owners are gone too" if self.among_others else ""
        will_be = "will be" if self.gained else "will no longer be"
        return f"{will_be} deleted along with {self.kind} {self.name}{others}"


class CopyNote(NamedTuple):
    """Changes that copy the same source are shown together, with how far they reach."""

    source: str
    sign: Sign = " "

    def __str__(self) -> str:
        return f"copies {self.source}"


class Finding(NamedTuple):
    """Something was wrong with the object. A report names each object with a finding, however many there are."""

    text: str
    sign: Sign = "~"

    def __str__(self) -> str:
        return self.text


class Remark(NamedTuple):
    text: str
    sign: Sign = " "

    def __str__(self) -> str:
        return self.text


Note = AccessNote | CertificateNote | PublicRootsNote | KeyNote | OwnerNote | CopyNote | Finding | Remark
