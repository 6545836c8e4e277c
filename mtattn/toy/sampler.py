"""Draw sentences of an exact length from a grammar, with their translation and word alignment.

Drawing freely and waiting for a sentence of 70 words would take too long. So we first work out the
probability that each symbol yields each length, and then draw every rule given the length that it must fill.
"""

import itertools
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from random import Random

import numpy as np
from numpy.typing import NDArray

from mtattn.errors import UserError
from mtattn.text.languages import remove_cjk_spaces
from mtattn.toy.grammar import SPACE, START, Grammar, Side

Probabilities = NDArray[np.float64]  # by number of source words
Piece = tuple[str, int]  # some text, and the number of the rule application that wrote it
Word = tuple[str, int | None]  # the same for a whole word. Punctuation has None
_REDRAWS = 3  # how often a word that the sentence has used already is drawn again
MAX_DEPTH, MAX_APPLICATIONS = 300, 10_000  # limits on the rules that write one sentence


@dataclass(frozen=True)
class Sentence:
    source_words: list[Word]
    target_words: list[Word]

    @classmethod
    def of(cls, source: Sequence[Piece], target: Sequence[Piece]) -> "Sentence":
        return cls(_words(source), _words(target))

    @cached_property
    def source(self) -> str:
        return _spell(self.source_words)

    @cached_property
    def target(self) -> str:
        return _spell(self.target_words)

    @property
    def lengths(self) -> tuple[int, int]:
        """Count the words of the source and of the target, without punctuation."""
        source, target = (
            sum(map(len, _places(side).values())) for side in (self.source_words, self.target_words)
        )
        return source, target

    @property
    def alignment(self) -> set[tuple[int, int]]:
        """Return the pairs (i, j) where source word i is translated by target word j.

        Punctuation is not counted.

        Words that one rule wrote are partners: in order if both sides have as many, else each with each.
        """
        sources, targets = _places(self.source_words), _places(self.target_words)
        links: set[tuple[int, int]] = set()
        for writer, left in sources.items():
            right = targets.get(writer, [])
            links.update(
                zip(left, right, strict=True) if len(left) == len(right) else itertools.product(left, right)
            )
        return links


