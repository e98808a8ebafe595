"""Every reason that a problem can have. A test compares this with the source, and with the manual."""

from reconcilers.model.text import quoted, suggestion

REASONS = frozenset(
    """
    BadAnnotation BadConfig BadGrant BadPair BadScope BadSource BadTarget BadTemplate Conflict CouldNotFetchKey
    DiscoveryFailed Expired ExpiresSoon Fight Immutable InUse InternalError Interrupted InvalidSpec KeyCollision
    LargeBundle LeaseFailed LeaseHeld LeaseLost Leftover MissingKind NoMatch NoNamespace NoOwner NoProject NoSources
    NotAllowed NotCA NotInFiles NotListed NotPEM NotReviewed NotRevoked NotSettled Paused PlanChanged ReadFailed
    SameCluster SameName Skipped SourceSkipped SuspectGrant TooLarge TooManyDeletes Unreachable Waiting WriteFailed
    Yielded
    """.split()  # noqa: SIM905 (a list would take fifty lines)
)


def known_reason(text: str) -> str:
    if text not in REASONS:
        raise ValueError(f"there is no reason {quoted(text)}; {suggestion(text, REASONS)}")
    return text
