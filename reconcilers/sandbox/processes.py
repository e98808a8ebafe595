"""Starts the control plane's programs so that they cannot outlive us, and finds ports for them."""

import ctypes
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_ports_given: set[int] = set()


def free_port() -> int:
    """Gives an unused port, and never the same one twice, as the kernel may offer it again before it is bound."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port: int = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def spawn(command: Sequence[str | Path], log: Path) -> subprocess.Popen[bytes]:
    """Starts a program. On Linux the kernel kills it when the calling thread ends, even by SIGKILL."""
    libc = ctypes.CDLL(None)

    def in_child() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        if sys.platform == "linux":
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    with log.open("ab") as output:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={},  # etcd takes settings from variables, and Go would use a proxy
            start_new_session=True,  # so that Ctrl-C reaches us alone, and we stop things in order
            preexec_fn=in_child,
        )


def interrupt_on_termination() -> None:
    """Makes SIGTERM and a closed terminal unwind the stack as Ctrl-C does, so that everything is cleaned up."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Delays Ctrl-C and the like. They would cut a clean-up short, and in the middle of a fork Python loses them."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
