"""Loads other people's reconcilers, from a file or from an installed package, and refuses what could not work.

`config/catalog.py` calls this before the configuration is decoded, as a plugin's class says which settings it has.
"""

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
from reconcilers.model.objects import Kind
from reconcilers.model.problems import BadInput, Misuse
from reconcilers.model.text import shorten
from reconcilers.toolkit.forms import as_kind
from reconcilers.toolkit.hints import check_settings

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

MAX_KEY = MAX_LABEL - len("default.")  # <instance>.<key> is a label value
_KEY_FORM = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KIND_LISTS = ("reads", "manages", "patches")
_NEVER_SETTINGS = ("key", *_KIND_LISTS, "rights", "reconcile")


def from_file(path: Path) -> list[type[Reconciler]]:
    """Runs a file, and gives the reconcilers that it defines. Raises BadInput."""
    try:
        text = decode_text(read_file(path))
    except ValueError as cause:
        raise BadInput(f"--plugin: {path}: {cause}") from None
    module = ModuleType(f"reconcile_plugin_{len(sys.modules)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where annotations that are text are looked up
    with _blaming(origin=str(path), file=str(path)):
        code = compile(text, path, "exec", dont_inherit=True)
        exec(code, vars(module))
        defined = _reconcilers_in(module)
        if not defined:
            raise Misuse("it defines no class that derives from reconcilers.api.Reconciler")
        return list(map(checked, defined))


def _reconcilers_in(module: ModuleType) -> list[type[Reconciler]]:
    """Leaves out those that the module only imports, and those that have no key and serve as a base for others."""
    classes = dict.fromkeys(value for value in vars(module).values() if inspect.isclass(value))
    found = []
    for candidate in classes:
        if not issubclass(candidate, Reconciler) or candidate.__module__ != module.__name__:
            continue
        is_only_a_base = not hasattr(candidate, "key") and candidate.__subclasses__()
        if not is_only_a_base:
            found.append(candidate)
    return found


def from_package(offer: "EntryPoint") -> type[Reconciler]:
    """Imports the reconciler that an installed package offers. Raises BadInput."""
    with _blaming(origin_of(offer)):
        loaded = offer.load()
        if not (inspect.isclass(loaded) and issubclass(loaded, Reconciler)):
            raise Misuse("this is no class that derives from reconcilers.api.Reconciler")
    with _blaming(f"{inspect.getfile(loaded)} ({origin_of(offer)})"):
        if checked(loaded).key != offer.name:
            raise Misuse(f"its key is {loaded.key}, so its entry point must have that name too")
    return loaded


def origin_of(offer: "EntryPoint") -> str:
    """Gives the words by which a message names an entry point."""
    package = offer.dist.name if offer.dist else "that offers it"
    return f"{offer.name} = {offer.value}, of the package {package}"


@contextmanager
def _blaming(origin: str, file: str = "") -> Iterator[None]:
    """Turns whatever a plugin's code raises into BadInput that names its origin, and sends its prints to stderr."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Misuse as misuse:
        raise BadInput(f"{origin}: {misuse}") from None
    except (Exception, SystemExit) as failure:
        raise BadInput(_cannot_load(failure, origin, file)) from None


def _cannot_load(failure: BaseException, origin: str, file: str) -> str:
    """Gives the message for a failure. Nothing has been read from a cluster yet, so its text can be shown."""
    if isinstance(failure, SyntaxError) and failure.filename:
        place = f"{failure.filename}:{failure.lineno}"
        text = failure.msg
    else:
        place = _top_level_line(failure) or origin
        text = str(failure)
    place_tells_origin = place == origin or place.startswith(f"{file}:")
    whose = "" if place_tells_origin else f" ({origin})"
    return f"{place}: cannot load it{whose}: {type(failure).__name__}: {shorten(text, 300)}"


def _top_level_line(failure: BaseException) -> str:
    """Gives the statement that was running in the outermost module being loaded. It is empty if none was."""
    for frame in traceback.extract_tb(failure.__traceback__):
        if frame.name == "<module>":
            return f"{frame.filename}:{frame.lineno}"
    return ""


def checked(reconciler: type[Reconciler]) -> type[Reconciler]:
    """Gives the class back, or raises Misuse if it could not work."""
    try:
        _check_names_of_settings(reconciler)
        _check_key(reconciler)
        if reconciler.reconcile is Reconciler.reconcile:
            raise Misuse("the method reconcile is missing")
        for name in _KIND_LISTS:
            _check_kind_list(name, getattr(reconciler, name))
        _check_one_version_each(set(map(as_kind, reconciler.manages)))
        check_settings(reconciler)
    except (Misuse, TypeError) as fault:
        raise Misuse(f"in the class {reconciler.__name__}, {fault}") from None
    return reconciler


def _check_names_of_settings(reconciler: type[Reconciler]) -> None:
    for name in reconciler.__struct_fields__:
        if name in _NEVER_SETTINGS:
            raise Misuse(f"an annotation makes {name} a setting, which it cannot be: remove that, or write ClassVar")
        is_hidden_by_a_class_attribute = not isinstance(getattr(reconciler, name), MemberDescriptorType)
        if is_hidden_by_a_class_attribute:
            raise Misuse(f"{name} is a setting, so give it a value in the configuration")


def _check_key(reconciler: type[Reconciler]) -> None:
    key = getattr(reconciler, "key", None)
    if not isinstance(key, str) or not re.fullmatch(_KEY_FORM, key):
        raise Misuse("""it needs a key of lower-case letters, digits and '-', as in key = "team-quota\"""")
    if len(key) > MAX_KEY:
        raise Misuse(f"the key is too long for the ownership label: use up to {MAX_KEY} characters")


def _check_kind_list(name: str, written: object) -> None:
    if not isinstance(written, list | tuple | set):
        raise Misuse(f"{name} must be a list of kinds")
    for number, kind in enumerate(written, 1):
        try:
            as_kind(kind)
        except Misuse as misuse:
            raise Misuse(f"item {number} of {name} is no kind: {misuse}") from None


def _check_one_version_each(managed: set[Kind]) -> None:
    """Of two versions of one kind, each would prune the other's objects."""
    kinds = sorted(managed, key=str)
    for index, kind in enumerate(kinds):
        for earlier in kinds[:index]:
            if kind.is_like(earlier):
                raise Misuse(f"manages has {earlier} and {kind}, which are the same kind: keep one")
