"""What a translator is. Each turns texts into texts, and a `Model` also searches and shows attention."""

import copy
import heapq
import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

from mtattn.config.schema import split_list
from mtattn.errors import UserError, printable, some_of
from mtattn.runs.run import Checkpoint, Fit, SeenSources
from mtattn.text.languages import Language, Languages
from mtattn.text.lines import clean, is_wordless
from mtattn.text.pairs import HeldOut, Pair
from mtattn.text.sentences import split_sentences
from mtattn.text.tokenizers import TooLongError
from mtattn.translators.warnings import Attempt, TranslationWarnings

if TYPE_CHECKING:
    from mtattn.inspection.diagnostics import Diagnostics
    from mtattn.inspection.maps import AttentionMap
    from mtattn.toy.language import ToyLanguage

log = logging.getLogger(__name__)

MAX_BEAM = 200
MAX_BEAM_TOKENS = 40_000  # a source's tokens times the beam. More would take minutes and gigabytes.
MAX_SHOWN_TOKENS = 300  # the most source tokens, and the most reference tokens, in an attention map

Able = TypeVar("Able", bound="Translator")
Function = Callable[[list[str]], Iterable[str]]
Place = tuple[int, int]  # the number of a sentence's line, and its own number within that line


@dataclass(frozen=True)
class Sampling:
    seed: int
    temperature: float = 1.0
    top_k: int | None = None

    def __post_init__(self) -> None:
        if not 0.001 <= self.temperature <= 1000:
            raise UserError(f"the temperature is {self.temperature}. Choose one from 0.001 to 1000.")


