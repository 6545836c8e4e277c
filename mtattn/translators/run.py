"""The translator of a run that mtattn trained: batches of tokens, the search over them, and a look inside."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Self, TypeVar

import torch
from torch import Tensor, nn

from mtattn.config.schema import FILE_KEYS
from mtattn.config.unused_settings import unused_keys
from mtattn.decoding import search
from mtattn.decoding.interventions import Forced
from mtattn.decoding.loop import UNCHANGED, Chooser, Decoded, Intervention, decode
from mtattn.errors import NO_ATTENTION, UserError, counted
from mtattn.files import expand_home
from mtattn.inspection import trace
from mtattn.inspection.diagnostics import Diagnostics, Pieces, TeacherForced, diagnose
from mtattn.inspection.explanation import explain_step
from mtattn.inspection.maps import AttentionMap
from mtattn.inspection.trace import Walk, replacement
from mtattn.inspection.walkthrough import Walkthrough
from mtattn.model.hardware import choose_device, without_tf32
from mtattn.model.seq2seq import Seq2Seq, source_tensors
from mtattn.runs.run import GRAMMAR, Run, SeenSources
from mtattn.runs.weights import load_model
from mtattn.text import restoring, typed
from mtattn.text.lines import clean
from mtattn.text.pairs import HeldOut, Pair
from mtattn.text.spelling import Speller
from mtattn.text.tokenizers import (
    END,
    MAX_TOKENS,
    UNKNOWN,
    Subwords,
    Tokenizer,
    Tokenizers,
    batches_by_length,
    encode_all,
)
from mtattn.text.typed import Prepared
from mtattn.toy.language import ToyLanguage
from mtattn.translators.base import (
    GREEDY,
    Decoding,
    Hypothesis,
    Likelihood,
    LoadOptions,
    Model,
    Place,
    Profile,
    Source,
    Training,
    Translator,
    check_shown,
    cleaned,
)
from mtattn.translators.warnings import Attempt

# These keep a batch of very long sentences, or of wide beams, within memory.
_SEARCH_TOKENS = {"recurrent": 40_000, "self-attention": 8000}  # by the encoder
_SCORING_ROWS = 256
_MOST_WORKERS = 4  # More threads would only wait for Python's lock, and each holds a batch in memory.

Job = TypeVar("Job")
Result = TypeVar("Result")
Module = TypeVar("Module", bound=nn.Module)


def load_run(name: str | Path, options: LoadOptions) -> "RunTranslator":
    run = Run.open(expand_home(name), options.allow_import)
    if options.languages is not None and options.stated_languages != run.languages:
        raise UserError(f"{run.folder} translates {run.languages}. Leave --languages out.")
    return RunTranslator.load(run, options.device)


class RunProfile(Profile):
    has_test = True

    def __init__(self, run: Run) -> None:
        super().__init__(str(run.folder), run.languages)
        data, manifest = run.config.data, run.manifest
        self._run = run
        self.kind, self.metric = run.config.model.attention, data.metric
        self.train_lengths, self.train_joins = manifest.train_lengths, manifest.train_joins
        self.settings = {
            key: value for key, value in run.config.flat().items() if key not in ("seed", *FILE_KEYS)
        }
        if parent := run.config.training.init_from:  # Its whole path would show the user's name.
            self.settings["training.init_from"] = f"{parent.name} #{(manifest.parent_sha256 or '')[:6]}"
        self.test_joins = manifest.test_joins
        self.toy_lengths = (data.toy_lengths or ()) if data.toy else None

    def seen_sources(self) -> SeenSources:
        return self._run.seen_sources()

    def test_sentences(self) -> HeldOut:
        return self._run.test_sentences()

    def toy_language(self) -> ToyLanguage | None:
        return self._run.toy_language()

    def training(self, for_report: bool) -> Training:
        run, settings = self._run, dict(self.settings)
        pairs_trained = counted(sum(self.train_lengths.values()), "pair")
        for part, checksum in run.manifest.data_sha256.items():  # compare data by content, not by file path
            settings[f"data.{part}"] = f"{pairs_trained if part == 'train' else 'pairs'} #{checksum[:6]}"
        if run.config.data.own_grammar:
            settings["data.toy"] = GRAMMAR
        training = Training(
            self.kind,
            run.config.seed,
            str(run.folder),
            settings,
            finished=run.manifest.finished,
            fit=run.fit(),
        )
        return (
            replace(training, unused=unused_keys(run.config), log=run.read_log()) if for_report else training
        )


class RunTranslator(Model):
    offered_by = "runs that mtattn trained"

    def __init__(self, model: Seq2Seq, tokenizers: Tokenizers, run: Run) -> None:
        super().__init__(RunProfile(run))
        self.model, self.tokenizers, self._run = model, tokenizers, run
        self.parameters = sum(parameter.numel() for parameter in model.parameters())
        self.has_attention = self.offers_coverage = model.attention is not None
        self.unknown_unit = tokenizers.source.unit
        self.length_ratio = run.manifest.length_ratio
        self._device = next(model.parameters()).device
        self._search_tokens = _SEARCH_TOKENS[model.config.encoder]
        self._intervention = UNCHANGED
        lexicon = run.lexicon()
        self._speller = lexicon and Speller(lexicon, tokenizers.source, run.languages.source)

    @classmethod
    def load(cls, run: Run, device: str = "auto") -> Self:
        tokenizers = run.tokenizers()
        return cls(load_model(run, tokenizers).to(choose_device(device)).eval(), tokenizers, run)

    # From typed text to the model, and back

    def prepare(self, sentence: str) -> Prepared:
        return typed.prepare(sentence, self._speller) if self._speller else Prepared(sentence)

    def _restore(self, output: str, prepared: Prepared) -> str:
        return (
            restoring.restore(output, prepared, self._speller.lexicon)
            if self._speller and prepared.keyed
            else output
        )

    def _prepare_reference(self, reference: str, prepared: Prepared) -> str:
        return (
            typed.prepare_reference(reference, prepared, self._speller.lexicon)
            if self._speller
            else reference
        )

    def rank_sentences(
        self, sentences: list[str], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        prepared = [*map(self.prepare, sentences)]
        ids = self._encode(
            [each.text if each.answer is None else "" for each in prepared], self.tokenizers.source
        )
        return [
            [Hypothesis(self._restore(each.answer, each), 0.0, 0.0)]
            if each.answer is not None
            else [replace(one, text=self._restore(one.text, each)) for one in ranked]
            for each, ranked in zip(prepared, self.rank_ids(ids, places, decoding), strict=True)
        ]

    def attempt(self, sentence: str, best: Hypothesis) -> Attempt:
        if not self._speller:
            return super().attempt(sentence, best)
        is_copied = best.text == sentence and not self.prepare(sentence).text
        unseen = [word for word in self._speller.unseen(sentence) if word not in best.text]
        return Attempt(sentence, best.text, best.capped, is_copied=is_copied, unseen=unseen)

    def carried(self, sentence: str) -> list[str]:
        return [item.text for item in self.prepare(sentence).items.values()]

    # Text and tokens

    def unknown(self, sentence: str) -> list[str]:
        return self.tokenizers.source.unknown(self.prepare(sentence).text)

    def rarity(self, word: str) -> str | None:
        """A word is rare if the tokeniser cuts it into several subwords."""
        tokenizer = self.tokenizers.source
        is_in_pieces = isinstance(tokenizer, Subwords) and len(word) > 1 and len(tokenizer.encode(word)) > 1
        return "unknown" if tokenizer.unknown(word) else "rare" if is_in_pieces else None

    def unknown_rate(self, sentences: Sequence[str]) -> float | None:
        tokens = [token for sentence in sentences for token in self.tokenizers.source.encode(sentence)]
        return tokens.count(UNKNOWN) / len(tokens) if tokens else None

    def vocabulary(self) -> list[str]:
        """Return the source words of a toy model. Any other knows too many to show."""
        tokenizer = self.tokenizers.source
        words = tokenizer.pieces(range(END + 1, len(tokenizer))) if self._run.config.data.toy else []
        return sorted(map(str.strip, words), key=str.casefold)

    def source_ids(self, sentences: Sequence[str]) -> list[list[int]]:
        return self._encode([self.prepare(each).text for each in cleaned(sentences)], self.tokenizers.source)

    def pieces_of(self, pair: Pair) -> Pieces:
        """Return the texts of the tokens that the model gets for a source and its reference."""
        prepared = self.prepare(pair.source)

        def pieces(text: str, tokenizer: Tokenizer) -> list[str]:
            ids, unknown = tokenizer.encode(tokenizer.without_unknown(text)), iter(tokenizer.unknown(text))
            texts = zip(ids, restoring.labelled(tokenizer.pieces(ids), prepared), strict=True)
            return [next(unknown, "") if token == UNKNOWN else piece for token, piece in texts]

        reference = self._prepare_reference(pair.target, prepared)
        return pieces(prepared.text, self.tokenizers.source), pieces(reference, self.tokenizers.target)

    def _encode(self, sentences: Iterable[str], tokenizer: Tokenizer) -> list[list[int]]:
        sentences = cleaned(sentences)
        unknown = [item for sentence in sentences for item in tokenizer.unknown(sentence)]
        known = list(map(tokenizer.without_unknown, sentences)) if unknown else sentences
        encoded = encode_all(known, tokenizer)
        self.warn_of_unknown(unknown, tokenizer.unit, " (they are left out)" if known != sentences else "")
        return encoded

    # Searching

    @without_tf32
    def rank_sources(self, sources: list[Source], decoding: Decoding) -> list[list[Hypothesis]]:
        lengths = [len(source.ids) for source in sources]
        batches = batches_by_length(lengths, self._search_tokens // decoding.beam, decoding.batch_size)
        batches.reverse()  # the slowest first, so that the threads finish together

        def search_batch(rows: list[int]) -> list[list[Decoded]]:
            return self._search(replica(self.model), [sources[row] for row in rows], decoding)

        if self.model.config.custom_module or self._device.type != "cpu":  # a user's code may use globals
            searched = list(map(search_batch, batches))
        else:
            searched = parallel_map(search_batch, batches)
        found = dict(zip(chain(*batches), chain(*searched), strict=True))
        return [[self._hypothesis(result, decoding) for result in found[row]] for row in range(len(sources))]

    @torch.inference_mode()
    def _search(self, model: Seq2Seq, sources: Sequence[Source], decoding: Decoding) -> list[list[Decoded]]:
        """Search for the translations of one batch. Return each source's translations, the best first."""
        ids, lengths = source_tensors([source.ids for source in sources], self._device)
        guard = partial(search.cover, lengths=lengths) if decoding.coverage else None
        max_lengths = torch.tensor(
            [self._max_length(len(source.ids)) for source in sources], device=self._device
        )
        choose = self._chooser(decoding, sources, max_lengths)
        found = decode(model, model.start(ids, lengths), max_lengths, choose, self._intervention, guard=guard)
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

    def _max_length(self, source_tokens: int) -> int:
        """Return the length at which to cut off a translation that does not end."""
        return min(math.ceil(2 * max(self.length_ratio, 1) * source_tokens) + 10, 4 * MAX_TOKENS)

    def _hypothesis(self, result: Decoded, decoding: Decoding) -> Hypothesis:
        text = self.tokenizers.target.decode(result.ids)
        score = decoding.score(result.log_probability, len(result.tokens))
        return Hypothesis(text, score, result.log_probability, result.capped)

    # Following given translations

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[Likelihood]:
        follow = partial(search.follow_all, self.model, intervention=self._intervention)
        results = self._in_batches(follow, sources, targets)
        return [Likelihood(result.log_probability, len(result.tokens)) for result in results]

    def teacher_force(self, pairs: Sequence[Pair], with_weights: bool) -> list[TeacherForced]:
        force = partial(
            trace.teacher_force, self.model, intervention=self._intervention, with_weights=with_weights
        )
        return self._in_batches(force, [pair.source for pair in pairs], [pair.target for pair in pairs])

    @without_tf32
    def _in_batches(
        self,
        work: Callable[[list[list[int]], list[list[int]]], list[Result]],
        sources: Sequence[str],
        targets: Sequence[str],
    ) -> list[Result]:
        """Call `work` on batches of tokenised pairs of similar length, and return its results in order."""
        prepared = [*map(self.prepare, cleaned(sources))]
        source_ids = self._encode([each.text for each in prepared], self.tokenizers.source)
        target_ids = self._encode(
            [*map(self._prepare_reference, cleaned(targets), prepared)], self.tokenizers.target
        )
        lengths = [max(map(len, pair)) + 1 for pair in zip(source_ids, target_ids, strict=True)]
        results: dict[int, Result] = {}
        for rows in batches_by_length(lengths, self._search_tokens // 3, _SCORING_ROWS):
            batch = work([source_ids[row] for row in rows], [target_ids[row] for row in rows])
            results.update(zip(rows, batch, strict=True))
        return [results[row] for row in range(len(lengths))]

    # Looking inside

    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> AttentionMap:
        self._run.require_attention()
        prepared, walked = self.prepare(clean(sentence)), self.walk(sentence, reference, decoding)
        output = self.tokenizers.target.decode([token for token in walked.target if token != END])
        translation = (
            self._restore(prepared.answer or output, prepared) if reference is None else clean(reference)
        )
        found = trace.map_of(clean(sentence), translation, walked)
        return replace(found, is_reference=reference is not None or prepared.answer is not None)

    @without_tf32
    def walk(self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY) -> Walk:
        """Record every step of the model's own translation, or of the `reference`."""
        source, prepared = self.shown_ids(sentence), self.prepare(clean(sentence))
        reference = prepared.answer if reference is None else reference
        if reference is None:
            (ranked,) = self._search(self.model, [Source(source)], decoding)
            target = ranked[0].tokens
        else:
            (ids,) = self._encode(
                [self._prepare_reference(clean(reference), prepared)], self.tokenizers.target
            )
            check_shown("reference", ids)
            target = [*ids, END]
        walked = trace.walk(self.model, [*source, END], target, self._intervention)
        return walked._replace(
            source_pieces=restoring.labelled(self.tokenizers.source.pieces(walked.source), prepared),
            target_pieces=restoring.labelled(self.tokenizers.target.pieces(target), prepared),
        )

    @without_tf32
    def explain(self, walked: Walk, step: int) -> Walkthrough:
        is_forced = isinstance(self._intervention, Forced) and step - 1 in self._intervention.positions
        return explain_step(self.model, self.tokenizers.target, walked, step, is_forced)

    def diagnose(
        self, pairs: Sequence[Pair], groups: Sequence[list[int]], is_joined: bool
    ) -> list[Diagnostics]:
        toy = self._run.toy_language()
        return diagnose(self.teacher_force, self.tokenizers.target, toy, pairs, groups, is_joined)

    def under(self, intervention: Intervention) -> Self:
        """Return a copy of this translator whose attention weights `intervention` changes at each step."""
        self._run.require_attention()
        changed = copy.copy(self)
        changed._intervention = intervention
        return changed

    def with_weights(self, name: str) -> Self:
        self._run.require_attention()
        return self.under(replacement(name, self.model))

    def forcing(self, sentence: str, positions: Mapping[int, int]) -> Self:
        """Return a translator whose step k looks only at source token `positions[k]`. Both count from 1."""
        size = len(self.shown_ids(sentence)) + 1  # with END
        if wrong := [place for place in positions.values() if not 1 <= place <= size]:
            raise UserError(f"there is no source token {wrong[0]} to force. Choose one from 1 to {size}.")
        return self.under(Forced({step - 1: place - 1 for step, place in positions.items()}))


def forced_map(
    translator: Translator,
    sentence: str,
    reference: str | None,
    decoding: Decoding,
    positions: Mapping[int, int],
) -> AttentionMap:
    """Return the map that `attend` shows, with the steps in `positions` forced."""
    model = translator.require(Model, "attend")
    if not model.has_attention:
        raise UserError(f"{model.profile.name}: {NO_ATTENTION}")
    model.check(decoding)
    if positions:
        model = translator.require(RunTranslator, "--force").forcing(sentence, positions)
    found = model.attention_map(sentence, reference, decoding)
    if wrong := [step for step in positions if not 1 <= step <= len(found.target)]:
        raise UserError(f"cannot force step {wrong[0]}: there are only steps 1 to {len(found.target)}.")
    return found


def replica(module: Module) -> Module:
    """Copy a module for a thread, with shared parameters. An edited layer may store things on itself."""
    duplicate = copy.copy(module)
    duplicate._modules = {
        name: child if child is None else replica(child) for name, child in module._modules.items()
    }
    return duplicate


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Do the jobs in threads that share torch's cores, since one step is too small to spread over many."""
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
