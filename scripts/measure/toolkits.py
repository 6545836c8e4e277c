"""How benchmark.py drives each toolkit. All files are in the working directory."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from statistics import harmonic_mean
from typing import ClassVar

import safetensors.numpy
from sacrebleu import corpus_bleu
from stopwatch import Timed, timed

from mtattn.corpus.parts import load_corpus
from mtattn.runs.run import WEIGHTS, Run
from mtattn.training.plan import TrainingPlan

MTATTN = (sys.executable, "-m", "mtattn")
PEERS, TRANSFORMER = Path("peers"), "multi30k-transformer"
# Both pin old versions of torch, but run on ours. So their other dependencies are listed by hand.
_TORCH = "torch==" + version("torch").partition("+")[0]  # The peers get the same version.
_PEER_PACKAGES = ["opennmt-py==3.5.1", "joeynmt==2.3.0"]
_PEER_NEEDS = """configargparse ctranslate2 fasttext-wheel flask importlib_metadata packaging pandas plotly
pyahocorasick pyonmttok pyyaml rapidfuzz sacrebleu sacremoses seaborn sentencepiece six spacy subword-nmt
tensorboard waitress"""
_PEER_BATCH = 1150  # they count the longer side of a pair; this gives them as many pairs a step as we have


@dataclass(frozen=True)
class Trained:
    seconds: float  # from raw text to a saved model
    megabytes: float
    tokens_per_second: float
    parameters: int
    pairs: int  # that it learnt from, over all passes


def install_peers() -> None:
    if not (PEERS / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        for packages in ([_TORCH], ["--no-deps", *_PEER_PACKAGES], _PEER_NEEDS.split()):
            pip = [str(PEERS / "bin/pip"), "install", "--quiet", "--no-warn-conflicts"]
            subprocess.run([*pip, *packages], stdout=sys.stderr, check=True)
        (PEERS / "installed").touch()


def write_data(plan: TrainingPlan) -> None:
    """Write the corpus as plain text, and in subwords for the peers."""
    corpus = load_corpus(plan.config.data)
    for index, language in enumerate(("de", "en")):
        for part, pairs in (("train", corpus.train), ("dev", corpus.dev), ("test", corpus.test)):
            _write(f"{part}.text.{language}", [pair[index] for pair in pairs])
    _write("one.text.de", _read("test.text.de")[:1])
    _write("many.text.de", _read("dev.text.de") + _read("test.text.de"))
    _cut_into_subwords(plan)


def _cut_into_subwords(plan: TrainingPlan) -> Timed:
    return timed(sys.executable, Path(__file__).with_name("subwords.py"), str(plan.config.data.vocab_size))


def _steps(plan: TrainingPlan, passes: float) -> int:
    training = plan.config.training
    return round(passes * training.max_steps / (training.max_epochs or 1))


def bleu_of_output(part: str) -> float:
    return corpus_bleu(_read("output"), [_read(f"{part}.text.en")]).score


class Mtattn:
    name, batch_sizes = "mtattn", (128,) * 3  # the best of three runs, as for the peer
    rates: ClassVar = {0.5: 12e-3, 1: 12e-3, 3: 8e-3}  # by the passes; chosen on dev data

    def __init__(self, plan: TrainingPlan, precision: str) -> None:
        self._plan, self._precision = plan, precision

    def train(self, passes: float, rate: float) -> Trained:
        """The schedule follows the steps by itself. The dev part is scored once, at the end."""
        steps = _steps(self._plan, passes)
        return self._train(steps, f"training.learning_rate={rate}", out="run")

    def speed(self, *settings: str) -> float:
        """Measure the target tokens a second, over a few steps."""
        return self._train(60, *settings).tokens_per_second

    def transformer(self, steps: int) -> Trained:
        return self._train(steps, config=TRANSFORMER)

    def _train(self, steps: int, *settings: str, out: str = "short", config: str = "benchmark") -> Trained:
        shutil.rmtree(out, ignore_errors=True)
        usual = {"max_steps": steps, "checkpoint_every": steps, "precision": self._precision}
        flags = [f"--set=training.{key}={value}" for key, value in usual.items()]
        flags += [f"--set={setting}" for setting in settings]
        process = timed(*MTATTN, "train", "--config", config, "--out", out, *flags)
        run = Run.open(Path(out))
        parameters = sum(each.size for each in safetensors.numpy.load(run.read(WEIGHTS)).values())
        batches = self._plan.data.train.batches(self._plan.config.training.batch_tokens, 1)
        pairs = sum(map(len, itertools.islice(batches, steps)))
        return Trained(
            process.seconds, process.megabytes, run.read_log()[0].tokens_per_second, parameters, pairs
        )

    def translate(self, part: str, beam: int, batch_size: int) -> Timed:
        flags = f"--beam={beam}", f"--batch-size={batch_size}", "--device=cpu"
        return timed(
            *MTATTN, "translate", "run", *flags, stdin=Path(f"{part}.text.de"), stdout=Path("output")
        )


class OpenNMT:
    name, batch_sizes = "OpenNMT-py", (30, 128, 512)
    rates: ClassVar = {0.5: 8e-3, 1: 8e-3, 3: 4e-3}  # by the passes; chosen with --tune

    def __init__(self, plan: TrainingPlan) -> None:
        self._plan = plan
        os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # it saves pickles

    def train(self, passes: float, rate: float) -> Trained:
        cutting, steps = _cut_into_subwords(self._plan), _steps(self._plan, passes)
        trained = self._train(rate, steps)
        Path(f"opennmt_step_{steps}.pt").replace("opennmt.pt")
        return replace(trained, seconds=cutting.seconds + trained.seconds)

    def transformer(self, steps: int) -> Trained:
        model = self._plan.config.model
        layers = {"encoder_type": "transformer", "decoder_type": "transformer", "layers": model.layers}
        sizes = {"heads": model.heads, "transformer_ff": 2 * model.decoder_size, "position_encoding": True}
        start = {"param_init": 0, "param_init_glorot": True, "attention_dropout": [0.0]}  # we have none there
        return self._train(1e-3, steps, save_model="opennmt-transformer", **layers, **sizes, **start)

    def _train(self, rate: float, steps: int, **changes: object) -> Trained:
        model = self._plan.config.model
        options = {
            "data": {"multi30k": {"path_src": "train.de", "path_tgt": "train.en"}},
            "src_vocab": "vocabulary.de",
            "tgt_vocab": "vocabulary.en",
            "save_model": "opennmt",
            "seed": 1,
            "encoder_type": "brnn",
            "rnn_type": "GRU",
            "layers": 1,
            "hidden_size": model.decoder_size,
            "word_vec_size": model.embedding_size,
            "global_attention": "mlp",
            "share_decoder_embeddings": True,
            "dropout": [model.dropout],
            "batch_type": "tokens",
            "batch_size": _PEER_BATCH,
            "bucket_size": len(self._plan.data.train.sources),
            "num_workers": 0,
            "optim": "adam",
            "learning_rate": rate,
            # It has no linear schedule. So that its weights settle too, the rate halves four times.
            "start_decay_steps": steps * 6 // 10,
            "decay_steps": steps // 10 + 1,
            "learning_rate_decay": 0.5,
            "label_smoothing": self._plan.config.training.label_smoothing,
            "train_steps": steps,
            "report_every": 10,
            "save_checkpoint_steps": steps,
        }
        _write("opennmt.yaml", [json.dumps(options | changes)])
        process = timed(PEERS / "bin/onmt_train", "-config", "opennmt.yaml")
        reports = [found for _, found in process.find(r"sents: +(\d+);.*/ *(\d+) tok/s")]
        speed = harmonic_mean([int(found[2]) for found in reports])
        pairs = round(sum(int(found[1]) for found in reports) * steps / (10 * len(reports)))
        parameters = int(process.find(r"number of parameters: (\d+)")[0][1][1])
        return Trained(process.seconds, process.megabytes, speed, parameters, pairs)

    def translate(self, part: str, beam: int, batch_size: int) -> Timed:
        flags = f"-model opennmt.pt -src {part}.de -output output"
        flags += f" -beam_size {beam} -batch_size {batch_size}"
        process = timed(PEERS / "bin/onmt_translate", *flags.split())
        _write("output", [line.replace(" ", "").replace("▁", " ").strip() for line in _read("output")])
        return process


def joeynmt_speed(plan: TrainingPlan, steps: int) -> tuple[float, int]:
    """Its tokens a second and its parameters. It is the slower peer, so it runs only this many steps."""
    model = plan.config.model
    layer = {"type": "recurrent", "rnn_type": "gru", "num_layers": 1, "dropout": model.dropout}
    layer["embeddings"] = {"embedding_dim": model.embedding_size}
    options = {
        "name": "joeynmt",
        "model_dir": "joeynmt-run",
        "use_cuda": False,
        "data": {"train": "train", "dev": "dev", "dataset_type": "plain"}
        | {
            side: {"lang": language, "level": "word", "voc_file": f"vocabulary.{language}"}
            for side, language in (("src", "de"), ("trg", "en"))
        },
        "testing": {},
        "training": {
            "optimizer": "adam",
            "learning_rate": 0.002,
            "scheduling": "exponential",
            "label_smoothing": plan.config.training.label_smoothing,
            "batch_type": "token",
            "batch_size": 2 * _PEER_BATCH,  # it does not sort by length, so half of a batch is padding
            "updates": steps,
            "logging_freq": 10,
            "validation_freq": 10 * steps,
            "overwrite": True,
        },
        "model": {
            "tied_softmax": True,
            "encoder": layer | {"hidden_size": model.encoder_size, "bidirectional": True},
            "decoder": layer | {"hidden_size": model.decoder_size, "attention": "bahdanau"},
        },
    }
    _write("joeynmt.yaml", [json.dumps(options)])
    process = timed(PEERS / "bin/python", "-m", "joeynmt", "train", "joeynmt.yaml", "--skip-test")
    speeds = [int(found[1]) for _, found in process.find(r"Tokens per Sec: +(\d+)")]
    return harmonic_mean(speeds), int(process.find(r"Total params: (\d+)")[0][1][1])


def _write(name: str, lines: list[str]) -> None:
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _read(name: str) -> list[str]:
    return Path(name).read_text("utf-8").splitlines()
