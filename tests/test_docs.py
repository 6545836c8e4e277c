"""The reference pages cover the product, and their examples are true."""

import doctest
import re
from dataclasses import fields
from pathlib import Path
from random import Random

import pytest
import typer

from mtattn.cli import app
from mtattn.config.schema import Config, DataConfig
from mtattn.runs.run import Checkpoint, Manifest
from mtattn.toy.grammar import read_grammar
from mtattn.toy.sampler import Sampler

ROOT = Path(__file__).parent.parent


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def test_every_config_key_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `([\w.]+)` \| ?(.*?) ?\|", page("config.md"), re.MULTILINE))
    defaults = Config.model_construct(data=DataConfig.model_construct()).flat()
    assert listed.keys() == defaults.keys()
    assert all(listed[key] == str(value).lower() for key, value in defaults.items() if value is not None)


def test_every_flag_is_listed_under_its_command():
    sections = dict(re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", page("commands.md"), re.MULTILINE | re.DOTALL))
    commands = typer.main.get_command(app).commands
    commands |= {f"data {name}": command for name, command in commands.pop("data").commands.items()}
    assert sections.keys() == commands.keys()
    common = set(re.findall(r"--[a-z][a-z-]+", page("commands.md").partition("\n## ")[0]))
    for name, command in commands.items():
        flags = {
            flag for each in command.params for flag in each.opts + each.secondary_opts if flag[:2] == "--"
        }
        assert flags - common <= set(re.findall(r"--[a-z][a-z-]+", sections[name])) <= flags


def test_every_file_and_field_of_a_run_is_listed(numbers_run, toy_run):
    files = [path.name for run in (numbers_run, toy_run) for path in run.iterdir()]
    names = [*files, *Manifest.model_fields, *(field.name for field in fields(Checkpoint))]
    assert [name for name in names if f"`{name}`" not in page("runs.md")] == []


def test_the_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False, encoding="utf-8")
    assert result.attempted > 0 == result.failed


def test_the_grammar_example(tmp_path):
    (tmp_path / "g.yaml").write_text(
        re.search(r"```yaml\n(.*?)```", page("toy-language.md"), re.DOTALL)[1], "utf-8"
    )
    sentence = Sampler(read_grammar(tmp_path / "g.yaml"), longest=5).draw(5, Random(0))
    assert re.fullmatch(r"Die (kleine|große) Milchkuh schläft\.", sentence.target)


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("*.md"), *ROOT.glob("course/*.md"), *(ROOT / "docs").glob("*.md")],
    ids=lambda path: path.name,
)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text("utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", path.read_text("utf-8")):
        headings = re.findall(
            r"^#+ (.+)", (path.parent / (target or path.name)).read_text("utf-8"), re.MULTILINE
        )
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_index_leads_to_every_page_and_both_readmes_lead_to_it_and_to_the_course():
    assert {path.name for path in (ROOT / "docs").glob("*.md")} - {
        *re.findall(r"\]\((.*?)\)", page("index.md"))
    } == {"index.md"}
    for name in ("README.md", "README.zh.md"):
        assert all(link in (ROOT / name).read_text("utf-8") for link in ("(docs/index.md)", "(course/README"))


def test_both_readmes_state_the_same_figures():
    english, chinese = ((ROOT / name).read_text("utf-8") for name in ("README.md", "README.zh.md"))
    assert set(re.findall(r"\d+\.\d+", english)) == set(re.findall(r"\d+\.\d+", chinese))
