"""`reconcile explain`: plans the jobs that have to do with one object, and keeps what they say about it."""

import asyncio
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from reconcilers.engine.passes import Pass
from reconcilers.engine.planning import plan_job
from reconcilers.inventory.kinds import meant_by, served_kinds
from reconcilers.inventory.leftovers import LeftoverFinder
from reconcilers.inventory.marks import MARKED, Marks
from reconcilers.inventory.twins import spare_for_twins
from reconcilers.model.names import path_segment
from reconcilers.model.objects import Obj, Ref, Resource
from reconcilers.model.ownership import marked_owner
from reconcilers.model.problems import ClusterError, Problem, error, placed
from reconcilers.model.queries import Reader
from reconcilers.model.selectors import named
from reconcilers.model.text import quoted, suggestion
from reconcilers.plan.changes import Change, Job
from reconcilers.plan.plans import Plan
from reconcilers.toolkit import Answer, Intent, Keep, Patch, Right, View, Want


class State(StrEnum):
    """Where jobs differ, the first of these counts."""

    RELEASED = "released"
    CONFLICT = "in conflict"
    HELD = "held"
    DIFFERING = "differing"
    AS_WANTED = "as wanted"
    UNKNOWN = "not known"
    LEFT_OVER = "left over"
    UNWANTED = "no reconciler wants it"


class Question(NamedTuple):
    kind: str  # as it was typed
    name: str
    namespace: str | None = None  # which a cluster-scoped kind ignores

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, name = text.partition("/")
        if not kind or not name or "/" in name:
            raise ValueError(f"{quoted(text)} names no object: write it as in cm/company-ca, and its namespace with -n")
        return cls(kind, path_segment(name))


class Account(Struct):
    """What one job has to say."""

    job: Job
    state: State = State.UNWANTED
    answers: list[str] = []
    change: Change | None = None
    problems: list[Problem] = []  # those that bear on the object


class Explanation(Struct):
    cluster: str
    subject: Ref | str  # as it was typed, until its kind is known
    state: State = State.UNKNOWN
    facts: list[str] = []  # that come from no job
    accounts: Sequence[Account] = ()
    problems: list[Problem] = []  # the same


async def explain(question: Question, cluster: str, shared: Pass) -> Explanation:
    explanation = Explanation(cluster, f"{question.kind}/{question.name}")
    try:
        if resource := await _resolve(question.kind, reader := shared.reader(cluster), explanation):
            namespace = (question.namespace or await reader.default_namespace()) if resource.namespaced else ""
            ref = Ref(resource.kind.api_version, resource.kind.name, namespace, question.name)
            explanation.subject = ref
            await _Inquiry(ref, resource, shared, explanation).hold()
    except ClusterError as failure:
        explanation.state, explanation.problems = State.UNKNOWN, [failure.problem]
    return explanation


async def _resolve(word: str, reader: Reader, explanation: Explanation) -> Resource | None:
    """The core group comes first, as for kubectl, and most questions need no other."""
    if core := meant_by(word, await reader.resources("v1")):
        return core
    problems: list[Problem] = []
    if not (resource := meant_by(word, served := await served_kinds(reader, problems))):
        message = f"no kind here is called {quoted(word)}; {suggestion(word, [each.plural for each in served])}"
        explanation.problems = problems or [error("MissingKind", message).on(explanation.cluster)]
    return resource


