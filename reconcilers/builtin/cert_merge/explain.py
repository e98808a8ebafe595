"""Answers `reconcile explain` about a Secret: what a target is merged from, and what is left out of it.

The answers name Secrets that the CertMerge may not read, which no status or Event does. An administrator may know.
"""

from collections.abc import AsyncIterator, Iterator, Mapping

from reconcilers.builtin.cert_merge.merging import MergeResult
from reconcilers.builtin.cert_merge.reading import Reading
from reconcilers.builtin.cert_merge.spec import ALL_NAMESPACES, Spec, read_spec, secret_ref
from reconcilers.toolkit import Answer, View
from reconcilers.toolkit.objects import SECRET, SHARE_WITH, Obj, Ref, annotations_of, name_of, namespace_of, source_of
from reconcilers.toolkit.text import shorten, some

MAX_NAMED = 50  # of the Secrets that are merged into one target, and of those that are left out


async def answers(
    asked: Ref, reading: Reading, results: Mapping[Ref, MergeResult], view: View
) -> AsyncIterator[Answer]:
    live = reading.targets.live.get(asked)
    maker = reading.makers.of(live) if live and source_of(live) else None
    is_a_target = False
    for merge in reading.merges:
        ref = Ref.of(merge)
        result = results.get(ref)
        spec = _valid_spec(merge)
        target = spec.target if spec else secret_ref(namespace_of(merge), name_of(merge))
        if target != asked and merge is not maker:
            if result and asked in result.merged:
                yield Answer(f"it is a source of {ref}")
            continue

        is_a_target = True
        if result is None:
            yield Answer(f"{ref} is being deleted")
        elif target == asked:
            yield _what_is_merged(ref, result)
            if spec:
                async for answer in _what_is_left_out(merge, spec, reading, view):
                    yield answer
        elif spec:
            yield Answer(f"it was made for {ref}, which now names {target.path}", [ref])
        else:
            yield Answer(f"it was made for {ref}, which is not valid", [ref])
    if not is_a_target:
        yield Answer("no CertMerge has it as its target")


def _valid_spec(merge: Obj) -> Spec | None:
    try:
        return read_spec(merge)
    except ValueError:
        return None


def _what_is_merged(merge: Ref, result: MergeResult) -> Answer:
    sources = some([source.path for source in result.merged], MAX_NAMED)
    doing = f"merges {sources}" if sources else "names it, and merges nothing into it"
    return Answer(f"{merge} {doing}", [merge], blocked=not result.want)


async def _what_is_left_out(merge: Obj, spec: Spec, reading: Reading, view: View) -> AsyncIterator[Answer]:
    """Names the Secrets that a CertMerge asks for in vain, less those that one of its problems explains."""
    left_out = list(_not_shared(merge, spec, reading))
    left_out += await _of_other_types(spec, view)
    for text in left_out[:MAX_NAMED]:
        yield Answer(f"left out: {text}")
    if len(left_out) > MAX_NAMED:
        yield Answer(f"left out: {len(left_out) - MAX_NAMED:,} more")


def _not_shared(merge: Obj, spec: Spec, reading: Reading) -> Iterator[str]:
    """Gives a text for each TLS Secret that a CertMerge lists or selects, but may not read."""
    sources = reading.sources
    sources.index(spec.searches)
    everything = sources.by_namespace[ALL_NAMESPACES]
    named = everything.intersection(spec.listed)
    for search in spec.searches:
        matching, _ = sources.matching(everything, search)
        named |= matching

    namespace = namespace_of(merge)
    for ref in sorted(named - reading.chooser_for(namespace).readable):
        if shared_with := annotations_of(sources.by_ref[ref].secret).get(SHARE_WITH):
            yield f"{ref.path} is shared with {shorten(shared_with, 200)}, not {namespace}"
        else:
            yield f"{ref.path} has no annotation {SHARE_WITH}"


async def _of_other_types(spec: Spec, view: View) -> list[str]:
    """Gives a text for each Secret that has a selector's labels but is no TLS Secret.

    A pass never sees these, as it lists only TLS Secrets. Nor does a selector match one that is being deleted.
    """
    found: set[Ref] = set()
    for search in spec.searches[:MAX_NAMED]:
        secrets = await view.list(
            SECRET,
            namespace=search.namespace,
            labels=str(search.selector),
            fields="type!=kubernetes.io/tls",
            metadata_only=True,
        )
        found.update(map(Ref.of, secrets))
    return [f"{ref.path} is not of the type kubernetes.io/tls" for ref in sorted(found) if ref != spec.target]
