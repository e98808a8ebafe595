"""Turns all that one reconciler said about one cluster into a plan."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.model.intents import Expiry, Intent, Keep, Patch, Prune, Want
from reconcilers.model.notes import Remark
from reconcilers.model.objects import Obj, Ref, holds_data, is_deleting
from reconcilers.model.ownership import PAUSED, Claim, is_paused, origin_of
from reconcilers.model.problems import Problem
from reconcilers.plan import rbac
from reconcilers.plan.changes import Change, change_to
from reconcilers.plan.decisions import AS_WANTED, Decision, decide_patch, decide_want
from reconcilers.plan.diff import combined
from reconcilers.plan.fingerprint import salt_of
from reconcilers.plan.notes.access import AccessNotes
from reconcilers.plan.notes.contents import ContentNotes
from reconcilers.plan.notes.owners import owner_notes
from reconcilers.plan.observed import Observed
from reconcilers.plan.order import in_order
from reconcilers.plan.releases import can_be_built_on, release


class Plan(Struct, frozen=True):
    changes: tuple[Change, ...] = ()  # one for each object, and each after those that it waits for
    problems: tuple[Problem, ...] = ()
    expiries: tuple[Expiry, ...] = ()
    unchanged: frozenset[Ref] = frozenset()
    owned: Mapping[str, int] = {}  # by namespace, how many of the live objects that the reconciler named are ours
    fallbacks: tuple[Change, ...] = ()  # each is made in place of its object's change, if what that waits for fails
    guarded: frozenset[str] = frozenset()  # the namespaces whose deletions the guard holds
    withheld: tuple[Change, ...] = ()  # the deletions that only `reconcile prune` makes


class Draft:
    """A plan in the making. Each intent is decided as it comes, so that ten thousand need not be held."""

    def __init__(self, observed: Observed, claim: Claim, *, may_delete_data: bool = False) -> None:
        self._observed, self._claim, self._may_delete_data = observed, claim, may_delete_data
        self._released: dict[Ref, bool] = {}  # the wanted ones, and whether others can build on each
        self._decisions: dict[Ref, Decision] = {}
        self._patches: dict[Ref, Patch] = {}
        self._contested: set[Ref] = set()
        self._kept: set[Ref] = set()
        self._pruned: dict[Ref, Prune] = {}
        self._withheld: list[Change] = []
        self._problems: list[Problem] = []
        self._expiries: list[Expiry] = []

    def add(self, intent: Intent) -> None:
        match intent:
            case Want():
                self._want(Ref.of(intent.obj), intent)
            case Patch() if Ref.of(intent.obj) not in self._claim.released:
                self._patch(Ref.of(intent.obj), intent)
            case Keep():
                self._kept.add(Ref.of(intent.obj))
            case Prune():
                self._pruned |= dict.fromkeys(map(Ref.of, intent.objects), intent)
            case Problem():
                self._problems.append(intent)
            case Expiry():
                self._expiries.append(intent)

    def _want(self, ref: Ref, want: Want) -> None:
        """Two that come to the same count once."""
        live = self._observed.objects.get(ref)
        if ref in self._claim.released:
            self._released[ref] = can_be_built_on(live, want.obj)
            return
        decision = decide_want(want, live, self._claim)
        if self._decisions.setdefault(ref, decision) != decision or ref in self._patches:
            self._contested.add(ref)

    def _patch(self, ref: Ref, patch: Patch) -> None:
        """Two are merged, unless they give one field different values."""
        earlier = self._patches.get(ref)
        fields = combined(earlier.fields, patch.fields) if earlier else patch.fields
        if fields is None or (ref in self._decisions and not earlier):
            self._contested.add(ref)
        else:
            self._patches[ref] = patch = replace(patch, fields=fields)
            self._decisions[ref] = decide_patch(patch, self._observed.objects.get(ref))

    @property
    def creates_in_namespaces(self) -> bool:
        return any(d.change and d.change.body and ref.namespace for ref, d in self._decisions.items())

    def finish(self, namespaces: Mapping[str, Obj] = {}) -> Plan:
        """The server refuses creates in a terminating namespace, so they are neither shown nor sent."""
        terminating = {name for name, namespace in namespaces.items() if is_deleting(namespace)}
        decisions = self._decisions | dict(self._conflicts()) | dict(self._deletions())
        live = {
            ref: obj
            for ref, obj in self._observed.objects.items()
            if ref in decisions or ref in self._kept or ref in self._claim.released
        }
        unchanged = {ref for ref in self._decisions if decisions[ref] == AS_WANTED}
        sound = unchanged | {ref for ref, usable in self._released.items() if usable}
        changes = {
            ref: change
            for ref, (change, _) in decisions.items()
            if change and not (change.action == "create" and ref.namespace in terminating)
        }
        fallbacks = []
        for ref, fallback in self._fallbacks():
            unmet = [other for other in self._patches[ref].after if other not in sound]
            if all(other in changes and not changes[other].held for other in unmet):
                fallbacks += [fallback] if fallback and unmet else []
            elif fallback:  # it is known already that what it waits for will not be written
                changes[ref] = replace(fallback, after=())
            else:
                changes.pop(ref, None)
        problems = [*self._problems, *filter(None, (decision.problem for decision in decisions.values()))]
        problems += self._waits_for_released(changes.values())
        releases = [
            release(o) for ref, o in live.items() if ref in self._claim.released.surely and self._is_still_ours(o)
        ]
        problems += (_paused(c) for c in (*releases, *changes.values()) if c.live and is_paused(c.live))
        changes |= dict(self._revocations(changes))
        for ref in [ref for ref, change in changes.items() if change.body and ref.namespace in terminating]:
            if revocation := changes.pop(ref).revocation:  # all that can be done of a replace
                changes[ref] = revocation
        ordered = list(in_order(changes, sound))
        return Plan(
            tuple(_annotated([*releases, *(c for c in ordered if isinstance(c, Change))], live, namespaces)),
            (*problems, *(problem for problem in ordered if isinstance(problem, Problem))),
            tuple(self._expiries),
            frozenset(unchanged - changes.keys()),
            Counter(ref.namespace for ref, obj in live.items() if self._claim.owns(obj)),
            tuple(fallbacks),
            withheld=tuple(self._withheld),
        )

    def _waits_for_released(self, changes: Iterable[Change]) -> Iterator[Problem]:
        for change in changes:
            for ref in (ref for ref in change.after if not self._released.get(ref, True)):
                message = f"it waits for {ref}, which is released, and is missing or not as wanted"
                yield Problem("warning", "Waiting", message, change.ref)

    def _is_still_ours(self, live: Obj) -> bool:
        return self._claim.owns(live) and not is_deleting(live)

    def _fallbacks(self) -> Iterator[tuple[Ref, Change | None]]:
        for ref, patch in self._patches.items():
            if patch.otherwise and ref not in self._contested:
                yield ref, decide_patch(replace(patch, fields=patch.otherwise), self._observed.objects.get(ref)).change

    def _conflicts(self) -> Iterator[tuple[Ref, Decision]]:
        for ref in self._contested:
            message = "it is wanted in two ways that disagree, so it stays as it is"
            yield ref, Decision(problem=Problem("error", "Conflict", message, ref))

    def _deletions(self) -> Iterator[tuple[Ref, Decision]]:
        for ref, prune in self._pruned.items():
            live = self._observed.objects[ref]
            if ref in self._decisions or ref in self._kept or ref in self._claim.released or not self._claim.owns(live):
                continue
            if is_deleting(live):
                yield ref, Decision(rbac.while_deleting(live, {}))
                continue
            change = replace(
                change_to(live, "delete"),
                held=prune.held or is_paused(live),
                after=prune.after,
                origin=origin_of(live),
                grounds=prune.grounds,
                notes=(Remark(f"no longer wanted: {prune.why}"),),
            )
            if prune.leftover:
                self._withheld.append(change)
                mending = decide_patch(Patch(live, prune.leftover.marks), live).change
                yield ref, Decision(mending, prune.leftover.problem)
            else:
                assert self._may_delete_data or not holds_data(ref.api_version, ref.kind), "no pass deletes data"
                yield ref, Decision(change)

    def _revocations(self, changes: dict[Ref, Change]) -> Iterator[tuple[Ref, Change]]:
        def is_gone(role: Ref) -> bool:
            change = changes.get(role)
            return change.action == "delete" and not change.held if change else self._observed.lacks(role)

        for ref, change in changes.items():
            if change.edits and rbac.is_binding(ref):
                yield ref, rbac.with_revocation(change, self._observed.objects[ref], is_gone)


def _paused(change: Change) -> Problem:
    message = f"the {change.action} is held until its annotation {PAUSED} is removed"
    return Problem("warning", "Paused", message, change.ref, change.uid)


def _annotated(changes: list[Change], live: dict[Ref, Obj], namespaces: Mapping[str, Obj]) -> Iterator[Change]:
    """Adds what each change means, and what its id rests on."""
    if not changes:
        return
    access, contents = AccessNotes(changes, live), ContentNotes()
    for change in changes:
        meaning = access.of(change) if rbac.is_rbac(change.ref) else contents.of(change)
        notes = tuple(dict.fromkeys((*change.notes, *meaning, *owner_notes(change))))
        premise = access.rules_behind(change.ref) if rbac.is_binding(change.ref) else salt_of(change, namespaces)
        noted = replace(change, notes=notes, premise=premise)
        if noted.revocation:
            noted = replace(noted, revocation=replace(noted.revocation, notes=noted.losses))
        yield noted