@dataclass(frozen=True)
class Decoding:
    """The settings of the search for a translation."""

    beam: int = 1
    length_penalty: float = 1.0
    batch_size: int = 128
    sampling: Sampling | None = None  # choose each token at random, instead of searching
    coverage: bool = False  # a translation may not end while part of its source is unread
    with_scores: bool = False  # without it, a model may give just the best translation, and no scores

    def __post_init__(self) -> None:
        if not 1 <= self.beam <= MAX_BEAM:
            raise UserError(f"the beam is {self.beam}. Choose a width from 1 to {MAX_BEAM}.")
        if not 0 <= self.length_penalty <= 5:
            raise UserError(f"the length penalty is {self.length_penalty}. Choose one from 0 to 5.")
        if self.batch_size < 1:
            raise UserError(f"the batch size is {self.batch_size}. Choose 1 or more.")

    def check_lengths(self, lengths: Iterable[int]) -> None:
        for index, tokens in enumerate(lengths):
            if tokens * self.beam > MAX_BEAM_TOKENS:
                raise TooLongError(index, tokens, MAX_BEAM_TOKENS // self.beam, self.beam)

    def score(self, log_probability: float, tokens: int) -> float:
        """Return what a beam ranks by. Without the division, the shortest translation would tend to win."""
        return log_probability / tokens**self.length_penalty


GREEDY = Decoding()


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float = math.nan  # what hypotheses are ranked by: log_probability / tokens ** length_penalty
    log_probability: float = math.nan
    capped: bool = False  # it was cut off before the model ended it


@dataclass(frozen=True)
class Likelihood:
    log_probability: float
    tokens: int  # the end of the sentence counts as one

    @property
    def perplexity(self) -> float:
        return math.exp(min(-self.log_probability / self.tokens, 700))  # A larger exponent would overflow.

    def __add__(self, other: "Likelihood") -> "Likelihood":
        return Likelihood(self.log_probability + other.log_probability, self.tokens + other.tokens)


@dataclass(frozen=True)
class Training:
    """How mtattn trained a model. Any other translator has the defaults."""

    attention: str | None = None
    seed: int | None = None
    run: str | None = None  # the folder
    settings: Mapping[str, Any] = field(default_factory=dict)
    unused: Collection[str] = ()  # the settings that had no effect
    finished: bool = True
    log: Sequence[Checkpoint] = ()
    fit: Fit | None = None


class Profile:
    """What is known of a translator: its name, its languages and, for a run, its training data and test."""

    metric = "bleu"
    has_test = False
    settings: Mapping[str, Any] = {}
    train_lengths: Mapping[int, int] = {}  # source length: number of pairs
    train_joins: Mapping[int, int] = {}  # number of sentences joined into one pair: number of such pairs
    test_joins: Mapping[int, int] = {}  # the same for the test set
    toy_lengths: Sequence[int] | None = None  # for a toy language: the test lengths beyond the usual ones

    def __init__(self, name: str, languages: Languages) -> None:
        self.name, self.languages = printable(name), languages
        self.kind = self.name  # what a page calls it

    @property
    def has_sentences(self) -> bool:
        """Tell whether the inputs are sentences. They are not in a task such as pronouncing words."""
        return self.toy_lengths is not None or self.languages.are_natural or not self.languages.source.tag

    def seen_sources(self) -> SeenSources:
        return SeenSources.of([])

    def test_sentences(self) -> HeldOut:
        raise UserError(
            f"{self.name} has no test pairs of its own. Give --source and --reference, or --pairs."
        )

    def short_sentences(self, count: int) -> list[str]:
        """Return test sources from the shortest eighth, for a page to offer. Without a test, one is blank."""
        sentences = [*filter(None, self.test_sentences().sources)] if self.has_test else [""]
        length = self.languages.source.length
        short = sorted(map(length, sentences))[len(sentences) // 8]
        return [sentence for sentence in sentences if length(sentence) <= short][:count]

    def toy_language(self) -> "ToyLanguage | None":
        return None

    def training(self, for_report: bool) -> Training:
        return Training()


class Translator(ABC):
    """The base class of all translation systems. A subclass needs to define only `rank_sentences`."""

    offered_by: ClassVar[str]  # which systems are of this class, for a message
    parameters: int | None = None  # how many numbers it has learnt
    has_attention = False
    offers_coverage = False

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    @abstractmethod
    def rank_sentences(
        self, sentences: list[str], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        """Return the candidate translations of each sentence, the best first. No sentence is blank."""

    def require(self, kind: type[Able], wanted: str) -> Able:
        """Return this translator if it is of this kind. Otherwise refuse what is `wanted`, by name."""
        if not isinstance(self, kind):
            raise UserError(f"{wanted} works only on {kind.offered_by}, not on {self.profile.name}.")
        return self

    def check(self, decoding: Decoding) -> None:
        if decoding.coverage and not self.offers_coverage:
            raise UserError(f"--coverage works only on runs with attention, not on {self.profile.name}.")
        if replace(decoding, with_scores=False) != GREEDY:
            self.require(Model, "a beam, a length penalty, a batch size or sampling")

    def translate(self, lines: Iterable[str], decoding: Decoding = GREEDY) -> list[str]:
        return [ranked[0].text for ranked in self.rank(lines, decoding)]

    def rank(
        self,
        lines: Iterable[str],
        decoding: Decoding,
        split: bool | None = False,
        first_line: int = 0,
        warnings: TranslationWarnings | None = None,
    ) -> list[list[Hypothesis]]:
        """Return the candidate translations of each line, the best first.

        With `split`, each sentence is translated by itself. None means to do so if the task has sentences.
        `first_line` is the place of the lines in the whole input, which sampling and the `warnings` need.
        """
        self.check(decoding)
        lines = lines if isinstance(lines, str) else list(lines)
        parts = self.split(lines, split)
        sentences = list(chain(*parts))
        places = [(line, part) for line, own in enumerate(parts, first_line) for part in range(len(own))]
        read = [index for index, sentence in enumerate(sentences) if not self.copies(sentence)]
        ranked = [[Hypothesis(sentence, 0.0, 0.0)] for sentence in sentences]
        try:
            found = (
                self.rank_sentences([sentences[i] for i in read], [places[i] for i in read], decoding)
                if read
                else []
            )
        except TooLongError as error:
            line, _ = places[read[error.index]]
            raise error.numbered(line - first_line) from None
        for index, hypotheses in zip(read, found, strict=True):
            ranked[index] = hypotheses
        if warnings:
            for (line, _), sentence, (best, *_) in zip(places, sentences, ranked, strict=True):
                warnings.note(line, self.attempt(sentence, best))
        unread = iter(ranked)
        whole = [joined([next(unread) for _ in own], self.profile.languages.target) for own in parts]
        return [*map(_indented, whole, lines)]

    def split(self, lines: Iterable[str], wanted: bool | None) -> list[list[str]]:
        """Return the sentences of each line or, if that is not `wanted`, each line whole."""
        profile = self.profile
        wanted = profile.has_sentences if wanted is None else wanted
        return [
            split_sentences(line, profile.languages.source) if wanted else [line] for line in cleaned(lines)
        ]

    def new_warnings(self) -> TranslationWarnings:
        profile = self.profile
        longest = max(profile.train_lengths, default=None)
        return TranslationWarnings(profile.languages.source, longest, profile.has_sentences)

    def attempt(self, sentence: str, best: Hypothesis) -> Attempt:
        return Attempt(sentence, best.text, best.capped)

    def copies(self, sentence: str) -> bool:
        """Tell whether this sentence is copied to the output unchanged, instead of being translated."""
        return not sentence

    def carried(self, sentence: str) -> list[str]:
        """List the names, numbers and other items that reach the translation, whatever the model writes."""
        return []

    def unknown(self, sentence: str) -> list[str]:
        """List the words or characters of the sentence that are known not to be in the vocabulary."""
        return []

    def rarity(self, word: str) -> str | None:
        """Return "unknown" or "rare" for a word that training never or seldom had, if that is known."""
        return "unknown" if self.unknown(word) else None

    def unknown_rate(self, sentences: Sequence[str]) -> float | None:
        return None

    def diagnose(
        self, pairs: Sequence[Pair], groups: Sequence[list[int]], is_joined: bool
    ) -> "list[Diagnostics] | None":
        """Measure next-token accuracy and alignment error on each group of pairs, if that is possible."""
        return None

    def quiet(self) -> Self:
        """Return a version of this translator that gives no warnings about unknown words."""
        return self


class Source(NamedTuple):
    ids: list[int]
    place: Place = (0, 0)


class Model(Translator):
    """A translator whose network mtattn runs itself, so that it can search, score and show attention."""

    offered_by = "runs and pretrained models"
    has_attention = True
    unknown_unit = "characters"  # what `unknown` lists

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._reported: set[str] | None = set()  # the unknown words so far. None if they are not reported

    @abstractmethod
    def source_ids(self, sentences: Sequence[str]) -> list[list[int]]:
        """Return the token ids that the model reads, or raise TooLongError."""

    @abstractmethod
    def rank_sources(self, sources: list[Source], decoding: Decoding) -> list[list[Hypothesis]]:
        """Return the candidate translations of each source, the best first. No source is empty."""

    @abstractmethod
    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[Likelihood]:
        """Return the log-probability of each target as the translation of its source."""

    @abstractmethod
    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> "AttentionMap":
        """Return the attention weights for the model's own translation, or for the `reference`."""

    def rank_sentences(
        self, sentences: list[str], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        return self.rank_ids(self.source_ids(sentences), places, decoding)

    def rank_ids(
        self, ids: list[list[int]], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        """Translate tokenised sentences. One that has no tokens gets a blank translation."""
        decoding.check_lengths(map(len, ids))
        sources = [Source(*each) for each in zip(ids, places, strict=True)]
        found = iter(self.rank_sources([source for source in sources if source.ids], decoding))
        return [next(found) if source.ids else [Hypothesis("", 0.0, 0.0)] for source in sources]

    def copies(self, sentence: str) -> bool:
        # A model that never saw a line such as "---" would invent a sentence for it.
        return not sentence or (is_wordless(sentence) and self.profile.has_sentences)

    def shown_ids(self, sentence: str) -> list[int]:
        """Return the token ids of a sentence to show, which must be neither empty nor too long."""
        (ids,) = self.source_ids(cleaned([sentence]))
        if not ids:
            raise UserError("the text has no words that the model can read. Give a sentence after --text.")
        check_shown("sentence", ids)
        return ids

    def quiet(self) -> Self:
        changed = copy.copy(self)
        changed._reported = None
        return changed

    def warn_of_unknown(self, items: Iterable[str], unit: str, fate: str = "") -> None:
        """Warn about unknown words or characters, naming each only once."""
        if self._reported is None:
            return
        if new := [item for item in dict.fromkeys(items) if item not in self._reported]:
            self._reported.update(new)
            log.warning(f"the model never saw these {unit}: {some_of(new)}{fate}")


class TooLongToShowError(UserError):
    """The input is too long for its attention weights to be shown."""


def check_shown(name: str, ids: Sequence[object]) -> None:
    if len(ids) > MAX_SHOWN_TOKENS:
        raise TooLongToShowError(
            f"the {name} has {len(ids):,} tokens, and at most {MAX_SHOWN_TOKENS} can be shown. Shorten it."
        )


def cleaned(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise TypeError("expected a list of sentences, not one string: write [sentence]")
    return [*map(clean, sentences)]


def joined(parts: list[list[Hypothesis]], language: Language) -> list[Hypothesis]:
    """Join the candidates for a line's sentences into candidates for the line, by their summed scores."""
    if len(parts) == 1:
        return parts[0]
    width = max(map(len, parts))
    # A combination is what it loses against the best one, and the choices in which it differs from that.
    combinations: list[tuple[float, dict[int, Hypothesis]]] = [(0.0, {})]
    for index, (best, *others) in enumerate(parts):
        changed = [
            (loss + best.score - other.score, choices | {index: other})
            for loss, choices in combinations
            for other in others
        ]
        combinations = heapq.nsmallest(width, combinations + changed, key=lambda each: each[0])

    def whole(chosen: list[Hypothesis]) -> Hypothesis:
        return Hypothesis(
            language.join(part.text for part in chosen),
            fmean(part.score for part in chosen),
            sum(part.log_probability for part in chosen),
            any(part.capped for part in chosen),
        )

    return [
        whole([choices.get(index, ranked[0]) for index, ranked in enumerate(parts)])
        for _, choices in combinations
    ]


def _indented(ranked: list[Hypothesis], line: str) -> list[Hypothesis]:
    """Return the translations in `ranked`, each indented with the same spaces as the source `line`."""
    indent = line[: len(line) - len(line.lstrip(" \t\xa0\u3000"))]
    return [replace(each, text=indent + each.text) if indent and each.text else each for each in ranked]


@dataclass(frozen=True)
class LoadOptions:
    """The user's options for opening translators. Each kind uses those that apply to it."""

    device: str = "auto"
    allow_import: str | None = None
    prefix: str | None = None
    languages: str | Sequence[str] | None = None

    @property
    def language_names(self) -> tuple[str, str] | None:
        if self.languages is None:
            return None
        names = split_list(self.languages) if isinstance(self.languages, str) else list(self.languages)
        if len(names) != 2:
            raise UserError(f'--languages takes two tags, such as de,en, not "{self.languages}".')
        return names[0], names[1]

    @property
    def stated_languages(self) -> Languages:
        """Return the languages that the user gave. Without them, the tags are empty."""
        return Languages.named(*self.language_names or (None, None))
