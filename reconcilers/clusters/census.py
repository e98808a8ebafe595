"""Makes one fleet of the configured clusters and the entries that were found: one name for each cluster. No I/O."""

from collections.abc import Hashable, Iterable, Mapping

from msgspec import Struct

from reconcilers.clusters.registries import Entry, Undialled
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.model.problems import Problem, Unreachable, error, warning
from reconcilers.model.topology import Topology


class Identity(Struct, frozen=True):
    """What asking for the uid of kube-system has shown. With neither part, it may not be read."""

    uid: str = ""
    failure: str = ""


class Member(Struct):
    name: str
    labels: dict[str, str]
    entries: list[Entry] = []
    configured: bool = False
    identity: Identity | None = None  # None: it has not answered yet
    door: Entry | None = None  # through which it is reached, unless it is configured

    @property
    def is_served(self) -> bool:
        return self.configured or self.door is not None


class Census:
    """`identities` is by the name of a configured cluster, and by the key of an entry."""

    def __init__(self, configured: Topology, entries: Iterable[Entry], identities: Mapping[str, Identity]) -> None:
        self.members = {
            name: Member(name, dict(configured.labels.get(name, {})), configured=True, identity=identities.get(name))
            for name in configured.names
        }
        self.problems: list[Problem] = []
        self._unplaced = False  # an entry was left out that may belong to a member, with its labels
        self._configured, self._identities = configured, identities
        self._by_name = dict(self.members)  # aliases too
        self._by_mark: dict[Hashable, Member] = {}
        for member in self.members.values():
            if member.identity and member.identity.uid:
                self._by_mark.setdefault(member.identity.uid, member)
        for entry in entries:
            self._add(entry)

    def _add(self, entry: Entry) -> None:
        if entry.way is Undialled.LIMITED:
            message = f"{entry.origin} is limited to some namespaces, so the cluster is left out"
            self.problems.append(warning("Skipped", message).on(entry.name))
            return
        identity = self._identities.get(entry.key)
        if isinstance(entry.way, str):
            identity = Identity(identity.uid if identity else "", entry.way)
        marks = list(filter(None, (identity and identity.uid, isinstance(entry.way, Endpoint) and entry.way)))
        member = next(filter(None, map(self._by_mark.get, marks)), None)
        if entry.way is Undialled.HOME:
            member = self.members[str(self._configured.home)]
        if not member and (namesake := self._by_name.get(entry.name)):
            self._unplaced |= not (_has_said(identity) and _has_said(namesake.identity))
            self.problems += [] if entry.way is Undialled.DORMANT else [_name_taken(entry, identity, namesake)]
            return
        member = member or self.members.setdefault(entry.name, Member(entry.name, {}, identity=identity))
        member.labels = {**entry.labels, **member.labels}
        member.entries.append(entry)
        self._by_name.setdefault(entry.name, member)
        self._by_mark |= dict.fromkeys(marks, member)
        failing = member.identity and member.identity.failure and identity and not identity.failure
        if not member.configured and entry.way is not Undialled.DORMANT and (not member.door or failing):
            member.door, member.identity = entry, identity
        elif isinstance(entry.way, str):
            self.problems.append(Unreachable(entry.name, entry.way).problem)

    def topology(self, named: Iterable[str], *, complete: bool) -> Topology:
        """`named` are those that the configuration and the flags ask for."""
        served = {name: member for name, member in self.members.items() if member.is_served}
        aliases = {name: m.name for name, m in self._by_name.items() if name != m.name and m.is_served}
        missing = frozenset(named) - served.keys() - aliases.keys()
        unsure = {name for name, member in served.items() if not member.configured and not _has_said(member.identity)}
        return self._configured._replace(
            names=tuple(sorted(served)),
            labels={name: member.labels for name, member in served.items()},
            aliases=aliases,
            missing=missing,
            unidentified=missing | unsure,
            seeds={name for name, member in served.items() if any(entry.seed for entry in member.entries)},
            complete=complete and not self._unplaced,
        )


def _has_said(identity: Identity | None) -> bool:
    """Now or earlier. One that may not read its uid counts as a cluster of its own."""
    return identity is not None and bool(identity.uid or not identity.failure)


def _name_taken(entry: Entry, identity: Identity | None, holder: Member) -> Problem:
    whose = "a configured cluster" if holder.configured else holder.entries[0].origin
    if identity and identity.failure:
        return Unreachable(entry.name, identity.failure).problem
    if not (identity and _has_said(holder.identity)):
        message = f"{entry.origin} has the same name as {whose}, and is left out while either does not answer"
        message += ": if the first stays broken, mend it, or leave it out with selector"
        return warning("Skipped", message).on(entry.name)
    message = f"{entry.origin} is another cluster than {whose}, which keeps the name, so it is not served: rename one"
    return error("SameName", message).on(entry.name)
