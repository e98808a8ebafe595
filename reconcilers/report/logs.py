"""Logs on stderr. In the loop they are the report: a line for each change and for each new problem."""

import json
import logging
import sys
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from reconcilers.engine.outcomes import Outcome, Report
from reconcilers.model.notes import AccessNote
from reconcilers.model.objects import timestamp
from reconcilers.model.problems import Problem
from reconcilers.model.text import printable
from reconcilers.plan.changes import Job
from reconcilers.report.blocks import verb
from reconcilers.report.json import change_fields, problem_fields
from reconcilers.report.outline import origin, summary

log = logging.getLogger(__name__)

MAX_GAINS = 20  # in one line. Every loss is named.


class _TextFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = timestamp(datetime.fromtimestamp(record.created, UTC))
        return f"{moment} {record.levelname.lower()} {printable(record.getMessage())}"


class _JsonFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = timestamp(datetime.fromtimestamp(record.created, UTC))
        line = {"time": moment, "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(getattr(record, "fields", {}) | line)


class _Stderr(logging.Handler):
    """Looks stderr up each time, as the progress bar swaps it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def start_logging(verbosity: int, *, as_json: bool = False) -> None:
    """Only our own loggers get a voice: those of libraries would print headers and tracebacks."""
    handler = _Stderr()
    handler.setFormatter(_JsonFormat() if as_json else _TextFormat())
    ours = logging.getLogger("reconcilers")
    ours.handlers, ours.propagate = [handler], False
    ours.setLevel(logging.DEBUG if verbosity >= 2 else logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())


class LoopLog:
    """Logs each report of the loop, less what the last one about each job has already said."""

    def __init__(self, *, verbose: bool) -> None:
        self._verbose = verbose
        self._problems: dict[Job | None, Sequence[Problem]] = {}
        self._unmade: set[tuple[Job, str]] = set()

    def run(self, report: Report, configured: Collection[Job]) -> None:
        others = set(configured) - report.jobs.keys()
        unmade = {(job, line) for job, line in self._unmade if job in others}
        for job, outcome in report.outcomes:
            line = f"{verb(outcome)} {outcome.change.ref} ({job.reconciler} on {job.cluster}){_access(outcome)}"
            if (job, line) not in self._unmade:
                log.info("%s", line, extra={"fields": change_fields(job, outcome)})
            if outcome.result != "done":
                unmade.add((job, line))
        self._unmade = unmade
        self._log_new(report.problems)
        standing = {job: said for job, said in self._problems.items() if job in others} | report.problems_by_job
        for job in (job for job, part in report.jobs.items() if not part.complete):  # it may just not have seen them
            standing[job] = list({*standing[job], *(p for p in self._problems.get(job, ()) if not p.cuts_short)})
        self._replace(standing)
        if self._verbose:
            log.info("%s", summary(report))

    def no_run(self, problems: Sequence[Problem]) -> None:
        self._log_new(problems)
        self._replace(self._problems | {None: problems})

    def left(self, cluster: str) -> None:
        message = "the cluster %s has left the fleet: what is on it stays in force, and nothing renews or revokes it"
        log.warning(message, cluster, extra={"fields": {"cluster": cluster}})

    def reloaded(self, path: Path) -> None:
        log.info("loaded the changed configuration from %s", path)

    def _replace(self, problems: dict[Job | None, Sequence[Problem]]) -> None:
        """A problem whose wording has changed is not over."""
        before, now = ({_title(p): p for said in each.values() for p in said} for each in (self._problems, problems))
        for title in sorted(before.keys() - now.keys()):
            log.info("over: %s", title, extra={"fields": problem_fields(before[title]) | {"over": True}})
        self._problems = problems

    def _log_new(self, problems: Sequence[Problem]) -> None:
        known = {problem for said in self._problems.values() for problem in said}
        for problem in problems:
            if problem not in known:
                level = logging.ERROR if problem.severity == "error" else logging.WARNING
                log.log(level, "%s: %s", _title(problem), problem.message, extra={"fields": problem_fields(problem)})


def _title(problem: Problem) -> str:
    return f"{problem.reason}{origin(problem)}{f': {problem.about}' if problem.about else ''}"


def _access(outcome: Outcome) -> str:
    notes = [note for note in outcome.change.notes if isinstance(note, AccessNote)] if outcome.result == "done" else []
    losses, gains = ([str(note) for note in notes if note.gains is gained] for gained in (False, True))
    more = [f"and {len(gains) - MAX_GAINS:,} more gains"] if len(gains) > MAX_GAINS else []
    return f": {'; '.join([*losses, *gains[:MAX_GAINS], *more])}" if notes else ""
