"""The full form of a reconciler, which the engine runs and the larger built-in ones are written in. It is internal.

It names its own deletions and rights, and goes on after a failed read. `plugins/` turns the short form into it.
"""

from reconcilers.model.intents import (
    Answer,
    Configured,
    Expiry,
    Grounds,
    Intent,
    Keep,
    Origin,
    Patch,
    Presentation,
    Prune,
    Suspicion,
    Takeover,
    Trust,
    Uses,
    Want,
)
from reconcilers.model.notes import CopyNote, Finding, Note, Remark
from reconcilers.model.problems import BadInput, ClusterError, MissingKind, Problem, error, few_each, warning
from reconcilers.model.topology import Topology
from reconcilers.plan.decisions import Decision
from reconcilers.toolkit.reconciler import BaseReconciler, Reconciler, Shipped
from reconcilers.toolkit.rights import MANAGING, READING, Right, managing
from reconcilers.toolkit.view import View
