"""For `reconcile explain`: what a target is merged from, and what is left out of it.

It names Secrets that the CertMerge may not read, which no status or Event does. An administrator may know.
"""

from collections.abc import AsyncIterator, Iterator

from reconcilers.builtin.cert_merge.reading import ClusterState
from reconcilers.builtin.cert_merge.spec import Spec, read_spec, secret_ref
from reconcilers.toolkit import Answer, View
from reconcilers.toolkit.objects import SECRET, SHARE_WITH, Obj, Ref, annotations_of, name_of, namespace_of, source_of
from reconcilers.toolkit.text import shorten, some

MAX_NAMED = 50  # of the Secrets that are left out of one target


async def answers(asked: Ref, state: ClusterState, view: View) -> AsyncIterator[Answer]:
    live, found = state.targets.live.get(asked), False
    holder = state.holders.first_of(live) if live and source_of(live) else None
    for merge in state.merges.objects:
        ref, spec = Ref.of(merge), _spec(merge)
        target = spec.target if spec else secret_ref(namespace_of(merge), name_of(merge))
        if not (result := state.results.get(ref)):
            if target == asked or merge is holder:
                found = True
                yield Answer(f"{ref} is being deleted")
        elif target == asked:
            found = True
            sources = some([source.path for source in result.merged], MAX_NAMED)
            doing = f"merges {sources}" if sources else "names it, and merges nothing into it"
            yield Answer(f"{ref} {doing}", [ref], blocked=not result.want)
            left_out = list(_left_out(merge, spec, state)) + await _of_other_types(spec, view) if spec else []
            for text in left_out[:MAX_NAMED]:
                yield Answer(f"left out: {text}")
            if len(left_out) > MAX_NAMED:
                yield Answer(f"left out: {len(left_out) - MAX_NAMED:,} more")
        elif merge is holder:
            found = True
            yield Answer(
                f"it was made for {ref}, which {f'now names {target.path}' if spec else 'is not valid'}", [ref]
            )
        elif asked in result.merged:
            yield Answer(f"it is a source of {ref}")
    if not found:
        yield Answer("no CertMerge has it as its target")


def _spec(merge: Obj) -> Spec | None:
    try:
        return read_spec(merge)
    except ValueError:
        return None


def _left_out(merge: Obj, spec: Spec, state: ClusterState) -> Iterator[str]:
    """Less those that one of the CertMerge's problems explains."""
    sources, own = state.sources, namespace_of(merge)
    everything, readable = sources.by_namespace[""], state.reach_of(own).readable
    sources.index(spec.searches)
    named = everything.intersection(spec.listed).union(*(sources.matching(everything, s)[0] for s in spec.searches))
    for ref in sorted(named - readable):
        shared = annotations_of(sources.by_ref[ref].secret).get(SHARE_WITH)
        with_whom = f"is shared with {shorten(shared, 200)}, not {own}" if shared else f"has no annotation {SHARE_WITH}"
        yield f"{ref.path} {with_whom}"


async def _of_other_types(spec: Spec, view: View) -> list[str]:
    """A pass never sees these, as it lists only TLS Secrets. Nor does a selector match one that is being deleted."""
    found = {}
    for search in spec.searches[:MAX_NAMED]:
        query = {"namespace": search.namespace, "labels": str(search.selector), "metadata_only": True}
        for secret in await view.list(SECRET, fields="type!=kubernetes.io/tls", **query):
            found[Ref.of(secret)] = f"{Ref.of(secret).path} is not of the type kubernetes.io/tls"
    return [found[ref] for ref in sorted(found) if ref != spec.target]
