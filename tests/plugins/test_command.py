"""Plugins as a user runs them."""

import json

import yaml

from reconcilers.model.objects import ROLE_BINDING, SECRET, new
from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.objects import b64
from tests.rig.plugins import BODY, HEAD

PLUGIN = ("--plugin", "mine.py")
CANARY = "canary-4f1c9e"
EVERYTHING = """
    reads = [Secret]
    manages = [Secret, "rbac.authorization.k8s.io/v1/RoleBinding"]
    patches = [Namespace]
    crash: bool = False

    async def reconcile(self, view):
        print("a word to the author")
        token = await view.get(Secret, "token", "default")
        if self.crash:
            raise KeyError(token["data"]["word"])
        for namespace in await view.list(Namespace, labels="team"):
            if not namespace["metadata"]["labels"]["team"]:
                yield error("BadTeam", "it has no name", namespace)
                continue
            metadata = {"name": "team", "namespace": namespace["metadata"]["name"]}
            copy = token | {"metadata": token["metadata"] | metadata}
            role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "edit"}
            binding = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": metadata}
            yield Want(copy, source=namespace)
            yield Want(binding | {"roleRef": role, "subjects": [{"kind": "Group", "name": "a"}]}, source=namespace)
            ready = {"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}
            fields = {"metadata": {"labels": {"ready": "yes"}}, "status": {"conditions": [ready]}}
            yield Patch(namespace, fields, after=[copy])
"""


def test_a_life_with_the_generated_rights_from_review_to_removal(cluster, reconcile, ca):
    cluster.create(
        new(SECRET, "token", "default", meta={"annotations": {"original": CANARY}}, data={"word": b64(CANARY)})
    )
    shop, blog = (cluster.namespace(name, team=name) for name in ("shop", "blog"))
    reconcile.write("mine.py", HEAD + EVERYTHING)
    reconcile.configure({"mine": None})
    manifests = reconcile("manifests", *PLUGIN)
    objects = {obj["kind"]: obj for obj in yaml.safe_load_all(manifests.stdout)}
    assert objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"][2:4] == [
        "--plugin",
        "/plugins/mine.py",
    ]
    assert "async def" not in manifests.stdout
    assert "the image must hold /plugins/mine.py" in manifests.stderr
    cluster.grant(*objects["ClusterRole"]["rules"])
    reconcile.log_in("limited")

    review = reconcile("--dry-run", "-vv", "--report", "json=plan.json", *PLUGIN)
    applied = reconcile.once("--reviewed", "plan.json", *PLUGIN)
    assert (len(applied.changes), applied.reasons, "a word to the author" in applied.stderr) == (6, [], True)
    assert cluster.get(SECRET, "team", "shop")["data"] == {"word": b64(CANARY)}
    assert cluster.fresh(shop)["status"]["conditions"][0]["type"] == "Ready"
    assert reconcile.once(*PLUGIN).writes == []

    cluster.patch(shop, {"metadata": {"labels": {"team": ""}}})
    cluster.patch(blog, {"metadata": {"labels": {"team": None}}})
    allowed = reconcile.once("--allow", "BadTeam", *PLUGIN)
    assert (allowed.changes, allowed.reasons) == ([("delete", "done", "blog", "team")] * 2, ["BadTeam"])
    explained = reconcile("explain", "secret/team", "-n", "shop", *PLUGIN).stdout
    assert "held" in explained
    assert "it has no name" in explained

    reconcile.log_in()
    reconcile.configure({"mine": {"crash": True}} | root_ca())
    crashed = reconcile.once("-vv", *PLUGIN, code=1)
    assert (crashed.reasons, "shop" in cluster.copies()) == (["InternalError"], True)
    assert "KeyError at mine.py:16" in crashed.stdout
    assert not any(b64(CANARY) in run.output or CANARY in run.output for run in (review, applied, crashed))

    reconcile.configure(root_ca())
    assert "did you mean mine?" in reconcile("prune", "--only", "mien", code=2).stderr
    reconcile("prune", "--yes", "--only", "mine")
    assert (cluster.get(SECRET, "team", "shop"), cluster.get(ROLE_BINDING, "team", "shop")) == (None, None)


