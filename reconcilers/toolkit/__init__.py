"""The toolkit has what the built-in reconcilers share. It is internal.

The engine runs reconcilers in the full form, in which the larger built-in ones are written. Such a reconciler names
its own deletions and rights, and goes on after a failed read. `plugins/` turns the public short form into the full one.

Start with `reconciler.py` and `view.py`. A built-in reconciler may not import the layers below this one, so this module
and `objects.py`, `text.py`, `certificates.py` and `chains.py` pass on the names that it needs from there.
"""

from reconcilers.model.intents import (
    Answer,
    Configured,
    Exact,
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
from reconcilers.model.problems import (
    BadInput,
    ClusterError,
    MissingKind,
    Problem,
    error,
    few_each,
    stood_in_for,
    warning,
)
from reconcilers.model.topology import Topology
from reconcilers.plan.decisions import Decision
from reconcilers.toolkit.reconciler import BaseReconciler, Reconciler, Shipped
from reconcilers.toolkit.rights import DELETING, MANAGING, READING, Right, managing
from reconcilers.toolkit.view import View
