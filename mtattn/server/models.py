"""The models that a server holds, and what they make of a sentence."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from mtattn.analysis.explanation import explain_step
from mtattn.analysis.trace import Tracer
from mtattn.config.decoding import GREEDY
from mtattn.decoding.warnings import TranslationWarnings
from mtattn.errors import UserError, suggest
from mtattn.experiment.saved import Saved
from mtattn.metrics.alignment import AttentionMap
from mtattn.render.walkthrough import Walkthrough
from mtattn.text.lines import clean
from mtattn.text.tokenizers import END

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
    def __init__(self, saved: Saved, device: str) -> None:
        """Of each system, the first seed."""
        self._runs = {name: next(run for own, run in saved.runs if own == name) for name, _ in saved.runs}
        self._tracers = {name: Tracer.load(run, device).quiet() for name, run in self._runs.items()}
        attending = (name for name, tracer in self._tracers.items() if tracer.model.attention)
        self._leader = next(attending, saved.runs[0][0])
        self._run = self._runs[self._leader]
        self._turn = threading.Lock()  # a user's layer may not be safe in two threads at once

    def introduction(self) -> dict[str, Any]:
        """What the page offers before anything is typed."""
        source, tokenizer = self._run.languages.source, self._tracers[self._leader].tokenizers.source
        sentences = [pair.source for pair in self._run.test_pairs() if pair.source] or [""]
        short = sorted(map(source.length, sentences))[len(sentences) // 8]
        known = tokenizer.pieces(range(END + 1, len(tokenizer))) if self._run.config.data.toy else []
        return {
            "languages": self._run.languages,
            "offers": [each for each in sentences if source.length(each) <= short][:_OFFERS],
            "vocabulary": sorted(map(str.strip, known), key=str.casefold),
            "joiner": ", and " if " and" in known else " " * source.has_spaces,
        }

    def translate(self, sentences: list[str], system: str | None, beam: int) -> dict[str, Any]:
        name = self._known(system or self._leader)
        with self._turn:
            best = [ranked[0] for ranked in self._tracers[name].nbest(sentences, beam=beam)]
        warnings, tokenizer = TranslationWarnings(self._runs[name]), self._tracers[name].tokenizers.source
        for sentence, each in zip(map(clean, sentences), best, strict=True):
            warnings.note(sentence, each.text, each.capped)
        return {
            "translations": [each.text for each in best],
            "system": name,
            "unknown": [
                *dict.fromkeys(item for each in sentences for item in tokenizer.unknown(clean(each)))
            ],
            "warnings": warnings.messages(),
        }

    def look(self, sentence: str, views: Mapping[str, View]) -> dict[str, Any] | None:
        """Every system's card. None if there is no word to translate."""
        sentence, leader, source = clean(sentence), self._tracers[self._leader], self._run.languages.source
        views = {self._known(name): view for name, view in views.items()}
        if not leader.tokenizers.source.encode(sentence):
            return None
        with self._turn:
            cards = {name: self._card(name, sentence, views.get(name, View())) for name in self._tracers}
            lead = cards[self._leader]
            standard = leader.translate([sentence])[0] if lead.forced else lead.translation
        return {
            "cards": [*cards.values()],
            "leader": self._leader,
            "standard": standard,
            "unknown": self._around_unknown(sentence),
            "length": source.length(sentence),
            "unit": source.unit,
            "too_long": source.length(sentence) > max(self._run.manifest.train_lengths),
        }

    def _card(self, name: str, sentence: str, view: View) -> Card:
        tracer = self._tracers[name].forcing(sentence, view.forced) if view.forced else self._tracers[name]
        walk = tracer.walk(*tracer.ids(sentence, None, GREEDY))
        source, target = walk.source, walk.target
        step = view.step and min(view.step, len(target))
        return Card(
            name,
            tracer.text_of(target),
            len(target),
            step,
            view.forced,
            tracer.map_of(sentence, walk) if tracer.model.attention else None,
            explain_step(tracer, source, target, step, step in view.forced) if step else None,
        )

    def _around_unknown(self, sentence: str) -> list[str]:
        """The sentence in pieces, of which every second one is unknown. Nothing if all is known."""
        tokenizer = self._tracers[self._leader].tokenizers.source
        if not (unknown := "|".join(map(re.escape, {*tokenizer.unknown(sentence)}))):
            return []
        return re.split(
            rf"(?<!\w)({unknown})(?!\w)" if tokenizer.unit == "words" else f"({unknown})", sentence
        )

    def _known(self, name: str) -> str:
        if name not in self._tracers:
            raise UserError(f'there is no system "{name[:100]}". {suggest(name[:100], self._tracers)}')
        return name
