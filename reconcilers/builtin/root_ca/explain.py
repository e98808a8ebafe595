"""For `reconcile explain`: why a bundle wants a copy in one namespace, or does not."""

from collections.abc import Iterable

from reconcilers.builtin.root_ca.bundles import Bundle
from reconcilers.builtin.root_ca.contents import Contents
from reconcilers.builtin.root_ca.copies import is_kubernetes_own, list_named, list_namespaces
from reconcilers.toolkit import Answer, Intent, Problem, View
from reconcilers.toolkit.objects import Ref
from reconcilers.toolkit.text import counted


async def answer(
    asked: Ref, bundle: Bundle, contents: Contents | None, findings: Iterable[Intent], view: View
) -> Answer:
    why = bundle.namespaces.why_not(asked.namespace, await list_namespaces(view, asked.namespace))
    choice = f"{bundle} does not choose the namespace: {why}" if why else f"{bundle} chooses the namespace"
    if contents is None:
        faults = "; ".join(each.message for each in findings if isinstance(each, Problem) and each.severity == "error")
        return Answer(f"{choice}. None of its copies is changed, because of an error: {faults}", blocked=not why)
    if asked in contents.originals:
        return Answer(f"it is a source of the {bundle}, and so no copy")
    if why:
        return Answer(choice)
    if bundle.is_kubernetes_bundle and any(
        map(is_kubernetes_own, await list_named(bundle.target, view, namespace=asked.namespace))
    ):
        return Answer(f"{bundle} yields the name to Kubernetes' own publisher: give the bundle another name")
    sources = "; ".join(map(str, bundle.sources))
    return Answer(f"{choice}, with {counted(len(contents.certificates), 'certificate')} from {sources}")
