"""Every command in the docs runs, in the order of its page, on a few sentences and for a single step."""

import doctest
import re
import shlex
import sys
from pathlib import Path

import pytest

from mtattn.config.schema import AlignedFiles
from mtattn.corpus import parts
from mtattn.evaluation import bootstrap
from mtattn.experiment import compare
from mtattn.server import app
from mtattn.toy import language as toy

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md"))]
SMALL = ["data.toy_pairs=300", "training.max_steps=1", "model.embedding_size=8", "model.attention_size=8"]


def commands(page):
    """Lines of a synopsis, which have capitals or brackets for their arguments, are no commands.

    Those of a pretrained model would need a download.
    """
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    lines = [line for language, block in blocks if not language for line in block.splitlines()]
    return [
        line
        for line in lines
        if re.match(r"(echo .* \| )?mtattn ", line) and not re.search(r"\[|CONFIG|RUN|hf:|chat.py", line)
    ]


@pytest.fixture
def small(cli, monkeypatch, in_one_process, short_outputs, quick_grammars):
    """Stand-ins for the files that the pages name, tiny corpora, and comparisons without worker processes."""
    rows = [(f"Satz Nummer {n} ist kurz.", f"Sentence number {n} is short.") for n in range(76)]
    for part, chosen in (("train", rows[:48]), ("dev", rows[48:60]), ("test", rows[60:])):
        for name, side in ((f"{part}.de", 0), (f"{part}.en", 1), ("output.en", 1)):
            Path(name).write_text("".join(f"{row[side]}\n" for row in chosen))
        for name in (f"fre_{part}.tsv", f"dut_{part}.tsv"):
            Path(name).write_text("".join(f"mot{de[12:14]}\tm o {de[12]}\n" for de, _ in chosen))
        Path(f"{part}.tsv").write_text(
            "".join(f"{en}\t第{de[12:14]}句很短。\n" for de, en in chosen), "utf-8"
        )
    Path("cmn.txt").write_bytes(Path("train.tsv").read_bytes())
    for name, side in (("source.txt", "其句{}也。"), ("target.txt", "这是第{}句话。")):
        (chapter := Path("Classical-Modern/双语数据/史记/十表/甲")).mkdir(parents=True, exist_ok=True)
        (chapter / name).write_text("\n".join(map(side.format, range(48))), "utf-8")
    Path("more.en").write_text("".join(f"Another sentence has number {n}.\n" for n in range(9)))
    corpus = (ROOT / "docs/corpus.md").read_text("utf-8")
    for name, text in re.findall(r"```yaml\n# (\w+\.yaml)\n(.*?)```", corpus, re.DOTALL):
        Path(name).write_text(text)
    files = {
        part: AlignedFiles(source=f"{part}.de", target=f"{part}.en") for part in ("train", "dev", "test")
    }
    monkeypatch.setattr(parts, "ready_files", lambda *_: files)
    for module, name in (
        (toy, "TEST_BUCKET_SIZE"),
        (toy, "DEV_BUCKET_SIZE"),
        (toy, "LONG_BUCKET_SIZE"),
        (bootstrap, "RESAMPLES"),
    ):
        monkeypatch.setattr(module, name, 2)
    monkeypatch.setattr(compare, "draw", lambda *_: b"")
    monkeypatch.setattr(compare, "report_page", lambda *_: b"")
    monkeypatch.setattr(app, "serve", lambda *_: None)
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    own = (ROOT / "docs/own-attention.md").read_text("utf-8")
    Path("my_attention.py").write_text("".join(re.findall(r"```python\n(?!>>>)(.*?)```", own, re.DOTALL)))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page, marks=[pytest.mark.slow] if page.name.startswith(("results", "guide", "further")) else []
        )
        for page in PAGES
        if commands(page)
    ],
    ids=lambda page: page.name,
)
def test_the_commands_run(page, cli, small):
    for line in commands(page):
        words = shlex.split(line.replace(".tsv.gz", ".tsv"), comments=True)
        stdin, arguments = (words[1], words[4:]) if words[0] == "echo" else ("", words[1:])
        output = None
        if ">" in arguments:
            *arguments, _, output = arguments
        if "<" in arguments:
            *arguments, _, source = arguments
            stdin = Path(source).read_bytes()
        if "serve" in arguments:
            arguments.append("--no-browser")
        if "--config" in arguments:
            arguments = ["1" if word == "1,2,3" else word for word in arguments]
            arguments += [word for setting in SMALL for word in ("--set", setting)]
            arguments += ["--set=data.toy_lengths=71"] * ("toy-long" in arguments)
        if {"runs/tatoeba", "runs/europarl/additive-seed1"} & {*arguments} and "--text" in arguments:
            arguments[arguments.index("--text") + 1] = "Okafor ist kurz, is short."  # words of the stand-ins
        if "--step" in arguments:  # a model this young may end its sentence at once
            arguments[arguments.index("--step") + 1] = "1"
        result = cli(*arguments, stdin=stdin)
        assert result.code == 0, f"{line}\n{result.err}"
        if output:
            Path(output).write_text(
                result.out.replace("\n", " x\n"), "utf-8"
            )  # so young a model may write nothing


@pytest.mark.parametrize("name", ["guide", "further"])
def test_the_chinese_pages_have_the_same_sections_and_lead_to_the_same_code(name):
    pages = [(ROOT / "docs" / f"{name}{ending}").read_text("utf-8") for ending in (".md", ".zh.md")]
    english, chinese = (re.findall(r"^## \d+|\(\.\./\S+?\.py\)", page, re.MULTILINE) for page in pages)
    assert english == chinese != []


@pytest.mark.parametrize("name", ["guide.md", "guide.zh.md", "own-attention.md"])
def test_the_python_examples(name, small):
    result = doctest.testfile(str(ROOT / "docs" / name), module_relative=False, encoding="utf-8")
    assert result.attempted > 0 == result.failed
