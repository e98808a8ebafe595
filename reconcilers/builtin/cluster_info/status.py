"""Puts the target's status together from its two parts, and leaves what other programs have written there."""

from datetime import datetime

from msgspec import Struct

from reconcilers.toolkit import Problem
from reconcilers.toolkit.objects import Obj, dig, entry_of, with_entry


class StatusPart(Struct, frozen=True):
    """A part has what to publish and what to report. If it has no fields, what is published stays."""

    fields: Obj = {}
    problem: Problem | None = None


def target_status(live: Obj | None, connection: StatusPart, strategy: StatusPart, now: datetime) -> Obj:
    """Gives the fields to patch into the target's status."""
    status: Obj = {}
    if not dig(live, ["status"]):
        status["strategies"] = []  # Pinniped's schema requires it
    if connection.fields:
        published = dig(live, ("status", "kubeConfigInfo"))
        removals = dict.fromkeys(published) if isinstance(published, dict) else {}  # a null takes a key out
        status["kubeConfigInfo"] = removals | connection.fields
    if strategy.fields:
        strategies = dig(live, ("status", "strategies"))
        entry = entry_of(strategies, strategy.fields["type"]) | strategy.fields
        status["strategies"] = with_entry(strategies, entry, "lastUpdateTime", now, since=strategy.fields)
    return status
