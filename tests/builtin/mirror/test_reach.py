import pytest

from reconcilers.builtin.mirror.annotations import AUTO_NAMESPACES
from reconcilers.builtin.mirror.reach import MAX_DRAW, MAX_LENGTH, RESERVE, Reach
from tests.rig.mirroring import holder
from tests.rig.objects import namespace

LONG = "a" * 60 + "-x"
NAMESPACES = {name: namespace(name) for name in ("team-a", "team-b", "dev", "dev-2", LONG)}
NAMESPACES["shop"] = namespace("shop", labels={"env": "prod"})


def chosen(patterns="", selector="", reach=None):
    source = holder("ops/s", annotations={AUTO_NAMESPACES: patterns, f"{AUTO_NAMESPACES}-selector": selector})
    return (reach or Reach(NAMESPACES)).chosen(source, AUTO_NAMESPACES)


@pytest.mark.parametrize(
    ("patterns", "selector", "names"),
    [
        ("", " ", set(NAMESPACES)),
        (", ,", "", set()),
        ("team-.*", "", {"team-a", "team-b"}),
        ("team-*", "", set()),
        ("eam-a", "", set()),
        ("dev|dev-2", "", {"dev"}),
        (" dev ,,\ndev-2\n", "", {"dev", "dev-2"}),
        ("^dev(-[0-9]+)?$", "", {"dev", "dev-2"}),
        ("(?!team-a$)team-.*", "", {"team-b"}),
        ("dev|dev-2,team-[b],(s)ho[p],te.*?", "", {"dev", "team-b", "shop"}),
        ("(?i)DEV", "", {"dev"}),
        ("(?<env>dev)-\\d{1}", "", {"dev-2"}),
        (".*(?<!-[abx2])", "", {"dev", "shop"}),
        ("", "env in (prod, test)", {"shop"}),
        ("dev", "env=prod", {"dev", "shop"}),
        (",".join(f"tenant-{n}" for n in range(2500)) + ",dev", "", {"dev"}),
        (",".join(f"tenant-{n}-.*" for n in range(500)) + ",dev-.*", "", {"dev-2"}),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_lists_and_selectors_choose_as_reflectors_do(patterns, selector, names):
    assert chosen(patterns, selector) == names


@pytest.mark.parametrize(
    ("patterns", "selector", "cause"),
    [
        ("*", "", r"for any text, write \.\*"),
        ("dev,team-(", "", '"team-\\(" is no regular expression'),
        ("", "a in b", "reflection-auto-namespaces-selector cannot be used"),
        ("x" * (MAX_LENGTH + 1), "", "the limit is 32,768"),
        ("", "x" * (MAX_LENGTH + 1), "the limit is 32,768"),
        ("(?R)", "", "not supported"),
        ("(?x)a", "", "not supported"),
        ("(a|aa)+[0-9]", "", "too costly"),
        ("((a{999}){999}){999}", "", "too costly"),
        ("a{0000000003000000}", "", "too costly"),
        ("a{3000000,}", "", "too costly"),
        ("(a){0}" * 20 + "((a{120}){120}){120}", "", "too costly"),
        ("a{99999999999999999999}", "", "too costly"),
        ("(" * 40 + "a" + ")+" * 40, "", "too costly"),
        ("(" * 5000 + "a" + ")" * 5000, "", "too costly"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_invalid_or_costly_is_refused(patterns, selector, cause):
    with pytest.raises(ValueError, match=cause):
        chosen(patterns, selector)


def test_costly_patterns_share_one_reserve_and_cheap_ones_need_none():
    reach = Reach(NAMESPACES)
    for number in range(int(RESERVE / MAX_DRAW) + 100):
        with pytest.raises(ValueError, match="too costly"):
            chosen(f"(a|aa)+[0-9]{number}?", reach=reach)
    assert reach._reserve == 0
    assert chosen("team-a", reach=reach) == {"team-a"}


def test_a_namespace_has_a_limit_on_its_total_that_spares_equal_lists(monkeypatch):
    reach = Reach(NAMESPACES)
    chosen("dev", reach=reach)
    monkeypatch.setattr("reconcilers.builtin.mirror.reach.MAX_TOTAL", -1)
    assert chosen("dev", reach=reach) == {"dev"}
    with pytest.raises(ValueError, match="too many"):
        chosen("shop", reach=reach)
