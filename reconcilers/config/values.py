"""Reads the value at one place as a text, a list, a mapping, a number and so on, or raises BadInput.

These are the single steps of `decoding.py`. They know nothing of annotations or of classes of settings.
"""

import math
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from types import NoneType
from typing import Any

from reconcilers.config.places import Place
from reconcilers.formats.documents import BOOLEANS, Node
from reconcilers.formats.kubectl_yaml import meaning
from reconcilers.formats.manifests import Excerpt
from reconcilers.model.problems import BadInput
from reconcilers.model.text import quoted, suggestion

_SHAPES = {str: "a single value", list: "a list", dict: "a mapping", NoneType: "nothing"}


def text_at(place: Place) -> str:
    value = place.node.value
    if isinstance(value, str):
        return value
    advice = "" if value is None else "; if it is one text, put quotes around it"
    if isinstance(value, dict) and value.keys() & {"matchLabels", "matchExpressions"}:
        advice = '; write a selector as for kubectl -l, as in "team=shop,env in (prod, staging)"'
    raise _wrong_shape(place, str, advice)


def list_at(place: Place) -> list[Node]:
    value = place.node.value
    if isinstance(value, list):
        return value
    raise _wrong_shape(place, list)


def mapping_at(place: Place) -> dict[str, Node]:
    """Gives the mapping at a place. Where there is no value, it is empty."""
    value = place.node.value
    if value is None:
        return {}
    if isinstance(value, dict):
        return value
    is_meant_as_switch = str(value).lower() in BOOLEANS
    advice = "; write {} for its defaults, or leave it out" if is_meant_as_switch else ""
    raise _wrong_shape(place, dict, advice)


def _wrong_shape(place: Place, expected: type, advice: str = "") -> BadInput:
    found = type(place.node.value)
    return place.fault(f"expected {_SHAPES[expected]}, and found {_SHAPES[found]}{advice}")


def boolean_at(place: Place) -> bool:
    text = text_at(place)
    if place.node.plain and text.lower() in BOOLEANS:
        return BOOLEANS[text.lower()]
    raise place.fault(f"expected true or false, without quotes, and found {quoted(text)}")


def number_at(place: Place, number_type: type[float]) -> float:
    text = text_at(place)
    if place.node.plain:
        with suppress(ValueError, OverflowError):
            number = number_type(text)
            if math.isfinite(number):
                return number
    what = "a whole number" if number_type is int else "a number"
    raise place.fault(f"expected {what}, without quotes, and found {quoted(text)}")


def path_at(place: Place) -> Path:
    """Gives the path at a place. A relative one starts at the folder of the file that it is written in."""
    text = text_at(place)
    if not text or not text.isprintable():
        raise place.fault("expected the path of a file")
    path: Path = place.file.parent / os.path.expanduser(text)  # noqa: PTH111 (Path's fails on ~unknown)
    return path


def as_in_a_manifest(node: Node) -> Any:
    """Gives a value of any shape, in which unquoted text means what it means to kubectl."""
    if isinstance(node.value, dict):
        return {key: as_in_a_manifest(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [as_in_a_manifest(child) for child in node.value]
    return meaning(node.value) if node.plain and node.value else node.value


def excerpt_at(place: Place) -> Excerpt:
    """Gives the mapping at a place as a part of a manifest."""
    if not isinstance(place.node.value, dict):
        raise _wrong_shape(place, dict)
    return Excerpt(as_in_a_manifest(place.node), place.file, place.node.line, list(_texts_in(place.node)))


def _texts_in(node: Node) -> Iterator[tuple[str, int]]:
    if isinstance(node.value, dict):
        for key, child in node.value.items():
            yield f"{key}:", child.line
            yield from _texts_in(child)
    elif isinstance(node.value, list):
        for child in node.value:
            yield from _texts_in(child)
    elif node.value:
        yield node.value, node.line


def refuse_unknown_keys(place: Place, known: Collection[str], *, discreet: bool = False, advice: str = "") -> None:
    """Refuses the first key of a mapping that is not known. The advice is added if no known key is near it.

    If it is discreet, the message does not quote the key, since a slip can turn a password into one.
    """
    for key in mapping_at(place):
        if key in known:
            continue
        unknown = place.at(key)
        if discreet:
            unknown = unknown._replace(keys=place.keys)
        hint = suggestion(key, known)
        is_near_miss = hint.endswith("?")
        if advice and not is_near_miss:
            hint = f"{hint}. {advice}"
        raise unknown.fault(f"unknown key; {hint}")


def refuse_blanks(place: Place, advice: str) -> None:
    """Refuses a place that has no value, a key in it that has none, and an only key whose text is blank."""
    keys = place.node.value if isinstance(place.node.value, dict) else {}
    has_one_key = len(keys) == 1
    for inner in (place, *map(place.at, keys)):
        if inner.node.value is None or (has_one_key and is_blank(inner)):
            raise inner.fault(f"it has no value: {advice}")


def is_blank(place: Place) -> bool:
    """Tells whether a place has no value, or text that is empty or all white space."""
    return place.node.value is None or not str(place.node.value).strip()
