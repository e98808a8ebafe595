"""Defines the intents, which are all that a reconciler can say.

A reconciler cannot write. `plan/` compares its intents with the objects that it has read.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from reconcilers.model.field_patterns import FieldPattern
from reconcilers.model.notes import Note
from reconcilers.model.objects import Obj, Redacted, Ref
from reconcilers.model.problems import Problem


class Origin(NamedTuple):
    """An origin is what an object derives from: one object or, if the path is empty, all objects of a kind."""

    kind: str
    path: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.path}" if self.path else f"all {self.kind}s"


class Trust(NamedTuple):
    """Whoever mounts the object trusts its certificates, so a diff names each one that is added."""

    public: frozenset[str] = frozenset()  # the fingerprints of those that it may just count


class Configured(Redacted, frozen=True):
    """These labels and annotations come from the configuration, and are removed once it no longer names them."""

    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}


class Takeover(Struct, frozen=True):
    """This says how an object is taken over from the controller that we replace."""

    is_theirs: bool = False  # if the object is unmarked, that controller left it, so it needs no --adopt
    caveat: str = ""  # why it needs --adopt all the same
    if_equal: bool = False  # --adopt may take over an unmarked Secret that has the wanted type and data. Read it whole.
    former_owners: Collection[str] = ()  # owner references to these kinds are dropped. Each is Kind.group.


class Presentation(Struct, frozen=True):
    """This says how an object's values are shown and reviewed, where its kind does not tell."""

    secret_annotations: Collection[str] = ()  # these come from the source, and are as secret as its data
    trust: Trust | None = None
    recipes: Mapping[tuple[str, ...], str] = {}  # by path, what a value that is partly random or a time was made from


class Exact(Struct, frozen=True):
    """A Patch with this is compared to the letter, and is written only if the server would store just that.

    The server may still give more fields to a new mapping, or to a new item of a list.
    """

    whole_lists: Collection[tuple[str, ...]] = ()  # the paths of the lists to which it may not do even that


class Want(Redacted, frozen=True):
    """This object is ours and should look like so. Read it first, or it is taken to be missing.

    It may be of any kind, and is kept as `plan/any_kind` describes. Other people's labels, annotations and owner
    references stay.
    """

    obj: Obj
    source: Obj | None = None  # the one live object that it derives from
    origin: Origin | None = None  # if it has no one source
    source_cluster: str = ""  # if the source is on another cluster
    configured: Configured = Configured()
    takeover: Takeover = Takeover()
    presentation: Presentation = Presentation()
    notes: tuple[Note, ...] = ()  # for its change, if it has one
    after: tuple[Ref, ...] = ()  # write it only once these other objects are as wanted
    ignore: Collection[FieldPattern] = ()  # the fields that are set on creation, and then left to others
    # An object that exists keeps its content, and one that is not ours is left alone, unless others would then get
    # access through it. `plan/decisions.py` has the details.
    create_only: bool = False
    # The server is known to store it as it is, so it needs no trial and no record. Each top-level field is then set
    # exactly, the order in a list means nothing, and an annotation that is None is removed.
    verbatim: bool = False


class Patch(Redacted, frozen=True):
    """These fields of somebody else's object should be so. They are nested, as in a merge patch."""

    obj: Obj
    fields: Obj
    create: bool = False  # if it is missing, make it from `obj` and the fields, with no mark of ours
    after: tuple[Ref, ...] = ()  # write it only once these other objects are as wanted
    otherwise: Obj = {}  # the fields to set if one of those cannot be written
    ordered: bool = False  # the order in a list matters
    exact: Exact | None = None  # for fields of any kind, of which it is not known how the server stores them
    notes: tuple[Note, ...] = ()
    presentation: Presentation = Presentation()
    held: bool = False  # show the change, and do not make it. Say why in a Problem.
    incidental: bool = False  # it is no reason for the object to exist, so it keeps no leftover from `reconcile prune`
    # Other changes wait for its place. If the server refuses it, the job takes another pass, with the object in
    # `view.given_up`, and it is not sent again in this run.
    rationed: bool = False


class Keep(Redacted, frozen=True):
    """Leave this one of ours as it is, whatever a Prune says."""

    obj: Obj


class Suspicion(NamedTuple):
    """This says why some deletions look like a mistake. The guard counts together those with equal suspicions."""

    cause: str  # as in "the rule team now chooses nothing"
    edit: str = ""  # the edit of the configuration that lets the deletions through, if they are meant


class Grounds(NamedTuple):
    """This is what only a reconciler can know about a deletion. Most of it is for the deletion guard."""

    suspicions: tuple[Suspicion, ...] = ()
    source_is_gone: bool = False
    is_spared: bool = False  # a pass leaves the object to prune, but its loss shows how far an edit reaches
    is_one_too_many: bool = False  # a suspected slip is held even if it reaches only this object
    holds_roots: bool = False  # it is a CA copy, which its metadata alone would not show


class Leftover(NamedTuple):
    """A pass does not delete the object, and leaves that to `reconcile prune`."""

    problem: Problem | None
    marks: Obj = {}  # a merge patch that puts our marks on it right meanwhile


class Prune(Redacted, frozen=True):
    """Those of these objects that are ours, and that no other intent names, can go. They must have been read."""

    objects: Iterable[Obj]
    why: str
    after: tuple[Ref, ...] = ()  # delete them only once these other objects are as wanted
    held: bool = False  # show the deletions, and do not make them. Say why in a Problem.
    grounds: Grounds = Grounds()
    leftover: Leftover | None = None


class Expiry(Struct, frozen=True):
    """This certificate is in use. It goes into the metrics."""

    name: str  # names what holds the certificate
    subject: str
    fingerprint: str
    expires: datetime


class Uses(Struct, frozen=True):
    """These objects are sources, so none is a leftover, whoever made it. The source of a Want goes without saying."""

    sources: Iterable[Ref]
    cluster: str | None = None  # if it is not the one being reconciled
    pins_namespace: bool = False  # the configuration names their namespaces, so `reconcile prune` must leave those


class Answer(Struct, frozen=True):
    """This tells `reconcile explain` why the object in `view.asked` is wanted, and from what, or why it is not."""

    text: str
    about: Collection[Ref] = ()  # the problems of these objects are shown with it
    sure: bool = True  # false if a failed read may be the real reason
    blocked: bool = False  # it would be wanted, but for an error


Intent = Want | Patch | Keep | Prune | Problem | Expiry | Uses | Answer
