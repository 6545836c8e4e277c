"""The models that the web server holds, and the answers that they give to its requests."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from random import Random
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from mtattn.errors import UserError, suggest
from mtattn.evaluation.dropped import DropDetector, Passage
from mtattn.evaluation.test_set import leader_of
from mtattn.inspection.maps import AttentionMap
from mtattn.inspection.walkthrough import Walkthrough
from mtattn.render.marks import marked_words, tokens
from mtattn.render.words import is_transformer, model_description
from mtattn.server.turns import HasLeft, Turns
from mtattn.text.bilingual import Bilingual
from mtattn.text.lines import clean, is_wordless
from mtattn.text.tokenizers import TooLongError, batches_by_length
from mtattn.translators.base import GREEDY, Decoding, Hypothesis, Model, Translator, check_shown
from mtattn.translators.run import RunTranslator

_OFFERS = 200
_TOKENS_IN_A_TURN = 4000  # A request's batches have this many source tokens, divided by the beam width.


class View(BaseModel):
    """A model's pinned step, and its forced source tokens by step. All count from 1."""

    model_config = ConfigDict(extra="forbid")

    step: PositiveInt | None = None
    forced: dict[PositiveInt, PositiveInt] = {}


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    description: Bilingual
    translation: str
    reference: str | None  # a correct translation: the model's own, if that is correct
    warnings: list[Bilingual]
    passage: Passage | None  # if several sentences were typed
    if_split: str | None
    has_steps: bool  # Its steps can be shown in numbers.
    can_force: bool
    attention: AttentionMap | None
    walkthrough: Walkthrough | None


def _stays() -> bool:
    return False


def _token_counts(translator: Translator, sentences: list[str]) -> list[int]:
    if isinstance(translator, Model):
        return [*map(len, translator.source_ids(sentences))]
    return [*map(translator.profile.languages.source.length, sentences)]


def _check_length(translator: Translator, sentence: str) -> None:
    if isinstance(translator, Model):
        translator.shown_ids(sentence)  # This refuses a sentence that is too long for a map.
    else:
        check_shown("sentence", translator.profile.languages.source.units(sentence))


def _can_force(translator: Translator) -> bool:
    return isinstance(translator, RunTranslator) and translator.has_attention


def _as_viewed(translator: Translator, sentence: str, view: View) -> Translator:
    return (
        translator.require(RunTranslator, "forcing").forcing(sentence, view.forced)
        if view.forced
        else translator
    )


def _walkthrough(translator: Translator, sentence: str, view: View) -> Walkthrough | None:
    if not (isinstance(translator, RunTranslator) and view.step):
        return None
    walked = translator.walk(sentence)
    return translator.explain(walked, view.step) if view.step <= len(walked.target) else None


def _examined(translator: Translator, text: str, translation: str) -> Passage | None:
    (sentences,) = translator.split([text], None)
    if len(sentences) < 2:
        return None
    alone = translator.translate(sentences)
    return DropDetector(alone, translator.carried(text)).examine(sentences, alone, translation)


