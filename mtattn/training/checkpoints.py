"""Measure the model on the dev part while it trains, and save it."""

import math
import time
from statistics import fmean

from torch.optim import Optimizer

from mtattn.errors import UserError
from mtattn.evaluation.metrics import Bleu, metric_of
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.learning import Checkpoint
from mtattn.runs.run import WEIGHTS, Run
from mtattn.runs.weights import write_tensors
from mtattn.text.pairs import HeldOut
from mtattn.training.curves import write_curves
from mtattn.training.prepare import Prepared
from mtattn.training.state import Progress, save_state
from mtattn.translators.base import Likelihood
from mtattn.translators.run import RunTranslator


def check_finite(loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise UserError(
            f"the loss or its gradient stopped being finite at step {step:,}. Train into another folder with "
            "a lower training.learning_rate. Any weights saved earlier are still in the run."
        )


class Checkpointer:
    def __init__(
        self, run: Run, prepared: Prepared, model: Seq2Seq, optimizer: Optimizer, progress: Progress
    ) -> None:
        self._run, self._prepared, self._progress = run, prepared, progress
        self._model, self._optimizer = model, optimizer
        self._metric = metric_of(run.config.data)
        self._tokens, self._since = 0, time.monotonic()
        self._started = self._since - progress.seconds
        self._publish()  # the last process may have been killed before it did
        self._draw(progress.checkpoints)

    def count(self, step: int, loss: float, tokens: int) -> None:
        self._progress.step = step
        self._progress.losses.append(loss)
        self._tokens += tokens

    def take(self, learning_rate: float) -> Checkpoint:
        """Score the model as it is now, and keep it if it is the best yet: by its score, then its loss."""
        progress, before = self._progress, self._progress.best
        speed = self._tokens / max(time.monotonic() - self._since, 1e-3)
        (dev_score, dev_bleu, dev_loss), better = self._measure(), self._metric.better
        best = not before or (better * dev_score, -dev_loss) > (better * before.score, -before.dev_loss)
        seconds, train_loss = time.monotonic() - self._started, fmean(progress.losses)
        checkpoint = Checkpoint(
            progress.step, seconds, speed, learning_rate, train_loss, dev_loss, dev_bleu, best, dev_score
        )
        progress.checkpoints.append(checkpoint)
        progress.losses.clear()
        self.save()
        self._draw([checkpoint])
        self._tokens, self._since = 0, time.monotonic()
        return checkpoint

    def save(self) -> None:
        self._progress.seconds = time.monotonic() - self._started
        save_state(self._run, self._model, self._optimizer, self._progress)
        self._publish()

    def _publish(self) -> None:
        """Write the files that follow from the saved state."""
        if best := self._progress.best:
            self._run.write_log(self._progress.checkpoints)
            if best.step == self._progress.step:
                write_tensors(self._run, WEIGHTS, self._model.state_dict())

    def _draw(self, checkpoints: list[Checkpoint]) -> None:
        if checkpoints and self._run.config.training.tensorboard:
            write_curves(self._run.folder, checkpoints)

    def _measure(self) -> tuple[float, float, float]:
        """The score and the BLEU of greedy decoding, and the loss for each token without label smoothing."""
        run, (sources, references) = self._run, zip(*self._prepared.dev, strict=True)
        translator = RunTranslator(self._model.eval(), self._prepared.tokenizers, run).quiet()
        total = sum(translator.score(sources, references), Likelihood(0, 0))
        check_finite(total.log_probability, self._progress.step)
        dev = HeldOut.of(self._prepared.dev, run.config.data.merges_references("dev"))
        outputs, metric, bleu = translator.translate(dev.sources), self._metric, Bleu(self._metric.tokenizer)
        scores = {kind: kind.tally(outputs, dev.references).score for kind in {metric, bleu}}
        self._model.train()
        return scores[metric], scores[bleu], -total.log_probability / total.tokens
