"""Measure the model on the dev part while it trains, and keep its best weights."""

import time
from statistics import fmean

import safetensors.torch

from mtattn.metrics.bleu import bleu, count_ngrams
from mtattn.metrics.learning import Checkpoint, OnProgress
from mtattn.model.seq2seq import Seq2Seq
from mtattn.run import WEIGHTS, Run
from mtattn.training.prepare import Prepared
from mtattn.translator import Likelihood, Translator


class Checkpoints:
    def __init__(self, model: Seq2Seq, run: Run, prepared: Prepared, report: OnProgress) -> None:
        self._model, self._run, self._report = model, run, report
        self._tokenizers = prepared.tokenizers
        self._sources, self._references = zip(*prepared.dev, strict=True)
        self._taken: list[Checkpoint] = []
        self._started = self._last = time.monotonic()
        self._losses: list[float] = []
        self._tokens = 0

    @property
    def best(self) -> Checkpoint:
        return next(checkpoint for checkpoint in reversed(self._taken) if checkpoint.best)

    @property
    def since_best(self) -> int:
        return sum(checkpoint.step > self.best.step for checkpoint in self._taken)

    def count(self, loss: float, tokens: int) -> None:
        self._losses.append(loss)
        self._tokens += tokens

    def take(self, step: int, learning_rate: float) -> None:
        """Score the model as it is now, and save it if it is the best yet: by BLEU, then by loss."""
        speed, train_loss = self._tokens / (time.monotonic() - self._last), fmean(self._losses)
        dev_bleu, dev_loss = self._measure()
        best = not self._taken or (dev_bleu, -dev_loss) > (self.best.dev_bleu, -self.best.dev_loss)
        if best:
            self._run.write(WEIGHTS, safetensors.torch.save(self._model.state_dict()))
        seconds = time.monotonic() - self._started
        checkpoint = Checkpoint(step, seconds, speed, learning_rate, train_loss, dev_loss, dev_bleu, best)
        self._taken.append(checkpoint)
        self._run.write_log(self._taken)
        self._report(checkpoint)
        self._losses, self._tokens, self._last = [], 0, time.monotonic()

    def _measure(self) -> tuple[float, float]:
        """The BLEU of greedy decoding, and the loss for each token without label smoothing."""
        translator = Translator(
            self._model.eval(), self._tokenizers, self._run.manifest.length_ratio, warn=False
        )
        hypotheses = translator.translate(self._sources)
        total = sum(translator.score(self._sources, self._references), Likelihood(0, 0))
        self._model.train()
        counts = count_ngrams(hypotheses, self._references, self._run.languages.target.bleu_tokenizer)
        return bleu(counts), -total.log_probability / total.tokens
