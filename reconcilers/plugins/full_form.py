"""Gives the engine each reconciler in the full form. What runs a plugin is loaded only if there is one."""

import inspect
from pathlib import Path

from reconcilers.api import Reconciler
from reconcilers.model.durations import AUTO
from reconcilers.model.problems import Misuse
from reconcilers.plugins.tracebacks import place_of
from reconcilers.toolkit import BaseReconciler


def in_full(reconciler: Reconciler | BaseReconciler) -> BaseReconciler:
    """Gives any reconciler in the full form. Raises ValueError if a plugin's interval or rights could not work."""
    if isinstance(reconciler, BaseReconciler):
        return reconciler
    from reconcilers.plugins.declarations import Declarations
    from reconcilers.plugins.supervised import Supervised

    try:
        if reconciler.interval != AUTO and not isinstance(reconciler.interval, float | int | None):
            raise Misuse('the default of interval is a number of seconds, or "auto"')
        return Supervised(short=reconciler, declared=Declarations.of(reconciler), interval=reconciler.interval)
    except Exception as fault:
        place = place_of(fault) or Path(inspect.getfile(type(reconciler))).name
        cause = str(fault) if isinstance(fault, Misuse) else type(fault).__name__
        raise ValueError(f"{place}: {cause}") from fault
