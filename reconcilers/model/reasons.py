"""Every reason that a problem of our own can have. A test compares this with the source, and with the manual."""

import re

from reconcilers.model.text import quoted, suggestion

FORM = "[A-Z][A-Za-z0-9]{0,63}"  # of any reason, such as a plugin's
REASONS = frozenset(
    """
    BadAnnotation BadConfig BadGrant BadPair BadScope BadSource BadTarget BadTemplate Conflict CouldNotFetchKey
    DiscoveryFailed Expired ExpiresSoon Fight Immutable InUse InternalError Interrupted InvalidSpec KeyCollision
    LargeBundle LeaseFailed LeaseHeld LeaseLost Leftover MissingKind NoMatch NoNamespace NoOwner NoProject NoSources
    NotAllowed NotCA NotChecked NotInFiles NotListed NotPEM NotReviewed NotRevoked NotSettled Paused PlanChanged
    ReadFailed SameCluster SameName Skipped SourceSkipped SuspectGrant TooLarge TooManyDeletes Undeclared
    Unreachable Waiting WriteFailed Yielded
    """.split()  # noqa: SIM905 (a list would take fifty lines)
)


def known_reason(text: str, *, plugins: bool) -> str:
    if text not in REASONS and not (plugins and re.fullmatch(FORM, text)):
        raise ValueError(f"there is no reason {quoted(text)}; {suggestion(text, REASONS)}")
    return text
