"""Finds and reads the configuration file, and makes the checks that span its keys."""

import os
import sys
from collections.abc import Iterator, Set
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from reconcilers.config.decoding import Decoder, NamedFile
from reconcilers.config.file import Config
from reconcilers.config.places import Place
from reconcilers.config.scopes import needs_the_whole_cluster
from reconcilers.formats.documents import parse
from reconcilers.model.confinement import KEY
from reconcilers.model.objects import BUILT_IN
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, suggestion
from reconcilers.toolkit import Right
from reconcilers.toolkit.settings import Invalid

DEFAULT_FILE = Path("config.yaml")


class ConfigFile(NamedTuple):
    """This is a configuration with what is known of the file that it was read from."""

    config: Config
    root: Place
    files: list[NamedFile]  # the other files that it names
    confidential: list[Place]  # where it holds text that is never printed
    digest: bytes  # of it and of the policies and templates that it names
    clusters: frozenset[str]  # all that it names anywhere


def find_config(given: Path | None) -> Path:
    if given:
        return _existing(given, "from --config")
    if variable := os.environ.get("RECONCILE_CONFIG"):
        return _existing(Path(variable), "from RECONCILE_CONFIG")
    return _existing(DEFAULT_FILE, "the default")


def _existing(path: Path, origin: str) -> Path:
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise BadInput(
            f"no configuration file at {path.absolute()} ({origin}). Name one with --config or RECONCILE_CONFIG; "
            "`reconcile init NAME` writes one, config.example.yaml shows every key, and `reconcile demo` needs none"
        )
    return path


def read_config(path: Path) -> ConfigFile:
    """Reads and checks the file. It raises BadInput for the first fault, with its line and key."""
    decoder = Decoder()
    root = Place(path, decoder.read(path, parse))
    with redirect_stdout(sys.stderr):  # decoding runs plugins' code, which may print
        config: Config = decoder.decode(root, Config)
    cluster_names = [*decoder.cluster_names, *_clusters_named_by_plugins(config, root)]
    _check_cluster_names(config, cluster_names)
    _check_targets(config, root)
    named = frozenset(name for name, _ in cluster_names)
    _check_released(config, named, root)
    _check_confinement(config, named, root)
    return ConfigFile(config, root, decoder.files, decoder.confidential, decoder.digest.digest(), named)


def _clusters_named_by_plugins(config: Config, root: Place) -> Iterator[tuple[str, Place]]:
    for key, reconciler in config.reconcilers.items():
        for cluster in reconciler.named_clusters():
            yield cluster, root.at("reconcilers", key)


def _check_cluster_names(config: Config, cluster_names: list[tuple[str, Place]]) -> None:
    if config.discover:  # then any name may turn up in a registry
        return
    known = config.topology.names
    for name, place in cluster_names:
        if name not in known:
            raise place.fault(f"there is no cluster named {quoted(name)}; {suggestion(name, known)}")


def _check_targets(config: Config, root: Place) -> None:
    """Checks that each reconciler can tell which clusters it works on. It may need a home cluster for that."""
    for key, reconciler in config.reconcilers.items():
        try:
            reconciler.targets(config.topology)
        except Invalid as fault:
            raise root.at("reconcilers", key, *fault.at).fault(str(fault)) from None


def _check_released(config: Config, named: Set[str], root: Place) -> None:
    if not config.released:
        return
    kinds = _known_kinds(config, named)
    for index, entry in enumerate(config.released):
        if meant := entry.near_miss(kinds):
            raise root.at("released", index, "kind").fault(f"write it as in the object's manifest: {meant}")


def _known_kinds(config: Config, named: Set[str]) -> list[str]:
    """Gives the names of the built-in kinds and of those that the reconcilers use."""
    names = {kind.name for kind in BUILT_IN}
    for rights in _possible_rights(config, named).values():
        names.update(right.kind.name for right in rights)
    return sorted(names)


def _possible_rights(config: Config, named: Set[str]) -> dict[str, list[Right]]:
    """Gives each reconciler's rights on any cluster, even on one that is yet to be found and may have any labels."""
    clusters = sorted({*config.topology.names, *named})
    topology = config.topology._replace(unlabelled=set(clusters))
    rights: dict[str, list[Right]] = {key: [] for key in config.reconcilers}
    for key, reconciler in config.reconcilers.items():
        for cluster in clusters:
            rights[key] += reconciler.rights(cluster, topology)
    return rights


def _check_confinement(config: Config, named: Set[str], root: Place) -> None:
    if not config.confinement:
        return
    for key, rights in _possible_rights(config, named).items():
        if cause := needs_the_whole_cluster(rights):
            raise root.at("reconcilers", key).fault(f"with {KEY} this cannot work, as {cause}")
