import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from reconcilers.builtin.project_rbac import POLICIES
from tests.rig.kubermatic import project
from tests.rig.objects import ACCOUNT
from tests.rig.scenario import ALL_CRDS, RECONCILERS

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "config.example.yaml").read_text()


def test_init_writes_the_example_and_never_overwrites(reconcile):
    reconcile("init")
    assert (reconcile.folder / "config.yaml").read_text() == EXAMPLE
    reconcile.write("config.yaml", "mine")
    assert "already exists" in reconcile("init", code=2).stderr
    assert (reconcile.folder / "config.yaml").read_text() == "mine"


def test_the_schema_accepts_what_the_command_does_and_catches_mistakes(reconcile):
    schema = json.loads(reconcile("schema").stdout)
    preset = {"project-rbac": {"policy": yaml.safe_load(POLICIES.presets["kubermatic"].read_text())}}
    for good in (yaml.safe_load(EXAMPLE), {"reconcilers": RECONCILERS, "interval": 5}, {"reconcilers": preset}):
        jsonschema.validate(good, schema)
    for bad in (
        {"root-cas": None},
        {"root-ca": {"bundles": [{"name": "x"}]}},
        {"cert-merge": {"trustedNamespaces": "a"}},
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"reconcilers": bad}, schema)


def test_the_wheel_does_the_main_job_in_a_clean_environment_and_runs_a_plugin_that_pip_installs(cluster, reconcile, ca):
    def pip(*arguments):
        subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True, cwd=reconcile.folder)

    pip("wheel", "--no-deps", ROOT)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", reconcile.folder / "venv"], check=True)
    [wheel] = reconcile.folder.glob("kube_reconcile-*.whl")
    pip("--python", "venv/bin/python", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", wheel)
    reconcile.executable = reconcile.folder / "venv/bin/reconcile"

    assert list(yaml.safe_load_all(reconcile("manifests", "--crds").stdout)) == ALL_CRDS[:2]
    cluster.serve(*ALL_CRDS)
    cluster.namespace("kubermatic")
    apollo = cluster.create(project("apollo"))
    (reconcile.folder / "config.yaml").unlink()
    reconcile("init")
    assert "certmerges" in reconcile("manifests", "--helm-values").stdout
    reconcile.once()
    assert cluster.copies()["default"] == {"ca.crt": ca}
    assert cluster.fresh(apollo)["status"] == {"phase": "Active"}

    # The package of docs/plugins.md, beside the wheel.
    [metadata] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    reconcile.write("acme/pyproject.toml", metadata)
    reconcile.write("acme/deployer.py", (ROOT / "examples/deployer.py").read_text())
    pip("--python", "venv/bin/python", "install", "./acme")
    shutil.rmtree(reconcile.folder / "acme")
    assert list(reconcile.folder.glob("venv/lib/*/site-packages/reconcilers/py.typed"))
    cluster.track(ACCOUNT)
    cluster.namespace("shop", **{"acme.example/team": "shop"})
    reconcile.configure({"deployer": None})
    assert reconcile.once().changes == [("create", "done", "shop", "deployer")]
