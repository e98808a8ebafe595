"""Holds a plugin to its rights, so that those which `reconcile manifests` grants are always enough.

Each read and each intent is checked here. A refusal spells out the line that the plugin's author has to add.
"""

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
    """This is what a plugin says that it reads and writes. Each `check_` method raises Undeclared for anything more."""

    reconciler: Reconciler
    managed: list[Kind]
    patched: list[Kind]
    rights: list[Right]
    scopes: list[Right]  # the rights under which it owns objects

    @classmethod
    def of(cls, reconciler: Reconciler) -> Self:
        """Raises Misuse if a right is not valid, or if a kind in `manages` has no right that is enough to manage it."""
        managed = list(dict.fromkeys(map(as_kind, reconciler.manages)))
        rights = list(dict.fromkeys(map(_checked, reconciler.rights())))
        scopes = [right for right in rights if right.kind in managed and _is_enough_to_manage(right)]
        for kind in managed:
            if not any(scope.kind == kind for scope in scopes):
                raise Misuse(f"it manages {kind}, so its rights() need {_right_as_code(kind, toolkit.managing(kind))}")
        patched = list(map(as_kind, reconciler.patches))
        return cls(reconciler, managed, patched, rights, scopes)

    def check_want(self, ref: Ref) -> None:
        if _covering(self.scopes, ref):
            return
        kind = ref.of_kind
        if kind in self.managed:
            advice = _advise_right(kind, toolkit.managing(kind), namespace=ref.namespace)
        else:
            advice = self._advise_list("manages", kind)
        raise Undeclared(f"it wants {ref}, and has not declared that; {advice}")

    def check_read(self, verb: str, ref: Ref, other_cluster: str | None, view: toolkit.View) -> None:
        """A list's ref has no name, and may have no namespace. `other_cluster` is None on the job's own cluster."""
        for right in _covering(self.rights, ref):
            if right.cluster:
                is_for_this_cluster = view.topology.resolve(right.cluster) == view.cluster
            else:
                is_for_this_cluster = not other_cluster
            is_wide_enough = bool(ref.name) or right.namespace in ("", ref.namespace)
            if verb in right.verbs and is_for_this_cluster and is_wide_enough and not right.status:
                return

        kind = ref.of_kind
        if other_cluster or self._has_own_rights:
            advice = _advise_right(kind, [verb], namespace=ref.namespace, cluster=other_cluster)
        else:
            advice = self._advise_list("reads", kind)
        where = f" on {other_cluster}" if other_cluster else ""
        raise Undeclared(f"it reads {kind}{where}, and has not declared that; {advice}")

    def check_patch(self, ref: Ref, *, status: bool) -> None:
        """Managing a kind takes the verb `patch` too, but does not allow a Patch of other people's objects."""
        kind = ref.of_kind
        only_manages = kind in self.managed and kind not in self.patched
        if not only_manages and self._has_right_to_patch(ref, status=status):
            return
        list_would_give_it = not self._has_own_rights and kind not in self.patched
        if only_manages or list_would_give_it:
            advice = self._advise_list("patches", kind)
        else:
            advice = _advise_right(kind, ["patch"], namespace=ref.namespace, status=status)
        raise Undeclared(f"it patches {ref}, and has not declared that; {advice}")

    def may_be_source(self, ref: Ref) -> bool:
        return any(right.only_reads and right.covers(ref) for right in self.rights)

    def _has_right_to_patch(self, ref: Ref, *, status: bool) -> bool:
        return any(
            "patch" in right.verbs and not right.cluster and right.status == status
            for right in _covering(self.rights, ref)
        )

    @property
    def _has_own_rights(self) -> bool:
        """Tells whether the plugin overrides `rights()`, so that a longer list of kinds may not give it more."""
        return type(self.reconciler).rights is not Reconciler.rights

    def _advise_list(self, name: str, kind: Kind) -> str:
        """Gives the advice to add a kind to `reads`, `manages` or `patches`."""
        kinds = [*getattr(self.reconciler, name), kind]
        written = ", ".join(map(_kind_as_code, kinds))
        return f"write in the class {type(self.reconciler).__name__}: {name} = [{written}]"


def _checked(right: Right) -> Right:
    if not isinstance(right, Right):
        raise Misuse(f"its rights() gave a {type(right).__name__}, which is no Right")
    if not right.verbs or not set(right.verbs).issubset(PLUGIN_VERBS):
        raise Misuse(BAD_VERBS)
    try:
        if right.namespace:
            namespace_name(right.namespace)
        if right.name:
            path_segment(right.name)
    except ValueError as cause:
        raise Misuse(f"in a Right, {cause}") from None
    return right


def _is_enough_to_manage(right: Right) -> bool:
    has_all_verbs = set(right.verbs).issuperset(toolkit.managing(right.kind))
    return has_all_verbs and not right.cluster and not right.status


def _covering(rights: Iterable[Right], ref: Ref) -> list[Right]:
    """Gives the rights that are for this object.

    A right counts only in its declared API version, as the same object in another would pass for a second one.
    """
    return [right for right in rights if right.kind.api_version == ref.api_version and right.covers(ref)]


def _advise_right(kind: Kind, verbs: Iterable[str], **limits: str | bool | None) -> str:
    return f"add to its rights(): {_right_as_code(kind, verbs, **limits)}"


def _right_as_code(kind: Kind, verbs: Iterable[str], **limits: str | bool | None) -> str:
    """Gives a Right as the plugin's author would write it, with only the limits that are set."""
    arguments = [_kind_as_code(kind), json.dumps(list(verbs))]
    for keyword, value in limits.items():
        if value is True:
            arguments.append(f"{keyword}=True")
        elif value:
            arguments.append(f"{keyword}={json.dumps(value)}")
    return f"Right({', '.join(arguments)})"


def _kind_as_code(kind: AnyKind) -> str:
    return kind.__name__ if isinstance(kind, type) else f'"{kind}"'
