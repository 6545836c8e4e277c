"""The test set: its inputs and references, their buckets of lengths, and its metric.

A bucket's edge is its greatest length. In a joined test, an input's size is its number of test lines.
"""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean, median

import numpy as np

from mtattn.config.schema import METRICS, AlignedFiles, choose, column_pair, describe
from mtattn.corpus.reading import ReadOptions, read_parts, read_sentences, read_translations
from mtattn.errors import UserError, counted, shortened
from mtattn.evaluation.metrics import Bleu, Metric, Tally, metric_named
from mtattn.text.languages import UNSPACED, Languages
from mtattn.text.lines import Encoding
from mtattn.text.pairs import HeldOut, Pair, divisible, kept_pairs, sample
from mtattn.text.sentences import split_sentences
from mtattn.toy.language import BUCKET_WIDTH, LONGEST_TESTED
from mtattn.translators.base import Profile

log = logging.getLogger(__name__)

JOINED = "sentences joined"  # the unit of length in a joined test
_TOKENIZERS = ("13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab")  # those that download nothing
_MOST_BUCKETS = 7
_WELL_FILLED = 30
_FAR_LONGER = 3  # An input of this many times the median length counts as far longer.


@dataclass(frozen=True)
class TestFiles:
    source: Path | None = None
    references: Sequence[Path] = ()
    table: Path | None = None
    columns: str | None = None
    encoding: Encoding = field(default_factory=Encoding)

    def __post_init__(self) -> None:
        if self.references and not self.source:
            raise UserError("--reference needs the sentences that it translates. Add --source.")
        if self.source and self.table:
            raise UserError("--source cannot be used with --pairs, which holds the sources. Leave one out.")
        if self.columns and not self.table:
            raise UserError("--columns names the columns of a table. Give that table with --pairs.")

    @property
    def entry(self) -> Path | AlignedFiles | None:
        if self.source and self.references:
            return AlignedFiles(source=self.source, target=self.references[0])
        return self.source or self.table

    @property
    def paths(self) -> list[Path]:
        return [*filter(None, [self.source, self.table, *self.references])]

    @property
    def name(self) -> str:
        return describe(self.entry) if self.entry else "the test pairs"

    def pairs(self, languages: Languages) -> list[Pair] | None:
        """Read the sources with their first references, or return None if there is no file."""
        if self.entry is None:
            return None
        if self.source and not self.references:
            return [Pair(source, "") for source in read_sentences(self.source, self.encoding)]
        try:
            options = ReadOptions(self.encoding, column_pair(self.columns) if self.columns else None)
        except ValueError as error:
            raise UserError(f'--columns is "{self.columns}". {error}') from None
        return kept_pairs(read_parts({"test": self.entry}, languages, options)["test"])

    def held_out(self, languages: Languages) -> HeldOut | None:
        if (pairs := self.pairs(languages)) is None:
            return None
        test = HeldOut.of(pairs, merge=bool(self.table))
        more = [read_translations(path, self.encoding, test) for path in self.references[1:]]
        # Blank lines are not used as references. With a reference of length 0, BLEU might not penalise an
        # output that is too short.
        ways = (filter(None, [*own, *others]) for own, *others in zip(test.references, *more, strict=True))
        return replace(test, references=[tuple(each) or ("",) for each in ways])


@dataclass(frozen=True)
class TestOptions:
    files: TestFiles = field(default_factory=TestFiles)
    pairs: Sequence[Pair] | None = None  # in place of files
    metric: str | None = None
    tokenize: str | None = None
    lowercase: bool = False
    edges: Sequence[int] | None = None  # the longest length in each bucket
    sizes: Sequence[int] | None = None  # the numbers of sentences to join
    usual_metric: str | None = None  # the metric of a stored comparison

    def __post_init__(self) -> None:
        if self.sizes and (self.edges or min(self.sizes) < 1):
            raise UserError("--join takes sizes from 1, such as 1,4,16, and makes its own buckets.")
        if self.edges and min(self.edges) < 1:
            raise UserError("a bucket's edge is the longest length in it, so it must be 1 or more.")

    def metric_for(self, languages: Languages, default: str) -> Metric:
        def choice(flag: str, name: str, choices: Sequence[str]) -> str:
            try:
                return choose(name, choices)
            except ValueError as error:
                raise UserError(f'{flag} is "{name}". {error}') from None

        name = choice("--metric", self.metric or self.usual_metric or default, list(METRICS))
        tokenizer = choice("--tokenize", self.tokenize or languages.target.bleu_tokenizer, _TOKENIZERS)
        if name == "wer" and not languages.target.has_spaces:
            log.warning(
                f'"{languages.target.tag}" has no spaces, so wer takes a sentence for a word. Use cer'
            )
        return metric_named(name, tokenizer, self.lowercase)


