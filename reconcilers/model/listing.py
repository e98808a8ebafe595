"""The objects of one list as they arrive, within a budget for each namespace if the list has one."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from reconcilers.model.objects import Obj, Ref, namespace_of

_WORTH_SHARING = 256  # characters


class Listing:
    def __init__(self, budget: int = 0) -> None:
        self.objects: list[Obj] = []
        self.unread: set[str] = set()  # the namespaces that passed the budget, none of whose objects are here
        self.oversized: set[Ref] = set()  # each would take half the budget by itself, and is here without its spec
        self._budget = budget
        self._weights: Counter[str] = Counter()
        self._values: dict[str, str] = {}

    def extend(self, objects: Iterable[Obj]) -> None:
        objects = map(self._sharing_values, objects)
        if not self._budget:
            self.objects += objects
            return
        for obj in objects:
            if (namespace := namespace_of(obj)) in self.unread:
                continue
            if (size := weight(obj)) > self._budget / 2 and "spec" in obj:
                self.oversized.add(Ref.of(obj))
                size = weight(obj := obj | {"spec": None})
            self._weights[namespace] += size
            self.objects.append(obj)
            if self._weights[namespace] > self._budget:
                self.unread.add(namespace)
                self.objects = [other for other in self.objects if namespace_of(other) != namespace]
                self._values.clear()

    def _sharing_values(self, obj: Obj) -> Obj:
        """A thousand copies of a bundle or a Secret need its text only once."""
        for data in (obj.get("data"), obj.get("binaryData")):
            if isinstance(data, dict):
                for key, value in data.items():
                    if isinstance(value, str) and len(value) > _WORTH_SHARING:
                        data[key] = self._values.setdefault(value, value)
        return obj


def weight(value: Any) -> int:
    """About how many bytes of memory a value takes."""
    if isinstance(value, dict):
        return 128 + sum(64 + len(key) + weight(item) for key, item in value.items())
    if isinstance(value, list):
        return 64 + sum(map(weight, value))
    return 48 + len(value) * (1 if value.isascii() else 4) if isinstance(value, str) else 32
