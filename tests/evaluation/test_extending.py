"""A new metric, or a new kind of translator, takes one class and one line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mtattn

METRIC = """

class Longer(Metric):
    label = "longer"

    def count(self, hypothesis, references):
        return [len(hypothesis) > len(references[0]), 1]
"""
TRANSLATOR = """
from mtattn.translators.base import Hypothesis, Profile, Translator


class Echo(Translator):
    def __init__(self, name, options):
        super().__init__(Profile(name, options.stated_languages))

    def rank_sentences(self, sentences, places, decoding):
        return [[Hypothesis(sentence * 9)] for sentence in sentences]
"""


def edit(file, old, new):
    path = Path("mtattn", file)
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(Path.cwd())}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_they_work_everywhere(files):
    shutil.copytree(Path(mtattn.__file__).parent, "mtattn")
    edit("evaluation/metrics.py", "\n\ndef metric_named", f"{METRIC}\n\ndef metric_named")
    edit("config/schema.py", "METRICS = {", 'METRICS = {"longer": "Longer",')
    Path("mtattn/translators/echo.py").write_text(TRANSLATOR)
    edit("translators/opening.py", "KINDS = {", 'KINDS = {"echo:": Kind("mtattn.translators.echo.Echo"),')
    arguments = ["echo:", *files, "--metric=longer", "--join=1,2"]
    assert json.loads(python("-m", "mtattn", "eval", *arguments, "--json"))["score"] == 100
    assert python("-m", "mtattn", "report", *arguments).strip() == "report.html"
