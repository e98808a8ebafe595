"""`reconcile init`: writes a first configuration, never over an existing file."""

import os
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import DEFAULT_FILE
from reconcilers.model.problems import BadInput
from reconcilers.toolkit import Shipped

SECTION = "section.yaml"  # in a starter's folder


def write_configuration(path: Path, names: Sequence[str]) -> Iterator[str]:
    """With no names, the full example, which the package carries as a link to the real one. Gives what to tell."""
    chosen = RECONCILERS.named(names)
    if os.path.lexists(path):
        raise BadInput(f"{path} already exists, and is left as it is: name another file with --config")
    dry_run = shlex.join(("reconcile", "--dry-run", *(("-c", str(path)) if path != DEFAULT_FILE else ())))
    if not chosen:
        _write_all({path: files(__package__).joinpath("config.example.yaml").read_bytes()})
        yield f"Wrote {path}, with every reconciler. Keep those that you need, then try: {dry_run}"
        yield f"For a short file with just those, use: reconcile init NAME... The names are {', '.join(RECONCILERS)}."
        return

    text, beside = "# `reconcile init` with no name writes an example with every key.\nreconcilers:\n", {}
    for name, reconciler in chosen.items():
        folder = reconciler.starter if issubclass(reconciler, Shipped) else None
        section = (folder / SECTION).read_text(encoding="utf-8") if folder else ""
        summary = (reconciler.__doc__ or name).strip().splitlines()[0]
        text += f"  # {summary}\n  {name}:\n{textwrap.indent(section, '    ')}"
        for file in sorted(folder.rglob("*.yaml")) if folder else ():
            if folder and file != folder / SECTION:
                beside[path.parent / file.relative_to(folder)] = file.read_bytes()
    if path in beside:
        raise BadInput(f"{path} is the name of a starter file: name another file with --config")
    there = [file for file in beside if os.path.lexists(file)]
    new = {path: text.encode()} | {file: content for file, content in beside.items() if file not in there}
    _write_all(new)
    yield from (f"{file} exists already, and is used as it is." for file in there)
    yield f"Wrote {', '.join(map(str, new))}. Edit what you need, then try: {dry_run}"


def _write_all(contents: dict[Path, bytes]) -> None:
    """Or none: half a file would pass for a configuration, and block the next try. The first's folder must exist."""
    made: list[Path] = []
    try:
        for path, content in contents.items():
            if made and not path.parent.is_dir():
                path.parent.mkdir()
                made.append(path.parent)
            path.touch(exist_ok=False)
            made.append(path)
            path.write_bytes(content)
    except OSError as failure:
        for each in reversed(made):
            with suppress(OSError):
                each.rmdir() if each.is_dir() else each.unlink()
        raise BadInput(f"cannot write {path}: {failure.strerror}") from None
