"""What reflector's annotations ask for: sources that push copies, and objects that pull a source's data."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property

from reconcilers.builtin.mirror.annotations import (
    ALLOWED_NAMESPACES,
    AUTO,
    AUTO_NAMESPACES,
    REFLECTS,
    is_on,
    is_pulling,
    is_pushed,
    is_source,
    reflected,
    text_of,
)
from reconcilers.builtin.mirror.offers import NEVER_COPIED, Offer, copy_note, copy_of, data_of
from reconcilers.builtin.mirror.reach import Reach
from reconcilers.builtin.mirror.reading import State
from reconcilers.toolkit import Intent, Patch, Suspicion, error
from reconcilers.toolkit.objects import Obj, Ref, is_deleting, marked_owner, matches_any, namespace_of
from reconcilers.toolkit.slips import missed_by_a_slip, unmatched_patterns
from reconcilers.toolkit.text import quoted


class Reflections:
    """Of one kind."""

    def __init__(
        self, state: State, trusted: Sequence[str], namespaces: Mapping[str, Obj], reaches: Mapping[str, Reach]
    ) -> None:
        self._reaches = reaches
        self._consents: dict[Ref, Set[str]] = {}
        self.offers: list[Offer] = []
        self.allowed: dict[Ref, frozenset[str]] = {}  # for each sound source, the namespaces that may have it
        self._state, self._trusted, self._namespaces = state, trusted, namespaces
        self._faulty: set[Ref] = set()

    async def read(self) -> None:
        state = self._state
        sources = sorted(ref for ref, obj in state.objects.items() if self._is_source(ref, obj))
        await state.fetch(sources)
        for ref in sources:
            if state.knows(ref) and self._is_source(ref, source := state.objects[ref]):  # now by the read of its data
                try:
                    self._add(ref, source, self._reaches[ref.namespace])
                except ValueError as cause:
                    self._faulty.add(ref)
                    state.problems.append(error("BadAnnotation", f"{cause}; its copies stay as they are", source))
                await asyncio.sleep(0)  # the other jobs share this thread
        self.offers += self._stalled_pushes()
        await state.fetch(ref for ref, obj in state.objects.items() if is_pulling(obj) and self._may_pull(ref, obj))

    @property
    def sources(self) -> Set[Ref]:
        return self.allowed.keys() | self._faulty

    def trusts(self, namespace: str) -> bool:
        return matches_any(namespace, self._trusted)

    def is_in_doubt(self, source: Ref) -> bool:
        """Whether it is not known what this source, if it is one, would want."""
        if not self.trusts(source.namespace):
            return False
        return source in self._faulty or not (self._state.knows(source) and self._state.knows_all_of(source.namespace))

    def suspicions(self, copy: Obj) -> tuple[Suspicion, ...]:
        """Suspects a slip if a copy would still be pushed, had `reflector.from` named the namespace of its source."""
        source = reflected(copy)
        if self.trusts(source.namespace) or not self._unmatched:
            return ()
        if source not in self._consents:
            self._consents[source] = self._consent_of(source)
        if namespace_of(copy) not in self._consents[source]:
            return ()
        return missed_by_a_slip("mirror", [self._unmatched], "drop the entry")

    @cached_property
    def _unmatched(self) -> list[str]:
        return unmatched_patterns(self._trusted, self._namespaces, "reflector.from")

    def _consent_of(self, ref: Ref) -> Set[str]:
        """Gives where a source that is not trusted asks to be pushed. If that is not known, it may be anywhere."""
        if not self._state.knows_all_of(ref.namespace):
            return self._namespaces.keys()
        source = self._state.objects.get(ref)
        if not source or not is_source(source) or not is_on(source, AUTO):
            return frozenset()
        reach = self._reaches[ref.namespace]
        try:
            return reach.chosen(source, ALLOWED_NAMESPACES) & reach.chosen(source, AUTO_NAMESPACES)
        except ValueError:
            return self._namespaces.keys()

    def pull(self, ref: Ref, obj: Obj) -> Iterator[Intent]:
        if is_deleting(obj) or self.is_in_doubt(reflected(obj)):
            return
        if (owner := marked_owner(obj)) not in (None, self._state.claim.owner):
            yield error("Conflict", f"it belongs to {owner}, and so cannot pull: remove its annotation reflects", obj)
        elif not self._may_pull(ref, obj):
            # The same words whether it exists or not, or this would tell tenants what others have.
            needs = f"be in a namespace that reflector.from names, and allow reflection to {ref.namespace}"
            message = f"it may not pull {quoted(text_of(obj, REFLECTS))}: a source must exist, {needs}"
            yield error("NotAllowed", message, obj)
        elif ref in self._state.whole:
            wanted = data_of(source := self._state.objects[reflected(obj)])
            fields = {part: dict.fromkeys(present) | wanted[part] for part, present in data_of(obj).items()}
            yield Patch(obj, fields, notes=(copy_note(source, wanted),))

    def _is_source(self, ref: Ref, obj: Obj) -> bool:
        return is_source(obj) and obj.get("type") not in NEVER_COPIED and self.trusts(ref.namespace)

    def _may_pull(self, ref: Ref, obj: Obj) -> bool:
        return ref.namespace in self.allowed.get(reflected(obj), ())

    def _add(self, ref: Ref, source: Obj, reach: Reach) -> None:
        allowed = reach.chosen(source, ALLOWED_NAMESPACES)
        if is_on(source, AUTO):
            pushed_to = (allowed & reach.chosen(source, AUTO_NAMESPACES)) - {ref.namespace}
            content = data_of(source) | ({"type": source["type"]} if "type" in source else {})
            want = copy_of(source, ref.name, content, pushed=True)
            self.offers.append(Offer(ref, ref.name, pushed_to, want, pushed=True))
        self.allowed[ref] = allowed

    def _stalled_pushes(self) -> Iterator[Offer]:
        """Of each source that is in doubt, to just where it has copies."""
        holding = defaultdict(set)
        for ref, obj in self._state.objects.items():
            if self._state.claim.owns(obj) and is_pushed(obj) and self.is_in_doubt(reflected(obj)):
                holding[reflected(obj), ref.name].add(ref.namespace)
        return (Offer(source, name, namespaces, None, pushed=True) for (source, name), namespaces in holding.items())
