"""The class that a reconciler derives from. It has few names, as any other may be that of a setting."""

from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Annotated, ClassVar

from reconcilers.api.intents import Intent
from reconcilers.api.view import View
from reconcilers.model.objects import BUILT_IN
from reconcilers.toolkit.forms import AnyKind, as_kind
from reconcilers.toolkit.reconciler import Interval
from reconcilers.toolkit.rights import READING, TO_GRANT, Right, managing
from reconcilers.toolkit.settings import Clusters, Settings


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
            yield from (Right(role, (verb,)) for role, verb in TO_GRANT.get(as_kind(kind), {}).items())
