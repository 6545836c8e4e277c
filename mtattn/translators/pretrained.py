"""The translator of a pretrained model. It searches with transformers' own `generate`."""

import copy
import importlib.util
import logging
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import langcodes
import torch
from torch import Tensor

from mtattn.decoding import search
from mtattn.errors import UserError, listing, shortened
from mtattn.files import at_home
from mtattn.inspection.maps import AttentionMap
from mtattn.model.batching import choose_device
from mtattn.text.languages import Language, Languages
from mtattn.text.lines import clean
from mtattn.text.tokenizers import MAX_TOKENS, TooLongError, group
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

log = logging.getLogger(__name__)

_BATCH_TOKENS = 3000  # of the sources, times the beam


# The tokens that stand for a language in NLLB, in mBART and in M2M100.
_LANGUAGE_TOKEN = re.compile(
    r"([a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2})|__([a-z]{2,3}(?:_[A-Z][a-z]{3})?)__"
)


@dataclass(frozen=True)
class Pretrained:
    name: str
    model: Any
    tokenizer: Any
    languages: Languages  # with empty tags, if nobody has said


def open_pretrained(name: str, options: LoadOptions) -> "PretrainedTranslator":
    if not importlib.util.find_spec("transformers"):
        raise UserError(
            'a pretrained model needs one more package: pip install "mtattn[pretrained]", or in a clone, '
            'pip install ".[pretrained]"'
        )
    loaded = load_pretrained(name, options.language_names, options.prefix)
    return PretrainedTranslator(loaded, options.prefix or "", options.device)


