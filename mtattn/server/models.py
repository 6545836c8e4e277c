"""The models that a server holds, and what they make of a sentence."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from mtattn.errors import UserError, suggest
from mtattn.inspection.maps import AttentionMap
from mtattn.inspection.walkthrough import Walkthrough
from mtattn.render.words import is_transformer, model_description
from mtattn.server.turns import Turns
from mtattn.text.bilingual import Bilingual
from mtattn.text.lines import clean
from mtattn.text.losses import WORDLESS, style_of
from mtattn.text.tokenizers import group
from mtattn.translators.base import GREEDY, Decoding, Hypothesis, Model, Translator
from mtattn.translators.run import RunTranslator
from mtattn.translators.warnings import TranslationWarnings

_OFFERS = 200
_TOKENS_IN_A_TURN = 4000  # of a long request's sources, times its beam


class View(BaseModel):
    """How the page shows one system. Steps and source tokens count from 1."""

    model_config = ConfigDict(extra="forbid")

    step: PositiveInt | None = None
    forced: dict[PositiveInt, PositiveInt] = {}


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    description: Bilingual
    translation: str
    reference: str | None  # of the right ones, the translation itself if it is among them
    warnings: list[Bilingual]
    can_force: bool
    forced: Mapping[int, int]
    attention: AttentionMap | None
    walkthrough: Walkthrough | None


def _stays() -> bool:
    return False


def _token_counts(translator: Translator, sentences: list[str]) -> list[int]:
    """Count each sentence's tokens. Of a system that is no model, count the words or characters."""
    if isinstance(translator, Model):
        return [*map(len, translator.source_ids(sentences))]
    return [*map(translator.profile.languages.source.length, sentences)]


def _check_length(translator: Translator, sentence: str) -> None:
    if isinstance(translator, Model):
        translator.shown_ids(sentence)  # This refuses a sentence that is too long for a map.


