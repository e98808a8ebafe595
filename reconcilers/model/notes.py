"""Notes say what a change means. They stay data until they are shown.

A note whose sign is "-" is about something that is taken away, and is never folded out of sight.
"""

from datetime import date
from typing import Literal, NamedTuple

from reconcilers.model.text import counted, shorten, some

Sign = Literal["+", "-", "~", " "]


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
        verbs = f"{', '.join(self.verbs)} on " if any(self.verbs) else ""
        named = f" named {self.target.name}" if self.target.name else ""
        where = f" in namespace {self.namespace}" if self.namespace else ""
        return f"{self.subject} {'gains' if self.gains else 'loses'} {verbs}{self.target.resource}{named}{where}"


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
        key, hosts = f"{self.key}: " if self.key else "", f", for {some(self.hosts, 20)}" if self.hosts else ""
        which = f"{shorten(self.subject, 200)}{hosts}, expires {self.expires}, SHA-256 {self.fingerprint}"
        return f"{key}{'adds' if self.added else 'removes'} certificate {which}"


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
        return f"{self.key}: {'added' if self.sign == '+' else 'removed' if self.sign == '-' else 'changed'}"


class OwnerNote(NamedTuple):
    gained: bool
    kind: str
    name: str
    among_others: bool = False
    sign: Sign = " "

    def __str__(self) -> str:
        others = ", once its other owners are gone too" if self.among_others else ""
        return f"will {'be' if self.gained else 'no longer be'} deleted along with {self.kind} {self.name}{others}"


class CopyNote(NamedTuple):
    """Changes that have it are shown together, with how far they reach."""

    source: str
    sign: Sign = " "

    def __str__(self) -> str:
        return f"copies {self.source}"


class Finding(NamedTuple):
    """Something was amiss with the object. Each that has one is named, however many there are."""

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
