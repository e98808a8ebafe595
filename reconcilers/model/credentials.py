"""Recognises passwords and tokens outside Secrets, by what they are called or by their place in a URL.

Diffs and messages use this to hide such values before they are shown.
"""

import re
from collections.abc import Iterator
from typing import Any

HIDDEN = "(hidden)"

# A name that goes on after these, such as secretName, refers to a credential and does not hold it.
_ENDING = r"(?:pass(?:word|wd|phrase)|secret|token|api[-_. ]?key|secret[-_](?:access[-_])?key|secretaccesskey)"
_NAME = re.compile(rf"{_ENDING}\Z", re.IGNORECASE)
_FLAG = re.compile(rf"--?[\w.-]*{_ENDING}", re.IGNORECASE)
_SIGN = r"""["']?[ \t]*+[:=][ \t]*+(?:[|>][-+]?\r?\n\s*+)?"""  # a block of YAML starts on the next line
_AFTER_NAME = r"""["']?[,\s]++["']?value"""  # as in `name: DB_PASSWORD`, with `value: x` after it
_VALUE = r""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|[^\s{\[][^\n]*+"""
_ASSIGNMENT = re.compile(rf"{_ENDING}(?:{_AFTER_NAME})?{_SIGN}(?P<value>{_VALUE})", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^\s:/]*+:(?!\d+/)(?P<value>(?:(?!://)[^\s\"])+)@")  # a port is no password
_VALUE_KEY = re.compile(r"val|values?|default|data|content|literal|text|\w+Value")


def is_credential_name(name: Any) -> bool:
    return isinstance(name, str) and bool(_NAME.search(name[-100:]))


def is_value_key(key: Any) -> bool:
    """Tells whether a key holds the value that goes with a sibling `name`, as in a container's env."""
    return isinstance(key, str) and bool(_VALUE_KEY.fullmatch(key))


def parts_of(value: dict[str, Any] | list[Any], is_credential: bool) -> Iterator[tuple[Any, Any, bool]]:
    """Gives each key or position with its item, and whether text there is a credential."""
    if isinstance(value, dict):
        describes_credential = is_credential or is_credential_name(value.get("name"))
        for key, item in value.items():
            yield key, item, is_credential_name(key) or (describes_credential and is_value_key(key))
        return
    follows_flag = False  # as the last item of ["--password", "x"] does
    for index, item in enumerate(value):
        yield index, item, (is_credential and isinstance(item, str)) or follows_flag
        follows_flag = is_credential_name(item) and bool(_FLAG.fullmatch(item[:200]))


def without_url_passwords(text: str) -> str:
    return _URL_PASSWORD.sub(_hide_value, text) if "://" in text else text


def without_credentials(text: str) -> str:
    """Hides the passwords in URLs, and those in the lines of a file or a command, such as `password: x`."""
    if ":" not in text and "=" not in text:  # most texts have neither, and need no search
        return text
    return _ASSIGNMENT.sub(_hide_value, without_url_passwords(text))


def _hide_value(match: re.Match[str]) -> str:
    text = match.string
    return text[match.start() : match.start("value")] + HIDDEN + text[match.end("value") : match.end()]


def credentials_in(value: Any, *, is_credential: bool = False) -> Iterator[str]:
    """Gives each text in an object that is a credential, or the part of it that is."""
    if isinstance(value, dict | list):
        for _, item, item_is_credential in parts_of(value, is_credential):
            yield from credentials_in(item, is_credential=item_is_credential)
    elif isinstance(value, str) and is_credential:
        yield value
    elif isinstance(value, str):
        yield from (match["value"] for match in _URL_PASSWORD.finditer(value))
        yield from (match["value"].strip("\"'") for match in _ASSIGNMENT.finditer(value))
