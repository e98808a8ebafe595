"""The output of `reconcile explain`."""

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
    for number, each in enumerate(explanations):
        if number:
            yield Row()
        yield Row("", f"{each.subject} on {each.cluster}: {each.state}", f"bold {_COLOURS.get(each.state, 'yellow')}")
        yield from (Row("  ", fact) for fact in each.facts)
        for account in each.accounts:
            yield from _indented(_account_rows(account, verbose))
        yield from _indented(problem_rows(each.problems, verbose=verbose))


def _account_rows(account: Account, verbose: bool) -> Iterator[Row]:
    yield from (Row("", f"{account.job.reconciler}: {answer}") for answer in account.answers)
    if change := account.change:
        yield from block_rows(blocks([Outcome(change, "held" if change.held else "planned")], verbose=verbose))
    yield from problem_rows(account.problems, verbose=verbose)


def _indented(rows: Iterable[Row]) -> Iterator[Row]:
    return (row._replace(prefix=f"  {row.prefix}") for row in rows)
