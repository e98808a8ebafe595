"""Renders the output of `reconcile inventory`, for a person and as JSON.

Fields may be added to the JSON, but never changed or removed.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from reconcilers.inventory.marks import Marked
from reconcilers.inventory.taking import Inventory
from reconcilers.model.objects import Ref
from reconcilers.model.text import counted, printable
from reconcilers.plan.changes import Job
from reconcilers.report.json import problem_fields
from reconcilers.report.text import Row, problem_rows
from reconcilers.report.titles import name_objects

VERSION = 1

_HEADER = ("CLUSTER", "RECONCILER", "KIND", "OBJECTS", "LEFT OVER")
_ALIGNMENTS = ("<", "<", "<", ">", ">")


def inventory_json(inventory: Inventory) -> str:
    objects = [_object_fields(marked) for marked in inventory.objects]
    problems = [problem_fields(problem) for problem in inventory.problems]
    return json.dumps({"version": VERSION, "objects": objects, "problems": problems})


def _object_fields(marked: Marked) -> dict[str, Any]:
    return {
        **marked.job._asdict(),
        "apiVersion": marked.ref.api_version,
        "kind": marked.ref.kind,
        "namespace": marked.ref.namespace or None,
        "name": marked.ref.name,
        "leftover": not marked.spared,
    }


def inventory_rows(inventory: Inventory, *, verbose: bool) -> Iterator[Row]:
    """Gives a table of counts, the name of each leftover, the problems, and one summary line."""
    leftovers = [marked for marked in inventory.objects if not marked.spared]
    if inventory.objects:
        yield from _table(inventory.objects, leftovers)
        yield Row()
    yield from _leftover_rows(leftovers)
    if inventory.problems:
        yield from problem_rows(inventory.problems, verbose=verbose)
        yield Row()
    yield Row("", _summary(inventory.objects, leftovers), "bold")


def _table(objects: Iterable[Marked], leftovers: Iterable[Marked]) -> Iterator[Row]:
    totals = _count_by_job_and_kind(objects)
    left_over = _count_by_job_and_kind(leftovers)
    body = [(*map(printable, key), f"{totals[key]:,}", f"{left_over[key]:,}") for key in sorted(totals)]
    columns = zip(_HEADER, *body, strict=True)
    widths = [max(map(len, column)) for column in columns]
    yield Row("", _aligned(_HEADER, widths), "bold", wraps=False)
    for cells in body:
        yield Row("", _aligned(cells, widths), wraps=False)


def _count_by_job_and_kind(objects: Iterable[Marked]) -> Counter[tuple[str, str, str]]:
    return Counter((marked.job.cluster, marked.job.reconciler, marked.ref.kind) for marked in objects)


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    columns = zip(cells, _ALIGNMENTS, widths, strict=True)
    return "   ".join(f"{cell:{alignment}{width}}" for cell, alignment, width in columns)


def _leftover_rows(leftovers: Iterable[Marked]) -> Iterator[Row]:
    by_job: dict[Job, dict[str, list[Ref]]] = defaultdict(lambda: defaultdict(list))
    for marked in leftovers:
        by_job[marked.job][marked.ref.kind].append(marked.ref)
    for job, by_kind in by_job.items():
        yield Row("", f"Left over by {job.reconciler} on {job.cluster}", "bold")
        for refs in by_kind.values():
            yield Row("  ", name_objects(refs, every=True), "yellow")
        yield Row()


def _summary(objects: Sequence[Marked], leftovers: Sequence[Marked]) -> str:
    counts = f"{counted(len(objects), 'object')} of ours, {len(leftovers):,} left over."
    if not leftovers:
        return counts
    reconcilers = sorted({marked.job.reconciler for marked in leftovers})
    flags = " ".join(f"--only {name}" for name in reconcilers)
    return f"{counts} `reconcile prune {flags}` shows their deletion."
