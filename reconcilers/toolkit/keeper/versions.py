"""Looks into a kind whose version the cluster does not serve. Its objects may live on under another version.

They are then out of a pass's reach, so the unwanted ones among them would stay with nothing said.
"""

from collections.abc import Sequence

from reconcilers.model.objects import Kind, Obj, Ref, Resource, group_of, is_deleting
from reconcilers.model.ownership import OWNER
from reconcilers.model.queries import Query
from reconcilers.model.selectors import named
from reconcilers.plan.any_kind.managers import inherited_our_marks
from reconcilers.toolkit.rights import Right
from reconcilers.toolkit.view import View


async def served_instead(kind: Kind, view: View) -> Resource | None:
    """Gives the kind in the version that the cluster prefers, if it serves any."""
    reader = view.reader(view.cluster)
    for api_version in await reader.api_versions():
        if group_of(api_version) != kind.group or api_version == kind.api_version:
            continue
        for resource in await reader.resources(api_version):
            if resource.kind.name == kind.name:
                return resource
    return None


async def ours_in(resource: Resource, scope: Right, view: View) -> Sequence[Obj]:
    """Gives the metadata of the objects that a pass would see to, if it used this version."""
    query = Query(
        namespace=scope.namespace if resource.namespaced else "",
        labels=f"{OWNER}={view.claim.owner}",
        fields=named(scope.name) if scope.name else "",
        metadata_only=True,
        managers=True,
    )
    listing = await view.reader(view.cluster).list(resource, query)
    ours = (obj for obj in listing.objects if view.claim.owns(obj) and not inherited_our_marks(obj))
    return [obj for obj in ours if not is_deleting(obj) and Ref.of(obj) not in view.claim.released]
