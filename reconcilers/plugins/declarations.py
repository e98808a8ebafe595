"""Holds a reconciler to its rights, so that those which `reconcile manifests` grants are always enough."""

import json
from collections.abc import Iterable
from typing import NamedTuple, Self

from reconcilers import toolkit
from reconcilers.api import Reconciler, Right
from reconcilers.model.names import namespace_name, path_segment
from reconcilers.model.objects import Kind, Ref
from reconcilers.model.problems import Misuse, Undeclared
from reconcilers.toolkit.forms import AnyKind, as_kind

VERBS = (*toolkit.MANAGING, "bind", "escalate")


class Declarations(NamedTuple):
    reconciler: Reconciler
    managed: list[Kind]
    patched: list[Kind]
    rights: list[toolkit.Right]
    scopes: list[toolkit.Right]  # those under which it owns objects

    @classmethod
    def of(cls, reconciler: Reconciler) -> Self:
        managed = list(dict.fromkeys(map(as_kind, reconciler.manages)))
        rights = list(dict.fromkeys(map(_in_full, reconciler.rights())))
        scopes = [right for right in rights if right.kind in managed and _is_to_manage(right)]
        for kind in managed:
            if all(scope.kind != kind for scope in scopes):
                raise Misuse(f"it manages {kind}, so its rights() need {_spelled(kind, toolkit.managing(kind))}")
        return cls(reconciler, managed, list(map(as_kind, reconciler.patches)), rights, scopes)

    def check_want(self, ref: Ref) -> None:
        if any(_covers(scope, ref) for scope in self.scopes):
            return
        if (kind := ref.of_kind) in self.managed:
            advice = f"add to its rights(): {_spelled(kind, toolkit.managing(kind), namespace=ref.namespace)}"
        else:
            advice = self._longer("manages", kind)
        raise Undeclared(f"it wants {ref}, and has not declared that; {advice}")

    def check_read(self, verb: str, ref: Ref, cluster: str | None, view: toolkit.View) -> None:
        """For a list, the ref has no name, and may have no namespace. `cluster` is None unless it is another."""
        for right in self.rights:
            there = view.topology.resolve(right.cluster) == view.cluster if right.cluster else not cluster
            wide_enough = ref.name or right.namespace in ("", ref.namespace)
            if verb in right.verbs and there and wide_enough and _covers(right, ref) and not right.status:
                return
        line = _spelled(ref.of_kind, [verb], namespace=ref.namespace, cluster=cluster)
        advice = f"add to its rights(): {line}" if cluster or self._narrows else self._longer("reads", ref.of_kind)
        raise Undeclared(
            f"it reads {ref.of_kind}{f' on {cluster}' * bool(cluster)}, and has not declared that; {advice}"
        )

    def check_patch(self, ref: Ref, *, status: bool) -> None:
        kind = ref.of_kind
        only_manages = kind in self.managed and kind not in self.patched
        rights = (right for right in self.rights if "patch" in right.verbs and not right.cluster)
        if only_manages or not any(_covers(right, ref) and right.status == status for right in rights):
            line = _spelled(kind, ["patch"], namespace=ref.namespace, status=status)
            by_list = only_manages or not (self._narrows or kind in self.patched)
            advice = self._longer("patches", kind) if by_list else f"add to its rights(): {line}"
            raise Undeclared(f"it patches {ref}, and has not declared that; {advice}")

    def may_be_source(self, ref: Ref) -> bool:
        return any(set(right.verbs) <= set(toolkit.READING) and right.covers(ref) for right in self.rights)

    @property
    def _narrows(self) -> bool:
        return type(self.reconciler).rights is not Reconciler.rights

    def _longer(self, name: str, kind: Kind) -> str:
        kinds = ", ".join(map(_as_written, (*getattr(self.reconciler, name), kind)))
        return f"write in the class {type(self.reconciler).__name__}: {name} = [{kinds}]"


def _in_full(right: Right) -> toolkit.Right:
    if not isinstance(right, Right):
        raise Misuse(f"its rights() gave a {type(right).__name__}, which is no Right")
    if isinstance(right.verbs, str) or not right.verbs or not set(right.verbs) <= set(VERBS):
        raise Misuse(f"the verbs of a Right are a list, from {', '.join(VERBS)}")
    try:
        namespace, name = right.namespace and namespace_name(right.namespace), right.name and path_segment(right.name)
    except ValueError as cause:
        raise Misuse(f"in a Right, {cause}") from None
    return toolkit.Right(as_kind(right.kind), tuple(right.verbs), namespace, name, right.status, right.cluster)


def _is_to_manage(right: toolkit.Right) -> bool:
    return set(right.verbs) >= set(toolkit.managing(right.kind)) and not (right.cluster or right.status)


def _covers(right: toolkit.Right, ref: Ref) -> bool:
    """In the declared version, as the same object in another would pass for a second one."""
    kind = right.kind
    in_place = not ref.namespace or right.namespace in ("", ref.namespace)
    return kind.name == ref.kind and kind.api_version == ref.api_version and in_place and right.name in ("", ref.name)


def _as_written(kind: AnyKind) -> str:
    return kind.__name__ if isinstance(kind, type) else f'"{kind}"'


def _spelled(kind: Kind, verbs: Iterable[str], **limits: str | bool | None) -> str:
    more = "".join(f", {key}={value if value is True else json.dumps(value)}" for key, value in limits.items() if value)
    return f"Right({_as_written(kind)}, {json.dumps(list(verbs))}{more})"
