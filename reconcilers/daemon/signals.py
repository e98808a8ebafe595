"""A signal stops the loop or a run: writes under way are finished, reads are dropped, and nothing new is sent."""

import asyncio
import logging
import os
import signal

log = logging.getLogger(__name__)


def stop_on_signals() -> asyncio.Event:
    """Gives an event that the first SIGTERM or SIGINT sets. A second ends the process at once, which is safe too."""
    stop = asyncio.Event()

    def handle(number: int) -> None:
        if stop.is_set():
            os._exit(128 + number)
        log.debug("stopping once the writes under way are finished")
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, handle, number)
    return stop
