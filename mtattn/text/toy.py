"""Draw the training, dev and test parts of a toy language."""

import itertools
from collections.abc import Iterator
from random import Random

from mtattn.errors import UserError, suggest
from mtattn.shipped import shipped
from mtattn.text.corpus import Corpus, Pair
from mtattn.text.grammar import read_grammar
from mtattn.text.languages import Languages
from mtattn.text.sampler import Sampler, Sentence

# Like real text, training is mostly short. With lengths drawn evenly, a model without attention fails on
# short sentences too, and its failing on long ones would prove nothing.
SHORT, SHORT_SHARE = 12, 0.7
LONGEST_TRAINED, LONGEST_TESTED = 50, 70
BUCKET_WIDTH = 10
TEST_BUCKET_SIZE, DEV_BUCKET_SIZE = 200, 100


class ToyLanguage:
    def __init__(self, name: str, seed: int) -> None:
        grammars = shipped("data")
        if name not in grammars:
            raise UserError(f'data.toy is "{name}". {suggest(name, grammars)}')
        grammar = read_grammar(grammars[name])
        self.languages = Languages.named(grammar.source_lang, grammar.target_lang)
        self._sampler = Sampler(grammar, LONGEST_TESTED)
        self._seed = seed

    def test_sentences(self) -> list[Sentence]:
        return self._fill_buckets("test", LONGEST_TESTED, TEST_BUCKET_SIZE, taken=set())

    def corpus(self, training_pairs: int) -> Corpus:
        test = self.test_sentences()
        taken = {sentence.source for sentence in test}
        dev = self._fill_buckets("dev", LONGEST_TRAINED, DEV_BUCKET_SIZE, taken)
        unseen = (pair for pair in self._training_pairs() if pair.source not in taken)
        train = list(itertools.islice(unseen, training_pairs))
        return Corpus(self.languages, train, [*map(_pair, dev)], [*map(_pair, test)])

    def _fill_buckets(self, part: str, longest: int, size: int, taken: set[str]) -> list[Sentence]:
        """`size` new sentences for each bucket, which are added to `taken`. The buckets take turns."""
        rng = Random(f"{self._seed} {part}")
        buckets = [self._lengths(low + 1, low + BUCKET_WIDTH) for low in range(0, longest, BUCKET_WIDTH)]
        sentences = []
        for lengths in buckets * size:
            while (sentence := self._sampler.draw(rng.choice(lengths), rng)).source in taken:
                pass
            taken.add(sentence.source)
            sentences.append(sentence)
        return sentences

    def _training_pairs(self) -> Iterator[Pair]:
        rng = Random(f"{self._seed} train")
        short, long = self._lengths(1, SHORT), self._lengths(SHORT + 1, LONGEST_TRAINED)
        while True:
            yield _pair(self._sampler.draw(rng.choice(short if rng.random() < SHORT_SHARE else long), rng))

    def _lengths(self, low: int, high: int) -> list[int]:
        return [length for length in self._sampler.lengths if low <= length <= high]


def _pair(sentence: Sentence) -> Pair:
    return Pair(sentence.source, sentence.target)
