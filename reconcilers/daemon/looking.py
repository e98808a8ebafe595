"""For the commands that only look: one pass over the clusters, or over the files that stand in for them."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime

from reconcilers.api.view import Reader
from reconcilers.clusters.fleet import Fleet
from reconcilers.daemon.setup import Setup
from reconcilers.engine.passes import Pass
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.client import Client
from reconcilers.kube.gate import Gate


@asynccontextmanager
async def read_only_clients(setup: Setup) -> AsyncIterator[dict[str, Client]]:
    async with (
        aclosing(Logins()) as logins,
        aclosing(Fleet(logins)) as fleet,
        fleet.clients(setup.config, setup.endpoints, Gate(dry_run=True)) as clients,
    ):
        yield clients


def pass_over(readers: Mapping[str, Reader], setup: Setup, clusters: Sequence[str] = ()) -> aclosing[Pass]:
    scope = setup.scope._replace(clusters=clusters) if clusters else setup.scope
    return aclosing(Pass(scope, setup.jobs, readers, datetime.now(UTC)))
