"""A manifest means to us what it means to kubectl, and to the server behind it."""

import json
import os
import random

import pytest

from reconcilers.clusters.offline.dumps import read_dump
from reconcilers.model.problems import BadInput
from tests.rig.references import json_documents, kubectl_reads
from tests.rig.yaml_styles import Raw, Stylist

SEEDS = range(200 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 6)
TEXTS = ["", "no", "1.10", "null", "two words here", "a: b", "it's", "#", "line\nbreaks\n", "Zürich ✓", "\t", "example"]
WORDS = "oFF tRUE nULL Y n = 12:30 1:2:3 2024-01-01 2001-12-14T21:59:43Z"
WORDS += " 1e999 .5 .1_0 ._1 5. -.5 +1 08 0o17 1_0 _1 0b2 1.2.3 1E3"
SHOP = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n"


def lookalike(rng):
    """Gives unquoted text that may or may not be a number."""
    made = (
        rng.choice("0011+-.") + "".join(rng.choices("00112789_xXobeEaF+-.", k=rng.randint(0, 4))) + rng.choice("0159")
    )
    return Raw(rng.choice([made, made, rng.choice(WORDS.split())]))


def value(rng, depth=0):
    match rng.randrange(7 if depth < 3 else 5):
        case 0 | 1:
            return lookalike(rng)
        case 2 | 3:
            return rng.choice(TEXTS)
        case 4:
            return rng.choice([None, True, False, rng.randint(-9999, 9999), rng.random(), 2.0])
        case 5:
            return [value(rng, depth + 1) for _ in range(rng.randrange(4))]
    keys = rng.sample([*TEXTS, *map(Raw, ["on", "N", "010", "0x1F", "1.50", "2024-01-01", "oFF"])], rng.randrange(5))
    return {key: value(rng, depth + 1) for key in keys}


def read(tmp_path, content):
    file = tmp_path / "a.yaml"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_dump(str(file)))


