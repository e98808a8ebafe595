"""Reads and writes the record, which says what we named in an object and what the server made of it.

The record is an annotation, and so a stored format. After a version, it has these facts in base64 with nothing between
them: the identity, the content, and then all others in sorted order.
"""

import base64
from collections.abc import Set
from functools import lru_cache
from typing import NamedTuple, Self

from reconcilers.model.objects import Obj, annotations_of
from reconcilers.plan.any_kind.facts import FACT_SIZE, Fact

RECORD = "reconcile/record"
MAX_FIELDS = 30_000  # their facts take 200,000 of the 262,144 characters that an object's annotations may have

_VERSION = "1:"


class Record(NamedTuple):
    identity: Fact = b""  # of the object that it was made for, as controllers copy annotations to other objects
    content: Fact = b""  # of all that was wanted
    facts: Set[Fact] = frozenset()  # about single fields

    @classmethod
    def of(cls, obj: Obj) -> Self:
        """Gives an object's record. A missing or broken one comes out empty, so the next write makes a new one."""
        text = annotations_of(obj).get(RECORD, "")
        try:
            packed = base64.b64decode(text.removeprefix(_VERSION), validate=True)
        except ValueError:
            return cls()
        identity = packed[:FACT_SIZE]
        content = packed[FACT_SIZE : 2 * FACT_SIZE]
        if not content:
            return cls()
        return cls(identity, content, _unpacked(packed[2 * FACT_SIZE :]))

    def put_into(self, body: Obj) -> Obj:
        """Gives a copy of an object or a merge patch that has this record."""
        packed = b"".join((self.identity, self.content, *sorted(self.facts)))
        text = _VERSION + base64.b64encode(packed).decode()
        metadata = body.get("metadata", {})
        annotations = metadata.get("annotations", {}) | {RECORD: text}
        return body | {"metadata": metadata | {"annotations": annotations}}


@lru_cache(maxsize=32)
def _unpacked(packed: bytes) -> Set[Fact]:
    """The result is cached, because the objects of one template have the same facts."""
    return frozenset(packed[start : start + FACT_SIZE] for start in range(0, len(packed), FACT_SIZE))
