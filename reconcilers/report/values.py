"""Words the value of one field, for `fields.py`. `plan/secrecy.py` has already taken out whatever is secret."""

import re
from typing import Any

from reconcilers.model.credentials import HIDDEN
from reconcilers.model.text import counted, shorten
from reconcilers.plan.secrecy import PEM_CERTIFICATE, Hidden

LONGEST_VALUE = 200  # characters

_BASE64_PEM = "LS0tLS1CRUdJTi"  # "-----BEGIN"
_SUBJECT_KINDS = ("User", "Group", "ServiceAccount")
_OPTIONAL_IN_SUBJECT = {"namespace", "apiGroup"}
_NEEDS_QUOTES = re.compile(
    r"""
      ^(true|false|null|-?\d*(\.\d+)?)$  # it is empty, or would pass for another type
    | [][{},"] | :[ ]                    # it would pass for punctuation
    | ^\s | \s$                          # its ends could not be seen
    """,
    re.VERBOSE,
)


def value_text(value: Any) -> str:
    """Words a value for one line. Certificates, conditions and a binding's subjects have short forms."""
    match value:
        case Hidden():
            return HIDDEN
        case str():
            return _string_text(value)
        case {"type": kind, "status": status, "reason": reason, "message": message}:  # a condition
            return shorten(f"{kind}={status} ({reason}): {message}", LONGEST_VALUE)
        case {"kind": kind, "name": name, **rest} if kind in _SUBJECT_KINDS and rest.keys() <= _OPTIONAL_IN_SUBJECT:
            return f"{kind} {rest['namespace']}/{name}" if "namespace" in rest else f"{kind} {name}"
    return flow_text(value)


def is_quoted(value: Any) -> bool:
    """Tells whether a value is a text that is shown itself, and not by a short form such as "(2 certificates)"."""
    return isinstance(value, str) and _string_text(value).startswith('"')


def _string_text(text: str) -> str:
    if certificates := text.count(PEM_CERTIFICATE):
        return f"({counted(certificates, 'certificate')})"
    if text.startswith(_BASE64_PEM):
        return "(PEM in base64)"
    return f'"{shorten(text, LONGEST_VALUE)}"'


def flow_text(value: Any) -> str:
    """Words a value in the manner of YAML's flow style, as in `{ports: [80, 443]}`."""
    if isinstance(value, Hidden):
        return HIDDEN
    if isinstance(value, dict):
        entries = ", ".join(f"{key}: {flow_text(item)}" for key, item in value.items())
        return f"{{{entries}}}"
    if isinstance(value, list):
        items = ", ".join(map(flow_text, value))
        return f"[{items}]"
    if isinstance(value, str):
        short = shorten(value, LONGEST_VALUE)
        return f'"{short}"' if _NEEDS_QUOTES.search(value) else short
    if value is None:
        return "null"
    return str(value).lower()
