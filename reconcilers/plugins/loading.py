"""Loads other people's reconcilers, from a file or from an installed package, and refuses what could not work."""

import inspect
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import MemberDescriptorType, ModuleType
from typing import TYPE_CHECKING

from reconcilers.api import Reconciler
from reconcilers.formats.files import read_file
from reconcilers.formats.text import decode_text
from reconcilers.model.names import MAX_LABEL
from reconcilers.model.problems import BadInput, Misuse
from reconcilers.model.text import shorten
from reconcilers.toolkit.forms import as_kind
from reconcilers.toolkit.hints import check_settings

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

MAX_KEY = MAX_LABEL - len("default.")  # <instance>.<key> is a label value
_LISTS = ("reads", "manages", "patches")


def from_file(path: Path) -> list[type[Reconciler]]:
    """Those that it defines. One with no key may serve as a base for others."""
    try:
        text = decode_text(read_file(path))
    except ValueError as cause:
        raise BadInput(f"--plugin: {path}: {cause}") from None
    module = ModuleType(f"reconcile_plugin_{len(sys.modules)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where annotations that are text are looked up
    with _blaming(str(path), str(path)):
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        classes = dict.fromkeys(value for value in vars(module).values() if inspect.isclass(value))
        defined = [each for each in classes if issubclass(each, Reconciler) and each.__module__ == module.__name__]
        if not (chosen := [each for each in defined if hasattr(each, "key") or not each.__subclasses__()]):
            raise Misuse("it defines no class that derives from reconcilers.api.Reconciler")
        return list(map(checked, chosen))


def from_package(offer: "EntryPoint") -> type[Reconciler]:
    with _blaming(origin_of(offer)):
        loaded = offer.load()
        if not (inspect.isclass(loaded) and issubclass(loaded, Reconciler)):
            raise Misuse("this is no class that derives from reconcilers.api.Reconciler")
    with _blaming(f"{inspect.getfile(loaded)} ({origin_of(offer)})"):
        if checked(loaded).key != offer.name:
            raise Misuse(f"its key is {loaded.key}, so its entry point must have that name too")
    return loaded


def origin_of(offer: "EntryPoint") -> str:
    return f"{offer.name} = {offer.value}, of the package {offer.dist.name if offer.dist else 'that offers it'}"


@contextmanager
def _blaming(origin: str, file: str = "") -> Iterator[None]:
    """Nothing has been read from a cluster yet, so an exception's text can be shown."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Misuse as misuse:
        raise BadInput(f"{origin}: {misuse}") from None
    except (Exception, SystemExit) as failure:
        frames = [frame for frame in traceback.extract_tb(failure.__traceback__) if frame.name == "<module>"]
        place, text = f"{frames[0].filename}:{frames[0].lineno}" if frames else origin, str(failure)
        if isinstance(failure, SyntaxError) and failure.filename:
            place, text = f"{failure.filename}:{failure.lineno}", failure.msg
        whose = "" if place == origin or place.startswith(f"{file}:") else f" ({origin})"
        raise BadInput(f"{place}: cannot load it{whose}: {type(failure).__name__}: {shorten(text, 300)}") from None


def checked(reconciler: type[Reconciler]) -> type[Reconciler]:
    try:
        _check_names(reconciler)
        _check_kinds(reconciler)
        check_settings(reconciler)
    except (Misuse, TypeError) as fault:
        raise Misuse(f"in the class {reconciler.__name__}, {fault}") from None
    return reconciler


def _check_names(reconciler: type[Reconciler]) -> None:
    for name in reconciler.__struct_fields__:
        if name in ("key", *_LISTS, "rights", "reconcile"):
            raise Misuse(f"an annotation makes {name} a setting, which it cannot be: remove that, or write ClassVar")
        if not isinstance(getattr(reconciler, name), MemberDescriptorType):
            raise Misuse(f"{name} is a setting, so give it a value in the configuration")
    key = getattr(reconciler, "key", None)
    if not (isinstance(key, str) and re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", key)):
        raise Misuse("""it needs a key of lower-case letters, digits and '-', as in key = "team-quota\"""")
    if len(key) > MAX_KEY:
        raise Misuse(f"the key is too long for the ownership label: use up to {MAX_KEY} characters")
    if reconciler.reconcile is Reconciler.reconcile:
        raise Misuse("the method reconcile is missing")


def _check_kinds(reconciler: type[Reconciler]) -> None:
    for name in _LISTS:
        if not isinstance(written := getattr(reconciler, name), list | tuple | set):
            raise Misuse(f"{name} must be a list of kinds")
        for number, kind in enumerate(written, 1):
            try:
                as_kind(kind)
            except Misuse as misuse:
                raise Misuse(f"item {number} of {name} is no kind: {misuse}") from None
    managed = sorted(set(map(as_kind, reconciler.manages)), key=str)
    for index, kind in enumerate(managed):
        if other := next(filter(kind.is_like, managed[:index]), None):  # each would prune the other's objects
            raise Misuse(f"manages has {other} and {kind}, which are the same kind: keep one")
