import json
import re
import socket
import time
from pathlib import Path

import pytest
import yaml

from reconcilers.daemon import liveness
from reconcilers.daemon.metrics import Metrics
from reconcilers.daemon.probes import serving
from reconcilers.model.objects import CONFIG_MAP, new
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.doors import Door
from tests.rig.proxy import proxied, status

SUCCESS = "reconcile_last_success_timestamp_seconds"


@pytest.fixture
def door():
    return Door()


def test_metrics_follow_the_reports_and_the_configuration(cluster, reconcile, ca, door):
    cluster.create(new(CONFIG_MAP, "company-ca", "default"))
    job = {"cluster": "default", "reconciler": "root-ca"}

    def has_only_the_next_root():
        text = door.get("/metrics").text
        return "Test Root" not in text and "Next Root" in text

    with reconcile.started("--interval", "50ms", "--listen", door.address):
        wait_for(lambda: door.get("/readyz").is_success)
        assert [labels for labels, _ in door.samples(SUCCESS)] == [job]  # one bad object pages nobody
        assert door.samples("reconcile_problems") == [(job | {"severity": "error", "reason": "Conflict"}, 1)]
        assert door.samples("reconcile_changes_total") == [(job | {"action": "create", "result": "done"}, 3)]
        assert door.samples("reconcile_pass_duration_seconds_count")[0][1] >= 2
        assert {labels["code"] for labels, _ in door.samples("reconcile_requests_total")} == {"200", "201"}
        [(labels, expiry)] = door.samples("reconcile_certificate_expiry_timestamp_seconds")
        assert (labels["subject"], round((expiry - time.time()) / 86400)) == ("CN=Test Root", 365)

        text = door.get("/metrics").text
        rules = yaml.safe_load((Path(__file__).parents[2] / "deploy/alerts.yaml").read_text())["groups"][0]["rules"]
        for rule in rules:
            assert all(f"\n{name}" in text for name in re.findall(r"reconcile_\w+", rule["expr"]))

        reconcile.write("ca.pem", issue("Next Root").certificate)
        wait_for(has_only_the_next_root)
        reconcile.configure({})
        wait_for(lambda: "root-ca" not in door.get("/metrics").text)


def test_an_outage_is_healthy_but_is_no_success(cluster, reconcile, ca, door):
    down = [True]
    with proxied(reconcile, cluster, lambda request: down[0] and status(403)):  # noqa: SIM117
        with reconcile.started("--interval", "50ms", "--listen", door.address, "-o", "json"):
            wait_for(reconcile.runs)
            assert (door.get("/healthz").status_code, door.get("/readyz").status_code) == (200, 503)
            assert (door.samples(SUCCESS), door.samples("reconcile_job_complete")[0][1]) == ([], 0)
            down[0] = False
            wait_for(lambda: door.get("/readyz").is_success)
            down[0] = True
            wait_for(lambda: door.samples("reconcile_job_complete")[0][1] == 0)
            last = door.samples(SUCCESS)
            runs = len(reconcile.runs())
            wait_for(lambda: len(reconcile.runs()) > runs + 1)
            assert (door.samples(SUCCESS), door.get("/healthz").status_code) == (last, 200)
            assert door.samples("reconcile_certificate_expiry_timestamp_seconds")


def test_a_loop_with_no_sign_of_life_is_unhealthy(door, monkeypatch):
    signs = liveness.Liveness()
    with serving(door.address, signs, Metrics()):
        assert door.get("/healthz").status_code == 200
        later = time.monotonic() + 3600
        monkeypatch.setattr(liveness, "time", type("Clock", (), {"monotonic": lambda: later}))
        assert door.get("/healthz").status_code == 503
        signs.show_life()
        assert door.get("/healthz").status_code == 200


def test_an_address_that_cannot_be_had_is_bad_input(cluster, reconcile, ca):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address, words in ((f"127.0.0.1:{taken.getsockname()[1]}", "in use"), ("8080", "not HOST:PORT")):
            result = reconcile("--listen", address, code=2)
            assert (words in result.stderr, result.requests) == (True, [])


def test_a_broken_edit_is_logged_once_and_the_last_good_configuration_stays(cluster, reconcile, ca):
    with reconcile.started("--interval", "50ms", "--log-format", "json"):
        wait_for(lambda: len(cluster.copies()) == 4)
        reconcile.write("config.yaml", "reconcilers:\n  root-cas:")
        wait_for(lambda: "BadConfig" in reconcile.stderr())
        cluster.namespace("late")
        wait_for(lambda: "late" in cluster.copies())
        reconcile.configure(root_ca(name="next"))
        wait_for(lambda: reconcile.stderr().count("\n") == 13)
    lines = [json.loads(line) for line in reconcile.stderr().splitlines()]
    [complaint] = [line for line in lines if line["level"] == "error"]
    assert (complaint["reason"], "config.yaml:2" in complaint["message"]) == ("BadConfig", True)
    assert [line["message"] for line in lines if "action" not in line][1:] == [
        "loaded the changed configuration from config.yaml",
        "over: BadConfig",
    ]
    assert (lines[-2]["action"], lines[-2]["name"], reconcile.stdout()) == ("create", "next", "")
