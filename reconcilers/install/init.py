"""`reconcile init` writes a first configuration and the files that it names, never over an existing file."""

import os
import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.reading import DEFAULT_FILE
from reconcilers.model.problems import BadInput
from reconcilers.toolkit import Shipped

SECTION = "section.yaml"  # in a starter's folder


def write_configuration(path: Path, names: Sequence[str]) -> Iterator[str]:
    """Writes a configuration for these reconcilers, or with no names the full example. Gives the lines to print."""
    chosen = RECONCILERS.named(names)
    if os.path.lexists(path):
        raise BadInput(f"{path} already exists, and is left as it is: name another file with --config")
    if chosen:
        yield from _write_starters(path, chosen)
    else:
        yield from _write_example(path)


def _write_example(path: Path) -> Iterator[str]:
    example = files(__package__).joinpath("config.example.yaml")  # the package carries a link to the real one
    _write_all({path: example.read_bytes()})
    yield f"Wrote {path}, with every reconciler. Keep those that you need, then try: {_dry_run_command(path)}"
    yield f"For a short file with just those, use: reconcile init NAME... The names are {', '.join(RECONCILERS)}."


def _write_starters(path: Path, chosen: Mapping[str, type]) -> Iterator[str]:
    """Writes a section for each reconciler, and beside the configuration the files that those sections name."""
    text = "# `reconcile init` with no name writes an example with every key.\ninterval: auto\nreconcilers:\n"
    beside: dict[Path, bytes] = {}
    for name, reconciler in chosen.items():
        summary = (reconciler.__doc__ or name).strip().splitlines()[0]
        text += f"  # {summary}\n  {name}:\n"
        if issubclass(reconciler, Shipped) and reconciler.starter:
            section = (reconciler.starter / SECTION).read_text(encoding="utf-8")
            text += textwrap.indent(section, "    ")
            beside |= _starter_files(reconciler.starter, path.parent)
    if path in beside:
        raise BadInput(f"{path} is the name of a starter file: name another file with --config")

    existing = [file for file in beside if os.path.lexists(file)]
    missing = {file: content for file, content in beside.items() if file not in existing}
    contents = {path: text.encode(), **missing}
    _write_all(contents)
    for file in existing:
        yield f"{file} exists already, and is used as it is."
    yield f"Wrote {', '.join(map(str, contents))}. Edit what you need, then try: {_dry_run_command(path)}"


def _starter_files(starter: Path, destination: Path) -> dict[Path, bytes]:
    """Gives the contents of a starter's files other than its section, by the path that each is to get."""
    sources = [file for file in sorted(starter.rglob("*.yaml")) if file != starter / SECTION]
    return {destination / file.relative_to(starter): file.read_bytes() for file in sources}


def _dry_run_command(path: Path) -> str:
    words = ["reconcile", "--dry-run"]
    if path != DEFAULT_FILE:
        words += ["-c", str(path)]
    return shlex.join(words)


def _write_all(contents: Mapping[Path, bytes]) -> None:
    """Writes all the files or none, as half a file would pass for a configuration and block the next try.

    The folder of the first file must exist. Those of the others are made if need be.
    """
    made: list[Path] = []
    for position, (path, content) in enumerate(contents.items()):
        try:
            if position > 0 and not path.parent.is_dir():
                path.parent.mkdir()
                made.append(path.parent)
            path.touch(exist_ok=False)
            made.append(path)
            path.write_bytes(content)
        except OSError as failure:
            _remove_all(made)
            raise BadInput(f"cannot write {path}: {failure.strerror}") from None


def _remove_all(made: Sequence[Path]) -> None:
    for path in reversed(made):
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()
