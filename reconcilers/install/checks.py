"""A check is one line of the doctor's output. This module says what a check holds, and prints them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from reconcilers.model.text import printable


class Check(NamedTuple):
    name: str
    finding: str
    remedy: str = ""  # empty if all is well
    notable: bool = False  # it is worth a look, even if it is no gap

    @property
    def is_gap(self) -> bool:
        return bool(self.remedy)


def print_checks(sections: Mapping[str, Sequence[Check]], console: Console) -> None:
    for title, checks in sections.items():
        console.print(printable(title), style="bold")
        console.print(_table(checks), soft_wrap=False)
        console.print()


def _table(checks: Iterable[Check]) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 1))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for check in checks:
        details = Text(printable(check.finding))
        if check.is_gap:
            details.append(f"\nto mend: {printable(check.remedy)}", "cyan")
        table.add_row(_verdict(check), check.name, details)
    return table


def _verdict(check: Check) -> Text:
    if check.is_gap:
        return Text("gap", "bold red")
    if check.notable:
        return Text("note", "yellow")
    return Text("ok", "green")
