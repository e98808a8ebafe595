"""Remembers the fleet from one beat of the loop to the next, so that logs and metrics know which clusters have left.

A cluster whose registry cannot be read has not left, and neither has one that is renamed.
"""

from reconcilers.clusters.fleet import RunClusters
from reconcilers.plan.changes import Job
from reconcilers.startup.setup import Setup


class Membership:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup  # on the fleet of the last beat
        self.names: set[str] = set()  # every name under which requests are counted
        self._uids: dict[str, str] = {}  # by cluster, and empty where the uid is not known
        self._unserved_jobs: set[Job] = set()  # on the clusters whose registry cannot be read just now

    @property
    def jobs(self) -> set[Job]:
        """Gives the jobs whose series and problems stay, whether or not they can run just now."""
        return {*self.setup.jobs, *self._unserved_jobs}

    def outdated_jobs(self, setup: Setup, clusters: RunClusters) -> set[Job]:
        """Gives the jobs of the last beat that a new one lacks, or whose cluster is no longer what it was."""
        uids = _uids_by_name(setup, clusters)
        labels_before = self.setup.config.topology.labels
        labels = setup.config.topology.labels

        def has_changed(cluster: str) -> bool:
            uid_before = self._uids.get(cluster)
            is_another = bool(uid_before) and uids.get(cluster) != uid_before
            return is_another or labels.get(cluster) != labels_before.get(cluster)

        present = set(setup.jobs)
        return {job for job in self.setup.jobs if job not in present or has_changed(job.cluster)}

    def update(self, setup: Setup, clusters: RunClusters) -> list[str]:
        """Takes the fleet of a new beat, and gives those of this process's clusters that have left it."""
        names = _all_names(setup, clusters)
        uids = _uids_by_name(setup, clusters)
        left = []
        for name, uid in self._uids.items():
            if name in names:
                continue
            is_renamed = bool(uid) and uid in uids.values()
            if not is_renamed and setup.takes(name):
                left.append(name)

        unserved = {member.name for member in clusters.members if not member.is_served}
        self._unserved_jobs = {job for job in self.jobs if job.cluster in unserved}
        self._uids = uids
        self.names = names
        self.setup = setup
        return left


def _all_names(setup: Setup, clusters: RunClusters) -> set[str]:
    names = set(setup.config.topology.names)
    for member in clusters.members:
        names.update(entry.name for entry in member.entries)
    return names


def _uids_by_name(setup: Setup, clusters: RunClusters) -> dict[str, str]:
    uids = dict.fromkeys(setup.config.topology.names, "")
    for member in clusters.members:
        uids[member.name] = member.identity.uid if member.identity else ""
    return uids