def canonical(value):
    """Gives the value as lines of JSON, since to Python 1 equals True."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True, indent=1).splitlines()


@pytest.mark.parametrize("seed", SEEDS)
def test_one_manifest_in_many_styles_is_read_as_kubectl_reads_it(tmp_path, seed):
    rng = random.Random(seed)
    spec = {f"field{number}": value(rng) for number in range(60)}
    manifest = {"apiVersion": "a.example/v1", "kind": "Thing", "metadata": {"name": "thing"}, "spec": spec}
    separators = ["---\n", "--- # a comment\n", "---# a comment\n", "...\n---\n", "---\n---\n", "---\n\ufeff"]
    text = "".join(Stylist(rng).document(manifest) + rng.choice(separators) for _ in range(30))
    ours = [obj["spec"] for obj in read(tmp_path, text.replace("\n", rng.choice(["\n", "\r\n"])))]
    theirs = [obj["spec"] for obj in kubectl_reads(tmp_path / "a.yaml")]
    assert len(ours) == 30
    assert list(map(canonical, ours)) == list(map(canonical, theirs))


def built_in(kind, body, version="v1"):
    return f"apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a, namespace: default}}\n{body}\n"


STORED_ALIKE = {
    "labels": SHOP + "  labels:\n    a: old\n    a: oFF\n    b:\n    on: x\n  annotations: {c: ~, d: =, e: <<}\n",
    "config map": built_in("ConfigMap", 'data: {a: ~, b: !!binary w6k=}\nbinaryData: {c: "YW\\r\\nJj\\n", d: ~}'),
    "secret": built_in(
        "Secret", "data:\n  a: |\n    YW\n    Jj\n  b:\n  c: eA==\nstringData: {c: ~, d: x}\nimmutable: y"
    ),
    "role": built_in(
        "Role", "rules:\n- apiGroups:\n  -\n  resources: [pods]\n  verbs: [get]", "rbac.authorization.k8s.io/v1"
    ),
    "json": "".join(
        json.dumps(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"a": None}}}, indent=i
        )
        for name, i in (("a", None), ("b", "\t"), ("c", 2))
    ),
    "json between separators": '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}\n---\nnull\n---\n'
    + SHOP,
    "windows-1252": f"# Zürich\n{SHOP}".encode("cp1252"),
    "utf-16": SHOP.encode("utf-16"),
}


@pytest.mark.parametrize("content", STORED_ALIKE.values(), ids=STORED_ALIKE)
def test_objects_are_as_the_server_would_store_them(cluster, tmp_path, content):
    def essence(obj):
        meta = {key: obj["metadata"].get(key) for key in ("name", "labels", "annotations")}
        texts = {key: {k: v or "" for k, v in obj.get(key, {}).items()} for key in ("data", "binaryData")}
        return meta, texts, obj.get("rules"), obj.get("immutable"), obj.get("type")

    ours = read(tmp_path, content)
    theirs = cluster.plane.kubectl("create", "--dry-run=server", "-o", "json", "-f", str(tmp_path / "a.yaml"))
    assert list(map(essence, ours)) == list(map(essence, json_documents(theirs)))
    assert not any(None in obj.get("data", {}).values() for obj in ours)


def test_an_object_with_only_a_generated_name_is_passed_over(tmp_path):
    nameless = "---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-, name: ''}}"
    assert [obj["kind"] for obj in read(tmp_path, f"{SHOP}  generateName: s\n{nameless}")] == ["Namespace"]


def test_a_list_with_no_items_is_empty(tmp_path):
    assert read(tmp_path, "{apiVersion: v1, kind: List}") == []


def test_a_name_or_label_that_kubectl_refuses_as_a_boolean_or_number_is_text(tmp_path):
    [obj] = read(tmp_path, SHOP.replace("shop", "n") + "  labels: {commit: 0123456, build: 12e3}")
    assert obj["metadata"]["labels"] == {"kubernetes.io/metadata.name": "n", "commit": "0123456", "build": "12e3"}


def test_objects_that_share_an_anchor_share_nothing_once_read(tmp_path):
    items = "[{metadata: {name: a, labels: &l {x: z}}}, {metadata: {name: b, labels: *l}}]"
    found = read(tmp_path, f"{{apiVersion: v1, kind: NamespaceList, items: {items}}}")
    assert [obj["metadata"]["labels"]["kubernetes.io/metadata.name"] for obj in found] == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SHOP + SHOP, 'a.yaml:5: the key "apiVersion" is already on line 1: if two dumps were joined'),
        (f"{SHOP}---\n{SHOP}  labels: {{a: 1}}", 'a.yaml: line 6: Namespace "shop" is not a valid'),
        (built_in("Secret", "data: {a: CANARY!}"), 'Secret "a" is not a valid Kubernetes object: Invalid base64'),
        (built_in("Secret", "data: {a: !!binary CANARY!}"), "a.yaml:4: what follows !!binary"),
        (built_in("Secret", "stringData: {a: {{ CANARY }}}"), "a.yaml:4: a key must be text"),
        (built_in("Role", "rules: [~, {verbs: 1}]", "rbac.authorization.k8s.io/v1"), 'Role "a"'),
        ("apiVersion: v1\nkind: Namespace\nmetadata: []", "line 1: Namespace is not a valid"),
        ('null\n{"kind": "List", "items": [{"kind": "Secret"}]}', "document 2, item 1: Secret is not"),
        ('{"kind": "List", "items": []}\n{\n"a": "CANARY"\n"b": 1}', "a.yaml:4: not valid JSON"),
        ("[" * 100_000, "nest"),
    ],
    ids=[
        "two dumps joined",
        "a number as a label",
        "data that is no base64",
        "a binary tag on what is no base64",
        "a template that was not filled in",
        "a rule of the wrong shape",
        "metadata of the wrong shape",
        "a bad item of a list",
        "broken JSON",
        "endless nesting",
    ],
)
def test_a_refusal_names_its_place_but_no_value(tmp_path, content, words):
    with pytest.raises(BadInput) as refusal:
        read(tmp_path, content)
    assert words in str(refusal.value)
    assert "CANARY" not in str(refusal.value)
