"""Says which cluster is the master and which are its seeds, and so whose objects give grants where."""

from collections.abc import Set
from typing import NamedTuple

from reconcilers.builtin.project_rbac.policy import Rule, Where
from reconcilers.toolkit import Topology
from reconcilers.toolkit.settings import Clusters, chosen_clusters


class Layout(NamedTuple):
    master: str
    seeds: tuple[str, ...]
    is_complete: bool  # if not, there may be more seeds
    master_may_be_seed: bool  # although it is not among them

    def at_most(self) -> "Layout":
        """Gives the layout in which a master that may be a seed is one."""
        if not self.master_may_be_seed:
            return self
        return self._replace(seeds=(*self.seeds, self.master), master_may_be_seed=False)

    @property
    def all(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.master, *self.seeds)))

    def clusters(self, where: Where) -> tuple[str, ...]:
        return (self.master,) if where == "master" else self.seeds

    def feeding(self, rule: Rule, cluster: str) -> tuple[str, ...]:
        """Gives the clusters whose objects give grants on this cluster under a rule."""
        written_on = rule.shared_on or rule.listed_on
        if cluster not in self.clusters(written_on):
            return ()
        return self.clusters(rule.listed_on) if rule.shared_on else (cluster,)


def layout_of(master: str, seed_choice: Clusters | None, topology: Topology) -> Layout:
    """Gives the layout for a master and the setting `seeds`, as far as the clusters are known."""
    # The master is a seed too if any of the candidates turns out to be the master under another name.
    candidates: Set[str]
    if seed_choice is None:
        seeds = [name for name in topology.names if name != master or name in topology.seeds]
        is_any_identified = bool(set(seeds) - topology.unidentified)
        candidates = topology.seeds if is_any_identified else set(seeds)
        if not seeds and topology.complete:
            seeds = [master]
    else:
        seeds = chosen_clusters(seed_choice, topology)
        candidates = set(seeds)
    is_in_doubt = not topology.complete or bool(candidates & topology.unidentified)
    master_may_be_seed = master not in seeds and is_in_doubt
    return Layout(master, tuple(seeds), is_complete=topology.complete, master_may_be_seed=master_may_be_seed)
