"""All that a reconciler imports: the names here, and the toolboxes `objects`, `settings`, `certificates` and `text`.

A reconciler reads through a View and yields intents. It cannot write.
"""

from reconcilers.api.reconciler import MANAGING, READING, BaseReconciler, Reconciler, Right
from reconcilers.api.view import View
from reconcilers.model.intents import Answer, Expiry, Intent, Keep, Origin, Patch, Prune, Trust, Uses, Want
from reconcilers.model.notes import CopyNote, Finding, Note, Remark
from reconcilers.model.problems import BadInput, ClusterError, MissingKind, Problem, error, few_each, warning
from reconcilers.model.topology import Topology
from reconcilers.plan.decisions import Decision
