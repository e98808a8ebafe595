"""The loop, while grants and keys are taken away and much stands in the way. `make churn` goes on for longer.

Objects are paused, a cluster leaves and comes back, templates fail, a webhook is silent and the configuration changes.
Whenever things are quiet, each grant or key that is no longer wanted must be gone, or be named in an error.
"""

import itertools
import os
import random
from collections import Counter
from typing import NamedTuple

import pytest

from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, ROLE_BINDING, SECRET, Ref, new
from tests.rig.cluster import wait_for
from tests.rig.fleets import kubeconfig_of, secret
from tests.rig.keeping import binding
from tests.rig.objects import b64
from tests.rig.silent import silent_webhook

SEEDS, ROUNDS = (range(4), 20) if os.environ.get("CHURN") == "long" else ([0], 3)
STEPS = 30  # in each round
CHOSEN = {"selector": "env!=sandbox"}
TEAMS = {"selector": "team"}
TEAM = "${{ source.metadata.labels.team }}"
OURS = {"labelSelector": "reconcile/owner"}
SOURCE = new(SECRET, "registry", "default", data={"token": b64("0")})


class Item(NamedTuple):
    """This is one subject's grant, or one copy of the key."""

    cluster: str
    ref: Ref
    subject: str = ""


class World:
    """Makes the changes, and knows what is wanted."""

    def __init__(self, hub, eu, reconcile, dice):
        self.clusters = {"hub": hub, "eu": eu}
        self.labels = {}  # of the namespaces, by cluster and name
        self.entry = {"fleet": "yes", "env": "prod"}  # the labels of the Secret that registers eu
        self.has_auditors = True
        self._reconcile = reconcile
        self._dice = dice
        self._numbers = itertools.count(1)
        hub.create(SOURCE)
        self._registration = hub.create(secret("eu", self.entry, kubeconfig=kubeconfig_of(eu)))
        for name, cluster in self.clusters.items():  # with no team at all, the guard would suspect a slip
            self.labels[name, "lasting"] = {"team": "lasting", "size": "s", "tier": "gold"}
            cluster.namespace("lasting", **self.labels[name, "lasting"])
            for _ in range(3):
                self._add_namespace(name)
        self._configure()

    def _configure(self):
        subjects = [f"{TEAM}-${{{{ source.metadata.labels.tier }}}}", *["auditors"] * self.has_auditors]
        sized = new(CONFIG_MAP, "size", data={"size": "${{ source.metadata.labels.size }}"})
        self._reconcile.write("team.yaml", {"apiVersion": "v1", "kind": "List", "items": [sized, binding(*subjects)]})
        rule = {"name": "team", "namespaces": TEAMS, "templates": ["team.yaml"]}
        copying = {"secret": {"cluster": "hub", "namespace": "default", "name": "registry"}, "namespaces": TEAMS}
        self._reconcile.configure(
            {
                "generate": {"clusters": CHOSEN, "kinds": [str(CONFIG_MAP), str(ROLE_BINDING)], "rules": [rule]},
                "mirror": {"clusters": CHOSEN, "rules": [copying]},
            },
            clusters={"hub": {"context": "master"}},
            discover=[{"secrets": {"namespace": "default", "selector": "fleet"}}],
            interval="200ms",
            maxDeletes=1000,
        )

    def step(self):
        place = self._dice.choice([place for place in self.labels if place[1] != "lasting"])
        moves = [
            lambda: self._label(place, team=f"team-{next(self._numbers)}"),
            lambda: self._toggle(place, "team", f"team-{next(self._numbers)}"),
            lambda: self._toggle(place, "size", "s"),  # without it, a template that grants nothing fails
            lambda: self._toggle(place, "tier", "gold"),  # without it, the binding's template fails
            lambda: self._toggle(place, "hooked", "yes"),
            lambda: self._pause(place, self._dice.choice([ROLE_BINDING, SECRET]), self._dice.random() < 0.7),
            lambda: self._register(env=self._dice.choice(["prod", "sandbox"])),
            lambda: self._register(fleet=self._dice.choice(["yes", None])),
            self._reconfigure,
            self._rotate,
        ]
        self._dice.choices(moves, weights=[4, 4, 2, 2, 2, 4, 1, 1, 1, 1])[0]()

    def _add_namespace(self, cluster):
        name = f"space-{next(self._numbers)}"
        self.labels[cluster, name] = {"team": name, "size": "s", "tier": "gold"}
        self.clusters[cluster].namespace(name, **self.labels[cluster, name])

    def _label(self, place, **labels):
        cluster, name = place
        self.labels[place] |= labels
        self.clusters[cluster].patch(new(NAMESPACE, name), {"metadata": {"labels": labels}})

    def _toggle(self, place, key, value):
        self._label(place, **{key: None if self.labels[place].get(key) else value})

    def _pause(self, place, kind, paused):
        """The object may not be there just now, and then nothing happens."""
        cluster, namespace = place
        url = self.clusters[cluster].url(kind, "registry" if kind == SECRET else "devs", namespace)
        patch = {"metadata": {"annotations": {"reconcile/paused": "true" if paused else None}}}
        answer = self.clusters[cluster].http.patch(
            url, json=patch, headers={"Content-Type": "application/merge-patch+json"}
        )
        assert answer.status_code in (200, 404)

    def _register(self, **labels):
        self.entry |= labels
        self.clusters["hub"].patch(self._registration, {"metadata": {"labels": labels}})

    def _reconfigure(self):
        self.has_auditors = not self.has_auditors
        self._configure()

    def _rotate(self):
        self.clusters["hub"].patch(SOURCE, {"data": {"token": b64(str(next(self._numbers)))}})

    def rejoin(self):
        """Nothing can be said of a cluster that is not known, so eu is back whenever the state is judged."""
        self._register(fleet="yes")

    def clear_the_way(self):
        self._register(fleet="yes", env="prod")
        for place in self.labels:
            self._label(place, size="s", tier="gold", hooked=None)
            for kind in (ROLE_BINDING, SECRET):
                self._pause(place, kind, paused=False)

    @property
    def chosen(self):
        return ["hub", "eu"] if self.entry["env"] == "prod" else ["hub"]

    def wanted(self):
        items = set()
        for (cluster, namespace), labels in self.labels.items():
            if cluster not in self.chosen or not labels["team"]:
                continue
            items.add(Item(cluster, Ref.to(SECRET, "registry", namespace)))
            subjects = [f"{labels['team']}-gold", *["auditors"] * self.has_auditors]
            items.update(Item(cluster, Ref.to(ROLE_BINDING, "devs", namespace), subject) for subject in subjects)
        return items

    def present(self):
        items = set()
        for name, cluster in self.clusters.items():
            items.update(Item(name, Ref.of(copy)) for copy in cluster.list(SECRET, **OURS))
            for obj in cluster.list(ROLE_BINDING, **OURS):
                items.update(Item(name, Ref.of(obj), subject["name"]) for subject in obj.get("subjects", []))
        return items


