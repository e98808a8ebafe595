"""`--shard I/N` shares the clusters out among processes that know nothing of each other."""

import hashlib
import re
from typing import NamedTuple, Self

from reconcilers.model.text import quoted

MAX_SHARDS = 1000


class Shard(NamedTuple):
    number: int  # from 0, like a StatefulSet's pods
    total: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
        if match:
            shard = cls(number=int(match[1]), total=int(match[2]))
            if shard.number < shard.total <= MAX_SHARDS:
                return shard
        raise ValueError(f"{quoted(text)} is not a shard: write I/N, with I from 0 to N-1, as in 0/3")

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def takes(self, cluster: str) -> bool:
        """Tells whether the cluster is in this shard's share.

        This is rendezvous hashing, so a new cluster moves no other, and a new shard takes only its own share.
        """

        def score(number: int) -> bytes:
            return hashlib.sha256(f"{number}/{cluster}".encode()).digest()

        return self.number == max(range(self.total), key=score)
