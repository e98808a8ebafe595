"""Gives the intents for one workload: a restart, or else a record that is up to date, and its problems."""

from collections.abc import Iterator

from msgspec.structs import replace

from reconcilers.builtin.restart.assessing import Assessment
from reconcilers.builtin.restart.record import Record, Rollout
from reconcilers.builtin.restart.rollouts import RESTARTED_AT_PATH, Clock, Stage, needs_deleting
from reconcilers.builtin.restart.turns import Turns
from reconcilers.toolkit import Intent, Patch, Presentation, Problem, Remark, error, warning
from reconcilers.toolkit.objects import INPUTS, RESTARTED_AT, annotations_of, is_paused
from reconcilers.toolkit.text import some

_RECORD_PATH = ("metadata", "annotations", INPUTS)
_NO_RESTART = Remark("no restart: only the record of its inputs is brought up to date")
_BY_HAND = Remark("its strategy is OnDelete, so its pods must be deleted before they have the new content")


def intents_for(assessment: Assessment, turns: Turns, clock: Clock) -> Iterator[Intent]:
    workload = assessment.workload
    yield from assessment.inputs.problems
    if assessment.stage is Stage.STUCK and not is_paused(workload):
        yield _stuck(assessment)
    if not assessment.is_known:
        return

    as_the_pods_are = _record_without_restart(assessment)
    if not assessment.changed:
        if assessment.missing:
            yield warning("Waiting", f"new pods could not start without {some(assessment.missing)}", workload)
        yield _recording(assessment, as_the_pods_are)
        return

    why_it_waits = turns.waits.get(assessment.ref)
    if not why_it_waits:
        yield replace(_restarting(assessment, clock), rationed=turns.is_any_in_line)
        return
    yield warning("Waiting", f"its restart is held, as {why_it_waits}", workload)
    # An object gets one change in a pass. That our last restart has ended must not wait with the next one.
    if as_the_pods_are.without_versions() != assessment.record.without_versions():
        yield _recording(assessment, as_the_pods_are)
    else:
        yield replace(_restarting(assessment, clock), held=True, rationed=True)


def _record_without_restart(assessment: Assessment) -> Record:
    """Gives the record in which all is up to date but the inputs whose change the pods have yet to get."""
    record = assessment.record
    pending = {each.mark: record.inputs[each.mark] for each in assessment.changed}
    rollout = None if assessment.stage is Stage.OVER else record.rollout
    return replace(record, inputs=assessment.entries | pending, rollout=rollout)


def _recording(assessment: Assessment, record: Record) -> Patch:
    fields = {"metadata": {"annotations": {INPUTS: record.text}}}
    is_settled = record == assessment.record  # so there is no change to show
    presentation = Presentation() if is_settled else _presentation(assessment, record)
    return Patch(assessment.workload, fields, notes=(_NO_RESTART,), presentation=presentation, incidental=True)


def _restarting(assessment: Assessment, clock: Clock) -> Patch:
    workload = assessment.workload
    moment = clock.next_restarted_at(workload)
    causes = {each.mark for each in assessment.changed}
    if assessment.record.rollout and assessment.stage is not Stage.OVER:  # its causes may still be what is wrong
        causes.update(assessment.entries.keys() & assessment.record.rollout.inputs)
    rollout = None if needs_deleting(workload) else Rollout(moment, tuple(sorted(causes)))
    record = replace(assessment.record, inputs=assessment.entries, rollout=rollout)

    fields = {
        "metadata": {"annotations": {INPUTS: record.text}},
        "spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: moment}}}},
    }
    cause = Remark(f"restarts, for a change of {some([str(each) for each in sorted(assessment.changed)], 10)}")
    notes = (cause, _BY_HAND) if needs_deleting(workload) else (cause,)
    return Patch(workload, fields, notes=notes, presentation=_presentation(assessment, record), incidental=True)


def _presentation(assessment: Assessment, record: Record) -> Presentation:
    """A change's id leaves out times and versions, so that a review still applies later.

    With the old record in it, two writes are alike only if the first has not lasted.
    """
    before = annotations_of(assessment.workload).get(INPUTS, "")
    after = replace(record.without_versions(), rollout=None).text
    return Presentation(recipes={_RECORD_PATH: f"{before}\n{after}", RESTARTED_AT_PATH: "now"})


def _stuck(assessment: Assessment) -> Problem:
    ref = assessment.ref
    causes = [str(each) for each in assessment.causes_of_rollout()]
    what = f"its restart for {some(causes)}" if causes else "its restart"
    command = f"kubectl -n {ref.namespace} rollout status {ref.kind.lower()}/{ref.name}"
    return error("RolloutStuck", f"{what} has not rolled out in time: see `{command}`", assessment.workload)
