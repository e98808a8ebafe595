"""Real Helm renders the chart, with no cluster."""

import re
import shutil

import pytest
import yaml

from reconcilers import __version__
from reconcilers.sandbox.pki import issue
from tests.rig.command import root_ca
from tests.rig.objects import b64
from tests.rig.pods import one, pod_of, template_of
from tests.rig.shipping import CHART, make_values, tool

HELMS_LABELS = ("app.kubernetes.io/managed-by", "app.kubernetes.io/version", "helm.sh/chart")
LEASE = {"lease": {"namespace": "ops"}}
DIGEST = "sha256:" + "0f" * 32
TEMPLATE = """\
# <no value> {{ .Values }} \t é \U0001f511 \u00a0
{apiVersion: v1, kind: ConfigMap, metadata: {name: info}, data: {team: "${{ source.metadata.name }}"}}\r
---
apiVersion: v1
kind: ConfigMap
metadata: {name: motd}
data:
  folded: "one\u0085two"
  text: |+
    a backslash \\x3c, and the blank lines after it


"""


def configure_platform(reconcile, **settings):
    reconcile.write("team.yaml", TEMPLATE)
    rule = {"name": "team", "templates": ["team.yaml"]}
    copy = {"secret": {"namespace": "123", "name": "pull"}, "namespaces": {}}
    reconcilers = root_ca() | {"generate": {"kinds": ["v1/ConfigMap"], "rules": [rule]}, "mirror": {"rules": [copy]}}
    reconcile.configure(reconcilers, **settings)


def parsed(text):
    objects = list(filter(None, yaml.safe_load_all(text)))
    for obj in objects:
        for label in HELMS_LABELS:
            obj["metadata"]["labels"].pop(label, None)
    return sorted(objects, key=lambda obj: (obj["kind"], obj["metadata"].get("namespace", "")))


def manifests(reconcile, *flags):
    return parsed(reconcile("manifests", "-n", "ops", *flags).stdout)


def template(reconcile, *arguments, own="{}", fails=False):
    reconcile.write("own.yaml", own)
    files = ("-f", "values.yaml", "-f", "own.yaml")
    return tool(reconcile, "helm", "template", "any", CHART, "-n", "ops", *files, *arguments, fails=fails)


def rendered(reconcile, *arguments, own="{}"):
    return parsed(template(reconcile, *arguments, own=own))


def image_of(objects):
    return pod_of(objects)["containers"][0]["image"]


def test_the_chart_has_the_commands_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        pytest.param({}, "", id="a Deployment"),
        pytest.param(LEASE | {"instance": "007", "timeout": "2m"}, "", id="a lease"),
        pytest.param(LEASE | {"instance": "a" * 49}, "--shards 3", id="shards"),
        pytest.param({"discover": [{"argoCD": {"namespace": "argocd"}}]}, "--shards 2", id="a fleet"),
        pytest.param({"interval": "15m"}, "--mode cronjob --only mirror", id="a CronJob"),
        pytest.param({"instance": "a" * 49}, "--mode cronjob --shards 11", id="a CronJob with shards"),
        pytest.param({"withinNamespaces": ["no", "ops"]}, "", id="no cluster-wide rights"),
    ],
)
def test_the_chart_renders_what_manifests_prints(reconcile, ca, settings, flags):
    configure_platform(reconcile, **settings)
    make_values(reconcile, *flags.split())
    assert rendered(reconcile) == manifests(reconcile, *flags.split())
    tool(reconcile, "helm", "lint", "--strict", CHART, "-n", "ops", "-f", "values.yaml")


def test_a_file_arrives_byte_for_byte(reconcile, ca):
    configure_platform(reconcile)
    make_values(reconcile)
    assert TEMPLATE in one(rendered(reconcile), "ConfigMap")["data"].values()


@pytest.mark.parametrize("image", ["app", "example.com:5000/app", "example.com:5000/a/b:1.20", f"app@{DIGEST}"])
def test_the_flag_image_reaches_the_pod_as_it_is(reconcile, ca, image):
    make_values(reconcile, "--image", image)
    assert image_of(rendered(reconcile)) == image


@pytest.mark.parametrize(
    ("own", "arguments", "expected"),
    [
        pytest.param("{}", [], f":{__version__}", id="the version"),
        pytest.param("{}", ["--set", "image.tag=7"], ":7", id="a number by --set"),
        pytest.param("{}", ["--set", "image.tag=0123456"], ":0123456", id="a zero by --set"),
        pytest.param("image: {tag: 20261231}", [], ":20261231", id="a date in a file"),
        pytest.param("image: {tag: null}", [], f":{__version__}", id="null"),
        pytest.param(f"image: {{digest: '{DIGEST}'}}", [], f"@{DIGEST}", id="a digest"),
        pytest.param(f"image: {{tag: v2, digest: '{DIGEST}'}}", [], f":v2@{DIGEST}", id="both"),
    ],
)
def test_the_images_tag_is_as_it_was_typed(reconcile, ca, own, arguments, expected):
    make_values(reconcile)
    objects = rendered(reconcile, "--set", "image.repository=example.com/app", *arguments, own=own)
    assert image_of(objects) == f"example.com/app{expected}"


