"""The class that a reconciler derives from. It has few names, as any other may be that of a setting."""

from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, ClassVar

from reconcilers.api.intents import Intent
from reconcilers.api.view import View
from reconcilers.model.objects import BUILT_IN, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, Kind
from reconcilers.toolkit.forms import AnyKind, as_kind
from reconcilers.toolkit.reconciler import READING, Interval, managing
from reconcilers.toolkit.settings import Clusters, Settings

# The server lets nobody give away rights that they lack, unless they may escalate or bind.
_TO_GRANT: dict[Kind, dict[Kind, str]] = {
    ROLE: {ROLE: "escalate"},
    CLUSTER_ROLE: {CLUSTER_ROLE: "escalate"},
    ROLE_BINDING: {ROLE: "bind", CLUSTER_ROLE: "bind"},
    CLUSTER_ROLE_BINDING: {CLUSTER_ROLE: "bind"},
}


@dataclass(frozen=True, slots=True)
class Right:
    """`reconcile manifests` grants these, `reconcile doctor` checks them, and a reconciler can do no more."""

    kind: AnyKind
    verbs: Collection[str]
    _: KW_ONLY
    namespace: str = ""  # empty: all
    name: str = ""  # empty: any
    status: bool = False  # it is for the status alone
    cluster: str | None = None  # None: the one being reconciled


class Reconciler(Settings):
    """Says what it wants on one cluster. A subclass's annotated fields are its settings."""

    key: ClassVar[str]  # its section of the configuration, and its name in the ownership label
    reads: ClassVar[Sequence[AnyKind]] = ()
    manages: ClassVar[Sequence[AnyKind]] = ()  # it owns objects of these kinds, and those that it does not name go
    patches: ClassVar[Sequence[AnyKind]] = ()

    clusters: Annotated[Clusters | None, "Names, or a selector. Default: every cluster."] = None
    interval: Interval = None

    def reconcile(self, view: View) -> AsyncIterator[Intent]:
        """Write it as an `async def` that yields."""
        raise NotImplementedError

    def rights(self) -> Iterable[Right]:
        """Override it to need fewer than the three lists give, or to read another cluster."""
        yield from (Right(kind, READING) for kind in self.reads)
        yield from (Right(kind, managing(as_kind(kind))) for kind in self.manages)
        for kind in self.patches:
            yield Right(kind, (*READING, "patch"))
            if not (known := BUILT_IN.get(as_kind(kind))) or known.has_status:
                yield Right(kind, ("patch",), status=True)
        for kind in (*self.manages, *self.patches):
            yield from (Right(role, (verb,)) for role, verb in _TO_GRANT.get(as_kind(kind), {}).items())
