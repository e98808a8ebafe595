"""Records errors on the objects that they are about, where `kubectl describe` shows them."""

import asyncio
import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import replace

from reconcilers.config.file import Config
from reconcilers.kube.client import Client
from reconcilers.model.credentials import HIDDEN
from reconcilers.model.objects import BUILT_IN, EVENT, Identity, Obj, is_secret, name_of, namespace_of, new, timestamp
from reconcilers.model.ownership import MANAGED_BY, MANAGER, OWNER
from reconcilers.model.problems import MAX_PER_OBJECT, ClusterError, Problem, Stopped
from reconcilers.model.queries import Query
from reconcilers.model.text import printable, shorten, without_varying_words

log = logging.getLogger(__name__)

MAX_PER_NAMESPACE = 500
_OURS = Query(labels=f"{MANAGED_BY}={MANAGER}", metadata_only=True)


async def record_events(client: Client, errors: Iterable[Problem], config: Config, now: datetime) -> None:
    """Creates the Events that are not there yet. A failure here fails nothing."""
    by_scope: dict[str, list[Obj]] = defaultdict(list)  # by the namespace in which to list, which is empty for all
    for event in _events(_to_record(errors, client.name), config.instance, now):
        namespace = namespace_of(event)
        if not config.confinement.excludes(namespace):
            by_scope[namespace if config.confinement else ""].append(event)
    await asyncio.gather(*(_create_missing(client, events, scope) for scope, events in by_scope.items()))


async def _create_missing(client: Client, events: Iterable[Obj], namespace: str) -> None:
    try:
        listed = await client.list(BUILT_IN[EVENT], _OURS._replace(namespace=namespace))
    except (ClusterError, Stopped) as failure:
        log.debug("no Events are recorded on %s: %s", client.name, failure)
        return
    there = set(map(name_of, listed.objects))
    await asyncio.gather(*(_create(client, event) for event in events if name_of(event) not in there))


def _to_record(errors: Iterable[Problem], cluster: str) -> Iterator[tuple[Identity, Problem]]:
    """Gives each error with an object to record it on, within the limits for one object and for one namespace."""
    here = [problem for problem in errors if problem.cluster == cluster]
    by_object: dict[Identity, list[Problem]] = defaultdict(list)
    for problem in sorted(here, key=lambda problem: (problem.reason, problem.message)):
        if problem.about and problem.uid:
            by_object[Identity(problem.about, problem.uid)].append(problem)
        # A source's owner may see nothing else, if the object could not even be created.
        if problem.source and not problem.source.cluster:
            by_object[problem.source].append(replace(problem, message=f"{problem.about}: {problem.message}"))

    by_namespace: dict[str, list[tuple[Identity, Problem]]] = defaultdict(list)
    for place, problems in by_object.items():
        by_namespace[place.ref.namespace] += [(place, problem) for problem in problems[:MAX_PER_OBJECT]]
    for entries in by_namespace.values():
        yield from entries[:MAX_PER_NAMESPACE]


async def _create(client: Client, event: Obj) -> None:
    try:
        await client.create(BUILT_IN[EVENT], event)
    except (ClusterError, Stopped) as failure:
        log.debug("an Event was not recorded on %s: %s", client.name, failure)


def _events(errors: Iterable[tuple[Identity, Problem]], instance: str, now: datetime) -> Iterator[Obj]:
    """The server does not merge Events, so the name is what says that an error is recorded already.

    Errors that differ only in their varying words, and occur together, are numbered.
    """
    seen: Counter[str] = Counter()
    for place, problem in errors:
        gist = "\n".join((place.uid, problem.reason, without_varying_words(problem.message)))
        seen[gist] += 1
        digest = hashlib.sha256(f"{gist}\n{seen[gist]}".encode()).hexdigest()
        yield _event(f"reconcile-{digest[:32]}", problem, place, instance, now)


def _without_secrets_uids(problem: Problem) -> str:
    """Gives a problem's message, in which an expression or the server may have quoted the uid of a Secret."""
    message = problem.message
    if problem.about and problem.uid and is_secret(problem.about):
        message = message.replace(problem.uid, HIDDEN)
    if problem.source and is_secret(problem.source.ref):
        message = message.replace(problem.source.uid, HIDDEN)
    return message


def _event(name: str, problem: Problem, place: Identity, instance: str, now: datetime) -> Obj:
    ref = place.ref
    message = shorten(printable(f"{problem.reason}: {_without_secrets_uids(problem)}"), 1024)
    involved = {"apiVersion": ref.api_version, "kind": ref.kind, "namespace": ref.namespace, "name": ref.name}
    if not is_secret(ref):  # whose uid is the key to hashes of its values, and more people may read Events
        involved["uid"] = place.uid
    return new(
        EVENT,
        name,
        ref.namespace or "default",  # where Events about cluster-scoped objects must go
        meta={"labels": {MANAGED_BY: MANAGER, OWNER: f"{instance}.{problem.reconciler}"}},
        involvedObject=involved,
        type="Warning",
        reason="ReconcilingError",
        message=message,
        source={"component": MANAGER},
        firstTimestamp=timestamp(now),
        lastTimestamp=timestamp(now),
        count=1,
    )