@pytest.mark.parametrize("flags", ["", "--shards 2", "--mode cronjob"])
def test_the_usual_values_change_just_their_fields(reconcile, ca, flags):
    of_the_pod = {
        "imagePullSecrets": [{"name": "pull"}],
        "nodeSelector": {"spot": "no"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
        "priorityClassName": "high",
    }
    own = of_the_pod | {
        "resources": {"limits": {"memory": "1Gi"}},
        "podAnnotations": {"prometheus.io/scrape": "false"},
        "podLabels": {"team": "1"},
        "serviceAccount": {"annotations": {"role": "reader"}},
        "extraEnv": [{"name": "HTTPS_PROXY", "value": "http://proxy"}],
        "extraVolumes": [{"name": "scratch", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    }
    expected = manifests(reconcile, *flags.split())
    one(expected, "ServiceAccount")["metadata"]["annotations"] = {"role": "reader"}
    metadata = template_of(expected)["metadata"]
    metadata["labels"] |= own["podLabels"]
    metadata["annotations"] = metadata.get("annotations", {}) | own["podAnnotations"]
    pod = pod_of(expected)
    pod |= of_the_pod
    pod["volumes"] += own["extraVolumes"]
    [container] = pod["containers"]
    container["resources"]["limits"]["memory"] = "1Gi"
    container["env"] = container.get("env", []) + own["extraEnv"]
    container["volumeMounts"] += own["extraVolumeMounts"]

    make_values(reconcile, *flags.split())
    assert rendered(reconcile, own=own) == expected


def test_a_key_with_nothing_after_it_means_none(reconcile, ca):
    make_values(reconcile)
    keys = ("podLabels", "podAnnotations", "extraEnv", "extraVolumes", "tolerations", "nodeSelector", "affinity")
    sections = ("image", "serviceAccount", "podMonitor", "prometheusRule", "global")
    assert rendered(reconcile, own=dict.fromkeys(keys + sections)) == manifests(reconcile)


def test_null_takes_out_a_single_entry(reconcile, ca):
    make_values(reconcile)
    own = {
        "resources": {"limits": {"cpu": None, "memory": None}, "requests": {"cpu": None, "memory": 1000000000}},
        "podAnnotations": {"prometheus.io/scrape": None},
    }
    objects = rendered(reconcile, own=own)
    assert pod_of(objects)["containers"][0]["resources"] == {"requests": {"memory": 1000000000}}
    assert template_of(objects)["metadata"]["annotations"] == {"prometheus.io/port": "8080"}


def test_the_chart_passes_lint_with_no_values(reconcile):
    assert "0 chart(s) failed" in tool(reconcile, "helm", "lint", CHART)


@pytest.mark.parametrize(
    ("own", "named"),
    [
        ("nodeSelecter: {}", "nodeSelecter"),
        ("replicaCount: 2", "replicaCount"),
        ("enabled: false", "enabled"),
        ("image: {tag: 1.20}", "tag"),
        ("image: {tag: 1.0}", "image.tag"),
        ("image: {tag: 0123456}", "image.tag"),
        ("image: {tag: 04715162}", "image.tag"),
        ("image: {tag: 48151e6}", "image.tag"),
        ("image: {repository: 'example.com/app:v2'}", "repository"),
        ("image: {digest: abc}", "digest"),
        ("imagePullSecrets: [pull]", "imagePullSecrets"),
        ("resources: {limit: {memory: 1Gi}}", "limit"),
        ("resources: {limits: {memory: 1GB}}", "memory"),
        ("resources: {limits: {memroy: 1Gi}}", "memroy"),
        ("nodeSelector: {spot: false}", "spot"),
        ("tolerations: [{operater: Exists}]", "operater"),
        ("podLabels: {app.kubernetes.io/instance: other}", "podLabels"),
        ("extraEnv: [{name: RETRIES, value: 3}]", "extraEnv"),
        ("extraEnv: [{name: SHARD, value: '0'}]", "extraEnv"),
        ("extraVolumes: [{name: config, emptyDir: {}}]", "extraVolumes"),
        ("extraVolumeMounts: [{name: absent, mountPath: /a}]", "extraVolumeMounts"),
        ("extraVolumeMounts: [{name: config, mountPath: /etc/reconcile/}]", "extraVolumeMounts"),
        ("podMonitor: {enabled: 'false'}", "enabled"),
    ],
)
def test_a_bad_value_fails_with_its_key(reconcile, ca, own, named):
    make_values(reconcile, "--shards", "2")
    assert named in template(reconcile, own=own, fails=True)


def test_without_a_configuration_the_chart_names_the_command(reconcile):
    reconcile.write("values.yaml", "{}")
    assert "reconcile manifests -n ops --helm-values" in template(reconcile, fails=True)


def test_in_another_namespace_the_chart_names_that_of_the_values(reconcile, ca):
    make_values(reconcile)
    assert "for the namespace ops, not tools" in template(reconcile, "-n", "tools", fails=True)


def test_the_monitor_finds_the_pods_and_the_rule_has_our_alerts(reconcile, ca):
    make_values(reconcile)
    wanted = {"enabled": True, "labels": {"release": "prometheus"}}
    objects = rendered(reconcile, own={"podMonitor": wanted, "prometheusRule": wanted})
    monitor = one(objects, "PodMonitor")
    rule = one(objects, "PrometheusRule")
    assert monitor["metadata"]["labels"]["release"] == rule["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["selector"] == one(objects, "Deployment")["spec"]["selector"]
    assert monitor["spec"]["podMetricsEndpoints"][0]["port"] == pod_of(objects)["containers"][0]["ports"][0]["name"]
    assert rule["spec"] == yaml.safe_load((CHART.parent / "alerts.yaml").read_text())


@pytest.mark.parametrize("key", ["podMonitor", "prometheusRule"])
def test_a_cron_job_cannot_be_monitored(reconcile, ca, key):
    make_values(reconcile, "--mode", "cronjob")
    assert f"{key}.enabled: a CronJob" in template(reconcile, "--set", f"{key}.enabled=true", fails=True)


def test_the_chart_works_as_part_of_another(reconcile, ca):
    shutil.copytree(CHART, reconcile.folder / "platform/charts/reconcile")
    dependency = {"name": "reconcile", "version": __version__, "condition": "reconcile.enabled"}
    chart = {"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]}
    reconcile.write("platform/Chart.yaml", chart)
    ours = yaml.safe_load(make_values(reconcile).stdout)
    reconcile.write("platform/values.yaml", {"global": {"domain": "a"}, "reconcile": ours | {"enabled": True}})
    assert parsed(tool(reconcile, "helm", "template", "platform", "-n", "ops")) == manifests(reconcile)


def test_newer_values_leave_nothing_of_older_ones(reconcile, ca):
    configure_platform(reconcile, **LEASE)
    make_values(reconcile, "--shards", "2")
    reconcile.configure(root_ca())
    newer = reconcile("manifests", "-n", "ops", "--helm-values").stdout
    assert rendered(reconcile, own=newer) == manifests(reconcile)


def test_the_values_hold_no_key_and_no_kubeconfig(reconcile, ca):
    signer = issue("Signer")
    reconcile.write("signer.pem", signer.certificate + signer.key)
    reconcile.write("eu.yaml", "token: CANARY")
    signing = {"namespace": "a", "signingKey": {"files": {"certificate": "signer.pem", "key": "signer.pem"}}}
    reconcilers = root_ca(pkcs12={"key": "ca.p12", "password": "CANARY"}) | {"cluster-info": signing}
    reconcile.configure(reconcilers, clusters={"master": {}, "eu": {"kubeconfig": "eu.yaml"}})
    result = make_values(reconcile)
    for secret in ("PRIVATE", "CANARY", b64("CANARY"), signer.key.splitlines()[1]):
        assert secret not in result.output
    assert rendered(reconcile) == manifests(reconcile)


def test_the_values_say_that_they_are_generated_and_never_vary(reconcile, ca):
    configure_platform(reconcile)
    values = make_values(reconcile).stdout
    assert values.startswith("# Generated by")
    reconcile.env["PYTHONHASHSEED"] = "1"
    assert make_values(reconcile).stdout == values


def test_the_command_names_what_must_exist_first(reconcile, ca):
    mouse = {"kind": "acme.example/v1/Mouse", "plural": "mice", "namespaced": True}
    copy = {"secret": {"namespace": "pki", "name": "pull"}, "namespaces": {}}
    owners = {"dependent": mouse, "owner": "apps/v1/Deployment"}
    reconcile.configure({"cert-merge": None, "mirror": {"rules": [copy]}, "ssh-key-owner": owners})
    namespaces, ours, others = re.findall(r"must exist first: (.*)", make_values(reconcile).stderr)
    assert namespaces == "ops, pki"
    assert re.fullmatch(r"certmerges\.\S+ \(CertMerge\); install them with: .*--crds.*", ours)
    assert others == "acme.example/v1/Mouse"


@pytest.mark.parametrize("flags", ["--crds", "--read-only", "--cluster eu"])
def test_there_are_no_values_for_what_is_not_in_the_chart(reconcile, ca, flags):
    reconcile.configure(root_ca(), clusters={"master": {}, "eu": {"context": "eu"}})
    result = reconcile("manifests", "--helm-values", *flags.split(), code=2)
    assert result.stdout == ""
    assert "--helm-values" in result.stderr


@pytest.mark.parametrize("flags", ["", "--shards 2", "--mode cronjob"])
def test_the_manifests_pass_kustomize_unchanged(reconcile, ca, flags):
    configure_platform(reconcile, **LEASE)
    reconcile.write("team.yaml", TEMPLATE.replace("\u0085", " "))  # kustomize itself folds this character
    text = reconcile("manifests", "-n", "ops", *flags.split()).stdout
    reconcile.write("base/all.yaml", text)
    reconcile.write("base/kustomization.yaml", {"resources": ["all.yaml"]})
    assert parsed(tool(reconcile, "kustomize", "build", "base")) == parsed(text)
