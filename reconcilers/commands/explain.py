"""`reconcile explain` has `explain/` answer one question for each cluster, and prints the explanations."""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from reconcilers.commands.looking import pass_over, read_only
from reconcilers.engine.passes import Pass
from reconcilers.explain import Explanation, Question, State, explain
from reconcilers.model.names import namespace_name
from reconcilers.model.objects import Ref
from reconcilers.model.problems import Problem, parsed
from reconcilers.report.explanation import explanation_rows
from reconcilers.report.terminal import console
from reconcilers.report.text import print_rows, problem_rows
from reconcilers.startup.event_loop import run
from reconcilers.startup.options import Options
from reconcilers.startup.setup import Setup, prepare


class _Result(NamedTuple):
    explanations: Sequence[Explanation]  # one for each cluster
    remarks: Sequence[Problem] = ()  # what discovery has to say

    @property
    def is_complete(self) -> bool:
        all_known = all(explanation.state is not State.UNKNOWN for explanation in self.explanations)
        return all_known and all(remark.severity != "error" for remark in self.remarks)


def report_explanations(options: Options, subject: str, namespace: str | None, *, verbose: bool) -> bool:
    """Prints the explanations, and tells whether the question could be answered on every cluster."""
    question = _parse_question(subject, namespace)
    setup = prepare(options)
    result = run(_on_files(setup, question) if options.dumps else _on_clusters(setup, question))
    rows = chain(explanation_rows(result.explanations, verbose=verbose), problem_rows(result.remarks, verbose=verbose))
    print_rows(rows, console())
    return result.is_complete


def _parse_question(subject: str, namespace: str | None) -> Question:
    question = parsed("KIND/NAME", subject, Question.parse)
    if not namespace:
        return question
    return question._replace(namespace=parsed("--namespace", namespace, namespace_name))


async def _on_clusters(setup: Setup, question: Question) -> _Result:
    async with read_only(setup) as (setup, clusters), pass_over(clusters.clients, setup) as shared:
        missing = {job.cluster for job in setup.jobs} & clusters.topology.missing
        explanations = await _explain_on_each((*setup.scope.clusters, *missing), question, shared)
    return _Result(explanations, setup.remarks)


async def _on_files(setup: Setup, question: Question) -> _Result:
    from reconcilers.clusters.offline.files import not_in_files, read_dumps, snapshots_for

    config = setup.config
    snapshots = snapshots_for(read_dumps(setup.options.dumps, config.topology), config, config.jobs)
    warnings = list(not_in_files(snapshots, config, config.jobs))
    async with pass_over(snapshots, setup) as shared:
        explanations = await _explain_on_each(setup.scope.clusters, question, shared)
    for explanation in explanations:
        jobs = {account.job for account in explanation.accounts}
        explanation.problems += [warning for warning in warnings if (warning.cluster, warning.reconciler) in jobs]
        subject = explanation.subject
        if isinstance(subject, Ref) and not snapshots[explanation.cluster].has(subject.of_kind):
            explanation.facts.append(f"The files have no {subject.kind} for this cluster.")
    return _Result(explanations)


async def _explain_on_each(clusters: Iterable[str], question: Question, shared: Pass) -> list[Explanation]:
    return await asyncio.gather(*(explain(question, cluster, shared) for cluster in clusters))
