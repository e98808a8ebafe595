"""A configuration and clusters in memory, for the commands that look beyond one job."""

import asyncio
from datetime import UTC, datetime
from io import StringIO

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.builtin.cluster_info import PINNIPED
from reconcilers.builtin.ssh_key_owner import PROJECT, SSH_KEY
from reconcilers.config.file import read_config
from reconcilers.engine.passes import Pass
from reconcilers.engine.previews import preview
from reconcilers.engine.scope import Scope
from reconcilers.explain import Question, explain
from reconcilers.inventory.pruning import plan_pruning
from reconcilers.inventory.taking import take_inventory
from reconcilers.kube.gate import Gate
from reconcilers.kube.kinds import resolve_offline, with_short_names
from reconcilers.model.objects import BUILT_IN, CRD, Kind, Ref
from reconcilers.plan.any_kind.trial_results import as_sent
from reconcilers.plan.diff import patched
from reconcilers.report.explanation import explanation_rows
from reconcilers.report.terminal import console
from reconcilers.report.text import print_rows
from reconcilers.sandbox.pki import issue
from tests.rig.command import Command
from tests.rig.states import Failing, stored

ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts", namespaced=True)
DATABASE = Kind("acme.example/v1", "Database", "databases", namespaced=True)
POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", namespaced=True)
QUOTA = Kind("v1", "ResourceQuota", "resourcequotas", namespaced=True)
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets", namespaced=True)
KINDS = [*BUILT_IN, ACCOUNT, DATABASE, POLICY, QUOTA, STATEFUL_SET, CRD, CERT_MERGE, PINNIPED, SSH_KEY, PROJECT]
SERVED = [with_short_names(resource) for resource in resolve_offline(KINDS).values()]
CA = issue("Test Root").certificate


def team_policy(*verbs, **grant):
    """A Role and a RoleBinding, acme:<name>, for each ServiceAccount with the label team."""
    grant |= {"for": "v1/ServiceAccount", "name": "acme:{metadata.name}", "verbs": {"readers": list(verbs or ["get"])}}
    grant.setdefault("subjects", [{"kind": "Group", "name": "{tenant}-{role}"}])
    return {"project-rbac": {"policy": {"tenant": {"kind": "v1/Namespace", "label": "team"}, "grants": [grant]}}}


class World:
    def __init__(self, folder):
        self.files, self.clusters, self.failing = Command(folder, []), {"default": {}}, ()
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
        for obj in map(stored, objects):
            self.clusters.setdefault(on, {})[Ref.of(obj)] = stored(obj, uid=f"{on}-{Ref.of(obj)}")

    def get(self, title, on="default"):
        return next((obj for ref, obj in self.clusters[on].items() if str(ref) == title), None)

    def edit(self, title, patch, on="default"):
        """With no patch, it is deleted."""
        obj = self.clusters[on].pop(Ref.of(self.get(title, on)))
        self.put(*[patched(obj, patch)] if patch else (), on=on)

    def dry_run(self, planner=None, **scope):
        return asyncio.run(preview(self._scope(**scope), Gate(dry_run=True), self._readers(), planner))

    def prune(self, **scope):
        return self.dry_run(plan_pruning, **scope)

    def settle(self, **scope):
        """Carries dry runs out until one plans nothing, and gives that one."""
        for _ in range(4):
            report = self.dry_run(**scope)
            if not (planned := [(job, o.change) for job, o in report.outcomes if o.result == "planned"]):
                return report
            for job, change in planned:
                live = self.clusters[job.cluster].pop(change.ref, None)
                if change.action != "delete":
                    self.put(as_sent(change, live), on=job.cluster)
        raise AssertionError("it does not settle")

    def inventory(self, **scope):
        return asyncio.run(take_inventory(self._pass(**scope)))

    def leftovers(self, **scope):
        return sorted(str(marked.ref) for marked in self.inventory(**scope).objects if not marked.spared)

    def explain(self, subject, namespace=None, on="default"):
        """The text, which starts with the state."""
        found, text = asyncio.run(explain(Question(*subject.split("/"), namespace), on, self._pass())), StringIO()
        print_rows(explanation_rows([found], verbose=False), console(file=text))
        return text.getvalue().partition(": ")[2]

    def _readers(self):
        return {
            name: Failing(objects.values(), SERVED, plurals=self.failing, code=self.failing_code)
            for name, objects in self.clusters.items()
        }

    def _scope(self, **scope):
        whole = Scope(self.config, (), **{"clusters": self.config.topology.names} | scope)
        return whole._replace(jobs=list(filter(whole.covers, self.config.jobs)))

    def _pass(self, **scope):
        return Pass(self._scope(**scope), self.config.jobs, self._readers(), datetime.now(UTC))


def results(report):
    return {str(outcome.change.ref): (outcome.change.action, outcome.result) for _, outcome in report.outcomes}


def blamed(report):
    return [(problem.reason, str(problem.about) if problem.about else None) for problem in report.problems]


def notes(report, title):
    return [str(note) for _, o in report.outcomes if str(o.change.ref) == title for note in o.change.notes]
