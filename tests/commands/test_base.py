"""A preview on files: `--base`, and the stand-ins for Secrets that the files lack."""

import shutil
from pathlib import Path

import pytest
import yaml

from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, SECRET, new
from reconcilers.sandbox.pki import issue
from tests.rig.command import root_ca
from tests.rig.memory import CA
from tests.rig.objects import b64

EXAMPLES = Path(__file__).parents[2] / "examples"
BASE = ("--base", "../base/config.yaml")
TEAMS = ("blog", "mail", "shop", "wiki")
NAMESPACES = [new(NAMESPACE, "pki"), *(new(NAMESPACE, name, meta={"labels": {"team": name}}) for name in TEAMS)]
SHOP = {"include": ["shop"]}
ISSUER = {"namespace": "pki", "name": "issuer"}


@pytest.fixture(autouse=True)
def checkout(reconcile):
    reconcile.folder /= "checkout"
    reconcile.write("ca.pem", CA)
    sample(reconcile, *NAMESPACES)


def sample(reconcile, *objects):
    reconcile.write("samples.yaml", yaml.safe_dump_all(objects))


def merge(reconcile, reconcilers, **settings):
    """Makes this configuration the base, with the files as they are now."""
    reconcile.configure(reconcilers, **settings)
    shutil.copytree(reconcile.folder, reconcile.folder.parent / "base")


def preview(reconcile, *arguments, code=0):
    return reconcile.dry_run("--from", "samples.yaml", *arguments, code=code)


def mirror(*rules):
    return {"mirror": {"rules": [{"secret": ISSUER, "namespaces": SHOP} | rule for rule in rules]}}


def bundle_of(**source):
    return root_ca(sources=[{"secret": source}], namespaces=SHOP)


def generate(reconcile, template, **rule):
    reconcile.write("template.yaml", template)
    kinds = [f"{template['apiVersion']}/{template['kind']}"]
    rule = {"name": "team", "namespaces": {"selector": "team"}, "templates": ["template.yaml"]} | rule
    return {"generate": {"kinds": kinds, "rules": [rule]}}


@pytest.mark.parametrize("example", sorted(path.parent.name for path in EXAMPLES.glob("*/cluster.yaml")))
def test_an_example_that_is_its_own_base_shows_no_change(reconcile, example):
    reconcile.folder = EXAMPLES / example
    flags = ("--from", "cluster.yaml", "--plugin", "../deployer.py")
    assert reconcile.dry_run(*flags, "--base", "config.yaml", code=None).changes == []


def test_the_diff_is_what_the_edit_does_to_a_real_cluster(cluster, reconcile):
    cluster.create_all(NAMESPACES)
    reconcile.log_in()
    reconcile.write("samples.yaml", cluster.plane.kubectl("get", "namespaces", "-o", "yaml"))
    before = new(CONFIG_MAP, "info", data={"team": "${{ source.metadata.name }}", "old": "1"})
    merge(reconcile, root_ca(namespaces={"exclude": ["blog"]}) | generate(reconcile, before))
    reconcile.once()

    after = new(CONFIG_MAP, "info", data={"team": "${{ source.metadata.name }}", "new": "2"})
    reconcile.write("ca.pem", CA + issue("Next").certificate)
    reconcile.configure(root_ca(namespaces={"exclude": ["wiki"]}) | generate(reconcile, after))
    *live, _to_apply, summary = reconcile("--dry-run").stdout.splitlines()
    offline = reconcile("--dry-run", "--from", "samples.yaml", *BASE)
    assert offline.requests == []
    assert offline.stdout.splitlines()[-1] == summary
    assert offline.stdout.startswith("\n".join(live))
    assert summary == "Dry run: 1 to create, 11 to update, 1 to delete, 0 unchanged."


def test_the_base_is_settled_whole_whatever_the_flags_choose(reconcile):
    merge(reconcile, root_ca() | generate(reconcile, new(NAMESPACE, "${{ source.metadata.name }}-stage")))
    result = reconcile("--check", "--from", "samples.yaml", *BASE, "--only", "root-ca", "-o", "json")
    assert result.report["summary"]["unchanged"] == 9


