"""The models that a server holds, and what they make of a sentence."""

import math
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from mtattn.config.decoding import Decoding
from mtattn.decoding.interface import BaseTranslator
from mtattn.decoding.warnings import TranslationWarnings
from mtattn.errors import UserError, suggest
from mtattn.metrics.alignment import AttentionMap
from mtattn.render.walkthrough import Walkthrough
from mtattn.text.lines import clean

_OFFERS = 200


class View(BaseModel):
    """How the page shows one system. Steps and source tokens count from 1."""

    model_config = ConfigDict(extra="forbid")

    step: PositiveInt | None = None
    forced: dict[PositiveInt, PositiveInt] = {}


@dataclass(frozen=True)
class Card:
    name: str
    translation: str
    steps: int
    step: int | None
    forced: Mapping[int, int]
    attention: AttentionMap | None
    walkthrough: Walkthrough | None


class Models:
    def __init__(self, translators: Mapping[str, BaseTranslator]) -> None:
        self._translators = {name: translator.quiet() for name, translator in translators.items()}
        attending = (name for name, translator in translators.items() if translator.has_attention)
        self._leader = next(attending, next(iter(translators)))
        self._profile = translators[self._leader].profile
        self._turn = threading.Lock()  # a user's layer may not be safe in two threads at once

    def introduction(self) -> dict[str, Any]:
        """What the page offers before anything is typed."""
        source, vocabulary = self._profile.languages.source, self._translators[self._leader].vocabulary()
        sentences = [""]
        with suppress(UserError):
            sentences = [sentence for sentence in self._profile.test_sentences().sources if sentence] or [""]
        short = sorted(map(source.length, sentences))[len(sentences) // 8]
        return {
            "languages": self._profile.languages,
            "offers": [sentence for sentence in sentences if source.length(sentence) <= short][:_OFFERS],
            "vocabulary": vocabulary,
            "joiner": ", and " if "and" in vocabulary else " " * source.has_spaces,
        }

    def translate(self, sentences: list[str], system: str | None, beam: int) -> dict[str, Any]:
        name = self._known(system or self._leader)
        translator, sentences = self._translators[name], list(map(clean, sentences))
        with self._turn:
            best = [ranked[0] for ranked in translator.rank(sentences, Decoding(beam))]
        warnings = TranslationWarnings(translator.profile)
        for sentence, hypothesis in zip(sentences, best, strict=True):
            warnings.note(sentence, hypothesis.text, hypothesis.capped)
        return {
            "translations": [hypothesis.text for hypothesis in best],
            "system": name,
            "unknown": list(
                dict.fromkeys(item for sentence in sentences for item in translator.unknown(sentence))
            ),
            "warnings": warnings.messages(),
        }

    def look(self, sentence: str, views: Mapping[str, View]) -> dict[str, Any] | None:
        """Every system's card. None if there is no word to translate."""
        sentence, leader, source = (
            clean(sentence),
            self._translators[self._leader],
            self._profile.languages.source,
        )
        views = {self._known(name): view for name, view in views.items()}
        with self._turn:
            if not leader.source_ids([sentence])[0]:
                return None
            cards = {name: self._card(name, sentence, views.get(name, View())) for name in self._translators}
            lead = cards[self._leader]
            standard = leader.translate([sentence])[0] if lead.forced else lead.translation
        return {
            "cards": [*cards.values()],
            "leader": self._leader,
            "standard": standard,
            "unknown": self._around_unknown(sentence),
            "length": source.length(sentence),
            "unit": source.unit,
            "too_long": source.length(sentence) > max(self._profile.train_lengths, default=math.inf),
        }

    def _card(self, name: str, sentence: str, view: View) -> Card:
        translator = self._translators[name]
        translator.shown_ids(sentence)
        if view.forced:
            translator = translator.forcing(sentence, view.forced)
        attention = translator.attention_map(sentence) if translator.has_attention else None
        translation = attention.translation if attention else translator.translate([sentence])[0]
        walkthrough = translator.walkthrough(sentence, view.step) if view.step else None
        steps = len(attention.target) if attention else len(translation.split()) + 1
        step = view.step and min(view.step, steps)
        return Card(name, translation, steps, step, view.forced, attention, walkthrough)

    def _around_unknown(self, sentence: str) -> list[str]:
        """The sentence in pieces, of which every second one is unknown. Nothing if all is known."""
        leader = self._translators[self._leader]
        if not (unknown := "|".join(map(re.escape, set(leader.unknown(sentence))))):
            return []
        return re.split(
            rf"(?<!\w)({unknown})(?!\w)" if leader.unknown_unit == "words" else f"({unknown})", sentence
        )

    def _known(self, name: str) -> str:
        if name not in self._translators:
            raise UserError(f'there is no system "{name[:100]}". {suggest(name[:100], self._translators)}')
        return name
