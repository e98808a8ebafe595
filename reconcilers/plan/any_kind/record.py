"""What we named in an object, and what the server made of it. It is an annotation, and so a stored format.

A record is a set of facts. Each is only ever asked about, never read back, so a short hash stands for it. That keeps
the annotation small, and copies no value into it.
"""

import base64
import hashlib
from collections.abc import Set
from functools import lru_cache
from typing import Any, NamedTuple, Self

import msgspec

from reconcilers.model.objects import Obj, Ref, annotations_of

RECORD = "reconcile/record"
MAX_FIELDS = 30_000  # their facts take 200,000 of the 262,144 characters that an object's annotations may have

_VERSION = "1:"
_SIZE = 5  # bytes

Fact = bytes


def fact(*parts: Any) -> Fact:
    return hashlib.blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=_SIZE).digest()


def identity(ref: Ref) -> Fact:
    return fact(ref.kind, ref.namespace, ref.name)


@lru_cache(maxsize=32)
def _facts(packed: bytes) -> Set[Fact]:
    """The objects of one template have the same."""
    return frozenset(packed[start : start + _SIZE] for start in range(0, len(packed), _SIZE))


class Record(NamedTuple):
    identity: Fact = b""  # of the object that it was made for, as controllers copy annotations to other objects
    content: Fact = b""  # all that was wanted
    facts: Set[Fact] = frozenset()

    @classmethod
    def of(cls, obj: Obj) -> Self:
        """One that is missing or broken explains nothing, so the next write makes a new one."""
        text = annotations_of(obj).get(RECORD, "")
        try:
            packed = base64.b64decode(text.removeprefix(_VERSION), validate=True)
        except ValueError:
            return cls()
        return cls(packed[:_SIZE], packed[_SIZE : 2 * _SIZE], _facts(packed[2 * _SIZE :])) if packed[_SIZE:] else cls()

    def put_into(self, body: Obj) -> Obj:
        """Into an object or a merge patch, which is not changed."""
        packed = b"".join((self.identity, self.content, *sorted(self.facts)))
        metadata = body.get("metadata", {})
        annotations = metadata.get("annotations", {}) | {RECORD: _VERSION + base64.b64encode(packed).decode()}
        return body | {"metadata": metadata | {"annotations": annotations}}
