"""The entries of kubeconfigs, read by type, with errors that name the place and never quote a value."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from reconcilers.formats.documents import BOOLEANS
from reconcilers.formats.files import read_file
from reconcilers.formats.kubeconfigs import Kubeconfig
from reconcilers.formats.kubectl_yaml import meaning
from reconcilers.model.objects import Obj, Redacted
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, suggestion


class Entry(Redacted, frozen=True):
    """A mapping in a kubeconfig. A missing key and an empty value are the same."""

    fields: Obj
    place: str
    folder: Path | None  # None: the kubeconfig is not a local file, and may not name any

    def fault(self, message: str, key: str = "") -> BadInput:
        return BadInput(f"{self.place}: {f'{key}: ' if key else ''}{message}")

    def _value(self, key: str, shape: type, what: str) -> Any:
        if (value := self.fields.get(key)) is not None and not isinstance(value, shape):
            raise self.fault(f"this must be {what}", key)
        return value or shape()

    def text(self, key: str) -> str:
        return str(self._value(key, str, "text"))

    def flag(self, key: str) -> bool:
        text = self.text(key).lower() or "false"
        if not isinstance(value := BOOLEANS.get(text, meaning(text)), bool):
            raise self.fault("this must be true or false", key)
        return value

    def texts(self, key: str) -> list[str]:
        values = self._value(key, list, "a list")
        if not all(isinstance(value, str | None) for value in values):
            raise self.fault("this must be a list of text", key)
        return [str(value or "") for value in values]

    def child(self, key: str) -> "Entry":
        return Entry(self._value(key, dict, "a mapping"), f"{self.place}: {key}", self.folder)

    def children(self, key: str) -> list["Entry"]:
        items = self._value(key, list, "a list")
        return [Entry(item, f"{self.place}: {key}", self.folder) for item in items if isinstance(item, dict)]

    def path(self, key: str) -> Path | None:
        if not (text := self.text(key)):
            return None
        if self.folder is None:
            raise self.fault("a kubeconfig from a Secret may not name local files", key)
        return self.folder / text

    def file(self, key: str) -> bytes:
        path = self.path(key)
        try:
            return read_file(path) if path else b""
        except ValueError as cause:
            raise self.fault(f"{path}: {cause}", key) from None

    def content(self, key: str) -> bytes:
        """What is embedded under `<key>-data`, or else in the file under `key`."""
        if not (data := self.text(f"{key}-data")):
            return self.file(key)
        if self.path(key):
            raise self.fault(f"give either this or {key}-data, not both", key)
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise self.fault("this is not base64", f"{key}-data") from None


class Source(NamedTuple):
    kubeconfig: Kubeconfig
    origin: str
    folder: Path | None

    @property
    def current_context(self) -> str:
        return Entry({"current-context": self.kubeconfig.current_context}, self.origin, None).text("current-context")


def find_entry(sources: Sequence[Source], what: str, name: str) -> Entry | None:
    """The first definition of a name wins."""
    for kubeconfig, origin, folder in sources:
        if name in kubeconfig.entries[what]:
            label = f"{what} {quoted(name)}" if folder else f"the {what}"  # nothing from a Secret is quoted
            return Entry({label: kubeconfig.entries[what][name]}, origin, folder).child(label)
    return None


def require_entry(sources: Sequence[Source], what: str, name: str) -> Entry:
    if entry := find_entry(sources, what, name):
        return entry
    origins = ", ".join(source.origin for source in sources)
    if what == "context" and not name:
        raise BadInput(f"{origins}: no current-context is set: choose a context")
    if sources[0].folder is None:
        raise BadInput(f"{origins}: the chosen {what} is not defined in it")
    known = {found for source in sources for found in source.kubeconfig.entries[what]}
    raise BadInput(f"{origins}: there is no {what} named {quoted(name)}; {suggestion(name, known)}")
