"""The reconcilers by their configuration key. This is the only list of them."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name

from reconcilers.api import BaseReconciler
from reconcilers.model.objects import Kind
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, suggestion

_BUILT_IN = {
    "root-ca": "reconcilers.builtin.root_ca:RootCA",
    "cert-merge": "reconcilers.builtin.cert_merge:CertMerges",
    "cluster-info": "reconcilers.builtin.cluster_info:ClusterInfo",
    "project-rbac": "reconcilers.builtin.project_rbac:ProjectRbac",
    "ssh-key-owner": "reconcilers.builtin.ssh_key_owner:SshKeyOwner",
    "generate": "reconcilers.builtin.generate:Generate",
    "mirror": "reconcilers.builtin.mirror:Mirror",
}


class _Catalog(Mapping[str, type[BaseReconciler]]):
    """Imports each when it is first asked for, so that a run pays only for those that it uses."""

    def __getitem__(self, key: str) -> type[BaseReconciler]:
        reconciler: type[BaseReconciler] = resolve_name(_BUILT_IN[key])
        return reconciler

    def __iter__(self) -> Iterator[str]:
        return iter(_BUILT_IN)

    def __len__(self) -> int:
        return len(_BUILT_IN)

    def named(self, keys: Iterable[str]) -> dict[str, type[BaseReconciler]]:
        for key in (keys := list(keys)):
            if key not in _BUILT_IN:
                raise BadInput(f"there is no reconciler named {quoted(key)}; {suggestion(key, self)}")
        return {key: self[key] for key in keys}

    def kinds(self) -> list[Kind]:
        return [kind for reconciler in self.values() for kind in (*reconciler.kinds, *reconciler.crds)]

    def crds(self, keys: Iterable[str] = ()) -> dict[Kind, Path]:
        """Those that these reconcilers ship, or else all."""
        return {
            kind: file for reconciler in (self.named(keys) or self).values() for kind, file in reconciler.crds.items()
        }


RECONCILERS = _Catalog()
