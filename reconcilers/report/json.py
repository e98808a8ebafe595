"""Renders a report for programs. Fields may be added to it, but never changed or removed.

The JSON logs have the same fields for a change and for a problem.
"""

import json
from typing import Any

from reconcilers.engine.outcomes import Outcome, Report
from reconcilers.model.problems import Problem
from reconcilers.plan.changes import Job
from reconcilers.plan.fingerprint import change_id

VERSION = 1


def render_json(report: Report) -> str:
    """Gives one line of ASCII, so that no text from a cluster can act on a terminal."""
    return json.dumps(
        {
            "version": VERSION,
            "dryRun": report.dry_run,
            "plan": report.plan,
            "jobs": [job._asdict() for job in report.jobs],
            "changes": [_change_with_id(report.instance, job, outcome) for job, outcome in report.outcomes],
            "problems": [problem_fields(problem) for problem in report.problems],
            "summary": report.summary,
        }
    )


def _change_with_id(instance: str, job: Job, outcome: Outcome) -> dict[str, Any]:
    its_id = outcome.id or change_id(instance, job, outcome.change)
    return {"id": its_id, **change_fields(job, outcome)}


def change_fields(job: Job, outcome: Outcome) -> dict[str, Any]:
    change = outcome.change
    return {
        **job._asdict(),
        "action": change.action,
        "result": outcome.result,
        "apiVersion": change.ref.api_version,
        "kind": change.ref.kind,
        "namespace": change.ref.namespace or None,
        "name": change.ref.name,
        "fields": list(dict.fromkeys(edit.keys for edit in change.fields())),
        "notes": [str(note) for note in change.notes],
    }


def problem_fields(problem: Problem) -> dict[str, Any]:
    about = problem.about
    return {
        "severity": problem.severity,
        "reason": problem.reason,
        "message": problem.message,
        "cluster": problem.cluster,
        "reconciler": problem.reconciler,
        "kind": about.kind if about else None,
        "namespace": about.namespace if about and about.namespace else None,
        "name": about.name if about else None,
    }
