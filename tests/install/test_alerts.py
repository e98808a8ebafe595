"""Prometheus' own tool judges the example alerts."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ALERTS = Path(__file__).parents[2] / "deploy/alerts.yaml"
# Each of these is a series in promtool's notation, with a value for each minute.
ALWAYS = "1x30"
NEVER = "0x30"
NOW = "0+60x30"
SCRAPER = ',cluster="hub"'


def shard(number, leading=ALWAYS, alive="2x30", pod=None, more=""):
    target = f'instance="{pod or number}"{more}'
    return {
        f"reconcile_leader{{{target}}}": leading,
        f'reconcile_shards{{{target},installation="default",shard="{number}"}}': alive,
    }


def job(cluster, success, label="cluster", more=""):
    return {f'reconcile_last_success_timestamp_seconds{{{label}="{cluster}",reconciler="root-ca"{more}}}': success}


def problem(reason):
    return {f'reconcile_problems{{cluster="eu",reconciler="mirror",severity="error",reason="{reason}"}}': "1x40"}


def case(name, series, *, firing, severity="critical", minutes=25):
    """Gives one of promtool's tests: after some minutes of these series, just these alerts of a severity fire."""
    query = {
        "expr": f'count by (alertname) (ALERTS{{alertstate="firing",severity="{severity}"}})',
        "eval_time": f"{minutes}m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in firing],
    }
    inputs = [{"series": metric, "values": values} for metric, values in series.items()]
    return {"name": name, "interval": "1m", "input_series": inputs, "promql_expr_test": [query]}


ONLY_SHARD = shard(0, alive=ALWAYS)
CASES = [
    case(
        "each shard has a leader",
        shard(0) | shard(1) | shard(1, leading=NEVER, pod="standby") | job("eu", NOW),
        firing=[],
    ),
    case(
        "one shard goes away",
        shard(0) | shard(1, leading="1x5 stale", alive="2x5 stale"),
        firing=["ReconcileLacksAShard"],
    ),
    case(
        "one shard has two leaders, and the other has none",
        shard(0) | shard(0, pod="twin") | shard(1, leading=NEVER),
        firing=["ReconcileLacksAShard"],
    ),
    case(
        "one shard never starts, and the scraper adds a label",
        shard(0, more=SCRAPER),
        firing=["ReconcileLacksAShard"],
    ),
    case(
        "one job never succeeds",
        ONLY_SHARD | job("eu", NOW) | job("us", NEVER),
        firing=["ReconcileIsNotFinishing"],
    ),
    case(
        "one job never succeeds, and the scraper renames our label",
        ONLY_SHARD | job("eu", NOW, "exported_cluster", SCRAPER) | job("us", NEVER, "exported_cluster", SCRAPER),
        firing=["ReconcileIsNotFinishing"],
    ),
    case(
        "discovery fails",
        ONLY_SHARD | {'reconcile_problems{reason="DiscoveryFailed"}': ALWAYS},
        firing=["ReconcileCannotFindTheFleet"],
    ),
    case(
        "a key is on a cluster that has no job",
        ONLY_SHARD | problem("NotRevoked"),
        firing=["ReconcileCannotRevokeOrDelete"],
    ),
    *(
        case(f"{reason} lasts", problem(reason), firing=["ReconcileHasErrors"], severity="warning", minutes=35)
        for reason in ("BadTemplate", "MissingKind", "ReadFailed", "WriteFailed")
    ),
    case("no pod is up", {"up": NEVER}, firing=["ReconcileHasNoLeader"]),
]


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the PATH; .ci/run fetches it")
def test_the_alerts_fire_for_just_what_they_should(tmp_path):
    file = tmp_path / "tests.yaml"
    file.write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": CASES}))
    done = subprocess.run(["promtool", "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
