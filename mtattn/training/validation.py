"""Measure the model on the dev part while it trains."""

from dataclasses import dataclass
from random import Random

import torch
from torch.nn.functional import cross_entropy

from mtattn.batching import make_batch
from mtattn.metrics.bleu import bleu, count_ngrams
from mtattn.model.seq2seq import Seq2Seq
from mtattn.text.languages import Language
from mtattn.text.tokenizers import MAX_TOKENS
from mtattn.training.examples import Examples
from mtattn.training.prepare import Prepared
from mtattn.translator import Translator

_BATCH_TOKENS = 2000


@dataclass(frozen=True)
class DevScore:
    bleu: float
    loss: float  # for each token, without label smoothing

    def beats(self, other: "DevScore") -> bool:
        return (self.bleu, -self.loss) > (other.bleu, -other.loss)


class Validator:
    def __init__(self, model: Seq2Seq, prepared: Prepared) -> None:
        tokenizers = prepared.tokenizers
        self._model = model
        self._translator = Translator(model, tokenizers, prepared.manifest.length_ratio)
        self._sources, self._references = zip(*prepared.dev, strict=True)
        self._examples = Examples(
            tokenizers.encode_sources(self._sources),
            [tokenizers.target.encode(reference)[:MAX_TOKENS] for reference in self._references],
        )
        self._bleu_tokenizer = Language.named(prepared.config.data.target_lang or "").bleu_tokenizer

    def measure(self) -> DevScore:
        self._model.eval()
        hypotheses = [translation.text for translation in self._translator._search(self._sources)]
        score = DevScore(bleu(count_ngrams(hypotheses, self._references, self._bleu_tokenizer)), self._loss())
        self._model.train()
        return score

    @torch.inference_mode()
    def _loss(self) -> float:
        dev, device, total = self._examples, next(self._model.parameters()).device, 0.0
        for rows in dev.epoch(_BATCH_TOKENS, Random(0)):
            batch = make_batch([dev.sources[row] for row in rows], [dev.targets[row] for row in rows], device)
            logits = self._model(batch.source, batch.lengths, batch.previous, batch.real)
            total += cross_entropy(logits, batch.target[batch.real], reduction="sum").item()
        return total / dev.target_tokens
