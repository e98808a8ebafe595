"""Has all that it takes to write a reconciler, which reads through a View and yields intents. It cannot write.

These names, as docs/api.md describes them, keep working in every later release. `plugins/` runs what is written
with them.
"""

from reconcilers.api.intents import Intent, Keep, Patch, Want, Why, error, warning
from reconcilers.api.reconciler import Reconciler
from reconcilers.api.view import View
from reconcilers.model.objects import Obj
from reconcilers.model.problems import ClusterError, Problem
from reconcilers.toolkit.rights import Right
from reconcilers.toolkit.settings import ClusterName, Duration, Namespaces, Settings

__all__ = [
    "ClusterError",
    "ClusterName",
    "Duration",
    "Intent",
    "Keep",
    "Namespaces",
    "Obj",
    "Patch",
    "Problem",
    "Reconciler",
    "Right",
    "Settings",
    "View",
    "Want",
    "Why",
    "error",
    "warning",
]
