"""Properties of the diff, through the decision that the engine makes with it."""

from hypothesis import given
from hypothesis import strategies as st

from reconcilers.model.intents import Want
from reconcilers.model.objects import Kind, annotations_of, labels_of, new, owners_of
from reconcilers.model.ownership import Claim
from reconcilers.plan.decisions import decide_want
from reconcilers.plan.diff import compare, merge_patch, patched, same
from tests.rig.objects import stored

THING = Kind("test.example/v1", "Thing")
CLAIM = Claim("default.test", adopt=True)

keys = st.sampled_from("abcd")
values = st.recursive(
    st.sampled_from(["", "x", "y", 7]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
mappings = st.dictionaries(keys, values, max_size=4)
labels = st.dictionaries(keys, st.sampled_from(["", "x", "y"]))


def references(kind):
    names = st.lists(keys, unique=True, max_size=2)
    return names.map(lambda found: [{"apiVersion": "v1", "kind": kind, "name": n, "uid": n} for n in found])


@st.composite
def things(draw, owner_kind):
    meta = {"labels": draw(labels), "annotations": draw(labels), "ownerReferences": draw(references(owner_kind))}
    return new(THING, "thing", meta=meta, spec=draw(mappings))


def decide(wanted, live):
    change, problem = decide_want(Want(wanted, verbatim=True), live, CLAIM)
    assert problem is None
    return change


def reconciled(wanted, live):
    change = decide(wanted, live)
    return patched(live, change.payload) if change else live


def shuffled(value, random):
    if isinstance(value, list):
        return random.sample([shuffled(item, random) for item in value], len(value))
    return {key: shuffled(item, random) for key, item in value.items()} if isinstance(value, dict) else value


@given(things("Ours"), things("Theirs").map(stored))
def test_applying_the_patch_gives_the_wanted_object(wanted, live):
    result = reconciled(wanted, live)
    assert same(result["spec"], wanted["spec"])
    assert labels_of(result).items() >= (labels_of(wanted) | CLAIM.marks).items()
    assert annotations_of(result).items() >= annotations_of(wanted).items()
    assert all(reference in owners_of(result) for reference in owners_of(wanted))


@given(things("Ours"), things("Theirs").map(stored))
def test_diffing_again_gives_nothing(wanted, live):
    assert decide(wanted, reconciled(wanted, live)) is None
    assert decide(wanted, stored(decide(wanted, None).body)) is None


@given(things("Ours"), things("Theirs").map(stored), mappings)
def test_foreign_fields_survive(wanted, live, status):
    result = reconciled(wanted, live | {"status": status})
    assert result["status"] == status
    for read in (labels_of, annotations_of):
        assert all(read(result)[key] == value for key, value in read(live).items() if key not in read(wanted))
    assert all(reference in owners_of(result) for reference in owners_of(live))


@given(things("Ours"), things("Theirs").map(stored), st.randoms())
def test_list_order_does_not_matter(wanted, live, random):
    assert decide(wanted, shuffled(reconciled(wanted, live), random)) is None


@given(st.dictionaries(keys, st.text(max_size=2)), st.dictionaries(keys, st.text(max_size=2)))
def test_a_patch_names_exactly_the_keys_that_differ(live, wanted):
    patch = merge_patch(compare((), live, wanted))
    assert patched(live, patch) == wanted
    assert set(patch) == {key for key in live | wanted if live.get(key) != wanted.get(key)}


def test_what_counts_as_the_same():
    assert same({"a": None, "b": [], "c": {}}, None)
    assert not same({"a": ""}, {})
    assert not same({"immutable": False}, {})
    assert not same(["a", "a"], ["a"])
    assert not same({"a": "b"}, [["a", "b"]])
