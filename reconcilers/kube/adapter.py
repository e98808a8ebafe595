"""Makes lightkube send its requests directly through our transport.

lightkube's usual place for a transport is beneath an httpx2 client, whose URL parsing, cookies and streams take more
CPU than all the rest of a write. So this replaces that client, which lightkube names in `AdapterClient`.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from lightkube import KubeConfig
from lightkube.config.client_adapter import ConnectionParams
from lightkube.config.models import Cluster, User
from lightkube.core.generic_client import GenericAsyncClient
from lightkube.generic_resource import create_global_resource, create_namespaced_resource

from reconcilers.kube.faults import not_kubernetes
from reconcilers.kube.transport import Request, Transport
from reconcilers.model.objects import Resource
from reconcilers.model.ownership import MANAGER


class _Success(NamedTuple):
    content: bytes

    def raise_for_status(self) -> None:
        """The transport has already raised for any other answer."""


class _Adapter(NamedTuple):
    """This has as much of an httpx2 client as lightkube calls."""

    transport: Transport

    def build_request(
        self,
        method: str,
        url: str,
        params: Mapping[str, str],
        content: bytes | None,
        headers: Mapping[str, str],
        **_: Any,
    ) -> Request:
        return Request(method, f"/{url}", params, headers, content)

    async def send(self, request: Request, **_: Any) -> _Success:
        content = await self.transport.send(request)
        if not content.lstrip().startswith(b"{"):  # lightkube would trip over any other JSON with a TypeError
            raise not_kubernetes()
        return _Success(content)


class Lightkube(GenericAsyncClient):
    def __init__(self, transport: Transport) -> None:
        self.AdapterClient = lambda *_: _Adapter(transport)  # type: ignore[assignment]
        # With no configuration lightkube would look for one. Only the transport knows the server and the user.
        unused = KubeConfig.from_one(cluster=Cluster(), user=User())
        super().__init__(ConnectionParams(), unused, field_manager=MANAGER)

    @staticmethod
    @cache
    def class_of(resource: Resource) -> Any:
        """Gives the class with which lightkube addresses a resource.

        Its name holds all that discovery said, because lightkube's registry is process-wide, while two clusters may
        serve one kind in different ways.
        """
        group, _, version = resource.kind.api_version.rpartition("/")
        create = create_namespaced_resource if resource.namespaced else create_global_resource
        unique_name = f"{resource.kind.name}:{resource.plural}:{resource.namespaced}:{resource.has_status}"
        return create(group, version, unique_name, resource.plural)
