"""Reads a dry run's JSON report back, as the record of what a person has approved.

This serves `--reviewed`. `plan/review.py` then holds every change that the record lacks.
"""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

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

    @property
    def job(self) -> Job:
        return Job(self.cluster, self.reconciler)

    @property
    def ref(self) -> Ref:
        return Ref(self.api_version, self.kind, self.namespace or "", self.name)


class _Report(Struct, rename="camel"):
    version: Literal[1]
    dry_run: bool
    changes: list[_Change]
    plan: str | UnsetType | None = UNSET  # only null marks a preview that approves nothing


def read_review(path: Path) -> Review:
    try:
        report = _read(path)
    except ValueError as cause:
        raise BadInput(f"--reviewed {path}: {cause}; make one with --dry-run --report json=FILE") from None
    planned = [change for change in report.changes if change.result == "planned"]
    ids = {change.id for change in planned}
    objects = {(change.job, change.ref.unversioned) for change in planned}
    return Review(ids, objects)


def _read(path: Path) -> _Report:
    """Raises ValueError, with the cause in words, unless the file is the whole report of a dry run."""
    text = decode_text(read_file(path, MAX_BYTES))
    if not text.strip():
        raise ValueError("it is empty, and no report")
    try:
        report = msgspec.json.decode(text, type=_Report)
    except (msgspec.DecodeError, RecursionError) as fault:
        raise ValueError(f"it is not a whole JSON report ({shorten(str(fault), 120)})") from None
    if not report.dry_run:
        raise ValueError("it is the report of a real run, and approves nothing")
    if report.plan is None:
        raise ValueError("it has no fingerprint, as it was made with --base or with stand-ins, and approves nothing")
    if not all(change.id for change in report.changes):
        raise ValueError("it has changes with no id, as the reports of release 0.1.0 do")
    return report
