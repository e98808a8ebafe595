"""Finds grants that cannot do what they seem to. The server stores any word as a verb or a resource."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence

from reconcilers.builtin.project_rbac.grants import Grant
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
    """Warns of each field of a source that a template needs and that cannot be put into text."""
    for name, path in rule.placeholders.items():
        if isinstance(path.of(obj), list | dict):
            yield _suspect(f"its {name} is a list or a mapping where a template needs text, so it gives no grant", obj)


async def suspect_rules(
    rules: Sequence[Rule], grants: Iterable[Grant], partial_groups: Sequence[str], view: View
) -> AsyncIterator[Problem]:
    """Warns of each verb that Kubernetes does not have, and of each resource that is misspelt or not served."""
    for verb in sorted(_verbs_of(rules)):
        if not _is_known(verb):
            yield _suspect(f"Kubernetes has no verb {quoted(verb)}; {suggestion(verb, REQUESTS)}")
    for group, resource in sorted(_requested(rules, grants)):
        written = f"{resource}.{group}" if group else resource
        plural = resource.partition("/")[0]
        may_be_missing = group in ("*", *partial_groups) or plural in ("*", *_UNSERVED)
        if "," in written:
            yield _suspect(f"the resource {quoted(written)} has a comma: write one grant for each resource")
        elif "/" in group:
            yield _suspect(f"the resource {quoted(written)} has its group first: write it as deployments/scale.apps")
        elif not may_be_missing and await view.lacks(group, plural):
            where = f"the API group {quoted(group)}" if group else "the core group"
            advice = "write the plural and its group, as in deployments.apps"
            yield _suspect(f"{where} has no resource {quoted(plural)} on this cluster: {advice}")


def _verbs_of(rules: Iterable[Rule]) -> set[str]:
    verbs: set[str] = set()
    for rule in rules:
        verbs.update(*rule.verbs.values())
    return verbs


def _is_known(verb: str) -> bool:
    return verb in (*REQUESTS, *CHECKS, *_RARE) or verb.startswith(("impersonate:", "impersonate-on:"))


def _requested(rules: Sequence[Rule], grants: Iterable[Grant]) -> set[tuple[str, str]]:
    """Gives each group and resource that is named for ordinary requests."""
    ordinary_rules = (rule for rule in rules if any(map(_is_ordinary, rule.verbs.values())))
    written = {rule.resource.text for rule in ordinary_rules if rule.resource}
    requested = set()
    for text in written:
        if "{" not in text:
            resource, _, group = text.partition(".")
            requested.add((group, resource))
    if len(requested) < len(written):  # only the grants show what a template comes to
        role_rules = (grant.role_rule for grant in grants if _is_ordinary(grant.role_rule["verbs"]))
        requested |= {(role_rule["apiGroups"][0], role_rule["resources"][0]) for role_rule in role_rules}
    return requested


def _is_ordinary(verbs: Sequence[str]) -> bool:
    """Tells whether any of the verbs is more than a check by admission."""
    return not set(verbs) <= set(CHECKS)


def _suspect(message: str, about: Obj | None = None) -> Problem:
    return warning("SuspectGrant", message, about)
