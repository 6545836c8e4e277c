"""Choose the translations and the attention maps that a report shows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean

from mtattn.errors import UserError
from mtattn.evaluation.dropped import Passage
from mtattn.evaluation.metrics import Chrf
from mtattn.evaluation.test_set import TestSet
from mtattn.inspection.maps import AttentionMap
from mtattn.text.words import WORD
from mtattn.translators.base import Decoding, Model, Translator

_TYPICAL, _WORST = 3, 5
_LONGEST_SHOWN, _LONGEST_MAPPED = 150, 100  # words or characters
_CHRF = Chrf()


@dataclass(frozen=True)
class Sample:
    row: int
    translation: str
    reference: str  # the one that is closest to the translation
    chrf: float


@dataclass(frozen=True)
class Examples:
    typical: Mapping[int, Sample]  # by row
    worst: Sequence[Sample]
    rare: Mapping[str, str]  # the words of the worst sources that are "rare" or "unknown"
    rare_shares: tuple[float, float]  # of the source words: in `worst`, and in the whole test
    maps: Mapping[int, AttentionMap]  # by row
    mapped_loss: tuple[Passage, AttentionMap] | None  # an input with dropped sentences


def typical_rows(test: TestSet) -> list[list[int]]:
    """Return a few inputs of middling length from each bucket. Very long ones are shown only if all are."""
    ordered = [sorted(bucket.rows, key=test.lengths.__getitem__) for bucket in test.buckets]
    middle = [rows[len(rows) // 2 :][:_TYPICAL] for rows in ordered]
    longest = max(_LONGEST_SHOWN, test.lengths[next(filter(None, middle))[-1]])
    return [[row for row in rows if test.lengths[row] <= longest] for rows in middle]


def choose_examples(
    test: TestSet,
    outputs: Sequence[str],
    passages: Mapping[int, Passage],
    translator: Translator,
    decoding: Decoding | None,
    longest_seen: int,
) -> Examples:
    """Choose a system's examples. Without a `decoding`, the inputs were split, so there are no maps."""
    sources, typical, rarity = test.inputs.sources, typical_rows(test), cache(translator.rarity)

    def sample(row: int) -> Sample:
        output, references = outputs[row], test.inputs.references[row]
        if output in references:
            return Sample(row, output, output, 100)
        chrf, closest = max((_CHRF.tally([output], [[each]]).score, each) for each in references)
        return Sample(row, output, closest, chrf)

    def source_words(rows: Sequence[int]) -> list[str]:
        return [word for row in rows for word in WORD.findall(sources[row])]

    def share_rare(rows: Sequence[int]) -> float:
        return fmean([bool(rarity(word)) for word in source_words(rows)] or [0])

    def map_of(row: int) -> AttentionMap | None:
        if decoding and isinstance(translator, Model) and translator.has_attention:
            with suppress(UserError):  # The source is too long to show.
                return translator.attention_map(sources[row], decoding=decoding)
        return None

    def readability(row: int) -> tuple[int, float]:
        return max(test.lengths[row], _LONGEST_MAPPED), abs(fmean(passages[row].dropped) - 0.5)

    ranked = test.groups[-1] if test.has_references and not test.is_joined else []
    worst = sorted((one for one in map(sample, ranked) if one.chrf < 100), key=lambda one: one.chrf)[:_WORST]
    worst_rows = [one.row for one in worst]
    mapped = dict.fromkeys(next(filter(None, typical))[:1] + typical[longest_seen][:1])
    lossy = min((row for row, one in passages.items() if any(one.dropped)), key=readability, default=None)
    mapped_loss = None
    if lossy is not None and (found := map_of(lossy)):
        mapped_loss = passages[lossy], replace(found, encoder_weights=(), decoder_weights=())
    return Examples(
        {row: sample(row) for rows in typical for row in rows},
        worst,
        {word: kind for word in source_words(worst_rows) if (kind := rarity(word))},
        (share_rare(worst_rows), share_rare(ranked)),
        {row: found for row in mapped if (found := map_of(row))},
        mapped_loss,
    )
