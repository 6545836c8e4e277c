"""Past a limit, the refusal is clear, and comes within a cap on memory and time."""

import gzip
import io
import subprocess
import sys
import zipfile

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtattn.config.kinds import ATTENTION_KINDS
from mtattn.config.schema import ModelConfig
from mtattn.model.seq2seq import Seq2Seq

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from mtattn.cli import main
main(sys.argv[1:])
"""
TOY = "data: {toy: en-de}\n"
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
ALL_WIDE = "embedding_size: 4096, encoder_size: 4096, decoder_size: 4096, layers: 8"
CONFIGS = {
    "too large for settings": TOY + "# padding\n" * 20_000,
    "levels of nesting": "data: " + "[" * 50_000,
    "100 aliases": LAUGHS,
    "there is no key": "data: &data {train: *data}",
    "limit of 300 million": f"{TOY}model: {{{ALL_WIDE}}}",
    "less than or equal to 4096": f"{TOY}model: {{decoder_size: 1000000000}}",
    "not enough memory": f"{TOY}model: {{decoder_size: 4096, layers: 3}}",
}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the caps")


def refusal(folder, *arguments, stdin=b""):
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *arguments], input=stdin, capture_output=True, cwd=folder
    )
    last = result.stderr.decode().splitlines()[-1]
    assert (result.returncode, last[:7], len(last) < 400) == (1, "error: ", True), result.stderr
    return last


@linux_only
@pytest.mark.parametrize("message", CONFIGS)
def test_configs(tmp_path, message):
    (tmp_path / "c.yaml").write_text(CONFIGS[message])
    assert message in refusal(tmp_path, "train", "--config=c.yaml", "--set=data.toy_pairs=100")


@linux_only
def test_a_line_without_end(tmp_path, numbers_run):
    with (tmp_path / "pairs.tsv").open("wb") as file:
        file.writelines([b"one\teins\n", *[b"one " * 2**18] * 50])
    (tmp_path / "c.yaml").write_text("data: {source_lang: en, target_lang: de, train: pairs.tsv}")
    assert "pairs.tsv, line 2" in refusal(tmp_path, "train", "--config=c.yaml")
    stdin = (tmp_path / "pairs.tsv").read_bytes()
    assert "stdin, line 2" in refusal(tmp_path, "translate", numbers_run, stdin=stdin)


def zip_of(content, *names):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


def parquet_of(text, rows):
    column = pyarrow.DictionaryArray.from_arrays([0] * rows, [text])
    table, file = pyarrow.table({"en": column, "de": column}), io.BytesIO()
    pyarrow.parquet.write_table(table, file, store_schema=False)
    return file.getvalue()


ROWS = b"one\teins\n" * 2**20
ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 9}">' for n in range(20))
SWELLING = {
    "gzip": (lambda: gzip.compress(ROWS) * 350, "50 times its size"),
    "zip": (lambda: zip_of(ROWS, "a.tsv"), "50 times its size"),
    "xlsx": (lambda: zip_of(ROWS, "[Content_Types].xml", "xl/workbook.xml"), "50 times its size"),
    "parquet": (lambda: parquet_of("one " * 10**4, 10**5), "50 times its size"),
    "xml": (lambda: f'<!DOCTYPE tmx [<!ENTITY a0 "x">{ENTITIES}]><tmx>&a20;</tmx>'.encode(), "XML entities"),
    "wide": (lambda: b"1\t" * 8000 + b"\n" + b"one\teins\n" * 8000, "1,000 columns"),
}


@linux_only
@pytest.mark.parametrize("kind", SWELLING)
def test_a_small_file_that_would_fill_the_memory(tmp_path, kind):
    make, message = SWELLING[kind]
    (tmp_path / "pairs").write_bytes(make())
    (tmp_path / "c.yaml").write_text("data: {source_lang: en, target_lang: de, train: pairs}")
    assert message in refusal(tmp_path, "train", "--config=c.yaml")


@linux_only
def test_a_beam_too_wide(tmp_path, numbers_run):
    assert "from 1 to 200" in refusal(tmp_path, "translate", numbers_run, "--beam=1000000000")


widths = st.sampled_from([32, 64, 96])


@given(
    st.builds(
        ModelConfig,
        attention=st.sampled_from(list(ATTENTION_KINDS)),
        cell=st.sampled_from(["gru", "rnn"]),
        encoder=st.sampled_from(["recurrent", "self-attention"]),
        embedding_size=widths,
        encoder_size=widths,
        decoder_size=widths,
        attention_size=widths,
        layers=st.integers(1, 3),
    )
)
def test_the_size_that_is_limited_is_close_to_the_true_one(config):
    true = sum(parameter.numel() for parameter in Seq2Seq(config, 100, 100).parameters())
    assert config.rough_size(100) == pytest.approx(true, rel=0.08)


def test_a_wide_beam_on_a_very_long_line_is_refused_before_any_search(cli, numbers_run, monkeypatch):
    monkeypatch.setattr("mtattn.translators.run.decode", None)
    result = cli("translate", numbers_run, "--beam=200", stdin="one " * 2000)
    assert result.code == 1 and "line 1 has 2,000 tokens" in result.err and "beam" in result.err
