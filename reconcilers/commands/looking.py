"""For the commands that only look: one pass over the clusters, or over the files that stand in for them."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime

from reconcilers.clusters.fleet import Fleet, RunClusters
from reconcilers.engine.passes import Pass
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.gate import Gate
from reconcilers.model.queries import Reader
from reconcilers.startup.setup import Setup


@asynccontextmanager
async def read_only(setup: Setup) -> AsyncIterator[tuple[Setup, RunClusters]]:
    """Gives the setup as it is on the fleet that was found."""
    async with (
        aclosing(Logins()) as logins,
        aclosing(Fleet(logins)) as fleet,
        fleet.for_run(setup.config, setup.endpoints, Gate(dry_run=True), setup.named, patient=True) as reach,
    ):
        yield setup.on(reach.topology, reach.problems), reach


def pass_over(readers: Mapping[str, Reader], setup: Setup, clusters: Sequence[str] = ()) -> aclosing[Pass]:
    scope = setup.scope._replace(clusters=clusters) if clusters else setup.scope
    return aclosing(Pass(scope, setup.jobs, readers, datetime.now(UTC)))
