"""Tells which CertMerge a live target was made for. That CertMerge is the target's maker.

A target of ours names its maker in its source mark. One that certmerge-operator made has only two labels, which do not
say the maker's namespace. `deciding.py` asks here who gets a target, and no target is deleted while its maker is in
doubt.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from reconcilers.builtin.cert_merge.spec import NAME_LABEL, seniority, target_labels
from reconcilers.toolkit.objects import Obj, Ref, labels_of, marked_owner, source_mark, source_of


def was_made_for(merge: Obj, target: Obj) -> bool:
    """Tells whether a Secret was made for a CertMerge, by us or by the operator."""
    if marked_owner(target) and source_of(target):
        return source_of(target) == source_mark(Ref.of(merge))
    return labels_of(target).items() >= target_labels(merge).items()


class Makers:
    """This index finds a target's maker without a look at each CertMerge."""

    def __init__(self, merges: Iterable[Obj]) -> None:
        self._by_mark = {source_mark(Ref.of(merge)): merge for merge in merges}
        self._by_label: dict[str, list[Obj]] = defaultdict(list)
        for merge in self._by_mark.values():
            self._by_label[target_labels(merge)[NAME_LABEL]].append(merge)

    def of(self, target: Obj) -> Obj | None:
        """Gives a target's maker, if it exists. If the operator's labels fit several CertMerges, it is the first."""
        if marked_owner(target) and source_of(target):
            return self._by_mark.get(source_of(target))
        namesakes = self._by_label.get(labels_of(target).get(NAME_LABEL, ""))
        if namesakes and was_made_for(namesakes[0], target):
            return namesakes[0]
        return None

    def entitled(self, rivals: Sequence[Obj], live: Obj | None) -> Obj:
        """Gives the CertMerge that gets a target: its maker, or else the oldest of the rivals that want it.

        A maker that has come to name another target keeps this one too, until it is safe to delete.
        """
        oldest_first = sorted(rivals, key=seniority)
        if not live:
            return oldest_first[0]
        for merge in oldest_first:
            if was_made_for(merge, live):
                return merge
        return self.of(live) or oldest_first[0]
