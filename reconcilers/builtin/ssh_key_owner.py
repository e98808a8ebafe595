"""ssh-key-owner: makes the object that a field names the owner of the object that has the field.

Kubernetes then deletes an SSH key along with its Project. It also deletes, within moments, any
object whose reference is wrong, so a reference is only ever built from an owner that was just listed.
"""

from collections.abc import AsyncIterator, Iterable
from operator import itemgetter
from typing import Annotated

from reconcilers.api import Intent, Patch, Reconciler, Right, View, Why, error
from reconcilers.toolkit import Shipped
from reconcilers.toolkit.objects import (
    SECRET,
    Field,
    Kind,
    Obj,
    Ref,
    is_deleting,
    name_of,
    namespace_of,
    owner_reference,
    owners_of,
    same,
)
from reconcilers.toolkit.settings import Clusters, FieldPath, Invalid, KindName
from reconcilers.toolkit.text import quoted

SSH_KEY = Kind("kubermatic.k8c.io/v1", "UserSSHKey", "usersshkeys", namespaced=False)
PROJECT = Kind("kubermatic.k8c.io/v1", "Project", "projects", namespaced=False)


class SshKeyOwner(Reconciler, Shipped):
    """Gives each dependent an owner reference to the owner that it names."""

    key = "ssh-key-owner"
    kinds = (SSH_KEY, PROJECT)
    at_home = True

    clusters: Annotated[Clusters | None, "Names, or a selector. Default: the home cluster."] = None
    dependent: KindName = SSH_KEY
    owner: KindName = PROJECT
    field: Annotated[FieldPath, "Holds the owner's name."] = Field(("spec", "project"))

    def __post_init__(self) -> None:
        if self.dependent == SECRET and self.field.keys[0] in ("data", "stringData"):
            raise Invalid("a Secret's values are never read: name the owner in a label", "field")

    def rights(self) -> Iterable[Right]:
        # Nothing is deleted, but the server may ask for that right from whoever changes an object's owners.
        return Right(self.dependent, ("get", "list", "patch", "delete")), Right(self.owner, ("list",))

    async def reconcile(self, view: View) -> AsyncIterator[Intent]:
        namespaced = await view.is_namespaced(self.owner)
        if namespaced and not await view.is_namespaced(self.dependent):
            message = f"the namespaced {self.owner.name} cannot own the cluster-scoped {self.dependent.name}"
            yield error("BadScope", f"{message}: choose a cluster-scoped owner")
            return
        # Dependents first. With older owners, a correct reference to a new uid would be replaced by a dead one.
        in_metadata = self.field.in_metadata and not (self.dependent == SECRET and self.field.is_annotation)
        dependents = await view.list(self.dependent, metadata_only=in_metadata)
        listed = await view.list(self.owner, metadata_only=True)
        # A dying owner gets nothing back: `--cascade=orphan` has just taken these references off.
        owners = {(namespace_of(owner), name_of(owner)): owner for owner in listed if not is_deleting(owner)}
        for dependent in (each for each in dependents if not view.is_released(each)):
            name = self.field.of(dependent)
            if is_deleting(dependent):
                answer = "it is being deleted, and is left alone"
            elif not name or not isinstance(name, str):
                answer = f"{self.field} is empty or not text"
                yield error("NoOwner", f"{answer}: set it to a {self.owner.name}", dependent)
            elif owner := owners.get((namespace_of(dependent) if namespaced else "", name)):
                answer = f"{self.field} names {Ref.of(owner)} as its owner"
                yield self._owned_by(owner, dependent)
            else:
                answer = (
                    f"{self.field} names a {self.owner.name} that does not exist, or is being deleted: {quoted(name)}"
                )
            yield Why(dependent, answer)

    def _owned_by(self, owner: Obj, dependent: Obj) -> Intent:
        if owner["metadata"]["uid"] == dependent["metadata"]["uid"]:
            return error("NoOwner", f"{self.field} names the object itself", dependent)
        others = [r for r in owners_of(dependent) if not self.owner.includes(r)]
        wanted = sorted([*others, owner_reference(owner)], key=itemgetter("apiVersion", "kind", "name"))
        return Patch(dependent, {} if same(owners_of(dependent), wanted) else {"metadata": {"ownerReferences": wanted}})
