"""One run and then the end: `--once`, `prune`, or a dry run against clusters or files."""

from contextlib import aclosing

from msgspec.structs import replace

from reconcilers.clusters.fleet import Fleet
from reconcilers.daemon.lease import Leadership
from reconcilers.daemon.setup import Setup
from reconcilers.daemon.signals import stop_on_signals
from reconcilers.engine.applying import Progress
from reconcilers.engine.outcomes import Report
from reconcilers.engine.run import Planner, Run
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import error


async def run_once(setup: Setup, progress: Progress | None = None, planner: Planner | None = None) -> Report:
    options = setup.options
    report = await (_on_files(setup) if options.dumps else _on_clusters(setup, progress or Progress(), planner))
    return replace(report, allowed=options.allowed, command=options.command_for(report.plan))


async def _on_files(setup: Setup) -> Report:
    from reconcilers.clusters.offline import read_snapshots

    snapshots, warnings = read_snapshots(setup.options.dumps, setup.config, setup.jobs)
    report = await Run(setup.scope, Gate(dry_run=True)).preview(snapshots)
    return replace(report, remarks=[*report.remarks, *warnings])


async def _on_clusters(setup: Setup, progress: Progress, planner: Planner | None) -> Report:
    options, stop, logins = setup.options, stop_on_signals(), Logins(progress.make_way)
    async with aclosing(logins), aclosing(Fleet(logins)) as fleet, aclosing(Leadership(logins)) as leadership:
        gate = Gate(options.dry_run, stop, leadership.holds)
        run = Run(setup.scope, gate, progress)
        if not options.dry_run:
            await leadership.follow(setup)
        async with fleet.clients(setup.config, setup.endpoints, gate) as clients:
            if options.dry_run:
                report = await run.preview(clients, planner)
            elif not await leadership.wait(setup.config.timeout, gate):
                report = Report(False, remarks=list(filter(None, [leadership.obstacle])))
            elif planner or options.expect_plan or options.reviewed:
                report = await run.apply_once(clients, planner)
            else:
                report = await run.settle(clients)
    interrupted = [error("Interrupted", "told to stop before the end: run it again to finish")] if stop.is_set() else []
    return replace(report, remarks=[*report.remarks, *interrupted])
