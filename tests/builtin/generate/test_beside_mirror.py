"""generate and mirror do not feed each other. In memory."""

from reconcilers.model.objects import CONFIG_MAP, new
from tests.rig.keeping import BY_SOURCE, ours, rule, section
from tests.rig.mirroring import pushing
from tests.rig.objects import ACCOUNT


def test_a_copy_is_a_source_of_anything_but_what_would_be_copied_again(world):
    world.put(new(CONFIG_MAP, "app", "shop"))
    pushed = new(CONFIG_MAP, f"{BY_SOURCE}-shared", meta={"annotations": pushing("blog|shop")}, data={"a": "b"})
    for_each = rule(world, "share", pushed, new(ACCOUNT, BY_SOURCE), namespaces={}, **{"for": "v1/ConfigMap"})
    world.configure(section(for_each) | {"mirror": {"reflector": {"from": ["blog", "shop"]}}})
    assert world.settle().problems == []
    assert ours(world, CONFIG_MAP) == ["blog/app-shared", "shop/app-shared"]
    assert ours(world, ACCOUNT) == ["blog/app-shared", "shop/app"]
