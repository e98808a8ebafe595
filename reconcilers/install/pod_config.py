"""Packs a laptop's configuration for a pod: the files that it names come along, but never a key or a kubeconfig."""

import hashlib
import re
from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import getitem
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace

from reconcilers.config.decoding import NamedFile
from reconcilers.config.file import Cluster, ConfigFile, KubeconfigSecret
from reconcilers.formats.certificates import holds_private_key, read_certificates
from reconcilers.formats.documents import Node
from reconcilers.formats.files import read_file
from reconcilers.formats.kubectl_yaml import meaning
from reconcilers.formats.text import decode_text
from reconcilers.model.problems import BadInput

CONFIG_KEY = "config.yaml"


class Plain(str):
    """A scalar that was written without quotes, and must stay so to be a number or a boolean."""

    __slots__ = ()


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if isinstance(text, Plain):
            return self.represent_scalar(self.resolve(yaml.ScalarNode, str(text), (True, False)), str(text))  # type: ignore[no-untyped-call]
        if text[:1].isdigit() or (text and meaning(text) != text):  # kubectl's YAML takes more for a boolean or number
            return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else "'")
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


Dumper.add_representer(str, Dumper.represent_text)
Dumper.add_representer(Plain, Dumper.represent_text)


def dump(*documents: Any) -> str:
    return yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, width=120)


class PodConfig:
    """`config` is what the pod will see, and `public` its ConfigMap's data."""

    def __init__(self, source: ConfigFile, only: Sequence[str], namespace: str, name: str) -> None:
        self.config = source.config
        self.public: dict[str, str] = {}
        self.private: dict[str, Path] = {}  # by key in the Secret that the user has to make
        self.remote: dict[str, KubeconfigSecret] = {}
        self._data = _data(source.root.node)
        self._keys: dict[Path, str] = {}
        if only:
            self._data["reconcilers"] = {k: v for k, v in self._data["reconcilers"].items() if k in only}
        for place in source.confidential:
            if holder := self._holder(place.keys):
                key, setting = f"password-{len(self.private) + 1}", place.keys[-1]
                del holder[setting]
                self._keys[Path(key)] = key  # so that no file gets its name
                holder[f"{setting}File"], self.private[key] = (
                    f"./{key}",
                    Path(f"FILE-WITH-PASSWORD-OF-LINE-{place.node.line}"),
                )
        for keys, files in reversed([(keys, list(files)) for keys, files in groupby(source.files, _setting)]):
            if holder := self._holder(keys):
                last = keys[-1]
                packed = [f"./{self._pack_file(file)}" for file in files]
                if isinstance(last, int):  # a folder becomes its files, and going backwards keeps the other positions
                    holder[last : last + 1] = packed
                else:
                    [holder[last]] = packed
        self._pack_clusters(namespace, name)
        text = dump(self._data)
        if holds_private_key(text.encode()):
            raise BadInput("the configuration holds a private key, which must not go into a ConfigMap")
        self.public = {CONFIG_KEY: text} | self.public

    def _holder(self, keys: Sequence[str | int]) -> Any:
        """The mapping or list with a setting, if that is one of a reconciler that the pod runs."""
        if keys[0] == "reconcilers" and keys[1] in self._data["reconcilers"]:
            return reduce(getitem, keys[:-1], self._data)
        return None

    def _pack_file(self, file: NamedFile) -> str:
        if file.path in self._keys:
            return self._keys[file.path]
        key = re.sub(r"[^-.\w]|^\.", "_", file.path.name, flags=re.ASCII)[-200:]
        if key in (CONFIG_KEY, *self._keys.values()):
            key = f"{len(self._keys)}-{key}"
        self._keys[file.path] = key
        try:
            if file.holds == "certificates":  # written afresh, so that nothing else in the file comes along
                self.public[key] = "".join(c.pem for c in read_certificates(read_file(file.path)))
            elif file.holds in ("settings", "manifests"):
                self.public[key] = decode_text(read_file(file.path))
                if holds_private_key(self.public[key].encode()):
                    raise ValueError("it holds a private key, which must not go into a ConfigMap")
            else:
                self.private[key] = file.path
        except ValueError as cause:
            raise file.place.fault(f"{file.path}: {cause}") from None
        return key

    def _pack_clusters(self, namespace: str, name: str) -> None:
        """The pod reaches its own cluster as its service account, and the others through Secrets."""
        clusters = dict(self.config.clusters)
        for cluster, entry in self.config.clusters.items():
            labels = {"labels": entry.labels} if entry.labels else {}
            if cluster == self.config.topology.home:
                clusters[cluster], self._data["clusters"][cluster] = Cluster(labels=entry.labels), labels
            elif not entry.secret:
                slug = re.sub(r"[^a-z0-9]+", "-", cluster.lower()).strip("-")[:100]
                if slug != cluster:
                    slug = f"{slug}-{hashlib.sha256(cluster.encode()).hexdigest()[:6]}"
                secret = self.remote[cluster] = KubeconfigSecret(namespace=namespace, name=f"{name}-kubeconfig-{slug}")
                clusters[cluster] = Cluster(secret=secret, labels=entry.labels)
                self._data["clusters"][cluster] = {
                    "secret": {"namespace": secret.namespace, "name": secret.name},
                    **labels,
                }
        self.config = replace(self.config, clusters=clusters)


def _setting(file: NamedFile) -> tuple[str | int, ...]:
    return file.place.keys


def _data(node: Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _data(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_data(child) for child in node.value]
    return Plain(node.value) if node.plain and node.value is not None else node.value
