"""How benchmark.py drives each toolkit. All files are in the working directory."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import harmonic_mean

import safetensors.numpy
from environment import TORCH
from sacrebleu import corpus_bleu
from stopwatch import Timed, timed

from mtattn.runs.run import WEIGHTS, Run
from mtattn.text.tokenizers import END
from mtattn.training.prepare import Prepared

MTATTN = (sys.executable, "-m", "mtattn")
PEERS, TRANSFORMER = Path("peers"), "multi30k-transformer"
# Both pin old versions of torch, but run on ours. So their other dependencies are listed by hand.
_PEER_PACKAGES = ["opennmt-py==3.5.1", "joeynmt==2.3.0"]
_PEER_NEEDS = """configargparse ctranslate2 fasttext-wheel flask importlib_metadata packaging pandas plotly
pyahocorasick pyonmttok pyyaml rapidfuzz sacrebleu sacremoses seaborn sentencepiece six spacy subword-nmt
tensorboard waitress"""
_PEER_BATCH = 1150  # they count the longer side of a pair; this gives them as many pairs a step as we have


@dataclass(frozen=True)
class Trained:
    process: Timed
    tokens_per_second: float
    parameters: int
    pairs: int  # that it learnt from, over all passes


def install_peers() -> None:
    if not (PEERS / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        for packages in ([TORCH], ["--no-deps", *_PEER_PACKAGES], _PEER_NEEDS.split()):
            pip = [str(PEERS / "bin/pip"), "install", "--quiet", "--no-warn-conflicts"]
            subprocess.run([*pip, *packages], stdout=sys.stderr, check=True)
        (PEERS / "installed").touch()


def write_data(prepared: Prepared) -> None:
    """Plain text for us. For the peers, the very same subwords and vocabularies."""
    sides = (
        (prepared.tokenizers.source, prepared.train.sources),
        (prepared.tokenizers.target, prepared.train.targets),
    )
    for index, (language, (tokenizer, sentences)) in enumerate(zip(("de", "en"), sides, strict=True)):
        pieces = [piece.replace(" ", "▁") for piece in tokenizer.pieces(range(len(tokenizer)))]
        _write(f"vocabulary.{language}", pieces[END + 1 :])
        parts = {"train": [sentences[row] for row in range(len(sentences))]}
        for part, pairs in (("dev", prepared.dev), ("test", prepared.test)):
            _write(f"{part}.text.{language}", [pair[index] for pair in pairs])
            parts[part] = [tokenizer.encode(pair[index]) for pair in pairs]
        for part, rows in parts.items():
            _write(f"{part}.{language}", [" ".join(pieces[token] for token in row) for row in rows])
    for ending in ("de", "text.de"):
        _write(f"one.{ending}", _read(f"test.{ending}")[:1])
        _write(f"many.{ending}", _read(f"dev.{ending}") + _read(f"test.{ending}"))


def bleu_of_output(part: str) -> float:
    return corpus_bleu(_read("output"), [_read(f"{part}.text.en")]).score


class Mtattn:
    name, rate, batch_sizes = "mtattn", 8e-3, (128,) * 3  # the best of three runs, as for the peer

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared

    def train(self, rate: float) -> Trained:
        config = self._prepared.config.training
        process, speed = self._train("run", f"training.learning_rate={rate}")
        timed(*MTATTN, "eval", "run", "--json", stdout=Path("output"))
        pairs = len(self._prepared.train.sources) * (config.max_epochs or 0)
        return Trained(process, speed, json.loads(_read("output")[0])["parameters"], pairs)

    def speed(self, *settings: str) -> float:
        """Target tokens a second, over a few steps."""
        return self._train("short", "training.max_steps=60", *settings)[1]

    def transformer(self, steps: int) -> Trained:
        process, speed = self._train("short", f"training.max_steps={steps}", config=TRANSFORMER)
        weights = safetensors.numpy.load(Run.open(Path("short")).read(WEIGHTS))
        batches = self._prepared.train.batches(self._prepared.config.training.batch_tokens, 1)
        pairs = sum(map(len, itertools.islice(batches, steps)))
        return Trained(process, speed, sum(each.size for each in weights.values()), pairs)

    def _train(self, out: str, *settings: str, config: str = "benchmark") -> tuple[Timed, float]:
        shutil.rmtree(out, ignore_errors=True)
        flags = [f"--set={setting}" for setting in settings]
        process = timed(*MTATTN, "train", "--config", config, "--out", out, *flags)
        return process, harmonic_mean([line.tokens_per_second for line in Run.open(Path(out)).read_log()])

    def dev_scores(self, trained: Trained) -> Iterator[tuple[float, float]]:
        """The seconds since the process began, and the greedy BLEU, at each checkpoint."""
        times = [seconds for seconds, _ in trained.process.find(r"^step .* dev BLEU")]
        return zip(times, [line.dev_bleu for line in Run.open(Path("run")).read_log()], strict=True)

    def translate(self, part: str, beam: int, batch_size: int) -> Timed:
        flags = f"--beam={beam}", f"--batch-size={batch_size}", "--device=cpu"
        return timed(
            *MTATTN, "translate", "run", *flags, stdin=Path(f"{part}.text.de"), stdout=Path("output")
        )


class OpenNMT:
    name, rate, batch_sizes = "OpenNMT-py", 4e-3, (30, 128, 512)

    def __init__(self, prepared: Prepared) -> None:
        self._prepared, self._steps = prepared, prepared.config.training.max_steps
        os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # it saves pickles

    def train(self, rate: float) -> Trained:
        return self._train(rate, self._steps)

    def transformer(self, steps: int) -> Trained:
        model = self._prepared.config.model
        layers = {"encoder_type": "transformer", "decoder_type": "transformer", "layers": model.layers}
        sizes = {"heads": model.heads, "transformer_ff": 2 * model.decoder_size, "position_encoding": True}
        start = {"param_init": 0, "param_init_glorot": True, "attention_dropout": [0.0]}  # we have none there
        return self._train(1e-3, steps, save_model="opennmt-transformer", **layers, **sizes, **start)

    def _train(self, rate: float, steps: int, **changes: object) -> Trained:
        model, every = self._prepared.config.model, self._prepared.config.training.checkpoint_every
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
            "bucket_size": len(self._prepared.train.sources),
            "num_workers": 0,
            "optim": "adam",
            "learning_rate": rate,
            # It has no linear schedule. So that its weights settle too, the rate halves four times.
            "start_decay_steps": self._steps * 6 // 10,
            "decay_steps": self._steps // 10 + 1,
            "learning_rate_decay": 0.5,
            "label_smoothing": self._prepared.config.training.label_smoothing,
            "train_steps": steps,
            "report_every": 10,
            "save_checkpoint_steps": every,
        }
        _write("opennmt.yaml", [json.dumps(options | changes)])
        process = timed(PEERS / "bin/onmt_train", "-config", "opennmt.yaml")
        reports = [found for _, found in process.find(r"sents: +(\d+);.*/ *(\d+) tok/s")]
        speed = harmonic_mean([int(found[2]) for found in reports])
        pairs = round(sum(int(found[1]) for found in reports) * steps / (10 * len(reports)))
        return Trained(process, speed, int(process.find(r"number of parameters: (\d+)")[0][1][1]), pairs)

    def dev_scores(self, trained: Trained) -> Iterator[tuple[float, float]]:
        """Its checkpoints are scored afterwards, so scoring costs it no time."""
        for seconds, found in trained.process.find(r"Saving checkpoint opennmt_step_(\d+)"):
            self.translate("dev", 1, 128, int(found[1]))
            yield seconds, bleu_of_output("dev")

    def translate(self, part: str, beam: int, batch_size: int, step: int | None = None) -> Timed:
        flags = f"-model opennmt_step_{step or self._steps}.pt -src {part}.de -output output"
        flags += f" -beam_size {beam} -batch_size {batch_size}"
        process = timed(PEERS / "bin/onmt_translate", *flags.split())
        _write("output", [line.replace(" ", "").replace("▁", " ").strip() for line in _read("output")])
        return process


def joeynmt_speed(prepared: Prepared, steps: int) -> tuple[float, int]:
    """Its tokens a second and its parameters. It is the slower peer, so it runs only this many steps."""
    model = prepared.config.model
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
            "label_smoothing": prepared.config.training.label_smoothing,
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
