"""Folds one job's changes into blocks that a person can read. Nothing that takes something away is folded."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from reconcilers.engine.outcomes import Outcome
from reconcilers.model.intents import Origin
from reconcilers.model.notes import AccessNote, CertificateNote, CopyNote, Finding
from reconcilers.model.objects import SYSTEM_NAMESPACES, Ref
from reconcilers.model.text import counted, some
from reconcilers.plan.changes import ACTIONS, Action, Change
from reconcilers.report.fields import Line, Wording, field_lines, note_lines

PAST = {"create": "created", "update": "updated", "replace": "replaced", "delete": "deleted"}
FAMILY = 4  # this many changes from one source, or this many like sources, become one block
MAX_LINES, MAX_VALUES, MAX_BLOCKS, MAX_SOURCES = 12, 60, 25, 300


class Block(NamedTuple):
    action: Action
    title: str
    lines: Sequence[Line]
    size: int  # how many changes it stands for
    takes_away: bool
    all_values: bool = False  # its lines are a whole manifest's, and deserve more room
    urgent: bool = False  # none of it is folded, although it may take nothing away
    reaches_system: bool = False  # it has an object in one of Kubernetes' own namespaces


class Family(NamedTuple):
    """Changes of one sort that derive from one source."""

    action: Action
    verb: str
    origin: Origin
    changes: Sequence[Change]


def blocks(outcomes: Sequence[Outcome], *, verbose: bool) -> list[Block]:
    related: dict[tuple[Action, str, Origin], list[Change]] = defaultdict(list)
    for outcome in outcomes if not verbose else ():
        change = outcome.change
        if not change.origin or change.origin.kind == change.ref.kind:  # copies are folded by namespace instead
            continue
        if _is_in_system(change.ref):
            continue
        # One of any kind has no notes that could stand for its values.
        if change.action == "delete" or not (change.takes_away or change.recorded):
            related[change.action, verb(outcome), change.origin].append(change)
    families = [Family(*key, changes) for key, changes in related.items() if len(changes) >= FAMILY]
    in_family = {id(change) for family in families for change in family.changes}
    found = [*_by_source(families), *_equal((o for o in outcomes if id(o.change) not in in_family), verbose)]
    found.sort(key=lambda block: ACTIONS.index(block.action))
    return found if verbose else _folded(found)


def verb(outcome: Outcome) -> str:
    action, result = outcome.change.action, outcome.result
    return action if result == "planned" else PAST[action] if result == "done" else f"{action} ({result})"


def _equal(outcomes: Iterable[Outcome], verbose: bool) -> Iterator[Block]:
    """One block for changes that differ only in their namespace."""
    groups: dict[tuple[str, str, str, tuple[Line, ...]], list[Change]] = defaultdict(list)
    wording = Wording(verbose=verbose)
    for outcome in outcomes:
        change = outcome.change
        lines = (*note_lines(change), *wording.fields(change))
        groups[verb(outcome), change.ref.kind, change.ref.name, lines].append(change)
    alike: dict[Hashable, list[tuple[Block, Change]]] = defaultdict(list)
    for key, group in groups.items():
        (doing, kind, name, lines), first = key, group[0]
        amiss = any(isinstance(note, Finding) for note in first.notes)
        urgent = amiss or bool(
            first.presentation.trust and any(isinstance(note, CertificateNote) for note in first.notes)
        )
        objects = name_objects([change.ref for change in group], every=verbose or amiss or first.action == "delete")
        lines = tuple(_with_reach(line, first, len(group)) for line in lines)
        block = Block(first.action, f"{doing} {objects}", lines, len(group), first.takes_away, first.recorded, urgent)
        block = block._replace(reaches_system=any(_is_in_system(change.ref) for change in group))
        if first.recorded and len(group) == 1 and not (verbose or first.takes_away):
            alike[doing, kind, *_anonymous(first, name, *(sign + text for sign, text in lines))].append((block, first))
        else:
            alike[key].append((block, first))
    for members in alike.values():
        if len(members) < FAMILY:
            yield from (block for block, _ in members)
            continue
        (example, change), refs = members[0], [change.ref for _, change in members]
        title = f"{example.title.removesuffix(str(change.ref))}{name_objects(refs, every=False)}"
        lines = (Line(" ", f"each has its own name where this example, {change.ref.path}, does"), *example.lines)
        yield example._replace(
            title=title, lines=lines, size=len(members), reaches_system=any(map(_is_in_system, refs))
        )


def _with_reach(line: Line, change: Change, size: int) -> Line:
    copies = any(isinstance(note, CopyNote) and str(note) == line.text for note in change.notes)
    return line._replace(text=f"{line.text} to {counted(size, 'namespace')}") if copies else line


def _anonymous(change: Change, *texts: str) -> Iterator[str]:
    """Less the names of the object's namespace and of its source."""
    names = {change.ref.namespace, *(change.source.ref[2:] if change.source else ())} - {""}
    for text in texts:
        for name in sorted(names, key=len, reverse=True):
            text = text.replace(name, "\0")
        yield text


