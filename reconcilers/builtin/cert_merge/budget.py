"""The limits on memory that follow from `namespaceBudget`. They keep one tenant's objects from stopping the process."""

from typing import NamedTuple, Self

MIB = 1024 * 1024


class Budget(NamedTuple):
    """A budget says how many bytes of memory each sort of object may take in one namespace."""

    sources: int  # its TLS Secrets
    targets: int  # the targets that lie in it
    occupants: int  # the Secrets that are fetched one by one because they have a target's name
    merges: int  # its CertMerges
    wanted: int  # the targets that its CertMerges want

    @classmethod
    def of(cls, mebibytes: int) -> Self:
        whole = mebibytes * MIB
        return cls(
            sources=whole,
            targets=whole,
            occupants=whole // 4,
            merges=whole // 4,
            # What is written must fit when it is read again, and a renewal has it in memory several times over.
            wanted=whole // 2,
        )

    @property
    def one_merge(self) -> int:
        """Gives the limit for a single CertMerge. A list leaves out the spec of one that takes half of its budget."""
        return self.merges // 2


def past_budget(what: str, limit: int) -> str:
    """Gives the words that say why some objects of a namespace are not read."""
    return f"its {what} take more than {limit / MIB:g} MiB of memory (namespaceBudget)"