class Models:
    def __init__(self, translators: Mapping[str, Translator]) -> None:
        self._translators = {name: translator.quiet() for name, translator in translators.items()}
        attending = (name for name, translator in translators.items() if translator.has_attention)
        self._leader = next(attending, next(iter(translators)))
        profiles = [translator.profile for translator in translators.values()]
        has_languages = any(profile.languages.target.tag for profile in profiles)
        self._profile = leader_of(profiles) if has_languages else profiles[0]
        self._examples = self._profile.test_sentences().sources if self._profile.has_test else []
        self._toy, self._offers = self._profile.toy_language(), self._profile.short_sentences(_OFFERS)
        self._references = lru_cache(256)(self._toy.translations if self._toy else lambda _: [])
        self._turns = Turns()  # The models share it. A program has its own, so that it cannot block them.
        self._turns_of = {
            name: self._turns if isinstance(one, Model) else Turns() for name, one in translators.items()
        }

    def close(self) -> None:
        for turns in (self._turns, *self._turns_of.values()):
            turns.close()

    def introduction(self) -> dict[str, Any]:
        leader = self._translators[self._leader]
        vocabulary = leader.vocabulary() if isinstance(leader, RunTranslator) else []
        return {
            "languages": self._profile.languages,
            "offers": self._offers,
            "vocabulary": vocabulary,
            "can_force": any(map(_can_force, self._translators.values())),
        }

    def longer(self, sentence: str, has_left: HasLeft = _stays) -> dict[str, Any]:
        """Add a test sentence or a toy clause. The same text always grows alike, so a class sees the same."""
        return self._turns.take(partial(self._longer, clean(sentence)), has_left)

    def _longer(self, sentence: str) -> dict[str, Any]:
        rng = Random(sentence)
        if sentence and not is_wordless(sentence):
            _check_length(self._translators[self._leader], sentence)
        if not self._toy:
            return {"sentence": self._profile.languages.source.join([sentence, rng.choice(self._offers)])}
        if grown := self._toy.lengthened(sentence, rng):
            return {"sentence": grown}
        return {"sentence": self._toy.longer_than(sentence, rng), "replaced": bool(sentence)}

    def translate(
        self,
        sentences: list[str],
        system: str | None,
        decoding: Decoding,
        has_left: HasLeft = _stays,
        split: bool | None = None,
    ) -> dict[str, Any]:
        """Answer POST /translate. Each batch waits for its own turn, so other requests get in between."""
        name = self._known(system or self._leader)
        translator, languages = self._translators[name], self._translators[name].profile.languages
        lines = translator.split(sentences, split)
        sentences = [*chain(*lines)]

        def measure() -> tuple[list[int], dict[str, None]]:
            unknown = dict.fromkeys(item for sentence in sentences for item in translator.unknown(sentence))
            counts = _token_counts(translator, sentences)
            decoding.check_lengths(counts)
            return [count + 1 for count in counts], unknown

        try:
            lengths, unknown = self._turns.take(measure, has_left)
        except TooLongError as error:
            owners = [number for number, own in enumerate(lines) for _ in own]
            raise error.numbered(owners[error.index]) from None
        best: dict[int, Hypothesis] = {}
        warnings = translator.new_warnings()
        for rows in batches_by_length(lengths, _TOKENS_IN_A_TURN // decoding.beam, decoding.batch_size):
            batch = [sentences[row] for row in rows]
            ranked = self._turns_of[name].take(
                partial(translator.rank, batch, decoding, warnings=warnings), has_left
            )
            best.update((row, hypotheses[0]) for row, hypotheses in zip(rows, ranked, strict=True))
        texts = (best[row].text for row in range(len(sentences)))
        return {
            "translations": [languages.target.join(islice(texts, len(own))) for own in lines],
            "system": name,
            "unknown": list(unknown),
            "warnings": warnings.messages(),
        }

    def look(self, typed: str, views: Mapping[str, View], has_left: HasLeft = _stays) -> dict[str, Any]:
        """Translate the text with every model, and return what the page shows."""
        views = {self._known(name): view for name, view in views.items()}
        sentence, leader = clean(typed), self._translators[self._leader]
        if self._turns.take(
            lambda: leader.copies(sentence) or not _token_counts(leader, [sentence])[0], has_left
        ):
            return {"cards": [], "sentence": sentence}
        cards = [
            self._turns_of[name].take(partial(self._card, name, typed, views.get(name, View())), has_left)
            for name in self._translators
        ]
        return self._turns.take(partial(self._around, cards, sentence), has_left)

    def _around(self, cards: list[Card], sentence: str) -> dict[str, Any]:
        """Return the cards, with what the page says about the sentence itself."""
        source, leader = self._profile.languages.source, self._translators[self._leader]
        unknown = set(tokens(" ".join(leader.unknown(sentence))))
        is_outside = bool(self._toy) and cards[0].reference is None
        near = self._toy.nearest(sentence, self._examples) if self._toy and is_outside else None
        if isinstance(leader, Model) and leader.unknown_unit == "characters":
            unknown = {word for word in tokens(sentence) if unknown.intersection(word)}
        return {
            "cards": cards,
            "shared_warnings": [
                one for one in cards[0].warnings if all(one in card.warnings for card in cards)
            ],
            "unknown": marked_words(sentence, dict.fromkeys(unknown, "unknown")) if unknown else [],
            "is_outside_grammar": is_outside,
            "near": near,
            "length": source.length(sentence),
            "unit": source.unit,
        }

    def steps(
        self, typed: str, views: Mapping[str, View], has_left: HasLeft = _stays
    ) -> list[Walkthrough | None]:
        """Return the numbers of each model's pinned step."""
        views = {self._known(name): view for name, view in views.items()}

        def step(name: str) -> Walkthrough | None:
            translator, view = self._translators[name], views.get(name, View())
            return _walkthrough(_as_viewed(translator, typed, view), typed, view)

        return self._turns.take(lambda: [step(name) for name in self._translators], has_left)

    def _card(self, name: str, typed: str, view: View) -> Card:
        sentence, plain = clean(typed), self._translators[name]
        _check_length(plain, sentence)
        translator, attention = _as_viewed(plain, sentence, view), None
        if isinstance(translator, Model) and translator.has_attention:
            with suppress(UserError):  # Some pretrained models translate, but give no weights.
                attention = translator.attention_map(sentence)
        if attention:
            best = Hypothesis(attention.translation, capped=attention.capped)
        else:
            ((best,),) = translator.rank([sentence], GREEDY)
        warnings, passage = plain.new_warnings(), _examined(plain, sentence, best.text)
        attempt = plain.attempt(sentence, best)
        # A passage shows what was lost, so its length needs no warning.
        warnings.note(0, attempt._replace(expected_length=None) if passage else attempt)
        references, settings = self._references(sentence), plain.profile.settings
        return Card(
            name,
            "Transformer" if is_transformer(settings) and len(self._translators) == 1 else name,
            model_description(settings),
            best.text,
            best.text if best.text in references else next(iter(references), None),
            warnings.take(0),
            passage,
            plain.profile.languages.target.join(passage.alone) if passage else None,
            isinstance(plain, RunTranslator),
            _can_force(plain),
            attention,
            _walkthrough(translator, sentence, view),
        )

    def _known(self, name: str) -> str:
        if name not in self._translators:
            raise UserError(f'there is no system "{name[:100]}". {suggest(name[:100], self._translators)}')
        return name