def jobs_of(run):
    return [(job["cluster"], job["reconciler"]) for job in run["jobs"]]


def errors_once_quiet(reconcile, world):
    """Waits until each job has had three runs in which it changed nothing, and gives the errors of the next ones."""
    jobs = list(itertools.product(world.chosen, ["generate", "mirror"]))

    def quiet_runs(since):
        runs = reconcile.runs()[since:]
        return [run for run in runs if all(change["result"] != "done" for change in run["changes"])]

    def wait_for_quiet_runs(number):
        since = len(reconcile.runs())

        def has_had_enough():
            counts = Counter(itertools.chain.from_iterable(map(jobs_of, quiet_runs(since))))
            return all(counts[job] >= number for job in jobs)

        wait_for(has_had_enough, 120)
        return quiet_runs(since)

    wait_for_quiet_runs(3)
    problems = itertools.chain.from_iterable(run["problems"] for run in wait_for_quiet_runs(1))
    return [problem for problem in problems if problem["severity"] == "error"]


def reason_for(item, errors):
    """Gives the reason of the error that names an item. A failing template is named by its source."""
    for error in errors:
        about = (error["cluster"], error["kind"], error["namespace"] or "", error["name"])
        if about == (item.cluster, item.ref.kind, item.ref.namespace, item.ref.name):
            return error["reason"]
        is_its_template = item.subject and "labels.tier" in error["message"]
        if is_its_template and about == (item.cluster, "Namespace", "", item.ref.namespace):
            return error["reason"]
    return None


@pytest.mark.parametrize("number", SEEDS)
def test_what_is_no_longer_wanted_is_gone_or_named_in_an_error(cluster, seed, reconcile, number):
    world = World(cluster, seed, reconcile, random.Random(number))
    reasons = Counter()
    with (
        silent_webhook(cluster, "rolebindings", ["CREATE", "UPDATE", "DELETE"]),
        reconcile.started("-o", "json") as loop,
    ):
        wait_for(lambda: world.present() == world.wanted())
        for _ in range(ROUNDS):
            for step in range(STEPS):
                if step % 10 == 0:  # so that the loop is not left behind, however slow the machine
                    seen = len(reconcile.runs())
                    wait_for(lambda seen=seen: len(reconcile.runs()) > seen)
                world.step()
            world.rejoin()
            errors = errors_once_quiet(reconcile, world)
            named = {item: reason_for(item, errors) for item in world.present() - world.wanted()}
            assert [item for item, reason in named.items() if not reason] == []
            reasons.update(named.values())

        world.clear_the_way()
        wait_for(lambda: world.present() == world.wanted())
        assert errors_once_quiet(reconcile, world) == []
        assert loop.poll() is None
    assert reasons, "nothing ever stood in the way"
    print(f"{ROUNDS * STEPS} changes; what stayed was named by {dict(reasons)}")
