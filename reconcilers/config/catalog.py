"""The reconcilers by their configuration key: the only list of the built-in ones, and the plugins."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from pkgutil import resolve_name

from reconcilers.api import Reconciler
from reconcilers.model.objects import Kind
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, suggestion
from reconcilers.plugins.loading import from_file, from_package, origin_of
from reconcilers.toolkit import BaseReconciler, Shipped

GROUP = "reconcile.reconcilers"  # of entry points
BUILT_IN_KEYS = {
    "root-ca": "reconcilers.builtin.root_ca:RootCA",
    "cert-merge": "reconcilers.builtin.cert_merge:CertMerges",
    "cluster-info": "reconcilers.builtin.cluster_info:ClusterInfo",
    "project-rbac": "reconcilers.builtin.project_rbac:ProjectRbac",
    "ssh-key-owner": "reconcilers.builtin.ssh_key_owner:SshKeyOwner",
    "generate": "reconcilers.builtin.generate:Generate",
    "mirror": "reconcilers.builtin.mirror:Mirror",
}

AnyReconciler = type[Reconciler] | type[BaseReconciler]


class _Catalog(Mapping[str, AnyReconciler]):
    """Imports each when it is first asked for, so that a run pays only for those that it uses."""

    def __init__(self) -> None:
        self._local: dict[str, tuple[Path, type[Reconciler]]] = {}

    def load(self, files: Iterable[Path]) -> None:
        """Those of --plugin, in place of any earlier ones."""
        self._local = {}
        for file in {file.resolve(): file for file in files}.values():
            for reconciler in from_file(file):
                if rivals := self._claimants(reconciler.key):
                    raise BadInput(f"{file}: the key {reconciler.key} is taken by {rivals[0]}: choose another")
                self._local[reconciler.key] = file, reconciler

    @cached_property
    def _offers(self) -> EntryPoints:
        return entry_points(group=GROUP)

    def _claimants(self, key: str) -> list[str]:
        built_in = ["a built-in reconciler"] if key in BUILT_IN_KEYS else []
        local = [f"{self._local[key][1].__name__} in {self._local[key][0]}"] if key in self._local else []
        return [*built_in, *local, *map(origin_of, self._offers.select(name=key))]

    def __getitem__(self, key: str) -> AnyReconciler:
        if len(claimants := self._claimants(key)) > 1:
            raise BadInput(f"{claimants[1]}: the key {key} is taken by {claimants[0]}: uninstall one, or rename it")
        if key in self._local:
            return self._local[key][1]
        reconciler: AnyReconciler
        reconciler = resolve_name(BUILT_IN_KEYS[key]) if key in BUILT_IN_KEYS else from_package(self._offers[key])
        return reconciler

    def __contains__(self, key: object) -> bool:
        return key in self._keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())

    def _keys(self) -> dict[str, None]:
        return dict.fromkeys((*BUILT_IN_KEYS, *self._local, *sorted(self._offers.names)))

    def is_installed(self, key: str) -> bool:
        return key in self._offers.names

    def named(self, keys: Iterable[str]) -> dict[str, AnyReconciler]:
        for key in (keys := list(keys)):
            if key not in self:
                raise BadInput(f"there is no reconciler named {quoted(key)}; {suggestion(key, self)}")
        return {key: self[key] for key in keys}

    def kinds(self) -> list[Kind]:
        return [kind for reconciler in self._shipped(()) for kind in (*reconciler.kinds, *reconciler.crds)]

    def crds(self, keys: Iterable[str] = ()) -> dict[Kind, Path]:
        """Those that these reconcilers ship, or else all."""
        return {kind: file for reconciler in self._shipped(keys) for kind, file in reconciler.crds.items()}

    def _shipped(self, keys: Iterable[str]) -> list[type[Shipped]]:
        chosen = self.named(keys) or BUILT_IN_KEYS
        return [resolve_name(name) for key, name in BUILT_IN_KEYS.items() if key in chosen]


RECONCILERS = _Catalog()
