"""What a translator is, and how one is opened by its name.

Every translator turns texts into texts. A `Model` can also search, score and show its attention. To add a
kind of translator, write a subclass in a file of its own, and add a line to `KINDS`.
"""

import copy
import heapq
import logging
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

from mtattn.config.schema import split_list
from mtattn.errors import UserError, printable, shortened
from mtattn.files import expand_home
from mtattn.runs.run import Checkpoint, Manifest, SeenSources
from mtattn.text.bilingual import Bilingual
from mtattn.text.languages import Language, Languages
from mtattn.text.lines import clean, is_wordless
from mtattn.text.pairs import HeldOut, Pair
from mtattn.text.sentences import split_sentences
from mtattn.text.tokenizers import TooLongError

if TYPE_CHECKING:
    from mtattn.inspection.diagnostics import Diagnostics
    from mtattn.inspection.maps import AttentionMap
    from mtattn.toy.language import ToyLanguage
    from mtattn.translators.warnings import TranslationWarnings

log = logging.getLogger(__name__)

MAX_BEAM = 200
MAX_SHOWN_TOKENS = 300  # the most source tokens, and the most reference tokens, in an attention map
_MOST_NAMED = 20  # unknown words in one warning

Able = TypeVar("Able", bound="Translator")
Function = Callable[[list[str]], Iterable[str]]
Name = str | Path | Function  # the ways to name a system
Place = tuple[int, int]  # the number of a sentence's line, and its own number within that line


class Kind(NamedTuple):
    opener: str  # a class or a function, which is called with the system's name and the LoadOptions
    options: tuple[str, ...] = ()  # the fields of LoadOptions that it uses, besides the languages


# By the prefix of a system's name. The modules are named and not imported, since some are slow to import.
KINDS = {
    "hf:": Kind("mtattn.translators.pretrained.open_pretrained", ("device", "prefix")),
    "cmd:": Kind("mtattn.translators.outside.Program"),
}
_RUN = Kind("mtattn.translators.run.open_run", ("device", "allow_import"))
_FILE = Kind("mtattn.translators.outside.Outputs")
_FUNCTION = Kind("mtattn.translators.outside.PythonFunction")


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
    """The settings for how a model searches for a translation, such as the beam width or random sampling."""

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

    def score(self, log_probability: float, tokens: int) -> float:
        """Return the score by which beam search ranks a finished translation.

        The score is log_probability / tokens ** length_penalty, where `tokens` is the translation's length.
        Without the division, the shortest translation would tend to win.
        """
        return log_probability / tokens**self.length_penalty


GREEDY = Decoding()


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float = math.nan  # what hypotheses are ranked by: log_probability / tokens ** length_penalty
    log_probability: float = math.nan
    capped: bool = False  # it was cut off before the model ended it


class Attempt(NamedTuple):
    """A source sentence with its best translation, to be checked for faults such as missing text."""

    source: str
    best: Hypothesis
    expected_length: int | None = None  # in characters
    is_copied: bool = False  # The translator could not read it.
    unseen: Sequence[str] = ()  # its words that the model never saw, and that were not carried over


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
    """The facts about how mtattn trained a model, such as its settings, its seed and its training log.

    For a translator that mtattn did not train, every field keeps its default.
    """

    attention: str | None = None
    seed: int | None = None
    run: str | None = None  # the folder
    settings: Mapping[str, Any] = field(default_factory=dict)
    unused: Collection[str] = ()  # the settings that had no effect
    finished: bool = True
    log: Sequence[Checkpoint] = ()
    memorised: Bilingual | None = None  # says so, if the model learnt its training pairs by heart