class PretrainedTranslator(Model):
    def __init__(self, loaded: Pretrained, prefix: str, device: str) -> None:
        super().__init__(Profile(loaded.name, loaded.languages))
        self._device = choose_device(device)
        self._model, self._tokenizer, self._prefix = loaded.model.to(self._device), loaded.tokenizer, prefix
        self._positions: int = getattr(self._model.config, "max_position_embeddings", None) or 4 * MAX_TOKENS
        ends = self._model.generation_config.eos_token_id
        self._ends = set(ends) if isinstance(ends, list) else {ends}
        self.parameters = self._model.num_parameters()

    def unknown(self, sentence: str) -> list[str]:
        characters = list(dict.fromkeys(sentence.replace(" ", "")))
        encoded = self._encoded(text=characters, add_special_tokens=False) if characters else []
        unknown = self._tokenizer.unk_token_id
        return [character for character, ids in zip(characters, encoded, strict=True) if unknown in ids]

    def source_ids(self, sentences: Sequence[str]) -> list[list[int]]:
        encoded = self._encoded(text=[self._prefix + sentence for sentence in sentences]) if sentences else []
        for sentence, ids in zip(sentences, encoded, strict=True):
            if self._tokenizer.unk_token_id in ids:
                self._warn_of_unknown(self.unknown(sentence), self.unknown_unit)
        return [ids if sentence else [] for sentence, ids in zip(sentences, encoded, strict=True)]

    def _encoded(self, **texts: Any) -> list[list[int]]:
        """Never cut short. What is too long for the model is refused."""
        encoded = self._tokenizer(**texts, truncation=False, verbose=False)["input_ids"]
        limit = min(self._positions, MAX_TOKENS)
        for index, ids in enumerate(encoded):
            if len(ids) > limit:
                raise TooLongError(index, len(ids), limit)
        return encoded

    def _rank_sources(self, sources: list[Source], decoding: Decoding) -> list[list[Hypothesis]]:
        lengths = [len(source.ids) for source in sources]
        order = sorted(range(len(sources)), key=lengths.__getitem__)
        ranked = {}
        for rows in group(order, lengths, _BATCH_TOKENS // decoding.beam, decoding.batch_size):
            for row, outputs in zip(
                rows, self._generate([sources[row] for row in rows], decoding), strict=True
            ):
                ranked[row] = [self._hypothesis(sources[row].ids, output, decoding) for output in outputs]
        return [ranked[row] for row in range(len(sources))]

    @torch.inference_mode()
    def _generate(self, sources: list[Source], decoding: Decoding) -> list[list[list[int]]]:
        """For each source, the tokens of its translations. The model's other settings stay its own."""
        limits = [self._max_length(source.ids) for source in sources]
        count = decoding.beam if decoding.with_scores else 1
        settings = copy.deepcopy(self._model.generation_config)
        settings.max_length, settings.max_new_tokens = max(limits) + 1, None  # with the token that starts it
        settings.do_sample, settings.num_beams, settings.num_return_sequences = False, decoding.beam, count
        settings.length_penalty = decoding.length_penalty if decoding.beam > 1 else None
        settings.early_stopping = settings.early_stopping if decoding.beam > 1 else None
        samplers = [_Sampler(decoding.sampling, sources, max(limits))] if decoding.sampling else []
        batch = self._tokenizer.pad({"input_ids": [source.ids for source in sources]}, return_tensors="pt")
        outputs = self._model.generate(
            **batch.to(self._device), generation_config=settings, logits_processor=samplers
        )
        written = outputs[:, 1:].unflatten(0, (len(sources), count)).tolist()
        return [[self._ended(ids[:limit]) for ids in own] for own, limit in zip(written, limits, strict=True)]

    def _max_length(self, source: list[int]) -> int:
        """Only an output that loops gets there. The libraries' own default can be as low as 20."""
        return min(3 * len(source) + 20, self._positions - 1)

    def _ended(self, ids: list[int]) -> list[int]:
        """Without the padding after its end."""
        return ids[: next((place + 1 for place, token in enumerate(ids) if token in self._ends), len(ids))]

    def _hypothesis(self, source: list[int], output: list[int], decoding: Decoding) -> Hypothesis:
        # To have `generate` keep its scores would take a table as wide as the vocabulary for every token.
        total = self._likelihood(source, output).log_probability if decoding.with_scores else math.nan
        capped = len(output) >= self._max_length(source)  # some models are made to write their end there
        return Hypothesis(self._text_of(output), decoding.score(total, len(output)), total, capped)

    def _text_of(self, ids: list[int]) -> str:
        if ids[:1] == [self._model.generation_config.forced_bos_token_id]:  # the language's token
            ids = ids[1:]
        return " ".join(self._tokenizer.decode(ids, skip_special_tokens=True).split())

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[Likelihood]:
        source_ids = self._encoded(text=[self._prefix + source for source in sources]) if sources else []
        return [
            self._likelihood(ids, self._target_ids(text))
            for ids, text in zip(source_ids, targets, strict=True)
        ]

    def _target_ids(self, target: str) -> list[int]:
        return self._ended(self._encoded(text_target=[target])[0])

    def _likelihood(self, source: list[int], target: list[int]) -> Likelihood:
        log_probabilities = self._follow(source, target).logits[0].log_softmax(-1)
        return Likelihood(log_probabilities[range(len(target)), target].sum().item(), len(target))

    @torch.inference_mode()
    def _follow(self, source: list[int], target: list[int], output_attentions: bool = False) -> Any:
        previous = [self._model.generation_config.decoder_start_token_id, *target[:-1]]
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
        usual = self._model.config._attn_implementation
        self._model.set_attn_implementation("eager")  # the faster ones do not give their weights
        try:
            output = self._follow(source, target, output_attentions=True)
        finally:
            self._model.set_attn_implementation(usual)
        return AttentionMap(
            clean(sentence),
            self._text_of(target) if reference is None else clean(reference),
            self._pieces(source),
            self._pieces(target),
            torch.cat(output.cross_attentions, dim=1)[0].cpu().numpy(),
            len(output.cross_attentions),
            [weights[0].cpu().numpy() for weights in output.encoder_attentions],
            [weights[0].cpu().numpy() for weights in output.decoder_attentions],
            is_reference=reference is not None,
            capped=len(target) >= self._max_length(source),
        )

    def _pieces(self, ids: list[int]) -> list[str]:
        """One that begins a word has a space in front."""
        return [
            piece.replace("▁", " ").replace("Ġ", " ") for piece in self._tokenizer.convert_ids_to_tokens(ids)
        ]


class _Sampler:
    """Leaves `generate` only the token that was drawn, so that batching changes nothing here either."""

    def __init__(self, sampling: Sampling, sources: list[Source], steps: int) -> None:
        self._sampling = sampling
        self._draws = search.random_draws(sampling.seed, [source.place for source in sources], steps)

    def __call__(self, written: Tensor, scores: Tensor) -> Tensor:
        draws = self._draws[:, written.shape[1] - 1].to(scores.device)
        tokens = search.draw(scores, draws, self._sampling.temperature, self._sampling.top_k)
        return torch.full_like(scores, -torch.inf).scatter(1, tokens[:, None], 0)


def load_pretrained(shown: str, languages: tuple[str, str] | None, prefix: str | None) -> Pretrained:
    import transformers

    name = shown.partition(":")[2]
    place = str(at_home(name)) if at_home(name).is_dir() else name.replace("\\", "/").rstrip("/")
    options: dict[str, Any] = {"trust_remote_code": False}
    with _quietly(), _explained(shown):
        config = transformers.AutoConfig.from_pretrained(place, **options)
        if type(config) not in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            raise UserError(
                f"{shown} is a {config.model_type} model, not an encoder-decoder for text. "
                "Name one such as Marian, T5, NLLB or mBART."
            )
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, **options)
        model, loading = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            place, dtype="float32", output_loading_info=True, **options
        )
    if missing := sorted(loading["missing_keys"]):
        raise UserError(f"{shown} lacks weights such as {missing[0]}, which would be random. Get it again.")
    ordinary = tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()
    if len(ordinary) < 10:  # without its files, transformers makes an empty one
        raise UserError(f"{shown} lacks its tokeniser. Put that there too, with its save_pretrained.")
    if prefix is None:
        _warn_of_missing_prefix(shown, config, tokenizer)
    return Pretrained(shown, model.eval(), tokenizer, _set_languages(shown, model, tokenizer, languages))


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers logs advice to programmers, and would draw a bar for each load."""
    import transformers

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        transformers.logging.set_verbosity(verbosity)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # it raises all sorts for a missing, damaged or unknown model
        cause = shortened(str(error).strip().partition("\n")[0], 200)
        if "trust_remote_code" in str(error):
            raise UserError(f"{name} needs code of its own, which mtattn never runs. Name another.") from None
        raise UserError(
            f"cannot load {name}. Check the name and the network, or name a folder that holds the model. "
            f"transformers says: {cause}"
        ) from None


def _warn_of_missing_prefix(name: str, config: Any, tokenizer: Any) -> None:
    tasks = (getattr(config, "task_specific_params", None) or {}).items()
    prefixes = [task["prefix"] for key, task in tasks if key.startswith("translation") and task.get("prefix")]
    prefixes += [f"{code} " for code in getattr(tokenizer, "supported_language_codes", [])]
    if prefixes:
        log.warning(f'{name} must be told what to do before each source. Add, say, --prefix "{prefixes[0]}"')


def _set_languages(name: str, model: Any, tokenizer: Any, asked: tuple[str, str] | None) -> Languages:
    found = map(_LANGUAGE_TOKEN.fullmatch, [*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens])
    codes = sorted(
        {match[1] or match[2] for match in found if match} | {*getattr(tokenizer, "lang_code_to_id", {})}
    )
    if codes and not hasattr(tokenizer, "src_lang"):
        log.warning(f"{name} has tokens for languages, but its tokeniser cannot be told which to use")
    if not (codes and hasattr(tokenizer, "src_lang")):
        own = Languages.named(
            getattr(tokenizer, "source_lang", None), getattr(tokenizer, "target_lang", None)
        )
        if asked and len(own.source.tag) == len(own.target.tag) == 2 and Languages.named(*asked) != own:
            raise UserError(f"{name} translates {own.source} to {own.target}. Leave --languages out.")
        return Languages.named(*asked) if asked else own
    if not asked:
        raise UserError(f"{name} knows {len(codes)} languages. Name two, as in --languages en,de.")
    tokenizer.src_lang, tokenizer.tgt_lang = (_code_for(language, codes, name) for language in asked)
    # The target's language token comes first in most models. The first mBART puts it last, and starts from
    # it.
    first, last = tokenizer(text_target="")["input_ids"]
    if first == tokenizer.eos_token_id:
        model.generation_config.decoder_start_token_id = last
    else:
        model.generation_config.forced_bos_token_id = first
    return Languages.named(*asked)


def _code_for(name: str, codes: list[str], model: str) -> str:
    """The model's own code for a language, such as deu_Latn for de."""
    if name in codes:
        return name
    language = Language.named(name)
    matches = language.best_matches({code: Language.named(code) for code in codes})
    if len(matches) > 1:  # take the language's usual script, and the code that is the language's own
        usual = langcodes.Language.get(str(language)).maximize()
        own = [code for code in matches if code.endswith(f"_{usual.script}")] or matches
        matches = [code for code in own if code.startswith(usual.to_alpha3())] or own
    if len(matches) != 1:
        known = listing(matches or [*codes[:12], "more"])
        raise UserError(
            f'{model} has {"several codes" if matches else "no code"} for "{name}". It has {known}.'
        )
    return matches[0]
