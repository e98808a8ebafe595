"""Judges the live fields that the content does not name. `comparison.py` hands each over as it comes across it.

Such a field goes for one of three reasons, and otherwise stays:

- It has left the content: our last write named it.
- Somebody else has added it.
- It is an old default, which the server chose for earlier content. Once it is gone, the server fills in the default
  that a new object would get. That is often the same value, so this removal is no edit, and no diff shows it.
"""

from collections.abc import Collection
from typing import Any

from reconcilers.model.objects import Obj
from reconcilers.plan.any_kind.evidence import Evidence
from reconcilers.plan.any_kind.finalizers import FINALIZERS, finalizers_target
from reconcilers.plan.any_kind.managers import Writers
from reconcilers.plan.any_kind.targets import has_parts, list_target, mapping_target
from reconcilers.plan.diff import Edit, FieldPath

_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"  # the annotation of `kubectl rollout restart`


class UnnamedFields:
    """Gives the targets of one object's unnamed fields, and adds to the comparison's `edits` as it does."""

    def __init__(self, evidence: Evidence, ignored: Collection[str], edits: list[Edit]) -> None:
        self._evidence = evidence
        self._ignored = ignored
        self._edits = edits

    def target(self, path: FieldPath, live: Any) -> Any:
        """Gives what stays of a live value, or None if nothing does."""
        if live is None or path[-1] == _RESTARTED_AT:
            return live
        if self._ignored and _dotted(path) in self._ignored:
            return live
        if path == FINALIZERS:
            return finalizers_target([], live, self._evidence, self._edits)
        if not has_parts(live):
            return None if self._decide_removal(path, live) else live

        is_item = isinstance(path[-1], int)
        if is_item and self._decide_removal(path, live):
            return None
        if isinstance(live, dict):
            return self._mapping(path, live)
        return self._list(path, live)

    def _mapping(self, path: FieldPath, live: Obj) -> Obj | None:
        targets = {}
        for key, value in live.items():
            targets[key] = self.target((*path, key), value)
        return mapping_target(live, targets) or None

    def _list(self, path: FieldPath, live: list[Any]) -> list[Any] | None:
        """A list that the server keeps whole also goes as a whole."""
        edits_before = len(self._edits)
        staying = []
        for position, item in enumerate(live):
            target = self.target((*path, position), item)
            if target is not None:
                staying.append(target)

        is_edited = len(self._edits) > edits_before
        is_kept_whole = bool(self._evidence.managers.of_whole(path))
        if is_kept_whole and (is_edited or self._evidence.is_old_default(path)):
            return None
        return list_target(live, staying) or None

    def _decide_removal(self, path: FieldPath, live: Any) -> bool:
        """Tells whether one value goes, or one item of a list as a whole. It adds the edit that shows this, if any."""
        is_metadata = path[0] == "metadata"  # where other people's entries stay
        writers = Writers.NOBODY if is_metadata else self._evidence.managers.of(path)
        if Writers.KUBERNETES in writers:
            return False
        if self._evidence.was_named(path) and not self._may_be_a_webhooks_item(path, writers):
            self._edits.append(Edit(path, self._named_part(path, live), None))
            return True
        # This is asked about our own defaults too, so that a FactFinder records them before others come to manage them.
        is_unexplained = bool(writers) and not self._evidence.is_servers_addition(path, live)
        if is_unexplained and Writers.OTHERS in writers:
            self._edits.append(Edit(path, live, None))
            return True
        return self._evidence.is_old_default(path)

    def _may_be_a_webhooks_item(self, path: FieldPath, writers: Writers) -> bool:
        """A webhook's item, which has no manager, may have moved to the position at which we named one of ours."""
        has_no_manager = self._evidence.managers.known and not writers
        return has_no_manager and any(isinstance(step, int) for step in path)

    def _named_part(self, path: FieldPath, live: Any) -> Any:
        """Gives a value as we last wrote it, without its defaults, so that the diff does not show those."""
        if not has_parts(live):
            return live if self._evidence.was_named(path) else None
        steps = live.items() if isinstance(live, dict) else enumerate(live)
        parts = {}
        for step, value in steps:
            part = self._named_part((*path, step), value)
            if part is not None:
                parts[step] = part
        if not parts and not self._evidence.was_named(path):
            return None
        return parts if isinstance(live, dict) else list(parts.values())


def _dotted(path: FieldPath) -> str:
    """Gives a path as it is written under `ignore`. A position becomes `[]`, as no ignored path leads into a list."""
    return ".".join(step if isinstance(step, str) else "[]" for step in path)
