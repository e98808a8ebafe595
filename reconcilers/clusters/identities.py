"""Asks a cluster which one it is. The uid of its kube-system tells it from any other."""

from typing import Any

from reconcilers.model.objects import BUILT_IN, NAMESPACE, name_of
from reconcilers.model.problems import ReadFailed
from reconcilers.model.queries import Query, Reader

MARKER = "kube-system"


async def uid_of(client: Reader) -> str:
    """Either right will do, to list or to get. Without one there is no uid, and the entry counts as different."""

    async def listed() -> Any:
        found = await client.list(BUILT_IN[NAMESPACE], Query(fields=f"metadata.name={MARKER}", metadata_only=True))
        return next((obj for obj in found.objects if name_of(obj) == MARKER), None)

    for read in (listed, lambda: client.get(BUILT_IN[NAMESPACE], MARKER, "", True)):
        try:
            namespace = await read()
            return str(namespace["metadata"]["uid"]) if namespace else ""
        except ReadFailed as failure:
            if failure.code != 403:
                raise
    return ""
