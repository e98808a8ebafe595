from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.model.objects import CONFIG_MAP, new
from reconcilers.model.ownership import Claim
from reconcilers.plan.observed import Observed
from reconcilers.toolkit import Keep, Patch, Prune, Reconciler
from tests.rig.findings import reasons
from tests.rig.memory import plan_of
from tests.rig.objects import stored

OURS = stored(new(CONFIG_MAP, "a", "ns", data={"k": "old"}), labels=Claim("default.test").marks)


def plan(reconcile):
    reconciler = type("Test", (Reconciler,), {"key": "test", "reconcile": lambda _, view: reconcile(view)})
    return plan_of(reconciler(), {"main": Snapshot([OURS])})


def test_what_was_not_read_can_be_neither_pruned_nor_patched():
    for intent in (Prune([OURS], "test"), Patch(OURS, {"data": None})):

        async def blind(view, intent=intent):
            yield Keep(new(CONFIG_MAP, "other", "ns"))
            yield intent

        assert (plan(blind).changes, reasons(plan(blind))) == ((), ["InternalError"])


def test_an_object_that_is_read_twice_keeps_the_version_of_the_first_read():
    observed = Observed([{key: OURS[key] for key in ("apiVersion", "kind", "metadata")}])
    observed.add(CONFIG_MAP, [stored(OURS, resourceVersion="2")], metadata_only=False)
    assert list(observed.objects.values()) == [OURS]