class Sampler:
    def __init__(self, grammar: Grammar, longest: int) -> None:
        self._path, self._rules = grammar.path, grammar.rules
        self._size = longest + 1
        self._probabilities = {symbol: np.zeros(self._size) for symbol in self._reachable()}
        self._settle_probabilities()
        self._settled_rules, self._settled_together = cache(self._rule_probabilities), cache(self._together)
        self._rule_odds = cache(self._count_rule_odds)
        self._split_odds = cache(self._count_split_odds)

    @property
    def lengths(self) -> list[int]:
        """List the numbers of source words that a sentence can have."""
        return [length for length, probability in enumerate(self._probabilities[START]) if probability]

    @property
    def unused(self) -> list[str]:
        """List the symbols that no sentence can reach.

        An unused form of a word or symbol that is otherwise in use does not count.
        """

        def names(symbol: str) -> set[str]:
            return {rule.entry or symbol.partition(".")[0] for rule in self._rules[symbol]}

        used = set().union(*map(names, self._probabilities))
        return [symbol for symbol in self._rules if names(symbol) - used]

    def probabilities(self, symbol: str) -> Probabilities:
        return self._probabilities[symbol]

    def draw(self, length: int, rng: Random, start: str = START) -> Sentence:
        writers = itertools.count()
        used: set[str] = set()

        def expand(symbol: str, length: int, depth: int) -> tuple[list[Piece], list[Piece]]:
            self._check_depth(symbol, depth)
            odds = self._rule_odds(symbol, length)
            for _ in range(1 + _REDRAWS):
                rule = self._rules[symbol][_pick(odds, rng)]
                if rule.entry not in used:
                    break
            if rule.entry:
                used.add(rule.entry)
            sources, targets = [], []
            length -= rule.source_words
            for index, child in enumerate(rule.children):
                rest = rule.children[index:]
                share = _pick(self._split_odds(rest, length), rng) if len(rest) > 1 else length
                source, target = expand(child, share, depth + 1)
                sources.append(source)
                targets.append(target)
                length -= share
            if (writer := next(writers)) > MAX_APPLICATIONS:
                raise UserError(
                    f"{self._path}: a sentence goes over the limit of {MAX_APPLICATIONS:,} rules, at "
                    f"<{symbol}>. Use fewer rules that write no word."
                )
            return fill(rule.source, sources, writer), fill(rule.target, targets, writer)

        return Sentence.of(*expand(start, length, 0))

    def _check_depth(self, symbol: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise UserError(
                f"{self._path}: rules nest over the limit of {MAX_DEPTH} deep, at <{symbol}>. "
                "Make each rule that leads back to itself write a word."
            )

    def _reachable(self) -> list[str]:
        """List the symbols that a sentence can use, with children before their parents where recursion
        allows.
        """
        seen, order = set(), []

        def visit(symbol: str, depth: int) -> None:
            if symbol not in self._rules:
                raise UserError(f"{self._path}: <{symbol}> has no rule. Add one, or correct its name.")
            if symbol not in seen:
                self._check_depth(symbol, depth)
                seen.add(symbol)
                for rule in self._rules[symbol]:
                    for child in rule.children:
                        visit(child, depth + 1)
                order.append(symbol)

        visit(START, 0)
        return order

    def _settle_probabilities(self) -> None:
        """Work out the probability that each symbol yields each length.

        Each round allows one more level of recursion.
        """
        stale = set(self._probabilities)
        parents = defaultdict(set)
        for symbol in self._probabilities:
            for child in {child for rule in self._rules[symbol] for child in rule.children}:
                parents[child].add(symbol)
        for _ in range(self._size):
            for symbol in filter(stale.__contains__, self._probabilities):
                stale.remove(symbol)
                probabilities = self._rule_probabilities(symbol).sum(0)
                if not np.array_equal(probabilities, self._probabilities[symbol]):
                    self._probabilities[symbol] = probabilities
                    stale |= parents[symbol]

    def _rule_probabilities(self, symbol: str) -> Probabilities:
        """For each rule of the symbol, return the probability that it is chosen and yields each length."""
        rules = self._rules[symbol]
        total = sum(rule.weight for rule in rules)
        return np.array([self._together(r.children, r.source_words) * r.weight / total for r in rules])

    def _together(self, symbols: tuple[str, ...], words: int = 0) -> Probabilities:
        """Return the probability of each total length for these symbols and `words` more words.

        Lengths add up, so their probabilities convolve.
        """
        probabilities = (np.arange(words + 1) == words).astype(float)
        for symbol in symbols:
            own = self._probabilities[symbol]
            probabilities = np.convolve(probabilities, own[: own.nonzero()[0].max(initial=0) + 1])[
                : self._size
            ]
        return np.concatenate([probabilities, np.zeros(self._size)])[: self._size]

    def _count_rule_odds(self, symbol: str, length: int) -> list[float]:
        return self._settled_rules(symbol)[:, length].cumsum().tolist()

    def _count_split_odds(self, symbols: tuple[str, ...], length: int) -> list[float]:
        """Return the cumulative odds that the first symbol takes 0, 1, 2... of the words, while the others
        take the rest.
        """
        first, others = self._probabilities[symbols[0]], self._settled_together(symbols[1:])
        return (first[: length + 1] * others[length::-1]).cumsum().tolist()


def _pick(cumulative_odds: list[float], rng: Random) -> int:
    return bisect(cumulative_odds, rng.random() * cumulative_odds[-1])


def fill(side: Side, children: Sequence[Sequence[Piece]], writer: int) -> list[Piece]:
    pieces: list[Piece] = []
    for piece in side:
        if isinstance(piece, int):
            pieces += children[piece]
        else:
            pieces.append((piece, writer))
    return pieces


def _words(pieces: Sequence[Piece]) -> list[Word]:
    """Join each stem to its ending. Of two punctuation marks in a row, keep the second."""
    words: list[Word] = []
    inside_word = False
    for text, writer in pieces:
        if text.isalnum():
            stem, owner = words.pop() if inside_word else ("", writer)
            words.append((stem + text, owner))
        elif text != SPACE:
            if words and words[-1][1] is None:
                words.pop()
            words.append((text, None))
        inside_word = text.isalnum()
    return words


def _spell(words: list[Word]) -> str:
    text = "".join(word if writer is None else SPACE + word for word, writer in words).strip()
    text = remove_cjk_spaces(text)
    return text[:1].upper() + text[1:]


def _places(words: list[Word]) -> dict[int, list[int]]:
    """Return the positions of the words that each use of a rule wrote. Punctuation is not counted."""
    places = defaultdict(list)
    for place, writer in enumerate(writer for _, writer in words if writer is not None):
        places[writer].append(place)
    return places
