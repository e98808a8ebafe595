"""Gives each object to one of the offers that want it, and says what becomes of the copies that none wants."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from reconcilers.builtin.mirror.annotations import (
    REFLECTED_VERSION,
    REFLECTS,
    is_pulling,
    is_pushed,
    reflected,
    text_of,
)
from reconcilers.builtin.mirror.offers import Offer, data_of, mark_on, placed
from reconcilers.builtin.mirror.reading import State
from reconcilers.builtin.mirror.reflections import Reflections
from reconcilers.toolkit import (
    Finding,
    Grounds,
    Intent,
    Keep,
    Note,
    Prune,
    Remark,
    Suspicion,
    Takeover,
    Uses,
    Want,
    error,
    warning,
)
from reconcilers.toolkit.objects import Obj, Ref, dig, marked_owner, new
from reconcilers.toolkit.settings import Namespaces
from reconcilers.toolkit.slips import NamespacesAudit, chooses_nothing, missed_by_a_slip
from reconcilers.toolkit.text import quoted, some

MISSING = Finding("missing: reflector has not made it")


class Copies:
    """Of one kind. `reflections` is None if reflector's annotations are not honoured."""

    def __init__(
        self, state: State, ruled: Sequence[Offer], reflections: Reflections | None, namespaces: Mapping[str, Obj]
    ) -> None:
        self._namespaces = namespaces
        self._audits: dict[Namespaces, NamespacesAudit] = {}
        self._state, self._reflections = state, reflections
        self._by_name: dict[str, list[Offer]] = defaultdict(list)
        self._rivals: dict[Ref, list[Offer]] = defaultdict(list)
        offers = [*ruled, *(reflections.offers if reflections else ())]
        self._originals = {offer.source for offer in ruled if not offer.cluster}
        self._absent = {offer.source for offer in ruled if offer.absent and not offer.cluster}
        self._sources = self._originals | (reflections.sources if reflections else set())
        for offer in offers:
            self._by_name[offer.name].append(offer)
        for offer in offers:
            for ref in (state.ref(namespace, offer.name) for namespace in offer.namespaces):
                if (offer.want or self._holds(offer, ref)) and ref not in state.claim.released:
                    self._rivals[ref].append(offer)

    async def read_occupants(self) -> None:
        """Only where a wanted object is not ours, so a settled pass reads nothing here."""
        state, by_name = self._state, defaultdict(set)
        for ref in self._rivals.keys() - state.whole:
            if state.knows(ref):
                by_name[ref.name].add(ref)
        await asyncio.gather(*map(state.read_annotated, by_name, by_name.values()))
        unseen = set(filter(state.knows, set().union(*by_name.values())))
        left = {ref for ref in unseen if any(self._reflector_made(ref, offer) for offer in self._rivals[ref])}
        await asyncio.gather(state.fetch(left), state.look_for(unseen - left))

    def intents(self, retired: Collection[str]) -> Iterator[Intent]:
        yield Uses(self._sources, pins_namespace=True)
        auditing = any(self._reflector_made(ref, offer) for ref, rivals in self._rivals.items() for offer in rivals)
        for ref in sorted(filter(self._state.knows, self._rivals)):
            yield from self._wanted(ref, self._state.objects.get(ref), auditing)
        for ref, obj in self._state.objects.items():
            ours = self._state.claim.owns(obj)
            if (
                ref.namespace not in self._namespaces
                or (ours and ref in self._rivals)
                or ref in self._state.claim.released
            ):
                continue
            if ours and (pruning := self._pruning(ref, obj, retired)):
                yield pruning
                if isinstance(pruning, Prune) and pruning.grounds.suspicions and is_pushed(obj):
                    yield Uses([reflected(obj)], pins_namespace=True)  # which a typo may have left out
            elif self._reflections and is_pulling(obj):
                yield from self._reflections.pull(ref, obj)
            elif self._is_leftover(ref, obj):
                message = f"reflector made it from {quoted(text_of(obj, REFLECTS))}, which does not push it here now"
                yield warning("Leftover", f"{message}, so nothing keeps it up to date: delete it by hand", obj)

    def _wanted(self, ref: Ref, live: Obj | None, auditing: bool) -> Iterator[Intent]:
        rivals, about = self._rivals[ref], live or new(self._state.kind, ref.name, ref.namespace)
        if live and self._reflections and is_pulling(live) and not self._state.claim.owns(live):
            if others := [offer for offer in rivals if not (offer.pushed and offer.source == reflected(live))]:
                yield error("Conflict", f"it pulls, and so is its user's and {_no_copy_of(others)}", about)
            return
        if ref in self._sources:
            if others := [offer for offer in rivals if not self._may_write_source(offer, ref)]:
                yield error("Conflict", f"it is a source itself, and so {_no_copy_of(others)}", about)
            if not (rivals := [offer for offer in rivals if offer not in others]):
                return
        winner = rivals[0] if len(rivals) == 1 else min(rivals, key=lambda offer: self._rank(offer, ref))
        if losers := [offer for offer in rivals if offer.want and offer.mark != winner.mark]:
            yield error("Conflict", f"it is for a copy of {winner}, and so {_no_copy_of(losers)}", about)
        if not winner.want:
            yield Keep(about)
        elif live and self._reflector_made(ref, winner):
            yield _adopting(placed(winner.want, ref.namespace), live)
        elif auditing and winner.pushed and not live:
            yield replace(placed(winner.want, ref.namespace), notes=(MISSING, *winner.want.notes))
        else:
            yield placed(winner.want, ref.namespace)

    def _rank(self, offer: Offer, ref: Ref) -> tuple[bool, bool, str]:
        """Among equals, the first rule wins. Rules with one source are equal, even if one of them is at fault."""
        holds = self._had(offer, ref)
        born = dig(offer.want and offer.want.source, ("metadata", "creationTimestamp"))
        return offer.pushed, not holds, "" if holds else born or ""

    def _may_write_source(self, offer: Offer, ref: Ref) -> bool:
        """Whoever writes a source decides what its own copies hold."""
        return self._had(offer, ref) or (ref in self._absent and not offer.pushed)

    def _had(self, offer: Offer, ref: Ref) -> bool:
        return self._holds(offer, ref) or self._reflector_made(ref, offer)

    def _holds(self, offer: Offer, ref: Ref) -> bool:
        """A rule at fault also holds the copies whose source nothing names, as its own may be mistyped."""
        if not ((live := self._state.objects.get(ref)) and self._state.claim.owns(live)):
            return False
        if offer.want or offer.pushed:
            return mark_on(live) == offer.mark or not offer.want
        return mark_on(live) == offer.mark or all(mark_on(live) != other.mark for other in self._by_name[ref.name])

    def _reflector_made(self, ref: Ref, offer: Offer) -> bool:
        live = self._state.objects.get(ref)
        return bool(live and _is_reflectors(live) and reflected(live) == offer.source and not offer.cluster)

    def _pruning(self, ref: Ref, live: Obj, retired: Collection[str]) -> Prune | Keep | None:
        """For one of ours that no offer wants. None if it is none of the configuration's business."""
        rules = [offer for offer in self._by_name.get(ref.name, ()) if not offer.pushed]
        holders = [offer for offer in rules if self._holds(offer, ref)]
        if ref in self._originals or not self._state.knows(ref) or not all(offer.want for offer in holders):
            return Keep(live)
        if ref.name in retired:
            return Prune([live], f"the name {ref.name} is retired")
        if self._reflections and is_pushed(live):
            pushing = reflected(live) in self._reflections.allowed
            why = f"its source {'no longer pushes it here' if pushing else 'is gone, or is no source now'}"
            return Prune([live], why, grounds=Grounds(self._reflections.suspicions(live)))
        if not rules or (ref in self._sources and not holders):
            return None
        grounds = Grounds(self._suspicions(holders or rules, ref.namespace))
        return Prune([live], f"no rule for {ref.name} chooses the namespace", grounds=grounds)

    def _suspicions(self, rules: Sequence[Offer], namespace: str) -> tuple[Suspicion, ...]:
        """A copy does not say which of the rules for one source made it, so it is taken to be the first one's."""
        first = rules[0]
        if not first.namespaces:
            edit = "remove the rule" if len(rules) > 1 else f"remove the rule, and add {first.name} to mirror.retired"
            return (chooses_nothing(f"the rule for {first}", self._audit_of(first).unmatched, edit),)
        suspicions: list[Suspicion] = []
        for rule in rules:
            misses = self._audit_of(rule).misses(self._namespaces[namespace])
            suspicions += missed_by_a_slip(f"the rule for {rule}", misses)
        return tuple(dict.fromkeys(suspicions))

    def _audit_of(self, rule: Offer) -> NamespacesAudit:
        if rule.choice not in self._audits:
            self._audits[rule.choice] = NamespacesAudit(rule.choice, self._namespaces.values())
        return self._audits[rule.choice]

    def _is_leftover(self, ref: Ref, obj: Obj) -> bool:
        if not (self._reflections and _is_reflectors(obj)) or self._reflections.is_in_doubt(reflected(obj)):
            return False
        offers = self._by_name.get(ref.name, ())
        return not any(ref.namespace in offer.namespaces and self._reflector_made(ref, offer) for offer in offers)


def _is_reflectors(obj: Obj) -> bool:
    return is_pushed(obj) and not marked_owner(obj)


def _no_copy_of(offers: Sequence[Offer]) -> str:
    return f"cannot be a copy of {some(list(dict.fromkeys(map(str, offers))))}: give one of them another name"


def _adopting(want: Want, live: Obj) -> Want:
    assert want.source
    notes: list[Note] = []
    if data_of(live) != data_of(want.source):
        current = text_of(live, REFLECTED_VERSION) == want.source["metadata"]["resourceVersion"]
        notes.append(Finding("edited since reflector wrote it" if current else "stale: reflector missed a change"))
    return replace(
        want, takeover=Takeover(is_theirs=True), notes=(*notes, Remark("takes over from reflector"), *want.notes)
    )
