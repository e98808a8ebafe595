"""The harness for tests in memory. It builds on `reconcilers.testing`, which is what users get.

`plan_for` and `plan_of` give one job's plan for some objects. A `World` is a whole configuration with its clusters,
for the tests that go on over several runs or look beyond one job.
"""

import asyncio
from datetime import UTC, datetime
from functools import cache
from io import StringIO
from pathlib import Path

import yaml

from reconcilers import testing
from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.builtin.cluster_info import PINNIPED
from reconcilers.builtin.restart.rollouts import WORKLOADS
from reconcilers.builtin.ssh_key_owner import PROJECT, SSH_KEY
from reconcilers.clusters.offline.memory import carried_out
from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.decoding import Decoder, Place
from reconcilers.config.reading import read_config
from reconcilers.engine.passes import Pass
from reconcilers.engine.planning import plan_job
from reconcilers.engine.previews import preview
from reconcilers.engine.scope import Scope
from reconcilers.explain import Question, explain
from reconcilers.formats import documents
from reconcilers.inventory.pruning import plan_pruning
from reconcilers.inventory.taking import take_inventory
from reconcilers.kube.gate import Gate
from reconcilers.kube.kinds import resolve_offline, with_short_names
from reconcilers.model.objects import BUILT_IN, CRD, Ref
from reconcilers.model.problems import ReadFailed
from reconcilers.plan.changes import Job
from reconcilers.plan.diff import patched
from reconcilers.plan.guard import Guard
from reconcilers.plugins.full_form import in_full
from reconcilers.report.explanation import explanation_rows
from reconcilers.report.terminal import console
from reconcilers.report.text import print_rows
from reconcilers.sandbox.pki import issue
from reconcilers.toolkit import Topology
from tests.rig.command import Command
from tests.rig.objects import ACCOUNT, DATABASE, POLICY, QUOTA, STATEFUL_SET, stored

KINDS = [
    *BUILT_IN,
    *WORKLOADS,
    ACCOUNT,
    DATABASE,
    POLICY,
    QUOTA,
    STATEFUL_SET,
    CRD,
    CERT_MERGE,
    PINNIPED,
    SSH_KEY,
    PROJECT,
]
SERVED = [with_short_names(resource) for resource in resolve_offline(KINDS).values()]
CA = issue("Test Root").certificate


class Failing(Snapshot):
    """In this cluster, reading some plurals fails."""

    def __init__(self, objects, served=(), *, plurals, code=500):
        super().__init__(objects, served)
        self._plurals = plurals
        self._code = code

    def _check(self, resource):
        if resource.plural in self._plurals:
            raise ReadFailed("main", f"cannot read {resource.plural}", self._code)

    async def list(self, resource, query):
        self._check(resource)
        return await super().list(resource, query)

    async def get(self, resource, *arguments, **keywords):
        self._check(resource)
        return await super().get(resource, *arguments, **keywords)


def _run_on(readers, work):
    """Runs a coroutine, and checks that it has changed none of the objects that jobs share."""
    before = [repr(vars(reader)) for reader in readers.values()]
    result = asyncio.run(work)
    is_untouched = before == [repr(vars(reader)) for reader in readers.values()]
    assert is_untouched, "it has changed an object that other jobs share"
    return result


@cache
def _decoded(name, text):
    return Decoder().decode(Place(Path("config.yaml"), documents.parse(text.encode())), RECONCILERS[name])


def decoded(name, settings):
    """Gives a reconciler with these settings, which are YAML or a mapping."""
    return _decoded(name, settings if isinstance(settings, str) else yaml.safe_dump(settings))


def plan_of(reconciler, readers, *, on=None, adopt=False, now=None):
    """Gives the engine's plan for a reconciler of either form. The first cluster is the home cluster."""
    home = next(iter(readers))
    topology = Topology(tuple(sorted(readers)), home)
    view = testing.view_for(Job(on or home, reconciler.key), topology, readers, adopt=adopt, now=now)
    return _run_on(readers, plan_job(in_full(reconciler), view, Guard(10**9)))


def plan_for(name, settings, state, *, others=None, on="main", adopt=False, now=None):
    """`state` is the home cluster, "main". It is a Snapshot, or a list of objects of built-in kinds."""
    readers = {"main": state if isinstance(state, Snapshot) else Snapshot(state), **(others or {})}
    return plan_of(decoded(name, settings), readers, on=on, adopt=adopt, now=now)


