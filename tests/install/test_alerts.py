"""Prometheus' own tool judges the example alerts."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ALERTS = Path(__file__).parents[2] / "deploy/alerts.yaml"
ALWAYS, NOW = "1x30", "0+60x30"  # a value for each minute


def shard(number, leading=ALWAYS, alive="2x30", pod=None, more=""):
    target = f'instance="{pod or number}"{more}'
    return {
        f"reconcile_leader{{{target}}}": leading,
        f'reconcile_shards{{{target},installation="default",shard="{number}"}}': alive,
    }


def job(cluster, success, label="cluster", more=""):
    return {f'reconcile_last_success_timestamp_seconds{{{label}="{cluster}",reconciler="root-ca"{more}}}': success}


SCRAPER = ',cluster="hub"'
CASES = [
    ({**shard(0), **shard(1), **shard(1, "0x30", pod="standby"), **job("eu", NOW)}, []),
    ({**shard(0), **shard(1, "1x5 stale", "2x5 stale")}, ["ReconcileLacksAShard"]),
    ({**shard(0), **shard(0, pod="twin"), **shard(1, "0x30")}, ["ReconcileLacksAShard"]),
    (shard(0, more=SCRAPER), ["ReconcileLacksAShard"]),
    ({**shard(0, alive=ALWAYS), **job("eu", NOW), **job("us", "0x30")}, ["ReconcileIsNotFinishing"]),
    (
        {
            **shard(0, alive=ALWAYS),
            **job("eu", NOW, "exported_cluster", SCRAPER),
            **job("us", "0x30", "exported_cluster", SCRAPER),
        },
        ["ReconcileIsNotFinishing"],
    ),
    (
        {**shard(0, alive=ALWAYS), 'reconcile_problems{reason="DiscoveryFailed"}': ALWAYS},
        ["ReconcileCannotFindTheFleet"],
    ),
    ({"up": "0x30"}, ["ReconcileHasNoLeader"]),
]


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the PATH; .ci/run fetches it")
def test_the_critical_alerts_fire_for_just_what_they_should(tmp_path):
    firing = 'count by (alertname) (ALERTS{alertstate="firing",severity="critical"})'
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [
                {
                    "expr": firing,
                    "eval_time": "25m",
                    "exp_samples": [{"labels": f'{{alertname="{n}"}}', "value": 1} for n in names],
                }
            ],
        }
        for series, names in CASES
    ]
    (file := tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": tests}))
    done = subprocess.run(["promtool", "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