class Profile:
    """The facts known about a translation system: its name, languages, training data and test set.

    For a system that mtattn did not train, most attributes keep their defaults.
    """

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
        """Translate the sentences, and return a list of candidate translations for each, the best first.

        The caller passes no blank sentence. `places` gives each sentence's line number and its number within
        that line.
        """

    def require(self, kind: type[Able], wanted: str) -> Able:
        """Return this translator if it is an instance of the class `kind`, and otherwise raise UserError.

        `wanted` names the command or option that needs such a translator, for the error message.
        """
        if not isinstance(self, kind):
            raise UserError(f"{wanted} works only on {kind.offered_by}, not on {self.profile.name}.")
        return self

    def check(self, decoding: Decoding) -> None:
        """Raise UserError if this translator does not support a setting in `decoding`, such as a beam."""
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
        warnings: "TranslationWarnings | None" = None,
    ) -> list[list[Hypothesis]]:
        """Translate the lines, and return a list of candidate translations for each, the best first.

        A blank line gives one blank translation. With `split`, each sentence of a line is translated
        separately. If it is None, that is done unless the task has no sentences. `first_line` is the number
        of the first line in the whole input, since the random numbers for sampling depend on the line
        number. `warnings` checks each sentence and its translation for faults.
        """
        self.check(decoding)
        language = self.profile.languages.source
        split = self.profile.has_sentences if split is None else split
        lines = lines if isinstance(lines, str) else list(lines)
        parts = [split_sentences(line, language) if split else [line] for line in cleaned(lines)]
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
            raise TooLongError(line - first_line, error.tokens, error.limit) from None
        for index, hypotheses in zip(read, found, strict=True):
            ranked[index] = hypotheses
        if warnings:
            for (line, _), sentence, (best, *_) in zip(places, sentences, ranked, strict=True):
                warnings.note(line, self.attempt(sentence, best))
        unread = iter(ranked)
        whole = [joined([next(unread) for _ in own], self.profile.languages.target) for own in parts]
        return [*map(_indented, whole, lines)]

    def expected_length(self, sentence: str) -> int | None:
        """Estimate how many characters a complete translation of the sentence has.

        Return None if this translator cannot tell.
        """
        return None

    def attempt(self, sentence: str, best: Hypothesis) -> Attempt:
        """Return a sentence and its translation, with what this translator knows of its possible faults."""
        return Attempt(sentence, best, self.expected_length(sentence))

    def copies(self, sentence: str) -> bool:
        """Tell whether this sentence is copied to the output unchanged, instead of being translated."""
        return not sentence

    def carried(self, sentence: str) -> list[str]:
        """List the names, numbers and other items that reach the translation, whatever the model writes."""
        return []

    def unknown(self, sentence: str) -> list[str]:
        """List the words or characters of the sentence that are not in this translator's vocabulary.

        The list is empty if the vocabulary is not known.
        """
        return []

    def rarity(self, word: str) -> str | None:
        """Return "unknown" if this source word was never in the training data, or "rare" if it seldom was.

        Return None for a common word, and also if the translator cannot tell.
        """
        return "unknown" if self.unknown(word) else None

    def unknown_rate(self, sentences: Sequence[str]) -> float | None:
        """Return the fraction of the sentences' tokens that are not in the vocabulary.

        Return None if this translator cannot tell.
        """
        return None

    def diagnose(
        self, pairs: Sequence[Pair], groups: Sequence[list[int]], is_joined: bool
    ) -> "list[Diagnostics] | None":
        """Measure the model's next-token accuracy and word alignment error on each group of sentence pairs.

        A group is a list of indices into `pairs`. `is_joined` says that the pairs were made by joining
        several sentences into longer inputs. Return None if this kind of translator cannot be measured in
        this way.
        """
        return None

    def quiet(self) -> Self:
        """Return a version of this translator that gives no warnings about unknown words."""
        return self


class Source(NamedTuple):
    ids: list[int]
    place: Place = (0, 0)


