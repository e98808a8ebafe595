"""Replaces stdout and stderr with streams that cannot crash the program.

A full disk, a closed stream or `| head` is named once, in a warning. Every command loads this module at its start, so
it imports next to nothing.
"""

import errno
import io
import os
import sys
from types import TracebackType
from typing import Any, Self

_STDOUT = 1
_STDERR = 2
_CAUSES = {errno.EBADF: "it is closed", errno.EPIPE: "its reader has left"}


class _ForgivingFile(io.FileIO):
    """This file drops what it cannot write, and remembers why."""

    fault = 0  # the error number of the last write, or 0 if that went well

    def write(self, data: Any) -> int:
        try:
            written = super().write(data)
        except OSError as failure:
            self._note_fault(failure.errno or errno.EIO)
            return len(data)
        self.fault = 0
        return written

    def _note_fault(self, fault: int) -> None:
        is_new = fault != self.fault
        self.fault = fault
        if is_new and self.fileno() == _STDOUT:
            import logging

            cause = _CAUSES.get(fault) or os.strerror(fault).lower()
            logging.getLogger(__name__).warning("cannot write to stdout: %s", cause)


class Streams:
    """Puts the streams in place. If output that matters was lost, it turns exit code 0 into 1 at the end."""

    def __init__(self) -> None:
        self.output_matters = True

    def __enter__(self) -> Self:
        _occupy_closed_streams()
        self._stdout = _ForgivingFile(_STDOUT, "w", closefd=False)
        stderr = _ForgivingFile(_STDERR, "w", closefd=False)
        sys.stdout = _text_stream(self._stdout)
        sys.stderr = _text_stream(stderr)
        return self

    def __exit__(self, kind: object, end: BaseException | None, trace: TracebackType | None) -> None:
        sys.stdout.flush()
        succeeded = end is None or (isinstance(end, SystemExit) and not end.code)
        is_output_lost = self._stdout.fault not in (0, errno.EPIPE)  # a reader may always leave early
        if succeeded and self.output_matters and is_output_lost:
            sys.exit(1)


def _occupy_closed_streams() -> None:
    """The next socket would take a closed stream's number. Opened the wrong way round, it still fails when used."""
    for stream, wrong_mode in ((sys.stdin, os.O_WRONLY), (sys.stdout, os.O_RDONLY), (sys.stderr, os.O_RDONLY)):
        if stream is None:
            os.open(os.devnull, wrong_mode)


def _text_stream(file: _ForgivingFile) -> io.TextIOWrapper:
    """Gives a stream that escapes what it cannot encode, as a name from a cluster may not fit the locale."""
    encoding = sys.__stdout__.encoding if sys.__stdout__ else None
    return io.TextIOWrapper(io.BufferedWriter(file), encoding, "backslashreplace", line_buffering=True)
