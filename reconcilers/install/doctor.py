"""`reconcile doctor`: checks files, connections, CRDs and rights, and says how to mend each gap. It changes nothing."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from reconcilers.clusters.argo_cd import LABEL
from reconcilers.clusters.fleet import RunClusters, not_found
from reconcilers.commands.looking import pass_over, read_only
from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import select_jobs
from reconcilers.engine.planning import INSTALL_CRDS
from reconcilers.formats.certificates import read_certificates
from reconcilers.formats.files import read_file
from reconcilers.install.permissions import Permission, needed, permissions
from reconcilers.inventory.taking import Inventory, take_inventory
from reconcilers.kube.client import Client
from reconcilers.model.objects import BUILT_IN, Kind, Resource, dig
from reconcilers.model.problems import ClusterError, SameCluster, Unreachable
from reconcilers.model.text import counted, printable, some
from reconcilers.report.terminal import console
from reconcilers.startup.event_loop import run
from reconcilers.startup.options import Options
from reconcilers.startup.setup import Setup, prepare
from reconcilers.toolkit.rights import Right, RightIfServed

WHO_AM_I = Resource(Kind("authentication.k8s.io/v1", "SelfSubjectReview"), "selfsubjectreviews", False)
MAY_I = Resource(Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview"), "selfsubjectaccessreviews", False)


class Check(NamedTuple):
    name: str
    finding: str
    remedy: str = ""  # empty if all is well
    notable: bool = False  # no gap, but worth a look


def run_doctor(options: Options) -> int:
    """Gives the number of gaps."""
    return print_checks(run(examine(prepare(options))), console())


async def examine(setup: Setup) -> dict[str, list[Check]]:
    """The checks, under a title for the configuration and one for each cluster."""
    async with read_only(setup) as (setup, reach):
        options, config, clients = setup.options, setup.config, reach.clients
        jobs = select_jobs(config, options.only)
        users = {right.kind: job.reconciler for job in jobs for right in config.rights_of(job)}

        async def on(name: str) -> list[Check]:
            rights = needed(
                name, config, jobs, [options.shard.number if options.shard else None], read_only=options.dry_run
            )
            flags = " --read-only" * options.dry_run + f" --cluster {name}" * (name != config.topology.home)
            remedy = f"apply `reconcile manifests{flags}` to this cluster, with the options that you installed with"
            checks = [check async for check in _cluster(clients[name], rights, users, remedy)]
            if not any(check.remedy for check in checks if check.name in ("connection", "identity")):
                async with pass_over(clients, setup, clusters=[name]) as shared:
                    checks += _belongings(await take_inventory(shared, ask_other_entries=False))
            return checks

        names = list(dict.fromkeys(map(config.topology.resolve, options.clusters))) or config.topology.names
        results = await asyncio.gather(*map(on, names))
    fleet = {"fleet": list(_fleet(reach))} if config.discover else {}
    clusters = {f"cluster {name}": checks for name, checks in zip(names, results, strict=True)}
    return {"configuration": list(_files(setup)), **fleet, **clusters}


def _fleet(reach: RunClusters) -> Iterator[Check]:
    for member in sorted(reach.members, key=lambda member: member.name):
        origins = [f"{e.origin}{f' as {e.name}' * (e.name != member.name)}" for e in member.entries]
        labels = ",".join(f"{key}={value}" for key, value in sorted(member.labels.items()) if f"{key}={value}" != LABEL)
        found = ", ".join(["the configuration"] * member.configured + origins)
        yield Check("cluster", f"{member.name}: from {found}, with {f'the labels {labels}' if labels else 'no labels'}")
    for problem in reach.problems:
        remedy = "mend the entry, or the source's namespace and this user's rights there" * (
            problem.severity == "error"
        )
        yield Check("discovery", f"{problem.reason}: {problem.message}", remedy, notable=True)
    for name in sorted(reach.topology.missing):
        yield Check("discovery", f"{name}: {not_found(name, reach.topology)}", "register it, or correct its name")


def _files(setup: Setup) -> Iterator[Check]:
    path, only = setup.source.root.file, setup.options.only
    yield Check("file", f"{path} is valid")
    for problem in setup.unmatched:
        remedy = "correct the selector, or the clusters' labels" if problem.severity == "error" else ""
        yield Check("clusters", f"{problem.reconciler}: {problem.message}", remedy, notable=True)
    for file in setup.source.files:
        if file.place.keys[0] == "reconcilers" and (not only or file.place.keys[1] in only):
            try:
                content = read_file(file.path)
                what = (
                    counted(len(read_certificates(content)), "certificate")
                    if file.holds == "certificates"
                    else "readable"
                )
                yield Check("file", f"{file.path}: {what}")
            except ValueError as cause:
                yield Check("file", f"{file.path}: {cause}", f"mend it, or line {file.place.node.line} of {path}")


async def _cluster(
    client: Client, rights: Sequence[Right], users: Mapping[Kind, str], remedy: str
) -> AsyncIterator[Check]:
    """`users` has a reconciler that needs each kind."""
    try:
        version = await client.version()
        yield Check("connection", await client.address())
        yield await _identity(client)
        yield Check("version", version)
        await client.confirm()
        served = dict(BUILT_IN)
        kinds = sorted({right.kind for right in rights} - served.keys(), key=str)
        for resources in await asyncio.gather(*map(client.resources, {kind.api_version for kind in kinds})):
            served |= {resource.kind: resource for resource in resources}
        for kind in kinds:
            if kind not in served and any(
                right.kind == kind and not isinstance(right, RightIfServed) for right in rights
            ):
                install = INSTALL_CRDS if kind in RECONCILERS.crds() else "install its CRD"
                yield Check(
                    "CRD",
                    f"{kind} is not served",
                    f"{install}; or remove {users.get(kind, 'its source under discover')} from the configuration",
                )
        if present := [kind.name for kind in kinds if kind in served]:
            yield Check("CRD", ", ".join(present))
        for check in await _rights(client, rights, served, remedy):
            yield check
    except SameCluster as failure:
        yield Check("connection", str(failure), "remove one of them from clusters, or give it another context")
    except ClusterError as failure:
        address = "check the address, the network and the CA in the kubeconfig; try it with kubectl version"
        yield Check(
            "connection",
            str(failure),
            address if isinstance(failure, Unreachable) else "log in again, or check the credentials in the kubeconfig",
        )


def _belongings(inventory: Inventory) -> Iterator[Check]:
    """Neither leftovers nor other instances are a gap."""
    [marks] = inventory.finder.marks.values()
    unseen = ", as far as this user can see" if inventory.problems else ""
    if leftovers := Counter(marked.job.reconciler for marked in inventory.objects if not marked.spared):
        whose = ", ".join(f"{counted(number, 'object')} of {name}" for name, number in leftovers.items())
        yield Check("leftovers", f"{whose}{unseen}: see `reconcile inventory` and `reconcile prune`", notable=True)
    if marks.others:
        whose = some([f"{name} ({counted(number, 'object')})" for name, number in sorted(marks.others.items())], 10)
        yield Check("instances", f"others work here too{unseen}: {whose}", notable=True)


async def _identity(client: Client) -> Check:
    try:
        user = dig(await client.review(WHO_AM_I, {}), ("status", "userInfo")) or {}
    except Unreachable:
        raise
    except ClusterError as failure:
        if failure.code == 404:
            return Check("identity", "servers before 1.28 do not say")
        return Check("identity", str(failure), "give the kubeconfig's user valid credentials")
    return Check("identity", f"{user.get('username')}, in {', '.join(user.get('groups') or ['no group'])}")


async def _rights(client: Client, rights: Sequence[Right], served: dict[Kind, Resource], remedy: str) -> list[Check]:
    with_status = {(r.kind.group, r.plural) for r in served.values() if r.has_status}
    asked = sorted(
        {p._replace(status=p.status and (p.group, p.plural) in with_status) for p in permissions(rights, served)}
    )
    answers = await asyncio.gather(*(_may(client, permission) for permission in asked))
    lacking = defaultdict(list)
    for permission, allowed in zip(asked, answers, strict=True):
        if not allowed:
            lacking[_target(permission)].append(permission.verb)
    gaps = [Check("rights", f"cannot {', '.join(verbs)} {target}", remedy) for target, verbs in lacking.items()]
    return gaps or [Check("rights", f"all {len(asked)} that are needed")]


async def _may(client: Client, p: Permission) -> bool:
    attributes = {"namespace": p.namespace, "group": p.group, "resource": p.plural, "name": p.name, "verb": p.verb}
    review = await client.review(MAY_I, {"resourceAttributes": attributes | {"subresource": "status" * p.status}})
    return bool(dig(review, ("status", "allowed")))


def _target(p: Permission) -> str:
    resource = p.plural + f".{p.group}" * bool(p.group) + "/status" * p.status
    return resource + f" named {p.name}" * bool(p.name) + (f" in {p.namespace}" if p.namespace else " cluster-wide")


def print_checks(results: dict[str, list[Check]], console: Console) -> int:
    for title, checks in results.items():
        table = Table(box=None, show_header=False, padding=(0, 1))
        table.add_column(no_wrap=True)
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for check in checks:
            text = Text(printable(check.finding))
            if check.remedy:
                text.append(f"\nto mend: {printable(check.remedy)}", "cyan")
            verdict = ("gap", "bold red") if check.remedy else ("note", "yellow") if check.notable else ("ok", "green")
            table.add_row(Text(*verdict), check.name, text)
        console.print(printable(title), style="bold")
        console.print(table, soft_wrap=False)
        console.print()
    gaps = sum(bool(check.remedy) for checks in results.values() for check in checks)
    console.print(f"{counted(gaps, 'gap')}." if gaps else "No gaps.", style="bold")
    return gaps
