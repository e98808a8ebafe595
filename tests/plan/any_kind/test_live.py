"""The rules for keeping any kind, each where the real server makes it hard."""

import pytest

from reconcilers.model.objects import CONFIG_MAP, NAMESPACE, ROLE_BINDING, Kind, new
from reconcilers.plan.any_kind.record import RECORD
from tests.rig.generating import (
    DEPLOYMENT,
    WIDGET,
    WIDGET_CRD,
    Generating,
    content,
    deployment,
    manifest,
    pod_of,
    trials,
)
from tests.rig.proxy import proxied
from tests.rig.webhooks import webhook

JOB, SERVICE = Kind("batch/v1", "Job"), Kind("v1", "Service")
POLICY, QUOTA = Kind("networking.k8s.io/v1", "NetworkPolicy"), Kind("v1", "ResourceQuota")


@pytest.fixture
def shop(cluster, reconcile):
    cluster.serve(WIDGET_CRD)
    cluster.namespace("shop", team="shop")
    return Generating(cluster, reconcile)


def test_a_changed_object_is_as_a_new_one_would_be(cluster, reconcile, shop):
    steps = [
        deployment("tty: true,", "serviceAccountName: robot, volumes: [{name: a, emptyDir: {}}],", image="web:latest")
        + manifest(POLICY, "spec: {podSelector: {}, egress: [{}]}", "name: web, labels: {a: b}, finalizers: [a.io/b]")
        + manifest(WIDGET, "spec: {tier: gold, slots: [{id: 1, size: large}, {id: 2}], parts: [{weight: 2}]}"),
        deployment("", "volumes: [{name: a, secret: {secretName: a}}],", "strategy: {type: Recreate},")
        + manifest(POLICY, "spec: {podSelector: {matchLabels: {a: b}}}", "name: web, annotations: {a: b}")
        + manifest(WIDGET, "spec: {slots: [{id: 3}, {id: 1}], parts: [{}]}"),
        deployment(more=", {name: second, image: x}") + manifest(POLICY, "spec: {podSelector: {}}") + manifest(WIDGET),
    ]
    for number, text in enumerate(steps):
        cluster.namespace(f"fresh-{number}", team="fresh")
        shop.configure(text)
        shop.settle(3 * (number + 2))
        objects = shop.objects()
        for ref, obj in objects.items():
            fresh = objects[ref._replace(namespace=f"fresh-{number}")]
            assert content(obj) == content(fresh)
            for field in ("labels", "annotations", "finalizers"):
                assert set(obj["metadata"].get(field, ())) == set(fresh["metadata"].get(field, ()))


def test_a_mapping_that_the_server_had_emptied_or_filled_leaves_with_the_template(cluster, shop):
    budget = Kind("policy/v1", "PodDisruptionBudget")
    shop.configure(
        manifest(budget, "spec: {minAvailable: 1, selector: {matchLabels: {}}}") + manifest(WIDGET, "spec: {}")
    )
    shop.settle(2)
    shop.configure(manifest(budget, "spec: {minAvailable: 1}") + manifest(WIDGET))
    shop.settle(2)
    assert [obj.get("spec") for obj in shop.objects().values()] == [{"minAvailable": 1}, None]


def inject(obj):
    """As meshes and policy engines do: in front, inside what we name, and over our values."""
    pod = obj["spec"]["template"]["spec"]
    if pod["containers"][0]["name"] != "mesh":
        web = pod["containers"][0]
        web["resources"], web["image"] = {"limits": {"cpu": "1"}}, f"mirror.example/{web['image']}"
        web["env"] = [{"name": "MESH", "value": "1"}, *web["env"]]
        pod["containers"].insert(0, {"name": "mesh", "image": "mesh:1"})
        pod["nodeSelector"]["pool"] = "teams"
        pod["tolerations"].append({"key": "teams", "operator": "Exists"})


