"""Scores that would mislead."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from mtattn.cli import app

FILES = {
    "source": ["Der Hund läuft durch den Park.", "Sie liest heute ein gutes Buch.", "Wir gehen nach Hause."],
    "first": ["The dog runs through the park.", "She reads a good book today.", "We are going home."],
    "second": ["A dog is running in the park.", "Today she is reading a good book.", "We're heading home."],
    "output": ["the dog is running in the Park.", "She is reading a book today.", "We're going home."],
}
SCORE = ["eval", "--languages=de,en", "--json"]


@pytest.fixture(autouse=True)
def files(cli):
    for name, lines in FILES.items():
        Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


@pytest.mark.parametrize(
    "flags",
    [[], ["--lowercase", "--tokenize=intl"], ["--metric=chrf"], ["--metric=ter"]],
    ids=lambda flags: " ".join(flags),
)
def test_several_references_score_as_in_the_sacrebleu_command(cli, flags):
    command = [sys.executable, "-m", "sacrebleu", "first", "second", "-i", "output", "-w", "6"]
    command += [flag.replace("metric", "metrics") for flag in flags]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    files = ["--source=source", "--reference=first", "--reference=second", "--hypotheses=output"]
    ours = json.loads(cli(*SCORE, *files, *flags).out)
    assert ours["score"] == pytest.approx(theirs["score"], abs=1e-6)
    assert ours["signature"] == theirs["signature"]

    rows = (f"{FILES['source'][n]}\t{FILES[name][n]}\n" for name in ("first", "second") for n in range(3))
    Path("table").write_text("".join(rows), "utf-8")
    assert json.loads(cli(*SCORE, "--pairs=table", "--hypotheses=output", *flags).out) == ours


def test_several_outputs_are_compared_with_the_first(cli):
    files = ["--source=source", "--reference=first", "--hypotheses=output", "--hypotheses=first"]
    output, perfect = json.loads(cli(*SCORE, *files).out)["systems"]
    assert (output["name"], perfect["bleu"]) == ("output", pytest.approx(100))
    assert perfect["gain"]["bleu"] == pytest.approx(100 - output["bleu"])
    assert "over output" in cli(*SCORE[:2], *files).out


def test_no_flag_of_any_command_is_dropped_for_being_given_twice(cli):
    commands = typer.main.get_command(app).commands
    commands |= {f"data {name}": command for name, command in commands.pop("data").commands.items()}
    for name, command in commands.items():
        for flag in command.params:
            if flag.opts[0].startswith("--") and not (flag.multiple or flag.is_flag):
                result = cli(*name.split(), f"{flag.opts[0]}=1", f"{flag.opts[0]}=2")
                assert (result.code, f"{flag.opts[0]} is given twice" in result.err) == (1, True)
