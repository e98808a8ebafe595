import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from reconcilers.formats.documents import parse
from reconcilers.formats.files import read_file
from reconcilers.formats.kubectl_yaml import first_document, manifests
from reconcilers.formats.text import BadDocument

READERS = {
    "ours": lambda text: parse(text.encode()),
    "kubeconfig": first_document,
    "manifests": lambda text: list(manifests(text)),
}
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
TALL = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 30))
PAST_A_LIMIT = {
    "aliases of aliases": (BOMB, "more than the limit"),
    "aliases of long text": (f"a: &a {'x' * 1_000_000}\nb: [{'*a,' * 400}]", "more than the limit"),
    "deep block lists": ("- " * 100_000, "nest"),
    "deep flow lists": ("[" * 1_000_000, "nest"),
    "deep by many aliases": (TALL, "64 levels"),
    "an alias of itself": ("&a [*a]", "no earlier anchor"),
    "deep by one alias": ("a: &a " + "[" * 40 + "]" * 40 + "\nb: " + "[" * 40 + "*a" + "]" * 40, "64 levels"),
    "merges of merges": (MERGES, "values"),
}


@pytest.mark.parametrize(("text", "words"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_what_is_past_a_limit_is_refused(read, text, words):
    with pytest.raises(BadDocument, match=words):
        read(text)


def test_a_tag_is_refused_in_our_files_and_does_nothing_in_others():
    text = "!!python/object/apply:os.system [x]"
    with pytest.raises(BadDocument, match="tags"):
        parse(text.encode())
    assert first_document(text) == ["x"]


def test_an_endless_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match="8 MiB"):
        read_file(tmp_path / "/dev/zero")


words = st.text(st.characters(exclude_categories=["Cs"]), max_size=8).filter(lambda text: text != "<<")


def data(node):
    if isinstance(node.value, dict):
        return {key: data(child) for key, child in node.value.items()}
    return list(map(data, node.value)) if isinstance(node.value, list) else node.value


@given(st.recursive(words, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3)))
def test_what_pyyaml_writes_is_read_back(value):
    assert data(parse(yaml.safe_dump(value).encode())) == value


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
@given(text=st.lists(st.sampled_from([*"[]{}:,-?&*!|>'\"#% \n\ta\0é", "<<", "---", "&a ", "*a", ": "])).map("".join))
def test_any_text_is_parsed_or_refused_with_a_line(read, text):
    line = 1
    try:
        read(text)
    except BadDocument as refusal:
        line = refusal.line
    assert 1 <= line <= text.count("\n") + 2
