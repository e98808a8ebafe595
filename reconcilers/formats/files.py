"""Reads the files that users name, with a size limit and errors that say why not."""

import errno
from collections.abc import Callable, Iterator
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
_CHUNK_BYTES = 1024 * 1024


def read_file(path: Path | int, limit: int = MAX_BYTES) -> bytes:
    """Reads a path or a descriptor. Raises ValueError with the cause, and the caller says which file it was."""
    content = bytearray()
    try:
        with open(path, "rb", closefd=isinstance(path, Path)) as file:
            while chunk := file.read(_CHUNK_BYTES):  # one read would reserve the whole limit
                content += chunk
                if len(content) > limit:
                    raise ValueError(f"it is larger than the limit of {limit >> 20} MiB")
    except FileNotFoundError:
        raise ValueError("it does not exist") from None
    except OSError as failure:
        raise ValueError(f"it cannot be read: {_why_unreadable(failure)}") from None
    return bytes(content)


def _why_unreadable(failure: OSError) -> str:
    if failure.errno == errno.EBADF:
        return "it is closed"
    return (failure.strerror or "unknown cause").lower()


def manifest_files(path: Path) -> list[Path]:
    """Gives the file at a path, or the manifests under a folder.

    A file that is passed over would cost its objects, so any doubt is a ValueError.
    """
    try:
        if not S_ISDIR(path.stat().st_mode):
            return [path]
        found = list(islice(_manifests_under(path), MAX_FILES + 1))
    except OSError as failure:
        raise ValueError(f"{failure.filename} cannot be read: {str(failure.strerror).lower()}") from None
    if not 0 < len(found) <= MAX_FILES:
        how_many = f"more than the limit of {MAX_FILES:,}" if found else "no"
        raise ValueError(f"the folder {path} has {how_many} files that end in {', '.join(SUFFIXES)}")
    return found


def _manifests_under(folder: Path) -> Iterator[Path]:
    """Hidden entries are left out: they are editors' temporary files, or the workings of a mounted ConfigMap."""
    visible = (entry for entry in folder.iterdir() if not entry.name.startswith("."))
    for entry in sorted(visible):
        if entry.is_dir():
            yield from _manifests_under(entry)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry


def read_document(path: Path, parse: Callable[[bytes], T]) -> T:
    """Reads and parses a file. Any fault is a BadInput that names the file, and the line if that is known."""
    try:
        return parse(read_file(path))
    except BadDocument as fault:
        raise BadInput(f"{path}:{fault.line}: {fault}") from None
    except ValueError as cause:
        raise BadInput(f"{path}: {cause}") from None
