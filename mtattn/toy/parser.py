"""Find out how a grammar writes a given sentence, and so what its translation is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mtattn.text.languages import CJK
from mtattn.toy.grammar import START, Grammar, Rule
from mtattn.toy.sampler import Piece, Sentence, fill

_MOST_READINGS = 8  # of one stretch as one symbol, so that an ambiguous grammar cannot take for ever


@dataclass(frozen=True)
class Derivation:
    source: tuple[Piece, ...]
    target: tuple[Piece, ...]
    ending: tuple[tuple[str, Rule], ...] = field(compare=False)  # each symbol that ends where this one does

    @property
    def sentence(self) -> Sentence:
        return Sentence.of(self.source, self.target)


Readings = dict[int, list[Derivation]]  # by where they end


def parse(grammar: Grammar, text: str) -> list[Derivation]:
    """Case and punctuation count only to choose between readings, since a toy model ignores them."""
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
    """Tries each rule from the top down, and remembers what each symbol gives at each place.

    It reads letters and not words, since a rule may write a stem or an ending.
    """

    def __init__(self, grammar: Grammar, letters: str) -> None:
        self._rules, self._letters = grammar.rules, letters
        self._known: dict[tuple[str, int], Readings] = {}
        self._last_round: dict[tuple[str, int], Readings] = {}
        self._open: set[tuple[str, int]] = set()
        self._is_left_recursive = False

    def parse(self) -> list[Derivation]:
        """A rule that starts with its own symbol gets one level deeper in each round."""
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
        """Each way to read the rule's source from there: where it ends, and the children's readings."""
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
