"""Finds and writes PEM blocks, for certificates and keys alike.

Like Go, it passes over what lies between the blocks, and over a block that is cut off.
"""

import base64
import binascii
import re
from collections.abc import Iterator

_BLOCK = re.compile(rb"-----BEGIN (?P<label>[A-Z0-9 #]{1,40})-----(?P<body>(?:[^-]++|-(?!----))*+)-----END")
_IGNORED_IN_BASE64 = bytes([*b" \t\r\n\v\f", *range(128, 256)])  # white space, and that includes no-break spaces


def pem_blocks(content: bytes) -> Iterator[tuple[str, bytes]]:
    """Gives the label and the decoded content of each block. Headers in a block are left out."""
    for block in _BLOCK.finditer(content):
        lines = (line for line in block["body"].splitlines() if b":" not in line)
        yield block["label"].decode(), from_base64(b"".join(lines))


def from_base64(text: bytes) -> bytes:
    """Decodes base64, and gives no bytes if the text is anything else."""
    try:
        return base64.b64decode(text.translate(None, _IGNORED_IN_BASE64), validate=True)
    except binascii.Error:
        return b""


def private_key_in(content: bytes) -> bytes:
    """Gives the first private key as DER, or no bytes if there is none."""
    for label, der in pem_blocks(content):
        if label.endswith("PRIVATE KEY") and "OPENSSH" not in label:
            return der
    return b""


def as_pem(label: str, der: bytes) -> str:
    text = base64.b64encode(der).decode()
    lines = "".join(f"{text[start : start + 64]}\n" for start in range(0, len(text), 64))
    return f"-----BEGIN {label}-----\n{lines}-----END {label}-----\n"
