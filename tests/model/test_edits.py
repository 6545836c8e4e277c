"""A student's edit to the source takes effect, in training and in decoding."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mtattn

SCRIPT = """
import json, sys
from pathlib import Path
import mtattn

config, stored = sys.argv[1:]
run = mtattn.train(config, out="run", settings={"training.max_steps": 3})
best = [mtattn.load(stored).nbest(["one two three four five six"], beam=beam)[0][0] for beam in (1, 3)]
loss = json.loads((run / "log.jsonl").read_text())["train_loss"]
Path("result.json").write_text(json.dumps([loss, *(each.log_probability for each in best)]))
"""
AVERAGE = "        return self._average(weights"
SOFTMAX = "        weights = softmax_where(scores"
EDITS = {  # the new line, the line that it goes before, and whether decoding changes
    "dropout": ("weights = nn.functional.dropout(weights, 0.5, self.training)", AVERAGE, False),
    "coverage": ("scores = scores - 5 * memory.history.total", SOFTMAX, True),
    "window": ("scores = scores.clone(); scores[..., 4:] = -1e4", SOFTMAX, True),
}


@pytest.fixture(scope="module")
def outcome(numbers_config, numbers_run, tmp_path_factory):
    def outcome(line="pass", before=SOFTMAX):
        folder = tmp_path_factory.mktemp("copy")
        source = shutil.copytree(Path(mtattn.__file__).parent, folder / "mtattn") / "nn/attention.py"
        text = source.read_text("utf-8")
        assert text.count(before) == 1
        source.write_text(text.replace(before, f"        {line}\n{before}"), "utf-8")
        subprocess.run([sys.executable, "-c", SCRIPT, numbers_config, numbers_run], cwd=folder, check=True)
        return json.loads((folder / "result.json").read_text())

    return outcome


@pytest.fixture(scope="module")
def unedited(outcome):
    return outcome()


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_changes_the_result(name, outcome, unedited):
    line, before, in_decoding = EDITS[name]
    changed = [abs(new - old) > 1e-4 for new, old in zip(outcome(line, before), unedited, strict=True)]
    assert changed == [True, in_decoding, in_decoding]
