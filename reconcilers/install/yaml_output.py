"""Writes the YAML of `reconcile manifests`, so that kubectl and the pod read each value as it is meant."""

from typing import Any

import yaml

from reconcilers.formats.documents import Node
from reconcilers.formats.kubectl_yaml import meaning

_STRING_TAG = "tag:yaml.org,2002:str"


class _Unquoted(str):
    """This scalar was written without quotes, and must stay so to be a number or a boolean."""

    __slots__ = ()


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar(_STRING_TAG, text, style=_style_of(text))

    def represent_unquoted(self, scalar: _Unquoted) -> yaml.ScalarNode:
        text = str(scalar)
        tag = self.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        return self.represent_scalar(tag, text)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(_Unquoted, _Dumper.represent_unquoted)


def dump(*documents: Any) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=120)


def data_of(node: Node) -> Any:
    """Turns a parsed file into dicts and lists that can be edited. `dump` leaves unquoted what was unquoted there."""
    if isinstance(node.value, dict):
        return {key: data_of(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [data_of(child) for child in node.value]
    if node.plain and node.value is not None:
        return _Unquoted(node.value)
    return node.value


def _style_of(text: str) -> str | None:
    """Gives the way to write a text, or None to leave the choice to PyYAML."""
    if "\n" in text:
        return "|"
    if not text:
        return None
    # kubectl takes more texts for a boolean or a number than PyYAML does.
    may_be_misread = text[0].isdigit() or meaning(text) != text
    return "'" if may_be_misread else None
