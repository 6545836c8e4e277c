"""Draw the training, dev and test parts of a toy language."""

from random import Random

from mtattn.config.shipped import shipped
from mtattn.errors import UserError, suggest
from mtattn.text.languages import Languages
from mtattn.text.pairs import Corpus, Pair, checksum
from mtattn.toy.grammar import read_grammar
from mtattn.toy.sampler import Sampler, Sentence

# Like real text, training is mostly short. With lengths drawn evenly, a model without attention fails on
# short sentences too, and its failing on long ones would prove nothing.
SHORT, SHORT_SHARE = 12, 0.7
LONGEST_TRAINED, LONGEST_TESTED = 50, 70
BUCKET_WIDTH = 10
TEST_BUCKET_SIZE, DEV_BUCKET_SIZE = 200, 100
_MOST_DRAWS = 1000


class ToyLanguage:
    def __init__(self, name: str, seed: int) -> None:
        grammars = shipped("data")
        if name not in grammars:
            raise UserError(f'data.toy is "{name}". {suggest(name, grammars)}')
        grammar = read_grammar(grammars[name])
        self.languages = Languages.named(grammar.source_lang, grammar.target_lang)
        self._sampler = Sampler(grammar, LONGEST_TESTED)
        self._path, self._seed = grammar.path, seed

    def test_sentences(self) -> list[Sentence]:
        return self._fill_buckets("test", LONGEST_TESTED, TEST_BUCKET_SIZE, taken=set())

    def corpus(self, training_pairs: int) -> Corpus:
        test = self.test_sentences()
        taken = {sentence.source for sentence in test}
        dev = self._fill_buckets("dev", LONGEST_TRAINED, DEV_BUCKET_SIZE, taken)
        rng = Random(f"{self._seed} train")
        short, long = self._lengths(1, SHORT), self._lengths(SHORT + 1, LONGEST_TRAINED)
        train = [_pair(self._draw_new(short, rng, taken, long)) for _ in range(training_pairs)]
        return Corpus(
            self.languages, train, [*map(_pair, dev)], [*map(_pair, test)], {"train": checksum(train)}
        )

    def _fill_buckets(self, part: str, longest: int, size: int, taken: set[str]) -> list[Sentence]:
        """`size` new sentences for each bucket, which are added to `taken`. The buckets take turns."""
        rng = Random(f"{self._seed} {part}")
        buckets = [self._lengths(low + 1, low + BUCKET_WIDTH) for low in range(0, longest, BUCKET_WIDTH)]
        sentences = []
        for lengths in buckets * size:
            sentences.append(self._draw_new(lengths, rng, taken))
            taken.add(sentences[-1].source)
        return sentences

    def _draw_new(
        self, usual: list[int], rng: Random, taken: set[str], rare: list[int] | None = None
    ) -> Sentence:
        """A sentence that is not taken, of one of the usual lengths or, less often, of the rare ones."""
        for _ in range(_MOST_DRAWS):
            length = rng.choice(rare if rare and rng.random() >= SHORT_SHARE else usual)
            if (sentence := self._sampler.draw(length, rng)).source not in taken:
                return sentence
        raise UserError(f"{self._path} has too few sentences of {usual[0]} to {usual[-1]} words. Add words.")

    def _lengths(self, low: int, high: int) -> list[int]:
        if lengths := [length for length in self._sampler.lengths if low <= length <= high]:
            return lengths
        raise UserError(f"{self._path} has no sentence of {low} to {high} words. Add rules that write some.")


def _pair(sentence: Sentence) -> Pair:
    return Pair(sentence.source, sentence.target)
