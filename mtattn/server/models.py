"""The models that the web server holds, and the answers that they give to its requests."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from random import Random
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, PositiveInt

from mtattn.errors import UserError, suggest
from mtattn.evaluation.dropped import DropDetector, Passage
from mtattn.inspection.maps import AttentionMap
from mtattn.inspection.walkthrough import Walkthrough
from mtattn.render.differences import marking
from mtattn.render.words import is_transformer, model_description
from mtattn.text.bilingual import Bilingual
from mtattn.text.lines import clean, is_wordless
from mtattn.text.sentences import split_sentences
from mtattn.text.tokenizers import TooLongError, group
from mtattn.translators.base import GREEDY, Attempt, Decoding, Hypothesis, Model, Translator, check_shown
from mtattn.translators.run import RunTranslator
from mtattn.translators.warnings import TranslationWarnings

Result = TypeVar("Result")

_OFFERS = 200
_TOKENS_IN_A_TURN = 4000  # A request's batches have this many source tokens, divided by the beam width.


class AbandonedError(Exception):
    """Raised when a web request is skipped, because its client has disconnected or the server is stopping."""


class ModelThread:
    """The one thread that runs the models. It does the work of web requests one at a time, oldest first.

    There is only one, because a user's layer may not be thread-safe, and torch keeps memory for each thread.
    """

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "models")
        self._is_closed = False

    def run(self, work: Callable[[], Result], has_left: Callable[[], bool]) -> Result:
        """Call `work` on the models' thread after all earlier work is done, and return its result.

        Raise AbandonedError instead if the server is stopping, or if `has_left()` says that the client that
        asked for the work has disconnected.
        """

        def unless_abandoned() -> Result:
            if self._is_closed or has_left():
                raise AbandonedError
            return work()

        return self._executor.submit(unless_abandoned).result()

    def close(self) -> None:
        """Cancel all work that is still waiting for this thread. Work that has begun is allowed to finish."""
        self._is_closed = True


class View(BaseModel):
    """What the user has selected on the web page for one model.

    `step` is the decoding step to explain. `forced` maps decoding steps to the source token that each must
    attend to. Steps and source tokens count from 1.
    """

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
    forced: Mapping[int, int]
    attention: AttentionMap | None
    walkthrough: Walkthrough | None


def _stays() -> bool:
    return False


def _token_counts(translator: Translator, sentences: list[str]) -> list[int]:
    """Return the number of source tokens in each sentence.

    If the translator has no tokeniser (an external program, for example), count words or characters instead.
    """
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
    """Translate the sentence, and return the tensors of the selected decoding step, with explanations.

    That step is `view.step`, or the last step if the translation is shorter. Return None if no step is
    selected, or if mtattn did not train this translator.
    """
    if not (isinstance(translator, RunTranslator) and view.step):
        return None
    walked = translator.walk(sentence)
    return translator.explain(walked, min(view.step, len(walked.target)))


def _examined(translator: Translator, typed: str, translation: str) -> Passage | None:
    """Find which sentences of the text `typed` are missing from its `translation`.

    Each sentence is translated alone, and looked for in the whole translation. A line break also ends a
    sentence. Return None if the text has fewer than two sentences.
    """
    lines, language = filter(None, map(clean, typed.splitlines())), translator.profile.languages.source
    sentences = [sentence for line in lines for sentence in split_sentences(line, language)]
    if len(sentences) < 2:
        return None
    alone = translator.translate(sentences)
    return DropDetector(alone, translator.carried(clean(typed))).examine(sentences, alone, translation)


class Models:
    def __init__(self, translators: Mapping[str, Translator]) -> None:
        self._translators = {name: translator.quiet() for name, translator in translators.items()}
        attending = (name for name, translator in translators.items() if translator.has_attention)
        self._leader = next(attending, next(iter(translators)))
        self._profile = translators[self._leader].profile
        test = self._profile.test_sentences().sources if self._profile.has_test else []
        self._examples = list(filter(None, test)) or [""]
        self._toy, self._offers = self._profile.toy_language(), self._short_sentences()
        self._references = lru_cache(256)(self._toy.translations if self._toy else lambda _: [])
        self.thread = ModelThread()

    def _short_sentences(self) -> list[str]:
        source, sentences = self._profile.languages.source, self._examples
        short = sorted(map(source.length, sentences))[len(sentences) // 8]
        return [sentence for sentence in sentences if source.length(sentence) <= short][:_OFFERS]

    def introduction(self) -> dict[str, Any]:
        """Return what the web page shows before the user types anything, such as example sentences."""
        leader = self._translators[self._leader]
        vocabulary = leader.vocabulary() if isinstance(leader, RunTranslator) else []
        return {
            "languages": self._profile.languages,
            "offers": self._offers,
            "vocabulary": vocabulary,
            "can_force": any(map(_can_force, self._translators.values())),
        }

    def longer(self, sentence: str, has_left: Callable[[], bool] = _stays) -> dict[str, Any]:
        """Return {"sentence": ...} with a longer source text, for the web page to translate next.

        A test sentence, or a clause of the toy grammar, is added. If the grammar cannot extend the sentence,
        a new one replaces it. The same input always gives the same result, so students see what their teacher
        sees.
        """
        return self.thread.run(partial(self._longer, clean(sentence)), has_left)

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
        has_left: Callable[[], bool] = _stays,
        split: bool | None = None,
    ) -> dict[str, Any]:
        """Translate one web request's sentences with the model named `system`, or with the default model.

        Return the translations, the model's name, the unknown words or characters, and any warnings. Each
        batch is queued separately, so that other requests can be answered between the batches.
        """
        name = self._known(system or self._leader)
        translator, languages = self._translators[name], self._translators[name].profile.languages
        split = translator.profile.has_sentences if split is None else split
        lines = [
            split_sentences(line, languages.source) if split else [line] for line in map(clean, sentences)
        ]
        sentences = [*chain(*lines)]

        def measure() -> tuple[list[int], dict[str, None]]:
            unknown = dict.fromkeys(item for sentence in sentences for item in translator.unknown(sentence))
            return [count + 1 for count in _token_counts(translator, sentences)], unknown

        try:
            lengths, unknown = self.thread.run(measure, has_left)
        except TooLongError as error:
            owners = [number for number, own in enumerate(lines) for _ in own]
            raise TooLongError(owners[error.index], error.tokens, error.limit) from None
        order = sorted(range(len(sentences)), key=lengths.__getitem__)
        best: dict[int, Hypothesis] = {}
        warnings = TranslationWarnings(translator.profile)
        for rows in group(order, lengths, _TOKENS_IN_A_TURN // decoding.beam, decoding.batch_size):
            batch = [sentences[row] for row in rows]
            ranked = self.thread.run(partial(translator.rank, batch, decoding, warnings=warnings), has_left)
            best.update((row, hypotheses[0]) for row, hypotheses in zip(rows, ranked, strict=True))
        texts = (best[row].text for row in range(len(sentences)))
        return {
            "translations": [languages.target.join(islice(texts, len(own))) for own in lines],
            "system": name,
            "unknown": list(unknown),
            "warnings": warnings.messages(),
        }

    def look(
        self, typed: str, views: Mapping[str, View], has_left: Callable[[], bool] = _stays
    ) -> dict[str, Any]:
        """Translate the `typed` text with every model, and return the data that the web page shows.

        Its "cards" list has one item for each model, with the translation, attention weights and warnings.
        The list is empty if the text has nothing to translate. `views` holds the user's selections for each
        model.
        """
        views = {self._known(name): view for name, view in views.items()}
        return self.thread.run(partial(self._look, typed, views), has_left)

    def _look(self, typed: str, views: Mapping[str, View]) -> dict[str, Any]:
        sentence, source, leader = (
            clean(typed),
            self._profile.languages.source,
            self._translators[self._leader],
        )
        if leader.copies(sentence) or not _token_counts(leader, [sentence])[0]:
            return {"cards": [], "sentence": sentence}
        cards = [self._card(name, typed, views.get(name, View())) for name in self._translators]
        unknown = dict.fromkeys(leader.unknown(sentence), "unknown")
        is_outside = bool(self._toy) and cards[0].reference is None
        near = self._toy.nearest(sentence, self._examples) if self._toy and is_outside else None
        are_words = isinstance(leader, Model) and leader.unknown_unit == "words"
        return {
            "cards": cards,
            "shared_warnings": [
                one for one in cards[0].warnings if all(one in card.warnings for card in cards)
            ],
            "unknown": marking(sentence, unknown, are_words) if unknown else [],
            "is_outside_grammar": is_outside,
            "near": near,
            "length": source.length(sentence),
            "unit": source.unit,
        }

    def steps(
        self, typed: str, views: Mapping[str, View], has_left: Callable[[], bool] = _stays
    ) -> list[dict[str, Any]]:
        """Translate the `typed` text, and return each model's tensors at one decoding step, with
        explanations.

        `views` says which step the user has selected on the web page for each model. `has_left` tells whether
        the user has closed the connection, in which case the work is skipped.
        """
        views = {self._known(name): view for name, view in views.items()}

        def step(name: str) -> dict[str, Any]:
            translator, view = self._translators[name], views.get(name, View())
            walkthrough = _walkthrough(_as_viewed(translator, typed, view), typed, view)
            return {"walkthrough": walkthrough, "can_force": _can_force(translator), "forced": view.forced}

        return self.thread.run(lambda: [step(name) for name in self._translators], has_left)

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
        warnings, passage = TranslationWarnings(plain.profile), _examined(plain, typed, best.text)
        # `passage` shows any dropped sentence, so the translation's length need not be checked too.
        warnings.note(
            0,
            Attempt(sentence, best)
            if passage and not isinstance(plain, RunTranslator)
            else plain.attempt(sentence, best),
        )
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
            view.forced,
            attention,
            _walkthrough(translator, sentence, view),
        )

    def _known(self, name: str) -> str:
        if name not in self._translators:
            raise UserError(f'there is no system "{name[:100]}". {suggest(name[:100], self._translators)}')
        return name
