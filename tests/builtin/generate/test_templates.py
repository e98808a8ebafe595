"""Reading templates, and refusing those that no source could mend."""

import json
import re

import pytest

from reconcilers.model.objects import CONFIG_MAP, SECRET, new
from reconcilers.model.problems import BadInput
from tests.rig.findings import reasons
from tests.rig.generating import WIDGET, manifest
from tests.rig.memory import created
from tests.rig.objects import namespace

PLAIN = manifest(CONFIG_MAP, "data:\n  a: é ${{ source.metadata.name }}")
AS_DICT = new(CONFIG_MAP, "web", data={"a": "é ${{ source.metadata.name }}"})
FROM_KUBECTL_GET = new(
    CONFIG_MAP,
    "web",
    meta={
        "uid": "1",
        "resourceVersion": "2",
        "creationTimestamp": None,
        "labels": {"app.kubernetes.io/managed-by": "Helm", "reconcile/owner": "other.generate", "gone": None},
        "annotations": {
            "reconcile/paused": "true",
            "kubectl.kubernetes.io/last-applied-configuration": "${{ broken",
            "deployment.kubernetes.io/revision": "1",
        },
        "ownerReferences": [{"apiVersion": "v1", "kind": "Namespace", "name": "old", "uid": "3"}],
        "managedFields": [{"manager": "kubectl"}],
    },
    data=AS_DICT["data"],
    status={"note": "${{ broken"},
)

