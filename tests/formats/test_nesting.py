import json

from hypothesis import given
from hypothesis import strategies as st

from reconcilers.formats.nesting import MAX_DEPTH, capped
from reconcilers.kube.responses import decode_page
from reconcilers.model.objects import Kind, Resource
from reconcilers.model.queries import Query


@given(st.lists(st.text('[]{}"\\a', max_size=4), min_size=1, max_size=4), st.integers(MAX_DEPTH - 2, MAX_DEPTH + 2))
def test_only_what_lies_too_deep_becomes_null_whatever_the_strings_hold(texts, depth):
    def nested(levels, core):
        for level in reversed(range(levels)):
            text = texts[level % len(texts)]
            core = [text, core, text] if level % 2 else {text: core}
        return core

    expected = nested(depth, 1) if depth <= MAX_DEPTH else nested(MAX_DEPTH, None)
    assert json.loads(capped(json.dumps(nested(depth, 1)).encode())) == expected


def test_a_deep_object_does_not_break_a_list_of_metadata_that_a_gateway_sends_whole():
    item = b'{"metadata": {"name": "a", "uid": "1"}, "spec": %s}' % (b"[" * 9000 + b"]" * 9000)
    things = Resource(Kind("a.example/v1", "Thing"), "things", False)
    [found], _ = decode_page(b'{"kind": "ThingList", "items": [%s]}' % item, things, Query(metadata_only=True))
    assert found.keys() == {"apiVersion", "kind", "metadata"}
