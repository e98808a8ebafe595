"""`reconcile --once` and the dry runs make one run, on clusters or on files, and report it. `prune` builds on this."""

import asyncio
from collections.abc import Awaitable, Mapping
from contextlib import aclosing, suppress

from msgspec.structs import replace

from reconcilers.clusters.fleet import Fleet
from reconcilers.daemon.lease import Leadership
from reconcilers.daemon.signals import stop_on_signals
from reconcilers.engine.applying import Progress
from reconcilers.engine.outcomes import JobReport, Report
from reconcilers.engine.previews import Planner, apply_once, preview
from reconcilers.engine.scheduling import Run
from reconcilers.inventory.strays import all_strays
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import Problem, Stopped, error
from reconcilers.model.queries import Reader
from reconcilers.report.delivery import deliver, reserved
from reconcilers.report.terminal import progress_bar
from reconcilers.startup.event_loop import run
from reconcilers.startup.options import Options
from reconcilers.startup.setup import Setup, prepare


def run_and_report(options: Options, form: str, *, verbose: bool, planner: Planner | None = None) -> Report:
    """Makes the run, and puts its report on stdout and into the files of `--report`."""
    setup = prepare(options)
    with reserved(options.reports, setup.input_files):
        with progress_bar() as progress:
            report = run(run_once(setup, progress, planner))
        deliver(report, form, options.reports, verbose=verbose)
    return report


async def run_once(setup: Setup, progress: Progress | None = None, planner: Planner | None = None) -> Report:
    """Makes the run, and gives its report without printing it."""
    options = setup.options
    if options.dumps:
        from reconcilers.commands.offline import preview_on_files

        report = await preview_on_files(setup)
    else:
        report = await _on_clusters(setup, progress or Progress(), planner)
    return replace(report, allowed=options.allowed, command=options.command_for(report.plan))


async def _on_clusters(setup: Setup, progress: Progress, planner: Planner | None) -> Report:
    dry_run = setup.options.dry_run
    stop = stop_on_signals()
    logins = Logins(progress.make_way)
    async with aclosing(logins), aclosing(Fleet(logins)) as fleet, aclosing(Leadership(logins)) as leadership:
        gate = Gate(dry_run, stop, leadership.is_leader)
        if dry_run or await _become_leader(leadership, setup, gate):
            report = await _run_once_or_twice(setup, fleet, gate, progress, planner)
        else:
            obstacle = leadership.obstacle
            report = Report(dry_run, remarks=[obstacle] if obstacle else [])

    remarks = list(report.remarks)
    if stop.is_set():
        remarks.append(error("Interrupted", "told to stop before the end: run it again to finish"))
    return replace(report, remarks=remarks)


async def _become_leader(leadership: Leadership, setup: Setup, gate: Gate) -> bool:
    await leadership.follow(setup)
    return await leadership.wait(setup.config.timeout, gate)


async def _run_once_or_twice(
    setup: Setup, fleet: Fleet, gate: Gate, progress: Progress, planner: Planner | None
) -> Report:
    """An entry that is late to say which cluster it is counts only from the next run on, so that takes a second run."""
    report = Report(gate.dry_run)
    with suppress(Stopped):  # during discovery
        report = await _run(setup, fleet, gate, progress, planner)
        if fleet.has_learned and not gate.is_shut:
            second = await _run(setup, fleet, gate, progress, planner)
            report = _joined(report, second)
    return report


async def _run(setup: Setup, fleet: Fleet, gate: Gate, progress: Progress, planner: Planner | None) -> Report:
    """In a run of one pass all jobs wait for each other anyway, so discovery waits for every entry too."""
    one_pass = bool(gate.dry_run or planner or setup.options.expect_plan or setup.options.reviewed)
    async with fleet.for_run(setup.config, setup.endpoints, gate, setup.named_clusters, patient=one_pass) as clusters:
        setup = setup.on_fleet(clusters.topology, clusters.problems)
        work: Awaitable[Report]
        if gate.dry_run:
            work = preview(setup.scope, gate, clusters.clients, planner)
        elif one_pass:
            work = apply_once(setup.scope, gate, clusters.clients, progress, planner)
        else:
            work = Run(setup.scope, gate, progress).settle(clusters.clients)
        if planner:  # prune deletes the strays
            report = await work
        else:
            report = await _with_strays(work, setup, gate, clusters.clients_apart())
    return replace(report, remarks=[*setup.remarks, *report.remarks])


async def _with_strays(work: Awaitable[Report], setup: Setup, gate: Gate, readers: Mapping[str, Reader]) -> Report:
    """Looks for strays while the jobs work, and adds their errors to the report."""

    async def search() -> list[Problem]:
        try:
            return await gate.unless_stopped(all_strays(setup.scope, readers))
        except Stopped:
            return []

    report, strays = await asyncio.gather(work, search())
    return replace(report, remarks=[*report.remarks, *strays])


def _joined(first: Report, second: Report) -> Report:
    """Reports what both runs did, and what the second left undone."""
    jobs = dict(second.jobs)
    for job, earlier in first.jobs.items():
        done = [outcome for outcome in earlier.outcomes if outcome.result == "done"]
        if not done:
            continue
        problems_of_changes = [problem for problem in earlier.problems if problem.of_change]
        later = jobs.get(job, JobReport())
        jobs[job] = replace(
            later,
            outcomes=[*done, *later.outcomes],
            problems=[*problems_of_changes, *later.problems],
            unchanged=max(later.unchanged - len(done), 0),
        )
    return replace(second, jobs=jobs)
