"""Arranges a report for a person: what is equal is shown once. The wording is plain, unescaped text."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from reconcilers.core.changes import ACTIONS, Action, Change, Report
from reconcilers.core.objects import Ref
from reconcilers.core.problems import Problem, Severity
from reconcilers.core.text import counted, some
from reconcilers.report.fields import Line, field_lines

_PAST = {"create": "created", "update": "updated", "replace": "replaced", "delete": "deleted"}


class Block(NamedTuple):
    """Changes that are shown together."""

    action: Action
    title: str
    lines: Sequence[Line]


class Complaint(NamedTuple):
    """Problems that are shown together."""

    severity: Severity
    title: str
    message: str


def sections(report: Report, *, verbose: bool) -> dict[str, list[Block]]:
    """The blocks under a heading for each reconciler and cluster."""
    jobs: dict[str, list[Change]] = defaultdict(list)
    for change in report.changes:
        jobs[f"{change.reconciler} on {change.cluster}"].append(change)
    return {heading: _blocks(changes, verbose) for heading, changes in jobs.items()}


def _blocks(changes: Iterable[Change], verbose: bool) -> list[Block]:
    equal: dict[tuple[Hashable, tuple[Line, ...]], list[Change]] = defaultdict(list)
    for change in changes:
        lines = tuple(field_lines(change, verbose=verbose))
        equal[(change.action, change.result, change.ref._replace(namespace="")), lines].append(change)
    blocks = []
    for (_, lines), group in equal.items():
        first = group[0]
        objects = _objects([change.ref for change in group], every=verbose or first.action == "delete")
        blocks.append(Block(first.action, f"{verb(first)} {objects}", lines))
    return sorted(blocks, key=lambda block: ACTIONS.index(block.action))


def verb(change: Change) -> str:
    if change.result == "planned":
        return change.action
    return _PAST[change.action] if change.result == "done" else f"{change.action} ({change.result})"


def _objects(refs: Sequence[Ref], *, every: bool) -> str:
    """Names objects that differ only in their namespace."""
    if len(refs) == 1:
        return str(refs[0])
    namespaces = [ref.namespace for ref in refs]
    which = ", ".join(namespaces) if every else some(namespaces)
    return f"{refs[0].kind} {refs[0].name} in {counted(len(refs), 'namespace')}: {which}"


def complaints(report: Report, *, verbose: bool) -> list[Complaint]:
    """Errors come last, nearest to the summary."""
    equal: dict[Hashable, list[Problem]] = defaultdict(list)
    for p in sorted(report.problems, key=lambda problem: problem.severity == "error"):
        equal[p.severity, p.reason, p.message, origin(p), p.about and p.about._replace(namespace="")].append(p)
    shown = []
    for group in equal.values():
        first, refs = group[0], [problem.about for problem in group if problem.about]
        about = f": {_objects(refs, every=verbose)}" if refs else ""
        shown.append(Complaint(first.severity, f"{first.reason}{origin(first)}{about}", first.message))
    return shown


def origin(problem: Problem) -> str:
    where = " on ".join(part for part in (problem.reconciler, problem.cluster) if part)
    return f" ({where})" if where else ""


def summary(report: Report) -> str:
    counts = report.summary
    parts = [
        f"{counts[action]:,} {f'to {action}' if report.dry_run else _PAST[action]}"
        for action in ACTIONS
        if counts[action]
    ] or ["no changes"]
    for result in ("held", "failed"):
        if number := sum(change.result == result for change in report.changes):
            parts.append(f"{number:,} {result}")
    parts.append(f"{counts['unchanged']:,} unchanged")
    parts += [counted(counts[f"{severity}s"], severity) for severity in ("error", "warning") if counts[f"{severity}s"]]
    return f"{'Dry run' if report.dry_run else 'Done'}: {', '.join(parts)}."
