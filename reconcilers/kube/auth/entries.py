"""Finds the clusters, users and contexts of kubeconfigs, and reads their fields by type.

`kubeconfig.py` and `users.py` say what the fields mean. An error names the place, and never quotes a value.
"""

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


class Section(Redacted, frozen=True):
    """A section is a mapping in a kubeconfig, such as a user or its `exec`. A missing key counts as an empty value."""

    fields: Obj
    place: str
    folder: Path | None  # where its relative paths start, if the kubeconfig is a local file

    @property
    def is_local(self) -> bool:
        """Tells whether the kubeconfig is a local file. One from a Secret is not trusted, and may not name any."""
        return self.folder is not None

    def fault(self, message: str, key: str = "") -> BadInput:
        place = f"{self.place}: {key}" if key else self.place
        return BadInput(f"{place}: {message}")

    def text(self, key: str) -> str:
        return str(self._value(key, str, "text"))

    def flag(self, key: str) -> bool:
        text = self.text(key).lower() or "false"
        value = BOOLEANS.get(text, meaning(text))
        if not isinstance(value, bool):
            raise self.fault("this must be true or false", key)
        return value

    def texts(self, key: str) -> list[str]:
        values = self._value(key, list, "a list")
        if not all(isinstance(value, str | None) for value in values):
            raise self.fault("this must be a list of text", key)
        return [str(value or "") for value in values]

    def child(self, key: str) -> "Section":
        return Section(self._value(key, dict, "a mapping"), f"{self.place}: {key}", self.folder)

    def children(self, key: str) -> list["Section"]:
        items = self._value(key, list, "a list")
        return [Section(item, f"{self.place}: {key}", self.folder) for item in items if isinstance(item, dict)]

    def path(self, key: str) -> Path | None:
        text = self.text(key)
        if not text:
            return None
        if self.folder is None:
            raise self.fault("a kubeconfig from a Secret may not name local files", key)
        return self.folder / text

    def file(self, key: str) -> bytes:
        """Reads the file that a key names, and gives no bytes if it names none."""
        path = self.path(key)
        if not path:
            return b""
        try:
            return read_file(path)
        except ValueError as cause:
            raise self.fault(f"{path}: {cause}", key) from None

    def content(self, key: str) -> bytes:
        """Gives what is embedded under `<key>-data`, or else the content of the file under `key`."""
        data = self.text(f"{key}-data")
        if not data:
            return self.file(key)
        if self.path(key):
            raise self.fault(f"give either this or {key}-data, not both", key)
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise self.fault("this is not base64", f"{key}-data") from None

    def _value(self, key: str, expected: type, in_words: str) -> Any:
        """Gives the value under a key, or an empty one of the expected type."""
        value = self.fields.get(key)
        if value is not None and not isinstance(value, expected):
            raise self.fault(f"this must be {in_words}", key)
        return value or expected()


class LoadedKubeconfig(NamedTuple):
    """This is a parsed kubeconfig, with where it came from."""

    kubeconfig: Kubeconfig
    origin: str  # names the file or the Secret in messages
    folder: Path | None  # where its relative paths start, if it is a local file


def current_context(kubeconfigs: Sequence[LoadedKubeconfig]) -> str:
    """Gives the first current-context that is set, or empty text."""
    for kubeconfig, origin, folder in kubeconfigs:
        top_level = Section({"current-context": kubeconfig.current_context}, origin, folder)
        if name := top_level.text("current-context"):
            return name
    return ""


def find_entry(kubeconfigs: Sequence[LoadedKubeconfig], what: str, name: str) -> Section | None:
    """Finds a cluster, a user or a context by its name. The first kubeconfig that defines the name wins."""
    for kubeconfig, origin, folder in kubeconfigs:
        entries = kubeconfig.entries[what]
        if name in entries:
            label = f"{what} {quoted(name)}" if folder else f"the {what}"  # nothing from a Secret is quoted
            return Section({label: entries[name]}, origin, folder).child(label)
    return None


def require_entry(kubeconfigs: Sequence[LoadedKubeconfig], what: str, name: str) -> Section:
    if entry := find_entry(kubeconfigs, what, name):
        return entry
    origins = ", ".join(loaded.origin for loaded in kubeconfigs)
    if what == "context" and not name:
        raise BadInput(f"{origins}: no current-context is set: choose a context")
    is_from_secret = kubeconfigs[0].folder is None
    if is_from_secret:
        raise BadInput(f"{origins}: the chosen {what} is not defined in it")
    known: set[str] = set()
    for loaded in kubeconfigs:
        known.update(loaded.kubeconfig.entries[what])
    raise BadInput(f"{origins}: there is no {what} named {quoted(name)}; {suggestion(name, known)}")
