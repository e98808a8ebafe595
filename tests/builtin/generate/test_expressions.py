"""What an expression gives, how it fails, and where it ends."""

import pytest

from reconcilers.toolkit.expressions.expressions import BadTemplate, Expression, Scope, split
from reconcilers.toolkit.expressions.limits import Meter

SOURCE = {
    "metadata": {"name": "shop", "labels": {"size": "large", "a.io/b": "1.10"}},
    "spec": {"items": [{"name": "a", "n": 2}, {"name": "b", "n": 1}], "keys": "k", "nothing": None},
    "data": {},
}


def value_of(text):
    scope = Scope({"source": SOURCE, "values": {"pods": {"large": 50}}}, Meter())
    return Expression.parse(text, "t.yaml:3").evaluate(scope)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("values.pods[source.metadata.labels.size]", 50),
        ("source.metadata.labels['a.io/b']", "1.10"),
        ("source.spec.items | map(attribute='name') | join(',')", "a,b"),
        ("source.spec.items | selectattr('n', 'gt', 1) | list", [{"name": "a", "n": 2}]),
        ("source.spec.items | sort(attribute='n') | first", {"name": "b", "n": 1}),
        ("source.spec.items | sum(attribute='n')", 3),
        ("source.spec.keys", "k"),
        ("source.data.keys | default('a field, though it is missing')", "a field, though it is missing"),
        ("source.metadata.labels.keys()", ["size", "a.io/b"]),
        ("source.metadata.labels.get('x', 1)", 1),
        ("values.pods | dictsort", [["large", 50]]),
        ("source.a.b['c'][0].d | default(7)", 7),
        ("values.pods[source.metadata.labels.missing] | default(10)", 10),
        ("source.spec.nothing | default('null is missing')", "null is missing"),
        ("source.status is defined", False),
        ("source.metadata.name.split('h')[1].upper() ~ 1", "OP1"),
        ("'-'.join(['a', 'b'])", "a-b"),
        ("'%s-%03d' | format('a', 7)", "a-007"),
        ("'%s' % 'a' + 'b' * 2", "abb"),
        ("source.metadata.name[:2] | replace('s', 'S') | center(4)", " Sh "),
        ("{'a': [1, true]} | tojson", '{"a": [1, true]}'),
        ("[4 / 2, 2 ** 10, 7 % 4, 2.5 | round(0, 'ceil')]", [2, 1024, 3, 3]),
        ("range(3)", [0, 1, 2]),
        ("[true | string, [1, 'a'] | string, 1.5 | string, 'a' | string]", ["true", '[1, "a"]', "1.5", "a"]),
        ("[source.spec.nothing is none, source.spec.keys is none]", [True, False]),
        ("{'a': 1 if false, 'b': none}", {}),
    ],
)
def test_an_expression_gives_plain_data(text, value):
    assert repr(value_of(text)) == repr(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source.metadata.labels.tier", 'no field "tier"'),
        ("[source.a.b]", 'no field "a"'),
        ("'x' ~ source.a", 'no field "a"'),
        ("source.a == 1", 'no field "a"'),
        ("source.a is true", 'no field "a"'),
        ("source.a | string", 'no field "a"'),
        ("source.spec.items | map(attribute='x') | list", 'no field "x"'),
        ("source.__class__.__mro__", 'no field "__class__"'),
        ("range.__globals__", 'no field "__globals__"'),
        ("'{0.__class__}'.format(source)", 'no field "format"'),
        ("source.spec.items.append(1)", 'no field "append"'),
        ("['a'] | map('attr', 'upper') | list", "attr"),
        ("1 / 0", "division by zero"),
        ("range", "no value that a manifest can hold"),
        ("'nan' | float", "no value that a manifest can hold"),
        ("{1: 2}", "not text"),
        ("'\\ud83d'", "surrogate"),
    ],
)
def test_a_failure_names_its_place_the_expression_and_the_cause(text, cause):
    with pytest.raises(BadTemplate, match=cause) as failure:
        value_of(text)
    assert str(failure.value).startswith(f"t.yaml:3: {text}: ")


@pytest.mark.parametrize(
    "text",
    [
        "9 ** 9 ** 9",
        "2 ** 64 * 2",
        "'a' * 10 ** 12",
        "10 ** 12 * [0]",
        "[[[0] * 999] * 999] * 999",
        "'a' | center(10 ** 12)",
        "'a'.zfill(10 ** 12)",
        "'a\nb' | indent(width=10 ** 12)",
        "[1] | batch(10 ** 12, 0) | list",
        "[1] | slice(10 ** 12) | list",
        "1.5 | round(10 ** 12, 'ceil')",
        "'%999999999999d' % 1",
        "'%.999999999999f' | format(1)",
        "'%*d' % (10 ** 12, 1)",
        "('%(a)s' * 99999) % {'a': 'b' * 99999}",
        "[[1]] | tojson(10 ** 12)",
        "('a' * 99999) | replace('', 'b' * 99999)",
        "('a' * 99999) | replace(new='b' * 99999, old='a')",
        "('a' * 99999).replace('a', 'b' * 99999)",
        "range(9999) | join('a' * 999999)",
        "('a' * 999999).join(['b'] * 9999)",
        "range(9999) | map('center', 999999) | list",
        "range(9999) | map('string') | map(attribute='x', default='a' * 999999) | list ~ ''",
        "range(9999) | select('in', range(9999)) | list",
        "([[0]] * 9999) | sum(start=[])",
    ],
)
def test_what_would_take_unbounded_time_or_memory_meets_a_limit(text):
    with pytest.raises(BadTemplate, match="the limit of"):
        value_of(text)


def test_a_range_has_jinjas_own_limit():
    with pytest.raises(BadTemplate, match="MAX_RANGE"):
        value_of("range(10 ** 12)")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a ${{ item }}}", ["a ", ("item",), "}"]),
        ("${{ '}}' }}${{ {'a': {'b': 1}}}}", [("'}}'",), ("{'a': {'b': 1}}",)]),
        ("${{-1}} {{ x }} {% if %} {# #} ${x}\r\n", [("-1",), " {{ x }} {% if %} {# #} ${x}\r\n"]),
        ("${{ '${{' }} secrets.X }}", [("'${{'",), " secrets.X }}"]),
    ],
)
def test_an_expression_ends_at_the_first_braces_that_make_it_whole(text, parts):
    assert [part if isinstance(part, str) else (part.text,) for part in split(text, str)] == parts
