"""Generate the training, dev and test sentences of a toy language from its grammar."""

import logging
from collections.abc import Sequence
from pathlib import Path
from random import Random

from mtattn.errors import UserError, listing, suggest
from mtattn.files import shipped
from mtattn.text.languages import Languages
from mtattn.text.pairs import Corpus, Pair, checksum
from mtattn.toy.grammar import read_grammar
from mtattn.toy.parser import continued, nearest, parse
from mtattn.toy.sampler import Sampler, Sentence

log = logging.getLogger(__name__)

# As in real text, most training sentences are short. If all lengths were equally common, a model without
# attention would fail on short sentences too, and its failure on long ones would prove nothing.
SHORT, SHORT_SHARE = 12, 0.7
LONGEST_TRAINED, LONGEST_TESTED = 50, 70
BUCKET_WIDTH = 10
TEST_BUCKET_SIZE, DEV_BUCKET_SIZE, LONG_BUCKET_SIZE = 200, 100, 30
_MOST_DRAWS = 1000


class ToyLanguage:
    def __init__(self, name: str | Path, seed: int, long_lengths: Sequence[int] = ()) -> None:
        """Load the grammar from which the toy language's sentence pairs are generated."""
        grammars = shipped("data")
        if isinstance(name, str) and name not in grammars:
            raise UserError(f'data.toy is "{name}". {suggest(name, grammars)} Or name a .yaml file.')
        grammar = read_grammar(grammars[name] if isinstance(name, str) else name)
        # Saved runs generate their sentences again from a built-in grammar, so _fill_buckets must not change.
        self._hold_out = self._fill_buckets if isinstance(name, str) else self._share_buckets
        self.languages = Languages.named(grammar.source_lang, grammar.target_lang)
        self._sampler = Sampler(grammar, LONGEST_TESTED)
        self._grammar, self._path, self._seed = grammar, grammar.path, seed
        self._long_lengths = sorted({*long_lengths})

    def test_sentences(self) -> list[Sentence]:
        return self._hold_out("test", LONGEST_TESTED, TEST_BUCKET_SIZE, taken=set()) + self._long_sentences()

    def translations(self, source: str) -> list[str]:
        """Return every translation of the sentence `source` that the toy language's grammar allows."""
        return list(dict.fromkeys(reading.sentence.target for reading in parse(self._grammar, source)))

    def nearest(self, source: str, examples: Sequence[str]) -> str:
        """Return a sentence that is similar to `source`, and that the toy language's grammar can produce."""
        return nearest(self._grammar, source, examples)

    def lengthened(self, source: str, rng: Random) -> str | None:
        """Return the sentence `source` with more words at its end, or None if the grammar offers none."""
        return continued(self._grammar, self._sampler, source, rng)

    def longer_than(self, source: str, rng: Random) -> str:
        """Generate a new random sentence that has 1 to 10 words more than `source`."""
        length = self.languages.source.length(source)
        lengths = self._lengths(length + 1, length + BUCKET_WIDTH) or self._sampler.lengths[-1:]
        return self._sampler.draw(rng.choice(lengths), rng).source

    def _long_sentences(self) -> list[Sentence]:
        if not self._long_lengths:
            return []
        sampler, sentences = Sampler(self._grammar, self._long_lengths[-1]), []
        for length in self._long_lengths:
            if length not in sampler.lengths:
                raise UserError(f"{self._path} has no sentence of {length} words. Change data.toy_lengths.")
            rng = Random(f"{self._seed} test {length}")
            sentences += [sampler.draw(length, rng) for _ in range(LONG_BUCKET_SIZE)]
        return sentences

    def corpus(self, training_pairs: int) -> Corpus:
        if unused := [f"<{symbol}>" for symbol in self._sampler.unused[:5]]:
            log.warning(f"{self._path}: no sentence uses {listing(unused)}. Correct the name, or add a rule")
        test = self.test_sentences()
        taken = {sentence.source for sentence in test}
        dev = self._hold_out("dev", LONGEST_TRAINED, DEV_BUCKET_SIZE, taken)
        rng = Random(f"{self._seed} train")
        short, long = self._lengths(1, SHORT), self._lengths(SHORT + 1, LONGEST_TRAINED)
        if not (dev and test):
            raise UserError(
                f"{self._path} has too few sentences of up to {LONGEST_TRAINED} words to hold some out for "
                "dev and test. Add words or rules."
            )
        train = [_pair(self._draw_new(short or long, rng, taken, long)) for _ in range(training_pairs)]
        return Corpus(
            self.languages, train, [*map(_pair, dev)], [*map(_pair, test)], {"train": checksum(train)}
        )

    def _fill_buckets(self, part: str, longest: int, size: int, taken: set[str]) -> list[Sentence]:
        """Draw `size` new sentences for each range of ten lengths, and add their sources to `taken`."""
        rng = Random(f"{self._seed} {part}")
        buckets = [self._lengths(low + 1, low + BUCKET_WIDTH) for low in range(0, longest, BUCKET_WIDTH)]
        sentences = []
        for lengths in buckets * size:
            sentences.append(self._draw_new(lengths, rng, taken))
            taken.add(sentences[-1].source)
        return sentences

    def _share_buckets(self, part: str, longest: int, size: int, taken: set[str]) -> list[Sentence]:
        """Do the same for a user's grammar. Where it has few sentences, most are left for training."""
        rng, sentences = Random(f"{self._seed} {part}"), []
        for low in range(0, longest, BUCKET_WIDTH):
            lengths = self._lengths(low + 1, low + BUCKET_WIDTH)
            drawn = (self._sampler.draw(rng.choice(lengths), rng) for _ in range(2 * size if lengths else 0))
            new = [*{each.source: each for each in drawn if each.source not in taken}.values()]
            sentences += new[: size if len(new) > 1.5 * size else len(new) // 5]
        taken.update(sentence.source for sentence in sentences)
        return rng.sample(sentences, len(sentences))

    def _draw_new(
        self, usual: list[int], rng: Random, taken: set[str], rare: list[int] | None = None
    ) -> Sentence:
        """Generate a random sentence pair whose source text is not in `taken`."""
        for _ in range(_MOST_DRAWS):
            length = rng.choice(rare if rare and rng.random() >= SHORT_SHARE else usual)
            if (sentence := self._sampler.draw(length, rng)).source not in taken:
                return sentence
        raise UserError(f"{self._path} has too few sentences of {usual[0]} to {usual[-1]} words. Add words.")

    def _lengths(self, low: int, high: int) -> list[int]:
        return [length for length in self._sampler.lengths if low <= length <= high]


def _pair(sentence: Sentence) -> Pair:
    return Pair(sentence.source, sentence.target)
