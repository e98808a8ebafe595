"""The `reconcile` command: flags in, exit code out.

Each command imports what it needs when it runs, so that `--help` and shell completion stay quick.
"""

import gc
import io
import sys
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from reconcilers import __version__

if TYPE_CHECKING:
    from reconcilers.core.changes import Report
    from reconcilers.engine.setup import Setup

app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    BAD_INPUT = 2
    DIFFERS = 3


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


def _duration(text: str) -> float:
    from reconcilers.core.durations import parse_duration

    try:
        return parse_duration(text)
    except ValueError as cause:
        raise typer.BadParameter(str(cause)) from None


def _print_version(asked: bool) -> None:
    if asked:
        print(f"reconcile {__version__}")
        raise typer.Exit


ConfigFile = Annotated[
    Path | None, typer.Option("--config", "-c", metavar="FILE", help="Else $RECONCILE_CONFIG, else ./config.yaml.")
]
Kubeconfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Else $KUBECONFIG, else ~/.kube/config, else in-cluster.")
]
Context = Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig's context to use.")]
Only = Annotated[list[str] | None, typer.Option(metavar="RECONCILER", help="Just this reconciler. Repeatable.")]
Clusters = Annotated[
    list[str] | None, typer.Option("--cluster", metavar="NAME", help="Write only to this cluster. Repeatable.")
]


@app.callback(invoke_without_command=True)
def reconcile(
    invocation: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the diff and change nothing.")] = False,
    check: Annotated[bool, typer.Option("--check", help="A dry run that exits 3 if anything differs.")] = False,
    once: Annotated[bool, typer.Option("--once", help="Reconcile until settled, then exit.")] = False,
    config: ConfigFile = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    only: Only = None,
    clusters: Clusters = None,
    interval: Annotated[
        float | None, typer.Option(parser=_duration, metavar="DURATION", help="Between the loop's runs.")
    ] = None,
    adopt: Annotated[bool, typer.Option("--adopt", help="Take over wanted objects that are not ours.")] = False,
    max_deletes: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Allow this many deletions, however much it is.")
    ] = None,
    output: Annotated[Output, typer.Option("--output", "-o", help="The report's form.")] = Output.TEXT,
    verbose: Annotated[
        int, typer.Option("--verbose", "-v", count=True, show_default=False, help="Fold nothing; -vv logs requests.")
    ] = 0,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keep Kubernetes objects in their wanted state, by polling.

    Without --dry-run, --check or --once it runs as a loop until it is stopped.

    Exit codes: 0 fine, 1 errors, 2 bad input, 3 --check found changes.
    """
    if command := invocation.invoked_subcommand:
        if any(value not in (None, (), [], False, Output.TEXT) for value in invocation.params.values()):
            _fail(f"options go after the subcommand: reconcile {command} [OPTIONS]", Exit.BAD_INPUT)
        return
    dry_run = dry_run or check
    loop = not (dry_run or once)
    if adopt and loop:
        _fail("--adopt is a person's decision, so the loop refuses it: add --once or --dry-run", Exit.BAD_INPUT)

    from reconcilers.core.problems import BadInput
    from reconcilers.engine.setup import Options, prepare
    from reconcilers.report.logs import start_logging

    options = Options(
        config=config,
        kubeconfig=kubeconfig,
        context=context,
        only=tuple(only or ()),
        clusters=tuple(clusters or ()),
        interval=interval,
        max_deletes=max_deletes,
        adopt=adopt,
        dry_run=dry_run,
    )
    start_logging(verbose)
    try:
        setup = prepare(options)
    except BadInput as fault:
        _fail(str(fault), Exit.BAD_INPUT)
    if loop:
        _run_forever(setup, output, verbose > 0)
        return
    report = _run_once(setup)
    _print_report(report, output, verbose > 0)
    raise typer.Exit(Exit.ERROR if report.failed else Exit.DIFFERS if check and report.changes else Exit.OK)


@app.command()
def demo(keep: Annotated[bool, typer.Option("--keep", help="Leave the sandbox running until Ctrl-C.")] = False) -> None:
    """Start a local control plane and show diff, apply, drift and repair."""
    from reconcilers.report.terminal import console
    from reconcilers.sandbox.demo import run_demo
    from reconcilers.sandbox.programs import SandboxError

    try:
        run_demo(console(), keep=keep)
    except (SandboxError, OSError) as failure:
        _fail(str(failure), Exit.ERROR)


def _run_once(setup: "Setup") -> "Report":
    import asyncio

    from reconcilers.engine.applying import Progress
    from reconcilers.engine.loop import run_once
    from reconcilers.report.terminal import progress_bar

    progress = Progress()
    with progress_bar(lambda: (progress.finished, progress.planned)):
        return asyncio.run(run_once(setup, progress))


def _run_forever(setup: "Setup", output: Output, verbose: bool) -> None:
    import asyncio

    from reconcilers.engine.loop import run_forever
    from reconcilers.report.logs import LoopLog

    log = LoopLog(verbose=verbose)

    def publish(report: "Report") -> None:
        log(report)
        if output is Output.JSON:
            _print_report(report, output, verbose)

    asyncio.run(run_forever(setup, publish))


def _print_report(report: "Report", output: Output, verbose: bool) -> None:
    if output is Output.JSON:
        from reconcilers.report.json import render_json

        print(render_json(report), flush=True)
    else:
        from reconcilers.report.terminal import console
        from reconcilers.report.text import print_text

        print_text(report, console(), verbose=verbose)


def _fail(message: str, code: Exit) -> NoReturn:
    from reconcilers.core.text import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(code)


def main() -> None:
    gc.set_threshold(50_000, 10, 10)  # imports and lists make many objects and few cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name from a cluster may not fit the locale
    try:
        app(prog_name="reconcile")
    except Exception as bug:
        from reconcilers.core.text import unexpected

        _fail(unexpected(bug), Exit.ERROR)


if __name__ == "__main__":
    main()
