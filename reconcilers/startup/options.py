"""Holds the command line as data. `cli.py` makes the options, and `setup.py` joins them with the configuration."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import Struct

from reconcilers.model.durations import Interval, parse_interval
from reconcilers.model.problems import BadInput, parsed
from reconcilers.report.delivery import ReportFile
from reconcilers.startup.shards import Shard

T = TypeVar("T")


class Options(Struct, frozen=True, kw_only=True):
    config: Path | None = None
    plugins: Sequence[Path] = ()
    kubeconfig: Path | None = None
    context: str | None = None
    only: Sequence[str] = ()
    clusters: Sequence[str] = ()
    interval: Interval | None = None
    max_deletes: int | None = None
    shard: Shard | None = None
    adopt: bool = False
    dry_run: bool = False
    leftovers: bool = False  # the command is about leftovers, so --only may name an unconfigured reconciler
    expect_plan: str | None = None
    reviewed: Path | None = None
    allowed: Sequence[str] = ()
    dumps: Sequence[str] = ()  # to diff against, in place of clusters
    base: Path | None = None  # a configuration that is first settled on the dumps
    reports: Sequence[ReportFile] = ()

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any], *, dry_run: bool, leftovers: bool) -> Self:
        """Parses a command's flags, which come as they were typed, under the names of its parameters in `cli.py`.

        An option for which the command has no flag keeps its default.
        """

        def if_given(flag: str, parse: Callable[[str], T]) -> T | None:
            parameter = flag.removeprefix("--").replace("-", "_")
            text = flags.get(parameter)
            return None if text is None else parsed(flag, text, parse)

        if flags.get("expect_plan") is not None and flags.get("reviewed") is not None:
            raise BadInput("--expect-plan is all or nothing, and --reviewed is change by change: give one of them")
        return cls(
            config=if_given("--config", Path),
            plugins=list(map(Path, flags.get("plugins") or ())),
            kubeconfig=if_given("--kubeconfig", Path),
            context=flags.get("context"),
            only=flags.get("only") or (),
            clusters=flags.get("clusters") or (),
            interval=if_given("--interval", parse_interval),
            max_deletes=flags.get("max_deletes"),
            shard=if_given("--shard", Shard.parse),
            adopt=bool(flags.get("adopt")),
            dry_run=dry_run,
            leftovers=leftovers,
            expect_plan=if_given("--expect-plan", _parse_fingerprint),
            reviewed=if_given("--reviewed", Path),
            allowed=flags.get("allow") or (),
            dumps=flags.get("dumps") or (),
            base=if_given("--base", Path),
            reports=[parsed("--report", text, ReportFile.parse) for text in flags.get("reports") or ()],
        )

    def command_for(self, plan: str | None) -> str:
        """Gives the command that applies exactly the plan of a dry run with these options."""
        mode = ("prune", "--yes") if self.leftovers else ("--once",)
        approval = ("--reviewed", str(self.reviewed)) if self.reviewed else ("--expect-plan", plan or "")
        return shlex.join(("reconcile", *mode, *approval, *self._flags_that_shape_the_plan()))

    def _flags_that_shape_the_plan(self) -> Iterator[str]:
        given: dict[str, Sequence[object]] = {
            "-c": [self.config],
            "--plugin": self.plugins,
            "--kubeconfig": [self.kubeconfig],
            "--context": [self.context],
            "--only": self.only,
            "--cluster": self.clusters,
            "--shard": [self.shard],
            "--max-deletes": [self.max_deletes],
            "--allow": self.allowed,
        }
        for flag, values in given.items():
            for value in values:
                if value is not None:
                    yield flag
                    yield str(value)
        if self.adopt:
            yield "--adopt"


def _parse_fingerprint(text: str) -> str:
    fingerprint = text.strip()
    if not fingerprint:
        raise ValueError("it is empty: give a dry run's fingerprint")
    return fingerprint
