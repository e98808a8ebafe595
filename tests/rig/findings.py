"""Picks out of a plan or a report what a test asserts on."""

from reconcilers.plan import fingerprint as fingerprints
from reconcilers.plan.changes import Job


def actions(plan):
    return sorted((change.action, change.ref.path) for change in plan.changes if not change.held)


def fingerprint(changes, cluster="main"):
    job = Job(cluster, "test")
    return fingerprints.fingerprint((fingerprints.change_id("default", job, c), c) for c in changes if not c.held)


def reasons(plan):
    return sorted(problem.reason for problem in set(plan.problems))


def results(report):
    return {str(outcome.change.ref): (outcome.change.action, outcome.result) for _, outcome in report.outcomes}


def blamed(report):
    return [(problem.reason, str(problem.about) if problem.about else None) for problem in report.problems]


def notes(report, title):
    return [str(note) for _, o in report.outcomes if str(o.change.ref) == title for note in o.change.notes]


def messages(report, reason):
    return [problem.message for problem in report.problems if problem.reason == reason]
