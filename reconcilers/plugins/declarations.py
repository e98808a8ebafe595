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
from reconcilers.toolkit.rights import BAD_VERBS, PLUGIN_VERBS


class Declarations(NamedTuple):
    reconciler: Reconciler
    managed: list[Kind]
    patched: list[Kind]
    rights: list[Right]
    scopes: list[Right]  # those under which it owns objects

    @classmethod
    def of(cls, reconciler: Reconciler) -> Self:
        managed = list(dict.fromkeys(map(as_kind, reconciler.manages)))
        rights = list(dict.fromkeys(map(_checked, reconciler.rights())))
        scopes = [right for right in rights if right.kind in managed and _is_to_manage(right)]
        for kind in managed:
            if all(scope.kind != kind for scope in scopes):
                raise Misuse(f"it manages {kind}, so its rights() need {_spelled(kind, toolkit.managing(kind))}")
        return cls(reconciler, managed, list(map(as_kind, reconciler.patches)), rights, scopes)

    def check_want(self, ref: Ref) -> None:
        if _covering(self.scopes, ref):
            return
        if (kind := ref.of_kind) in self.managed:
            advice = f"add to its rights(): {_spelled(kind, toolkit.managing(kind), namespace=ref.namespace)}"
        else:
            advice = self._longer("manages", kind)
        raise Undeclared(f"it wants {ref}, and has not declared that; {advice}")

    def check_read(self, verb: str, ref: Ref, cluster: str | None, view: toolkit.View) -> None:
        """For a list, the ref has no name, and may have no namespace. `cluster` is None unless it is another."""
        for right in _covering(self.rights, ref):
            there = view.topology.resolve(right.cluster) == view.cluster if right.cluster else not cluster
            wide_enough = ref.name or right.namespace in ("", ref.namespace)
            if verb in right.verbs and there and wide_enough and not right.status:
                return
        line = _spelled(ref.of_kind, [verb], namespace=ref.namespace, cluster=cluster)
        advice = f"add to its rights(): {line}" if cluster or self._narrows else self._longer("reads", ref.of_kind)
        raise Undeclared(
            f"it reads {ref.of_kind}{f' on {cluster}' * bool(cluster)}, and has not declared that; {advice}"
        )

    def check_patch(self, ref: Ref, *, status: bool) -> None:
        kind = ref.of_kind
        only_manages = kind in self.managed and kind not in self.patched
        rights = (right for right in _covering(self.rights, ref) if "patch" in right.verbs and not right.cluster)
        if only_manages or not any(right.status == status for right in rights):
            line = _spelled(kind, ["patch"], namespace=ref.namespace, status=status)
            by_list = only_manages or not (self._narrows or kind in self.patched)
            advice = self._longer("patches", kind) if by_list else f"add to its rights(): {line}"
            raise Undeclared(f"it patches {ref}, and has not declared that; {advice}")

    def may_be_source(self, ref: Ref) -> bool:
        return any(right.only_reads and right.covers(ref) for right in self.rights)

    @property
    def _narrows(self) -> bool:
        return type(self.reconciler).rights is not Reconciler.rights

    def _longer(self, name: str, kind: Kind) -> str:
        kinds = ", ".join(map(_as_written, (*getattr(self.reconciler, name), kind)))
        return f"write in the class {type(self.reconciler).__name__}: {name} = [{kinds}]"


def _checked(right: Right) -> Right:
    if not isinstance(right, Right):
        raise Misuse(f"its rights() gave a {type(right).__name__}, which is no Right")
    if not right.verbs or not set(right.verbs) <= set(PLUGIN_VERBS):
        raise Misuse(BAD_VERBS)
    try:
        if right.namespace:
            namespace_name(right.namespace)
        if right.name:
            path_segment(right.name)
    except ValueError as cause:
        raise Misuse(f"in a Right, {cause}") from None
    return right


def _is_to_manage(right: Right) -> bool:
    return set(right.verbs) >= set(toolkit.managing(right.kind)) and not (right.cluster or right.status)


def _covering(rights: Iterable[Right], ref: Ref) -> list[Right]:
    """A right counts only in its declared version, as the same object in another would pass for a second one."""
    return [right for right in rights if right.kind.api_version == ref.api_version and right.covers(ref)]


def _as_written(kind: AnyKind) -> str:
    return kind.__name__ if isinstance(kind, type) else f'"{kind}"'


def _spelled(kind: Kind, verbs: Iterable[str], **limits: str | bool | None) -> str:
    more = "".join(f", {key}={value if value is True else json.dumps(value)}" for key, value in limits.items() if value)
    return f"Right({_as_written(kind)}, {json.dumps(list(verbs))}{more})"
