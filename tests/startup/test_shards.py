from collections import Counter

import pytest

from reconcilers.model.objects import LEASE, name_of
from reconcilers.startup.shards import Shard
from tests.rig.scenario import RECONCILERS, rehearsed, state

NAMES = [f"cluster-{number}" for number in range(300)]


def owners_of(name, total):
    return [number for number in range(total) if Shard(number, total).takes(name)]


def owners(total):
    return {name: owners_of(name, total) for name in NAMES}


def test_each_cluster_has_one_shard_and_a_new_shard_takes_only_its_own_share():
    three = owners(3)
    four = owners(4)
    assert Counter(map(tuple, three.values())).keys() == {(0,), (1,), (2,)}
    assert min(Counter(map(tuple, three.values())).values()) > 75
    assert all(four[name] in (three[name], [3]) for name in NAMES)


@pytest.mark.parametrize("text", ["3/3", "1", "-1/2", "0/0", "a/b"])
def test_a_bad_shard_is_refused(reconcile, text):
    assert "I from 0 to N-1" in reconcile("--once", f"--shard={text}", code=2).stderr


def test_shards_together_do_what_one_process_does_each_with_its_own_lease(cluster, seed, reconcile):
    whole = rehearsed(cluster, seed, reconcile)
    reconcile.configure(RECONCILERS, lease={"namespace": "default"})
    total = next(total for total in range(2, 9) if owners_of("master", total) != owners_of("seed", total))
    for number in [*range(total)] * 2:  # twice, as a project's phase waits for the other shard's work
        written = {change["cluster"] for change in reconcile.once("--shard", f"{number}/{total}").report["changes"]}
        assert all(map(Shard(number, total).takes, written))
    leases = [lease for lease in cluster.added() if lease["kind"] == LEASE.name]
    assert [name_of(lease) for lease in leases] == [f"reconcile-default-shard-{number}" for number in range(total)]
    for lease in leases:
        cluster.delete(lease)
    assert state(cluster, seed) == whole
