"""The scripts that the manual gives to paste, run as CI services run them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, SECRET, Kind, data_value, new
from tests.rig.command import root_ca
from tests.rig.memory import CA
from tests.rig.objects import ACCOUNT
from tests.rig.pods import pod_of
from tests.rig.shipping import make_values, path_with_tools, tool

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def bash(reconcile, script, code=0, **variables):
    env = reconcile.env | {"PATH": path_with_tools(reconcile)} | variables
    command = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, cwd=reconcile.folder, env=env, timeout=120)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


APPLYING, SHIPPING, GITLAB = blocks("ci.md", "yaml")
COMMIT = "git add . && git -c user.name=Ada -c user.email=ada@example.com commit --quiet --allow-empty -m edit"


def script_of(recipe, job):
    """Gives all that a job runs, but for installing the command."""
    if recipe is GITLAB:
        return "\n".join(yaml.safe_load(recipe)[job]["script"])
    scripts = (step.get("run", "") for step in yaml.safe_load(recipe)["jobs"][job]["steps"])
    return "\n".join(script for script in scripts if not script.startswith("pipx"))


def variables_of_a_runner(reconcile):
    kubeconfig = (reconcile.folder / "kubeconfig").read_text()
    return {"CONTENT": kubeconfig, "RUNNER_TEMP": str(reconcile.folder), "GITHUB_STEP_SUMMARY": "summary"}


@pytest.mark.parametrize("workflow", [APPLYING, SHIPPING], ids=["applying", "shipping"])
def test_a_workflow_passes_actionlint_and_has_what_githubs_defaults_lack(reconcile, workflow):
    reconcile.write("workflow.yaml", workflow)
    tool(reconcile, "actionlint", "workflow.yaml")
    parsed = yaml.safe_load(workflow)
    assert parsed["defaults"]["run"]["shell"] == "bash"  # for pipefail
    assert parsed["jobs"]["preview"]["steps"][0]["with"]["fetch-depth"] == 0  # for origin/main
    assert "secrets." not in str(parsed["jobs"]["preview"])


@pytest.mark.parametrize("recipe", [APPLYING, SHIPPING, GITLAB], ids=["applying", "shipping", "GitLab"])
@pytest.mark.parametrize(
    ("base", "edited", "code", "shown"),
    [
        pytest.param(root_ca(namespaces={"include": ["a"]}), root_ca(), 0, "1 unchanged", id="an edit"),
        pytest.param({"root-ka": None}, root_ca(), 0, "previewed without one", id="a broken base"),
        pytest.param(root_ca(), root_ca(sources=[{"file": "absent.pem"}]), 1, "BadSource", id="an error"),
        pytest.param(root_ca(), {"root-ka": None}, 2, "does not load", id="a broken edit"),
    ],
)
def test_a_pull_request_is_previewed_against_its_base(reconcile, recipe, base, edited, code, shown):
    reconcile.folder /= "checkout"
    reconcile.write("ca.pem", CA)
    reconcile.write("samples/all.yaml", yaml.safe_dump_all([new(NAMESPACE, "a"), new(NAMESPACE, "b")]))
    summary = reconcile.write("summary", "")
    reconcile.configure(base)
    bash(reconcile, f"git init --quiet && {COMMIT} && git update-ref refs/remotes/origin/main HEAD")
    reconcile.configure(edited)
    bash(reconcile, COMMIT)
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "origin/main", "TMPDIR": str(reconcile.folder.parent)}
    log = bash(reconcile, script_of(recipe, "preview"), code, GITHUB_STEP_SUMMARY="summary", **variables)
    assert shown in (log if recipe is GITLAB else summary.read_text())


@pytest.mark.parametrize(("recipe", "comment"), [(APPLYING, "summary"), (GITLAB, "plan.md")], ids=["GitHub", "GitLab"])
def test_a_pipeline_delivers_past_a_conflict_and_a_new_namespace(cluster, reconcile, ca, recipe, comment):
    variables = variables_of_a_runner(reconcile) | yaml.safe_load(recipe).get("variables", {})
    cluster.create(new(CONFIG_MAP, "company-ca", "default"))
    bash(reconcile, script_of(recipe, "plan"), **variables)
    assert "Conflict" in (reconcile.folder / comment).read_text()
    cluster.namespace("late")
    bash(reconcile, script_of(recipe, "apply"), **variables)
    served = {name for name, data in cluster.copies().items() if data}
    assert served == {"kube-node-lease", "kube-public", "kube-system"}


def test_the_samples_that_the_page_dumps_serve_for_a_preview(cluster, reconcile, ca):
    bash(reconcile, blocks("ci.md", "sh")[0])
    assert len(reconcile.dry_run("--from", "samples/").changes) == 4


def test_a_pipeline_ships_the_configuration_and_applies_nothing_itself(cluster, reconcile, ca):
    deployments = Kind("apps/v1", "Deployment")
    for kind in (ACCOUNT, deployments):
        cluster.track(kind)
    cluster.namespace("ops")
    shutil.copytree(DOCS.parent / "deploy", reconcile.folder / "upstream/deploy")
    commit = bash(reconcile, f"cd upstream && git init --quiet && {COMMIT} && git rev-parse HEAD").strip()
    reconcile.write("overrides.yaml", {"image": {"repository": "example.com/app", "tag": "v1"}})
    bash(reconcile, script_of(SHIPPING, "ship"), **variables_of_a_runner(reconcile), URL="upstream", COMMIT=commit)
    [container] = pod_of([cluster.get(deployments, "reconcile", "ops")])["containers"]
    assert container["image"] == "example.com/app:v1"
    assert ca in cluster.get(CONFIG_MAP, "reconcile", "ops")["data"].values()
    assert cluster.copies() == {}


def test_the_check_of_committed_values_fails_once_they_are_out_of_date(reconcile, ca):
    [check] = (block for block in blocks("installing.md", "sh") if "| diff" in block)
    make_values(reconcile)
    bash(reconcile, check)
    reconcile.write("ca.pem", CA)
    bash(reconcile, check, code=1)


def test_the_recipe_for_a_remote_cluster_gives_the_pod_a_lasting_credential(cluster, seed, reconcile, ca):
    key = f"--service-account-private-key-file={seed.plane.folder}/accounts.pem"
    seed.plane.start_controllers("serviceaccount-token-controller", flags=[key])
    seed.track(Kind("v1", "ServiceAccount"))
    cluster.namespace("ops")
    reconcile.write("kubeconfig", (reconcile.folder / "kubeconfig").read_text().replace(": seed\n", ": eu\n"))
    clusters = {"master": {"context": "master"}, "eu": {"context": "eu"}}
    reconcile.configure(root_ca(), instance="blue", clusters=clusters)
    [recipe] = (block for block in blocks("installing.md", "sh") if "--cluster eu" in block)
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
