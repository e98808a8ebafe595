"""Puts flags, configuration and kubeconfigs together. All bad input is found here, before any request."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.core.problems import BadInput
from reconcilers.engine.config import Cluster, Config, Job, find_config, load_config, select_jobs
from reconcilers.kube.endpoint import Endpoint
from reconcilers.kube.kubeconfig import find_endpoint


class Options(Struct, frozen=True, kw_only=True):
    """The command line."""

    config: Path | None = None
    kubeconfig: Path | None = None
    context: str | None = None
    only: tuple[str, ...] = ()
    clusters: tuple[str, ...] = ()
    interval: float | None = None
    max_deletes: int | None = None
    adopt: bool = False
    dry_run: bool = False


class Setup(Struct, frozen=True):
    options: Options
    config: Config
    jobs: list[Job]
    endpoints: dict[str, Endpoint]


def prepare(options: Options) -> Setup:
    config = load_config(find_config(options.config))
    overrides = {"interval": options.interval, "max_deletes": options.max_deletes}
    config = replace(config, **{key: value for key, value in overrides.items() if value is not None})
    return Setup(options, config, select_jobs(config, options.only, options.clusters), _endpoints(config, options))


def _endpoints(config: Config, options: Options) -> dict[str, Endpoint]:
    endpoints: dict[str, Endpoint] = {}
    for name in config.topology.names:
        entry = config.clusters.get(name, Cluster())
        try:
            endpoint = find_endpoint(entry.kubeconfig or options.kubeconfig, entry.context or options.context)
        except BadInput as fault:
            raise BadInput(f"cluster {name}: {fault}" if config.clusters else str(fault)) from None
        for other, known in endpoints.items():
            if known.address == endpoint.address:
                raise BadInput(
                    f"the clusters {other} and {name} have the same server, {endpoint.address}, and would undo "
                    "each other's work: keep one entry, or give each its own context"
                )
        endpoints[name] = endpoint
    return endpoints
