"""The deletion guard."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcilers.model.intents import Grounds, Keep, Prune, Suspicion, Want
from reconcilers.model.objects import CONFIG_MAP, new
from reconcilers.model.ownership import Claim
from reconcilers.plan.draft import Draft
from reconcilers.plan.guard import Guard
from reconcilers.plan.observed import Observed
from tests.rig.findings import reasons
from tests.rig.objects import stored

CLAIM = Claim("default.test")


SLIP = Grounds((Suspicion("the bundle a now chooses nothing", "retire it"),))


def plan(spaces, grounds=None):
    """`spaces` has, for each namespace, how many objects go, stay and come."""
    old, kept, coming = (
        [new(CONFIG_MAP, f"{what}-{n}", name) for name, counts in spaces.items() for n in range(counts[index])]
        for index, what in enumerate(("old", "kept", "new"))
    )
    old, kept = ([stored(obj, labels=CLAIM.marks) for obj in objects] for objects in (old, kept))
    draft = Draft(Observed(old + kept), CLAIM)
    for intent in (Prune(old, "test", grounds=grounds or Grounds()), *map(Keep, kept), *map(Want, coming)):
        draft.add(intent)
    return draft.finish()


def held_in(result):
    return {change.ref.namespace for change in result.changes if change.held}


def one_each(count):
    return {f"team-{number}": (1, 0, 0) for number in range(count)}


@pytest.mark.parametrize(
    ("counts", "limit", "held"),
    [((6, 5, 0), 5, True), ((6, 6, 0), 5, False), ((6, 0, 0), 6, False), ((6, 0, 3), 0, False), ((6, 0, 2), 3, True)],
)
def test_the_guard_needs_both_the_limit_and_half(counts, limit, held):
    result = Guard(limit).applied_to(plan({"": counts}))
    assert reasons(result) == ["TooManyDeletes"] * held
    assert [change.action for change in result.changes if change.held] == ["delete"] * counts[0] * held


@pytest.mark.parametrize(
    ("spaces", "held"),
    [
        ({"careless": (51, 0, 0), "shop": (2, 4, 0)}, {"careless"}),
        ({"careless": (45, 0, 0), **one_each(10)}, {"careless"}),
        ({"a": (51, 0, 0), "b": (51, 0, 0), "c": (51, 0, 0), "": (2, 0, 0)}, {"a", "b", "c"}),
        ({"careless": (60, 0, 0), **one_each(51)}, {"careless", *one_each(51)}),
        ({"careless": (60, 0, 0), "shop": (1, 100, 0)}, set()),
    ],
    ids=["alone", "most", "several", "and the rest too", "a large cluster"],
)
def test_a_namespace_holds_back_only_itself(spaces, held):
    result = Guard(50).applied_to(plan(spaces))
    assert held_in(result) == held
    assert {problem.about.name for problem in result.problems if problem.about} == held - set(one_each(51))


@pytest.mark.parametrize(
    ("spaces", "grounds", "held"),
    [
        pytest.param(one_each(4), SLIP, True, id="four namespaces"),
        pytest.param(one_each(4) | {"new": (0, 0, 9)}, SLIP, True, id="creations offset nothing"),
        pytest.param({"a": (9, 0, 0), "b": (9, 0, 0), "c": (9, 0, 0)}, SLIP, False, id="three namespaces"),
        pytest.param(one_each(4), None, False, id="no suspicion"),
    ],
)
def test_a_suspected_slip_is_held_whatever_the_configured_limit(spaces, grounds, held):
    assert bool(held_in(Guard(10**6).applied_to(plan(spaces, grounds)))) == held


COUNTS = st.tuples(*[st.integers(0, 9)] * 3)
SPACES = st.dictionaries(st.sampled_from(["", *"abcdef"]), COUNTS)


@given(SPACES, st.integers(0, 8))
def test_it_holds_nothing_unless_the_formula_trips_for_the_whole_cluster(spaces, limit):
    going, staying, coming = (sum(counts[index] for counts in spaces.values()) for index in range(3))
    trips = going - coming > max(limit, (going + staying) / 2)
    assert bool(held_in(Guard(limit).applied_to(plan(spaces)))) == trips


@given(SPACES, st.integers(0, 8), st.sampled_from([None, SLIP]))
def test_the_number_in_any_message_lets_all_deletions_through(spaces, limit, grounds):
    for problem in Guard(limit).applied_to(plan(spaces, grounds)).problems:
        allowed = int(re.search(r"--max-deletes (\d+)", problem.message)[1])
        assert held_in(Guard(limit, allowed).applied_to(plan(spaces, grounds))) == set()
