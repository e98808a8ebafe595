"""The `reconcile` command: flags in, exit code out.

Each command imports what it needs when it runs, so that `--help` and shell completion stay quick.
"""

import gc
import os
import sys
from collections.abc import Mapping, Sequence
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from reconcilers import __version__
from reconcilers.report.streams import Streams

if TYPE_CHECKING:
    from reconcilers.startup.options import Options

# The help is plain, as Rich's takes longer to load than all the rest.
app = typer.Typer(
    rich_markup_mode=None, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    BAD_INPUT = 2
    DIFFERS = 3


class Output(StrEnum):
    """A run's report comes in these forms."""

    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


class Form(StrEnum):
    """The logs and the inventory come in these forms."""

    TEXT = "text"
    JSON = "json"


class Workload(StrEnum):
    DEPLOYMENT = "deployment"
    CRONJOB = "cronjob"


def _print_version(asked: bool) -> None:
    if asked:
        print(f"reconcile {__version__}")
        raise typer.Exit


ConfigFile = Annotated[
    Path | None, typer.Option("--config", "-c", metavar="FILE", help="Else $RECONCILE_CONFIG, else ./config.yaml.")
]
Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE", help="Load the reconcilers in this file. Repeatable.")
]
Kubeconfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Else $KUBECONFIG, else ~/.kube/config, else in-cluster.")
]
Context = Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig's context to use.")]
Only = Annotated[list[str] | None, typer.Option(metavar="RECONCILER", help="Just this reconciler. Repeatable.")]
Clusters = Annotated[list[str] | None, typer.Option("--cluster", metavar="NAME", help="Just this cluster. Repeatable.")]
ShardOption = Annotated[
    str | None, typer.Option("--shard", metavar="I/N", help="Take share I, counted from 0, of the clusters.")
]
Dumps = Annotated[
    list[str] | None,
    typer.Option(
        "--from", metavar="[CLUSTER=]FILE", help="Read a file, a folder or - in place of a cluster. Repeatable."
    ),
]
MaxDeletes = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Allow this many deletions, however much it is.")
]
ExpectPlan = Annotated[
    str | None, typer.Option(metavar="FINGERPRINT", help="Apply the plan that a dry run gave, or nothing.")
]
Reviewed = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Apply only the changes in this dry run's JSON report.")
]
Allow = Annotated[list[str] | None, typer.Option(metavar="REASON", help="Let errors of this reason pass. Repeatable.")]
Reports = Annotated[
    list[str] | None, typer.Option("--report", metavar="FORMAT=FILE", help="Also write the report there. Repeatable.")
]
OutputOption = Annotated[Output, typer.Option("--output", "-o", help="The report's form.")]
LogFormat = Annotated[Form, typer.Option(help="The form of the logs on stderr.")]
Verbose = Annotated[
    int, typer.Option("--verbose", "-v", count=True, show_default=False, help="Fold nothing; -vv logs requests.")
]


