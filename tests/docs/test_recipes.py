"""The scripts that the manual gives to paste, run as CI services run them."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from reconcilers.model.objects import CONFIG_MAP, SECRET, Kind, data_value, new
from reconcilers.sandbox.programs import program
from tests.rig.command import root_ca

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def bash(reconcile, script, **variables):
    path = f"{reconcile.executable.parent}:{program('kubectl').parent}:{reconcile.env['PATH']}"
    options = {"cwd": reconcile.folder, "env": reconcile.env | {"PATH": path} | variables, "timeout": 120}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def github():
    workflow = yaml.safe_load(blocks("ci.md", "yaml")[0])
    steps = {name: [step.get("run", "") for step in job["steps"]] for name, job in workflow["jobs"].items()}
    return {name: "\n".join(s for s in runs if not s.startswith("pipx")) for name, runs in steps.items()}, workflow[
        "env"
    ]


def gitlab():
    pipeline = yaml.safe_load(blocks("ci.md", "yaml")[1])
    return {name: "\n".join(pipeline[name]["script"]) for name in ("preview", "plan", "apply")}, pipeline["variables"]


@pytest.mark.parametrize(("service", "comment"), [(github, "summary"), (gitlab, "plan.md")])
def test_a_pipeline_delivers_past_a_conflict_and_a_new_namespace(cluster, reconcile, ca, service, comment):
    scripts, variables = service()
    kubeconfig = (reconcile.folder / "kubeconfig").read_text()
    variables |= {"CONTENT": kubeconfig, "RUNNER_TEMP": str(reconcile.folder), "GITHUB_STEP_SUMMARY": "summary"}
    cluster.create(new(CONFIG_MAP, "company-ca", "default"))
    bash(reconcile, blocks("ci.md", "sh")[0])
    bash(reconcile, scripts["preview"], **variables, KUBECONFIG="absent")
    bash(reconcile, scripts["plan"], **variables)
    assert "Conflict" in (reconcile.folder / comment).read_text()
    cluster.namespace("late")
    bash(reconcile, scripts["apply"], **variables)
    assert {name for name, data in cluster.copies().items() if data} == {
        "kube-node-lease",
        "kube-public",
        "kube-system",
    }


def test_the_recipe_for_a_remote_cluster_gives_the_pod_a_lasting_credential(cluster, seed, reconcile, ca):
    key = f"--service-account-private-key-file={seed.plane.folder}/accounts.pem"
    seed.plane.start_controllers("serviceaccount-token-controller", flags=[key])
    seed.track(Kind("v1", "ServiceAccount"))
    cluster.namespace("ops")
    reconcile.write("kubeconfig", (reconcile.folder / "kubeconfig").read_text().replace(": seed\n", ": eu\n"))
    clusters = {"master": {"context": "master"}, "eu": {"context": "eu"}}
    reconcile.configure(root_ca(), instance="blue", clusters=clusters)
    [recipe] = (block for block in blocks("operating.md", "sh") if "--cluster eu" in block)
    bash(reconcile, recipe.replace("name=reconcile ", "name=reconcile-blue "))

    packed = next(obj for obj in yaml.safe_load_all(reconcile("manifests", "-n", "ops").stdout) if "data" in obj)
    for name, text in packed["data"].items():
        reconcile.write(name, text)
    reconcile.once()
    [user] = yaml.safe_load(data_value(cluster.get(SECRET, "reconcile-blue-kubeconfig-eu", "ops"), "kubeconfig"))[
        "users"
    ]
    assert (user["user"]["token"].encode(), len(seed.copies())) == (
        data_value(seed.get(SECRET, "reconcile-blue-token", "ops"), "token"),
        5,
    )