class Model(Translator):
    """A translator whose neural network mtattn runs itself, on token ids.

    Unlike an outside program, it can use beam search, score a given translation, and show its attention.
    """

    offered_by = "runs and pretrained models"
    has_attention = True
    unknown_unit = "characters"  # what `unknown` lists

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._reported: set[str] | None = set()  # the unknown words so far. None if they are not reported

    @abstractmethod
    def source_ids(self, sentences: Sequence[str]) -> list[list[int]]:
        """Turn each source sentence into the token ids that the model reads.

        Raise TooLongError if a sentence has too many tokens.
        """

    @abstractmethod
    def rank_sources(self, sources: list[Source], decoding: Decoding) -> list[list[Hypothesis]]:
        """Translate tokenised sentences, and return the candidate translations of each, the best first.

        The caller passes no sentence without tokens.
        """

    @abstractmethod
    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[Likelihood]:
        """Return the log-probability that the model gives each target as the translation of its source.

        Each result also holds the target's number of tokens.
        """

    @abstractmethod
    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> "AttentionMap":
        """Return the attention weights between the tokens of `sentence` and the tokens of its translation.

        If `reference` is given, the model is forced to write that translation. Otherwise it writes its own.
        """

    def rank_sentences(
        self, sentences: list[str], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        return self.rank_ids(self.source_ids(sentences), places, decoding)

    def rank_ids(
        self, ids: list[list[int]], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        """Translate tokenised sentences. One that has no tokens gets a blank translation."""
        sources = [Source(*each) for each in zip(ids, places, strict=True)]
        found = iter(self.rank_sources([source for source in sources if source.ids], decoding))
        return [next(found) if source.ids else [Hypothesis("", 0.0, 0.0)] for source in sources]

    def copies(self, sentence: str) -> bool:
        # A model that never saw a line such as "---" would invent a sentence for it.
        return not sentence or (is_wordless(sentence) and self.profile.has_sentences)

    def shown_ids(self, sentence: str) -> list[int]:
        """Return the token ids of a sentence whose attention weights will be shown to the user.

        Raise UserError if it has no tokens, or more than MAX_SHOWN_TOKENS. That limit is lower than the one
        for translating.
        """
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
        """Log a warning that the model never saw these words or characters, except those reported before.

        `unit` is what the message calls the items, such as "words". `fate` is added at the end to say what
        happens to them, such as " (they are left out)".
        """
        if self._reported is None:
            return
        if new := [item for item in dict.fromkeys(items) if item not in self._reported]:
            self._reported.update(new)
            log.warning(f"the model never saw these {unit}: {some_of(new)}{fate}")


def some_of(items: Iterable[str]) -> str:
    """Name the first few of the items for a warning, and say how many more there are."""
    distinct = list(dict.fromkeys(items))
    more = f" and {len(distinct) - _MOST_NAMED:,} more" if len(distinct) > _MOST_NAMED else ""
    return ", ".join(shortened(item, 30) for item in distinct[:_MOST_NAMED]) + more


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
    """Join the translations of a line's sentences into translations of the whole line, the best first.

    `parts` holds each sentence's candidates, the best first. The first result joins those best ones. The
    others are the combinations that lose the least by the sum of their scores.
    """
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
    """The user's options for loading translation systems, such as the device and the languages.

    Each kind of system uses only the options that apply to it.
    """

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
        """Return the source and target languages that the user gave.

        If the user gave none, both have an empty language code.
        """
        return Languages.named(*self.language_names or (None, None))


def open_systems(
    names: Sequence[Name], options: LoadOptions, outputs: Sequence[Path] = ()
) -> list[Translator]:
    """Return a translator for each of the `names`, and then one for each file of translations in `outputs`.

    A string such as "cmd:PROGRAM" can start a program, so strings must come only from the user. A name that
    mtattn finds in a folder or a stored file is passed as a Path. A Path in `names` is always opened as the
    folder of a model that mtattn trained.
    """
    wanted = [*((name, _kind_of(name)) for name in names), *((str(path), _FILE) for path in outputs)]
    used = {option for _, kind in wanted for option in kind.options}
    if options.prefix is not None and "prefix" not in used:
        raise UserError("--prefix is for a pretrained model, and no system here is one. Leave it out.")
    if options.allow_import and "allow_import" not in used:
        raise UserError("--allow-import is for a run, and no system here is one. Leave it out.")
    if options.device != "auto" and "device" not in used:
        log.warning("--device has no effect here, since it is for runs and pretrained models")
    return [resolve_name(kind.opener)(name, options) for name, kind in wanted]


def is_run(name: Name) -> bool:
    return _kind_of(name) == _RUN


def _kind_of(name: Name) -> Kind:
    if callable(name):
        return _FUNCTION
    if isinstance(name, str):
        for prefix, kind in KINDS.items():
            if name.startswith(prefix):
                return kind
        if os.path.isfile(expand_home(name)):  # noqa: PTH113 - Path.is_file raises for too long a name
            return _FILE
    Manifest.read(expand_home(name))  # A mistyped name is refused now, before any model is loaded.
    return _RUN
