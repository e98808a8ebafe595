from pathlib import Path

import pytest

from reconcilers.config.catalog import RECONCILERS
from reconcilers.config.file import select_jobs
from reconcilers.config.reading import read_config
from reconcilers.model.problems import BadInput
from reconcilers.plan.changes import Job

EXAMPLE = Path(__file__).parents[2] / "config.example.yaml"
BUNDLE = "reconcilers:\n  root-ca:\n    bundles:\n    - sources: [{file: ca.pem}]\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def from_content(content):
        Path("config.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(Path("config.yaml")).config

    return from_content


def test_the_example_is_valid_and_shows_every_reconciler():
    assert set(read_config(EXAMPLE).config.reconcilers) == set(RECONCILERS)


def test_the_catalog_knows_each_reconciler_by_its_own_key():
    assert [reconciler.key for reconciler in RECONCILERS.values()] == list(RECONCILERS)


def test_the_example_shows_the_real_defaults(load):
    example = read_config(EXAMPLE).config
    bare = load("reconcilers:")
    for key in ("instance", "timeout", "max_deletes", "concurrency", "qps"):
        assert getattr(example, key) == getattr(bare, key)
    assert (example.interval, bare.interval) == ("auto", 30)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_windows_files_read_like_the_clean_one(load, encoding):
    text = EXAMPLE.read_text()
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(text)


def test_names_that_look_like_booleans_or_numbers_stay_text(load):
    config = load(f"instance: 007\nhome: no\nclusters: {{no: , 2024: }}\n{BUNDLE}      labels: {{on: 1.10}}")
    assert config.instance == "007"
    assert config.topology.names == ("2024", "no")
    assert config.topology.home == "no"
    assert config.reconcilers["root-ca"].bundles[0].labels == {"on": "1.10"}


def test_anchors_and_merge_keys_work(load):
    config = load("reconcilers: {root-ca: {bundles: [&a {name: a, key: k, sources: [inline: x]}, {<<: *a, name: b}]}}")
    assert [(b.name, b.key) for b in config.reconcilers["root-ca"].bundles] == [("a", "k"), ("b", "k")]


def test_paths_start_at_the_files_folder_or_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    (tmp_path / "c.yaml").write_text(f"clusters: {{a: {{kubeconfig: ~/k}}}}\n{BUNDLE}")
    config = read_config(tmp_path / "c.yaml").config
    assert config.clusters["a"].kubeconfig == Path("/home/ada/k")
    assert config.reconcilers["root-ca"].bundles[0].sources[0].file == tmp_path / "ca.pem"


@pytest.mark.parametrize(
    ("clusters", "home"), [("", "default"), ("{eu: }", "eu"), ("{a: , master: }", "master"), ("{a: , b: }", None)]
)
def test_home_is_the_only_cluster_or_else_master(load, clusters, home):
    assert load(f"clusters: {clusters}\nreconcilers:").topology.home == home


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "1: the key reconcilers is missing"),
        ("- a", "1: expected a mapping, and found a list"),
        ("reconcilers:\nmax_deletes: 1", "2: max_deletes: unknown key; did you mean maxDeletes?"),
        ("reconcilers:\n  rootca:", "2: reconcilers.rootca: unknown key; did you mean root-ca?"),
        ("qps: 1\n\nqps: 2", '3: the key "qps" is already on line 1'),
        ("reconcilers:\ninterval: soon", '2: interval: "soon" is not a duration'),
        ("reconcilers:\nconcurrency: 0", "2: concurrency: it must be between 1 and 256"),
        ("reconcilers:\nconcurrency: 1.5", "2: concurrency: expected a whole number"),
        ("reconcilers:\nqps: nan", "2: qps: expected a number"),
        ("reconcilers:\ninstance: My App", '2: instance: "My App" is not valid'),
        (
            "reconcilers:\nclusters: {main: }\nhome: mian",
            '3: home: there is no cluster named "mian"; did you mean main?',
        ),
        (
            "reconcilers:\n  root-ca:\n    clusters:\n    - eu",
            "4: reconcilers.root-ca.clusters[0]: there is no cluster",
        ),
        ("reconcilers:\n  root-ca: {clusters: eu}", "2: reconcilers.root-ca.clusters: expected a list"),
        ("reconcilers:\n\troot-ca:", "2: not valid YAML: indent with spaces"),
        ("a:\xa01\nb: 2", "1: not valid YAML: there is a no-break space"),
        ("a: [\nb: 'x", "2: not valid YAML"),
        ("a: 1\nb: \x07", "2: not valid YAML: it holds a control character"),
        ("reconcilers:\n---\nqps: 1", "3: a second YAML document"),
        (b"a: 1\n# Z\xfcrich", "2: this is not UTF-8"),
        (f"{BUNDLE}      dropExpired: maybe", "5: reconcilers.root-ca.bundles[0].dropExpired: expected true or false"),
        (f"{BUNDLE}      name: My_CA", '5: reconcilers.root-ca.bundles[0].name: "My_CA" is not a valid name'),
        (f"{BUNDLE}      key: a/b", '"a/b" is not a valid key'),
        (f"{BUNDLE}      labels: {{reconcile/owner: x}}", "marks what reconcile owns"),
        (f"{BUNDLE}      namespaces: {{selector: 'a b'}}", "namespaces.selector: cannot read the selector"),
        (f"{BUNDLE}      namespaces: {{selector: !legacy }}", "5: YAML tags are not supported: quote"),
        (f"{BUNDLE}      namespaces: {{include: ['team-.*']}}", "not a regular expression"),
        (f"{BUNDLE}    - sources: [inline: x]", "5: reconcilers.root-ca.bundles[1].name: another bundle is already"),
        (f"{BUNDLE}    - sources: []", "5: reconcilers.root-ca.bundles[1].sources: a bundle needs at least one"),
        (f"{BUNDLE}    - sources: [{{file: a, inline: b}}]", "give exactly one of file, secret, configMap, inline"),
        (f"{BUNDLE}    retired: [kube-root-ca.crt]", "5: reconcilers.root-ca.retired[0]: kube-root-ca.crt is still"),
    ],
)
def test_a_fault_is_named_with_its_file_line_and_key(load, content, message):
    with pytest.raises(BadInput, match=r"^config\.yaml:\d+: ") as refusal:
        load(content)
    assert message in str(refusal.value)


def test_only_and_cluster_narrow_the_jobs(load):
    config = load(f"clusters: {{us: , eu: }}\n{BUNDLE}")
    assert select_jobs(config) == [Job("eu", "root-ca"), Job("us", "root-ca")]
    assert select_jobs(config, ("root-ca",), ("us",)) == [Job("us", "root-ca")]
    with pytest.raises(BadInput, match=r"--only.*did you mean root-ca"):
        select_jobs(config, only=("root",))
    with pytest.raises(BadInput, match=r"--cluster.*eu, us"):
        select_jobs(config, clusters=("asia",))
