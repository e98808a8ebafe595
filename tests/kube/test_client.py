"""Tests the traps of lightkube and the API server that can destroy or disclose data, each against the real server."""

import asyncio
import traceback

import pytest

from reconcilers.kube.auth.kubeconfig import find_endpoint
from reconcilers.kube.auth.plugins import Logins
from reconcilers.kube.client import Client, WriteFailed
from reconcilers.kube.connection import Connection, Limits
from reconcilers.kube.faults import Cause
from reconcilers.kube.gate import Gate
from reconcilers.kube.kinds import resolve_offline, with_short_names
from reconcilers.model.objects import (
    BUILT_IN,
    CLUSTER_ROLE,
    CONFIG_MAP,
    NAMESPACE,
    SECRET,
    Kind,
    Ref,
    Resource,
    name_of,
    new,
)
from reconcilers.model.ownership import LAST_APPLIED
from reconcilers.model.problems import BadInput, ReadFailed, Stopped
from reconcilers.model.queries import Query
from tests.rig.objects import b64
from tests.rig.proxy import Answer, proxied

MAPS = BUILT_IN[CONFIG_MAP]
SECRETS = BUILT_IN[SECRET]


@pytest.fixture
def call(cluster, reconcile):
    """Calls one method of a new client."""

    async def run(method, arguments, dry_run):
        endpoint = find_endpoint(reconcile.folder / "kubeconfig", None)
        connection = Connection(endpoint, Limits(), lambda *_: None, Logins())

        async def connect():
            return connection

        try:
            return await getattr(Client("test", connect, Gate(dry_run=dry_run)), method)(*arguments)
        finally:
            await connection.aclose()

    return lambda method, *arguments, dry_run=False: asyncio.run(run(method, arguments, dry_run))


def version(obj):
    return obj["metadata"]["resourceVersion"]


def deletion(obj):
    return Ref.of(obj), obj["metadata"]["uid"], version(obj)


def test_a_dry_run_sends_no_write_of_any_sort(cluster, reconcile, call):
    obj = cluster.create(new(CONFIG_MAP, "a", "default"))
    reconcile.new_requests()
    for write in (
        ("create", MAPS, new(CONFIG_MAP, "b", "default")),
        ("validate", MAPS, new(CONFIG_MAP, "b", "default")),
        ("patch", MAPS, Ref.of(obj), version(obj), {"data": {"k": "v"}}),
        ("delete", MAPS, *deletion(obj)),
        ("replace", MAPS, obj),
    ):
        with pytest.raises(Stopped):
            call(*write, dry_run=True)
    assert reconcile.new_requests() == []


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "%2e%2e"])
def test_a_name_that_would_address_something_else_is_never_sent(cluster, reconcile, call, name):
    reconcile.new_requests()
    for ref in (Ref("v1", "ConfigMap", "default", name), Ref("v1", "ConfigMap", name, "a")):
        with pytest.raises(WriteFailed, match="not a valid name"):
            call("delete", MAPS, ref, "uid", "1")
        with pytest.raises(WriteFailed, match="not a valid name"):
            call("patch", MAPS, ref, "1", {})
        with pytest.raises(ReadFailed, match="not a valid name"):
            call("get", MAPS, ref.name, ref.namespace, False)
    assert reconcile.new_requests() == []


@pytest.mark.parametrize("name", ["x#y", "x?y", "x:y é"])
def test_an_odd_but_legal_name_addresses_its_own_object(cluster, call, name):
    roles = BUILT_IN[CLUSTER_ROLE]
    bystander = cluster.create(new(CLUSTER_ROLE, "x"))
    role = new(CLUSTER_ROLE, name)
    call("patch", roles, Ref.of(role), version(call("create", roles, role)), {"metadata": {"labels": {"a": "b"}}})
    role = call("get", roles, name, "", False)
    assert (name_of(role), role["metadata"]["labels"]) == (name, {"a": "b"})
    call("delete", roles, *deletion(role))
    assert (cluster.fresh(role), cluster.fresh(bystander)) == (None, bystander)


def test_writes_carry_the_listed_version_and_uid(cluster, call):
    listed = cluster.create(new(CONFIG_MAP, "a", "default"))
    edited = cluster.patch(listed, {"data": {"k": "theirs"}})
    for write in (
        ("patch", MAPS, Ref.of(listed), version(listed), {"data": {"k": "ours"}}),
        ("delete", MAPS, *deletion(listed)),
        ("delete", MAPS, Ref.of(listed), "another-uid", version(edited)),
        ("create", MAPS, new(CONFIG_MAP, "a", "default")),
    ):
        with pytest.raises(WriteFailed) as failure:
            call(*write)
        assert failure.value.cause is Cause.STALE
    with pytest.raises(WriteFailed, match="resourceVersion"):
        call("patch", MAPS, Ref.of(listed), "", {"data": {"k": "ours"}})
    assert cluster.fresh(listed) == edited


def test_the_422_that_quotes_a_secret_does_not_get_out(cluster, call):
    value = b64("a canary in a Secret")
    secret = cluster.create(new(SECRET, "s", "default", data={"k": value}))
    patch = {"data": {"other": "not base64!"}}
    headers = {"Content-Type": "application/merge-patch+json"}
    assert value in cluster.http.patch(cluster.url_of(secret), json=patch, headers=headers).text
    with pytest.raises(WriteFailed, match="422") as failure:
        call("patch", SECRETS, Ref.of(secret), version(secret), patch)
    error = failure.value
    while error:
        assert value not in "".join(traceback.format_exception(error)) + repr(vars(error))
        error = error.__context__


