"""Decides one CertMerge: what its target should hold, and what its status should say."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from reconcilers.builtin.cert_merge.contents import Contents, memory_of
from reconcilers.builtin.cert_merge.previous import BORROWED, Previous, borrowed_mark
from reconcilers.builtin.cert_merge.sources import OverBudget, Reach, Source
from reconcilers.builtin.cert_merge.spec import Spec, seniority, target_labels
from reconcilers.toolkit import Problem, Takeover, View, Want, error, few_each
from reconcilers.toolkit.objects import (
    SECRET,
    SHARE_WITH,
    Obj,
    Redacted,
    Ref,
    labels_of,
    marked_owner,
    namespace_of,
    new,
    owner_reference,
    source_mark,
    source_of,
)
from reconcilers.toolkit.text import some

PER_TARGET = 4096  # bytes of memory, for its metadata


class Admitted(Redacted, frozen=True):
    """A CertMerge with a valid spec and a target that it may write."""

    merge: Obj
    spec: Spec
    former: Obj | None  # a target that was made for it, perhaps under another name


class Merged(Struct):
    problems: list[Problem]
    want: Want | None = None
    merged: dict[Ref, Source] = {}
    chosen: Sequence[Ref] | None = None  # its sources, merged or not, if it got as far as choosing them
    released: Ref | None = None  # its target


def holds(merge: Obj, target: Obj) -> bool:
    """Whether this Secret was made for this CertMerge, by us or by the operator."""
    if marked_owner(target) and source_of(target):
        return source_of(target) == source_mark(Ref.of(merge))
    return labels_of(target).items() >= target_labels(merge).items()


def merge_namespace(
    admitted: Iterable[Admitted], reach: Reach, lives: Mapping[Ref, Obj], room: int, view: View
) -> Iterator[tuple[Ref, Merged]]:
    """The CertMerges of one namespace, whose targets may take `room` bytes. Each keeps the room that it has."""
    ordered = sorted(admitted, key=lambda one: (not one.former, seniority(one.merge)))
    befores = [Previous(one.merge, _held(one, lives) or one.former) for one in ordered]
    sizes = [memory_of(previous) + PER_TARGET if previous.data else 0 for previous in befores]
    spare = room - sum(sizes)
    for one, previous, size in zip(ordered, befores, sizes, strict=True):
        contents = Contents(
            one.merge, previous, view.now, qualified=one.spec.qualify_keys, room=size + max(spare, 0) - PER_TARGET
        )
        try:
            result = _merge(one, previous, contents, reach, lives, view)
        except OverBudget as cause:
            result = Merged([error("TooLarge", f"{cause}, so its target stays as it is", one.merge)])
        spare -= contents.load.memory + PER_TARGET - size if contents.pairs else 0
        yield Ref.of(one.merge), result


def _held(admitted: Admitted, lives: Mapping[Ref, Obj]) -> Obj | None:
    live = lives.get(admitted.spec.target)
    return live if live and holds(admitted.merge, live) else None


def _merge(
    admitted: Admitted, previous: Previous, contents: Contents, reach: Reach, lives: Mapping[Ref, Obj], view: View
) -> Merged:
    spec, live, held = admitted.spec, lives.get(admitted.spec.target), _held(admitted, lives)
    choice = reach.choose(admitted.merge, spec, previous)
    contents.fill(choice.tiers, reach.sources.by_ref)
    problems, want = choice.problems + contents.problems, None

    if contents.pairs or (held and choice.refused):  # withdrawn consent takes even the last keys
        want = _want(admitted, live, contents.data, contents.pairs)
    else:
        if not (choice.refused or any(problem.reason == "TooLarge" for problem in problems)):
            problems.append(_no_sources(admitted, reach.trusted))
        # An empty target would take the gateway down, so it keeps what it still has a right to.
        if held and view.claim.owns(held) and (closed := reach.closed(spec, previous)):
            want = _want(admitted, held, *previous.without(closed))
    merged = {ref: contents.sources[ref] for ref in contents.pairs}
    return Merged(few_each(problems), want, merged, [ref for tier in choice.tiers for ref in tier])


def _no_sources(admitted: Admitted, trusted: bool) -> Problem:
    own = namespace_of(admitted.merge)
    message = "no usable TLS Secret is listed or selected, so the target is neither created nor emptied"
    if not trusted and any(search.namespace != own for search in admitted.spec.searches):
        message += f"; a Secret in another namespace counts only if its annotation {SHARE_WITH} covers {own}"
    return error("NoSources", message, admitted.merge)


def _want(admitted: Admitted, live: Obj | None, data: dict[str, str], sources: Iterable[Ref]) -> Want:
    merge, target = admitted.merge, admitted.spec.target
    borrowed = borrowed_mark([ref for ref in sources if ref.namespace != namespace_of(merge)])
    meta: Obj = {"labels": target_labels(merge), "annotations": {BORROWED: borrowed}}
    if target.namespace == namespace_of(merge):  # with an owner elsewhere, the garbage collector would delete it
        meta["ownerReferences"] = [owner_reference(merge, controller=True)]
    lost = sorted((live.get("data") or {}).keys() - data.keys()) if live else []
    caveat = f"certmerge-operator made it, and it would lose the keys {some(lost, 40)}" if lost else ""
    return Want(
        new(SECRET, target.name, target.namespace, meta=meta, type="Opaque", data=data),
        source=merge,
        takeover=Takeover(is_theirs=bool(live and holds(merge, live)), caveat=caveat),
        verbatim=True,
    )
