import logging

import pytest

from reconcilers.engine.outcomes import JobReport, Outcome, Report
from reconcilers.model.objects import CONFIG_MAP, new
from reconcilers.model.problems import ReadFailed, error, placed
from reconcilers.plan.changes import Job
from reconcilers.report import logs
from tests.rig.memory import team_policy
from tests.rig.objects import ACCOUNT

JOB = Job("main", "root-ca")
COPY = new(CONFIG_MAP, "ca", "shop")


@pytest.fixture
def logged(monkeypatch):
    """Gives the lines that one more run adds."""
    lines = []
    log = logs.LoopLog(verbose=False)
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    monkeypatch.setattr(logs, "log", logging.Logger("test"))
    logs.log.addHandler(handler)

    def run(*problems, outcomes=()):
        lines.clear()
        log.run(Report(False, {JOB: JobReport(outcomes, placed(problems, *JOB))}), [JOB])
        return list(lines)

    return run


def test_a_problem_is_over_once_a_whole_pass_no_longer_finds_it(logged):
    first = error("Conflict", "one way", COPY)
    reworded = error("Conflict", "another", COPY)
    assert logged(first) == ["Conflict (root-ca on main): ConfigMap shop/ca: one way"]
    assert logged(reworded) == ["Conflict (root-ca on main): ConfigMap shop/ca: another"]
    assert logged(ReadFailed("main", "no answer").problem) == ["ReadFailed (root-ca on main): no answer"]
    assert logged(reworded) == ["over: ReadFailed (root-ca on main)"]
    assert logged() == ["over: Conflict (root-ca on main): ConfigMap shop/ca"]
    assert logged() == []


def test_a_line_says_who_gained_access_once_that_is_so(logged, world):
    world.put(new(ACCOUNT, "robot", "shop", meta={"labels": {"team": "blue"}}))
    world.configure(team_policy())
    change = world.dry_run().outcomes[-1][1].change
    held, done = logged(outcomes=[Outcome(change, "held"), Outcome(change, "done")])
    assert " gains " not in held
    assert ": Group blue-readers gains get on serviceaccounts named robot" in done
