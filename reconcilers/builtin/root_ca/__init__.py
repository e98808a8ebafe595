"""root-ca: publishes CA bundles as a ConfigMap or a Secret in every chosen namespace."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

from reconcilers.builtin.root_ca.answers import answer
from reconcilers.builtin.root_ca.bundles import Bundle, Target
from reconcilers.builtin.root_ca.contents import Contents, assemble
from reconcilers.builtin.root_ca.copies import (
    CONTENT_HASH,
    Copies,
    is_kubernetes_own,
    list_named,
    read_copies,
)
from reconcilers.builtin.root_ca.in_use import objections
from reconcilers.builtin.root_ca.sources import is_trust_managers
from reconcilers.toolkit import (
    MANAGING,
    Answer,
    ClusterError,
    Intent,
    Keep,
    Problem,
    Prune,
    Reconciler,
    Right,
    Topology,
    View,
    Want,
    warning,
)
from reconcilers.toolkit.certificates import find_certificates
from reconcilers.toolkit.objects import NAMESPACE, SECRET, Obj, data_keys, data_value, new, owner_reference
from reconcilers.toolkit.settings import From, Invalid
from reconcilers.toolkit.text import counted, some

TRUST_MANAGERS_OWNERS = ("Bundle.trust.cert-manager.io",)


class RootCA(Reconciler):
    """A CA bundle in every namespace."""

    key = "root-ca"
    starter = Path(__file__).with_name("starter")

    bundles: tuple[Bundle, ...] = ()
    retired: Annotated[
        tuple[Annotated[Target, From(str, Target.parse)], ...],
        "Former bundles, whose copies are to be deleted: NAME for ConfigMaps, or secret/NAME.",
    ] = ()

    def __post_init__(self) -> None:
        targets = [bundle.target for bundle in self.bundles]
        for index, target in enumerate(targets):
            if target in targets[:index]:
                raise Invalid(f"another bundle is already named {target}", "bundles", index, "name")
            if target in self.retired:
                raise Invalid(f"{target} is still the name of a bundle", "retired", self.retired.index(target))

    def rights(self, cluster: str, topology: Topology) -> Iterator[Right]:
        for kind, name in self.retired:
            yield Right(kind, ("get", "list", "delete"), name=name)
        for bundle in self.bundles:
            yield Right(NAMESPACE, ("list",))
            yield Right(bundle.target.kind, MANAGING, name=bundle.name)
            yield from (source.data.right(source.kind) for source in bundle.sources if source.data)
            if bundle.guard_in_use:
                yield Right(SECRET, ("list",))

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        work = [*(_publish(bundle, view) for bundle in self.bundles), *(_retire(each, view) for each in self.retired)]
        for intent in chain.from_iterable(await asyncio.gather(*work)):
            yield intent


async def _retire(target: Target, view: View) -> Iterable[Intent]:
    try:
        copies = await list_named(target, view, metadata_only=True)
    except ClusterError as failure:
        return [failure.problem]
    why = f"the bundle {target} is retired"
    answers = [Answer(why)] if target.names(view.asked) else []
    return [*answers, *map(Keep, filter(is_kubernetes_own, copies)), Prune(copies, why)]


async def _publish(bundle: Bundle, view: View) -> Iterable[Intent]:
    asked = view.asked if bundle.target.names(view.asked) else None
    try:
        contents, findings = await assemble(bundle, view)
        answers = [await answer(asked, bundle, contents, findings, view)] if asked else []
        if contents is None:  # they all stay as they are, whatever they hold
            return [*findings, *answers, *map(Keep, await list_named(bundle.target, view, metadata_only=True))]
        # One copy can be explained by itself, unless a guard has to see them all.
        alone = asked.namespace if asked and not bundle.guard_in_use else ""
        copies = await read_copies(bundle, contents, view, alone)
        if alone and copies.found.keys() - copies.chosen:
            copies = await read_copies(bundle, contents, view)
    except ClusterError as failure:
        return [failure.problem]
    against = await objections(bundle, contents, copies, view) if bundle.guard_in_use else []
    return chain(findings, against, answers, _distribute(bundle, contents, copies, held=bool(against)))


def _distribute(bundle: Bundle, contents: Contents, copies: Copies, *, held: bool) -> Iterator[Intent]:
    rule, usual_store, unchosen, yielded = f"the {bundle}", contents.right_store(copies.found.values()), [], []
    annotations = {CONTENT_HASH: contents.digest if bundle.compare == "metadata" else None}
    kind = bundle.target.kind
    for name, namespace in copies.namespaces.items():
        copy, chosen = copies.found.get(name), name in copies.chosen
        if copy and is_kubernetes_own(copy):
            yielded += [copy] if chosen else []
            yield Keep(copy)
        elif chosen:
            owner = owner_reference(namespace, controller=True, blockOwnerDeletion=False)
            meta = {"ownerReferences": [owner], "annotations": annotations}
            fields = {} if name in copies.proven else contents.fields(copy, usual_store)
            former = bool(copy and is_trust_managers(copy))
            yield Want(
                new(kind, bundle.name, name, meta=meta, **fields),
                labels=bundle.labels,
                annotations=bundle.annotations,
                legacy=former or bundle.is_kubernetes_bundle,
                caveat=_caveat(copy, contents) if copy and former else "",
                former_owners=TRUST_MANAGERS_OWNERS,
                trust=contents.trust,
                stand_ins=contents.stand_ins,
                held=held,
                rule=rule,
                verbatim=True,
            )
        elif copy:
            unchosen.append(copy)
    yield Prune(unchosen, f"{rule} no longer chooses the namespace", rule="" if yielded else rule, held=held)
    if yielded:
        yield _yielded(bundle, contents, yielded)


def _caveat(copy: Obj, contents: Contents) -> str:
    others = sorted(set(data_keys(copy)) - {key for _, key in contents.paths})
    return f"trust-manager's copy has keys that would be removed: {some(others)}" if others else ""


def _yielded(bundle: Bundle, contents: Contents, copies: Sequence[Obj]) -> Problem:
    wanted = set(contents.certificates)
    texts = Counter(data_value(copy, bundle.key) or b"" for copy in copies)
    lacking = sum(number for text, number in texts.items() if not wanted <= set(find_certificates(text)))
    message = f"Kubernetes' own publisher holds {bundle.name} in {counted(len(copies), 'namespace')}, "
    message += f"in {lacking:,} of them without all of the bundle's certificates, " if lacking else ""
    message += "and those are left alone: give the bundle another name, such as company-ca"
    return warning("Yielded", message, differs=bool(lacking))
