"""Caps the nesting of JSON. The API server stores 10,000 levels, which no Python decoder survives.

Without this, anyone who may create one custom resource could break the list of them all.
"""

import re

MAX_DEPTH = 64

_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])')
_SQUARE = bytes.maketrans(b"{}", b"[]")
_NO_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def _is_shallow(content: bytes) -> bool:
    """Peels off the innermost brackets, a level at a time, which is ten times as fast as visiting each."""
    skeleton = content.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_SQUARE, _NO_STRUCTURE)
    brackets = b"".join(skeleton.replace(b'""', b"").split(b'"')[::2])  # less those in strings
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")
    return not brackets


def capped(content: bytes) -> bytes:
    """The same JSON, with null for each list or mapping that lies too deep."""
    if _is_shallow(content):
        return content
    kept, keep_from, position, depth = [], 0, 0, 0
    while bracket := _BRACKET.match(content, position):
        position = bracket.end()
        if bracket[1] in b"[{":
            depth += 1
            if depth == MAX_DEPTH + 1:
                kept.append(content[keep_from : position - 1])
        else:
            depth -= 1
            if depth == MAX_DEPTH:
                kept.append(b"null")
                keep_from = position
    return b"".join([*kept, content[keep_from:]]) if kept else content