SELF_CLEANING_JOB = "\napiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\nspec: {ttlSecondsAfterFinished: 0}"


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(b"\xef\xbb\xbf" + PLAIN.replace("\n", "\r\n").encode(), id="byte-order mark and CRLF"),
        pytest.param(PLAIN.encode("utf-16"), id="UTF-16"),
        pytest.param(f"# a comment\n---\n{PLAIN}---\n# nothing\n", id="empty documents"),
        pytest.param(json.dumps(AS_DICT, indent="\t"), id="JSON"),
        pytest.param(json.dumps({"apiVersion": "v1", "kind": "List", "items": [AS_DICT]}), id="a List"),
        pytest.param(json.dumps(FROM_KUBECTL_GET), id="from kubectl get"),
    ],
)
def test_a_template_as_people_save_it_gives_the_same_object(plan, saved):
    [clean] = created(plan([namespace("shop")], PLAIN))
    assert clean["data"] == {"a": "é shop"}
    assert created(plan([namespace("shop")], saved)) == [clean]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        pytest.param(
            manifest(CONFIG_MAP, "data:\n  a: ${{ item }}\n  b: |\n    x\n    ${{ item. }}"),
            9,
            "${{ item. }}: expected name",
            id="bad syntax in a block",
        ),
        pytest.param(
            PLAIN + manifest(CONFIG_MAP, "data: {a: '${{ item[''b''] | lowr }}'}"),
            11,
            "did you mean lower?",
            id="unknown filter in a later document",
        ),
        pytest.param(
            manifest(CONFIG_MAP, "data:\n  a: ${{ secrets.TOKEN }}"),
            6,
            "write ${{ '${{' }}",
            id="another tool's expression",
        ),
        pytest.param(manifest(CONFIG_MAP, "data:\n  a: ${{ item"), 6, "no }} closes it", id="not closed"),
        pytest.param(
            manifest(CONFIG_MAP, "data:\n  a: ${{ %s }}" % ("(" * 900 + "1" + ")" * 900)),
            6,
            "nested too deeply",
            id="nested too deeply",
        ),
        pytest.param(
            manifest(CONFIG_MAP, "data: {a: ${{ item }}}"), 5, "quote the value", id="not quoted inside braces"
        ),
        pytest.param(
            manifest(CONFIG_MAP, "data: {port: 80}"), 2, 'the value of "port" is not text', id="a number in data"
        ),
        pytest.param(
            manifest(CONFIG_MAP, "data: {port: 80, b: '${{ item }}'}"),
            2,
            'the value of "port" is not text',
            id="a number beside an expression",
        ),
        pytest.param(
            manifest(CONFIG_MAP, "# ${{ a.b-c }}\ndata:\n  a: ${{ a.b-c }}"),
            7,
            'no name "a"',
            id="the same text in a comment",
        ),
        pytest.param(
            manifest(CONFIG_MAP, "data:\n  a: ${{ item.cost-center }}"),
            6,
            "labels['cost-center']",
            id="a dash in a field's name",
        ),
        pytest.param(
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization",
            1,
            "kustomize is not run",
            id="a kustomization",
        ),
        pytest.param(
            "apiVersion: v2\nkind: Secret\nmetadata: {name: a}",
            1,
            "kinds has v1/Secret",
            id="another version of a kind",
        ),
        pytest.param(manifest(CONFIG_MAP, meta="generateName: web-"), 2, "metadata.name is missing", id="no name"),
        pytest.param(manifest(SECRET, "stringData: {password: hunter2}"), 2, "mirror", id="a Secret's data"),
        pytest.param(
            "apiVersion: v1\nkind: ${{ item }}", 2, "cannot have an expression", id="an expression as the kind"
        ),
        pytest.param("resources: [a.yaml]", 1, "no manifest", id="no manifest"),
        pytest.param(manifest(WIDGET), 2, "add to kinds: - acme.example/v1/Widget", id="a kind that is not managed"),
        pytest.param("\napiVersion: v1\nkind: CONFIGMAP\nmetadata: {name: a}", 2, "mean ConfigMap?", id="capitals"),
        pytest.param("\napiVersion: apps/v1\nkind: daemonset", 2, "mean DaemonSet?", id="no capital"),
        pytest.param(SELF_CLEANING_JOB, 2, "run it again", id="a Job that goes"),
        pytest.param(b"apiVersion: v1\n# caf\xe9", 2, "UTF-8", id="not UTF-8"),
    ],
)
def test_a_broken_template_is_refused_with_file_and_line(load, text, line, words):
    with pytest.raises(BadInput, match=rf"t0\.yaml:{line}: .*{re.escape(words)}") as refusal:
        load(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"when": "${{ true }}"}, "when: write the expression alone"),
        ({"each": "sorce.items"}, 'each: there is no name "sorce"; did you mean source?'),
        ({"when": "1 }} {{ 2"}, "more than one expression"),
        ({"templates": []}, "at least one"),
        ({"templates": ["missing/"]}, "missing cannot be read: no such file"),
        ({"ignore": ["metadata.labels.a", "spec.parts.name"]}, "spec.parts is a list"),
        ({"ignore": ['spec["parts"].name']}, "spec.parts is a list"),
        ({"each": ["a", "b"]}, "put quotes around it"),
        ({"namespaces": {"selector": {"matchLabels": {"a": "b"}}}}, "write a selector as for kubectl -l"),
        ({"ignore": ["spec.parts[0]"]}, "not a field path"),
        ({"name": "rule-1"}, "already named rule-1"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(load, settings, words):
    with pytest.raises(BadInput, match=rf"config\.yaml:\d+: .*{re.escape(words)}"):
        load((manifest(WIDGET, "spec: {parts: [{name: a}]}"), settings), "", kinds=[WIDGET])


def test_two_versions_of_one_kind_are_refused(load):
    with pytest.raises(BadInput, match="the same kind"):
        load(kinds=["autoscaling/v1/HorizontalPodAutoscaler", "autoscaling/v2/HorizontalPodAutoscaler"])


def test_a_folder_gives_its_manifests_at_any_depth_and_any_doubt_is_refused(load, tmp_path):
    rule = ("", {"templates": ["team"]})
    folder = tmp_path / "team"
    (folder / "deeper").mkdir(parents=True)
    with pytest.raises(BadInput, match="has no files that end in"):
        load(rule)
    (folder / "none.yaml").write_text("# None, on purpose.")
    for name in ("a.yml", "deeper/B.YAML", ".#a.yml", "a.yml~", "README.md"):
        (folder / name).write_text(PLAIN)
    assert len(load(rule).rules[0].templates) == 2
    (folder / "link.yaml").symlink_to("nowhere")
    with pytest.raises(BadInput, match=r"link\.yaml: it does not exist"):
        load(rule)


@pytest.mark.parametrize("content", [b"", b"\n", b" \t\r\n", "\n".encode("utf-16"), "\n".encode("utf-8-sig")])
def test_an_empty_file_is_refused_even_beside_others(load, tmp_path, content):
    (tmp_path / "team").mkdir()
    (tmp_path / "team" / "full.yaml").write_text(PLAIN)
    (tmp_path / "team" / "emptied.yaml").write_bytes(content)
    with pytest.raises(BadInput, match=r"emptied\.yaml: it is empty: .* put a comment in it"):
        load(("", {"templates": ["team"]}))


def test_values_are_read_as_kubectl_reads_them_and_keep_their_types(plan):
    text = manifest(WIDGET, "spec: {whole: '${{ values }}', text: '${{ values.a }} ${{ values.b }} ${{ values.c }}'}")
    [obj] = created(plan([namespace("shop")], (text, {"values": {"a": "1.10", "b": True, "c": [8]}}), kinds=[WIDGET]))
    assert obj["spec"] == {"whole": {"a": "1.10", "b": True, "c": [8]}, "text": "1.10 true [8]"}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        pytest.param(
            manifest(SECRET, "${{ source.metadata.annotations.note }}: {password: eA==}"), "data", id="a Secret's data"
        ),
        pytest.param(
            manifest(CONFIG_MAP, "${{ source.metadata.annotations.note }}: Secret"), "kind", id="another kind"
        ),
        pytest.param(
            manifest(CONFIG_MAP, meta="name: '${{ source.metadata.annotations.note }}'"),
            "Not_A_Name",
            id="an invalid name",
        ),
        pytest.param(
            manifest(CONFIG_MAP, meta="name: a, namespace: '${{ source.metadata.annotations.note }}'"),
            "",
            id="an empty namespace",
        ),
        pytest.param(
            manifest(CONFIG_MAP, "data: ${{ source.metadata.annotations.note }}"), "{a: b}", id="text as a mapping"
        ),
        pytest.param(
            manifest(CONFIG_MAP, "data: {a: '${{ source.metadata.annotations.note | int }}'}"),
            "1",
            id="a number in data",
        ),
    ],
)
def test_a_sources_text_cannot_make_what_a_template_could_not(plan, text, note):
    result = plan([namespace("shop", annotations={"note": note})], text)
    assert (result.changes, reasons(result)) == ((), ["BadTemplate"])


def test_a_key_that_comes_to_nothing_leaves_its_field_out(plan):
    text = manifest(CONFIG_MAP, "data:\n  a: b\n  ${{ 'k' if false }}: ${{ source.missing }}")
    assert created(plan([namespace("shop")], text))[0]["data"] == {"a": "b"}
