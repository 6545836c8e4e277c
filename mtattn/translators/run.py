"""The translator of a run: batches of tokens, and the search over them."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from mtattn.decoding import search
from mtattn.decoding.interventions import Forced
from mtattn.decoding.loop import UNCHANGED, Chooser, Decoded, Intervention, Prefixes, Recorder, decode
from mtattn.errors import NO_ATTENTION, UserError
from mtattn.evaluation.results import Diagnostics
from mtattn.inspection.diagnostics import diagnose
from mtattn.inspection.explanation import explain_step
from mtattn.inspection.maps import AttentionMap
from mtattn.inspection.trace import TeacherForced, Walk
from mtattn.model.batching import choose_device, make_batch, source_tensors
from mtattn.model.protocol import Step
from mtattn.model.seq2seq import Seq2Seq
from mtattn.model.transformer import TransformerState
from mtattn.render.walkthrough import Walkthrough
from mtattn.runs.run import Run
from mtattn.runs.weights import load_model
from mtattn.text.lines import clean
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import END, MAX_TOKENS, UNKNOWN, Tokenizer, Tokenizers, encode_all, group
from mtattn.translators.base import (
    GREEDY,
    Decoding,
    Hypothesis,
    Likelihood,
    Source,
    Translator,
    check_shown,
    cleaned,
)
from mtattn.translators.profile import RunProfile

# These keep a batch of very long sentences, or of wide beams, within memory.
_SEARCH_TOKENS = {"recurrent": 40_000, "self-attention": 8000}  # by the encoder
_SCORING_ROWS = 256


class RunTranslator(Translator):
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

    @property
    def model(self) -> Seq2Seq:
        return self._model

    @property
    def tokenizers(self) -> Tokenizers:
        return self._tokenizers

    def under(self, intervention: Intervention) -> Self:
        """The same model, with its attention weights replaced."""
        changed = copy.copy(self)
        changed._intervention = intervention
        return changed

    def forcing(self, sentence: str, positions: Mapping[int, int]) -> Self:
        if self._model.attention is None:
            raise UserError(NO_ATTENTION)
        size = len(self.shown_ids(sentence)) + 1  # with END
        if wrong := [place for place in positions.values() if not 1 <= place <= size]:
            raise UserError(f"there is no source token {wrong[0]} to force. Choose one from 1 to {size}.")
        return self.under(Forced({step - 1: place - 1 for step, place in positions.items()}))

    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> AttentionMap:
        """Feeding the model its own tokens repeats the steps that led to them, even after a beam."""
        found = self.map_of(sentence, self.walk(*self.ids(sentence, reference, decoding)))
        return found if reference is None else replace(found, translation=clean(reference), is_reference=True)

    def text_of(self, target: list[int]) -> str:
        return self._tokenizers.target.decode([token for token in target if token != END])

    def map_of(self, sentence: str, walk: Walk) -> AttentionMap:
        source, target, encoded, steps = walk
        cross = [step.weights[0] for step in steps if step.weights is not None]
        if not cross:
            raise UserError(NO_ATTENTION)
        own_weights = _decoder_self_weights(steps)
        return AttentionMap(
            clean(sentence),
            self.text_of(target),
            self._tokenizers.source.pieces(source),
            self._tokenizers.target.pieces(target),
            torch.stack(cross, 1).cpu().numpy(),
            max(len(own_weights), 1),
            [weights[0].cpu().numpy() for weights in encoded.self_weights],
            [weights.cpu().numpy() for weights in own_weights],
            capped=target[-1] != END,
        )

    @torch.inference_mode()
    def walk(self, source: list[int], target: list[int]) -> Walk:
        """Make the model write `target`, and keep every step."""
        tensor = partial(torch.tensor, device=self._device)
        encoded = self._model.encoder(tensor([source]), tensor([len(source)]))
        steps: list[Step] = []
        decode(
            self._model,
            self._model.decoder.start(encoded),
            tensor([len(target)]),
            partial(search.follow, targets=tensor([target])),
            self._intervention,
            record=lambda step, _: steps.append(step),
        )
        return Walk(source, target, encoded, steps)

    def ids(self, sentence: str, reference: str | None, decoding: Decoding) -> tuple[list[int], list[int]]:
        """The tokens that the model reads and writes, each with its END unless it was cut off."""
        source = [*self.shown_ids(sentence), END]
        if reference is None:
            (ranked,) = self._search(self._model, [Source(source[:-1])], decoding)
            return source, ranked[0].tokens
        (target,) = self._encode([reference], self._tokenizers.target)
        check_shown("reference", target)
        return source, [*target, END]

    def teacher_force(self, pairs: Sequence[Pair], with_weights: bool) -> list[TeacherForced]:
        sources = self._encode((pair.source for pair in pairs), self._tokenizers.source)
        targets = self._encode((pair.target for pair in pairs), self._tokenizers.target)
        forced: dict[int, TeacherForced] = {}
        for rows in self._scoring_batches(sources, targets):
            batch = [sources[row] for row in rows], [targets[row] for row in rows]
            forced.update(zip(rows, self._force_batch(*batch, with_weights), strict=True))
        return [forced[row] for row in range(len(sources))]

    def _force_batch(
        self, sources: list[list[int]], targets: list[list[int]], with_weights: bool
    ) -> list[TeacherForced]:
        with_weights = with_weights and self._model.attention is not None
        B, T, S = len(sources), max(map(len, targets)) + 1, max(map(len, sources)) + 1
        guesses = np.zeros((B, T), np.int64)
        maps = np.zeros((B, 1, T, S if with_weights else 0), np.float32)

        def record(step: Step, prefixes: Prefixes) -> None:
            rows = prefixes.sentences.cpu().numpy()
            guesses[rows, prefixes.step] = step.logits.max(-1).indices.cpu().numpy()
            if with_weights and step.weights is not None:
                maps[rows, 0, prefixes.step] = step.weights.mean(1).cpu().numpy()

        self._follow(sources, targets, record)
        return [
            TeacherForced(
                right=guesses[row, : len(target)] == target,
                weights=maps[row, :, : len(target) + 1, : len(source) + 1] if with_weights else None,
            )
            for row, (source, target) in enumerate(zip(sources, targets, strict=True))
        ]

    def diagnose(
        self, pairs: Sequence[Pair], groups: Sequence[list[int]], is_joined: bool
    ) -> list[Diagnostics]:
        return diagnose(self._run, self, pairs, groups, is_joined)

    def walkthrough(self, sentence: str, step: int) -> Walkthrough:
        """Of the last step, if there are not so many."""
        source, target = self.ids(sentence, None, GREEDY)
        step = min(step, len(target))
        is_forced = isinstance(self._intervention, Forced) and step - 1 in self._intervention.positions
        return explain_step(self, source, target, step, is_forced)


Job = TypeVar("Job")
Result = TypeVar("Result")
Module = TypeVar("Module", bound=nn.Module)
_MOST_WORKERS = 4  # they take turns at Python's lock, and each holds a batch in memory


def replica(module: Module) -> Module:
    """A module with the very same weights. What one thread notes on its layers, another does not see."""
    duplicate = copy.copy(module)
    duplicate._modules = {
        name: child if child is None else replica(child) for name, child in module._modules.items()
    }
    return duplicate


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`work` for each job, in order, with torch's threads divided among the workers."""
    threads = torch.get_num_threads()
    workers = min(threads, len(jobs), _MOST_WORKERS)
    if workers < 2:
        return [*map(work, jobs)]

    def begin() -> None:
        torch.get_num_threads()  # torch sets up a new thread at its first use, which would undo the next line
        torch.set_num_threads(threads // workers)

    try:
        with ThreadPoolExecutor(workers, initializer=begin) as pool:
            return [*pool.map(work, jobs)]
    finally:
        torch.set_num_threads(threads)


def _decoder_self_weights(steps: list[Step]) -> list[torch.Tensor]:
    """(N, T, T) for each layer of a Transformer's decoder. Each step sees one token more than the last."""
    rows_by_layer = defaultdict(list)
    for step in steps:
        layers = step.state.layers if isinstance(step.state, TransformerState) else []
        for number, layer in enumerate(layers):
            assert layer.trace is not None
            row = layer.trace.self_weights[0]  # (N, 1, tokens so far)
            rows_by_layer[number].append(pad(row, (0, len(steps) - row.shape[-1])))
    return [torch.cat(rows, dim=1) for rows in rows_by_layer.values()]
