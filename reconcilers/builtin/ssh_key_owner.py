"""ssh-key-owner: makes the object that a field names the owner of the object that has the field.

Kubernetes then deletes an SSH key along with its Project. It also deletes, within moments, any
object whose reference is wrong, so a reference is only ever built from an owner that was just listed.
"""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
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
        is_owner_namespaced = await view.is_namespaced(self.owner)
        if is_owner_namespaced and not await view.is_namespaced(self.dependent):
            message = f"the namespaced {self.owner.name} cannot own the cluster-scoped {self.dependent.name}"
            yield error("BadScope", f"{message}: choose a cluster-scoped owner")
            return

        # Dependents are listed first. With older owners, a correct reference to a new uid would give way to a dead one.
        dependents = await view.list(self.dependent, metadata_only=self._is_metadata_enough())
        listed = await view.list(self.owner, metadata_only=True)
        # An owner that is being deleted gets nothing back: `--cascade=orphan` has just taken these references off.
        owners = {(namespace_of(owner), name_of(owner)): owner for owner in listed if not is_deleting(owner)}
        for dependent in dependents:
            if not view.is_released(dependent):
                owner_namespace = namespace_of(dependent) if is_owner_namespaced else ""
                for intent in self._intents_for(dependent, owners, owner_namespace):
                    yield intent

    def _is_metadata_enough(self) -> bool:
        """Tells whether a list of the dependents' metadata has the field. Such a list drops a Secret's annotations."""
        is_secrets_annotation = self.dependent == SECRET and self.field.is_annotation
        return self.field.in_metadata and not is_secrets_annotation

    def _intents_for(
        self, dependent: Obj, owners: Mapping[tuple[str, str], Obj], owner_namespace: str
    ) -> Iterator[Intent]:
        """Gives a dependent's patch or error, if it has one, and the reason. `owners` is by namespace and name."""
        name = self.field.of(dependent)
        if is_deleting(dependent):
            reason = "it is being deleted, and is left alone"
        elif not name or not isinstance(name, str):
            reason = f"{self.field} is empty or not text"
            yield error("NoOwner", f"{reason}: set it to a {self.owner.name}", dependent)
        elif owner := owners.get((owner_namespace, name)):
            reason = f"{self.field} names {Ref.of(owner)} as its owner"
            yield self._set_owner(dependent, owner)
        else:
            reason = f"{self.field} names a {self.owner.name} that does not exist, or is being deleted: {quoted(name)}"
        yield Why(dependent, reason)

    def _set_owner(self, dependent: Obj, owner: Obj) -> Intent:
        """Gives the patch that makes an owner the dependent's only one of that kind, or an error if they are one."""
        if owner["metadata"]["uid"] == dependent["metadata"]["uid"]:
            return error("NoOwner", f"{self.field} names the object itself", dependent)
        references = owners_of(dependent)
        others = [reference for reference in references if not self.owner.includes(reference)]
        wanted = sorted([*others, owner_reference(owner)], key=itemgetter("apiVersion", "kind", "name"))
        if same(references, wanted):
            return Patch(dependent, {})
        return Patch(dependent, {"metadata": {"ownerReferences": wanted}})