def name_objects(refs: Sequence[Ref], *, every: bool) -> str:
    """Objects of one kind."""
    first, refs = refs[0], list(dict.fromkeys(refs))
    if len(refs) == 1:
        return str(first)
    if not every:
        refs.sort(key=lambda ref: not _is_in_system(ref))
    always_named = len(refs) if every else sum(map(_is_in_system, refs))
    if all(ref.name == first.name for ref in refs):
        places = some([ref.namespace for ref in refs], max(always_named, 3))
        return f"{first.kind} {first.name} in {counted(len(refs), 'namespace')}: {places}"
    return f"{counted(len(refs), first.kind)}: {some([ref.path for ref in refs], max(always_named, 10))}"


def _is_in_system(ref: Ref) -> bool:
    """A change to one of Kubernetes' own namespaces can take the cluster down, so it is never folded out of sight."""
    return ref.namespace in SYSTEM_NAMESPACES


def _by_source(families: Iterable[Family]) -> Iterator[Block]:
    alike: dict[Hashable, list[Family]] = defaultdict(list)
    for family in families:
        sort = family.origin if family.action == "delete" or not family.origin.path else family.origin.kind
        alike[family.verb, sort, _composition(family), frozenset(_effects(family))].append(family)
    for group in alike.values():
        if len(group) < FAMILY:
            yield from map(_family, group)
            continue
        first, example = group[0], _family(group[0])
        names = some([family.origin.path for family in group], MAX_SOURCES)
        title = f"{first.verb} {counted(example.size, 'object')} for each of {counted(len(group), first.origin.kind)}"
        lines = [Line(" ", f"for example, {first.origin}: {_composition(first)}"), *example.lines]
        yield example._replace(title=f"{title}: {names}", lines=lines, size=example.size * len(group))


def _effects(family: Family) -> Iterator[Hashable]:
    """What a source's changes do, less who gets it, where, and the source's name. An example stands for equal ones."""
    name = family.origin.path.rpartition("/")[2]
    for note in {note for change in family.changes for note in change.notes}:
        if isinstance(note, AccessNote):
            yield note.gains, note.verbs, note.target.resource, note.target.name.replace(name, "")
        else:
            yield str(note).replace(name, "")
    yield from (line.text.replace(name, "") for line in _values(family))


def _values(family: Family) -> dict[Line, None]:
    return dict.fromkeys(line for c in family.changes if family.action == "update" for line in field_lines(c))


def _composition(family: Family) -> str:
    return ", ".join(counted(number, kind) for kind, number in Counter(c.ref.kind for c in family.changes).items())


def _family(family: Family) -> Block:
    deletes, size = family.action == "delete", len(family.changes)
    lines = list(dict.fromkeys(line for change in family.changes for line in note_lines(change)))
    lines.sort(key=lambda line: (line.sign == " ") != deletes)
    lines += (Line("-", str(change.ref)) for change in family.changes) if deletes else _values(family)
    title = f"{family.verb} {counted(size, 'object')} for {family.origin}: {_composition(family)}"
    return Block(family.action, title, lines, size, deletes)


def _folded(found: Sequence[Block]) -> list[Block]:
    harmless = [block for block in found if not (block.takes_away or block.urgent or block.reaches_system)]
    harmless.sort(key=lambda block: -block.size)
    rest = harmless[MAX_BLOCKS:] if len(harmless) > MAX_BLOCKS + 1 else []
    hidden = set(map(id, rest))
    shown = [block._replace(lines=_fewer(block)) for block in found if id(block) not in hidden]
    if size := sum(block.size for block in rest):
        title = f"and {size:,} more changes that take nothing away; -v shows them"
        shown.append(Block(rest[0].action, title, [], size, takes_away=False))
    return shown


def _fewer(block: Block) -> Sequence[Line]:
    lines, limit = block.lines, MAX_VALUES if block.all_values else MAX_LINES
    additions = [index for index, line in enumerate(lines) if line.sign == "+"]
    if block.urgent or len(additions) <= limit + 1:
        return lines
    extra = set(additions[limit:])
    kept = [line for index, line in enumerate(lines) if index not in extra]
    return [*kept, Line("+", f"and {len(extra):,} more; -v shows them")]