def test_what_a_webhook_did_on_creation_alone_outlives_repairs_and_changes(cluster, reconcile, shop):
    pod, env = "nodeSelector: {os: linux}, tolerations: [{key: spot, operator: Exists}],", "{name: A, value: '1'}"
    shop.configure(deployment(f"env: [{env}],", pod))
    with webhook(cluster, "deployments", ["CREATE"], inject):
        shop.settle(1)
    made = pod_of(cluster)
    assert made["containers"][1]["image"] == "mirror.example/web:1"

    cluster.plane.kubectl("-n", "shop", "set", "env", "deployment/web", "A=2", "B=3")  # in the mesh's container too
    shop.settle(1)
    assert pod_of(cluster) == made

    shop.configure(deployment(f"env: [{env}, {{name: B, value: '1'}}],", pod, more=", {name: second, image: 'mesh:1'}"))
    shop.settle(1)
    changed = pod_of(cluster)
    assert changed["containers"].pop()["name"] == "second"
    assert changed["containers"][1]["env"].pop() == {"name": "B", "value": "1"}
    assert changed == made

    shop.configure(deployment(f"env: [{env}],", pod))
    shop.settle(1)
    assert pod_of(cluster) == made


def test_objects_share_a_trial_and_a_second_write_corrects_the_record_of_one_that_fares_otherwise(
    cluster, reconcile, shop
):
    in_order = []  # a pass starts at any namespace, and the first one has the trial

    def rewrite_the_second(obj):
        namespace = obj["metadata"]["namespace"]
        if namespace not in in_order:
            in_order.append(namespace)
        if in_order.index(namespace) == 1:
            obj["data"]["greeting"] = "rewritten"

    for number in range(8):
        cluster.namespace(f"team-{number}", team="any")
    shop.configure(manifest(CONFIG_MAP, "data: {greeting: 'hello ${{ source.metadata.name }}'}"))
    with webhook(cluster, "configmaps", ["CREATE"], rewrite_the_second):
        assert len(trials(shop.settle(9, corrections=1))) == 1
    assert cluster.copies("web")[in_order[1]] == {"greeting": "rewritten"}


def test_values_that_the_server_may_rewrite_get_trials_of_their_own(cluster, reconcile, shop):
    for number, cpu in enumerate(("0.5", "0.5", "2000m", "3")):
        cluster.namespace(f"team-{number}", team="any", cpu=cpu)
    shop.configure(manifest(QUOTA, """spec: {hard: {cpu: "${{ source.metadata.labels.cpu | default('3') }}"}}"""))
    assert len(trials(shop.settle(5))) == 3


def test_what_scale_set_stays_unless_it_is_named_and_an_ignored_field_is_only_set_at_first(cluster, reconcile, shop):
    def replicas_after(text, changes, **rule):
        shop.configure(text, **rule)
        shop.settle(changes)
        return cluster.get(DEPLOYMENT, "web", "shop")["spec"]["replicas"]

    web = new(DEPLOYMENT, "web", "shop")
    assert replicas_after(deployment(spec="replicas: 2,"), 1, ignore=["spec.replicas"]) == 2
    cluster.patch(web, {"spec": {"replicas": 3}})
    assert replicas_after(deployment(spec="replicas: 4,"), 0, ignore=["spec.replicas"]) == 3
    assert replicas_after(deployment(spec="replicas: 4,", image="web:2"), 1, ignore=["spec.replicas"]) == 3
    assert replicas_after(deployment(spec="replicas: 4,"), 1) == 4
    cluster.patch(web, {"spec": {"replicas": 5}}, "/scale")
    assert replicas_after(deployment(spec="replicas: 4,"), 1) == 4
    cluster.patch(web, {"spec": {"replicas": 6}}, "/scale")
    assert replicas_after(deployment(), 1) == 6


def test_an_edit_that_was_put_back_or_a_lost_record_costs_no_value(cluster, reconcile, shop):
    shop.configure(manifest(POLICY, "spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}"))
    shop.settle(1)
    made, policy = shop.contents(), new(POLICY, "web", "shop")
    for port in (81, 80):
        cluster.patch(policy, {"spec": {"ingress": [{"ports": [{"port": port}]}]}})
    reconcile.settled()
    for text in (None, "1:!", "2:AAAA"):
        cluster.patch(policy, {"metadata": {"annotations": {RECORD: text}}})
        shop.settle(1)
        assert shop.contents() == made


