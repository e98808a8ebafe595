"""`reconcile prune` is a single run, whose plans come from the inventory and not from the reconcilers."""

from reconcilers.commands.once import run_and_report
from reconcilers.engine.outcomes import Report
from reconcilers.inventory.pruning import plan_pruning
from reconcilers.startup.options import Options


def prune_and_report(options: Options, form: str, *, verbose: bool) -> Report:
    return run_and_report(options, form, verbose=verbose, planner=plan_pruning)