@dataclass(frozen=True)
class Bucket:
    min: int
    max: int
    rows: list[int]  # which sentences are in it

    @property
    def label(self) -> str:
        return f"{self.min}-{self.max}" if self.min < self.max else str(self.max)


@dataclass(frozen=True)
class TestSet:
    inputs: HeldOut
    languages: Languages
    metric: Metric
    buckets: list[Bucket]
    unit: str  # of length: "words", "characters" or JOINED
    files: TestFiles
    is_toy: bool = False
    spans: Sequence[tuple[int, int]] = ()  # for each joined input, the range of the lines that it is made of
    lines: Sequence[str] = ()  # the lines that were joined, if they are known
    was_joined_here: bool = False  # It was joined by --join, and not when the run was trained.

    @classmethod
    def from_options(cls, profiles: Sequence[Profile], options: TestOptions) -> "TestSet":
        """Make the test for these systems. Without the user's own sentences, it is that of the first run."""
        leader = leader_of(profiles)
        languages, metric = leader.languages, options.metric_for(leader.languages, leader.metric)
        given = options.files.held_out(languages)
        if options.pairs is not None:
            given = HeldOut.of(options.pairs, merge=True)
        inputs, joins = given or leader.test_sentences(), {} if given else leader.test_joins
        inputs = inputs if joins else inputs.without_blanks()
        if not inputs.sources:
            raise UserError(f"there is no sentence in {options.files.name}. Give at least one.")
        is_toy = not given and leader.toy_lengths is not None
        test = cls(inputs, languages, metric, [], languages.source.unit, options.files, is_toy)
        if test.has_references:
            _check_tokenizer(metric, [references[0] for references in inputs.references])
        elif options.metric or options.lowercase:
            raise UserError(
                "without --reference there is nothing to score. Leave out --metric and --lowercase."
            )

        if options.sizes and joins and 1 not in joins:
            raise UserError(
                f"the test of {leader.name} is joined already, and its data.join_test has no size 1. So "
                "--join has no single sentences to join. Give them with --source and --reference."
            )
        if options.sizes:
            return test._joined(sorted(set(options.sizes)), inputs.sources[: joins.get(1)])
        if joins:
            spans = [(size * n, size * (n + 1)) for size, count in joins.items() for n in range(count)]
            test = replace(test, spans=spans, lines=inputs.sources[: joins.get(1, 0)])
        if joins and not options.edges:
            return test._by_size()
        if leader.toy_lengths is not None and not options.edges:
            return test._in_toy_buckets(leader.toy_lengths if is_toy else ())
        edges = sorted(set(options.edges)) if options.edges else suitable_edges(test.lengths)
        return replace(test, buckets=fill_buckets(test.lengths, edges))

    def _in_toy_buckets(self, far_lengths: Sequence[int]) -> "TestSet":
        edges = even_edges(LONGEST_TESTED if far_lengths else max(self.lengths), BUCKET_WIDTH)
        buckets = fill_buckets(self.lengths, sorted({*edges, *far_lengths}))
        return replace(self, buckets=[replace(b, min=b.max) if b.max in far_lengths else b for b in buckets])

    def _joined(self, sizes: Sequence[int], sources: list[str]) -> "TestSet":
        """Join consecutive sentences into inputs of each size. Every size has the same sentences."""
        lines = divisible(sources, sizes, "--join")
        if len(lines) < len(sources):
            log.info(f"using the first {len(lines):,} sentences, since each size divides that")
        spans = [(start, start + size) for size in sizes for start in range(0, len(lines), size)]
        inputs = HeldOut([], [], [], [self.inputs.numbers[start] for start, _ in spans])
        for start, end in spans:
            own = self.inputs.references[start:end]
            versions = range(max(map(len, own)))  # a sentence with fewer references repeats them
            inputs.sources.append(self.languages.source.join(lines[start:end]))
            inputs.references.append(
                tuple(self.languages.target.join(ways[n % len(ways)] for ways in own) for n in versions)
            )
        return replace(self, inputs=inputs, spans=spans, lines=lines, was_joined_here=True)._by_size()

    def _by_size(self) -> "TestSet":
        rows: dict[int, list[int]] = {}
        for row, (start, end) in enumerate(self.spans):
            rows.setdefault(end - start, []).append(row)
        return replace(self, buckets=[Bucket(size, size, own) for size, own in rows.items()], unit=JOINED)

    @property
    def is_joined(self) -> bool:
        return self.unit == JOINED

    @property
    def axis(self) -> str:
        return self.unit if self.is_joined else f"source length in {self.unit}"

    @cached_property
    def has_references(self) -> bool:
        return any(map(any, self.inputs.references))

    @property
    def groups(self) -> list[list[int]]:
        return [*(bucket.rows for bucket in self.buckets), list(range(len(self.inputs.sources)))]

    @cached_property
    def lengths(self) -> list[int]:
        return [*map(self.languages.source.length, self.inputs.sources)]

    def median_length(self, bucket: Bucket) -> int:
        return round(median(self.lengths[row] for row in bucket.rows))

    @cached_property
    def parts(self) -> list[list[str]]:
        """Return each input as --split-sentences would cut it, which may miss the end of a joined line."""
        return [split_sentences(source, self.languages.source) for source in self.inputs.sources]

    @cached_property
    def sentences(self) -> list[list[str]]:
        """Return the true sentences of each input. In a joined one, the end of a line ends a sentence too."""
        if not self.lines:
            return self.parts
        of_lines = [split_sentences(line, self.languages.source) for line in self.lines]
        return [[*itertools.chain(*of_lines[start:end])] for start, end in self.spans]

    @property
    def signature(self) -> str:
        sizes = set(map(len, self.inputs.references))
        return self.metric.signature(sizes.pop() if len(sizes) == 1 else "var")

    @property
    def distinct_rows(self) -> list[int]:
        """Return rows that have each sentence once. In a joined test, they are those of the first size."""
        size = self.spans[0][1] if self.spans else None
        return [row for row in self.groups[-1] if not size or self.spans[row][1] - self.spans[row][0] == size]

    @cached_property
    def copy_score(self) -> float:
        """Return the score of a system that only copies its source."""
        rows, sources, references = self.distinct_rows, self.inputs.sources, self.inputs.references
        return self.metric.tally([sources[row] for row in rows], [references[row] for row in rows]).score

    def with_spans(self, tally: Tally) -> Tally:
        return replace(tally, spans=np.array(self.spans)) if self.spans else tally


