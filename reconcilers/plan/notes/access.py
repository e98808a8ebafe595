"""Who gains or loses which verbs on what. A role and a binding mean something only together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from reconcilers.model.notes import AccessNote, Target
from reconcilers.model.objects import Obj, Ref, is_metadata_only
from reconcilers.plan.changes import Change
from reconcilers.plan.diff import patched
from reconcilers.plan.rbac import is_binding, is_rbac, role_of

Rights = dict[tuple[str, Target], None]  # verb and target, in order
State = Mapping[Ref, Obj]


class AccessNotes:
    def __init__(self, changes: Iterable[Change], live: State) -> None:
        self._before = {ref: obj for ref, obj in live.items() if is_rbac(ref) and not is_metadata_only(obj)}
        self._after = dict(self._before)
        for change in changes:
            if not is_rbac(change.ref):
                continue
            if change.action == "delete":
                self._after.pop(change.ref, None)
            elif change.body or change.ref in self._after:  # else only its metadata was read, and is changed
                self._after[change.ref] = change.body or patched(self._after[change.ref], change.payload)
        self._bindings: dict[Ref, dict[Ref, None]] = defaultdict(dict)
        for state in (self._before, self._after):
            for ref, obj in state.items():
                if is_binding(ref):
                    self._bindings[role_of(obj)][ref] = None
        self._known: dict[Ref, list[AccessNote]] = {}

    def of(self, change: Change) -> Iterator[AccessNote]:
        if change.action == "update" and all(edit.path[0] == "metadata" for edit in change.edits):
            return
        bindings = [change.ref] if is_binding(change.ref) else self._bindings.get(change.ref, {})
        for binding in bindings:
            if binding not in self._known:
                self._known[binding] = list(self._difference(binding))
            yield from self._known[binding]

    def rules_behind(self, binding: Ref) -> list[Obj] | None:
        """Those of a binding's role once the plan is carried out, if the role was read."""
        if binding not in self._after:
            return None
        return self._after.get(role_of(self._after[binding]), {}).get("rules")

    def _difference(self, binding: Ref) -> Iterator[AccessNote]:
        before, after = _granted(binding, self._before), _granted(binding, self._after)
        for gains, (subjects, rights), (others, their_rights) in ((False, before, after), (True, after, before)):
            for subject in subjects:
                for target, verbs in _beyond(rights, their_rights if subject in others else {}).items():
                    yield AccessNote(gains, subject, tuple(verbs), target, binding.namespace)


def _granted(ref: Ref, state: State) -> tuple[dict[str, None], Rights]:
    """A binding's subjects, and what it lets them do."""
    if not (binding := state.get(ref)):
        return {}, {}
    subjects = dict.fromkeys(
        f"{s['kind']} {s['namespace']}/{s['name']}" if s.get("namespace") else f"{s['kind']} {s['name']}"
        for s in binding.get("subjects") or []
    )
    if not (role := state.get(role_ref := role_of(binding))):
        return subjects, {("", Target(f"whatever {role_ref} allows")): None}
    return subjects, {
        (verb, t): None for rule in role.get("rules") or [] for t in _targets(rule) for verb in rule.get("verbs", [])
    }


def _targets(rule: Obj) -> Iterator[Target]:
    yield from map(Target, rule.get("nonResourceURLs") or [])
    for group in rule.get("apiGroups") or []:
        for resource in rule.get("resources") or []:
            for name in rule.get("resourceNames") or [""]:
                yield Target(f"{resource}.{group}" if group else resource, name)


def _beyond(rights: Rights, others: Rights) -> dict[Target, list[str]]:
    verbs = defaultdict(list)
    for verb, target in rights:
        if (verb, target) not in others:
            verbs[target].append(verb)
    return verbs
