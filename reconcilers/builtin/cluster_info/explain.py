"""Tells `reconcile explain` what cluster-info does for an object."""

from reconcilers.builtin.cluster_info.status import StatusPart
from reconcilers.toolkit import Answer
from reconcilers.toolkit.objects import NAMESPACE, Ref


def answer(asked: Ref, target: Ref, connection: StatusPart, strategy: StatusPart) -> Answer:
    text = _for_target(connection) if asked == target else "it does not name the object"
    is_cut_short = any(part.problem and part.problem.cuts_short for part in (connection, strategy))
    return Answer(text, [Ref.to(NAMESPACE, asked.namespace)], sure=not is_cut_short)


def _for_target(connection: StatusPart) -> str:
    source = "ConfigMap kube-public/cluster-info"
    if connection.problem:
        return f"it has no address and CA to copy from {source}: {connection.problem.message}"
    return f"it copies the address and the CA from {source} into its status"
