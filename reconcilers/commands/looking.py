"""`explain`, `inventory` and `doctor` only look. They take one pass over the clusters, or over files in their place."""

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
    """Finds the fleet, and gives the setup as it is on that fleet, with clients that cannot write."""
    gate = Gate(dry_run=True)
    async with (
        aclosing(Logins()) as logins,
        aclosing(Fleet(logins)) as fleet,
        fleet.for_run(setup.config, setup.endpoints, gate, setup.named_clusters, patient=True) as clusters,
    ):
        yield setup.on_fleet(clusters.topology, clusters.problems), clusters


def pass_over(readers: Mapping[str, Reader], setup: Setup, clusters: Sequence[str] = ()) -> aclosing[Pass]:
    """Gives a pass for an `async with`. With `clusters`, its scope has just those."""
    scope = setup.scope._replace(clusters=clusters) if clusters else setup.scope
    return aclosing(Pass(scope, setup.jobs, readers, datetime.now(UTC)))
