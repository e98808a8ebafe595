"""Finds the line of a plugin at which something has failed."""

import traceback
from pathlib import Path

import reconcilers

_PACKAGE = Path(reconcilers.__file__).parent


def place_of(failure: BaseException) -> str:
    """Gives the last line in the plugin's own file, after the place of the `raise` if that is further in.

    It is empty if the failure has passed only through our own code.
    """
    frames = traceback.extract_tb(failure.__traceback__)
    foreign = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    if not foreign:
        return ""
    plugins_file = foreign[0].filename
    in_plugin = [frame for frame in foreign if frame.filename == plugins_file]
    places = (f"{Path(frame.filename).name}:{frame.lineno}" for frame in (foreign[-1], in_plugin[-1]))
    return " < ".join(dict.fromkeys(places))
