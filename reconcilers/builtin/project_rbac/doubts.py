"""While it is not known whether the master is also a seed, only what is right in both cases is done on it."""

from reconcilers.builtin.project_rbac.reading import ClusterState
from reconcilers.builtin.project_rbac.wanted import Wanted, wanted_objects
from reconcilers.toolkit.objects import Ref


async def leave_undecided(state: ClusterState, wanted: dict[Ref, Wanted]) -> None:
    """Takes out of `wanted` all that would differ on a seed. What cannot be read for that is no error."""
    as_seed = await ClusterState(state.policy, state.layout.at_most(), state.view).read(state.policy.rules)
    state.unread |= as_seed.unread
    state.unread_here |= as_seed.unread_here
    state.deleting |= as_seed.deleting
    otherwise = wanted_objects(as_seed.grants)
    state.undecided = {ref for ref, claim in otherwise.items() if ref not in wanted or wanted[ref].obj != claim.obj}
    state.undecided |= {ref for ref, claim in wanted.items() if claim.grants[0].role in state.undecided}
    for ref in state.undecided:
        wanted.pop(ref, None)
