"""Whatever a file holds, its reader succeeds or raises our own error."""

import gzip
import io
import re
import runpy
import zipfile
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtattn.config.loading import dump_config, load_config
from mtattn.config.schema import KEYS, AlignedFiles
from mtattn.corpus.parts import load_corpus
from mtattn.corpus.reading import ReadOptions, read_parts
from mtattn.errors import UserError
from mtattn.text.languages import Languages
from mtattn.text.pairs import checksum
from mtattn.toy.grammar import read_grammar
from mtattn.toy.sampler import Sampler

MARKS = [
    *"\t\n\r ,;:\"'[]{}<>|@$&*!#%?-.\\/~=\0\x1b\x85\u2028\ufeff\u3000：²٣猫",
    "=>",
    "\n  ",
    "- ",
    "*a",
    "&a ",
]
VALUES = ["0", "-1", "1e999", "nan", "9" * 5000, "null", "en", "zh", "rot13", "utf-16", "idna", "a.B", "2,1"]
SNIPPETS = st.sampled_from(MARKS + VALUES) | st.text(max_size=3)
CONFIG = """\
seed: 1
data:
  source_lang: en
  target_lang: de
  train: {source: a.en, target: a.de}
  columns: [2, 1]
  join_test: [1, 2]
model: {attention: dot, heads: 2}
training:
  learning_rate: 1e-3
"""
TABLE = "en,de\n" + "".join(f'"the dog, {n}",der Hund {n}\n' for n in range(8))
PAGE = (Path(__file__).parents[1] / "docs/toy-language.md").read_text("utf-8")
GRAMMAR = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]


@st.composite
def edited(draw, text):
    """The text with a few slips, as bytes in some encoding."""
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(SNIPPETS) + text[at + draw(st.sampled_from([0, 1, 2, 9, 200])) :]
    return text.encode(draw(st.sampled_from(["utf-8"] * 4 + ["utf-8-sig", "utf-16", "gb18030"])))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input"


@given(edited(CONFIG), st.lists(st.tuples(st.sampled_from(KEYS), st.lists(SNIPPETS, max_size=3)), max_size=1))
def test_configs(path, content, overrides):
    path.write_bytes(CONFIG.encode() if overrides else content)
    try:
        config = load_config(path, [f"{key}={''.join(parts)}" for key, parts in overrides])
    except UserError:
        return
    path.write_bytes(dump_config(config, path.parent).encode())
    assert load_config(path) == config


@given(
    st.one_of(*(edited(TABLE.replace(",", mark)) for mark in ",;\t"), edited(TABLE[6:]), st.binary()),
    st.sampled_from(
        ["", "data.columns=2,1", "data.columns=de,9", "data.encoding=gb18030", "data.join_train=3"]
    ),
)
def test_corpora(path, content, setting):
    path.write_bytes(content)
    config = load_config("tatoeba-en-zh", [f"data.train={path}", "data.target_lang=de", setting or "seed=1"])
    with suppress(UserError):
        corpus = load_corpus(config.data)
        assert corpus.train and corpus.dev and corpus.test
        assert all(side and not {*side} & {*"\n\r\t\0"} for pair in corpus.train for side in pair)


FORMATS = runpy.run_path(str(Path(__file__).parent / "corpus/test_formats.py"))
SAVED = [write(FORMATS["PAIRS"]) for write in (FORMATS["TEXT"] | FORMATS["OTHERS"]).values()]
SAVED += [gzip.compress(SAVED[0].encode()), "<doc><seg id='1'>The dog.</seg>\n<seg id='2'/></doc>"]


@st.composite
def damaged(draw, content):
    changed = bytearray(content)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(changed)))
        changed[at : at + draw(st.sampled_from([0, 1, 1, 1, 4]))] = draw(st.binary(min_size=1, max_size=1))
    return bytes(changed)


@st.composite
def repacked(draw, content):
    """A zip's checksums would stop any damage, so this edits a file inside it."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = {name: archive.read(name) for name in archive.namelist()}
    name = draw(st.sampled_from([*members]))
    return FORMATS["zipped"](members | {name: draw(edited(members[name].decode()))})


@given(
    st.one_of(
        *(edited(each) if isinstance(each, str) else damaged(each) for each in SAVED),
        *(repacked(each) for each in SAVED if each[:2] == b"PK"),
    ),
    st.booleans(),
)
def test_every_format(path, content, aligned):
    path.write_bytes(content)
    with suppress(UserError):
        files = AlignedFiles(source=path, target=path) if aligned else path
        pairs = read_parts({"train": files}, Languages.named("en", "de"), ReadOptions())["train"][0].kept
        assert not any({*side} & {*"\n\r\t\0"} for pair in pairs for side in pair)
        checksum(pairs)


@given(edited(GRAMMAR))
def test_grammars(path, content):
    path.write_bytes(content)
    with suppress(UserError):
        sampler = Sampler(read_grammar(path), longest=8)
        for length in sampler.lengths:
            sentence = sampler.draw(length, Random(0))
            sources, targets = sentence.lengths
            assert all(i < sources and j < targets for i, j in sentence.alignment)
