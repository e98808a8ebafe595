"""Caps the nesting of JSON. The API server stores 10,000 levels, which no Python decoder survives.

Without this, anyone who may create one custom resource could break the list of them all.
"""

import re

MAX_DEPTH = 64

_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])')


def capped(content: bytes) -> bytes:
    """The same JSON, with null for each list or mapping that lies too deep."""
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