def leader_of(profiles: Sequence[Profile]) -> Profile:
    """Return the system that decides the languages, the default metric and the default test."""
    known = [profile for profile in profiles if profile.languages.target.tag]
    if not known:
        raise UserError(f"say which languages {profiles[0].name} is for, as in --languages de,en.")
    leader = next((profile for profile in known if profile.has_test), known[0])
    for other in known:
        if other.languages != leader.languages:
            raise UserError(
                f"{leader.name} is for {leader.languages}, and {other.name} is for {other.languages}. "
                "Systems that are compared must have the same languages."
            )
    return leader


def _check_tokenizer(metric: Metric, references: Sequence[str]) -> None:
    """Warn if BLEU finds too few words in the references, since they are short or have no spaces."""
    if not isinstance(metric, Bleu):
        return
    if fmean(map(metric.is_too_short, sample(references))) > 0.5:
        log.warning("most references have under four words, too few for BLEU. Add --metric exact or cer")
    if metric.tokenizer not in ("13a", "intl", "none"):
        return
    unspaced = [text for text in references if 2 * len(re.findall(f"[{UNSPACED}]", text)) > len(text)]
    if len(unspaced) > 0.01 * len(references):
        log.warning(
            f"BLEU's tokeniser {metric.tokenizer} does not suit {counted(len(unspaced), 'reference')} "
            f'without spaces, such as "{shortened(unspaced[0], 40)}", so errors there hardly count. '
            "Score each language by itself, or add --metric chrf"
        )


def fill_buckets(lengths: Sequence[int], edges: Sequence[int]) -> list[Bucket]:
    """Sort the rows into buckets with these edges. Longer inputs get one more bucket."""
    longest = max(lengths)
    highs = [*edges, longest] if not edges or longest > edges[-1] else list(edges)
    lows = [min(1, *lengths), *(high + 1 for high in highs[:-1])]
    return [
        Bucket(low, high, [row for row, length in enumerate(lengths) if low <= length <= high])
        for low, high in zip(lows, highs, strict=True)
    ]


def even_edges(longest: int, width: int) -> list[int]:
    return list(range(width, longest + width, width))


def suitable_edges(lengths: Sequence[int]) -> list[int]:
    """Return round edges, with no nearly empty bucket at either end.

    The widths are equal, unless the first bucket would hold most inputs while some are far longer.
    """
    usual, median = np.percentile(lengths, [98, 50])
    width = next(width for width in _round_numbers() if usual <= width * _MOST_BUCKETS)
    fewest = min(_WELL_FILLED, max(1, len(lengths) // 4))
    fewest_short = max(fewest, len(lengths) // 20)  # Short inputs have few words, so their scores vary most.
    edges = [
        edge
        for edge in even_edges(max(lengths), width)
        if fewest_short <= sum(length <= edge for length in lengths) <= len(lengths) - fewest
    ]
    is_crowded = not edges or edges[0] >= median
    if not (is_crowded and usual > _FAR_LONGER * median):
        return edges
    growing = {
        next(edge for edge in _round_numbers() if edge >= max(length, median / 2)) for length in set(lengths)
    }
    return sorted(growing)[:-1]


def _round_numbers() -> Iterator[int]:
    return (step * 10**power for power in itertools.count() for step in (1, 2, 5))
