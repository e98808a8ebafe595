"""Defines the problems that a report lists, and the exceptions that turn into them."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.model.credentials import without_url_passwords
from reconcilers.model.objects import Identity, Kind, Obj, Ref
from reconcilers.model.text import unexpected

T = TypeVar("T")
Severity = Literal["warning", "error"]

MAX_PER_OBJECT = 20


class Problem(Struct, frozen=True):
    severity: Severity
    reason: str
    message: str
    about: Ref | None = None
    uid: str = ""  # known if the object exists, and then an error is also recorded on it as an Event
    cluster: str | None = None
    reconciler: str | None = None
    cuts_short: bool = False  # the job did not get to see all that it needed
    differs: bool = False  # something wanted is not in place, though there is no change to show for it
    unrevoked: bool = False  # access or a key stays in force, so it is an error even in a terminating namespace
    of_change: bool = False  # it tells of what its pass does, so the run's report has it whatever later passes find
    of_stand_in: bool = False  # it says that a source is made up, so the plan is not one that a cluster would get
    source: Identity | None = None  # what the object derives from, which gets the Event too

    def on(self, cluster: str) -> "Problem":
        """Gives the problem as one on another cluster than the one being reconciled."""
        return replace(self, cluster=cluster)


def error(reason: str, message: str, about: Obj | None = None, *, unrevoked: bool = False) -> Problem:
    return Problem("error", reason, message, *_ref_and_uid(about), unrevoked=unrevoked)


def warning(reason: str, message: str, about: Obj | None = None, *, differs: bool = False) -> Problem:
    return Problem("warning", reason, message, *_ref_and_uid(about), differs=differs)


def stood_in_for(source: str) -> Problem:
    """Gives the warning for a source that is made up, because the files of `--from` have no Secret."""
    message = f"the files have no Secret, so the diff uses a stand-in for {source}"
    return Problem("warning", "NotInFiles", message, of_stand_in=True)


def not_revoked(message: str, about: Obj | None) -> Problem:
    """Gives the error for access, a key or a root that should have gone. What is wanted is known all the same."""
    return error("NotRevoked", message, about, unrevoked=True)


def internal_error(bug: BaseException) -> Problem:
    return Problem("error", "InternalError", unexpected(bug), cuts_short=True)


def _ref_and_uid(about: Obj | None) -> tuple[Ref | None, str]:
    if not about:
        return None, ""
    return Ref.of(about), about["metadata"].get("uid", "")


def placed(problems: Iterable[Problem], cluster: str, reconciler: str) -> list[Problem]:
    """Gives one job's problems as they are reported: each once, with the job's names, and with no password in a URL."""
    few = few_each(dict.fromkeys(problems))
    return [
        replace(
            problem,
            message=without_url_passwords(problem.message),
            cluster=problem.cluster or cluster,
            reconciler=reconciler,
        )
        for problem in few
    ]


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """Sorts problems for a report, and drops repeated ones."""

    def order(problem: Problem) -> tuple[object, ...]:
        place = (problem.cluster or "", problem.reconciler or "")
        return *place, problem.severity, problem.reason, problem.about or (), problem.message

    return sorted(set(problems), key=order)


def few_each(problems: Iterable[Problem]) -> list[Problem]:
    """Puts errors first, and keeps no more about one object than a person would read. The last one counts the rest."""
    ordered = sorted(problems, key=lambda problem: problem.severity != "error")
    totals = Counter(problem.about for problem in ordered)
    seen: Counter[Ref | None] = Counter()
    kept = []
    for problem in ordered:
        seen[problem.about] += 1
        number = seen[problem.about]
        left_out = totals[problem.about] - MAX_PER_OBJECT
        if problem.about and number == MAX_PER_OBJECT and left_out > 0:
            kept.append(replace(problem, message=f"{problem.message} (and {left_out:,} more problems)"))
        elif not problem.about or number <= MAX_PER_OBJECT:
            kept.append(problem)
    return kept


class BadInput(Exception):
    """A flag, configuration file or kubeconfig is wrong. It is found before anything is sent."""


def parsed(flag: str, text: str, parse: Callable[[str], T]) -> T:
    """Parses a flag's text, and turns a ValueError into a BadInput that names the flag."""
    try:
        return parse(text)
    except ValueError as cause:
        raise BadInput(f"{flag}: {cause}") from None


class Stopped(Exception):
    """The gate is shut, so the request was not sent."""


class Misuse(Exception):
    """A reconciler has broken a rule of the API. The message is safe to show."""


class Undeclared(Misuse):
    pass


class Misbehaved(Exception):
    """A supervised reconciler did not end as it should. What it raised, if anything, is this exception's cause."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = replace(problem, cuts_short=True)


class ClusterError(Exception):
    """A request came to nothing. The message is safe to show, and the class's name is the reason."""

    def __init__(self, cluster: str, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.cluster = cluster
        self.code = code  # the HTTP status, if there was an answer

    @property
    def problem(self) -> Problem:
        return Problem("error", type(self).__name__, str(self), cluster=self.cluster, cuts_short=True)


class ReadFailed(ClusterError):
    pass


class MissingKind(ClusterError):
    def __init__(self, cluster: str, kind: Kind, advice: str = "") -> None:
        super().__init__(cluster, f"the cluster does not serve {kind}: {advice or 'install its CRD'}")
        self.kind = kind


class NotAllowed(ClusterError):
    """The request would go beyond `withinNamespaces`, and is not sent."""


class SameCluster(ClusterError):
    """Another entry leads to this cluster too."""


class Skipped(ClusterError):
    """This run does not serve the cluster under this name, which is no fault."""

    @property
    def problem(self) -> Problem:
        return Problem("warning", type(self).__name__, str(self), cluster=self.cluster)


class Unreachable(ClusterError):
    """The cluster is given up for the rest of the run."""
