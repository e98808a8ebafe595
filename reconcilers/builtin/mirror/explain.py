"""For `reconcile explain`: why each rule or source that could have made a copy does, or does not."""

from collections.abc import Iterator, Sequence

from reconcilers.builtin.mirror.annotations import (
    ALLOWED,
    ALLOWED_NAMESPACES,
    AUTO,
    AUTO_NAMESPACES,
    PREFIX,
    REFLECTS,
    is_on,
    is_pulling,
    reflected,
    text_of,
)
from reconcilers.builtin.mirror.offers import Offer
from reconcilers.builtin.mirror.reading import State
from reconcilers.builtin.mirror.reflections import Reflections
from reconcilers.builtin.mirror.rules import Rule
from reconcilers.toolkit import Answer
from reconcilers.toolkit.objects import Obj, Ref
from reconcilers.toolkit.settings import Namespaces
from reconcilers.toolkit.text import quoted

MAX_SOURCES = 10  # of one name


def by_rule(asked: Ref, rule: Rule, offer: Offer, state: State, namespaces: Sequence[Obj]) -> Iterator[Answer]:
    title = f"the rule for {offer}"
    if asked == offer.source and not offer.cluster:
        yield Answer("it is the source of a rule")
    elif asked.name == offer.name:
        if why := rule.namespaces.why_not(asked.namespace, namespaces):
            yield Answer(f"{title} does not choose the namespace: {why}", sure=state.knows(asked))
        elif offer.want:
            yield Answer(f"{title} copies it here", sure=state.knows(asked))
        else:
            why = f"its source {offer.fault or 'cannot be read'}"
            yield Answer(f"{title} chooses the namespace, but {why}", sure=bool(offer.fault), blocked=True)


def by_annotations(asked: Ref, reflections: Reflections, state: State, namespaces: Sequence[Obj]) -> Iterator[Answer]:
    live = state.objects.get(asked)
    if live and is_pulling(live):
        source = reflected(live)
        why = _why_not_allowed(source, asked.namespace, reflections, state)
        yield Answer(
            f"it asks to pull {quoted(source.path)}{f', but that {why}' if why else ''}", [source], _sure(source, state)
        )
        return
    namesakes = [ref for ref, obj in state.objects.items() if ref.name == asked.name and not text_of(obj, REFLECTS)]
    sources = [ref for ref in namesakes if ref != asked and not state.claim.owns(state.objects[ref])]
    if asked in reflections.sources:
        yield Answer("it is a source, by reflector's annotations")
    elif not (sources or live):
        yield Answer(
            "no other namespace has a source of this name with reflector's annotations", sure=state.knows_all_of("")
        )
    pushing = {offer.source for offer in reflections.offers if offer.want and asked.namespace in offer.namespaces}
    for source in sorted(sources, key=lambda ref: (ref not in pushing, ref))[:MAX_SOURCES]:
        if source in pushing:
            yield Answer(f"{source} pushes it here, by reflector's annotations", sure=state.knows(asked))
        elif absent := Namespaces().why_not(asked.namespace, namespaces):
            yield Answer(f"{source} pushes nothing to the namespace: {absent}")
        else:
            why = _why_not_allowed(source, asked.namespace, reflections, state) or _why_not_pushed(
                state.objects[source]
            )
            yield Answer(f"{source} does not push it here: it {why}", [source], _sure(source, state))


def _sure(source: Ref, state: State) -> bool:
    return state.knows(source) and state.knows_all_of(source.namespace)


def _why_not_allowed(source: Ref, namespace: str, reflections: Reflections, state: State) -> str:
    if source in reflections.allowed:
        return (
            ""
            if namespace in reflections.allowed[source]
            else f"leaves {namespace} out of {_short(ALLOWED_NAMESPACES)}"
        )
    if reflections.is_in_doubt(source):
        return "has a faulty annotation, or could not be read"
    if not reflections.trusts(source.namespace):
        return "is in a namespace that reflector.from does not name"
    return f"does not exist, is a copy itself, or lacks {_short(ALLOWED)}: true"


def _why_not_pushed(source: Obj) -> str:
    return (
        f"leaves the namespace out of {_short(AUTO_NAMESPACES)}"
        if is_on(source, AUTO)
        else f"lacks {_short(AUTO)}: true"
    )


def _short(annotation: str) -> str:
    return annotation.removeprefix(PREFIX)
