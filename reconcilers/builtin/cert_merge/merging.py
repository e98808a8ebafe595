"""Merges the sources of the CertMerges that `deciding.py` has let write their targets.

For each CertMerge, `choosing.py` chooses the sources and `contents.py` fits them into the target. This module shares
out a namespace's room, and says what each target should be.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Self

from msgspec import Struct

from reconcilers.builtin.cert_merge.choosing import Chooser, TooManyMatches
from reconcilers.builtin.cert_merge.contents import Contents, memory_of
from reconcilers.builtin.cert_merge.makers import was_made_for
from reconcilers.builtin.cert_merge.previous import BORROWED, Previous, borrowed_mark
from reconcilers.builtin.cert_merge.sources import Source
from reconcilers.builtin.cert_merge.spec import Search, Spec, seniority, target_labels
from reconcilers.toolkit import Problem, Takeover, View, Want, error, few_each
from reconcilers.toolkit.objects import SECRET, SHARE_WITH, Obj, Redacted, Ref, namespace_of, new, owner_reference
from reconcilers.toolkit.text import some

PER_TARGET = 4096  # bytes of memory, for its metadata


class Admitted(Redacted, frozen=True):
    """This CertMerge has a valid spec, and names a target that it is allowed to write."""

    merge: Obj
    spec: Spec
    former_target: Obj | None  # one of ours that was made for it, perhaps under another name


class MergeResult(Struct):
    """This is what one CertMerge comes to in a pass."""

    problems: list[Problem]
    want: Want | None = None  # with none, its target is left as it is
    merged: dict[Ref, Source] = {}
    chosen: Sequence[Ref] = ()  # its sources, whether they are merged or not
    searches: Sequence[Search] = ()
    is_refused: bool = False  # it did not get as far as choosing its sources
    released_target: Ref | None = None  # its target, if the configuration has released that

    @classmethod
    def refusal(cls, problem: Problem) -> Self:
        return cls([problem], is_refused=True)

    @property
    def is_cut_short(self) -> bool:
        return any(problem.cuts_short for problem in self.problems)


def merge_namespace(
    winners: Iterable[Admitted], chooser: Chooser, live_targets: Mapping[Ref, Obj], room: int, view: View
) -> Iterator[tuple[Ref, MergeResult]]:
    """Gives the results of one namespace's CertMerges, whose targets may take `room` bytes together.

    Each target keeps the room that it has, and the spare room goes to the CertMerges in their order of precedence.
    """
    ordered = sorted(winners, key=_precedence)
    all_previous = [_previous(each, live_targets) for each in ordered]
    sizes = [memory_of(previous) + PER_TARGET if previous.data else 0 for previous in all_previous]
    spare = room - sum(sizes)

    for admitted, previous, size in zip(ordered, all_previous, sizes, strict=True):
        merge = admitted.merge
        room_for_pairs = size + max(spare, 0) - PER_TARGET
        contents = Contents(merge, previous, view.now, qualified=admitted.spec.qualify_keys, room=room_for_pairs)
        try:
            result = _merge(admitted, previous, contents, chooser, live_targets)
        except TooManyMatches as cause:
            result = MergeResult.refusal(error("TooLarge", f"{cause}, so its target stays as it is", merge))
        if contents.pairs:
            growth = contents.load.memory + PER_TARGET - size
            spare -= growth
        yield Ref.of(merge), result


def _precedence(admitted: Admitted) -> tuple[bool, tuple[str, Ref]]:
    """A CertMerge that already has a target comes first, and then the older one."""
    return not admitted.former_target, seniority(admitted.merge)


def _previous(admitted: Admitted, live_targets: Mapping[Ref, Obj]) -> Previous:
    target = _own_target(admitted, live_targets) or admitted.former_target
    return Previous(namespace_of(admitted.merge), target)


def _own_target(admitted: Admitted, live_targets: Mapping[Ref, Obj]) -> Obj | None:
    """Gives the Secret that has the name of a CertMerge's target, if it was made for that CertMerge."""
    live = live_targets.get(admitted.spec.target)
    if live and was_made_for(admitted.merge, live):
        return live
    return None


def _merge(
    admitted: Admitted,
    previous: Previous,
    contents: Contents,
    chooser: Chooser,
    live_targets: Mapping[Ref, Obj],
) -> MergeResult:
    choice = chooser.choose(admitted.merge, admitted.spec, previous)
    contents.fill(choice.tiers, chooser.sources.by_ref)
    problems = choice.problems + contents.problems

    is_empty = not contents.pairs
    if is_empty:
        is_explained = choice.lists_forbidden or any(problem.reason == "TooLarge" for problem in problems)
        if not is_explained:
            problems.append(_no_sources(admitted, chooser))

    want = None
    own_target = _own_target(admitted, live_targets)
    if not is_empty or (own_target and choice.lists_forbidden):  # withdrawn consent takes even the last keys
        want = _want(admitted, live_targets.get(admitted.spec.target), contents.data, contents.pairs)

    merged = {ref: contents.sources[ref] for ref in contents.pairs}
    chosen = list(chain.from_iterable(choice.tiers))
    return MergeResult(few_each(problems), want, merged, chosen, admitted.spec.searches)


def _no_sources(admitted: Admitted, chooser: Chooser) -> Problem:
    namespace = namespace_of(admitted.merge)
    message = "no usable TLS Secret is listed or selected, so the target is neither created nor emptied"
    if not chooser.is_trusted and any(search.namespace != namespace for search in admitted.spec.searches):
        message += f"; a Secret in another namespace counts only if its annotation {SHARE_WITH} covers {namespace}"
    return error("NoSources", message, admitted.merge)


def _want(admitted: Admitted, live: Obj | None, data: dict[str, str], sources: Iterable[Ref]) -> Want:
    merge = admitted.merge
    target = admitted.spec.target
    namespace = namespace_of(merge)
    borrowed = [ref for ref in sources if ref.namespace != namespace]
    meta: Obj = {"labels": target_labels(merge), "annotations": {BORROWED: borrowed_mark(borrowed)}}
    if target.namespace == namespace:  # with an owner elsewhere, the garbage collector would delete it
        meta["ownerReferences"] = [owner_reference(merge, controller=True)]
    return Want(
        new(SECRET, target.name, target.namespace, meta=meta, type="Opaque", data=data),
        source=merge,
        takeover=_takeover(merge, live, data),
        verbatim=True,
    )


def _takeover(merge: Obj, live: Obj | None, data: Mapping[str, str]) -> Takeover:
    """The operator's target for this CertMerge is adopted. That needs --adopt if the target would lose keys."""
    if not live:
        return Takeover()
    live_data = live.get("data") or {}
    lost = sorted(live_data.keys() - data.keys())
    caveat = f"certmerge-operator made it, and it would lose the keys {some(lost, 40)}" if lost else ""
    return Takeover(is_theirs=was_made_for(merge, live), caveat=caveat)
