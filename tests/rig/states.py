"""Objects in, plan out: runs a reconciler on a state held in memory."""

import asyncio
import base64
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import yaml

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.decoding import Decoder, Place
from reconcilers.engine.planning import plan_job
from reconcilers.formats import documents
from reconcilers.formats.files import read_file
from reconcilers.model.objects import NAMESPACE, SECRET, Ref, new
from reconcilers.model.ownership import Claim
from reconcilers.model.problems import ReadFailed
from reconcilers.plan import fingerprint as fingerprints
from reconcilers.plan.any_kind.trial_results import as_sent
from reconcilers.plan.changes import Job
from reconcilers.plan.diff import patched
from reconcilers.plan.guard import Guard
from reconcilers.plan.observed import Observed
from reconcilers.plugins.supervised import in_full
from reconcilers.toolkit import Topology, View

PAUSED = {"annotations": {"reconcile/paused": "true"}}
DELETING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}


def b64(text):
    return base64.b64encode(text.encode()).decode()


def stored(obj, **meta):
    """An object with what the server adds, and with `meta` merged into its metadata."""
    identity = {"uid": f"uid-{Ref.of(obj).path}", "resourceVersion": "1", "creationTimestamp": "2025-01-01T00:00:00Z"}
    return obj | {"metadata": patched(identity | obj["metadata"], meta)}


def namespace(name, **meta):
    return stored(new(NAMESPACE, name), **meta)


def tls_secret(name, in_namespace, pair, **meta):
    data = {"tls.crt": b64(pair.certificate), "tls.key": b64(pair.key)}
    return new(SECRET, name, in_namespace, meta=meta, type="kubernetes.io/tls", data=data)


def created(plan):
    """The objects that a plan creates, as they would be listed afterwards."""
    return [stored(as_sent(change, None)) for change in plan.changes if change.action == "create"]


def actions(plan):
    return sorted((change.action, change.ref.path) for change in plan.changes if not change.held)


def fingerprint(changes, cluster="main"):
    job = Job(cluster, "test")
    return fingerprints.fingerprint((fingerprints.change_id("default", job, c), c) for c in changes if not c.held)


def reasons(plan):
    return sorted(problem.reason for problem in set(plan.problems))


class Failing(Snapshot):
    """A state in which reading some plurals fails."""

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

    async def get(self, resource, *arguments):
        self._check(resource)
        return await super().get(resource, *arguments)


@cache
def _decoded(name, text):
    return Decoder().decode(Place(Path("config.yaml"), documents.parse(text.encode())), RECONCILERS[name])


def decoded(name, settings):
    return _decoded(name, settings if isinstance(settings, str) else yaml.safe_dump(settings))


def plan_of(reconciler, readers, *, on=None, adopt=False, now=None):
    """The engine's own plan, for a reconciler of either form. The first cluster is the home cluster."""
    topology = Topology(tuple(sorted(readers)), home := next(iter(readers)))
    claim, now = Claim(f"default.{reconciler.key}", adopt), now or datetime.now(UTC)
    view = View(on or home, topology, claim, now, read_file, readers.__getitem__, defaultdict(Observed))
    before = [repr(vars(reader)) for reader in readers.values()]
    plan = asyncio.run(plan_job(in_full(reconciler), view, Guard(10**9)))
    untouched = before == [repr(vars(reader)) for reader in readers.values()]
    assert untouched, "it has changed an object that other jobs share"
    return plan


def plan_for(name, settings, state, *, others=None, on="main", adopt=False, now=None):
    """`state` is the home cluster, "main": a Snapshot, or a list of objects of built-in kinds."""
    readers = {"main": state if isinstance(state, Snapshot) else Snapshot(state), **(others or {})}
    return plan_of(decoded(name, settings), readers, on=on, adopt=adopt, now=now)
