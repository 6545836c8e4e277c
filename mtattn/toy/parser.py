"""Parse a sentence with a grammar: to find its translation, to make it longer, or to correct it.

A "reading", or Derivation, is one way in which the grammar's rules can produce a phrase.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from rapidfuzz import fuzz

from mtattn.text.languages import CJK
from mtattn.toy.grammar import START, Grammar, Rule
from mtattn.toy.sampler import Piece, Sampler, Sentence, fill

_MOST_READINGS = 8  # Only this many readings of one phrase are kept, so that an ambiguous grammar stays fast.
_TRIES = 4
_LONGEST_PART = 12  # words
_MOST_WORDS_PARSED = 3000  # in the search for a similar sentence


@dataclass(frozen=True)
class Derivation:
    source: tuple[Piece, ...]
    target: tuple[Piece, ...]
    # The symbol and rule of this phrase, and of each phrase inside it that ends at the same word.
    ending: tuple[tuple[str, Rule], ...] = field(compare=False)

    @property
    def sentence(self) -> Sentence:
        return Sentence.of(self.source, self.target)


Readings = dict[int, list[Derivation]]  # by the position in the text where they end


def parse(grammar: Grammar, text: str) -> list[Derivation]:
    """Return each way in which the grammar can produce the text, in its exact spelling if possible."""
    words = words_of(text)
    try:
        found = _Parser(grammar, "".join(words)).parse()
    except RecursionError:
        return []
    readings = [reading for reading in found if words_of(reading.sentence.source) == words]
    return [reading for reading in readings if reading.sentence.source == text] or readings


def words_of(text: str) -> list[str]:
    return re.findall(rf"[{CJK}]|[^\W_{CJK}]+", text.lower())


class _Parser:
    """A top-down parser with a cache. It matches letters, since a rule may write only a part of a word."""

    def __init__(self, grammar: Grammar, letters: str) -> None:
        self._rules, self._letters = grammar.rules, letters
        self._known: dict[tuple[str, int], Readings] = {}
        self._last_round: dict[tuple[str, int], Readings] = {}
        self._open: set[tuple[str, int]] = set()
        self._is_left_recursive = False

    def parse(self) -> list[Derivation]:
        """Parse the whole text. For left-recursive rules, each pass allows one more level of nesting."""
        for _ in range(len(self._letters) + 1):
            readings = self._read(START, 0)
            if not self._is_left_recursive or self._known == self._last_round:
                break
            self._known, self._last_round = {}, self._known
        return readings.get(len(self._letters), [])

    def _read(self, symbol: str, start: int) -> Readings:
        key = symbol, start
        if key in self._open:
            self._is_left_recursive = True
            return self._last_round.get(key, {})
        if key not in self._known:
            self._open.add(key)
            readings: Readings = {}
            for rule in self._rules[symbol]:
                for end, children in self._match(rule, start):
                    own = readings.setdefault(end, [])
                    if len(own) < _MOST_READINGS and (new := _derivation(symbol, rule, children)) not in own:
                        own.append(new)
            self._open.remove(key)
            self._known[key] = readings
        return self._known[key]

    def _match(self, rule: Rule, start: int) -> list[tuple[int, list[Derivation]]]:
        """Find each way in which a grammar rule matches the text being parsed, from the position `start`."""
        ways: list[tuple[int, list[Derivation]]] = [(start, [])]
        for step in rule.reading_order:
            if isinstance(step, int):
                ways = list(self._extended(ways, rule.children[step]))
            else:
                ways = [(at + len(step), own) for at, own in ways if self._letters.startswith(step, at)]
            if not ways:
                break
        return ways

    def _extended(
        self, ways: list[tuple[int, list[Derivation]]], symbol: str
    ) -> Iterator[tuple[int, list[Derivation]]]:
        for at, children in ways:
            for end, readings in self._read(symbol, at).items():
                yield from ((end, [*children, reading]) for reading in readings)


def _derivation(symbol: str, rule: Rule, children: list[Derivation]) -> Derivation:
    source = fill(rule.source, [child.source for child in children], 0)
    target = fill(rule.target, [child.target for child in children], 0)
    with_words = [child for child in children if any(text.isalnum() for text, _ in child.source)]
    ends_in_a_child = with_words and isinstance(rule.reading_order[-1], int)
    inner = with_words[-1].ending if ends_in_a_child else ()
    return Derivation(tuple(source), tuple(target), ((symbol, rule), *inner))


def continued(grammar: Grammar, sampler: Sampler, source: str, rng: Random) -> str | None:
    """Extend the sentence, by replacing its last rule with a longer one that starts in the same way."""
    options, odds = [], []
    for reading in parse(grammar, source)[:1]:
        for symbol, rule in reading.ending:
            done = _spelt_out(rule)
            for other in grammar.rules[symbol]:
                if len(other.reading_order) > len(done) and _spelt_out(other)[: len(done)] == done:
                    options.append((other, len(done)))
                    odds.append(other.weight / rule.weight)
    chosen = rng.choices(options, odds, k=_TRIES) if options else []
    endings = [_rest_of(rule, steps_done, sampler, rng) for rule, steps_done in chosen]
    used = set(source.lower().split())

    def share_repeated(ending: str) -> float:
        """Training sentences seldom repeat a word, so a low share is better."""
        return sum(word in used for word in ending.split()) / len(ending.split())

    for ending in sorted(filter(None, endings), key=share_repeated):
        if readings := parse(grammar, f"{source} {ending}"):
            return readings[0].sentence.source
    return None


def nearest(grammar: Grammar, source: str, examples: Sequence[str]) -> str:
    """Return a sentence of the grammar that differs by one change, or else the most similar example."""
    words, known = words_of(source), Counter(word for example in examples for word in words_of(example))
    vocabulary = [word for word, _ in known.most_common()]
    unknown = [place for place, word in enumerate(words) if word not in known]
    changes = [  # each is (a similarity score, the position of the change, the new words from there on)
        (fuzz.ratio(words[place], new), place, [new, *words[place + 1 :]])
        for place in unknown[:1] or range(len(words))
        for new in vocabulary
    ]
    changes += [(55, place, words[place + 1 :]) for place in range(len(words))]
    changes += [(50, place, []) for place in reversed(range(1, len(words)))]
    changes.sort(key=lambda change: -change[0])
    for _, place, rest in changes[: _MOST_WORDS_PARSED // max(len(words), 10)]:
        if readings := parse(grammar, " ".join(words[:place] + rest)):
            return readings[0].sentence.source
    return max(examples, key=lambda example: fuzz.ratio(words_of(example), words))


def _rest_of(rule: Rule, steps_done: int, sampler: Sampler, rng: Random) -> str:
    words = []
    for step in rule.reading_order[steps_done:]:
        if isinstance(step, str):
            words.append(step)
        elif any(odds := sampler.probabilities(rule.children[step])[: _LONGEST_PART + 1].tolist()):
            (length,) = rng.choices(range(len(odds)), odds)
            words.append(sampler.draw(length, rng, rule.children[step]).source.lower())
    return " ".join(words).strip()


def _spelt_out(rule: Rule) -> list[str]:
    return [f"<{rule.children[step]}>" if isinstance(step, int) else step for step in rule.reading_order]
