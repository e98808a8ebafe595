"""Finds the paths under `ignore` that cannot mean what they say. Such a path would let the field be reset."""

from collections.abc import Iterator, Sequence
from typing import Any

from reconcilers.builtin.generate.templates import Template
from reconcilers.toolkit.expressions.expressions import OPEN
from reconcilers.toolkit.objects import Field


def fault_in(path: Field, templates: Sequence[Template]) -> str:
    """Says what is wrong with a path, if anything is. A path that no template has may still be a default's."""
    for template in templates:
        parents = (Field(path.keys[:length]).of(template.written) for length in range(1, len(path.keys)))
        if any(isinstance(parent, list) for parent in parents):
            return f"a path cannot lead into a list, as this does in {template.place}: ignore the whole list"

    typed = str(path)
    names = [name for template in templates for name, _ in _fields(template.written)]
    if typed in names:
        return ""
    if typed.startswith("/"):
        return f"write keys with dots between, as in {typed.strip('/').replace('/', '.')}"
    if any(_is_filled_in(template, typed) for template in templates):
        return ""
    for name in names:
        if _has_slashes_for_dots(typed, name) or _has_one_mistyped_letter(typed, name):
            return f"no template has this field; did you mean {name}? If not, give a template the field"
    return ""


def _fields(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Gives each field with its dotted path, up to the first list."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key, item
            yield from _fields(item, f"{prefix}{key}.")


def _is_filled_in(template: Template, typed: str) -> bool:
    """Tells whether an expression may give the field: as a part of a mapping, or as its key."""
    for name, value in _fields(template.written):
        gives_mapping = isinstance(value, str) and value.startswith(OPEN) and typed.startswith(f"{name}.")
        gives_key = OPEN in name and typed.startswith(name.partition(OPEN)[0])
        if gives_mapping or gives_key:
            return True
    return False


def _has_slashes_for_dots(typed: str, name: str) -> bool:
    return len(typed) == len(name) and all(a == b or (a, b) == ("/", ".") for a, b in zip(typed, name, strict=True))


def _has_one_mistyped_letter(typed: str, name: str) -> bool:
    """Tells whether one letter is wrong, missing, moved by one place or added.

    Digits are no letters, so data.key2 is no slip for data.key1.
    """
    for index, letter in enumerate(name):
        if not letter.isalpha():
            continue
        before = name[:index]
        after = name[index + 1 :]
        is_wrong = len(typed) == len(name) and typed.startswith(before) and typed.endswith(after)
        is_missing = typed == before + after
        is_early = typed == before[:-1] + letter + before[-1:] + after
        is_late = typed == before + after[:1] + letter + after[1:]
        if is_wrong or is_missing or is_early or is_late:
            return True
    return any(letter.isalpha() and typed[:index] + typed[index + 1 :] == name for index, letter in enumerate(typed))
