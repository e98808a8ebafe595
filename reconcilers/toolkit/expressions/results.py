"""Writes an expression's result as text. Templates and the filter `string` do that in the same way."""

import json
from typing import Any


def result_as_text(result: Any) -> str:
    """Gives text as it is, an empty text for None, and JSON for any other result."""
    if isinstance(result, str):
        return result
    if result is None:
        return ""
    return json.dumps(result, ensure_ascii=False)
