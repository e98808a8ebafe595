"""Arranges a report for a person, for text and Markdown alike. The wording is plain, unescaped text."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from reconcilers.engine.outcomes import Outcome, Report
from reconcilers.model.problems import Problem, Severity
from reconcilers.model.text import counted, printable
from reconcilers.plan.changes import ACTIONS
from reconcilers.report.blocks import PAST, Block, blocks, name_objects

SIGNS = {"create": "+", "update": "~", "replace": "!", "delete": "-"}


class Complaint(NamedTuple):
    """Problems that are shown together."""

    severity: Severity
    title: str
    message: str


def by_job(report: Report) -> dict[str, Sequence[Outcome]]:
    return {f"{job.reconciler} on {job.cluster}": part.outcomes for job, part in report.jobs.items() if part.outcomes}


def sections(report: Report, *, verbose: bool) -> dict[str, list[Block]]:
    return {heading: blocks(outcomes, verbose=verbose) for heading, outcomes in by_job(report).items()}


def complaints(problems: Iterable[Problem], *, verbose: bool) -> list[Complaint]:
    """Errors come last, nearest to the summary."""
    equal: dict[Hashable, list[Problem]] = defaultdict(list)
    for p in sorted(problems, key=lambda problem: problem.severity == "error"):
        equal[p.severity, p.reason, p.message, origin(p), p.about and p.about.kind].append(p)
    shown = []
    for group in equal.values():
        first, refs = group[0], [problem.about for problem in group if problem.about]
        about = f": {name_objects(refs, every=verbose)}" if refs else ""
        shown.append(Complaint(first.severity, f"{first.reason}{origin(first)}{about}", first.message))
    return shown


def origin(problem: Problem) -> str:
    where = " on ".join(part for part in (problem.reconciler, problem.cluster) if part)
    return f" ({where})" if where else ""


def hint(report: Report) -> str:
    """The command that applies exactly this dry run, if it has anything to apply."""
    planned = report.dry_run and any(outcome.result == "planned" for _, outcome in report.outcomes)
    return printable(report.command) if planned else ""


def summary(report: Report) -> str:
    counts = report.summary
    parts = [f"{counts[a]:,} {f'to {a}' if report.dry_run else PAST[a]}" for a in ACTIONS if counts[a]] or [
        "no changes"
    ]
    for result in ("held", "failed"):
        if number := sum(outcome.result == result for _, outcome in report.outcomes):
            parts.append(f"{number:,} {result}")
    parts.append(f"{counts['unchanged']:,} unchanged")
    parts += [counted(number, severity) for severity in ("error", "warning") if (number := counts[f"{severity}s"])]
    return f"{'Dry run' if report.dry_run else 'Done'}: {', '.join(parts)}."