def after(plan, objects):
    """Gives the objects as they are once the plan is carried out."""
    return list(carried_out(plan.changes, {Ref.of(obj): obj for obj in objects}, stored).values())


def created(plan):
    """Gives the objects that a plan creates, as they would be listed afterwards."""
    creations = [change for change in plan.changes if change.action == "create"]
    return list(carried_out(creations, {}, stored).values())


def team_policy(*verbs, **grant):
    """Gives a policy with a Role and a RoleBinding, acme:<name>, for each ServiceAccount with the label team."""
    grant |= {"for": "v1/ServiceAccount", "name": "acme:{metadata.name}", "verbs": {"readers": list(verbs or ["get"])}}
    grant.setdefault("subjects", [{"kind": "Group", "name": "{tenant}-{role}"}])
    return {"project-rbac": {"policy": {"tenant": {"kind": "v1/Namespace", "label": "team"}, "grants": [grant]}}}


def _stored_on(cluster):
    """Gives what stores an object on a cluster. One name has another uid on each."""
    return lambda obj: stored(obj, uid=f"{cluster}-{Ref.of(obj)}")


class World:
    def __init__(self, folder):
        self.files = Command(folder, [])
        self.clusters = {"default": {}}
        self.failing = ()  # the plurals that cannot be read
        self.failing_code = 500
        if not (folder / "ca.pem").exists():
            self.files.write("ca.pem", CA)

    def configure(self, reconcilers, **settings):
        self.files.configure(reconcilers, **settings)
        self.load()

    def load(self):
        self.config = read_config(self.files.folder / "config.yaml").config
        self.clusters = {name: self.clusters.get(name, {}) for name in self.config.topology.names}

    def put(self, *objects, on="default"):
        for obj in map(_stored_on(on), objects):
            self.clusters.setdefault(on, {})[Ref.of(obj)] = obj

    def get(self, title, on="default"):
        return next((obj for ref, obj in self.clusters[on].items() if str(ref) == title), None)

    def edit(self, title, patch, on="default"):
        """With no patch, the object is deleted."""
        obj = self.clusters[on].pop(Ref.of(self.get(title, on)))
        if patch:
            self.put(patched(obj, patch), on=on)

    def dry_run(self, planner=None, **scope):
        readers = self.readers()
        return _run_on(readers, preview(self._scope(**scope), Gate(dry_run=True), readers, planner))

    def prune(self, **scope):
        return self.dry_run(plan_pruning, **scope)

    def settle(self, **scope):
        """Carries dry runs out until one plans nothing, and gives that one."""
        for _ in range(4):
            report = self.dry_run(**scope)
            if all(outcome.result != "planned" for _, outcome in report.outcomes):
                return report
            for job, part in report.jobs.items():
                changes = [outcome.change for outcome in part.outcomes]
                objects = self.clusters[job.cluster]
                self.clusters[job.cluster] = carried_out(changes, objects, _stored_on(job.cluster))
        raise AssertionError("it does not settle")

    def inventory(self, **scope):
        return asyncio.run(take_inventory(self._pass(**scope)))

    def leftovers(self, **scope):
        return sorted(str(marked.ref) for marked in self.inventory(**scope).objects if not marked.spared)

    def explain(self, subject, namespace=None, on="default"):
        """Gives the text of the answer, from the object's state on."""
        explanation = asyncio.run(explain(Question(*subject.split("/"), namespace), on, self._pass()))
        text = StringIO()
        print_rows(explanation_rows([explanation], verbose=False), console(file=text))
        return text.getvalue().partition(": ")[2]

    def readers(self):
        return {
            name: Failing(objects.values(), SERVED, plurals=self.failing, code=self.failing_code)
            for name, objects in self.clusters.items()
        }

    def _scope(self, **scope):
        whole = Scope(self.config, (), **{"clusters": self.config.topology.names} | scope)
        return whole._replace(jobs=list(filter(whole.covers, self.config.jobs)))

    def _pass(self, **scope):
        return Pass(self._scope(**scope), self.config.jobs, self.readers(), datetime.now(UTC))
