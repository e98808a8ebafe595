"""One run and then the end: `--once`, `prune`, or a dry run against clusters or files."""

from contextlib import aclosing, suppress

from msgspec.structs import replace

from reconcilers.clusters.fleet import Fleet
from reconcilers.daemon.lease import Leadership
from reconcilers.daemon.signals import stop_on_signals
from reconcilers.engine.applying import Progress
from reconcilers.engine.outcomes import JobReport, Report
from reconcilers.engine.previews import Planner, apply_once, preview
from reconcilers.engine.scheduling import Run
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import Stopped, error
from reconcilers.startup.setup import Setup


async def run_once(setup: Setup, progress: Progress | None = None, planner: Planner | None = None) -> Report:
    options = setup.options
    report = await (_on_files(setup) if options.dumps else _on_clusters(setup, progress or Progress(), planner))
    return replace(report, allowed=options.allowed, command=options.command_for(report.plan))


async def _on_files(setup: Setup) -> Report:
    from reconcilers.clusters.offline.files import read_snapshots

    snapshots, warnings = read_snapshots(setup.options.dumps, setup.config, setup.jobs)
    report = await preview(setup.scope, Gate(dry_run=True), snapshots)
    return replace(report, remarks=[*setup.unmatched, *report.remarks, *warnings])


async def _on_clusters(setup: Setup, progress: Progress, planner: Planner | None) -> Report:
    options, stop, logins = setup.options, stop_on_signals(), Logins(progress.make_way)
    async with aclosing(logins), aclosing(Fleet(logins)) as fleet, aclosing(Leadership(logins)) as leadership:
        gate = Gate(options.dry_run, stop, leadership.holds)
        report = Report(options.dry_run)
        if not options.dry_run:
            await leadership.follow(setup)
        if options.dry_run or await leadership.wait(setup.config.timeout, gate):
            with suppress(Stopped):  # during discovery
                report = await _run(setup, fleet, gate, progress, planner)
                if fleet.has_learned and not gate.is_shut:  # there is no next run in which that could count
                    report = _joined(report, await _run(setup, fleet, gate, progress, planner))
        elif leadership.obstacle:
            report = Report(False, remarks=[leadership.obstacle])
    interrupted = [error("Interrupted", "told to stop before the end: run it again to finish")] if stop.is_set() else []
    return replace(report, remarks=[*report.remarks, *interrupted])


async def _run(setup: Setup, fleet: Fleet, gate: Gate, progress: Progress, planner: Planner | None) -> Report:
    """Where all jobs wait for each other anyway, discovery waits for every entry too."""
    one_pass = bool(gate.dry_run or planner or setup.options.expect_plan or setup.options.reviewed)
    async with fleet.for_run(setup.config, setup.endpoints, gate, setup.named, patient=one_pass) as reach:
        setup = setup.on(reach.topology, reach.problems)
        if gate.dry_run:
            report = await preview(setup.scope, gate, reach.clients, planner)
        elif one_pass:
            report = await apply_once(setup.scope, gate, reach.clients, progress, planner)
        else:
            report = await Run(setup.scope, gate, progress).settle(reach.clients)
    return replace(report, remarks=[*setup.remarks, *report.remarks])


def _joined(first: Report, second: Report) -> Report:
    """What both runs did, and what the second left undone."""
    jobs = dict(second.jobs)
    for job, part in first.jobs.items():
        if done := [outcome for outcome in part.outcomes if outcome.result == "done"]:
            later = jobs.get(job, JobReport())
            notices = [problem for problem in part.problems if problem.of_change]
            jobs[job] = replace(
                later,
                outcomes=[*done, *later.outcomes],
                problems=[*notices, *later.problems],
                unchanged=max(later.unchanged - len(done), 0),
            )
    return replace(second, jobs=jobs)
