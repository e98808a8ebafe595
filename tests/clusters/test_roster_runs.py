"""What one run's roster leaves to the next, with two entries at one address. In memory."""

import asyncio
import json
from contextlib import aclosing, suppress

import pytest

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.clusters.roster import LastSeen, Roster
from reconcilers.config.file import Cluster, Config, KubeconfigSecret
from reconcilers.kube.auth.endpoint import Credential, Endpoint
from reconcilers.model.objects import NAMESPACE, new
from reconcilers.model.problems import SameCluster
from tests.rig.fleets import secret

GATEWAY = "https://gateway.example"


class FakeClient:
    """Stands in for the client of an entry. A read waits for the event that was in `awake` when the read began."""

    def __init__(self, name, uid):
        self.name = name
        self.uid = uid
        self.awake = asyncio.Event()
        self.awake.set()

    def fall_silent(self):
        self.awake = asyncio.Event()
        return self.awake

    async def list(self, resource, query):
        await self.awake.wait()
        return await Snapshot([new(NAMESPACE, "kube-system", meta={"uid": self.uid})]).list(resource, query)

    async def get(self, resource, name, namespace, metadata_only):
        """Gives the Secret with the kubeconfig of b."""
        await self.awake.wait()
        kubeconfig = {
            "current-context": "b",
            "contexts": [{"name": "b", "context": {"cluster": "b", "user": "b"}}],
            "clusters": [{"name": "b", "cluster": {"server": GATEWAY}}],
            "users": [{"name": "b", "user": {"token": "b"}}],
        }
        return secret(name, {}, kubeconfig=json.dumps(kubeconfig))


class Gateway:
    """a and b lead to two clusters, until a test changes a uid. The home cluster is at another address."""

    def __init__(self, b_is_stored=False):
        self.home = FakeClient("home", "0")
        self.a = FakeClient("a", "1")
        self.b = FakeClient("b", "2")
        self.last = LastSeen()
        self.local = {"home": Endpoint("https://home.example"), "a": Endpoint(GATEWAY, credential=Credential("a"))}
        clusters = {"home": Cluster(), "a": Cluster(), "b": Cluster()}
        if b_is_stored:
            clusters["b"] = Cluster(secret=KubeconfigSecret(namespace="default", name="b"))
        else:
            self.local["b"] = Endpoint(GATEWAY, credential=Credential("b"))
        self.config = Config(reconcilers={}, clusters=clusters, home="home")

    async def run(self, name):
        """Makes a run that only wants to write through this entry."""
        clients = {"home": self.home, "a": self.a, "b": self.b}
        async with aclosing(Roster(self.config, dict(self.local), clients, self.last)) as roster:
            await asyncio.wait_for(roster.confirm(name), 30)

    async def hear_out(self, name):
        await asyncio.gather(*self.last.identities.open_questions(name))


def test_questions_to_a_silent_neighbour_do_not_pile_up():
    async def scenario():
        gateway = Gateway()
        await gateway.run("a")
        gateway.b.fall_silent()
        for _ in range(5):
            await gateway.run("a")
        assert len(gateway.last.identities.open_questions("b")) == 1

    asyncio.run(scenario())


def test_a_question_that_hangs_hides_no_twin_that_answers_again():
    async def scenario():
        gateway = Gateway()
        await gateway.run("a")
        gateway.b.fall_silent()
        await gateway.run("a")
        gateway.b.fall_silent().set()
        gateway.b.uid = gateway.a.uid
        with suppress(SameCluster):  # this run does not wait for the answer
            await gateway.run("a")
        with pytest.raises(SameCluster):
            await gateway.run("a")

    asyncio.run(scenario())


@pytest.mark.parametrize("slow", ["b", "home"], ids=["the neighbour is slow", "its kubeconfig is slow to come"])
def test_an_answer_that_comes_after_its_run_counts_in_the_next(slow):
    async def scenario():
        gateway = Gateway(b_is_stored=True)
        await gateway.run("a")
        gateway.b.uid = gateway.a.uid
        awake = getattr(gateway, slow).fall_silent()
        await gateway.run("a")
        await gateway.run("a")
        awake.set()
        await gateway.hear_out("b")
        with pytest.raises(SameCluster):
            await gateway.run("a")

    asyncio.run(scenario())


def test_a_question_that_hangs_does_not_hold_up_its_own_entry_in_a_later_run():
    async def scenario():
        gateway = Gateway()
        await gateway.run("a")
        gateway.b.fall_silent()
        await gateway.run("a")
        gateway.b.fall_silent().set()
        await gateway.run("b")

    asyncio.run(scenario())


def test_a_remembered_uid_does_not_vouch_for_an_entry():
    async def scenario():
        gateway = Gateway()
        await gateway.run("a")
        gateway.a.uid = gateway.b.uid
        with pytest.raises(SameCluster):
            await gateway.run("a")

    asyncio.run(scenario())


def test_what_a_neighbour_said_at_another_endpoint_does_not_rule_it_out():
    async def scenario():
        gateway = Gateway()
        await gateway.run("a")
        gateway.local["b"] = Endpoint(GATEWAY, credential=Credential("another login"))
        gateway.b.uid = gateway.a.uid
        awake = gateway.b.fall_silent()
        asyncio.get_running_loop().call_later(0.01, awake.set)
        with pytest.raises(SameCluster):
            await gateway.run("a")

    asyncio.run(scenario())
