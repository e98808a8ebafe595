"""Finds grants that cannot do what they seem to. The server stores any word as a verb or a resource."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence

from reconcilers.builtin.project_rbac.policy import Rule
from reconcilers.toolkit import Problem, View, warning
from reconcilers.toolkit.objects import Obj
from reconcilers.toolkit.text import quoted, suggestion

REQUESTS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
# These are checked by admission, and often on resources that the API does not serve, such as users and signers.
CHECKS = ("use", "bind", "escalate", "impersonate", "approve", "sign", "attest", "proxy")
_RARE = ("*", "request-serviceaccounts-token-audience", "unsafe-delete-ignore-read-errors")
_UNSERVED = ("users", "groups", "uids", "userextras", "signers")


def suspect_fields(rule: Rule, obj: Obj) -> Iterator[Problem]:
    for name, path in rule.placeholders.items():
        if isinstance(path.of(obj), list | dict):
            yield _suspect(f"its {name} is a list or a mapping where a template needs text, so it gives no grant", obj)


async def suspect_rules(
    rules: Sequence[Rule], granted: Iterable[Obj], partial_groups: Sequence[str], view: View
) -> AsyncIterator[Problem]:
    """`granted` has the roles' rules, as only those show what a template comes to."""
    for verb in sorted({verb for rule in rules for verbs in rule.verbs.values() for verb in verbs}):
        if verb not in (*REQUESTS, *CHECKS, *_RARE) and not verb.startswith(("impersonate:", "impersonate-on:")):
            yield _suspect(f"Kubernetes has no verb {quoted(verb)}; {suggestion(verb, REQUESTS)}")
    for group, resource in sorted(_requested(rules, granted)):
        written, plural = f"{resource}.{group}" if group else resource, resource.partition("/")[0]
        if "," in written:
            yield _suspect(f"the resource {quoted(written)} has a comma: write one grant for each resource")
        elif "/" in group:
            yield _suspect(f"the resource {quoted(written)} has its group first: write it as deployments/scale.apps")
        elif group in ("*", *partial_groups) or plural in ("*", *_UNSERVED):
            continue
        elif await view.lacks(group, plural):
            where = f"the API group {quoted(group)}" if group else "the core group"
            advice = "write the plural and its group, as in deployments.apps"
            yield _suspect(f"{where} has no resource {quoted(plural)} on this cluster: {advice}")


def _requested(rules: Sequence[Rule], granted: Iterable[Obj]) -> set[tuple[str, str]]:
    """The groups and resources that are named for ordinary requests."""
    written = {rule.resource.text for rule in rules if rule.resource and any(map(_is_ordinary, rule.verbs.values()))}
    found = {(text.partition(".")[2], text.partition(".")[0]) for text in written if "{" not in text}
    if len(found) < len(written):
        found |= {(rule["apiGroups"][0], rule["resources"][0]) for rule in granted if _is_ordinary(rule["verbs"])}
    return found


def _is_ordinary(verbs: Sequence[str]) -> bool:
    return not set(verbs) <= set(CHECKS)


def _suspect(message: str, about: Obj | None = None) -> Problem:
    return warning("SuspectGrant", message, about)