def test_the_guard_gives_its_verdict(reconcile):
    merge(reconcile, root_ca(namespaces={"selector": "team"}))
    reconcile.configure(root_ca(namespaces={"selector": "teem"}))
    result = preview(reconcile, *BASE, code=1)
    assert result.changes == [("delete", "held", name, "company-ca") for name in TEAMS]
    assert result.reasons == ["TooManyDeletes"]


def test_only_the_present_problems_are_reported(reconcile):
    merge(reconcile, root_ca(sources=[{"file": "absent.pem"}]))
    assert "BadSource" in preview(reconcile, *BASE, code=1).reasons
    reconcile.configure(root_ca())
    result = preview(reconcile, *BASE)
    assert len(result.changes) == 5
    assert "BadSource" not in result.reasons
    assert "the diff lacks what the base could not make from the files: BadSource" in result.stderr


def test_a_paused_object_stays_as_the_files_have_it(reconcile):
    marks = {"labels": {"app.kubernetes.io/managed-by": "reconcile", "reconcile/owner": "default.root-ca"}}
    paused = new(CONFIG_MAP, "company-ca", "shop", meta=marks | {"annotations": {"reconcile/paused": "true"}})
    sample(reconcile, *NAMESPACES, paused)
    merge(reconcile, root_ca())
    assert preview(reconcile, *BASE).changes == [("update", "held", "shop", "company-ca")]


def test_the_only_cluster_is_the_same_one_once_it_has_a_name(reconcile):
    merge(reconcile, root_ca(namespaces=SHOP))
    reconcile.configure(root_ca(namespaces=SHOP), clusters={"master": {}, "eu": {"context": "eu"}})
    report = preview(reconcile, *BASE, "--from", "eu=samples.yaml").report
    assert [change["cluster"] for change in report["changes"]] == ["eu"]


@pytest.mark.parametrize(("context", "changes"), [("staging", 0), ("prod", 1)])
def test_a_home_cluster_with_another_name_is_the_same_one_only_with_the_same_entry(reconcile, context, changes):
    merge(reconcile, root_ca(namespaces=SHOP), clusters={"staging": {"context": "staging"}})
    reconcile.configure(root_ca(namespaces=SHOP), clusters={"prod": {"context": context}})
    assert len(preview(reconcile, *BASE).changes) == changes


def test_the_base_may_have_clusters_and_reconcilers_that_are_gone(reconcile):
    merge(reconcile, root_ca() | mirror({}), clusters={"master": {}, "eu": {"context": "eu"}})
    reconcile.configure(root_ca(), clusters={"master": {}})
    assert preview(reconcile, *BASE).changes == []


def test_a_discovered_cluster_has_its_base_too_and_files_may_come_from_stdin(reconcile):
    merge(reconcile, root_ca(), discover=[{"argoCD": {"namespace": "argocd"}}])
    samples = (reconcile.folder / "samples.yaml").read_text()
    result = reconcile("--check", "--from", "eu=-", *BASE, "-o", "json", stdin=samples)
    assert result.report["summary"]["unchanged"] == 5
    assert "every selector of clusters is taken to match eu" in result.stderr


def test_a_base_that_never_settles_ends_with_a_warning(reconcile):
    reconcile.write("plugin.py", PLUGIN_THAT_WAVERS)
    merge(reconcile, {"waver": None})
    result = preview(reconcile, *BASE, "--plugin", "plugin.py")
    assert result.reasons == ["NotSettled"]
    assert result.changes == [("update", "planned", "shop", "random")]


PLUGIN_THAT_WAVERS = """
import uuid
from reconcilers.api import Reconciler, Want

class Waver(Reconciler):
    key = "waver"
    manages = ["v1/ConfigMap"]

    async def reconcile(self, view):
        metadata = {"name": "random", "namespace": "shop"}
        yield Want({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": str(uuid.uuid4())}})
"""


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        pytest.param(["--dry-run", *BASE], "--from", id="no files"),
        pytest.param([*BASE], "--from", id="the loop"),
        pytest.param(
            ["--dry-run", "--from", "samples.yaml", "--base", "absent.yaml"], "--base: absent.yaml", id="none"
        ),
        pytest.param(["--dry-run", "--from", "samples.yaml", "--base", "ca.pem"], "--base: ca.pem", id="not one"),
        pytest.param(["--dry-run", "--from", "samples.yaml", *BASE, "--expect-plan", "a"], "fingerprint", id="a plan"),
        pytest.param(
            ["--check", "--from", "samples.yaml", *BASE, "--report", "text=../base/ca.pem"], "ca.pem", id="over"
        ),
    ],
)
def test_what_cannot_be_meant_is_refused(reconcile, arguments, named):
    merge(reconcile, root_ca())
    assert named in reconcile(*arguments, code=2).stderr


