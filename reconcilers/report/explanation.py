"""Renders what `explain/` has found out about one object, as the rows that `reconcile explain` prints."""

from collections.abc import Iterable, Iterator

from reconcilers.engine.outcomes import Outcome
from reconcilers.explain import Account, Explanation, State
from reconcilers.report.blocks import blocks
from reconcilers.report.text import Row, block_rows, problem_rows

_COLOURS = {
    State.AS_WANTED: "green",
    State.CONFLICT: "red",
    State.UNKNOWN: "red",
    State.UNWANTED: "",
    State.RELEASED: "",
}


def explanation_rows(explanations: Iterable[Explanation], *, verbose: bool) -> Iterator[Row]:
    """Gives the rows for each cluster's explanation, with an empty one between two clusters."""
    for position, explanation in enumerate(explanations):
        if position > 0:
            yield Row()
        yield _heading(explanation)
        yield from _indented(_detail_rows(explanation, verbose))


def _heading(explanation: Explanation) -> Row:
    colour = _COLOURS.get(explanation.state, "yellow")
    return Row("", f"{explanation.subject} on {explanation.cluster}: {explanation.state}", f"bold {colour}")


def _detail_rows(explanation: Explanation, verbose: bool) -> Iterator[Row]:
    for fact in explanation.facts:
        yield Row("", fact)
    for account in explanation.accounts:
        yield from _account_rows(account, verbose)
    yield from problem_rows(explanation.problems, verbose=verbose)


def _account_rows(account: Account, verbose: bool) -> Iterator[Row]:
    for answer in account.answers:
        yield Row("", f"{account.job.reconciler}: {answer}")
    if account.change:
        outcome = Outcome(account.change, "held" if account.change.held else "planned")
        yield from block_rows(blocks([outcome], verbose=verbose))
    yield from problem_rows(account.problems, verbose=verbose)


def _indented(rows: Iterable[Row]) -> Iterator[Row]:
    return (row._replace(prefix=f"  {row.prefix}") for row in rows)