class _Inquiry:
    def __init__(self, ref: Ref, resource: Resource, shared: Pass, explanation: Explanation) -> None:
        self._ref, self._resource, self._shared, self._explanation = ref, resource, shared, explanation
        self._config, self._cluster = shared.scope.config, explanation.cluster
        self._live: Obj | None = None

    async def hold(self) -> None:
        explanation, writers = self._explanation, dict(self._writers())
        here = {job: right for job, right in writers.items() if job.cluster == self._cluster}
        explanation.accounts = await asyncio.gather(*map(self._account, here, here.values()))
        states = {State.UNWANTED, *(account.state for account in explanation.accounts)}
        if self._ref in self._config.topology.released_on(self._cluster):
            states.add(State.RELEASED)
            explanation.facts.append("The configuration lists it under released, so it is left to others.")
        explanation.state = next(state for state in State if state in states)
        if explanation.state is State.UNKNOWN:
            return
        if explanation.state is not State.UNWANTED:  # then it does not matter why the others have no use for it
            explanation.accounts = [a for a in explanation.accounts if a.state not in (State.UNKNOWN, State.UNWANTED)]
        if not (self._live or any(account.change for account in explanation.accounts)):
            self._live = await self._look()
        explanation.facts.insert(0, self._whose())
        if explanation.state is State.UNWANTED:
            elsewhere = {job.reconciler for job in writers} - {job.reconciler for job in here}
            explanation.facts += (f"{name} does not run on this cluster." for name in sorted(elsewhere))
            await self._judge()

    def _writers(self) -> Iterator[tuple[Job, Right]]:
        """The jobs whose rights let them write to it. No other could."""
        for job in self._config.jobs:
            for right in self._config.rights_of(job):
                if {"create", "patch", "delete"} & set(right.verbs) and right.covers(self._ref):
                    yield job, right

    async def _account(self, job: Job, right: Right) -> Account:
        ref = self._ref._replace(api_version=right.kind.api_version)
        listener = _IntentListener(ref, view := replace(self._shared.view(job), asked=ref))
        plan = await plan_job(self._config.reconcilers[job.reconciler], view, self._shared.scope.guard, listener.hear)
        self._live = self._live or view.observed[self._cluster].objects.get(ref)
        return listener.account(job, plan)

    async def _look(self) -> Obj | None:
        query = MARKED._replace(labels="", namespace=self._ref.namespace, fields=named(self._ref.name))
        return next(iter((await self._shared.reader(self._cluster).list(self._resource, query)).objects), None)

    def _whose(self) -> str:
        if not self._live:
            return "It does not exist."
        instance, _, reconciler = (marked_owner(self._live) or "").partition(".")
        if instance == self._config.instance:
            return f"It is ours, with the marks of {reconciler}."
        return f"It belongs to {reconciler} of the instance {instance}." if instance else "It exists, and is not ours."

    async def _judge(self) -> None:
        """For one that no job wants. If it is ours, the verdict is that of `reconcile inventory`."""
        explanation, marks = self._explanation, Marks(self._cluster, self._config.instance)
        marks.add(filter(None, [await self._look()]) if self._live and marked_owner(self._live) else ())
        for marked in marks.objects.values():
            await (finder := LeftoverFinder(self._shared, [marks])).judge(self._jobs_that_may_use(marked.job))
            await spare_for_twins(finder, self._shared)
            if not marked.spared:
                only = "" if marked.job.reconciler in self._config.reconcilers else f" --only {marked.job.reconciler}"
                explanation.state = State.LEFT_OVER
                explanation.facts.append(f"Nothing in the configuration wants it. `reconcile prune{only}` deletes it.")
                return
            explanation.facts.append(f"It is no leftover: {marked.spared}.")
            bearing = finder.errors.keys() if finder.doubts else finder.errors.keys() & {marked.job}
            explanation.problems = [problem for job in bearing for problem in finder.errors[job]]
            if any(problem.cuts_short for problem in explanation.problems):
                explanation.state = State.UNKNOWN

    def _jobs_that_may_use(self, owner: Job) -> list[Job]:
        def reads(job: Job) -> bool:
            rights = self._config.rights_of(job)
            return any((r.cluster or job.cluster) == self._cluster and r.covers(self._ref) for r in rights)

        return [job for job in self._config.jobs if job == owner or reads(job)]


class _IntentListener:
    """Listens to one job's intents."""

    def __init__(self, ref: Ref, view: View) -> None:
        self._ref, self._view = ref, view
        self._answers: list[Answer] = []
        self._intent: Want | Patch | Keep | None = None

    def hear(self, intent: Intent) -> None:
        if isinstance(intent, Answer):
            self._answers.append(intent)
        elif isinstance(intent, Want | Patch | Keep) and Ref.of(intent.obj) == self._ref:
            self._intent = intent if not self._intent or isinstance(self._intent, Keep) else self._intent

    def account(self, job: Job, plan: Plan) -> Account:
        change = next((change for change in plan.changes if change.ref == self._ref), None)
        own = [problem for problem in plan.problems if problem.about == self._ref]
        state = self._state(plan, change, own)
        answers = [answer.text for answer in self._answers] or list(self._default_answers())
        if state is State.UNWANTED and isinstance(self._intent, Want | Patch):
            answers.append("but its namespace is being deleted, and takes nothing new")
        related = {ref for answer in self._answers for ref in answer.about}
        if change and change.held:
            related.update(waits := [ref for ref in change.after if ref not in plan.unchanged])
            answers += (f"it waits for {ref}" for ref in waits)
        # An error about no one object may be why it cannot be told, is kept, or is held with no word of its own.
        told = own or any(answer.blocked for answer in self._answers)
        general = state is State.UNKNOWN or (state is State.HELD and not told)
        bearing = [
            problem
            for problem in plan.problems
            if problem.about in related or (general and problem.severity == "error" and self._reaches(problem))
        ]
        return Account(job, state, answers, change, placed([*own, *bearing], *job))

    def _state(self, plan: Plan, change: Change | None, own: Sequence[Problem]) -> State:
        losing = {ref for answer in self._answers if answer.blocked for ref in answer.about} if not self._intent else ()
        if any(p.reason == "Conflict" and (p in own or p.about in losing) for p in plan.problems):
            return State.CONFLICT
        if change:
            return State.HELD if change.held else State.DIFFERING
        if self._ref in plan.unchanged:
            return State.AS_WANTED
        sure = self._answers and all(answer.sure for answer in self._answers)
        if not sure and any(problem.cuts_short for problem in plan.problems):
            return State.UNKNOWN
        if any(answer.blocked for answer in self._answers):
            return State.HELD
        if isinstance(self._intent, Keep):
            live = self._view.observed[self._view.cluster].objects.get(self._ref)
            return State.HELD if live and self._view.claim.owns(live) else State.UNWANTED
        return State.DIFFERING if self._intent and own else State.UNWANTED

    def _reaches(self, problem: Problem) -> bool:
        about = problem.about
        return problem.cuts_short or not about or (about.kind, about.name) == ("Namespace", self._ref.namespace)

    def _default_answers(self) -> Iterator[str]:
        """For a reconciler that gives none of its own."""
        match self._intent:
            case Want(source=source):
                yield f"it wants the object, for {Ref.of(source)}" if source else "it wants the object"
            case Patch():
                yield "it sets some of the object's fields"
            case Keep():
                yield "it leaves the object as it is"
