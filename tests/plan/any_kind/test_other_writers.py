"""What backup tools, injectors, other API versions and hand edits do to an object, on the real server."""

import pytest

from reconcilers.model.objects import CONFIG_MAP, Kind, new
from reconcilers.plan.any_kind.comparison import Comparison
from reconcilers.plan.any_kind.content import Content
from reconcilers.plan.any_kind.record import Record
from tests.rig.generating import DEPLOYMENT, Generating, content, deployment, manifest, pod_of
from tests.rig.objects import ACCOUNT, b64
from tests.rig.webhooks import CONFIGURATION, webhook

SERVICE = Kind("v1", "Service")
API_SERVICE = Kind("apiregistration.k8s.io/v1", "APIService")
CLAIM = Kind("v1", "PersistentVolumeClaim")
VOLUME = Kind("v1", "PersistentVolume")
LIMITS = Kind("v1", "LimitRange")
OLD_SCALER = Kind("autoscaling/v1", "HorizontalPodAutoscaler")
SCALER = Kind("autoscaling/v2", "HorizontalPodAutoscaler")
SCALED = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3"
OLD_MEMORY = '[{"type": "Resource", "resource": {"name": "memory", "targetAverageValue": "9"}}]'
MEMORY = {
    "type": "Resource",
    "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 9}},
}


@pytest.fixture
def shop(cluster, reconcile):
    cluster.namespace("shop", team="shop")
    return Generating(cluster, reconcile)


def restore(cluster, obj, **spec):
    """Makes an object again from a backup, after which the backup tool is the manager of every field."""
    cluster.destroy(obj)
    lost = ("uid", "resourceVersion", "managedFields")
    metadata = {key: value for key, value in obj["metadata"].items() if key not in lost}
    return cluster.create(content(obj) | {"metadata": metadata, "spec": obj["spec"] | spec})


def hook(client=""):
    fields = "name: a.acme.example, sideEffects: None, admissionReviewVersions: [v1]"
    return manifest(CONFIGURATION, f"webhooks: [{{{fields}, clientConfig: {{{client} url: 'https://127.0.0.1'}}}}]")


