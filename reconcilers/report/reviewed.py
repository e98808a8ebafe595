"""Reads a dry run's JSON report back, as the record of what a person has approved."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from reconcilers.formats.files import read_file
from reconcilers.formats.text import decode_text
from reconcilers.model.objects import Ref
from reconcilers.model.problems import BadInput
from reconcilers.model.text import shorten
from reconcilers.plan.changes import Job
from reconcilers.plan.review import Review

MAX_BYTES = 256 * 1024 * 1024


class _Change(Struct, rename="camel"):
    cluster: str
    reconciler: str
    result: str
    api_version: str
    kind: str
    namespace: str | None
    name: str
    id: str = ""


class _Report(Struct, rename="camel"):
    version: Literal[1]
    dry_run: bool
    changes: list[_Change]


def read_review(path: Path) -> Review:
    try:
        planned = [change for change in _read(path).changes if change.result == "planned"]
    except ValueError as cause:
        raise BadInput(f"--reviewed {path}: {cause}; make one with --dry-run --report json=FILE") from None
    return Review(
        {change.id for change in planned},
        {
            (Job(c.cluster, c.reconciler), Ref(c.api_version, c.kind, c.namespace or "", c.name).unversioned)
            for c in planned
        },
    )


def _read(path: Path) -> _Report:
    if not (text := decode_text(read_file(path, MAX_BYTES))).strip():
        raise ValueError("it is empty, and no report")
    try:
        report = msgspec.json.decode(text, type=_Report)
    except (msgspec.DecodeError, RecursionError) as fault:
        raise ValueError(f"it is not a whole JSON report ({shorten(str(fault), 120)})") from None
    if not report.dry_run:
        raise ValueError("it is the report of a real run, and approves nothing")
    if not all(change.id for change in report.changes):
        raise ValueError("it has changes with no id, as the reports of release 0.1.0 do")
    return report