def test_a_refusal_is_immutable_only_if_a_new_object_could_have_the_value(cluster, reconcile, shop):
    def texts(image="a", address="10.0.0.10", serial="a", level="a", port=80, hook="a", typo="tier"):
        job = f"spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: a, image: {image}}}]}}}}}}"
        return (
            manifest(JOB, job)
            + manifest(
                SERVICE, f"spec: {{type: NodePort, clusterIP: {address}, ports: [{{port: 1, nodePort: 30080}}]}}"
            )
            + manifest(WIDGET, f"spec: {{serial: {serial}}}")
            + manifest(CONFIG_MAP, f"immutable: true\ndata: {{level: {level}}}")
            + manifest(QUOTA, "spec: {}", f"name: web, labels: {{hook: {hook}}}")
            + manifest(POLICY, f"spec: {{podSelector: {{}}, ingress: [{{ports: [{{port: {port}}}]}}]}}")
            + manifest(WIDGET, f"spec: {{{typo}: gold}}", "name: typo")
        )

    shop.configure(texts())
    shop.settle(7)
    made = shop.objects()
    shop.configure(texts("b", "10.0.0.11", "b", "b", 70000, "b", "teir"))
    assert (len(reconcile.dry_run().changes), reconcile.dry_run().reasons) == (7, [])
    with webhook(cluster, "resourcequotas", ["UPDATE"], lambda _: "as it is, so it shall be"):
        problems = reconcile.once(code=1).report["problems"]
    failed = {p["kind"]: p["message"] for p in problems if p["reason"] == "WriteFailed"}
    immutable = {p["kind"] for p in problems if p["reason"] == "Immutable"}
    assert immutable == {"Job", "Service", "Widget", "ConfigMap", "ResourceQuota"}
    assert failed.keys() == {"NetworkPolicy", "Widget"}
    assert failed["Widget"].endswith('strict decoding error: unknown field "spec.teir"')
    assert shop.objects() == made


def test_nobody_is_told_to_delete_a_volume(reconcile, shop):
    claim, spec = (
        Kind("v1", "PersistentVolumeClaim"),
        "spec: {accessModes: [%s], resources: {requests: {storage: 1Gi}}}",
    )
    shop.configure(manifest(claim, spec % "ReadWriteOnce"))
    shop.settle(1)
    shop.configure(manifest(claim, spec % "ReadWriteMany"))
    [problem] = reconcile.once(code=1).report["problems"]
    assert (problem["reason"], "deleting it would lose" in problem["message"]) == ("Immutable", True)


def test_an_object_that_appears_or_goes_between_the_trial_and_the_write_is_left_so(cluster, reconcile, shop):
    meanwhile, theirs = [], new(CONFIG_MAP, "web", "shop", data={"a": "theirs"})

    def overtake(request):
        while meanwhile and request.method != "GET" and "dryRun" not in request.query:
            meanwhile.pop()()

    shop.configure(manifest(CONFIG_MAP, "data: {a: ours}"))
    with proxied(reconcile, cluster, overtake):
        meanwhile.append(lambda: cluster.create(theirs))
        assert reconcile.once(code=1).reasons == ["Conflict"]
        assert cluster.copies("web") == {"shop": {"a": "theirs"}}
        meanwhile.append(lambda: cluster.delete(theirs))
        meanwhile.append(lambda: cluster.patch(new(NAMESPACE, "shop"), {"metadata": {"labels": {"team": None}}}))
        assert reconcile.once("--adopt").changes == []
    assert cluster.copies("web") == {}


def test_a_binding_gets_another_role_by_a_replace_that_is_settled_at_once(cluster, reconcile, shop):
    for role in ("view", "edit"):
        body = (
            f"roleRef: {{kind: ClusterRole, name: {role}}}\nsubjects: [{{kind: ServiceAccount, name: a, apiGroup: ''}}]"
        )
        shop.configure(manifest(ROLE_BINDING, body))
        [change] = reconcile.once().report["changes"]
    assert (change["action"], cluster.get(ROLE_BINDING, "web", "shop")["roleRef"]["name"]) == ("replace", "edit")
    assert change["notes"][0] == "ServiceAccount a loses whatever ClusterRole view allows in namespace shop"
    reconcile.settled()