class Models:
    def __init__(self, translators: Mapping[str, Translator]) -> None:
        self._translators = {name: translator.quiet() for name, translator in translators.items()}
        attending = (name for name, translator in translators.items() if translator.has_attention)
        self._leader = next(attending, next(iter(translators)))
        self._profile = translators[self._leader].profile
        self._toy, self._offers = self._profile.toy_language(), self._short_sentences()
        self._references = lru_cache(256)(self._toy.translations if self._toy else lambda _: [])
        self.turns = Turns()  # a user's layer may not be safe in two threads at once

    def _short_sentences(self) -> list[str]:
        source, sentences = self._profile.languages.source, [""]
        with suppress(UserError):  # a pretrained model has none
            sentences = list(filter(None, self._profile.test_sentences().sources)) or [""]
        short = sorted(map(source.length, sentences))[len(sentences) // 8]
        return [sentence for sentence in sentences if source.length(sentence) <= short][:_OFFERS]

    def introduction(self) -> dict[str, Any]:
        """What the page offers before anything is typed."""
        leader = self._translators[self._leader]
        vocabulary = leader.vocabulary() if isinstance(leader, RunTranslator) else []
        return {"languages": self._profile.languages, "offers": self._offers, "vocabulary": vocabulary}

    def longer(self, sentence: str, has_left: Callable[[], bool] = _stays) -> str:
        """The same sentence always grows alike, so a class that follows its teacher sees the same."""
        sentence = clean(sentence)
        with self.turns.take(has_left):
            if sentence and style_of(sentence) != WORDLESS:
                _check_length(self._translators[self._leader], sentence)
            if self._toy:
                return self._toy.lengthened(sentence, Random(sentence))
        return self._profile.languages.source.join([sentence, Random(sentence).choice(self._offers)])

    def translate(
        self, sentences: list[str], system: str | None, beam: int, has_left: Callable[[], bool] = _stays
    ) -> dict[str, Any]:
        """A batch in each turn, so that others are answered in between."""
        name, decoding = self._known(system or self._leader), Decoding(beam)
        translator, sentences = self._translators[name], list(map(clean, sentences))
        with self.turns.take(has_left):
            lengths = [count + 1 for count in _token_counts(translator, sentences)]
            unknown = dict.fromkeys(item for sentence in sentences for item in translator.unknown(sentence))
        order = sorted(range(len(sentences)), key=lengths.__getitem__)
        best: dict[int, Hypothesis] = {}
        for rows in group(order, lengths, _TOKENS_IN_A_TURN // beam, decoding.batch_size):
            with self.turns.take(has_left):
                ranked = translator.rank([sentences[row] for row in rows], decoding)
            best.update((row, hypotheses[0]) for row, hypotheses in zip(rows, ranked, strict=True))
        warnings = TranslationWarnings(translator.profile)
        for row, sentence in enumerate(sentences):
            warnings.note(sentence, best[row].text, best[row].capped)
        return {
            "translations": [best[row].text for row in range(len(sentences))],
            "system": name,
            "unknown": list(unknown),
            "warnings": warnings.messages(),
        }

    def look(
        self, sentence: str, views: Mapping[str, View], has_left: Callable[[], bool] = _stays
    ) -> dict[str, Any]:
        """Every system's card. There are none if there is no word to translate."""
        sentence, source = clean(sentence), self._profile.languages.source
        views = {self._known(name): view for name, view in views.items()}
        leader = self._translators[self._leader]
        with self.turns.take(has_left):
            if leader.copies(sentence) or not _token_counts(leader, [sentence])[0]:
                return {"cards": [], "sentence": sentence}
            cards = [self._card(name, sentence, views.get(name, View())) for name in self._translators]
            unknown = self._around_unknown(sentence)
        return {
            "cards": cards,
            "shared_warnings": [
                one for one in cards[0].warnings if all(one in card.warnings for card in cards)
            ],
            "unknown": unknown,
            "is_outside_grammar": bool(self._toy) and cards[0].reference is None,
            "length": source.length(sentence),
            "unit": source.unit,
        }

    def _card(self, name: str, sentence: str, view: View) -> Card:
        translator = self._translators[name]
        _check_length(translator, sentence)
        if view.forced:
            translator = translator.require(RunTranslator, "forcing").forcing(sentence, view.forced)
        attention = walkthrough = None
        if isinstance(translator, Model) and translator.has_attention:
            attention = translator.attention_map(sentence)
        if isinstance(translator, RunTranslator) and view.step:
            walked = translator.walk(sentence)
            walkthrough = translator.explain(walked, min(view.step, len(walked.target)))
        if attention:
            translation, capped = attention.translation, attention.capped
        else:
            ((hypothesis,),) = translator.rank([sentence], GREEDY)
            translation, capped = hypothesis.text, hypothesis.capped
        references, settings = self._references(sentence), translator.profile.settings
        return Card(
            name,
            "Transformer" if is_transformer(settings) and len(self._translators) == 1 else name,
            model_description(settings),
            translation,
            translation if translation in references else next(iter(references), None),
            TranslationWarnings(translator.profile).of_one(sentence, translation, capped),
            isinstance(translator, RunTranslator) and translator.has_attention,
            view.forced,
            attention,
            walkthrough,
        )

    def _around_unknown(self, sentence: str) -> list[str]:
        """The sentence in pieces, of which every second one is unknown. Nothing if all is known."""
        leader = self._translators[self._leader]
        if not (unknown := "|".join(map(re.escape, set(leader.unknown(sentence))))):
            return []
        are_words = isinstance(leader, Model) and leader.unknown_unit == "words"
        return re.split(rf"(?<!\w)({unknown})(?!\w)" if are_words else f"({unknown})", sentence)

    def _known(self, name: str) -> str:
        if name not in self._translators:
            raise UserError(f'there is no system "{name[:100]}". {suggest(name[:100], self._translators)}')
        return name
