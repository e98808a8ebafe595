"""The loop, while namespaces, Secrets and tenants come and go and one cluster stalls. `make churn` goes on for longer.

The seed fixes what happens, and not how that interleaves with the loop. Each write is judged as it is sent.
"""

import itertools
import json
import os
import random
import threading
from collections import defaultdict

import pytest

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.model.objects import (
    CLUSTER_ROLE_BINDING,
    NAMESPACE,
    ROLE_BINDING,
    SECRET,
    name_of,
    namespace_of,
    new,
)
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.crds import shipped
from tests.rig.items import ITEM, SHARED, item, names_in, policy
from tests.rig.objects import tls_secret
from tests.rig.proxy import proxied

SEEDS, STEPS = (range(8), 1000) if os.environ.get("CHURN") == "long" else ([0], 150)
GATEWAY = new(CERT_MERGE, "gateway", "default", spec={"selector": [{"labelselector": {"matchLabels": {"tls": "on"}}}]})
RECONCILERS = {
    **root_ca(namespaces={"selector": "!opt-out"}),
    "cert-merge": {"clusters": ["master"]},
    "project-rbac": policy(ITEM, SHARED | {"sharedOn": "seeds"}),
}


class World:
    """Makes the changes, and knows both what is wanted now and what ever was. No name is used twice.

    What a change permits is noted before the change is made.
    """

    def __init__(self, cluster, dice):
        self.cluster, self.dice, self.numbers = cluster, dice, itertools.count()
        self.spaces, self.leaving, self.opted_out = [], [], set()
        self.items, self.secrets, self.shared = {}, {}, set()  # by name
        self.ever_granted, self.ever_shared = defaultdict(set), set()
        self.ever_unwanted = set()  # as (namespace, name); no name stands for all
        for lasting in (self.add_item, self.add_secret):
            lasting("default")
        self.share(*self.secrets)

    def step(self):
        items, secrets = (
            [n for n, obj in of.items() if namespace_of(obj) != "default"] for of in (self.items, self.secrets)
        )
        moves = [
            (self.add_namespace, [None] * (len(self.spaces) < 8)),
            (self.terminate, self.spaces if len(self.spaces) > 4 else []),
            (self.drain, self.leaving),
            (self.opt_out_or_in, self.spaces),
            *[(self.add_item, self.spaces), (self.add_secret, self.spaces), (self.share, secrets)] * 2,
            (self.move, items),
            (self.remove, items + secrets),
            (self.renew, secrets),
        ]
        move, choices = self.dice.choice([entry for entry in moves if entry[1]])
        move(self.dice.choice(choices))

    def add_namespace(self, _):
        self.spaces.append(name_of(self.cluster.namespace(f"space-{next(self.numbers)}")))

    def terminate(self, space):
        self.spaces.remove(space)
        self.leaving.append(space)
        self.cluster.delete(new(NAMESPACE, space))

    def drain(self, space):
        """As the namespace controller would, in any order."""
        self.leaving.remove(space)
        self.ever_unwanted.add((space, ""))
        contents = sorted((obj for obj in self.cluster.added() if namespace_of(obj) == space), key=name_of)
        for obj in random.Random(self.dice.random()).sample(contents, len(contents)):
            self.cluster.destroy(obj)
        self.cluster.destroy(new(NAMESPACE, space))
        for known in (self.items, self.secrets):
            for name in [name for name, obj in known.items() if namespace_of(obj) == space]:
                del known[name]

    def opt_out_or_in(self, space):
        self.ever_unwanted.add((space, "company-ca"))
        self.opted_out ^= {space}
        labels = {"opt-out": "" if space in self.opted_out else None}
        self.cluster.patch(new(NAMESPACE, space), {"metadata": {"labels": labels}})

    def team_for(self, name):
        team = f"team-{next(self.numbers)}"
        for binding in (f"acme:{name}", "acme:all"):
            self.ever_granted[binding].add(team)
        return team

    def add_item(self, space):
        number = next(self.numbers)
        self.items[f"item-{number}"] = self.cluster.create(item(number, space, self.team_for(f"item-{number}")))

    def move(self, name):
        self.items[name] = self.cluster.patch(self.items[name], {"metadata": {"labels": {"team": self.team_for(name)}}})

    def add_secret(self, space):
        name = f"tls-{next(self.numbers)}"
        self.secrets[name] = self.cluster.create(tls_secret(name, space, issue(name), labels={"tls": "on"}))

    def renew(self, name):
        data = tls_secret(name, "", issue(name))["data"]
        if name in self.shared:
            self.ever_shared.update(data.values())
        self.secrets[name] = self.cluster.patch(self.secrets[name], {"data": data})

    def share(self, name):
        """Or stops sharing."""
        self.shared ^= {name}
        self.ever_shared.update(self.secrets[name]["data"].values())
        annotations = {"reconcile/share-with": "def*" if name in self.shared else None}
        self.cluster.patch(self.secrets[name], {"metadata": {"annotations": annotations}})

    def remove(self, name):
        obj = self.items.pop(name, None) or self.secrets.pop(name)
        self.ever_unwanted.add((namespace_of(obj), f"acme:{name}"))
        self.cluster.delete(obj)

    def objections(self, request):
        *scope, plural, name = f"{request.path}/{request.name}".rstrip("/").split("/")
        space, body = scope[-1] if scope[-2] == "namespaces" else "", json.loads(request.body)
        if request.method == "DELETE" and not {(space, name), (space, "")} & self.ever_unwanted:
            yield f"{request.path} is wanted"
        if not {subject["name"] for subject in body.get("subjects") or []} <= self.ever_granted.get(name, set()):
            yield f"{request.path} would bind {body['subjects']}"
        if any(rule["verbs"] != ["get"] for rule in body.get("rules", [])):
            yield f"{request.path} would allow {body['rules']}"
        if plural == "secrets" and not set(filter(None, body.get("data", {}).values())) <= self.ever_shared:
            yield f"{request.path} would get a key that was never shared"
        if body.get("status", {}).get("uptodate") is False:
            yield f"{request.path} would not be Ready: {body}"

    def wanted(self):
        teams = {name: obj["metadata"]["labels"]["team"] for name, obj in self.items.items()}
        pairs = {name: obj["data"] for name, obj in self.secrets.items() if name in self.shared}
        return {
            "copies": set(self.spaces) - self.opted_out,
            "bindings": {f"acme:{name}": [team] for name, team in teams.items()},
            "shared": sorted(teams.values()),
            "keys": {f"{name}.{part}": data[f"tls.{part}"] for name, data in pairs.items() for part in ("crt", "key")},
        }

    def present(self, seed):
        return {
            "copies": {name for name in self.cluster.copies() if name.startswith("space-")},
            "bindings": {
                name_of(b): names_in(b) for b in self.cluster.list(ROLE_BINDING, labelSelector="reconcile/owner")
            },
            "shared": names_in(seed.get(CLUSTER_ROLE_BINDING, "acme:all")),
            "keys": (self.cluster.get(SECRET, "gateway", "default") or {}).get("data"),
        }


