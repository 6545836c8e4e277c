"""Translate sentences joined and alone, to see what a long input loses and what splitting it recovers."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from mtattn.analysis.benchmark import Benchmark
from mtattn.config.decoding import Decoding
from mtattn.errors import UserError
from mtattn.metrics.dropped import DropDetector, JoinedInput, JoinedSize
from mtattn.metrics.metric import Bleu, length_ratio
from mtattn.text.languages import split_sentences
from mtattn.text.tokenizers import TooLongError

if TYPE_CHECKING:
    from mtattn.decoding.interface import BaseTranslator, Hypothesis

log = logging.getLogger(__name__)


def translate_joined(
    translator: "BaseTranslator", benchmark: Benchmark, decoding: Decoding, split: bool
) -> tuple[list["Hypothesis"], list[JoinedSize]]:
    """Each input's translation, and what each size of group lost."""
    inputs, sentences = benchmark.test.sources, benchmark.sentences
    languages, metric = benchmark.scoring.languages, benchmark.scoring.metric
    parts = [split_sentences(text, languages.source) for text in inputs]
    found, joined = sum(map(len, parts)), sum(end - start for start, end in benchmark.spans)
    if found < 0.9 * joined:
        log.warning(
            f"splitting finds only {found:,} of the {joined:,} joined sentences, so it cannot help much. "
            "It needs sentences that end with a full stop or the like"
        )
    # Most parts are the sentences again, so the split translations cost next to nothing.
    texts = list(
        dict.fromkeys([*sentences, *(part for own in parts for part in own), *([] if split else inputs)])
    )
    try:
        known = {
            text: ranked[0] for text, ranked in zip(texts, translator.rank(texts, decoding), strict=True)
        }
    except TooLongError as error:
        cause = error.at("a joined input").partition(". ")[0]
        if error.index < len(set(sentences)):
            raise TooLongError(sentences.index(texts[error.index]), error.tokens, error.limit) from None
        raise UserError(f"{cause}. Give --join smaller sizes.") from None

    def from_parts(own: list[str]) -> "Hypothesis":
        text = languages.target.join(known[part].text for part in own)
        return replace(known[own[0]], text=text, capped=any(known[part].capped for part in own))

    if_split = list(map(from_parts, parts))
    best = if_split if split else [known[text] for text in inputs]
    alone = [known[sentence].text for sentence in sentences]
    detector = DropDetector(alone)
    examined = [
        JoinedInput(
            sentences[start:end],
            alone[start:end],
            output.text,
            detector.dropped(alone[start:end], output.text),
        )
        for (start, end), output in zip(benchmark.spans, best, strict=True)
    ]
    standards = benchmark.test.references
    if not benchmark.has_references:
        standards = [(languages.target.join(one.alone),) for one in examined]
    lengths = Bleu(metric.tokenizer).tally([output.text for output in best], standards)
    split_tally = benchmark.tally(metric, [output.text for output in if_split])
    return best, [
        JoinedSize(
            bucket.max,
            [examined[row] for row in bucket.rows],
            length_ratio(lengths[bucket.rows]),
            split_tally[bucket.rows].score if benchmark.has_references and not split else None,
        )
        for bucket in benchmark.buckets
    ]
