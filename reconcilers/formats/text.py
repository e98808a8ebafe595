"""Turns the bytes of a file into text, which is the first step of every reader in this folder."""

import json


class BadDocument(ValueError):
    """Some content cannot be read. The error knows the line, and the caller says which file it was."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def decode_text(content: bytes, errors: str = "strict") -> str:
    """Decodes UTF-8 or UTF-16, with or without a byte-order mark. The error does not quote the content."""
    try:
        return content.decode(json.detect_encoding(content), errors)
    except UnicodeDecodeError as failure:
        line = content.count(b"\n", 0, failure.start) + 1
    raise BadDocument("this is not UTF-8 or UTF-16 text: save the file as UTF-8", line)
