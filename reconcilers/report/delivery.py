"""Puts a report on stdout, and into the files of `--report`. Each form is loaded only if it is asked for."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self, TextIO

from reconcilers.engine.outcomes import Report
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, suggestion
from reconcilers.report.terminal import console

OUTPUTS = ("text", "json", "markdown")


class ReportFile(NamedTuple):
    """This is one `--report FORMAT=FILE`."""

    form: str
    path: Path

    @classmethod
    def parse(cls, text: str) -> Self:
        form, _, path = text.partition("=")
        if not path:
            raise ValueError(f"{quoted(text)} names no file: write FORMAT=FILE, as in json=plan.json")
        if path == "-":
            raise ValueError(f"for a report on stdout, use -o {form}")
        if form not in OUTPUTS:
            raise ValueError(f"there is no format {quoted(form)}; {suggestion(form, OUTPUTS)}")
        return cls(form, Path(os.path.expanduser(path)))  # noqa: PTH111 (Path's fails on ~unknown)


def print_report(report: Report, form: str, *, verbose: bool, file: TextIO | None = None) -> None:
    if form == "json":
        from reconcilers.report.json import render_json

        print(render_json(report), file=file, flush=True)
    elif form == "markdown":
        from reconcilers.report.markdown import render_markdown

        print(render_markdown(report, verbose=verbose), end="", file=file, flush=True)
    else:
        from reconcilers.report.text import print_text

        print_text(report, console(file=file), verbose=verbose)


@contextmanager
def reserved(files: Sequence[ReportFile], inputs: Iterable[Path]) -> Iterator[None]:
    """Makes sure that each file can be written, before anything is sent. What it holds stays until the report is ready.

    No report may overwrite one of the run's `inputs`. A file that is created here and stays empty is removed again.
    """
    why_taken = {os.path.realpath(path): "this run reads it" for path in inputs}
    with ExitStack() as stack:
        for _, path in files:
            real_path = os.path.realpath(path)
            if cause := why_taken.get(real_path):
                raise BadInput(f"--report: {path} would be overwritten, and {cause}: name another file")
            why_taken[real_path] = "it is named twice"
            if not os.path.lexists(path):
                stack.callback(_remove_if_empty, path)
            with _explaining_failure(path):
                stack.enter_context(path.open("a"))
        yield


def deliver(report: Report, form: str, files: Sequence[ReportFile], *, verbose: bool) -> None:
    """Prints the report, and then writes each file. If one cannot be written, the others are still tried."""
    print_report(report, form, verbose=verbose)
    sys.stdout.flush()
    failures = []
    for its_form, path in files:
        try:
            with _explaining_failure(path), path.open("w", encoding="utf-8", errors="backslashreplace") as file:
                print_report(report, its_form, verbose=verbose, file=file)
        except BadInput as failure:
            failures.append(str(failure))
    if failures:
        raise BadInput(f"{'; '.join(failures)}. The run itself has ended, as stdout says")


@contextmanager
def _explaining_failure(path: Path) -> Iterator[None]:
    """Turns a failure to write into a message that names the file."""
    try:
        yield
    except OSError as failure:
        raise BadInput(f"--report: cannot write {path}: {str(failure.strerror).lower()}") from None


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        if path.stat().st_size == 0:
            path.unlink()