def quiet_jobs(runs):
    return {tuple(job.values()) for run in runs if not run["changes"] for job in run["jobs"]}


@pytest.mark.parametrize("number", SEEDS)
def test_under_churn_no_write_is_wrong_and_the_state_settles_afterwards(cluster, seed, reconcile, ca, number):
    cluster.serve(shipped("certmerge"))
    cluster.create(GATEWAY)
    reconcile.configure(RECONCILERS, interval="50ms", timeout="10s")
    dice, answering = random.Random(number), threading.Event()
    world, objections, writes = World(cluster, dice), [], []

    def judge(request):
        if request.method != "GET":
            writes.append(request.method)
            objections.extend(world.objections(request))

    def stall(request):
        answering.wait()
        return judge(request)

    with proxied(reconcile, cluster, judge), proxied(reconcile, seed, stall), reconcile.started("-o", "json") as loop:
        try:
            for step in range(STEPS):
                if step % 10 == 0:  # so that the loop is not left behind, however slow the machine
                    (answering.set if dice.random() < 0.5 else answering.clear)()
                    seen = len(reconcile.runs())
                    wait_for(lambda seen=seen: len(reconcile.runs()) > seen)
                world.step()
        finally:
            answering.set()
        for space in list(world.leaving):
            world.drain(space)
        wait_for(lambda: world.present(seed) == world.wanted())
        seen = len(reconcile.runs())
        wait_for(lambda: len(quiet_jobs(reconcile.runs()[seen:])) == 5)
        assert loop.poll() is None

    assert objections == []
    assert set(writes) == {"POST", "PATCH", "DELETE"}
    problems = [problem for run in reconcile.runs() for problem in run["problems"]]
    unexpected = [p for p in problems if (p["reason"], p["cluster"]) != ("Unreachable", "seed")]
    assert not unexpected, "\n".join(map(str, unexpected))
    assert reconcile.settled().reasons == []
    print(f"{STEPS} changes, {len(writes)} writes, {len(reconcile.runs())} reports")
