"""Makes other people's text safe to show, and has the wording that the messages of all layers share."""

import difflib
import re
import traceback
from collections.abc import Collection, Sequence
from pathlib import PurePath

from reconcilers.model.credentials import without_url_passwords


def printable(text: str) -> str:
    """Spells out control characters, so that text cannot move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def quoted(text: str) -> str:
    """Quotes a user's value for a message. Only its start is shown, in case a key was pasted in the wrong place."""
    looks_like_pem = "-----" in text
    limit = 20 if looks_like_pem else 70
    return f'"{printable(shorten(without_url_passwords(text), limit))}"'


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: Sequence[str], limit: int = 3) -> str:
    """Lists the first few names, and says how many more there are."""
    if len(names) <= limit + 1:
        return ", ".join(names)
    return f"{', '.join(names[:limit])} and {len(names) - limit:,} more"


def without_varying_words(message: str) -> str:
    """Leaves out each word with a digit, as ports, addresses, times and ids differ from one try to the next."""
    return " ".join(word for word in message.split() if not any(map(str.isdigit, word)))


def mentions(text: str, name: str) -> bool:
    """Tells whether a name occurs in a text as whole words: "shop" does in "shop-dev", but not in "workshop"."""
    return name in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", text))


def suggestion(word: str, known: Collection[str]) -> str:
    """Suggests the likely spelling of a near miss, or else lists the choices."""
    by_lower_case = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1):
        return f"did you mean {by_lower_case[close[0]]}?"
    return f"the choices are {some(sorted(known), 12)}" if known else "there is none to choose from"


def unexpected(error: BaseException) -> str:
    """Says where a bug struck. The exception's own text is left out, as it may quote a Secret."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    trail = " < ".join(f"{PurePath(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"unexpected {type(error).__name__} at {trail}; this is a bug in reconcile, please report it"