@app.callback(invoke_without_command=True)
def reconcile(
    invocation: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the diff and change nothing.")] = False,
    check: Annotated[bool, typer.Option("--check", help="A dry run that exits 3 if anything differs.")] = False,
    once: Annotated[bool, typer.Option("--once", help="Reconcile until settled, then exit.")] = False,
    expect_plan: ExpectPlan = None,
    reviewed: Reviewed = None,
    allow: Allow = None,
    reports: Reports = None,
    dumps: Dumps = None,
    base: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --from: show just what differs from this configuration.")
    ] = None,
    config: ConfigFile = None,
    plugins: Plugins = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    only: Only = None,
    clusters: Clusters = None,
    shard: ShardOption = None,
    interval: Annotated[str | None, typer.Option(metavar="DURATION", help="Between all jobs' runs, or auto.")] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve the loop's probes and metrics.")
    ] = None,
    log_format: LogFormat = Form.TEXT,
    adopt: Annotated[bool, typer.Option("--adopt", help="Take over wanted objects that are not ours.")] = False,
    max_deletes: MaxDeletes = None,
    output: OutputOption = Output.TEXT,
    verbose: Verbose = 0,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keep Kubernetes objects in their wanted state, by polling.

    Without --dry-run, --check or --once it runs as a loop until it is stopped.

    Exit codes: 0 fine, 1 errors, 2 bad input, 3 --check found changes.
    """
    if invocation.invoked_subcommand:
        _refuse_flags_before_subcommand(invocation)
        return
    dry_run = dry_run or check
    is_loop = not (dry_run or once)
    invocation.obj.output_matters = not (check or is_loop)
    if is_loop:
        _refuse_flags_for_one_run(invocation.params)
    elif listen:
        _refuse("--listen serves the loop, so it cannot go with --once, --dry-run or --check")
    if dumps and not dry_run:
        _refuse("--from has no cluster to write to: add --dry-run or --check")
    if base and not dumps:
        _refuse("--base is settled on files, in memory: add --from, with samples of the cluster's objects")
    if base and (expect_plan is not None or reviewed):
        _refuse("a diff against --base has no fingerprint, so it cannot go with --expect-plan or --reviewed")

    options = _start(invocation, dry_run=dry_run)
    if is_loop:
        from reconcilers.commands.loop import run_loop

        run_loop(options, listen, output, verbose=verbose > 0)
        return
    from reconcilers.commands.once import run_and_report

    report = run_and_report(options, output, verbose=verbose > 0)
    if report.failed:
        raise typer.Exit(Exit.ERROR)
    raise typer.Exit(Exit.DIFFERS if check and report.differs else Exit.OK)


@app.command()
def explain(
    invocation: typer.Context,
    subject: Annotated[str, typer.Argument(metavar="KIND/NAME", help="As for kubectl, such as cm/company-ca.")],
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", metavar="NAME", help="Else the context's.")
    ] = None,
    clusters: Clusters = None,
    dumps: Dumps = None,
    config: ConfigFile = None,
    plugins: Plugins = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    verbose: Verbose = 0,
) -> None:
    """Say why an object looks as it does, or why it is not there."""
    options = _start(invocation, dry_run=True)
    from reconcilers.commands.explain import report_explanations

    succeeded = report_explanations(options, subject, namespace, verbose=verbose > 0)
    raise typer.Exit(Exit.OK if succeeded else Exit.ERROR)


@app.command()
def inventory(
    invocation: typer.Context,
    config: ConfigFile = None,
    plugins: Plugins = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    only: Only = None,
    clusters: Clusters = None,
    shard: ShardOption = None,
    output: Annotated[Form, typer.Option("--output", "-o", help="The list's form.")] = Form.TEXT,
    verbose: Verbose = 0,
) -> None:
    """Count all that is ours, in any kind, and name what is left over."""
    options = _start(invocation, dry_run=True, leftovers=True)
    from reconcilers.commands.inventory import report_inventory

    succeeded = report_inventory(options, output, verbose=verbose > 0)
    raise typer.Exit(Exit.OK if succeeded else Exit.ERROR)


@app.command()
def prune(
    invocation: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", help="Delete. Without this, it is a dry run.")] = False,
    expect_plan: ExpectPlan = None,
    reviewed: Reviewed = None,
    allow: Allow = None,
    reports: Reports = None,
    config: ConfigFile = None,
    plugins: Plugins = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    only: Only = None,
    clusters: Clusters = None,
    shard: ShardOption = None,
    max_deletes: MaxDeletes = None,
    output: OutputOption = Output.TEXT,
    log_format: LogFormat = Form.TEXT,
    verbose: Verbose = 0,
) -> None:
    """Show the deletion of what is ours and left over, and with --yes carry it out."""
    options = _start(invocation, dry_run=not yes, leftovers=True)
    from reconcilers.commands.prune import prune_and_report

    report = prune_and_report(options, output, verbose=verbose > 0)
    raise typer.Exit(Exit.ERROR if report.failed else Exit.OK)


@app.command()
def demo(
    keep: Annotated[bool, typer.Option("--keep", help="Leave the sandbox running until Ctrl-C.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Diff against files, with no control plane.")] = False,
) -> None:
    """Start a local control plane and show diff, apply, drift and repair."""
    from reconcilers.report.terminal import console
    from reconcilers.sandbox.demo import run_demo
    from reconcilers.sandbox.programs import SandboxError

    if keep and offline:
        _refuse("--offline starts nothing that --keep could leave running")
    try:
        run_demo(console(), keep=keep, offline=offline)
    except (SandboxError, OSError) as failure:
        _fail(str(failure), Exit.ERROR)


@app.command()
def init(
    names: Annotated[list[str] | None, typer.Argument(metavar="[RECONCILER]...", help="Else the full example.")] = None,
    config: Annotated[Path, typer.Option("--config", "-c", metavar="FILE")] = Path("config.yaml"),
) -> None:
    """Write a first configuration and the files that it names, never over existing ones."""
    from reconcilers.install.init import write_configuration
    from reconcilers.model.text import printable

    lines = write_configuration(config, names or ())
    print(*map(printable, lines), sep="\n")


@app.command()
def manifests(
    config: ConfigFile = None,
    plugins: Plugins = None,
    namespace: Annotated[str, typer.Option("--namespace", "-n", metavar="NAME", help="To install in.")] = "reconcile",
    image: Annotated[str | None, typer.Option(metavar="NAME", help="Built from the Dockerfile.")] = None,
    mode: Annotated[Workload, typer.Option(help="A loop, or --once on a schedule.")] = Workload.DEPLOYMENT,
    read_only: Annotated[bool, typer.Option("--read-only", help="Just the rights for a dry run.")] = False,
    only: Only = None,
    cluster: Annotated[str | None, typer.Option(metavar="NAME", help="Just what this remote cluster needs.")] = None,
    shards: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="Pods to share the clusters.")
    ] = None,
    crds: Annotated[bool, typer.Option("--crds", help="The CRDs, and nothing else.")] = False,
    helm_values: Annotated[bool, typer.Option("--helm-values", help="The same, as values for the Helm chart.")] = False,
) -> None:
    """Print the rights and the workload that the configuration needs, for kubectl apply or for Helm."""
    from reconcilers.install.manifests import ManifestOptions, definitions, make_manifests
    from reconcilers.model.text import printable

    if helm_values and (crds or read_only):
        flag = "--crds" if crds else "--read-only"
        _refuse(f"what {flag} prints is not part of the chart: leave out --helm-values, and apply it with kubectl")
    _load_plugins(plugins)
    options = ManifestOptions(
        config=config,
        plugins=plugins or (),
        namespace=namespace,
        image=image,
        cron_job=mode is Workload.CRONJOB,
        read_only=read_only,
        only=tuple(only or ()),
        cluster=cluster,
        shards=shards,
        helm_values=helm_values,
    )
    text, warnings = definitions(options.only) if crds else make_manifests(options)
    print(text, end="")
    for warning in warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)


@app.command()
def doctor(
    invocation: typer.Context,
    config: ConfigFile = None,
    plugins: Plugins = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    only: Only = None,
    clusters: Clusters = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Check this shard's lease.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Check only the rights for a dry run.")] = False,
) -> None:
    """Check files, connections, CRDs and rights, and say how to mend each gap."""
    options = _start(invocation, dry_run=read_only)
    from reconcilers.install.doctor import run_doctor

    gaps = run_doctor(options)
    raise typer.Exit(Exit.ERROR if gaps else Exit.OK)


@app.command()
def schema(plugins: Plugins = None) -> None:
    """Print the configuration's JSON Schema, for editors."""
    import json

    from reconcilers.install.schema import config_schema

    _load_plugins(plugins)
    print(json.dumps(config_schema(), indent=2))


