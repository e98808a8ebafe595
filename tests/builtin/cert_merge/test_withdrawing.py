"""A withdrawn key leaves its target, whatever state the receiver puts its CertMerge in. In memory."""

import pytest

from reconcilers.model.objects import Ref
from reconcilers.plan.diff import patched
from tests.rig.findings import reasons
from tests.rig.merging import BY_LABEL, PROD, SHARED, after, merge, plan, secret_actions, stems, target, tls
from tests.rig.objects import DELETING, PAUSED

OWN = tls("edge/own")
LENT = tls("shop/lent", **SHARED)
SHARED_BEFORE = tls("shop/withdrawn", **SHARED)
WITHDRAWN = tls("shop/withdrawn")
GATEWAY = merge("edge/own", "shop/lent", "shop/withdrawn")
TARGET = target(GATEWAY, OWN, LENT, SHARED_BEFORE)

STATES = {
    "invalid": {"spec": {"selector": "no list"}},
    "refused": {"spec": {"namespace": "shop"}},
    "without sources": {"spec": {"secretlist": [{"namespace": "edge", "name": "missing"}]}},
    "held by a finalizer": {"metadata": DELETING},
}


@pytest.mark.parametrize("state", STATES)
def test_only_the_withdrawn_key_leaves(state):
    gateway = patched(GATEWAY, STATES[state])
    assert secret_actions(plan(gateway, TARGET, OWN, LENT, SHARED_BEFORE)) == []

    left = after(plan(gateway, TARGET, OWN, LENT, WITHDRAWN), TARGET)
    assert stems(left) == ["lent", "own"]
    assert left["metadata"]["annotations"]["reconcile/borrowed"] == "shop/lent"
    assert secret_actions(plan(gateway, left, OWN, LENT, WITHDRAWN)) == []


@pytest.mark.parametrize("state", STATES)
def test_deleting_the_secret_withdraws_it_too(state):
    assert stems(after(plan(patched(GATEWAY, STATES[state]), TARGET, OWN, LENT), TARGET)) == ["lent", "own"]


def test_it_leaves_while_the_cert_merge_is_in_conflict():
    rival = merge("edge/own", called="rival", name="taken")
    taken = target(rival, OWN)
    result = plan(patched(GATEWAY, {"spec": {"name": "taken"}}), rival, taken, TARGET, OWN, LENT, WITHDRAWN)
    assert "Conflict" in reasons(result)
    assert stems(after(result, TARGET)) == ["lent", "own"]


def test_it_does_not_wait_for_a_renamed_target():
    result = plan(patched(GATEWAY, {"spec": {"name": "renamed"}}), TARGET, OWN, LENT, WITHDRAWN)
    [change] = [change for change in result.changes if change.ref == Ref.of(TARGET)]
    assert (change.action, change.after) == ("update", ())


@pytest.mark.parametrize("merges", [[GATEWAY], []], ids=["it is wanted", "its CertMerge is gone"])
def test_it_leaves_a_target_that_a_finalizer_holds(merges):
    held = patched(TARGET, {"metadata": DELETING})
    assert stems(after(plan(*merges, held, OWN, LENT, WITHDRAWN), held)) == ["lent", "own"]


def test_even_the_last_key_leaves():
    gateway = merge("shop/withdrawn")
    only = target(gateway, SHARED_BEFORE)
    assert stems(after(plan(patched(gateway, STATES["invalid"]), only, WITHDRAWN), only)) == []


def test_the_last_selected_key_stays_while_its_secret_is_missing():
    gateway = merge(selector=[BY_LABEL[0] | {"namespace": "shop"}])
    only = target(gateway, tls("shop/lent", **SHARED, **PROD))
    assert secret_actions(plan(gateway, only)) == []


def test_a_trusted_receiver_needs_no_share():
    assert secret_actions(plan(patched(GATEWAY, STATES["invalid"]), TARGET, OWN, WITHDRAWN, trusted=["edge"])) == []


def test_a_pause_that_keeps_it_is_an_error():
    paused = patched(TARGET, {"metadata": PAUSED})
    assert "NotRevoked" in reasons(plan(patched(GATEWAY, STATES["held by a finalizer"]), paused, OWN, LENT, WITHDRAWN))
