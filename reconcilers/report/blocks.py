"""Folds one job's changes into blocks that a person can read. Nothing that takes something away is folded out of sight.

`families.py` gathers the changes that derive from one source, and `groups.py` those of the rest that read the same.
If that still leaves too many blocks or lines, the harmless ones are counted instead of shown.
"""

from collections.abc import Iterator, Sequence

from reconcilers.engine.outcomes import Outcome
from reconcilers.plan.changes import ACTIONS
from reconcilers.report.elements import Block, Line
from reconcilers.report.families import Family, family_blocks, find_families
from reconcilers.report.groups import group_blocks

MAX_BLOCKS = 25  # harmless ones, in one job
MAX_ADDITIONS = 12  # lines that add something, in one block
MAX_MANIFEST_ADDITIONS = 60  # the same, in a block that shows a whole manifest


def blocks(outcomes: Sequence[Outcome], *, verbose: bool) -> list[Block]:
    """Gives the blocks in the order of their actions. With `verbose`, every object and every line is shown."""
    families = [] if verbose else find_families(outcomes)
    others = _outside(families, outcomes)
    found = [*family_blocks(families), *group_blocks(others, verbose=verbose)]
    found.sort(key=lambda block: ACTIONS.index(block.action))
    return found if verbose else _folded(found)


def _outside(families: Sequence[Family], outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
    """Gives the outcomes whose change is in no family."""
    in_family: set[int] = set()
    for family in families:
        in_family.update(map(id, family.changes))
    return (outcome for outcome in outcomes if id(outcome.change) not in in_family)


def _folded(found: Sequence[Block]) -> list[Block]:
    """Shortens each block, and puts one that counts them in place of those that are too many."""
    surplus = _surplus_blocks(found)
    hidden = set(map(id, surplus))
    shown = [block._replace(lines=_fewer_lines(block)) for block in found if id(block) not in hidden]
    if surplus:
        size = sum(block.size for block in surplus)
        title = f"and {size:,} more changes that take nothing away; -v shows them"
        shown.append(Block(surplus[0].action, title, [], size, takes_away=False))
    return shown


def _surplus_blocks(found: Sequence[Block]) -> list[Block]:
    """Gives the smallest of the harmless blocks, if there are too many. Hiding just one would save no room."""
    harmless = [block for block in found if _is_harmless(block)]
    if len(harmless) <= MAX_BLOCKS + 1:
        return []
    harmless.sort(key=lambda block: -block.size)
    return harmless[MAX_BLOCKS:]


def _is_harmless(block: Block) -> bool:
    return not (block.takes_away or block.urgent or block.reaches_system)


def _fewer_lines(block: Block) -> Sequence[Line]:
    """Gives a block's lines with a count in place of the additions that are too many. All other lines stay."""
    limit = MAX_MANIFEST_ADDITIONS if block.all_values else MAX_ADDITIONS
    additions = [index for index, line in enumerate(block.lines) if line.sign == "+"]
    if block.urgent or len(additions) <= limit + 1:
        return block.lines
    surplus = set(additions[limit:])
    kept = [line for index, line in enumerate(block.lines) if index not in surplus]
    return [*kept, Line("+", f"and {len(surplus):,} more; -v shows them")]
