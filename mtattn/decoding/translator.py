"""The translator of a run: batches of tokens, and the search over them."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Self

import torch
from torch import Tensor

from mtattn.config.decoding import Decoding
from mtattn.decoding import search
from mtattn.decoding.interface import BaseTranslator, Hypothesis, Likelihood, Source, cleaned
from mtattn.decoding.loop import UNCHANGED, Chooser, Decoded, Recorder, decode
from mtattn.decoding.threads import parallel_map, replica
from mtattn.errors import UserError
from mtattn.model.batching import choose_device, make_batch, source_tensors
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.profile import RunProfile
from mtattn.runs.run import Run
from mtattn.runs.weights import load_model
from mtattn.text.tokenizers import END, MAX_TOKENS, UNKNOWN, Tokenizer, Tokenizers, encode_all, group

# These keep a batch of very long sentences, or of wide beams, within memory.
_SEARCH_TOKENS = {"recurrent": 40_000, "self-attention": 8000}  # by the encoder
_SCORING_ROWS = 256


class Translator(BaseTranslator):
    def __init__(self, model: Seq2Seq, tokenizers: Tokenizers, run: Run) -> None:
        super().__init__(RunProfile(run))
        self._model, self._tokenizers, self._run = model, tokenizers, run
        self._device = next(model.parameters()).device
        self._intervention = UNCHANGED
        self.has_attention = self.can_force = model.attention is not None
        self.unknown_unit = tokenizers.source.unit

    @classmethod
    def load(cls, run: Run, device: str = "auto") -> Self:
        tokenizers = run.tokenizers()
        return cls(load_model(run, tokenizers).to(choose_device(device)).eval(), tokenizers, run)

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self._model.parameters())

    @property
    def _search_tokens(self) -> int:
        return _SEARCH_TOKENS[self._model.config.encoder]

    def unknown(self, sentence: str) -> list[str]:
        return self._tokenizers.source.unknown(sentence)

    def unknown_rate(self, sentences: Sequence[str]) -> float | None:
        tokens = [token for sentence in sentences for token in self._tokenizers.source.encode(sentence)]
        return tokens.count(UNKNOWN) / len(tokens) if tokens else None

    def vocabulary(self) -> list[str]:
        tokenizer = self._tokenizers.source
        words = tokenizer.pieces(range(END + 1, len(tokenizer))) if self._run.config.data.toy else []
        return sorted(map(str.strip, words), key=str.casefold)

    def source_ids(self, sentences: Sequence[str]) -> list[list[int]]:
        return self._encode(sentences, self._tokenizers.source)

    def _rank_sources(self, sources: list[Source], decoding: Decoding) -> list[list[Hypothesis]]:
        lengths = [len(source.ids) for source in sources]
        order = sorted(range(len(sources)), key=lengths.__getitem__)
        batches = group(order, lengths, self._search_tokens // decoding.beam, decoding.batch_size)
        batches.reverse()  # the slowest first, so that the threads finish together

        def search_batch(rows: list[int]) -> list[list[Decoded]]:
            return self._search(replica(self._model), [sources[row] for row in rows], decoding)

        if self._model.config.custom_module or self._device.type != "cpu":  # a user's code may use globals
            searched = list(map(search_batch, batches))
        else:
            searched = parallel_map(search_batch, batches)
        found = dict(zip(chain(*batches), chain(*searched), strict=True))
        return [[self._hypothesis(result, decoding) for result in found[row]] for row in range(len(sources))]

    @torch.inference_mode()
    def _search(self, model: Seq2Seq, sources: Sequence[Source], decoding: Decoding) -> list[list[Decoded]]:
        """Each source's translations, the best first."""
        state = model.start(*source_tensors([source.ids for source in sources], self._device))
        max_lengths = torch.tensor(
            [self._max_length(len(source.ids)) for source in sources], device=self._device
        )
        choose = self._chooser(decoding, sources, max_lengths)
        found = decode(model, state, max_lengths, choose, self._intervention)
        for results in found:
            if not (results and math.isfinite(results[0].log_probability)):
                raise UserError(
                    "the model's numbers overflow, so its weights are damaged. Copy or train it anew."
                )
            results.sort(key=lambda result: -decoding.score(result.log_probability, len(result.tokens)))
        return found

    def _chooser(self, decoding: Decoding, sources: Sequence[Source], max_lengths: Tensor) -> Chooser:
        if sampling := decoding.sampling:
            draws = search.random_draws(
                sampling.seed, [source.place for source in sources], int(max_lengths.max())
            )
            return partial(
                search.sample,
                draws=draws.to(self._device),
                temperature=sampling.temperature,
                top_k=sampling.top_k,
            )
        if decoding.beam > 1:
            return partial(search.beam, width=decoding.beam)
        return search.greedy

    def _score(self, sources: list[str], targets: list[str]) -> list[Likelihood]:
        source_ids, target_ids = self.source_ids(sources), self._encode(targets, self._tokenizers.target)
        scored = {}
        for rows in self._scoring_batches(source_ids, target_ids):
            results = self._follow([source_ids[row] for row in rows], [target_ids[row] for row in rows])
            for row, result in zip(rows, results, strict=True):
                scored[row] = Likelihood(result.log_probability, len(result.tokens))
        return [scored[row] for row in range(len(source_ids))]

    def _scoring_batches(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[list[int]]:
        lengths = [max(len(source), len(target)) + 1 for source, target in zip(sources, targets, strict=True)]
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        return group(order, lengths, self._search_tokens // 3, _SCORING_ROWS)

    @torch.inference_mode()
    def _follow(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]], record: Recorder | None = None
    ) -> list[Decoded]:
        """Make the model write each target, and then END."""
        batch = make_batch(sources, targets, self._device)
        state = self._model.start(batch.source, batch.lengths)
        choose = partial(search.follow, targets=batch.target)
        found = decode(self._model, state, batch.real.sum(1), choose, self._intervention, record)
        return [result for (result,) in found]

    def _max_length(self, source_tokens: int) -> int:
        """Twice what the training data leads us to expect, and some: only an output that loops gets there."""
        return min(
            math.ceil(2 * max(self._run.manifest.length_ratio, 1) * source_tokens) + 10, 4 * MAX_TOKENS
        )

    def _hypothesis(self, result: Decoded, decoding: Decoding) -> Hypothesis:
        text = self._tokenizers.target.decode(result.ids)
        score = decoding.score(result.log_probability, len(result.tokens))
        return Hypothesis(text, score, result.log_probability, result.capped)

    def _encode(self, sentences: Iterable[str], tokenizer: Tokenizer) -> list[list[int]]:
        sentences = cleaned(sentences)
        unknown = [item for sentence in sentences for item in tokenizer.unknown(sentence)]
        known = list(map(tokenizer.without_unknown, sentences)) if unknown else sentences
        encoded = encode_all(known, tokenizer)
        self._warn_of_unknown(unknown, tokenizer.unit, " (they are left out)" if known != sentences else "")
        return encoded
