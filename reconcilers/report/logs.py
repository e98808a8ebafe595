"""Writes the logs, on stderr. In the loop they are the report: a line for each change and for each new problem."""

import json
import logging
import sys
from collections.abc import Collection, Mapping, Sequence, Set
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from reconcilers.engine.outcomes import Outcome, Report
from reconcilers.model.notes import AccessNote
from reconcilers.model.objects import timestamp
from reconcilers.model.problems import Problem
from reconcilers.model.text import printable, without_varying_words
from reconcilers.plan.changes import Job
from reconcilers.report.json import change_fields, problem_fields
from reconcilers.report.outline import problem_heading, summary
from reconcilers.report.titles import verb

log = logging.getLogger(__name__)

MAX_GAINS = 20  # in one line. Every loss is named.
_QUOTING_A_SERVER = ("ReadFailed", "WriteFailed", "Unreachable", "DiscoveryFailed")

_ProblemsByJob = Mapping[Job | None, Sequence[Problem]]  # Those under None come from no job.


class _TextFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{_time_of(record)} {record.levelname.lower()} {printable(record.getMessage())}"


class _JsonFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time_of(record), "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(getattr(record, "fields", {}) | line)


def _time_of(record: logging.LogRecord) -> str:
    return timestamp(datetime.fromtimestamp(record.created, UTC))


class _Stderr(logging.Handler):
    """Looks stderr up each time, as the progress bar swaps it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def start_logging(verbosity: int, *, as_json: bool = False) -> None:
    """Lets only our own loggers write, as those of libraries would print headers and tracebacks."""
    handler = _Stderr()
    handler.setFormatter(_JsonFormat() if as_json else _TextFormat())
    ours = logging.getLogger("reconcilers")
    ours.handlers = [handler]
    ours.propagate = False
    ours.setLevel(logging.DEBUG if verbosity >= 2 else logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())


class LoopLog:
    """Logs each report of the loop, leaving out what the last one about each job has already said."""

    def __init__(self, *, verbose: bool) -> None:
        self._verbose = verbose
        self._standing: _ProblemsByJob = {}  # the problems that have been logged, and are not over
        self._unmade: set[tuple[Job, str]] = set()  # the lines of changes that have been logged, and were not made

    def run(self, report: Report, configured: Collection[Job]) -> None:
        """Logs one run. What was said of a configured job that took no part in it still stands."""
        absent = set(configured) - report.jobs.keys()
        self._log_changes(report, absent)
        self._log_new(report.problems)
        self._update_standing(self._standing_after(report, absent))
        if self._verbose:
            log.info("%s", summary(report))

    def no_run(self, problems: Sequence[Problem]) -> None:
        """Logs the problems that kept a run from starting."""
        self._log_new(problems)
        self._update_standing({**self._standing, None: problems})

    def left(self, cluster: str) -> None:
        message = "the cluster %s has left the fleet: what is on it stays in force, and nothing renews or revokes it"
        log.warning(message, cluster, extra={"fields": {"cluster": cluster}})

    def reloaded(self, path: Path) -> None:
        log.info("loaded the changed configuration from %s", path)

    def _log_changes(self, report: Report, absent: Set[Job]) -> None:
        unmade = {(job, line) for job, line in self._unmade if job in absent}
        for job, outcome in report.outcomes:
            line = _change_line(job, outcome)
            if (job, line) not in self._unmade:
                log.info("%s", line, extra={"fields": change_fields(job, outcome)})
            if outcome.result != "done":
                unmade.add((job, line))
        self._unmade = unmade

    def _log_new(self, problems: Sequence[Problem]) -> None:
        known = set(map(_gist, chain.from_iterable(self._standing.values())))
        for problem in problems:
            if _gist(problem) not in known:
                level = logging.ERROR if problem.severity == "error" else logging.WARNING
                log.log(level, "%s: %s", _title(problem), problem.message, extra={"fields": problem_fields(problem)})

    def _standing_after(self, report: Report, absent: Set[Job]) -> _ProblemsByJob:
        standing = {job: problems for job, problems in self._standing.items() if job in absent}
        standing |= report.problems_by_job
        for job, part in report.jobs.items():
            if not part.complete:  # it may just not have seen its earlier problems
                earlier = [problem for problem in self._standing.get(job, ()) if not problem.cuts_short]
                standing[job] = list({*standing[job], *earlier})
        return standing

    def _update_standing(self, standing: _ProblemsByJob) -> None:
        """Logs each problem that is over. One whose message has merely changed is not over."""
        before = _by_title(self._standing)
        after = _by_title(standing)
        for title in sorted(before.keys() - after.keys()):
            log.info("over: %s", title, extra={"fields": problem_fields(before[title]) | {"over": True}})
        self._standing = standing


def _gist(problem: Problem) -> Problem:
    """Gives what has to differ for a problem to be news. A server may word one failure differently each time."""
    if problem.reason in _QUOTING_A_SERVER:
        return replace(problem, message=without_varying_words(problem.message))
    return problem


def _by_title(problems: _ProblemsByJob) -> dict[str, Problem]:
    return {_title(problem): problem for problem in chain.from_iterable(problems.values())}


def _title(problem: Problem) -> str:
    heading = problem_heading(problem)
    return f"{heading}: {problem.about}" if problem.about else heading


def _change_line(job: Job, outcome: Outcome) -> str:
    """Words a change. Once it is made, the line also says who has lost or gained access."""
    line = f"{verb(outcome)} {outcome.change.ref} ({job.reconciler} on {job.cluster})"
    if outcome.result != "done":
        return line
    access = [note for note in outcome.change.notes if isinstance(note, AccessNote)]
    return f"{line}: {_access_text(access)}" if access else line


def _access_text(notes: Sequence[AccessNote]) -> str:
    losses = [str(note) for note in notes if not note.gains]
    gains = [str(note) for note in notes if note.gains]
    if len(gains) > MAX_GAINS:
        gains = [*gains[:MAX_GAINS], f"and {len(gains) - MAX_GAINS:,} more gains"]
    return "; ".join([*losses, *gains])
