"""Reads the files that users name, with a size limit and errors that say why not."""

import errno
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from stat import S_ISDIR
from typing import TypeVar

from reconcilers.formats.manifests import SUFFIXES
from reconcilers.formats.text import BadDocument
from reconcilers.model.problems import BadInput

T = TypeVar("T")

MAX_BYTES = 8 * 1024 * 1024
MAX_FILES = 1000


def read_file(path: Path | int, limit: int = MAX_BYTES) -> bytes:
    """Takes a descriptor too. Raises ValueError with the cause, and the caller says which file it was."""
    content = bytearray()
    try:
        with open(path, "rb", closefd=isinstance(path, Path)) as file:
            for chunk in iter(partial(file.read, 1 << 20), b""):  # one read would reserve the whole limit
                content += chunk
                if len(content) > limit:
                    raise ValueError(f"it is larger than the limit of {limit >> 20} MiB")
    except FileNotFoundError:
        raise ValueError("it does not exist") from None
    except OSError as failure:
        cause = "it is closed" if failure.errno == errno.EBADF else (failure.strerror or "unknown cause").lower()
        raise ValueError(f"it cannot be read: {cause}") from None
    return bytes(content)


def manifest_files(path: Path) -> list[Path]:
    """A file, or those under a folder. One that is passed over would cost its objects, so any doubt is a ValueError."""
    try:
        found = list(islice(_under(path), MAX_FILES + 1)) if S_ISDIR(path.stat().st_mode) else [path]
    except OSError as failure:
        raise ValueError(f"{failure.filename} cannot be read: {str(failure.strerror).lower()}") from None
    if not 0 < len(found) <= MAX_FILES:
        how_many = f"more than the limit of {MAX_FILES:,}" if found else "no"
        raise ValueError(f"the folder {path} has {how_many} files that end in {', '.join(SUFFIXES)}")
    return found


def _under(folder: Path) -> Iterator[Path]:
    """Hidden entries are editors' leftovers, or the workings of a mounted ConfigMap."""
    for entry in sorted(entry for entry in folder.iterdir() if not entry.name.startswith(".")):
        if entry.is_dir():
            yield from _under(entry)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry


def read_document(path: Path, parse: Callable[[bytes], T]) -> T:
    try:
        return parse(read_file(path))
    except BadDocument as fault:
        raise BadInput(f"{path}:{fault.line}: {fault}") from None
    except ValueError as cause:
        raise BadInput(f"{path}: {cause}") from None