@pytest.mark.parametrize(("reconcilers", "flags"), [(root_ca(), BASE), (mirror({}), ()), (bundle_of(**ISSUER), ())])
def test_a_preview_approves_nothing(reconcile, reconcilers, flags):
    merge(reconcile, {})
    reconcile.configure(reconcilers)
    result = reconcile("--dry-run", "--from", "samples.yaml", *flags, "--report", "json=plan.json")
    assert "+ create" in result.stdout
    assert "--expect-plan" not in result.stdout
    assert "no fingerprint" in reconcile("--once", "--reviewed", "plan.json", code=2).stderr


def test_a_stand_in_has_one_warning(reconcile):
    reconcile.configure(mirror({}))
    [problem] = preview(reconcile).report["problems"]
    assert "stand-in for Secret pki/issuer" in problem["message"]


def test_files_that_have_a_secret_are_believed(reconcile):
    sample(reconcile, *NAMESPACES, new(SECRET, "other", "pki", data={"a": b64("made up")}))
    reconcile.configure(mirror({}) | bundle_of(**ISSUER))
    result = preview(reconcile, code=1)
    assert result.reasons.count("BadSource") == 2
    assert result.report["plan"]


def test_a_source_on_another_cluster_goes_by_that_clusters_files(reconcile):
    reconcile.write("eu.yaml", yaml.safe_dump_all([*NAMESPACES, new(SECRET, "other", "pki")]))
    pinned = ISSUER | {"cluster": "master"}
    reconcile.configure(
        mirror({"secret": pinned}) | bundle_of(**pinned), clusters={"master": {}, "eu": {"context": "a"}}
    )
    assert len(preview(reconcile, "--from", "eu=eu.yaml", "--cluster", "eu").changes) == 2


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        pytest.param(mirror({}), mirror({}, {"name": "ca", "keys": {"a": "b"}}), ["ca"], id="a second rule"),
        pytest.param(mirror({}), mirror({}) | bundle_of(**ISSUER), ["company-ca"], id="a bundle of the same source"),
        pytest.param(mirror({"keys": {"a": "c"}}), mirror({"keys": {"b": "c"}}), ["issuer"], id="another key to copy"),
        pytest.param(bundle_of(**ISSUER), bundle_of(**ISSUER, key="tls.crt"), ["company-ca"], id="another key"),
        pytest.param(bundle_of(**ISSUER), bundle_of(**ISSUER, cluster="default"), [], id="its own cluster by name"),
        pytest.param(
            bundle_of(namespace="pki", selector="a=1,b=2"),
            bundle_of(namespace="pki", selector="b in (2), a == 1"),
            [],
            id="a selector in other words",
        ),
        pytest.param(
            bundle_of(namespace="pki", selector="a=1"),
            bundle_of(namespace="pki", selector="a=2"),
            ["company-ca"],
            id="another selector",
        ),
    ],
)
def test_a_stand_in_changes_only_with_its_source(reconcile, before, after, changed):
    merge(reconcile, before)
    reconcile.configure(after)
    assert [name for *_, name in preview(reconcile, *BASE).changes] == changed


def test_a_bundle_may_read_a_copy_that_mirror_makes_of_a_stand_in(reconcile):
    merge(reconcile, mirror({}) | bundle_of(namespace="shop", name="issuer"))
    assert preview(reconcile, *BASE).changes == []


def test_a_made_up_root_names_even_a_long_source(reconcile):
    reconcile.configure(bundle_of(namespace="pki", name="a" * 100))
    [change] = preview(reconcile).report["changes"]
    assert f"pki/{'a' * 100}" in change["notes"][0]
