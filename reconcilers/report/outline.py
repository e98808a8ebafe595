"""Arranges a report for a person: the blocks of each job, the problems, and a summary.

The wording is plain, unescaped text. `text.py` and `markdown.py` each make it safe in their own way.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from reconcilers.engine.outcomes import Outcome, Report
from reconcilers.model.problems import Problem, Severity
from reconcilers.model.text import counted, printable
from reconcilers.plan.changes import ACTIONS
from reconcilers.report.blocks import blocks
from reconcilers.report.elements import Block
from reconcilers.report.titles import PAST, name_objects

SIGNS = {"create": "+", "update": "~", "replace": "!", "delete": "-"}


class Complaint(NamedTuple):
    """A complaint shows the problems that say the same about objects of one kind."""

    severity: Severity
    title: str
    message: str


def by_job(report: Report) -> dict[str, Sequence[Outcome]]:
    """Gives the outcomes of each job that has any, by the job's heading."""
    return {f"{job.reconciler} on {job.cluster}": part.outcomes for job, part in report.jobs.items() if part.outcomes}


def sections(report: Report, *, verbose: bool) -> dict[str, list[Block]]:
    """Gives the blocks of each job that has any, by the job's heading."""
    return {heading: blocks(outcomes, verbose=verbose) for heading, outcomes in by_job(report).items()}


def complaints(problems: Iterable[Problem], *, verbose: bool) -> list[Complaint]:
    """Gathers equal problems. Errors come last, nearest to the summary."""
    equal: dict[Hashable, list[Problem]] = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: problem.severity == "error"):
        kind = problem.about.kind if problem.about else None
        equal[problem.severity, problem.message, problem_heading(problem), kind].append(problem)
    return [_complaint(group, verbose) for group in equal.values()]


def _complaint(problems: Sequence[Problem], verbose: bool) -> Complaint:
    first = problems[0]
    title = problem_heading(first)
    refs = [problem.about for problem in problems if problem.about]
    if refs:
        title += f": {name_objects(refs, every=verbose)}"
    return Complaint(first.severity, title, first.message)


def problem_heading(problem: Problem) -> str:
    """Gives a problem's reason and where it comes from, as in "Conflict (root-ca on main)"."""
    where = " on ".join(part for part in (problem.reconciler, problem.cluster) if part)
    return f"{problem.reason} ({where})" if where else problem.reason


def command_to_apply(report: Report) -> str:
    """Gives the command that applies exactly this dry run, or an empty text if there is nothing to apply."""
    has_planned = report.dry_run and any(outcome.result == "planned" for _, outcome in report.outcomes)
    return printable(report.command) if has_planned and report.plan else ""


def summary(report: Report) -> str:
    """Gives the line that counts everything, as in `Done: 3 created, 1 held, 40 unchanged, 1 warning.`"""
    counts = report.summary
    results = Counter(outcome.result for _, outcome in report.outcomes)
    parts = [_action_count(counts[action], action, report.dry_run) for action in ACTIONS if counts[action]]
    if not parts:
        parts.append("no changes")
    if results["held"]:
        parts.append(f"{results['held']:,} held")
    if results["failed"]:
        parts.append(f"{results['failed']:,} failed")
    parts.append(f"{counts['unchanged']:,} unchanged")
    if counts["errors"]:
        parts.append(counted(counts["errors"], "error"))
    if counts["warnings"]:
        parts.append(counted(counts["warnings"], "warning"))
    opening = "Dry run" if report.dry_run else "Done"
    return f"{opening}: {', '.join(parts)}."


def _action_count(number: int, action: str, dry_run: bool) -> str:
    return f"{number:,} to {action}" if dry_run else f"{number:,} {PAST[action]}"
