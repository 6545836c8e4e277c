"""A student's edit to the source takes effect, in training and in decoding."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mtattn

ROOT = Path(mtattn.__file__).parent.parent
SCRIPT = """
import json, sys
from pathlib import Path
import torch
import mtattn
from mtattn.config.schema import ResolvedModel
from mtattn.model.seq2seq import make_batch
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.identity import package_checksum
from mtattn.training.update import loss

torch.manual_seed(0)
batch, results = make_batch([[4, 5, 6, 7, 8, 9]], [[4, 5, 6]], torch.device("cpu")), {}
for name, decoder in (("training", "recurrent"), ("transformer", "self-attention")):
    config = ResolvedModel(attention="additive", query="current", decoder=decoder, dropout=0)
    results[name] = loss(Seq2Seq(config, 10, 10)(batch), batch.target[0], 0.1).item()
translator = mtattn.load(sys.argv[1])
for name, beam in (("greedy", 1), ("beam", 3)):
    results[name] = translator.nbest(["one one one one two three"], beam=beam)[0][0].log_probability
Path("result.json").write_text(json.dumps([results, package_checksum()]))
"""
EVERYTHING = {"training", "transformer", "greedy", "beam"}
SOFTMAX = "        weights = softmax_where(scores"
COVERAGE = "        scores = scores - 5 * memory.history.total\n"


def documented(title):
    """The file, its old text and its new text."""
    section = (ROOT / "docs/changing.md").read_text("utf-8").split(f"## {title}")[1]
    file, diff = re.search(r"\[(mtattn/\S+)\]\S+\s+```diff\n(.*?)```", section, re.DOTALL).groups()
    return file, *("\n".join(re.findall(rf"(?m)^[{sign}](.*)", diff)) for sign in "-+")


@pytest.fixture(scope="module")
def outcome(numbers_run, tmp_path_factory):
    def outcome(file, old, new):
        folder = tmp_path_factory.mktemp("copy")
        shutil.copytree(ROOT / "mtattn", folder / "mtattn")
        text = (folder / file).read_text("utf-8")
        assert text.count(old) == 1
        (folder / file).write_text(text.replace(old, new), "utf-8")
        subprocess.run([sys.executable, "-c", SCRIPT, numbers_run], cwd=folder, check=True)
        return json.loads((folder / "result.json").read_text())

    return outcome


@pytest.fixture(scope="module")
def unedited(outcome):
    return outcome("mtattn/training/update.py", "One step of training:", "This edit changes nothing:")


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (documented("The score"), EVERYTHING),
        (documented("The loss"), {"training", "transformer"}),
        (documented("The output layer"), EVERYTHING),
        (documented("The search"), {"greedy"}),
        (("mtattn/nn/attention.py", SOFTMAX, COVERAGE + SOFTMAX), EVERYTHING),
    ],
    ids=["score", "loss", "output", "search", "history"],
)
def test_an_edit_changes_just_what_it_should_and_is_noticed(edit, expected, outcome, unedited):
    (before, old_fingerprint), (after, fingerprint) = unedited, outcome(*edit)
    assert {name for name in before if abs(after[name] - before[name]) > 1e-4} == expected
    assert fingerprint != old_fingerprint