def test_a_write_gets_no_values_echoed_back(cluster, reconcile, call):
    value = b64("a canary in a Secret")
    with proxied(reconcile, cluster) as proxy:
        made = new(SECRET, "s", "default", data={"k": value})
        created = call("create", SECRETS, made)
        patched = call("patch", SECRETS, Ref.of(made), version(created), {"data": {"other": value}})
    assert [value.encode() in answer.body for answer in proxy.answers] == [False, False]
    live = cluster.fresh(made)
    assert (live["data"], version(live)) == ({"k": value, "other": value}, version(patched))
    assert {entry["manager"] for entry in live["metadata"]["managedFields"]} == {"reconcile"}


@pytest.mark.parametrize("body", [b"", b'"ok"', b"[1]", b"null", b"{}"])
def test_a_success_that_is_no_object_is_a_failure(cluster, reconcile, call, body):
    with proxied(reconcile, cluster, lambda request: Answer(200, body)):
        with pytest.raises(ReadFailed, match="not a Kubernetes API server's"):
            call("get", MAPS, "a", "default", False)
        with pytest.raises(WriteFailed, match="not a Kubernetes API server's"):
            call("create", MAPS, new(CONFIG_MAP, "a", "default"))


def test_copies_of_a_secret_in_annotations_are_dropped_on_arrival(cluster, call):
    annotations = {LAST_APPLIED: "canary", "other": "kept"}
    cluster.create(new(SECRET, "s", "default", meta={"annotations": annotations}, data={"k": b64("v")}))
    [whole] = call("list", SECRETS, Query()).objects
    assert whole["metadata"]["annotations"] == {"other": "kept"}
    [slim] = call("list", SECRETS, Query(metadata_only=True)).objects
    assert "data" not in slim
    assert slim["metadata"]["annotations"] == {}
    assert slim["kind"] == "Secret"


def test_the_contexts_namespace_never_narrows_a_list(cluster, reconcile, call):
    config = reconcile.log_in()
    config["contexts"][0]["context"]["namespace"] = "kube-public"
    reconcile.write("kubeconfig", config)
    cluster.create_all(new(CONFIG_MAP, "a", name, meta={"labels": {"x": name}}) for name in ("default", "kube-public"))
    assert len(call("list", MAPS, Query(fields="metadata.name=a")).objects) == 2
    assert len(call("list", MAPS, Query(namespace="default", labels="x")).objects) == 1
    assert call("list", MAPS, Query(labels="x notin (default,kube-public),x", metadata_only=True)).objects == []
    assert len(call("list", BUILT_IN[NAMESPACE], Query()).objects) == 4


def test_plural_scope_and_status_come_from_discovery(call):
    ingress = Kind("networking.k8s.io/v1", "Ingress")
    ingress_class = Kind("networking.k8s.io/v1", "IngressClass")
    served = {resource.kind: resource for resource in call("resources", "networking.k8s.io/v1")}
    assert served[ingress] == Resource(ingress, "ingresses", namespaced=True, has_status=True, aliases=("ing",))
    assert served[ingress_class] == Resource(ingress_class, "ingressclasses", namespaced=False, has_status=False)
    assert call("resources", "absent.example/v1") == []


def test_what_is_known_with_no_cluster_agrees_with_discovery(cluster, call):
    groups = cluster.http.get("/apis").json()["groups"]
    api_versions = {"v1", *(group["preferredVersion"]["groupVersion"] for group in groups)}
    served = []
    for api_version in api_versions:
        is_of_kubernetes = "." not in api_version or ".k8s.io/" in api_version
        if is_of_kubernetes:
            served += call("resources", api_version)
    assert len(served) > 50
    assert set(BUILT_IN.values()) <= {resource._replace(aliases=()) for resource in served}
    offline = resolve_offline(resource.kind for resource in served)
    for resource in served:
        assert set(with_short_names(resource._replace(aliases=())).aliases) <= set(resource.aliases)
        known = offline[resource.kind]
        assert (known.kind, known.plural, known.namespaced) == (resource.kind, resource.plural, resource.namespaced)
    for unknown in (
        "v1/Teapot",
        "apps/v1/DeploymentStatus",
        "apps.k8s.io/v1/Deployment",
        "v1/ClassVar",
        "a.example/v1/Pod",
    ):
        with pytest.raises(BadInput, match="plural"):
            resolve_offline([Kind.parse(unknown)])


def test_a_delete_leaves_no_dependents_behind(cluster, call):
    """By default the server orphans a Job's pods, and marks that with a finalizer."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}
    job = cluster.create(new(Kind("batch/v1", "Job"), "a", "default", spec={"template": {"spec": pod}}))
    call("delete", Resource(Kind("batch/v1", "Job"), "jobs", True), *deletion(job))
    assert cluster.fresh(job) is None


def test_qps_spaces_requests_out(reconcile, cluster):
    connection = Connection(find_endpoint(reconcile.folder / "kubeconfig", None), Limits(qps=0.001), None, None)
    assert [round(connection.delay(), -2) for _ in range(3)] == [0, 1000, 2000]
