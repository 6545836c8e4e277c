"""Text in, text out: all that the commands know of a translator."""

import copy
import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import NamedTuple, Self

from mtattn.errors import NO_ATTENTION, UserError, shortened
from mtattn.evaluation.results import Diagnostics
from mtattn.inspection.maps import AttentionMap
from mtattn.render.result import Result
from mtattn.render.walkthrough import Walkthrough
from mtattn.text.languages import split_sentences
from mtattn.text.lines import clean
from mtattn.text.losses import WORDLESS, style_of
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import TooLongError
from mtattn.translators.profile import Profile
from mtattn.translators.warnings import TranslationWarnings

MAX_BEAM = 200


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
    beam: int = 1
    length_penalty: float = 1.0
    batch_size: int = 128
    sampling: Sampling | None = None  # draw each token, in place of a search
    with_scores: bool = False  # without it, a model may give just the best translation, and no scores

    def __post_init__(self) -> None:
        if not 1 <= self.beam <= MAX_BEAM:
            raise UserError(f"the beam is {self.beam}. Choose a width from 1 to {MAX_BEAM}.")
        if not 0 <= self.length_penalty <= 5:
            raise UserError(f"the length penalty is {self.length_penalty}. Choose one from 0 to 5.")
        if self.batch_size < 1:
            raise UserError(f"the batch size is {self.batch_size}. Choose 1 or more.")

    def score(self, log_probability: float, tokens: int) -> float:
        """Each token lowers the probability, so without a penalty the shortest translation tends to win."""
        return log_probability / tokens**self.length_penalty


GREEDY = Decoding()


log = logging.getLogger(__name__)

MAX_SHOWN_TOKENS = 300  # on each side of a map
_MOST_NAMED = 20  # unknown words in one warning


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float  # what hypotheses are ranked by: log_probability / tokens ** length_penalty
    log_probability: float
    capped: bool  # it was cut off before the model ended it


@dataclass(frozen=True)
class Likelihood:
    log_probability: float
    tokens: int  # the end of the sentence counts as one

    @property
    def perplexity(self) -> float:
        return math.exp(min(-self.log_probability / self.tokens, 700))  # no float holds much more

    def __add__(self, other: "Likelihood") -> "Likelihood":
        return Likelihood(self.log_probability + other.log_probability, self.tokens + other.tokens)


class Source(NamedTuple):
    ids: list[int]
    place: tuple[int, int] = (0, 0)  # its line's number, and its own within the line


