"""What the commands that talk to clusters do between flags and exit code. Each loads only what it needs."""

import asyncio
import sys
from contextlib import nullcontext
from itertools import chain
from typing import TYPE_CHECKING

from reconcilers.commands.looking import pass_over, read_only
from reconcilers.commands.once import run_once
from reconcilers.engine.outcomes import Report
from reconcilers.engine.previews import Planner
from reconcilers.model.names import namespace_name
from reconcilers.model.objects import Ref
from reconcilers.model.problems import Problem, in_order, parsed
from reconcilers.report.delivery import deliver, print_report, reserved
from reconcilers.report.terminal import console, progress_bar
from reconcilers.startup.event_loop import run
from reconcilers.startup.options import Options
from reconcilers.startup.setup import Setup, prepare

if TYPE_CHECKING:
    from reconcilers.explain import Explanation, Question
    from reconcilers.inventory.taking import Inventory


def once(options: Options, form: str, *, verbose: bool) -> Report:
    planner: Planner | None = None
    if options.leftovers:
        from reconcilers.inventory.pruning import plan_pruning as planner
    setup = prepare(options)
    with reserved(options.reports, setup.inputs):
        with progress_bar() as progress:
            report = run(run_once(setup, progress, planner))
        deliver(report, form, options.reports, verbose=verbose)
    return report


def loop(options: Options, listen: str | None, form: str, *, verbose: bool) -> None:
    from reconcilers.daemon.liveness import Liveness
    from reconcilers.daemon.loop import Loop
    from reconcilers.daemon.metrics import Metrics
    from reconcilers.daemon.probes import serving
    from reconcilers.report.logs import LoopLog

    def publish(report: Report) -> None:
        if form == "json":
            print_report(report, form, verbose=verbose, file=stdout)

    setup, liveness, metrics, stdout = prepare(options), Liveness(), Metrics(), sys.stdout
    with serving(listen, liveness, metrics) if listen else nullcontext():
        run(Loop(setup, LoopLog(verbose=verbose), metrics, liveness, publish).run_forever())


def inventory(options: Options, form: str, *, verbose: bool) -> bool:
    """Gives whether there was no error."""
    from reconcilers.inventory.taking import take_inventory
    from reconcilers.report.inventory import inventory_json, inventory_rows
    from reconcilers.report.text import print_rows

    async def take(setup: Setup) -> "Inventory":
        async with read_only(setup) as (setup, reach), pass_over(reach.clients, setup) as shared:
            found = await take_inventory(shared)
        return found._replace(problems=in_order((*setup.remarks, *found.problems)))

    found = run(take(prepare(options)))
    if form == "json":
        print(inventory_json(found))
    else:
        print_rows(inventory_rows(found, verbose=verbose), console())
    return all(problem.severity != "error" for problem in found.problems)


def explain(options: Options, subject: str, namespace: str | None, *, verbose: bool) -> bool:
    """Gives whether it could answer, on every cluster."""
    from reconcilers.explain import Question, State
    from reconcilers.report.explanation import explanation_rows
    from reconcilers.report.text import print_rows, problem_rows

    question = parsed("KIND/NAME", subject, Question.parse)
    if namespace:
        question = question._replace(namespace=parsed("--namespace", namespace, namespace_name))
    explanations, remarks = run(_explanations(prepare(options), question))
    print_rows(
        chain(explanation_rows(explanations, verbose=verbose), problem_rows(remarks, verbose=verbose)), console()
    )
    return all(each.state is not State.UNKNOWN for each in explanations) and all(p.severity != "error" for p in remarks)


async def _explanations(setup: Setup, question: "Question") -> tuple[list["Explanation"], list[Problem]]:
    """And what discovery has to say."""
    from reconcilers.explain import explain

    if setup.options.dumps:
        from reconcilers.clusters.offline.files import read_snapshots

        snapshots, warnings = read_snapshots(setup.options.dumps, setup.config, setup.config.jobs)
        async with pass_over(snapshots, setup) as shared:
            found = await asyncio.gather(*(explain(question, name, shared) for name in setup.scope.clusters))
        for each in found:
            jobs = {account.job for account in each.accounts}
            each.problems += (warning for warning in warnings if (warning.cluster, warning.reconciler) in jobs)
            if isinstance(each.subject, Ref) and not snapshots[each.cluster].has(each.subject.of_kind):
                each.facts.append(f"The files have no {each.subject.kind} for this cluster.")
        return found, []
    async with read_only(setup) as (setup, reach), pass_over(reach.clients, setup) as shared:
        missing = {job.cluster for job in setup.jobs} & reach.topology.missing
        found = await asyncio.gather(*(explain(question, name, shared) for name in (*setup.scope.clusters, *missing)))
    return found, setup.remarks
