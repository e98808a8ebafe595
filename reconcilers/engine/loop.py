"""The two ways to run: once, or again and again until told to stop."""

import random
import time
from collections.abc import Callable

from reconcilers.core.changes import Report
from reconcilers.core.problems import error
from reconcilers.engine.applying import Progress
from reconcilers.engine.fleet import Fleet
from reconcilers.engine.run import Run
from reconcilers.engine.setup import Setup
from reconcilers.engine.stopping import stop_on_signals
from reconcilers.kube.gate import Gate

JITTER = 0.1


async def run_once(setup: Setup, progress: Progress) -> Report:
    gate = Gate(dry_run=setup.options.dry_run, stop=stop_on_signals())
    async with Fleet() as fleet:
        report = await Run(setup, fleet, gate, progress).settle()
    if gate.stop.is_set():
        report.problems.append(error("Interrupted", "told to stop before the end: run it again to finish"))
    return report


async def run_forever(setup: Setup, publish: Callable[[Report], None]) -> None:
    gate = Gate(dry_run=False, stop=stop_on_signals())
    async with Fleet() as fleet:
        while not gate.stop.is_set():
            started = time.monotonic()
            publish(await Run(setup, fleet, gate, Progress()).settle())
            await gate.pause(rest(setup.config.interval, time.monotonic() - started))


def rest(interval: float, elapsed: float) -> float:
    """The pause before the next run. Jitter only shortens it, so that no change waits longer than promised.

    After a run that overran there is still a short pause, to let the server breathe.
    """
    return max(interval * random.uniform(1 - JITTER, 1) - elapsed, interval * JITTER)
