"""The clusters of a large fleet take turns to read. Here they are in memory, and wait for Events."""

import asyncio
from datetime import UTC, datetime

import pytest

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.config.reading import read_config
from reconcilers.engine import fleet_turns
from reconcilers.engine.fleet_turns import FEW_OBJECTS, FEWEST_AT_ONCE, MOST_AT_ONCE
from reconcilers.engine.passes import Pass
from reconcilers.engine.scope import Scope
from reconcilers.model.objects import NAMESPACE, new
from reconcilers.model.problems import ReadFailed, Unreachable
from tests.rig.command import root_ca
from tests.rig.objects import stored

NAMES = [f"c{number:02}" for number in range(90)]
LAST = NAMES[-1]
FOR_EVER = 1e9


class Remote(Snapshot):
    def __init__(self, size=1, knock=None):
        super().__init__(stored(new(NAMESPACE, f"team-{number}")) for number in range(size))
        if knock:
            self.knock = knock


@pytest.fixture
def take_turns(reconcile, ca):
    """Gives a function that has each cluster's job read its Namespaces and then do some work, within its turn."""
    reconcile.configure(root_ca(), clusters={name: {"context": name} for name in NAMES})
    config = read_config(reconcile.folder / "config.yaml").config

    async def all_jobs(readers, work):
        shared = Pass(Scope(config, config.jobs), config.jobs, readers, datetime.now(UTC))

        async def one_job(job):
            view = shared.view(job)
            async with shared.turn(view):
                await view.list(NAMESPACE)
                await work(job.cluster)

        async with asyncio.timeout(60):
            await asyncio.gather(*map(one_job, config.jobs))
        await shared.aclose()

    return lambda readers, work: asyncio.run(all_jobs(readers, work))


async def refuse_the_version():
    raise ReadFailed("any", "cannot get the version", 403)


@pytest.mark.parametrize(
    ("remote", "most"),
    [
        pytest.param(Remote(FEW_OBJECTS + 1), FEWEST_AT_ONCE, id="large"),
        pytest.param(Remote(FEW_OBJECTS + 1, knock=refuse_the_version), FEWEST_AT_ONCE, id="behind a strict gateway"),
        pytest.param(Remote(), MOST_AT_ONCE, id="small"),
    ],
)
def test_few_large_clusters_are_read_at_once_and_more_small_ones(take_turns, monkeypatch, remote, most):
    monkeypatch.setattr(fleet_turns, "PATIENCE", FOR_EVER)
    monkeypatch.setattr(fleet_turns, "QUICK_ANSWER", FOR_EVER)
    at_work = set()
    counts = []

    async def work(name):
        at_work.add(name)
        counts.append(len(at_work))
        for _ in range(20):
            await asyncio.sleep(0)
        at_work.remove(name)

    take_turns(dict.fromkeys(NAMES, remote), work)
    assert len(counts) == len(NAMES)
    assert max(counts) == most


def first_to_finish(take_turns, knock=None, others_hang=False):
    """All clusters but the last knock like this. If they hang, they do so until the last has finished."""
    last_has_finished = asyncio.Event()
    finished = []

    async def work(name):
        if name == LAST:
            last_has_finished.set()
        elif others_hang:
            await last_has_finished.wait()
        finished.append(name)

    others = Remote(knock=knock and (lambda: knock(last_has_finished)))
    take_turns(dict.fromkeys(NAMES, others) | {LAST: Remote()}, work)
    return finished[0]


def test_a_silent_cluster_takes_no_turn(take_turns, monkeypatch):
    monkeypatch.setattr(fleet_turns, "PATIENCE", FOR_EVER)
    assert first_to_finish(take_turns, knock=asyncio.Event.wait, others_hang=True) == LAST


def test_a_cluster_that_is_given_up_takes_no_turn(take_turns, monkeypatch):
    async def refuse(_):
        raise Unreachable("any", "the connection is refused")

    monkeypatch.setattr(fleet_turns, "PATIENCE", FOR_EVER)
    assert first_to_finish(take_turns, knock=refuse, others_hang=True) == LAST


def test_a_cluster_that_hangs_after_its_first_answer_loses_its_turn(take_turns, monkeypatch):
    monkeypatch.setattr(fleet_turns, "PATIENCE", 0.02)
    assert first_to_finish(take_turns, others_hang=True) == LAST


def test_slow_clusters_have_a_line_of_their_own(monkeypatch):
    monkeypatch.setattr(fleet_turns, "PATIENCE", FOR_EVER)
    lines = fleet_turns.Lines()

    async def fill_the_slow_line_and_take_a_turn():
        slow = Remote(knock=lambda: asyncio.sleep(fleet_turns.QUICK_ANSWER))
        turns = [fleet_turns.Turn(lines, slow) for _ in range(FEWEST_AT_ONCE)]
        await asyncio.gather(*(turn._begun.wait() for turn in turns))
        turns.append(fleet_turns.Turn(lines, Remote()))
        has_begun = await asyncio.wait_for(turns[-1]._begun.wait(), 60)
        await asyncio.gather(*(turn.aclose() for turn in turns))
        return has_begun

    assert asyncio.run(fill_the_slow_line_and_take_a_turn())
