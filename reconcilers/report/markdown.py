"""The report for a pull request or a job summary. Text from a cluster only ever stands inside a code fence."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reconcilers.engine.outcomes import Report
from reconcilers.model.notes import CertificateNote
from reconcilers.model.text import counted, printable, shorten, some
from reconcilers.plan.changes import ACTIONS
from reconcilers.report.blocks import Block
from reconcilers.report.outline import SIGNS, by_job, complaints, hint, sections, summary

LIMIT = 64_000  # bytes; a comment on GitHub holds 65,536 characters
MAX_ROWS = 60


class _Part(NamedTuple):
    title: str
    lines: list[str]
    unfolded: bool
    share: float = 1  # the most that it may take of the room that is left


def render_markdown(report: Report, *, verbose: bool = False) -> str:
    head = [f"### {summary(report)}", *_table(report)]
    if command := hint(report):
        head.append(f"To apply exactly this:\n\n{_fence([command])}sh\n{command}\n{_fence([command])}")
    room, (problems, *changes) = LIMIT - 200 - sum(map(_size, head)), _parts(report, verbose)
    body, cut = _fitted([problems, *changes], room)
    if cut and (roots := _added_roots(report)):
        body, cut = _fitted([problems, _Part("Added roots", roots, unfolded=True, share=0.7), *changes], room)
    note = f"**Cut to fit:** {counted(cut, 'line')} not shown in full. `-o text` and `-o json` have all." if cut else ""
    return "\n\n".join(filter(None, [*head, note, *body])) + "\n"


def _fitted(parts: Iterable[_Part], room: int) -> tuple[list[str], int]:
    """And how many lines did not fit."""
    cut, body = 0, []
    for part in parts:
        text, left_out = _details(part, int(room * part.share))
        room, cut = room - _size(text), cut + left_out
        body.append(text)
    return body, cut


def _added_roots(report: Report) -> list[str]:
    """Each once, with the names of the bundles that gain it."""
    gaining: dict[CertificateNote, dict[str, None]] = defaultdict(dict)
    for change in (outcome.change for _, outcome in report.outcomes if outcome.change.presentation.trust):
        for note in change.notes:
            if isinstance(note, CertificateNote) and note.added:
                gaining[note._replace(key="")][change.ref.name] = None
    return [f"+ {some(list(names))}: {note}" for note, names in gaining.items()]


def _table(report: Report) -> Iterator[str]:
    rows = []
    for heading, outcomes in by_job(report).items():
        counts: Counter[str] = Counter(
            o.change.action if o.result in ("planned", "done") else o.result for o in outcomes
        )
        rows.append([_inline(heading), *(f"{counts[column]:,}" for column in (*ACTIONS, "held", "failed"))])
    if len(rows) > MAX_ROWS:
        rows[MAX_ROWS:] = [[f"and {len(rows) - MAX_ROWS:,} more", *[""] * 6]]
    if rows:
        header = [["", "Create", "Update", "Replace", "Delete", "Held", "Failed"], ["---", *["---:"] * 6]]
        yield "\n".join(f"| {' | '.join(row)} |" for row in header + rows)


def _parts(report: Report, verbose: bool) -> Iterator[_Part]:
    """In the order of what must survive a cut."""
    found = sections(report, verbose=verbose)
    problems = [
        line
        for c in reversed(complaints(report.problems, verbose=verbose))
        for line in (f"{'-' if c.severity == 'error' else '!'} {c.severity} {c.title}", f"      {c.message}")
    ]
    yield _Part("Problems", problems, unfolded=True, share=0.3)
    for title, belongs in (
        ("Deletions, removals and revocations", lambda block: block.takes_away),
        ("New trust, and copies that were amiss", lambda block: block.urgent and not block.takes_away),
    ):
        chosen = {heading: list(filter(belongs, blocks)) for heading, blocks in found.items()}
        lines = [line for heading, blocks in chosen.items() if blocks for line in (f"# {heading}", *_lines(blocks))]
        yield _Part(title, lines, unfolded=True)
    for heading, blocks in found.items():
        rest = (block for block in blocks if not (block.takes_away or block.urgent))
        yield _Part(heading, list(_lines(rest)), unfolded=False)


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        yield f"{SIGNS[block.action]} {block.title}"
        yield from (f"{line.sign}     {line.text}" for line in block.lines)


def _details(part: _Part, room: int) -> tuple[str, int]:
    """As much of a part as fits, and how many lines did not."""
    lines = [printable(line) for line in part.lines]
    fence = _fence(lines)
    # Inside <details>, a fence counts only with blank lines around it.
    start = f"<details{' open' * part.unfolded}><summary>{_inline(part.title)}</summary>\n\n{fence}diff"
    end = f"{fence}\n\n</details>"
    room -= _size(start) + _size(end)
    kept: list[str] = []
    for line in lines:
        if _size(line) > room:
            whole = len(kept)
            if room > 400:
                kept.append(shorten(line, (room - 200) // (1 if line.isascii() else 4)))
            return "\n".join([start, *kept, end]) if kept else "", len(lines) - whole
        kept.append(line)
        room -= _size(line)
    return "\n".join([start, *kept, end]) if kept else "", 0


def _fence(lines: Iterable[str]) -> str:
    """One that none of the lines can close."""
    return "`" * max(3, 1 + max((len(run) for line in lines for run in re.findall("`+", line)), default=0))


def _size(text: str) -> int:
    return len(text.encode()) + 2 if text else 0


def _inline(text: str) -> str:
    """Names from the configuration, outside a fence. As entities, no character can be markup."""
    return re.sub(r"[^A-Za-z0-9 ,-]", lambda match: f"&#{ord(match[0])};", shorten(printable(text), 100))
