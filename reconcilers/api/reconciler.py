"""Defines the class that a reconciler derives from. It takes few names, so that the others are free for settings."""

from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Annotated, ClassVar

from reconcilers.api.intents import Intent
from reconcilers.api.view import View
from reconcilers.model.objects import BUILT_IN
from reconcilers.toolkit.forms import AnyKind, as_kind
from reconcilers.toolkit.reconciler import OwnInterval
from reconcilers.toolkit.rights import READING, TO_GRANT, Right, managing
from reconcilers.toolkit.settings import Clusters, Settings


class Reconciler(Settings):
    """Says what it wants on one cluster. A subclass's annotated fields are its settings."""

    key: ClassVar[str]  # its section of the configuration, and its name in the ownership label
    reads: ClassVar[Sequence[AnyKind]] = ()
    manages: ClassVar[Sequence[AnyKind]] = ()  # it owns objects of these kinds, and those that it does not name go
    patches: ClassVar[Sequence[AnyKind]] = ()

    clusters: Annotated[Clusters | None, "Names, or a selector. Default: every cluster."] = None
    interval: OwnInterval = None

    def reconcile(self, view: View) -> AsyncIterator[Intent]:
        """Reads through the view, and yields intents. Write it as an `async def`."""
        raise NotImplementedError

    def rights(self) -> Iterable[Right]:
        """Gives the rights that the three lists call for. Override it to need fewer, or to read another cluster."""
        for kind in self.reads:
            yield Right(kind, READING)
        for kind in self.manages:
            yield Right(kind, managing(as_kind(kind)))
        for kind in self.patches:
            yield Right(kind, (*READING, "patch"))
            if _may_have_status(kind):
                yield Right(kind, ("patch",), status=True)
        for kind in (*self.manages, *self.patches):
            for role_kind, verb in TO_GRANT.get(as_kind(kind), {}).items():
                yield Right(role_kind, (verb,))


def _may_have_status(kind: AnyKind) -> bool:
    """Rights are worked out with no cluster to ask, so a kind that we do not know is taken to have the subresource."""
    known = BUILT_IN.get(as_kind(kind))
    return known is None or bool(known.has_status)
