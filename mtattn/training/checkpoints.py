"""Measure the model on the dev part while it trains, and keep its best weights."""

import time
from collections import deque

import safetensors.torch
import torch
from torch import Tensor

from mtattn.metrics.bleu import bleu, count_ngrams
from mtattn.metrics.learning import Checkpoint, OnProgress
from mtattn.model.seq2seq import Seq2Seq
from mtattn.run import WEIGHTS, Run
from mtattn.text.corpus import Pair
from mtattn.translator import Likelihood, Translator


class Checkpoints:
    def __init__(self, model: Seq2Seq, run: Run, dev: list[Pair], report: OnProgress) -> None:
        self._model, self._run, self._report = model, run, report
        self._translator = Translator(model, run.tokenizers(), run.manifest.length_ratio, warn=False)
        self._sources, self._references = zip(*dev, strict=True)
        self._taken: list[Checkpoint] = []
        self._recent: deque[dict[str, Tensor]] = deque(maxlen=run.config.training.average_checkpoints)
        self._started = time.monotonic()

    @property
    def best(self) -> Checkpoint:
        return next(checkpoint for checkpoint in reversed(self._taken) if checkpoint.best)

    @property
    def since_best(self) -> int:
        return sum(checkpoint.step > self.best.step for checkpoint in self._taken)

    def take(self, step: int, learning_rate: float, train_loss: float, averaged: int = 1) -> None:
        """Score the model as it is now, and save it if it is the best yet: by BLEU, then by loss."""
        dev_bleu, dev_loss = self._measure()
        best = not self._taken or (dev_bleu, -dev_loss) > (self.best.dev_bleu, -self.best.dev_loss)
        weights = {name: tensor.to("cpu", copy=True) for name, tensor in self._model.state_dict().items()}
        if best:
            self._run.write(WEIGHTS, safetensors.torch.save(weights))
        seconds = time.monotonic() - self._started
        checkpoint = Checkpoint(step, seconds, learning_rate, train_loss, dev_loss, dev_bleu, best, averaged)
        self._recent.append(weights)
        self._taken.append(checkpoint)
        self._run.write_log(self._taken)
        self._report(checkpoint)

    def try_average(self) -> None:
        """Late weights scatter around a good point, so their mean may beat each of them."""
        if len(self._recent) > 1:
            names, last = self._recent[0], self._taken[-1]
            mean = {name: torch.stack([weights[name] for weights in self._recent]).mean(0) for name in names}
            self._model.load_state_dict(mean)
            self.take(last.step, last.learning_rate, last.train_loss, averaged=len(self._recent))

    def _measure(self) -> tuple[float, float]:
        """The BLEU of greedy decoding, and the loss for each token without label smoothing."""
        self._model.eval()
        hypotheses = self._translator.translate(self._sources)
        total = sum(self._translator.score(self._sources, self._references), Likelihood(0, 0))
        self._model.train()
        counts = count_ngrams(hypotheses, self._references, self._run.languages.target.bleu_tokenizer)
        return bleu(counts), -total.log_probability / total.tokens
