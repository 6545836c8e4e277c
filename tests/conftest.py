import io
import sys
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import pytest
import torch
from hypothesis import settings

from mtattn.cli import main
from mtattn.config.loading import load_config
from mtattn.corpus.download import CORPORA
from mtattn.experiment import workers
from mtattn.toy import language as toy
from mtattn.training.loop import train
from mtattn.training.plan import plan_training
from mtattn.translators.run import RunTranslator

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("long", derandomize=False, deadline=None, max_examples=10_000, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)

NUMBERS = {
    "one": "eins", "two": "zwei", "three": "drei", "four": "vier", "five": "fünf",
    "six": "sechs", "seven": "sieben", "eight": "acht", "nine": "neun", "ten": "zehn",
}  # fmt: skip
NUMBERS_CONFIG = """\
data: {source_lang: en, target_lang: de, train: numbers.tsv}
model: {embedding_size: 24, encoder_size: 32, decoder_size: 48, attention_size: 32, dropout: 0}
training: {max_steps: 400, batch_tokens: 250, learning_rate: 1e-2, checkpoint_every: 200, device: cpu}
"""


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """No test may reach a corpus's public address or the user's cache, or write in the repository."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MTATTN_DATA", str(tmp_path / "cache"))
    for name, corpus in CORPORA.items():
        monkeypatch.setitem(CORPORA, name, replace(corpus, url=str(tmp_path / "nowhere")))


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process."""

    def run(*arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def in_one_process(monkeypatch):
    """Comparisons without the wait for worker processes."""
    monkeypatch.setattr(workers, "usual_processes", lambda: 0)


@pytest.fixture
def short_outputs(monkeypatch):
    """An untrained model would write on to the cap, which takes most of a test's time."""
    monkeypatch.setattr(RunTranslator, "_max_length", lambda *_: 6)


read_grammar, SAMPLERS, Sampler = cache(toy.read_grammar), {}, toy.Sampler


@pytest.fixture
def quick_grammars(monkeypatch):
    """Read each built-in grammar once, for tests that draw from it many times."""

    def sampler(grammar, longest):
        if (grammar.path, longest) not in SAMPLERS:
            SAMPLERS[grammar.path, longest] = Sampler(grammar, longest)
        return SAMPLERS[grammar.path, longest]

    monkeypatch.setattr(toy, "read_grammar", read_grammar)
    monkeypatch.setattr(toy, "Sampler", sampler)


@pytest.fixture(scope="session")
def numbers_config(tmp_path_factory):
    """A task that takes seconds to learn: English numbers to German ones, in reverse order."""
    folder, rng = tmp_path_factory.mktemp("numbers"), Random(0)
    sentences = [rng.sample(list(NUMBERS), rng.randint(3, 6)) for _ in range(3000)]
    rows = [
        f"{' '.join(words)}\t{' '.join(NUMBERS[word] for word in reversed(words))}\n" for words in sentences
    ]
    (folder / "numbers.tsv").write_text("".join(rows), encoding="utf-8")
    (folder / "numbers.yaml").write_text(NUMBERS_CONFIG)
    return folder / "numbers.yaml"


@pytest.fixture(scope="session")
def numbers_run(numbers_config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers-run")
    train(plan_training(load_config(numbers_config), folder))
    return folder


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory):
    """Barely trained."""
    folder = tmp_path_factory.mktemp("toy-run")
    settings = [
        "data.toy_pairs=2000",
        "training.max_steps=60",
        "training.curriculum=0",
        "model.query=previous",
    ]
    train(plan_training(load_config("toy", settings), folder))
    return folder
