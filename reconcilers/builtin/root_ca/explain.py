"""Tells `reconcile explain` why a bundle wants a copy in one namespace, or does not."""

from reconcilers.builtin.root_ca.assembling import Assembled, Refused
from reconcilers.builtin.root_ca.bundles import Bundle
from reconcilers.builtin.root_ca.copies import is_kubernetes_own, list_named, list_namespaces
from reconcilers.toolkit import Answer, Problem, View
from reconcilers.toolkit.objects import Ref
from reconcilers.toolkit.text import counted


async def answer(asked: Ref, bundle: Bundle, assembly: Assembled | Refused, view: View) -> Answer:
    namespaces = await list_namespaces(view, asked.namespace)
    why_not = bundle.namespaces.why_not(asked.namespace, namespaces)
    choice = f"{bundle} does not choose the namespace: {why_not}" if why_not else f"{bundle} chooses the namespace"

    if isinstance(assembly, Refused):
        errors = (each for each in assembly.findings if isinstance(each, Problem) and each.severity == "error")
        faults = "; ".join(each.message for each in errors)
        return Answer(f"{choice}. None of its copies is changed, because of an error: {faults}", blocked=not why_not)
    if asked in assembly.contents.originals:
        return Answer(f"it is a source of the {bundle}, and so no copy")
    if why_not:
        return Answer(choice)
    if bundle.is_kubernetes_bundle:
        copies = await list_named(bundle.target, view, namespace=asked.namespace)
        if any(map(is_kubernetes_own, copies)):
            return Answer(f"{bundle} yields the name to Kubernetes' own publisher: give the bundle another name")

    certificates = counted(len(assembly.contents.certificates), "certificate")
    sources = "; ".join(map(str, bundle.sources))
    return Answer(f"{choice}, with {certificates} from {sources}")
