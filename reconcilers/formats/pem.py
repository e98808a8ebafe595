"""Writes PEM blocks, and finds them as Go does: it passes over what lies between them, and over one that is cut off."""

import base64
import binascii
import re
from collections.abc import Iterator

_BLOCK = re.compile(rb"-----BEGIN ([A-Z0-9 #]{1,40})-----((?:[^-]++|-(?!----))*+)-----END")
_NO_TEXT = bytes([*b" \t\r\n\v\f", *range(128, 256)])  # no-break spaces too


def pem_blocks(content: bytes) -> Iterator[tuple[str, bytes]]:
    """The label and the content of each, less its headers."""
    for block in _BLOCK.finditer(content):
        lines = (line for line in block[2].splitlines() if b":" not in line)
        yield block[1].decode(), from_base64(b"".join(lines))


def from_base64(text: bytes) -> bytes:
    """Nothing, if the text is not base64."""
    try:
        return base64.b64decode(text.translate(None, _NO_TEXT), validate=True)
    except binascii.Error:
        return b""


def private_key_in(content: bytes) -> bytes:
    """The first, or nothing."""
    keys = (der for label, der in pem_blocks(content) if label.endswith("PRIVATE KEY") and "OPENSSH" not in label)
    return next(keys, b"")


def as_pem(label: str, der: bytes) -> str:
    text = base64.b64encode(der).decode()
    lines = "".join(f"{text[start : start + 64]}\n" for start in range(0, len(text), 64))
    return f"-----BEGIN {label}-----\n{lines}-----END {label}-----\n"
