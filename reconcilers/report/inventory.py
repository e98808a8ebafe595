"""The output of `reconcile inventory`. Fields may be added to its JSON, but never changed or removed."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from reconcilers.inventory.marks import Marked
from reconcilers.inventory.taking import Inventory
from reconcilers.model.objects import Ref
from reconcilers.model.text import counted, printable
from reconcilers.plan.changes import Job
from reconcilers.report.blocks import name_objects
from reconcilers.report.json import problem_fields
from reconcilers.report.text import Row, problem_rows

VERSION = 1


def inventory_json(inventory: Inventory) -> str:
    objects, problems = list(map(_fields, inventory.objects)), list(map(problem_fields, inventory.problems))
    return json.dumps({"version": VERSION, "objects": objects, "problems": problems})


def _fields(marked: Marked) -> dict[str, Any]:
    ref = marked.ref
    place = {"apiVersion": ref.api_version, "kind": ref.kind, "namespace": ref.namespace or None, "name": ref.name}
    return {**marked.job._asdict(), **place, "leftover": not marked.spared}


def inventory_rows(inventory: Inventory, *, verbose: bool) -> Iterator[Row]:
    leftovers = [marked for marked in inventory.objects if not marked.spared]
    if inventory.objects:
        yield from (*_table(inventory.objects, leftovers), Row())
    named: dict[Job, dict[str, list[Ref]]] = defaultdict(lambda: defaultdict(list))
    for marked in leftovers:
        named[marked.job][marked.ref.kind].append(marked.ref)
    for job, by_kind in named.items():
        yield Row("", f"Left over by {job.reconciler} on {job.cluster}", "bold")
        yield from (Row("  ", name_objects(refs, every=True), "yellow") for refs in by_kind.values())
        yield Row()
    if inventory.problems:
        yield from (*problem_rows(inventory.problems, verbose=verbose), Row())
    only = "".join(f" --only {name}" for name in sorted({job.reconciler for job in named}))
    advice = f" `reconcile prune{only}` shows their deletion." if leftovers else ""
    yield Row("", f"{counted(len(inventory.objects), 'object')} of ours, {len(leftovers):,} left over.{advice}", "bold")


def _table(objects: Iterable[Marked], leftovers: Iterable[Marked]) -> Iterator[Row]:
    totals, left = (Counter((*marked.job, marked.ref.kind) for marked in each) for each in (objects, leftovers))
    rows: list[tuple[str, ...]] = [("CLUSTER", "RECONCILER", "KIND", "OBJECTS", "LEFT OVER")]
    rows += ((*map(printable, key), f"{totals[key]:,}", f"{left[key]:,}") for key in sorted(totals))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<<>>", widths, strict=True))
        yield Row("", "   ".join(cells), "bold" if row is rows[0] else "", wraps=False)
