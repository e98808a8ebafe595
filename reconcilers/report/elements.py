"""A diff for a person is a list of blocks, and each block has lines. Text and Markdown show the same ones."""

from collections.abc import Sequence
from typing import NamedTuple

from reconcilers.model.notes import Sign
from reconcilers.plan.changes import Action

MIN_ALIKE = 4  # It takes this many changes from one source, or this many like sources or objects, to share a block.


class Line(NamedTuple):
    sign: Sign
    text: str


class Block(NamedTuple):
    """A block shows one change, or several that are alike."""

    action: Action
    title: str
    lines: Sequence[Line]
    size: int  # how many changes it stands for
    takes_away: bool
    all_values: bool = False  # its lines are a whole manifest's, and deserve more room
    urgent: bool = False  # none of it is folded, although it may take nothing away
    reaches_system: bool = False  # it has an object in one of Kubernetes' own namespaces