def test_what_was_allocated_outlives_a_restore_and_a_later_change(cluster, reconcile, shop):
    def texts(port, policy):
        disk = f"accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: {policy}, hostPath: {{path: /a}}"
        return (
            manifest(SERVICE, f"spec: {{type: LoadBalancer, externalTrafficPolicy: Local, ports: [{{port: {port}}}]}}")
            + manifest(CLAIM, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
            + manifest(
                VOLUME, f"spec: {{{disk}, capacity: {{storage: 1Gi}}, claimRef: {{name: web, namespace: shop}}}}"
            )
        )

    shop.configure(texts(80, "Delete"))
    shop.settle(3)
    service, claim, volume = shop.objects().values()
    restore(cluster, service)
    restore(cluster, claim, volumeName="web", storageClassName="usual")
    restore(cluster, volume, claimRef={"name": "web", "namespace": "shop", "uid": "1"})
    expected = [obj["spec"] for obj in shop.objects().values()]
    reconcile.settled()

    shop.configure(texts(81, "Retain"))
    shop.settle(2)
    expected[0]["ports"][0] |= {"port": 81, "targetPort": 81}
    expected[2]["persistentVolumeReclaimPolicy"] = "Retain"
    assert [obj["spec"] for obj in shop.objects().values()] == expected


def test_a_webhooks_addition_outlives_a_restore_but_only_in_its_own_container(cluster, reconcile, shop):
    def inject(obj):
        sidecar = {"name": "mesh", "image": "mesh:1", "securityContext": {"runAsUser": 0}}
        obj["spec"]["template"]["spec"]["containers"].append(sidecar)

    shop.configure(deployment())
    with webhook(cluster, "deployments", ["CREATE"], inject):
        shop.settle(1)
    restored = restore(cluster, cluster.get(DEPLOYMENT, "web", "shop"))
    made = pod_of(cluster)
    reconcile.settled()

    restored["spec"]["template"]["spec"]["containers"][0]["securityContext"] = {"runAsUser": 0}
    cluster.patch(restored, {"spec": restored["spec"]})
    shop.settle(1)
    assert pod_of(cluster) == made


def test_after_a_restore_a_changed_template_renews_the_defaults_but_keeps_a_webhooks_additions(cluster, shop):
    def inject(obj):
        pod = obj["spec"]["template"]["spec"]
        pod["containers"].append({"name": "mesh", "image": "mesh:1"})
        pod |= {"tolerations": [{"key": "pool", "operator": "Exists"}], "nodeSelector": {"pool": "shop"}}

    shop.configure(deployment())
    with webhook(cluster, "deployments", ["CREATE"], inject):
        shop.settle(1)
    restore(cluster, cluster.get(DEPLOYMENT, "web", "shop"))
    for image in ("web:2", "web:latest"):
        shop.configure(deployment(image=image, more=", {name: logs, image: x}"))
        shop.settle(1)

    pod = pod_of(cluster)
    assert sorted(container["name"] for container in pod["containers"]) == ["logs", "mesh", "web"]
    assert (len(pod["tolerations"]), pod["nodeSelector"]) == (1, {"pool": "shop"})
    assert pod["containers"][0]["imagePullPolicy"] == "Always"


@pytest.mark.parametrize("placeholder", ["", "caBundle: Cg==,"])
def test_an_injected_ca_bundle_stays_and_one_that_leaves_the_template_goes(cluster, shop, placeholder):
    def client():
        return cluster.get(CONFIGURATION, "web")["webhooks"][0]["clientConfig"]

    shop.configure(hook(f"caBundle: {b64('ours')},"))
    shop.settle(1)
    shop.configure(hook(placeholder))
    shop.settle(1)
    assert "caBundle" not in client()

    injected = cluster.get(CONFIGURATION, "web")
    injected["webhooks"][0]["clientConfig"]["caBundle"] = b64("injected")
    cluster.patch(injected, {"webhooks": injected["webhooks"]})
    shop.configure(hook(placeholder).replace("None", "NoneOnDryRun"))
    shop.settle(1)
    assert client()["caBundle"] == b64("injected")


@pytest.mark.parametrize(("skips_check", "patch"), [(False, {}), (True, {"caBundle": None})])
def test_an_api_service_keeps_its_ca_bundle_unless_the_template_rules_that_out(skips_check, patch):
    spec = {"insecureSkipTLSVerify": skips_check}
    entry = {"manager": "injector", "fieldsV1": {"f:spec": {"f:caBundle": {}}}}
    live = new(API_SERVICE, "v1.acme.example", meta={"managedFields": [entry]}, spec={"caBundle": b64("injected")})
    comparison = Comparison(Content.of(new(API_SERVICE, "v1.acme.example", spec=spec)), live, Record())
    assert comparison.patch == {"spec": spec | patch}


def test_a_node_port_can_move_to_another_port(cluster, shop):
    for first, second in (("nodePort: 30080,", ""), ("", "nodePort: 30080,")):
        ports = f"[{{{first} name: a, port: 1}}, {{{second} name: b, port: 2}}]"
        shop.configure(manifest(SERVICE, f"spec: {{type: NodePort, ports: {ports}}}"))
        shop.settle(1)
    assert cluster.get(SERVICE, "web", "shop")["spec"]["ports"][1]["nodePort"] == 30080


def test_a_service_that_would_stay_headless_is_immutable(reconcile, shop):
    shop.configure(manifest(SERVICE, "spec: {clusterIP: None, ports: [{port: 80}]}"))
    shop.settle(1)
    shop.configure(manifest(SERVICE, "spec: {ports: [{port: 80}]}"))
    result = reconcile.once(code=1)
    assert (result.reasons, result.changes) == (["Immutable"], [])
    shop.configure(manifest(SERVICE, "spec: {type: ExternalName, externalName: example.com}"))
    shop.settle(1)


@pytest.mark.parametrize(
    ("ours", "theirs", "edit"),
    [
        (SCALER, OLD_SCALER, {"spec": {"targetCPUUtilizationPercentage": 10}}),
        (SCALER, OLD_SCALER, {"metadata": {"annotations": {"autoscaling.alpha.kubernetes.io/metrics": OLD_MEMORY}}}),
        (OLD_SCALER, SCALER, {"spec": {"metrics": [MEMORY]}}),
    ],
    ids=["a renamed field", "a field in an annotation", "a field that our version lacks"],
)
def test_an_edit_through_another_api_version_is_repaired(cluster, shop, ours, theirs, edit):
    shop.configure(manifest(ours, f"spec: {{{SCALED}}}"))
    shop.settle(1)
    made = cluster.get(SCALER, "web", "shop")["spec"]
    cluster.patch(new(theirs, "web", "shop"), edit)
    assert cluster.get(SCALER, "web", "shop")["spec"] != made
    shop.settle(1)
    assert cluster.get(SCALER, "web", "shop")["spec"] == made


def test_a_key_that_was_moved_to_binary_data_comes_back(cluster, shop):
    shop.configure(manifest(CONFIG_MAP, "data: {level: info}"))
    shop.settle(1)
    cluster.patch(new(CONFIG_MAP, "web", "shop"), {"data": None, "binaryData": {"level": "AA==", "other": "AA=="}})
    shop.settle(1)
    repaired = cluster.get(CONFIG_MAP, "web", "shop")
    assert (repaired["data"], repaired["binaryData"]) == ({"level": "info"}, {"other": "AA=="})


def test_a_field_with_no_manager_that_rules_out_a_repair_goes(cluster, shop):
    shop.configure(deployment(pod="volumes: [{name: a, emptyDir: {}}],", spec="strategy: {type: Recreate},"))
    shop.settle(1)
    made = shop.contents()
    pod = {"volumes": [{"name": "a", "secret": {"secretName": "a"}}]}
    edits = {"strategy": {"type": "RollingUpdate"}, "template": {"spec": pod}}
    cluster.patch(new(DEPLOYMENT, "web", "shop"), {"spec": edits})
    cluster.patch(new(DEPLOYMENT, "web", "shop"), {"metadata": {"managedFields": [{}]}})
    shop.settle(1)
    assert shop.contents() == made


def test_an_object_with_no_managers_gets_them_with_our_next_write(cluster, shop):
    def pull_secrets():
        return [each["name"] for each in cluster.get(ACCOUNT, "web", "shop")["imagePullSecrets"]]

    account = cluster.create(new(ACCOUNT, "web", "shop"))
    assert "managedFields" not in account["metadata"]
    shop.configure(manifest(ACCOUNT, "imagePullSecrets: [{name: ours}]"))
    shop.settle(1, "--adopt")
    cluster.patch(account, {"imagePullSecrets": [{"name": "ours"}, {"name": "theirs"}]})
    shop.settle(1)
    assert pull_secrets() == ["ours"]


@pytest.mark.parametrize(
    ("is_adopted", "retired", "flags", "stays"),
    [
        pytest.param(True, [], [], True, id="adopted"),
        pytest.param(True, ["team"], [], False, id="adopted, and retired"),
        pytest.param(True, [], ["--max-deletes", "1"], False, id="adopted, and allowed"),
        pytest.param(False, [], [], False, id="made by the rule"),
    ],
)
def test_a_configuration_that_lacks_a_rule_spares_even_one_object_that_was_adopted_for_it(
    cluster, reconcile, shop, is_adopted, retired, flags, stays
):
    if is_adopted:
        cluster.create(new(CONFIG_MAP, "web", "shop", data={"team": "shop"}))
    shop.configure(manifest(CONFIG_MAP, "data: {team: shop}"))
    shop.settle(1, "--adopt")

    reconcile.configure({"generate": {"kinds": [str(CONFIG_MAP)], "rules": [], "retired": retired}})
    result = reconcile.once(*flags, code=1 if stays else 0)
    assert result.reasons == (["TooManyDeletes"] if stays else [])
    assert bool(shop.objects()) == stays


def test_an_item_that_is_older_than_the_managers_still_leaves_with_the_template(cluster, shop):
    shop.configure(deployment(more=", {name: second, image: x}"))
    shop.settle(1)
    cluster.patch(new(DEPLOYMENT, "web", "shop"), {"metadata": {"managedFields": [{}]}})
    for text in (deployment(image="web:2", more=", {name: second, image: x}"), deployment(image="web:2")):
        shop.configure(text)
        shop.settle(1)
    assert [container["name"] for container in pod_of(cluster)["containers"]] == ["web"]


def test_an_ignored_field_or_item_outlives_the_rewriting_of_a_list_that_is_kept_whole(cluster, shop):
    def configure(cpu):
        limits = f"[{{type: Container, max: {{cpu: {cpu}, memory: 1Gi}}}}]"
        ignore = ["spec.limits[type=Container].max.memory", "spec.limits[type=Pod]"]
        shop.configure(manifest(LIMITS, f"spec: {{limits: {limits}}}"), ignore=ignore)

    configure(1)
    shop.settle(1)
    [ours] = cluster.get(LIMITS, "web", "shop")["spec"]["limits"]
    theirs = [{"type": "Pod", "max": {"cpu": "9"}}, ours | {"max": {"cpu": "1", "memory": "2Gi"}}]
    cluster.patch(new(LIMITS, "web", "shop"), {"spec": {"limits": theirs}})
    shop.settle(0)
    configure(2)
    shop.settle(1)
    limits = cluster.get(LIMITS, "web", "shop")["spec"]["limits"]
    assert [limit["max"] for limit in limits] == [{"cpu": "9"}, {"cpu": "2", "memory": "2Gi"}]
    assert limits[1]["default"] == {"cpu": "2", "memory": "2Gi"}
