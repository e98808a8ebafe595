"""Shows the many objects that derive from one source as one block, such as the roles and bindings for a project.

If many sources get the same, one of them is shown as an example for all. `blocks.py` takes this step first.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from reconcilers.engine.outcomes import Outcome
from reconcilers.model.intents import Origin
from reconcilers.model.notes import AccessNote, Note
from reconcilers.model.text import counted, some
from reconcilers.plan.changes import Action, Change
from reconcilers.report.elements import MIN_ALIKE, Block, Line
from reconcilers.report.fields import field_lines, note_lines
from reconcilers.report.titles import is_in_system, verb

MAX_SOURCES = 300  # named in one title


class Family(NamedTuple):
    """A family is the changes that derive from one source, and have the same action and result."""

    action: Action
    verb: str
    origin: Origin
    changes: Sequence[Change]


def find_families(outcomes: Iterable[Outcome]) -> list[Family]:
    """Gives the families that are large enough to be worth a block."""
    related: dict[tuple[Action, str, Origin], list[Change]] = defaultdict(list)
    for outcome in outcomes:
        change = outcome.change
        if not change.origin:
            continue
        is_copy = change.origin.kind == change.ref.kind  # copies are folded by namespace instead
        if not is_copy and _may_join_a_family(change):
            related[change.action, verb(outcome), change.origin].append(change)
    return [Family(*key, changes) for key, changes in related.items() if len(changes) >= MIN_ALIKE]


def _may_join_a_family(change: Change) -> bool:
    if is_in_system(change.ref):
        return False
    if change.action == "delete":  # a family's block names each object that is deleted
        return True
    # A recorded change may be of any kind, so it has no notes that could stand for its values.
    return not (change.takes_away or change.recorded)


def family_blocks(families: Iterable[Family]) -> Iterator[Block]:
    alike: dict[Hashable, list[Family]] = defaultdict(list)
    for family in families:
        alike[_likeness(family)].append(family)
    for similar in alike.values():
        if len(similar) < MIN_ALIKE:
            yield from map(_block, similar)
        else:
            yield _example_block(similar)


def _likeness(family: Family) -> Hashable:
    """Gives a value that is equal for two families if one may stand as an example for the other."""
    stands_alone = family.action == "delete" or not family.origin.path
    source = family.origin if stands_alone else family.origin.kind
    return family.verb, source, _composition(family), frozenset(_effects(family))


def _effects(family: Family) -> Iterator[Hashable]:
    """Gives what a family's changes do, leaving out who gets access, in which namespace, and the source's name."""
    source_name = family.origin.path.rpartition("/")[2]
    notes: set[Note] = set(chain.from_iterable(change.notes for change in family.changes))
    for note in notes:
        if isinstance(note, AccessNote):
            yield note.gains, note.verbs, note.target.resource, note.target.name.replace(source_name, "")
        else:
            yield str(note).replace(source_name, "")
    for line in _updated_values(family):
        yield line.text.replace(source_name, "")


def _block(family: Family) -> Block:
    lines = _distinct(map(note_lines, family.changes))
    deletes = family.action == "delete"
    if deletes:
        lines.sort(key=lambda line: line.sign != " ")  # lines with no sign go first
        lines += [Line("-", str(change.ref)) for change in family.changes]
    else:
        lines.sort(key=lambda line: line.sign == " ")  # lines with no sign go last
        lines += _updated_values(family)
    size = len(family.changes)
    title = f"{family.verb} {counted(size, 'object')} for {family.origin}: {_composition(family)}"
    return Block(family.action, title, lines, size, takes_away=deletes)


def _example_block(families: Sequence[Family]) -> Block:
    """Gives one block that names all the sources, and shows the first of them."""
    first = families[0]
    example = _block(first)
    sources = counted(len(families), first.origin.kind)
    names = some([family.origin.path for family in families], MAX_SOURCES)
    return example._replace(
        title=f"{first.verb} {counted(example.size, 'object')} for each of {sources}: {names}",
        lines=[Line(" ", f"for example, {first.origin}: {_composition(first)}"), *example.lines],
        size=example.size * len(families),
    )


def _updated_values(family: Family) -> list[Line]:
    if family.action != "update":
        return []
    return _distinct(map(field_lines, family.changes))


def _composition(family: Family) -> str:
    """Says how many objects of each kind a family has, as in "3 Roles, 3 RoleBindings"."""
    kinds = Counter(change.ref.kind for change in family.changes)
    return ", ".join(counted(number, kind) for kind, number in kinds.items())


def _distinct(lines_of_each_change: Iterable[Iterable[Line]]) -> list[Line]:
    return list(dict.fromkeys(chain.from_iterable(lines_of_each_change)))
