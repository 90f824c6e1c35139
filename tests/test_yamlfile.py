import codecs
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict

from sweep import yamlfile
from sweep.errors import SweepError
from sweep.yamlfile import read_documents
from tests.spec.helpers import seeded

TEXT = "name: café\npools:\n  - {threads: 4}\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("dossier été") / "a file.yml"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_documents(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.replace(" ", "\xa0"),
        TEXT.replace(": ", ":\t"),
        f"```yaml\n{TEXT}```\n",
        f"%YAML 1.2\n---\n{TEXT}...\n---\n# nothing more\n",
    ],
)
def test_however_it_was_saved(read, content):
    assert [document.data for document in read(content)] == [{"name": "café", "pools": [{"threads": 4}]}]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a: 1\nname: 卷积\n".encode("gbk"), 2),
        (TEXT.encode() + b"# \xe9\n", 4),
        (TEXT.encode("cp1252"), 1),
        ("a: 1".encode("utf-16-le"), 1),
        (TEXT.encode("utf-32"), 1),
    ],
)
def test_another_encoding_is_refused_and_never_guessed(read, content, line):
    with pytest.raises(SweepError, match=f"file.yml:{line}: .*Save the file as UTF-8"):
        read(content)


def test_scalars_are_those_of_yaml_1_2(read):
    (document,) = read(
        "[1e-3, True, FALSE, NULL, ~, 010, 0x10, 1_000, -.inf, no, '1', 1.9.1, 2024-01-02, 1:30, !!str 2]"
    )
    expected = [0.001, True, False, None, None, 10, 16, 1000, -math.inf, "no", "1", "1.9.1", "2024-01-02", "1:30", "2"]
    assert [(type(item), item) for item in document.data] == [(type(item), item) for item in expected]


def test_keys_stay_as_written(read):
    assert list(read("{null: 1, on: 2, 3: 4, True: 5}")[0].data) == ["null", "on", "3", "True"]


def test_anchors_and_merges(read):
    first, second = read("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}\nc: {<<: [{x: 0}, *a], z: 1}\n---\nd: *a\n")
    assert first.data["b"] == {"x": 1, "y": 3}
    assert first.data["c"] == {"x": 0, "y": 2, "z": 1}
    assert second.data == {"d": {"x": 1, "y": 2}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\tb: 1\n", ":2: a tab"),
        ("a:\n  b: 1\n\tc: 2\n", ":3: a tab"),
        ("a: 1\nb: 2\na: 3\n", ":3: duplicate key 'a': it is on line 1"),
        ("a: 1\nb: {k: ${k}}\n", ":2: an unquoted ${...} inside"),
        ("a: [2, ${k}]\n", ":1: an unquoted ${...} inside"),
        ("a: [${[k] * 2}]\n", ":1: an unquoted ${...} inside"),
        ("a: ${{'k': 1}}\n", ':1: an unquoted ${...} that contains ": "'),
        ("outputs: [parts[1]]\n", 'Put it in quotes: "parts[1]"'),
        ("kernel: [(3, 3), (5, 5)]\n", ":1: an unquoted (...)"),
        ("a: [1, 2\nb: 3\n", "starts on line 1"),
        ("a: *b\n", ":1: the alias *b"),
        ("a: &a [*a]\n", ":1: the alias *a"),
        ("a: !!python/name:len\n", ":1: the tag"),
        ("a: 1\nb: \x1b[0m\n", ":2: the control character '\\x1b'"),
        ("{[1]: 2}", ":1: a key must be a word"),
        ("<<: 1", ":1: '<<' merges"),
    ],
)
def test_the_cause_is_named(read, text, message):
    with pytest.raises(SweepError) as caught:
        read(text)
    assert message in str(caught.value)
    assert "a file.yml" in str(caught.value)


def test_the_size_limit(read):
    assert read("a: 1\n#".ljust(yamlfile.MAX_BYTES))[0].data == {"a": 1}
    with pytest.raises(SweepError, match="limit of 4 MiB"):
        read("a: 1\n#".ljust(yamlfile.MAX_BYTES + 1))


def test_the_nesting_limit(read):
    assert read("[" * 40 + "]" * 40)
    through_aliases = "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50))
    for text in ("[" * 100_000, through_aliases):
        with pytest.raises(SweepError, match="limit of 40 levels"):
            read(text)


@pytest.mark.parametrize(("leaf", "levels"), [("x", 9), ("x" * 100_000, 3)], ids=["values", "characters"])
def test_the_alias_limit(read, leaf, levels):
    text = f"a0: &a0 {leaf}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(levels))
    with pytest.raises(SweepError, match="500,000 values or 16 MiB, with aliases expanded"):
        read(text)


def test_a_missing_file(tmp_path):
    with pytest.raises(SweepError, match=r"gone\.yaml: cannot be read: No such file"):
        read_documents(tmp_path / "gone.yaml")


class Pool(BaseModel):
    model_config = ConfigDict(extra="forbid")
    threads: int


class Cluster(BaseModel):
    pools: list[Pool] | None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pools:\n  - threads: 1\n  - thraeds: 2\n", ":3: unknown key 'thraeds'. Did you mean 'threads'?"),
        ("pools:\n  - threads: 1\n  - {}\n", ":3: the key 'threads' is missing"),
        ("pools:\n  - threads: [1]\n", ":2: 'threads' should be an integer, not [1]"),
        ("- 1\n", ":1: the document should be a mapping"),
    ],
)
def test_validation_gives_the_line(read, text, message):
    with pytest.raises(SweepError) as caught:
        read(text)[0].validate(Cluster)
    assert message in str(caught.value)


_WORDS = st.text("ab é:#'\"-1", max_size=6)
_DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=10,
)


@seeded
@given(_DATA)
def test_json_reads_back(read, data):
    assert read(json.dumps([data]))[0].data == [data]


@seeded
@given(st.binary(max_size=20) | st.text("ab:- \n\t[]{},&*!|>'\"\\%?<$#1", max_size=30))
def test_anything_is_read_or_refused_with_the_file(read, content):
    try:
        assert all(document.line() >= 1 for document in read(content))
    except SweepError as error:
        assert "a file.yml" in str(error)
