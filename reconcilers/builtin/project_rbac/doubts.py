"""While it is not known whether the master is also a seed, only what is right in both cases is done on it."""

from reconcilers.builtin.project_rbac.reading import ClusterState
from reconcilers.builtin.project_rbac.wanted import Agreed, Contested, Wanted, wanted_objects
from reconcilers.toolkit.objects import Ref


async def leave_undecided(state: ClusterState, wanted: dict[Ref, Wanted]) -> None:
    """Takes out of `wanted` all that would differ on a seed. What cannot be read for that is no error."""
    as_seed = await ClusterState(state.policy, state.layout.at_most(), state.view).read(state.policy.rules)
    state.unread |= as_seed.unread
    state.unread_here |= as_seed.unread_here
    state.deleting |= as_seed.deleting

    wanted_on_seed = wanted_objects(as_seed.grants)
    differing = {ref for ref, on_seed in wanted_on_seed.items() if not _is_alike(wanted.get(ref), on_seed)}
    with_differing_role = {ref for ref, on_master in wanted.items() if on_master.grants[0].role in differing}
    state.undecided = differing | with_differing_role
    for ref in state.undecided:
        wanted.pop(ref, None)


def _is_alike(on_master: Wanted | None, on_seed: Wanted) -> bool:
    if isinstance(on_seed, Contested):
        return isinstance(on_master, Contested)
    return isinstance(on_master, Agreed) and on_master.obj == on_seed.obj
