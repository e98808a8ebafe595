"""Renders a report for a pull request or a job summary. Text from a cluster only ever stands inside a code fence.

The report must fit into a comment, so its parts come in the order of what must survive a cut.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reconcilers.engine.outcomes import Outcome, Report
from reconcilers.model.notes import CertificateNote
from reconcilers.model.text import counted, printable, shorten, some
from reconcilers.plan.changes import ACTIONS
from reconcilers.report.elements import Block
from reconcilers.report.outline import SIGNS, by_job, command_to_apply, complaints, sections, summary

LIMIT = 64_000  # bytes; a comment on GitHub holds 65,536 characters
MAX_ROWS = 60

_COLUMNS = (*ACTIONS, "held", "failed")
_MARGIN = 200  # bytes that are left free: for the note about a cut, and after a line that is cut
_LEAST_ROOM_TO_CUT = 400  # bytes. With no more than this, the start of a line is not worth showing.
_WIDEST_CHARACTER = 4  # bytes, in UTF-8


class _Part(NamedTuple):
    """A part becomes one <details> element, with its lines in a code fence."""

    title: str
    lines: list[str]
    unfolded: bool
    share: float = 1  # the most that it may take of the room that is left


class _Fitted(NamedTuple):
    """This is as much Markdown as there was room for."""

    text: str
    lines_cut: int  # how many are not shown in full


def render_markdown(report: Report, *, verbose: bool = False) -> str:
    head = [f"### {summary(report)}", _table(report), _how_to_apply(report)]
    body = _body(report, verbose, room=LIMIT - _MARGIN - sum(map(_size, head)))
    return _paragraphs([*head, _cut_note(body.lines_cut), body.text]) + "\n"


def _table(report: Report) -> str:
    """Gives a row of counts for each job with changes, or an empty text if there is no such job."""
    rows = [[_inline(heading), *_counts(outcomes)] for heading, outcomes in by_job(report).items()]
    if not rows:
        return ""
    if len(rows) > MAX_ROWS:
        last_row = [f"and {len(rows) - MAX_ROWS:,} more", *("" for _ in _COLUMNS)]
        rows = [*rows[:MAX_ROWS], last_row]
    titles = ["", *(column.capitalize() for column in _COLUMNS)]
    alignments = ["---", *("---:" for _ in _COLUMNS)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, alignments, *rows))


def _counts(outcomes: Iterable[Outcome]) -> list[str]:
    counts = Counter(map(_column_of, outcomes))
    return [f"{counts[column]:,}" for column in _COLUMNS]


def _column_of(outcome: Outcome) -> str:
    return outcome.change.action if outcome.result in ("planned", "done") else outcome.result


def _how_to_apply(report: Report) -> str:
    command = command_to_apply(report)
    if not command:
        return ""
    fence = _fence([command])
    return f"To apply exactly this:\n\n{fence}sh\n{command}\n{fence}"


def _cut_note(lines_cut: int) -> str:
    if not lines_cut:
        return ""
    return f"**Cut to fit:** {counted(lines_cut, 'line')} not shown in full. `-o text` and `-o json` have all."


def _body(report: Report, verbose: bool, room: int) -> _Fitted:
    """Gives the problems and the changes. If they have to be cut, a list of the added roots goes before the changes."""
    changes = list(_change_parts(sections(report, verbose=verbose)))
    problems = _Part("Problems", _problem_lines(report, verbose), unfolded=True, share=0.3)
    body = _fit_parts([problems, *changes], room)
    if not body.lines_cut:
        return body
    roots = _Part("Added roots", _added_roots(report), unfolded=True, share=0.7)
    return _fit_parts([problems, roots, *changes], room) if roots.lines else body


def _problem_lines(report: Report, verbose: bool) -> list[str]:
    """Gives two lines for each complaint, errors first."""
    lines = []
    for complaint in reversed(complaints(report.problems, verbose=verbose)):
        sign = "-" if complaint.severity == "error" else "!"
        lines.append(f"{sign} {complaint.severity} {complaint.title}")
        lines.append(f"      {complaint.message}")
    return lines


def _added_roots(report: Report) -> list[str]:
    """Gives one line for each root that is added, with the names of the bundles that gain it."""
    gaining: dict[CertificateNote, dict[str, None]] = defaultdict(dict)
    for _, outcome in report.outcomes:
        change = outcome.change
        if not change.presentation.trust:
            continue
        for note in change.notes:
            if isinstance(note, CertificateNote) and note.added:
                gaining[note._replace(key="")][change.ref.name] = None
    return [f"+ {some(list(names))}: {note}" for note, names in gaining.items()]


def _change_parts(jobs: Mapping[str, Sequence[Block]]) -> Iterator[_Part]:
    """Gives two open parts with what a reviewer must see, and then a folded one with the rest of each job."""
    yield _across_jobs("Deletions, removals and revocations", jobs, lambda block: block.takes_away)
    yield _across_jobs("New trust, and copies that were amiss", jobs, _is_only_urgent)
    for heading, blocks in jobs.items():
        rest = (block for block in blocks if not (block.takes_away or block.urgent))
        yield _Part(heading, list(_block_lines(rest)), unfolded=False)


def _is_only_urgent(block: Block) -> bool:
    return block.urgent and not block.takes_away


def _across_jobs(title: str, jobs: Mapping[str, Sequence[Block]], belongs: Callable[[Block], bool]) -> _Part:
    lines = []
    for heading, blocks in jobs.items():
        if chosen := list(filter(belongs, blocks)):
            lines.append(f"# {heading}")
            lines.extend(_block_lines(chosen))
    return _Part(title, lines, unfolded=True)


def _block_lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        yield f"{SIGNS[block.action]} {block.title}"
        for line in block.lines:
            yield f"{line.sign}     {line.text}"


def _fit_parts(parts: Iterable[_Part], room: int) -> _Fitted:
    """Lets each part in turn take its share of the room that the earlier ones have left."""
    texts = []
    lines_cut = 0
    for part in parts:
        fitted = _fit_part(part, int(room * part.share))
        texts.append(fitted.text)
        lines_cut += fitted.lines_cut
        room -= _size(fitted.text)
    return _Fitted(_paragraphs(texts), lines_cut)


def _fit_part(part: _Part, room: int) -> _Fitted:
    """Gives as much of a part as fits. With no line to show, its text is empty."""
    lines = [printable(line) for line in part.lines]
    fence = _fence(lines)
    tag = "<details open>" if part.unfolded else "<details>"
    # Inside <details>, a fence counts only with blank lines around it.
    start = f"{tag}<summary>{_inline(part.title)}</summary>\n\n{fence}diff"
    end = f"{fence}\n\n</details>"
    room -= _size(start) + _size(end)

    kept: list[str] = []
    for line in lines:
        if _size(line) > room:
            break
        kept.append(line)
        room -= _size(line)

    left_over = lines[len(kept) :]
    if left_over and room > _LEAST_ROOM_TO_CUT:
        kept.append(_start_of(left_over[0], room - _MARGIN))
    text = "\n".join([start, *kept, end]) if kept else ""
    return _Fitted(text, len(left_over))


def _start_of(line: str, room: int) -> str:
    bytes_per_character = 1 if line.isascii() else _WIDEST_CHARACTER
    return shorten(line, room // bytes_per_character)


def _fence(lines: Iterable[str]) -> str:
    """Gives a code fence that none of the lines can close."""
    length = 3
    for line in lines:
        for backticks in re.findall("`+", line):
            length = max(length, len(backticks) + 1)
    return "`" * length


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(text for text in texts if text)


def _size(text: str) -> int:
    """Gives the bytes that a text takes, with up to two line breaks after it."""
    return len(text.encode()) + 2 if text else 0


def _inline(text: str) -> str:
    """Makes a name from the configuration safe outside a fence. As an entity, no character can be markup."""
    short = shorten(printable(text), 100)
    return re.sub(r"[^A-Za-z0-9 ,-]", lambda match: f"&#{ord(match[0])};", short)
