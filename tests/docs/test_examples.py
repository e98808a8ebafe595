"""The pages show what the command really prints, and the files that are really in examples/."""

import base64
import re
from pathlib import Path

import pytest
import yaml

from reconcilers.model.objects import NAMESPACE, SECRET, Kind, new
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import wait_for
from tests.rig.fleets import argo

ROOT = Path(__file__).parents[2]


def test_the_tutorial(cluster, follow):
    for kind in (Kind("v1", "ServiceAccount"), Kind("apps/v1", "Deployment")):
        cluster.track(kind)
    follow("docs/tutorial.md")


@pytest.mark.parametrize(
    ("page", "section"),
    [("operating", "Renaming an instance"), ("operating", "Uninstalling"), ("day-two", "What is left over")],
)
def test_a_section_that_goes_on_from_the_tutorial(cluster, reconcile, follow, page, section):
    cluster.namespace("tutorial-shop")
    reconcile.once("--config", ROOT / "examples/tutorial/config.yaml")
    follow(f"docs/{page}.md", section)


def test_from_argo_cd_to_a_dry_run(cluster, seed, follow):
    cluster.namespace("argocd")
    entry = argo("eu", seed, {"env": "prod"}, name="eu-west")
    cluster.create(entry | {"metadata": entry["metadata"] | {"namespace": "argocd"}})
    follow("docs/fleets.md")


def test_explaining(follow):
    follow("docs/day-two.md", "Why is it so, or why is it not there?")


def test_namespaces_as_tenants(cluster, reconcile, follow):
    def may(group, verb, namespace):
        attributes = {"verb": verb, "group": "apps", "resource": "deployments", "namespace": namespace}
        return cluster.allows({"user": "ada", "groups": [group], "resourceAttributes": attributes})

    follow("docs/reconcilers/project-rbac.md", "Namespaces as tenants")
    wait_for(lambda: may("shop-developers", "create", "shop") and may("shop-viewers", "list", "shop"))
    assert not may("shop-viewers", "create", "shop")
    assert not may("shop-developers", "list", "default")

    cluster.patch(new(NAMESPACE, "shop"), {"metadata": {"labels": {"example.com/self-service": None}}})
    reconcile.once("--config", "examples/namespace-tenants/config.yaml")
    wait_for(lambda: not may("shop-developers", "create", "shop"))


def test_merging_certificates(cluster, reconcile, follow):
    crds = yaml.safe_load_all(reconcile("manifests", "--crds").stdout)
    cluster.serve(next(crd for crd in crds if crd["spec"]["names"]["kind"] == "CertMerge"))
    for name, namespace in (("www", "edge"), ("shop", "shop")):
        pair = issue(f"{name}.example.com", hosts=[f"{name}.example.com"])
        data = {"tls.crt": pair.certificate, "tls.key": pair.key}
        data = {key: base64.b64encode(pem.encode()).decode() for key, pem in data.items()}
        cluster.namespace(namespace)
        meta = {"labels": {"env": "prod"}}
        cluster.create(new(SECRET, f"{name}-tls", namespace, meta=meta, type="kubernetes.io/tls", data=data))
    follow("docs/reconcilers/cert-merge.md", also_varying={r"expires \S+, SHA-256 \w+": "<a new certificate's>"})


@pytest.mark.parametrize(
    "page",
    [
        "command",
        "from-trust-manager",
        "plugins",
        "reviewing",
        *(f"reconcilers/{name}" for name in ("root-ca", "mirror", "generate", "cluster-info", "ssh-key-owner")),
        "reconcilers/patch",
        "reconcilers/restart",
    ],
)
def test_an_example_that_needs_no_cluster(follow, page):
    follow(f"docs/{page}.md")


@pytest.mark.parametrize(
    ("page", "example"),
    [
        ("tutorial", "tutorial/config.yaml"),
        ("fleets", "argo-cd-fleet/config.yaml"),
        ("fleets", "environments/config.yaml"),
        ("within-namespaces", "one-team/config.yaml"),
        ("plugins", "deployer.py"),
        ("plugins", "test_deployer.py"),
        ("plugins", "plugin/config.yaml"),
        ("reconcilers/root-ca", "root-ca/config.yaml"),
        ("from-trust-manager", "from-trust-manager/config.yaml"),
        ("reconcilers/mirror", "from-reflector/config.yaml"),
        ("reconcilers/mirror", "mirror/config.yaml"),
        ("reconcilers/generate", "team-baseline/config.yaml"),
        ("reconcilers/generate", "team-baseline/team/quota.yaml"),
        ("from-kyverno", "from-kyverno/config.yaml"),
        ("from-kyverno", "from-kyverno/team-info.yaml"),
        ("reconcilers/patch", "patch/config.yaml"),
        ("reconcilers/patch", "patch/from-kyverno.yaml"),
        ("reconcilers/restart", "restart/config.yaml"),
        ("reconcilers/cert-merge", "cert-merge/config.yaml"),
        ("reconcilers/cert-merge", "cert-merge/gateway.yaml"),
        ("reconcilers/cluster-info", "cluster-info/config.yaml"),
        ("reconcilers/project-rbac", "namespace-tenants/policy.yaml"),
        ("reconcilers/ssh-key-owner", "ssh-key-owner/config.yaml"),
    ],
)
def test_a_page_shows_its_example_file_as_it_is(page, example):
    blocks = re.findall(r"^```\w+\n(.*?)^```$", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL | re.MULTILINE)
    assert (ROOT / "examples" / example).read_text() in blocks
