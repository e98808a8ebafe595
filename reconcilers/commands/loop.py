"""`reconcile` with no mode is the loop. This module starts it with its probes, and `daemon/` does the rest."""

import sys
from contextlib import nullcontext

from reconcilers.daemon.liveness import Liveness
from reconcilers.daemon.loop import Loop
from reconcilers.daemon.metrics import Metrics
from reconcilers.daemon.probes import serving
from reconcilers.engine.outcomes import Report
from reconcilers.report.delivery import print_report
from reconcilers.report.logs import LoopLog
from reconcilers.startup.event_loop import run
from reconcilers.startup.options import Options
from reconcilers.startup.setup import prepare


def run_loop(options: Options, listen: str | None, form: str, *, verbose: bool) -> None:
    """Returns when the loop is told to stop. Each run is logged, and only as JSON is its report printed too."""
    setup = prepare(options)
    liveness = Liveness()
    metrics = Metrics()
    stdout = sys.stdout  # taken before `run` redirects it

    def print_if_json(report: Report) -> None:
        if form == "json":
            print_report(report, form, verbose=verbose, file=stdout)

    loop = Loop(setup, LoopLog(verbose=verbose), metrics, liveness, print_if_json)
    with serving(listen, liveness, metrics) if listen else nullcontext():
        run(loop.run_forever())
