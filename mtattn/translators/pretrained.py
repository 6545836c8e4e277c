"""A pretrained encoder-decoder as a translator. It searches with transformers' own `generate`."""

import copy
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median_low
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mtattn.decoding import search
from mtattn.errors import UserError
from mtattn.inspection.maps import AttentionMap, Weights
from mtattn.model.hardware import choose_device
from mtattn.text.lines import clean
from mtattn.text.tokenizers import MAX_TOKENS, TooLongError, batches_by_length
from mtattn.translators.base import (
    GREEDY,
    Decoding,
    Hypothesis,
    Likelihood,
    LoadOptions,
    Model,
    Profile,
    Sampling,
    Source,
    check_shown,
)
from mtattn.translators.pretrained_loading import TESTED, Pretrained, first_line, load_pretrained
from mtattn.translators.warnings import Attempt

_BATCH_TOKENS = 3000  # the most source tokens in a batch, counting each beam
# A source of 90 tokens or more is also translated in pieces of about 20, to check its length.
_LONG, _PIECE = 90, 20


def open_pretrained(name: str, options: LoadOptions) -> "PretrainedTranslator":
    loaded = load_pretrained(name, options.language_names, options.prefix)
    return PretrainedTranslator(loaded, options.device)


class PretrainedTranslator(Model):
    def __init__(self, loaded: Pretrained, device: str) -> None:
        super().__init__(Profile(loaded.name, loaded.languages))
        self._device = choose_device(device)
        self._model, self._tokenizer = loaded.model.to(self._device), loaded.tokenizer
        self._prefix = loaded.prefix
        self.parameters = self._model.num_parameters()
        self._source_positions = _positions(self._model.config, "encoder")
        self._target_positions = _positions(self._model.config, "decoder")
        self._settings = self._model.generation_config
        ends = self._settings.eos_token_id
        self._ends = set(ends) if isinstance(ends, list) else {ends}
        # The target language's token, if the model is made to write one first.
        self._forced = (
            [] if self._settings.forced_bos_token_id is None else [self._settings.forced_bos_token_id]
        )

    @contextmanager
    def _refusing_by_name(self, work: str) -> Iterator[None]:
        """Turn an unexpected error into a UserError that names the model's family."""
        family = self._model.config.model_type
        try:
            yield
        except (UserError, MemoryError):
            raise
        except Exception as error:
            if "memory" in str(error):  # The command line explains that.
                raise
            raise UserError(
                f"mtattn cannot {work} {self.profile.name}, a {family} model. The tested families are "
                f"{TESTED}. transformers says: {first_line(error)}"
            ) from None

    # Text and tokens

    def unknown(self, sentence: str) -> list[str]:
        characters = list(dict.fromkeys(sentence.replace(" ", "")))
        encoded = self._encoded(text=characters, add_special_tokens=False) if characters else []
        unknown = self._tokenizer.unk_token_id
        return [character for character, ids in zip(characters, encoded, strict=True) if unknown in ids]

    def source_ids(self, sentences: Sequence[str]) -> list[list[int]]:
        encoded = self._prefixed_ids(sentences)
        for sentence, ids in zip(sentences, encoded, strict=True):
            if self._tokenizer.unk_token_id in ids:
                self.warn_of_unknown(self.unknown(sentence), self.unknown_unit)
        return [ids if sentence else [] for sentence, ids in zip(sentences, encoded, strict=True)]

    def _prefixed_ids(self, sentences: Sequence[str]) -> list[list[int]]:
        texts = [self._prefix + self._as_text(sentence) for sentence in sentences]
        return self._encoded(text=texts) if texts else []

    def _as_text(self, text: str) -> str:
        """Put a space into a typed "</s>", or any other special token, so that the model reads it as text."""
        for token in filter(text.__contains__, self._tokenizer.all_special_tokens):
            text = text.replace(token, f"{token[:-1]} {token[-1]}")
        return text

    def _encoded(self, **texts: Any) -> list[list[int]]:
        """Tokenise the texts. One that is too long raises TooLongError, and is never shortened."""
        with self._refusing_by_name("tokenise text for"):
            encoded = self._tokenizer(**texts, truncation=False, verbose=False)["input_ids"]
        limit = min(self._source_positions if "text" in texts else self._target_positions, MAX_TOKENS)
        for index, ids in enumerate(encoded):
            if len(ids) > limit:
                raise TooLongError(index, len(ids), limit)
        return encoded

    def _target_ids(self, target: str) -> list[int]:
        ids = self._ended(self._encoded(text_target=[self._as_text(target)])[0])
        return ids if ids[: len(self._forced)] == self._forced else [*self._forced, *ids]

    def _text_of(self, ids: list[int]) -> str:
        """Decode token ids. <unk> stays, since it shows where the model could not write a character."""
        hidden = set(self._tokenizer.all_special_ids) - {self._tokenizer.unk_token_id}
        shown = [token for token in ids[len(self._forced) :] if token not in hidden]
        return " ".join(self._tokenizer.decode(shown).split())

    def _pieces(self, ids: list[int], is_source: bool = False) -> list[str]:
        pieces, special = self._tokenizer.convert_ids_to_tokens(ids), self._tokenizer.all_special_ids
        if is_source and getattr(self._tokenizer, "separate_vocabs", False):  # It gave the target's tokens.
            pieces = [*map({n: piece for piece, n in self._tokenizer.get_src_vocab().items()}.get, ids)]
        return [
            " " * (token in special and token != self._tokenizer.unk_token_id)
            + piece.replace("▁", " ").replace("Ġ", " ")
            for token, piece in zip(ids, pieces, strict=True)
        ]

    # Searching

    def rank_sources(self, sources: list[Source], decoding: Decoding) -> list[list[Hypothesis]]:
        lengths = [len(source.ids) for source in sources]
        ranked = {}
        for rows in batches_by_length(lengths, _BATCH_TOKENS // decoding.beam, decoding.batch_size):
            generated = self._generate([sources[row] for row in rows], decoding)
            for row, outputs in zip(rows, generated, strict=True):
                hypotheses = [self._hypothesis(sources[row].ids, output, decoding) for output in outputs]
                ranked[row] = sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
        return [ranked[row] for row in range(len(sources))]

    @torch.inference_mode()
    def _generate(self, sources: list[Source], decoding: Decoding) -> list[list[list[int]]]:
        """Translate a batch, and return the token ids of each sentence's candidate translations."""
        limits = [self._max_length(source.ids) for source in sources]
        count = decoding.beam if decoding.with_scores else 1
        settings = copy.deepcopy(self._settings)
        settings.max_length = max(limits) + 1  # with the token that starts it
        settings.num_beams, settings.num_return_sequences = decoding.beam, count
        settings.length_penalty = decoding.length_penalty if decoding.beam > 1 else 1.0
        settings.early_stopping = settings.early_stopping if decoding.beam > 1 else False
        samplers = [_Sampler(decoding.sampling, sources, max(limits))] if decoding.sampling else []
        with self._refusing_by_name("translate with"):
            batch = self._tokenizer.pad(
                {"input_ids": [source.ids for source in sources]}, return_tensors="pt"
            )
            outputs = self._model.generate(
                **batch.to(self._device), generation_config=settings, logits_processor=samplers
            )
            written = outputs[:, 1:].unflatten(0, (len(sources), count)).tolist()
        return [[self._ended(ids[:limit]) for ids in own] for own, limit in zip(written, limits, strict=True)]

    def _max_length(self, source: list[int]) -> int:
        """Return the length at which to cut off a translation that does not end."""
        return min(3 * len(source) + 20, self._target_positions - 1)

    def _ended(self, ids: list[int]) -> list[int]:
        """Return the token ids without the padding that follows the first end-of-sentence token."""
        return ids[: next((place + 1 for place, token in enumerate(ids) if token in self._ends), len(ids))]

    def _hypothesis(self, source: list[int], output: list[int], decoding: Decoding) -> Hypothesis:
        capped = len(output) >= self._max_length(source)
        is_end_forced = capped and output[-1] == self._settings.forced_eos_token_id
        # Score the output again, since `generate` would store a score for the whole vocabulary at each step.
        chosen = output[:-1] if is_end_forced else output
        total = self._likelihood(source, chosen).log_probability if decoding.with_scores else math.nan
        return Hypothesis(self._text_of(output), decoding.score(total, len(output)), total, capped)

    def attempt(self, sentence: str, best: Hypothesis) -> Attempt:
        return Attempt(sentence, best.text, best.capped, self._expected_length(sentence))

    def _expected_length(self, sentence: str) -> int | None:
        """Estimate the characters in a long sentence's whole translation, by translating it in pieces."""
        (ids,) = self.source_ids([sentence])
        if len(ids) < _LONG:
            return None
        pieces = textwrap.wrap(sentence, math.ceil(len(sentence) * _PIECE / len(ids)))
        ratios = [len(text) / len(piece) for piece, text in zip(pieces, self.translate(pieces), strict=True)]
        return round(median_low(ratios) * len(sentence))  # The median ignores a piece that came out long.

    # Following given translations

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[Likelihood]:
        source_ids = self._prefixed_ids(sources)
        return [
            self._likelihood(ids, self._target_ids(text))
            for ids, text in zip(source_ids, targets, strict=True)
        ]

    def _likelihood(self, source: list[int], target: list[int]) -> Likelihood:
        """Return the target's log-probability. A forced token for the language does not count."""
        with self._refusing_by_name("give scores for"):
            log_probabilities = self._follow(source, target).logits[0].log_softmax(-1)
        chosen = log_probabilities[range(len(target)), target][len(self._forced) :]
        return Likelihood(chosen.sum().item(), len(chosen))

    @torch.inference_mode()
    def _follow(self, source: list[int], target: list[int], output_attentions: bool = False) -> Any:
        start = self._settings.decoder_start_token_id
        previous = [self._settings.bos_token_id if start is None else start, *target[:-1]]
        return self._model(
            input_ids=torch.tensor([source], device=self._device),
            decoder_input_ids=torch.tensor([previous], device=self._device),
            output_attentions=output_attentions,
            use_cache=False,
        )

    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> AttentionMap:
        source = self.shown_ids(sentence)
        if reference is None:
            target = self._generate([Source(source)], decoding)[0][0]
        else:
            check_shown("reference", target := self._target_ids(clean(reference)))
        with self._refusing_by_name("show the attention of"):
            cross, encoder, decoder = self._weights(source, target)
        return AttentionMap(
            clean(sentence),
            self._text_of(target) if reference is None else clean(reference),
            self._pieces(source, is_source=True),
            self._pieces(target),
            np.concatenate(cross),
            len(cross),
            encoder,
            decoder,
            is_reference=reference is not None,
            capped=len(target) >= self._max_length(source),
        )

    def _weights(self, source: list[int], target: list[int]) -> list[list[Weights]]:
        """Return the weights of cross-attention and of both self-attentions, by layer."""
        usual = self._model.config._attn_implementation
        self._model.set_attn_implementation("eager")  # the faster ones do not give their weights
        try:
            output = self._follow(source, target, output_attentions=True)
        finally:
            self._model.set_attn_implementation(usual)
        kinds = (output.cross_attentions, output.encoder_attentions, output.decoder_attentions)
        weights = [[layer[0].cpu().numpy() for layer in kind or ()] for kind in kinds]
        S, T = len(source), len(target)
        if [{layer.shape[1:] for layer in kind} for kind in weights] != [{(T, S)}, {(S, S)}, {(T, T)}]:
            raise ValueError("it gives no weight for each two tokens")
        return weights


def _positions(config: Any, side: str) -> int:
    """Return the most tokens that the "encoder" or "decoder" takes. Families store that in three places."""
    stated = (
        getattr(config, f"max_{side}_position_embeddings", None),
        getattr(getattr(config, side, None), "max_position_embeddings", None),
        getattr(config, "max_position_embeddings", None),
    )
    return min(next(filter(None, stated), 4 * MAX_TOKENS), 4 * MAX_TOKENS)


class _Sampler:
    """Makes `generate` write our own random choices, which do not depend on the rest of the batch."""

    def __init__(self, sampling: Sampling, sources: list[Source], steps: int) -> None:
        self._sampling = sampling
        self._draws = search.random_draws(sampling.seed, [source.place for source in sources], steps)

    def __call__(self, written: Tensor, scores: Tensor) -> Tensor:
        draws = self._draws[:, written.shape[1] - 1].to(scores.device)
        tokens = search.draw(scores, draws, self._sampling.temperature, self._sampling.top_k)
        return torch.full_like(scores, -torch.inf).scatter(1, tokens[:, None], 0)