class Translator(ABC):
    """A model with its tokenisers. Get one from `mtattn.load`.

    Unknown words, and whatever a translation may have lost, are warnings of the "mtattn" logger.
    """

    can_force = False  # its attention weights can be replaced
    has_attention = True
    unknown_unit = "characters"  # what `unknown` lists

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.warnings: TranslationWarnings | None = TranslationWarnings(profile)
        self.warns_at_once = True  # or else when the caller asks `warnings` to
        self._reported: set[str] = set()

    # What each kind of model must say.

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many numbers the model has learnt."""

    @abstractmethod
    def unknown(self, sentence: str) -> list[str]:
        """The words or characters that the model cannot read."""

    @abstractmethod
    def source_ids(self, sentences: Sequence[str]) -> list[list[int]]:
        """The tokens that the model reads: none for a blank sentence. One of too many is a TooLongError."""

    @abstractmethod
    def _rank_sources(self, sources: list[Source], decoding: Decoding) -> list[list[Hypothesis]]:
        """Each one's translations, the best first. No source is blank."""

    @abstractmethod
    def _score(self, sources: list[str], targets: list[str]) -> list[Likelihood]: ...

    # What only some can.

    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> AttentionMap:
        """Along the reference, or else along the translation that the search chooses."""
        raise UserError(NO_ATTENTION)

    def forcing(self, sentence: str, positions: Mapping[int, int]) -> Self:
        """A copy in which step k attends only to source token `positions[k]`. Both count from 1."""
        raise UserError(f"--force works only on runs that mtattn trained, not on {self.profile.name}.")

    def walkthrough(self, sentence: str, step: int) -> Walkthrough | None:
        return None

    def diagnose(
        self, pairs: Sequence[Pair], groups: Sequence[list[int]], is_joined: bool
    ) -> list[Diagnostics] | None:
        return None

    def unknown_rate(self, sentences: Sequence[str]) -> float | None:
        return None

    def vocabulary(self) -> list[str]:
        """All the words that it knows, if they are few enough to show."""
        return []

    # What follows for all.

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int = GREEDY.beam,
        length_penalty: float = GREEDY.length_penalty,
        batch_size: int = GREEDY.batch_size,
        split_sentences: bool = False,
    ) -> list[str]:
        """One translation for each sentence, in order. Blank gives blank."""
        ranked = self.rank(sentences, Decoding(beam, length_penalty, batch_size), split_sentences)
        return [hypotheses[0].text for hypotheses in ranked]

    def nbest(
        self,
        sentences: Iterable[str],
        *,
        beam: int,
        length_penalty: float = GREEDY.length_penalty,
        batch_size: int = GREEDY.batch_size,
        split_sentences: bool = False,
    ) -> list[list[Hypothesis]]:
        """For each sentence its `beam` translations, the best first.

        Blank gives a single blank one. A line that is split gives a single one too: its parts' best, joined.
        """
        decoding = Decoding(beam, length_penalty, batch_size, with_scores=True)
        return self.rank(sentences, decoding, split_sentences)

    def rank(
        self, lines: Iterable[str], decoding: Decoding, split: bool = False, first_line: int = 0
    ) -> list[list[Hypothesis]]:
        """`nbest` for any way of decoding. What is drawn for a line depends on its number."""
        language = self.profile.languages.source
        parts = [split_sentences(line, language) if split else [line] for line in cleaned(lines)]
        sentences = list(chain(*parts))
        places = [(line, part) for line, own in enumerate(parts, first_line) for part in range(len(own))]
        # A model that never saw a line such as "---" would invent a sentence for it, so that is copied.
        copies = self.profile.rarely_saw(WORDLESS)
        read = ["" if copies and style_of(sentence) == WORDLESS else sentence for sentence in sentences]
        try:
            encoded = self.source_ids(read)
        except TooLongError as error:
            line, _ = places[error.index]
            raise TooLongError(line - first_line, error.tokens, error.limit) from None
        sources = [Source(ids, place) for ids, place in zip(encoded, places, strict=True) if ids]
        found = iter(self._rank_sources(sources, decoding))
        ranked = [
            next(found) if ids else [Hypothesis("" if text else sentence, 0.0, 0.0, capped=False)]
            for sentence, text, ids in zip(sentences, read, encoded, strict=True)
        ]
        if self.warnings:
            for sentence, (best, *_) in zip(sentences, ranked, strict=True):
                self.warnings.note(sentence, best.text, best.capped)
            if self.warns_at_once:
                self.warnings.warn()
        unread = iter(ranked)
        return [self._join([next(unread) for _ in own]) for own in parts]

    def _join(self, parts: list[list[Hypothesis]]) -> list[Hypothesis]:
        if len(parts) == 1:
            return parts[0]
        best = [ranked[0] for ranked in parts]
        joined = Hypothesis(
            self.profile.languages.target.join(part.text for part in best),
            fmean(part.score for part in best),
            sum(part.log_probability for part in best),
            any(part.capped for part in best),
        )
        return [joined]

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[Likelihood]:
        """How likely the model finds each target as the translation of its source."""
        sources, targets = cleaned(sources), cleaned(targets)
        if len(sources) != len(targets):
            raise UserError(
                f"there are {len(sources):,} sources but {len(targets):,} targets. Give one for each."
            )
        return self._score(sources, targets)

    def attend(
        self,
        text: str,
        *,
        reference: str | None = None,
        beam: int = 1,
        force: Mapping[int, int] | None = None,
    ) -> Result:
        """What `mtattn attend --json` prints. `force` maps steps to source tokens, both counted from 1."""
        found = self.forced_map(text, reference, Decoding(beam), force or {})
        return Result(found.to_json(), found)

    def forced_map(
        self, sentence: str, reference: str | None, decoding: Decoding, positions: Mapping[int, int]
    ) -> AttentionMap:
        translator = self.forcing(sentence, positions) if positions else self
        found = translator.attention_map(sentence, reference, decoding)
        if wrong := [step for step in positions if not 1 <= step <= len(found.target)]:
            raise UserError(f"cannot force step {wrong[0]}: there are only steps 1 to {len(found.target)}.")
        return found

    def shown_ids(self, sentence: str) -> list[int]:
        """`source_ids` for a map, which has a limit of its own."""
        (ids,) = self.source_ids(cleaned([sentence]))
        if not ids:
            raise UserError("the sentence has no words. Give one after --text, in quotation marks.")
        check_shown("sentence", ids)
        return ids

    def quiet(self) -> Self:
        """The same model, which neither warns nor keeps count of what it has met."""
        changed = copy.copy(self)
        changed.warnings = None
        return changed

    def for_scoring(self, warn_of_capped: bool = True) -> Self:
        changed = copy.copy(self)
        changed.warnings = TranslationWarnings(self.profile, scored=True, of_capped=warn_of_capped)
        return changed

    def _warn_of_unknown(self, items: Iterable[str], unit: str, fate: str = "") -> None:
        """Of each only once."""
        if self.warnings and (new := [item for item in dict.fromkeys(items) if item not in self._reported]):
            self._reported.update(new)
            named = ", ".join(shortened(item, 30) for item in new[:_MOST_NAMED])
            more = f" and {len(new) - _MOST_NAMED:,} more" if len(new) > _MOST_NAMED else ""
            log.warning(f"the model never saw these {unit}: {named}{more}{fate}")


class TooLongToShowError(UserError):
    pass


def check_shown(name: str, ids: Sequence[int]) -> None:
    if len(ids) > MAX_SHOWN_TOKENS:
        raise TooLongToShowError(
            f"the {name} has {len(ids):,} tokens, and at most {MAX_SHOWN_TOKENS} can be shown. Shorten it."
        )


def cleaned(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise TypeError("expected a list of sentences, not one string: write [sentence]")
    return [*map(clean, sentences)]