def _refuse_flags_before_subcommand(invocation: typer.Context) -> None:
    defaults: tuple[object, ...] = (None, (), [], False, Output.TEXT)
    if any(value not in defaults for value in invocation.params.values()):
        _refuse(f"options go after the subcommand: reconcile {invocation.invoked_subcommand} [OPTIONS]")


def _refuse_flags_for_one_run(flags: Mapping[str, Any]) -> None:
    if flags["adopt"]:
        _refuse("--adopt is a person's decision, so the loop refuses it: add --once or --dry-run")
    given = {
        "--expect-plan": flags["expect_plan"] is not None,
        "--reviewed": flags["reviewed"] is not None,
        "--allow": bool(flags["allow"]),
        "--report": bool(flags["reports"]),
    }
    for flag, is_given in given.items():
        if is_given:
            _refuse(f"{flag} is for one run, so the loop refuses it: add --once")
    if flags["output"] not in (Output.TEXT, Output.JSON):
        _refuse(f"-o {flags['output']} is for one run: add --once or --dry-run")


def _start(invocation: typer.Context, *, dry_run: bool, leftovers: bool = False) -> "Options":
    """Starts the logs and loads the plugins for a command that talks to clusters, and gives its options.

    The flags reach `Options` by the names of the command's parameters, so a parameter that looks unused is not.
    """
    _import_aiohttp()
    from reconcilers.report.logs import start_logging
    from reconcilers.startup.options import Options

    flags = invocation.params
    start_logging(flags.get("verbose", 0), as_json=flags.get("log_format") == Form.JSON)
    options = Options.from_flags(flags, dry_run=dry_run, leftovers=leftovers)
    _load_plugins(options.plugins)
    return options


def _load_plugins(plugins: Sequence[Path] | None) -> None:
    from reconcilers.config.catalog import RECONCILERS

    RECONCILERS.load(plugins or ())


def _import_aiohttp() -> None:
    """Hides the system's roots from aiohttp, which reads them twice on import, for TLS contexts that we never use.

    That is a sixth of a settled run. Our own contexts are made later, and see the variable as the user set it.
    """
    original = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    import aiohttp  # noqa: F401

    if original is None:
        del os.environ["SSL_CERT_FILE"]
    else:
        os.environ["SSL_CERT_FILE"] = original


def _refuse(message: str) -> NoReturn:
    _fail(message, Exit.BAD_INPUT)


def _fail(message: str, code: Exit) -> NoReturn:
    from reconcilers.model.text import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(code)


def main() -> None:
    gc.set_threshold(50_000, 10, 10)  # imports and lists make many objects and few cycles
    with Streams() as streams:
        try:
            app(prog_name="reconcile", obj=streams)
        except Exception as failure:
            from reconcilers.model.problems import BadInput
            from reconcilers.model.text import unexpected

            if isinstance(failure, BadInput):
                _refuse(str(failure))
            _fail(unexpected(failure), Exit.ERROR)
        finally:
            gc.freeze()  # spares the collections on the way out


if __name__ == "__main__":
    main()