def test_what_a_plugin_has_read_is_no_leftover_and_its_prints_stay_out_of_the_loops_reports(cluster, reconcile, ca):
    reconcile.once()
    reader = """
    reads = [ConfigMap]

    async def reconcile(self, view):
        print("a word to the author")
        yield warning("Read", str(bool(await view.get(ConfigMap, "company-ca", "default"))))
"""
    reconcile.write("mine.py", HEAD + reader)
    reconcile.configure({"mine": None})
    reconcile("prune", "--yes", "--only", "root-ca", *PLUGIN)
    assert list(cluster.copies()) == ["default"]
    with reconcile.started("-o", "json", *PLUGIN):
        assert wait_for(reconcile.runs)[0]["problems"][0]["message"] == "True"


def test_an_exit_in_a_task_and_a_value_that_never_settles_are_errors(cluster, reconcile):
    body = """
    manages = [Secret]

    async def reconcile(self, view):
        import secrets
        metadata = {"name": "db", "namespace": "default"}
        data = {"a": secrets.token_hex()}
        yield Want({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})

class Leaving(Reconciler):
    key = "leaving"

    async def reconcile(self, view):
        import asyncio, sys
        async def helper():
            sys.exit("canary-4f1c9e")
        yield await asyncio.gather(helper())
"""
    reconcile.write("mine.py", HEAD + body)
    reconcile.configure({"mine": None, "leaving": None})
    result = reconcile.once(*PLUGIN, code=1)
    assert (result.reasons, CANARY in result.output) == (["InternalError", "NotSettled"], False)


def install(reconcile, offers):
    reconcile.write("site/acme-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    reconcile.write("site/acme-1.dist-info/entry_points.txt", f"[reconcile.reconcilers]\n{offers}\n")
    reconcile.write("site/acme.py", HEAD + BODY)
    reconcile.write("site/faulty.py", "\nimport no_such_module")
    reconcile.env["PYTHONPATH"] = str(reconcile.folder / "site")


def test_an_installed_plugin_is_imported_only_if_it_is_named(reconcile):
    install(reconcile, "mine = acme:Mine\nbroken = faulty:Broken\nrenamed = acme:Mine\nmirror = acme:Mine")
    reconcile.configure({"mine": None})
    assert "the packages that offer mine" in reconcile("manifests").stderr
    for key, cause in (("broken", "faulty.py:2"), ("renamed", "its key is mine"), ("mirror", "taken by a built-in")):
        reconcile.configure({key: None})
        assert cause in reconcile("manifests", code=2).stderr
    install(reconcile, "mine = acme:Mine")
    assert "mine" in json.loads(reconcile("schema").stdout)["properties"]["reconcilers"]["properties"]


def test_a_custom_kind_that_is_text_works_with_no_cluster(reconcile):
    body = """
    reads = ["acme.example/v1/Policy"]
    manages = ["acme.example/v1/Box", ConfigMap]

    async def reconcile(self, view):
        for policy in await view.list("acme.example/v1/Policy"):
            yield Want({"apiVersion": "acme.example/v1", "kind": "Box", "metadata": {"name": "b"}}, source=policy)
"""
    reconcile.write("mine.py", HEAD + body)
    reconcile.configure({"mine": None})
    manifests = reconcile("manifests", *PLUGIN)
    assert "- boxes" in manifests.stdout
    assert "taken to be policies" in manifests.stderr
    reconcile.write("dump.yaml", {"apiVersion": "acme.example/v1", "kind": "Policy", "metadata": {"name": "p"}})
    assert reconcile.dry_run("--from", "dump.yaml", *PLUGIN).changes == [("create", "planned", None, "b")]
    assert (
        "would be overwritten"
        in reconcile("--check", "--report", "json=mine.py", "--from", "dump.yaml", *PLUGIN, code=2).stderr
    )
